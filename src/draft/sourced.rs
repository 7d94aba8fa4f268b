//! A lesson with what was really said, as a request shows it.

use std::collections::BTreeSet;

use super::lessons::Lesson;
use crate::distill::dedup::pattern::Instruction;
use crate::distill::{Passage, Pattern};
use crate::engine::record::{Id, Ref};
use crate::engine::store::Store;
use crate::error::Result;
use crate::home::knowledge_file::{self, ImportedRow};
use crate::text::phrasing::{abridge, counted};
use crate::time::Day;

pub(super) const MAX_QUOTATIONS: usize = 3;
const KIND_CHARS: usize = 20;
const QUOTATION_CHARS: usize = 220;

pub(super) struct Sourced {
    pub lesson: Lesson,
    /// An episode outside any conversation is one of its own.
    pub conversations: BTreeSet<String>,
    pub episodes: Vec<Id>,
    pub days: BTreeSet<Day>,
    /// What kinds of entry in the log its episodes are.
    pub kinds: BTreeSet<String>,
    /// The operator laid it down as a rule.
    pub is_stated: bool,
    /// The latest few.
    pub quotations: Vec<String>,
}

impl Sourced {
    pub fn of(store: &Store, lesson: Lesson) -> Result<Self> {
        let mut sourced = Self {
            conversations: BTreeSet::new(),
            episodes: Vec::new(),
            days: BTreeSet::new(),
            kinds: BTreeSet::new(),
            is_stated: false,
            quotations: Vec::new(),
            lesson: lesson.clone(),
        };
        for version in &lesson.origin.patterns {
            let Some(pattern) = Pattern::find(store, *version)? else {
                // Another tool's row names its days, and no episode that we can be sure of.
                if let Some(row) =
                    store.find(*version)?.filter(|row| row.is::<ImportedRow>() && row.body.is_some())
                {
                    let row = serde_json::from_str(&row.decode::<ImportedRow>()?.json).unwrap_or_default();
                    sourced.days.extend(knowledge_file::days(&row).into_iter().flat_map(<[Day; 2]>::from));
                }
                continue;
            };
            sourced.is_stated |= pattern.instruction == Some(Instruction::Read { is_stated: true });
            for support in Pattern::supports(store, Ref::assume(*version))?.iter().rev() {
                let Some(episode) = store.get_intact(Passage::episode(&support.passage))? else { continue };
                sourced.conversations.insert(episode.conversation_or_id());
                sourced.episodes.push(episode.id());
                sourced.days.insert(episode.day());
                let kind = episode.value_at("action").unwrap_or_else(|| episode.kind().to_owned());
                sourced.kinds.insert(abridge(&kind, KIND_CHARS));
                let said = abridge(&support.passage.text, QUOTATION_CHARS);
                if sourced.quotations.len() < MAX_QUOTATIONS
                    && said != lesson.text
                    && !sourced.quotations.contains(&said)
                {
                    sourced.quotations.push(said);
                }
            }
        }
        Ok(sourced)
    }

    /// Its text and its quotations, which are what a line that cites it may draw on.
    pub fn wording(&self) -> String {
        format!("{} {}", self.lesson.text, self.quotations.join(" "))
    }

    /// Its line in a request, with at most so many `quotations`.
    pub fn line(&self, quotations: usize) -> String {
        let count = self.conversations.len().max(1);
        let whose = match (self.lesson.from_operator, self.days.last()) {
            (true, Some(last)) => {
                let stated = if self.is_stated { ", as a rule" } else { "" };
                format!("operator, {}{stated}, last {last}", counted(count, "conversation"))
            }
            _ => {
                format!("agent, {} on {}", counted(count, "episode"), counted(self.days.len().max(1), "day"))
            }
        };
        let said: String = self.quotations.iter().take(quotations).map(|said| format!(" “{said}”")).collect();
        format!("({whose}) {}{said}", self.lesson.text)
    }
}
