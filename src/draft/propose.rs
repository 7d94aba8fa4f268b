//! Ranks the candidates of one kind, has the best ones written, and queues them.

use serde::Serialize;

use super::chat_writer::ChatWriter;
use super::plan::{Drafting, SetAside, TURNED_DOWN};
use super::{amendment, identity, judged, layout, rules, skills};
use crate::engine::record::Id;
use crate::error::Result;
use crate::gate::decision::Command;
use crate::gate::proposal::Proposal;
use crate::gate::queue;
use crate::home::layers::Layer;
use crate::model::chat::{ChatUsage, Use};
use crate::text::credentials;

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

impl DraftKind {
    pub(super) fn command_and_layer(self) -> (Command, Layer) {
        match self {
            Self::Skills => (Command::Insight, Layer::Skills),
            Self::Rules => (Command::RulesDistill, Layer::Rules),
            Self::Identity => (Command::DistillIdentity, Layer::Identity),
            Self::Amendment => (Command::AmendConstitution, Layer::Constitution),
        }
    }

    /// The prompts that its requests are named after.
    pub(super) fn tasks(self) -> &'static [&'static str] {
        match self {
            Self::Skills => &["skill", "group-skills"],
            Self::Rules => &["rule", "consolidate", "principles"],
            Self::Identity => &["identity"],
            Self::Amendment => &["amendment"],
        }
    }
}

/// What a drafting command did.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Drafted {
    /// At most five, best first.
    pub proposals: Vec<Id>,
    /// How many more are ready behind them.
    pub waiting: u64,
    /// Drafts not made because the like, or a better one, was turned down, and there is too little new evidence.
    pub held_back: u64,
    /// Where nothing is proposed: what is missing, and which command supplies it.
    pub note: Option<String>,
    /// Calls to any model.
    pub model_calls: u64,
    /// Why each draft that failed did. The next call tries it again.
    pub failures: Vec<String>,
    /// What went to the chat model, where it is the writer.
    pub chat: Option<ChatUsage>,
    /// The paths of the requests that wait for a reply. While there are any, nothing is proposed.
    pub requests: Vec<String>,
    /// The lessons that no draft was made of: those that a person has written down, or a chat model has weighed.
    pub set_aside: Vec<SetAside>,
}

/// How to draft.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct DraftOptions {
    /// Counts the chat calls that it would take, and keeps nothing.
    pub dry_run: bool,
}

fn adds_a_credential(proposal: &Proposal) -> bool {
    let mut lines = proposal.edits.iter().flat_map(|edit| edit.text().lines().zip(&edit.lines));
    lines.any(|(line, origin)| {
        origin.decision.is_none() && origin.author.passes_gate() && credentials::occur_in(line)
    })
}

impl Drafting<'_> {
    /// `chat` is the writer, where that is a chat model.
    pub fn draft(&self, kind: DraftKind, chat: Option<&ChatWriter>) -> Result<Drafted> {
        let (command, layer) = kind.command_and_layer();
        // Only a model that may read the history is shown all of the lessons, the layers and the user's own files.
        let judge = chat.filter(|_| self.home.settings.chat_for(Use::Extract).is_some());
        let planned = match (judge, kind) {
            (Some(judge), _) => judged::plan(self, judge, command)?,
            (_, DraftKind::Skills) => skills::plan(self)?,
            (_, DraftKind::Rules) => rules::plan(self)?,
            (_, DraftKind::Identity) => identity::plan(self)?,
            (_, DraftKind::Amendment) => amendment::plan(self)?,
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
        let planned = candidates.len();
        candidates.retain(|candidate| !self.queue.was_declined(layer.name(), &candidate.evidence));
        // What was turned down keeps its place among the best, so that the next worst does not move up.
        let places = if matches!(kind, DraftKind::Skills | DraftKind::Rules) { MAX_PROPOSALS } else { 1 };
        let mut places = places.saturating_sub(self.declines.count);
        candidates.retain(|candidate| {
            let has_place = places > 0;
            places = places.saturating_sub(1);
            has_place || candidate.from_operator || self.declines.any_is_due(&candidate.evidence)
        });
        drafted.held_back = (planned - candidates.len()) as u64 + self.declines.held_back();
        // How many drafts the model has declined, and how many calls it has had.
        let progress =
            || chat.map_or((0, 0), |chat| (chat.losses().set_aside.len(), chat.chat.usage(0).calls));
        let total = candidates.len().min(MAX_PROPOSALS);
        let mut candidates = candidates.into_iter();
        let mut tried = 0;
        let mut unwritten = false;
        while tried < MAX_PROPOSALS
            && let Some(candidate) = candidates.next()
        {
            self.home.events.progress("draft", tried as u64, total as u64);
            let (declined, calls) = progress();
            let written = (candidate.write)()?;
            let is_declined = written.is_none() && progress().0 > declined;
            // One that it declined on an earlier day costs nothing, and must not keep those behind it waiting.
            tried += usize::from(!is_declined || progress().1 > calls);
            unwritten |= written.is_none() && !is_declined;
            // A skill that a person or an earlier release wrote may have one.
            if let Some((mut proposal, title)) = written.filter(|(proposal, _)| !adds_a_credential(proposal))
            {
                layout::avoid_taken_paths(
                    &self.file_versions,
                    &mut proposal,
                    proposals.iter().map(|(earlier, _)| earlier),
                );
                proposal.rows = self.library.rows_behind(&proposal);
                proposals.push((proposal, title));
            }
        }
        drafted.waiting = candidates.len() as u64;
        if chat.is_some_and(|chat| chat.losses().is_unfinished || !chat.chat.requests().is_empty()) {
            return self.home.store.commit().map(|()| Drafted::default());
        }
        drafted.proposals = queue::offer_drafts(&self.home.store, command, proposals, drafted.waiting)?;
        if drafted.proposals.is_empty() && drafted.note.is_none() && !unwritten {
            drafted.note = Some(match drafted.held_back {
                0 if chat.is_some() => format!("the chat model found nothing to add to the {}", layer.name()),
                0 => format!(
                    "the approved inputs add nothing to the {}; `stillhouse distill` brings in more",
                    layer.name()
                ),
                _ => TURNED_DOWN.to_owned(),
            });
        }
        Ok(drafted)
    }
}
