//! The product from the outside, with the real model and the real store.

mod chat;
mod distill;
mod drafts;
mod export;
mod faults;
mod forget;
mod gate;
mod harness;
mod instructions;
mod layout;
mod library;
mod mcp;
mod meaning;
mod mock_chat;
mod promises;
#[cfg(unix)]
mod real_chat;
mod scale;
mod sharing;
mod stored_homes;
mod surface;
#[cfg(unix)]
mod terminal;
mod transcripts;
mod tutorial;
mod web;
mod what_if;
