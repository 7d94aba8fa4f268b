//! Drafts where a chat model has read the history. It sees all the lessons for a layer at once, with what is already
//! in force and what was declined, and decides what to draft. Code checks each line, counts, and ranks.

mod amendment;
mod context;
mod identity;
mod judge;
mod rules;
mod skills;

use super::chat_writer::ChatWriter;
use super::plan::{Drafting, Planned};
use crate::gate::decision::Command;
use judge::Judge;

pub(super) fn plan<'a>(drafting: &'a Drafting, writer: &'a ChatWriter, command: Command) -> Planned<'a> {
    let judge = Judge::new(drafting, writer, command)?;
    match command {
        Command::Insight => skills::plan(&judge),
        Command::RulesDistill => rules::plan(&judge),
        Command::DistillIdentity => identity::plan(&judge),
        _ => amendment::plan(&judge),
    }
}
