//! What a chat model is asked, and how code checks what it says.

pub(crate) mod asker;
pub(crate) mod claims;
pub(crate) mod settle;
mod shape;
pub(crate) mod subjects;
