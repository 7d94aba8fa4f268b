//! A lesson with its evidence, and the way back from it to its passages.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use super::telling::{self, Telling};
use crate::distill::classify::verdict::{Class, Verdict};
use crate::distill::passages::passage::Passage;
use crate::engine::flow::Recorded;
use crate::engine::record::{Body, Id, Item, Record, Ref};
use crate::engine::store::Store;
use crate::error::Result;
use crate::model::{Embedding, ONE, Similarity, to_fraction};
use crate::text::conflict::Difference;
use crate::time::{Day, Time};

/// The most episodes that a row names.
pub(crate) const MAX_RECENT: usize = 50;
const DAILY_DECAY: f64 = 0.95;
/// The evidence at which importance is halfway between its bounds.
const HALF_EVIDENCE: u32 = 8;
/// The evidence that it is when the operator has to say something again.
const REPEATED_CORRECTION: u32 = 16;

/// What the operator said, with the other records that made it evidence.
pub(crate) type Said = (Ref<Passage>, Ref<Recorded<Embedding>>, Ref<Verdict>);

/// What a row has to do with the operator's standing instructions.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Instruction {
    /// One sentence, which stays a candidate. Lessons are drawn from these.
    Remark,
    /// What they have asked for. Each of its episodes is from another conversation.
    Lesson {
        confidence: Similarity,
        /// Its clearest wording, where one reads as a rule.
        rule: Option<String>,
        /// What they said before they changed their mind.
        overruled: Option<Ref<Passage>>,
    },
    /// A lesson that later remarks have taken back, reworded or outweighed.
    Withdrawn,
    /// What a chat model has read in their turns, worded as a rule. Each of its episodes is from another conversation.
    Read {
        /// They laid it down as a rule, where otherwise they only asked for it.
        is_stated: bool,
    },
}

/// The passage that began a row, and that later ones are compared with.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Founder {
    pub text: String,
    pub embedding: Ref<Recorded<Embedding>>,
}

/// One version of a lesson, or of a candidate for one.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Pattern {
    /// The hash of the passage that founded it. It names the pattern through all its versions.
    pub key: Id,
    /// Its best wording.
    pub text: String,
    /// Never [`Class::Noise`].
    pub category: Class,
    /// How many distinct episodes support it: those that say it, and those that share its subject.
    pub support: u32,
    /// How many of those say it; `None` in a run of release 0.1.0.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub said: Option<u32>,
    /// On how many distinct days.
    pub days: u32,
    /// The day on which it had enough support; `None` while it is a candidate.
    pub established: Option<Day>,
    pub(crate) operator_support: u32,
    /// The operator's wordings of it, clearest first.
    pub(crate) wordings: Vec<Said>,
    /// The support that this version adds.
    pub(crate) gained: u32,
    pub(crate) first: Time,
    pub(crate) last: Time,
    /// The `ts` of the latest supporting episodes.
    pub(crate) recent: Vec<String>,
    pub(crate) embedding: Ref<Recorded<Embedding>>,
    /// Its text is a chat model's, and not a quotation.
    pub(crate) worded: bool,
    /// Matched by its spelling, because the model does not know its language.
    pub(crate) unreadable: bool,
    /// Rows that were there first and that it contradicts.
    pub(crate) conflicts: Vec<(Id, Difference)>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) instruction: Option<Instruction>,
    /// Where its text is another passage's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) founder: Option<Founder>,
    /// The passages after the founder, for as long as one of them may yet become its text.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) rivals: Vec<(Ref<Passage>, Ref<Recorded<Embedding>>)>,
    /// Where the history has several projects: those in which the operator asked for it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) projects: Vec<String>,
}

impl Body for Pattern {
    const KIND: &'static str = "pattern";
}

/// As much of a pattern as tells whether `knowledge.json` is up to date with it.
#[derive(Serialize, Deserialize)]
pub(crate) struct Outline {
    pub key: Id,
    pub version: Id,
    pub first: Time,
    pub conflicts: Vec<Id>,
}

impl Outline {
    /// `None` for a candidate.
    pub fn of(row: &Item<Pattern>) -> Option<Self> {
        let conflicts = row.conflicts.iter().map(|(key, _)| *key).collect();
        row.established.map(|_| Self { key: row.key, version: row.id(), first: row.first, conflicts })
    }
}

