//! The product from the outside, with the real model and the real store.

mod distill;
mod drafts;
mod gate;
mod harness;
mod library;
mod meaning;
mod promises;
#[cfg(unix)]
mod terminal;
mod tutorial;
