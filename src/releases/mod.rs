//! Tests that one release keeps faith with those before it. They reach inside the crate, in order to stand in
//! for a release that has other stages or readers.

mod digests;
mod earlier_readers;
mod later_stages;
mod records;
mod scratch;
