//! The product from the outside, with the real model and the real store.

mod chat;
mod distill;
mod drafts;
mod faults;
mod forget;
mod gate;
mod harness;
mod library;
mod meaning;
mod mock_chat;
mod promises;
#[cfg(unix)]
mod real_chat;
mod sharing;
#[cfg(unix)]
mod terminal;
mod tutorial;
mod what_if;
