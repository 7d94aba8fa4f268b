//! Deciding on proposals, and asking why things are as they are.

use super::Stillhouse;
use crate::engine::record::Id;
use crate::error::Result;
use crate::export::Targets;
use crate::gate::{Approval, Decided, decide, undo};
use crate::home::prompt::{LayerTexts, Prompt};
use crate::query::lineage::blame::Blame;
use crate::query::lineage::impact::Impact;
use crate::query::lineage::why::Why;
use crate::query::lineage::{self, Trace, reference};

impl Stillhouse {
    /// Approves the proposal whose id begins with `proposal`, and writes its files.
    ///
    /// A call from a program is recorded as a script's decision.
    pub fn approve(&self, proposal: &str, terms: &Approval) -> Result<Decided> {
        let home = self.enter()?;
        let before = LayerTexts::read(&home.store)?.prompt().text;
        let decided = decide::approve(&home, proposal, terms, self.channel)?;
        let exports = Vec::from_iter(home.store.slot::<Targets>()?.0);
        if !exports.is_empty() && LayerTexts::read(&home.store)?.prompt().text != before {
            home.events.notice(format!(
                "until the next `stillhouse export`, the earlier text stays in {}",
                exports.join(", ")
            ));
        }
        Ok(decided)
    }

    /// Rejects a proposal. What it held is not proposed again until its evidence has clearly grown.
    pub fn reject(&self, proposal: &str, reason: Option<&str>) -> Result<Decided> {
        decide::reject(&self.enter()?.store, proposal, reason.map(str::to_owned), self.channel)
    }

    /// Every decision, oldest first.
    pub fn decisions(&self) -> Result<Vec<Decided>> {
        decide::history(&self.enter()?.store)
    }

    /// Proposes to undo an approval, or reopens a rejected proposal.
    pub fn revert(&self, decision: &str) -> Result<Vec<Id>> {
        undo::revert(&self.enter()?, decision)
    }

    /// Proposes to take a layer file out of the prompt and into an archive.
    pub fn retire(&self, file: &str) -> Result<Vec<Id>> {
        let home = self.enter()?;
        undo::retire(&home, &reference::home_path(&home, file))
    }

    /// The episodes behind an id, a file of the home or `FILE:LINE`.
    pub fn trace(&self, reference: &str) -> Result<Trace> {
        lineage::trace::trace(&self.enter()?, reference)
    }

    /// The patterns, files and lines that rest on an episode, a pattern or a layer's line.
    pub fn impact(&self, reference: &str) -> Result<Impact> {
        lineage::impact::impact(&self.enter()?, reference)
    }

    /// For each line of a layer file: who wrote it, who approved it, and how much supports it.
    pub fn blame(&self, file: &str) -> Result<Blame> {
        lineage::blame::blame(&self.enter()?, file)
    }

    /// An episode's class, and what became of each of its sentences. It is named by its id, or as `FILE:LINE`.
    pub fn why(&self, episode: &str) -> Result<Why> {
        lineage::why::why(&self.enter()?, episode)
    }

    /// The agent's system prompt. Knowledge is never in it.
    pub fn prompt(&self) -> Result<Prompt> {
        Ok(LayerTexts::read(&self.enter()?.store)?.prompt())
    }
}
