//! Ranks the candidates of one kind, has the best ones written, and queues them.

use serde::Serialize;

use super::plan::Drafting;
use super::{amendment, identity, layout, rules, skills};
use crate::engine::record::Id;
use crate::error::Result;
use crate::gate::decision::Command;
use crate::gate::proposal::Proposal;
use crate::gate::queue;
use crate::home::layers::Layer;
use crate::model::chat::ChatUsage;

/// The most that one command puts in the queue.
const MAX_PROPOSALS: usize = 5;

/// A layer that Stillhouse can draft.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum DraftKind {
    /// Skills, from groups of uncategorized patterns.
    Skills,
    /// Rules, from skills.
    Rules,
    /// `identity.md`, from what the agent says of itself.
    Identity,
    /// Deeper clauses, from constitutional patterns.
    Amendment,
}

/// What a drafting command did.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Drafted {
    /// At most five, best first.
    pub proposals: Vec<Id>,
    /// How many more are ready behind them.
    pub waiting: u64,
    /// Drafts not made because the like was rejected and its evidence has not clearly grown.
    pub held_back: u64,
    /// Where nothing is proposed: what is missing, and which command supplies it.
    pub note: Option<String>,
    /// Calls to any model.
    pub model_calls: u64,
    /// Why each draft that failed did. The next call tries it again.
    pub failures: Vec<String>,
    /// What went to the chat model, where it is the writer.
    pub chat: Option<ChatUsage>,
}

/// How to draft.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct DraftOptions {
    /// Counts the chat calls that it would take, and keeps nothing.
    pub dry_run: bool,
}

impl Drafting<'_> {
    pub fn draft(&self, kind: DraftKind) -> Result<Drafted> {
        let (command, layer, planned) = match kind {
            DraftKind::Skills => (Command::Insight, Layer::Skills, skills::plan(self)?),
            DraftKind::Rules => (Command::RulesDistill, Layer::Rules, rules::plan(self)?),
            DraftKind::Identity => (Command::DistillIdentity, Layer::Identity, identity::plan(self)?),
            DraftKind::Amendment => (Command::AmendConstitution, Layer::Constitution, amendment::plan(self)?),
        };
        let waiting = self
            .queue
            .pending
            .iter()
            .find(|listing| listing.command == Command::Distill)
            .map(|listing| listing.proposal.id().short());
        let first = waiting.map_or(String::new(), |id| {
            format!(
                "new knowledge waits for `stillhouse review {id}`, \
                 and drafts read only what is approved. Without it, "
            )
        });
        let mut drafted = Drafted {
            note: planned.as_ref().err().map(|missing| format!("{first}{missing}")),
            ..Drafted::default()
        };
        let mut candidates = planned.unwrap_or_default();
        let mut proposals = Vec::<(Proposal, String)>::new();
        candidates.sort_by(|a, b| b.weight.total_cmp(&a.weight));
        drafted.held_back = candidates
            .extract_if(.., |candidate| self.queue.was_declined(layer.name(), &candidate.evidence))
            .count() as u64;
        drafted.waiting = candidates.len().saturating_sub(MAX_PROPOSALS) as u64;
        candidates.truncate(MAX_PROPOSALS);
        let total = candidates.len() as u64;
        for (candidate, done) in candidates.into_iter().zip(0..) {
            self.home.events.progress("draft", done, total);
            if let Some((mut proposal, title)) = (candidate.write)()? {
                layout::avoid_taken_paths(self, &mut proposal, &proposals);
                proposals.push((proposal, title));
            }
        }
        let unwritten = total > proposals.len() as u64;
        drafted.proposals = queue::offer(&self.home.store, command, proposals)?;
        if drafted.proposals.is_empty() && drafted.note.is_none() && !unwritten {
            drafted.note = Some(match drafted.held_back {
                0 => format!(
                    "the approved inputs add nothing to the {}; `stillhouse distill` brings in more",
                    layer.name()
                ),
                _ => "what could be proposed was turned down, and waits for its evidence to grow".to_owned(),
            });
        }
        Ok(drafted)
    }
}