/// A passage that supports a pattern.
pub(crate) struct Support {
    pub passage: Item<Passage>,
    /// `None` where a chat model has cited it.
    pub embedding: Option<Item<Recorded<Embedding>>>,
    /// Its cosine to the pattern.
    pub similarity: Similarity,
    /// The version that it went into.
    pub version: Ref<Pattern>,
}

impl Support {
    pub fn telling(&self) -> Telling<'_> {
        Telling::new(&self.passage.text, self.embedding.as_ref().map(|embedding| &***embedding))
    }
}

impl Pattern {
    pub(crate) fn key_of(text: &str) -> Id {
        Id::derive("pattern", &[text.as_bytes()])
    }

    /// The text and the embedding of the passage that founded it.
    pub(crate) fn founding(&self) -> (&str, Ref<Recorded<Embedding>>) {
        self.founder
            .as_ref()
            .map_or((&self.text, self.embedding), |founder| (&founder.text, founder.embedding))
    }

    /// For each of its `supports`, whether it says `line`. A chat model has weighed each of the operator's turns that
    /// it cites, which are questions and complaints more often than the rule in other words.
    pub(crate) fn which_say(&self, line: &str, supports: &[Support]) -> Vec<bool> {
        if matches!(self.instruction, Some(Instruction::Read { .. })) {
            return vec![true; supports.len()];
        }
        telling::which_say(line, &Vec::from_iter(supports.iter().map(Support::telling)))
    }

    /// The same for the version that `id` names, whose own wording may have been purged.
    pub(crate) fn which_behind_say(
        store: &Store,
        id: Id,
        line: &str,
        supports: &[Support],
    ) -> Result<Vec<bool>> {
        Ok(match Self::find(store, id)? {
            Some(pattern) => pattern.which_say(line, supports),
            None => telling::which_say(line, &Vec::from_iter(supports.iter().map(Support::telling))),
        })
    }

    /// How many of the episodes behind `version` say `line`.
    pub(crate) fn count_saying(store: &Store, version: &Item<Self>, line: &str) -> Result<u32> {
        match version.said {
            Some(said) if line == version.text => Ok(said),
            _ => Ok(version
                .which_say(line, &Self::supports(store, version.to_ref())?)
                .into_iter()
                .map(u32::from)
                .sum()),
        }
    }

    /// The pattern that `id` names, unless it is another kind of record, or is missing or purged.
    pub(crate) fn find(store: &Store, id: Id) -> Result<Option<Item<Self>>> {
        let record = store.find(id)?.filter(|record| record.is::<Self>() && record.body.is_some());
        record.map(|record| record.decode()).transpose()
    }

    /// The key of the pattern that `id` is a version of. It outlasts a purge of the version's text.
    pub(crate) fn key_of_version(store: &Store, id: Id) -> Result<Option<Id>> {
        Ok(store.find(id)?.filter(Record::is::<Self>).and_then(|version| version.tags.first().copied()))
    }

    /// Every version, in any run, that descends from `starts`.
    pub(crate) fn versions_from(store: &Store, starts: Vec<Id>) -> Result<HashSet<Id>> {
        let mut reached = HashSet::new();
        let mut open = starts;
        while let Some(id) = open.pop() {
            open.extend(
                store.child_refs::<Self>(id)?.into_iter().map(Ref::id).filter(|child| reached.insert(*child)),
            );
        }
        Ok(reached)
    }

    /// The same for the passages of `episodes`.
    pub(crate) fn versions_resting_on(
        store: &Store,
        episodes: impl IntoIterator<Item = Id>,
    ) -> Result<HashSet<Id>> {
        let mut passages = Vec::new();
        for episode in episodes {
            passages.extend(store.child_refs::<Passage>(episode)?.into_iter().map(Ref::id));
        }
        Self::versions_from(store, passages)
    }

    /// Whether the operator has said it more than once.
    pub fn is_correction(&self) -> bool {
        self.operator_support >= 2
    }

    /// The one project, among several in the history, for which it holds.
    pub(crate) fn project(&self) -> Option<&String> {
        self.projects.first().filter(|_| self.projects.len() == 1)
    }

    /// `key` for a lesson of `project`. The same words in another project are another lesson.
    pub(crate) fn key_in(key: Id, project: Option<&String>) -> Id {
        project.map_or(key, |name| Id::derive("in project", &[key.as_bytes(), name.as_bytes()]))
    }

    /// Whether most of its support is in the operator's words.
    pub(crate) fn is_operators(&self) -> bool {
        2 * self.operator_support > self.support
    }

