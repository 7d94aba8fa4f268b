//! The product from the outside, with the real model and the real store.

mod audit;
mod beside_a_writer;
mod chat;
mod clones;
mod counts;
mod distill;
mod downloads;
mod drafts;
mod engine;
mod export;
mod faults;
#[cfg(unix)]
mod finding;
mod forget;
mod gate;
mod harness;
mod hosted;
mod instructions;
mod judging;
mod layout;
mod learn;
mod library;
mod mailbox;
mod mcp;
mod meaning;
mod mock_chat;
#[cfg(unix)]
mod programs;
mod projects;
mod promises;
mod provenance;
mod purge;
#[cfg(unix)]
mod quorum;
mod reach;
mod readers;
mod reading;
#[cfg(unix)]
mod real_chat;
mod recovery;
mod restraint;
mod scale;
mod secrets;
mod seeds;
mod sequences;
mod sharing;
mod stored_homes;
mod surface;
#[cfg(unix)]
mod terminal;
mod transcripts;
mod tutorial;
mod user_folder;
mod web;
mod what_if;
