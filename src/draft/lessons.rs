//! The approved patterns, as drafts use them.

use std::collections::{HashMap, HashSet};
use std::sync::atomic::{AtomicU64, Ordering};

use rayon::prelude::*;
use serde_json::Value;

use crate::distill::dedup::pattern::{decayed, weight};
use crate::distill::embeddings::Embeddings;
use crate::distill::{Class, Pattern};
use crate::engine::flow::Recorded;
use crate::engine::record::{Id, Item, Record, Ref};
use crate::error::Result;
use crate::gate::proposal::{Evidence, Proposal, Rows};
use crate::gate::queue::Queue;
use crate::gate::queue::line_key;
use crate::home::Home;
use crate::home::documents::{Author, LineOrigin};
use crate::home::knowledge_file::{self, ImportedRow, Row, RowChange};
use crate::home::knowledge_index;
use crate::home::layers::Layer;
use crate::model::{Embedding, Similarity};
use crate::text::conflict::{Wording, difference};
use crate::text::heads::sentence::Kinds;
use crate::text::{credentials, markdown};
use crate::time::Day;

/// Only this many of the strongest patterns are drafted from, which bounds the cost of grouping.
const MAX_LESSONS: usize = 1500;
/// Of those, at most this many are another tool's, since each has to be embedded.
const MAX_IMPORTED: usize = 500;
/// The importance of an imported row that states none.
const UNRATED: f64 = 0.3;

/// A statement that a draft may use, with what stands behind it.
#[derive(Clone)]
pub(crate) struct Lesson {
    pub key: Id,
    pub text: String,
    pub support: u32,
    /// How many of those episodes say it.
    pub said: u32,
    /// Its place among the patterns, which decays as days pass.
    pub rank: f64,
    pub embedding: Item<Recorded<Embedding>>,
    pub kinds: Kinds,
    pub origin: LineOrigin,
    /// Whether it is in the operator's words.
    pub from_operator: bool,
    /// The one project, among several in the history, that it was learned in.
    pub project: Option<String>,
}

impl Lesson {
    pub fn cosine(&self, other: &Self) -> Similarity {
        self.embedding.cosine(&other.embedding)
    }

    /// Whether it is another tool's row, whose key is the id of its record.
    pub fn is_imported(&self) -> bool {
        self.origin.patterns == [self.key]
    }

    /// Whether a rule from it would be in force wherever one from `other` is.
    pub fn covers(&self, other: &Self) -> bool {
        self.project.is_none() || self.project == other.project
    }

    pub fn contradicts(&self, other: &Self) -> bool {
        difference(&Wording::new(&self.text), &Wording::new(&other.text), self.cosine(other)).is_some()
    }
}

/// A lesson before it has been chosen, and so before anything is spent on it.
struct Unembedded {
    key: Id,
    text: String,
    support: u32,
    said: u32,
    rank: f64,
    origin: LineOrigin,
    from_operator: bool,
    project: Option<String>,
    /// What stands for another tool's row, to be stored if it is chosen.
    record: Option<Record>,
}

impl Unembedded {
    fn ours(text: String, pattern: &Item<Pattern>, today: Day) -> Self {
        let author = if pattern.worded { Author::Worded } else { Author::Quoted };
        Self {
            key: pattern.key,
            text,
            support: pattern.support,
            said: pattern.said.unwrap_or(1),
            rank: pattern.rank(today),
            origin: LineOrigin { patterns: vec![pattern.id()], ..LineOrigin::bare(author) },
            from_operator: pattern.is_operators(),
            project: pattern.project().cloned(),
            record: None,
        }
    }

    fn imported(text: String, row: &Value, today: Day) -> Result<Self> {
        let (_, record) = Item::seal(ImportedRow::of(row), Vec::new())?;
        let importance = row["importance"].as_f64().unwrap_or(UNRATED).clamp(0.1, 1.0);
        let rank =
            decayed(weight(1, importance), knowledge_file::days(row).map_or(today, |(_, last)| last), today);
        let origin = LineOrigin { patterns: vec![record.id], ..LineOrigin::bare(Author::Quoted) };
        Ok(Self {
            key: record.id,
            text,
            support: 1,
            said: 1,
            rank,
            origin,
            from_operator: false,
            project: None,
            record: Some(record),
        })
    }
}

pub(super) fn evidence<'a>(lessons: impl IntoIterator<Item = &'a Lesson>) -> Evidence {
    let mut evidence: Evidence = lessons.into_iter().map(|lesson| (lesson.key, lesson.support)).collect();
    evidence.sort();
    evidence.dedup();
    evidence
}

/// The approved knowledge, and embeddings for any text.
pub(crate) struct Library<'a> {
    pub home: &'a Home,
    pub embeddings: &'a Embeddings<'a>,
    /// Changes to knowledge that are taken as made.
    pub unapproved: Vec<RowChange>,
    pub today: Day,
}