    /// From 0.10 to 1.00. Each further episode and day adds to it, and each word of the operator's much more.
    pub fn importance(&self) -> f64 {
        let insistence =
            2 * self.operator_support + REPEATED_CORRECTION * self.operator_support.saturating_sub(1);
        let evidence = (self.support + self.days + insistence).saturating_sub(2);
        f64::from(10 + (90 * evidence + (evidence + HALF_EVIDENCE) / 2) / (evidence + HALF_EVIDENCE)) / 100.0
    }

    /// The lesson's clearest wording, where it is an instruction of the operator's and one reads as a rule.
    pub(crate) fn rule(&self) -> Option<&str> {
        match &self.instruction {
            Some(Instruction::Lesson { rule, .. }) => rule.as_deref(),
            Some(Instruction::Read { .. }) => Some(&self.text),
            _ => None,
        }
    }

    /// What the operator said before they changed their mind.
    pub(crate) fn overruled(&self) -> Option<Ref<Passage>> {
        if let Some(Instruction::Lesson { overruled, .. }) = self.instruction { overruled } else { None }
    }

    /// What was said in more episodes comes first, and then importance, all decayed from the day of its latest support
    /// to `today`. What the operator has said again comes before that, and their instructions before all else, surest first.
    pub(crate) fn rank(&self, today: Day) -> f64 {
        match self.instruction {
            Some(Instruction::Lesson { confidence, .. }) => 2.0 + to_fraction(confidence),
            Some(Instruction::Read { is_stated }) => {
                3.0 - 1.0 / (f64::from(self.support) + if is_stated { 0.5 } else { 0.0 })
            }
            _ => {
                let weight = weight(self.said.unwrap_or(1), self.importance());
                decayed(weight, self.last.day(), today) + f64::from(self.is_correction())
            }
        }
    }

    /// The passages behind `version` and every version before it, oldest first.
    pub(crate) fn supports(store: &Store, version: Ref<Self>) -> Result<Vec<Support>> {
        let mut supports = Vec::new();
        let mut next = store.find(version.id())?;
        let own = match &next {
            Some(record) if record.body.is_some() && record.is::<Self>() => {
                store.get_intact(record.decode::<Self>()?.embedding)?
            }
            _ => None,
        };
        while let Some(version) = next.take() {
            let mut added: Vec<Support> = Vec::new();
            // Each passage is followed by its embedding, and that by its verdict, which need not be read.
            let mut parents = version.parents.iter();
            while let Some(parent) = parents.next() {
                let Some(parent) = store.find(*parent)? else { continue };
                if parent.is::<Embedding>() {
                    parents.next();
                }
                if parent.is::<Self>() {
                    next = Some(parent);
                } else if parent.is::<Passage>() && parent.body.is_some() {
                    added.push(Support {
                        passage: parent.decode()?,
                        embedding: None,
                        similarity: ONE,
                        version: Ref::assume(version.id),
                    });
                } else if parent.is::<Embedding>()
                    && parent.body.is_some()
                    && let Some(support) = added.last_mut()
                {
                    let embedding = support.embedding.insert(parent.decode()?);
                    support.similarity = own.as_ref().map_or(ONE, |own| embedding.cosine(own));
                }
            }
            supports.extend(added.into_iter().rev());
        }
        supports.reverse();
        Ok(supports)
    }
}

/// From 0 to 1. One more episode that says it outweighs any `importance`, which counts its subject too.
pub(crate) fn weight(said: u32, importance: f64) -> f64 {
    let evidence = f64::from(said) + importance;
    evidence / (evidence + f64::from(HALF_EVIDENCE))
}

pub(crate) fn decayed(importance: f64, since: Day, today: Day) -> f64 {
    importance * DAILY_DECAY.powi(today.days_since(since).max(0))
}

/// A pattern, in brief.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct PatternBrief {
    /// Its key.
    pub id: Id,
    /// What it says.
    pub text: String,
    /// Its category.
    pub category: Class,
    /// How many episodes support it.
    pub support: u32,
    /// How many of those say it; `None` in a run of release 0.1.0.
    pub said: Option<u32>,
    /// From 0.10 to 1.00.
    pub importance: f64,
}

impl PatternBrief {
    pub(crate) fn of(pattern: &Pattern) -> Self {
        Self {
            id: pattern.key,
            text: pattern.text.clone(),
            category: pattern.category,
            support: pattern.support,
            said: pattern.said,
            importance: pattern.importance(),
        }
    }
}
