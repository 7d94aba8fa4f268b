//! Following links: from a line or a pattern back to its episodes, and forward again.

pub(crate) mod blame;
mod colleagues;
pub(super) mod exported;
pub(crate) mod impact;
pub(crate) mod infer;
pub(crate) mod proposed;
pub(crate) mod reference;
pub(crate) mod sentence;
pub(crate) mod trace;
pub(crate) mod why;
mod why_read;
mod written;