impl Library<'_> {
    /// The unapproved rows that the lines of `proposal` cite.
    pub(super) fn rows_behind(&self, proposal: &Proposal) -> Option<Rows> {
        let cited = proposal.edits.iter().flat_map(|edit| &edit.lines).flat_map(|line| &line.patterns);
        let cited: HashSet<Id> = cited.copied().collect();
        let is_cited = |row: &String| Row::parse(row).version.is_some_and(|version| cited.contains(&version));
        let changes = Vec::from_iter(
            self.unapproved.iter().filter(|change| change.after.iter().any(is_cited)).cloned(),
        );
        // Without a base, the proposal stays the same one while other rows are approved.
        (!changes.is_empty()).then_some(Rows { base: None, changes })
    }

    /// The embedding of `text`, and what kind of sentence it is.
    pub(super) fn weigh(&self, text: &str) -> Result<(Item<Recorded<Embedding>>, Kinds)> {
        let embedding = self.embeddings.of(text)?;
        let kinds = if self.embeddings.is_default_model() {
            Kinds::with_embedding(text, embedding.components())
        } else {
            Kinds::of(text)
        };
        Ok((embedding, kinds))
    }

    /// The approved patterns of `category` that may go into `layer`, best first.
    pub(super) fn lessons(&self, category: Class, layer: Layer, queue: &Queue) -> Result<Vec<Lesson>> {
        self.approved(layer, queue, |name, pattern| {
            // A question that the operator keeps asking is evidence for a rule, and no statement.
            name == category.name()
                && pattern.is_none_or(|pattern| pattern.instruction.is_none() || pattern.rule().is_some())
                // Only a rule has a place for the name of its project.
                && pattern.is_none_or(|pattern| pattern.project().is_none())
        })
    }

    /// The approved patterns of any category that are not the operator's, those that bear on the constitution first.
    pub(super) fn agents_own(&self, layer: Layer, queue: &Queue) -> Result<Vec<Lesson>> {
        let mut lessons = self.lessons(Class::Constitutional, layer, queue)?;
        lessons.extend(self.lessons(Class::Uncategorized, layer, queue)?);
        lessons.retain(|lesson| !lesson.from_operator);
        Ok(lessons)
    }

    /// The operator's standing instructions, and whatever else they have said often enough to be a pattern.
    pub(super) fn instructions(&self, queue: &Queue) -> Result<Vec<Lesson>> {
        let needed = self.home.settings.knowledge.min_support;
        self.approved(Layer::Rules, queue, |_, pattern| {
            pattern.is_some_and(|pattern| {
                pattern.instruction.is_some() || pattern.is_correction() && pattern.support >= needed
            })
        })
    }

    /// `wants` is given a row's category, and its pattern if it is ours.
    /// One that a later pattern contradicts is left out: the agent has changed its mind.
    fn approved(
        &self,
        layer: Layer,
        queue: &Queue,
        wants: impl Fn(&str, Option<&Pattern>) -> bool,
    ) -> Result<Vec<Lesson>> {
        let store = &self.home.store;
        let mut ours = Vec::new();
        let mut imported = Vec::new();
        let mut contradicted = Vec::new();
        let mut last_support = HashMap::new();
        let mut file = knowledge_index::read_file(self.home)?;
        file.apply(&self.unapproved);
        for row in file.rows {
            let value = row.value();
            let text = markdown::plain(knowledge_file::statement(&value));
            if knowledge_file::is_retired(&value) || text.is_empty() || credentials::taints(&text) {
                continue;
            }
            match row
                .version
                .map(|version| store.get_intact::<Pattern>(Ref::assume(version)))
                .transpose()?
                .flatten()
            {
                Some(pattern) => {
                    contradicted.extend(pattern.conflicts.iter().map(|(earlier, _)| (*earlier, pattern.key)));
                    last_support.insert(pattern.key, pattern.last);
                    // Rows of earlier releases have no copy of it.
                    let category = knowledge_file::stated_category(&value).unwrap_or(pattern.category.name());
                    if wants(category, Some(&pattern)) {
                        ours.push(Unembedded::ours(text, &pattern, self.today));
                    }
                }
                None if wants(knowledge_file::category(&value), None) => {
                    imported.push(Unembedded::imported(text, &value, self.today)?)
                }
                None => {}
            }
        }
        let outdated =
            |(a, b): (Id, Id)| Some(if last_support.get(&a)? <= last_support.get(&b)? { a } else { b });
        let outdated: HashSet<Id> = contradicted.into_iter().filter_map(outdated).collect();
        let best = |mut rows: Vec<Unembedded>, limit| {
            rows.retain(|row| {
                !outdated.contains(&row.key)
                    && ![row.key, line_key(&row.text)].iter().any(|key| queue.is_left_out(layer.name(), *key))
            });
            rows.sort_by(|a, b| b.rank.total_cmp(&a.rank));
            rows.truncate(limit);
            rows
        };
        ours.extend(best(imported, MAX_IMPORTED));
        let rows = best(ours, MAX_LESSONS);
        let done = AtomicU64::new(0);
        let total = rows.len() as u64;
        let lesson = |Unembedded {
                          key,
                          text,
                          support,
                          said,
                          rank,
                          origin,
                          from_operator,
                          project,
                          record,
                      }| {
            record.map_or(Ok(false), |record| store.insert(record))?;
            let (embedding, kinds) = self.weigh(&text)?;
            self.home.events.progress("embed", done.fetch_add(1, Ordering::Relaxed) + 1, total);
            Ok(Lesson { key, text, support, said, rank, embedding, kinds, origin, from_operator, project })
        };
        rows.into_par_iter().map(lesson).collect()
    }
}
