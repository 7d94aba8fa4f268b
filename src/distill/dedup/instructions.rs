//! Keeps the operator's remarks as candidates, and after each day a pattern for each lesson in them.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::OnceLock;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::evidence::Evidence;
use super::pattern::{Instruction, MAX_RECENT, Pattern, Said};
use super::spelling;
use super::telling::{self, Telling};
use crate::distill::classify::verdict::Class;
use crate::distill::instructions::across;
use crate::distill::instructions::group::{self, Group};
use crate::distill::instructions::head::Heard;
use crate::distill::instructions::remark::Remark;
use crate::distill::passages::passage::Passage;
use crate::engine::flow::{Recorded, Table};
use crate::engine::record::{Id, Ref};
use crate::error::Result;
use crate::model::{Embedding, Similarity};
use crate::source::projects::{Projects, Treatment};
use crate::time::{Day, Time};

/// A lesson is withdrawn only this far below the confidence that it needed, so that it does not come and go.
const LEEWAY: Similarity = 1000;
const REMARKS_PER_JOB: usize = 256;

/// What is needed of a remark's records. It is saved with the index, so that one more day does not read them all.
#[derive(Serialize, Deserialize)]
struct Entry {
    said: Said,
    text: String,
    heard: Heard,
    embedding: Embedding,
    unreadable: bool,
    worded: bool,
    time: Time,
    ts: String,
    /// Where it starts in its turn.
    start: usize,
    #[serde(skip)]
    remark: OnceLock<Remark>,
    /// That of its turn. It is looked up only where the history has several.
    #[serde(skip)]
    project: OnceLock<Option<String>>,
}

impl Entry {
    /// `None` where the passage is not a remark.
    fn of(Evidence { passage, embedding, verdict }: &Evidence) -> Option<Self> {
        let fate = verdict.passages.get(&passage.id())?;
        Some(Self {
            said: (passage.to_ref(), embedding.to_ref(), verdict.to_ref()),
            text: passage.text.clone(),
            heard: fate.heard.clone()?,
            embedding: Embedding::clone(embedding),
            unreadable: fate.unreadable,
            worded: passage.is_worded(),
            time: verdict.time,
            ts: verdict.ts.clone(),
            start: passage.span.start,
            remark: OnceLock::new(),
            project: OnceLock::new(),
        })
    }

    fn remark(&self) -> &Remark {
        self.remark.get_or_init(|| {
            let (.., verdict) = self.said;
            let vector = spelling::vector(&self.text, &self.embedding, self.unreadable);
            Remark::new(&self.text, &self.heard, verdict.id(), vector, self.unreadable)
        })
    }

    fn find_project(&self, table: &Table<Pattern>, projects: &Projects) -> Result<()> {
        if self.project.get().is_none() && !projects.is_one() {
            let turn = table.fetch(Passage::episode(&table.fetch(self.said.0.id())?).id())?;
            self.project.get_or_init(|| projects.of_turn(&turn).cloned());
        }
        Ok(())
    }

    fn place(&self) -> (&str, Option<&String>) {
        (self.heard.conversation.as_deref().unwrap_or_default(), self.project.get().and_then(Option::as_ref))
    }

    fn embedding_ref(&self) -> Ref<Recorded<Embedding>> {
        self.said.1
    }

    fn key(&self) -> Id {
        Id::of_ids("remark", [&self.said.0.id()])
    }
}

/// A candidate that rests on `cited`, the first of which gives it its text.
fn row(key: Id, cited: &[&Entry], instruction: Instruction) -> Pattern {
    let lead = cited[0];
    let mut by_time = cited.to_vec();
    by_time.sort_by_key(|entry| entry.time);
    Pattern {
        key,
        text: lead.text.clone(),
        category: Class::Uncategorized,
        support: cited.len() as u32,
        said: Some(1),
        days: by_time.chunk_by(|a, b| a.time.day() == b.time.day()).count() as u32,
        established: None,
        operator_support: cited.len() as u32,
        wordings: cited.iter().map(|entry| entry.said).collect(),
        gained: u32::from(instruction == Instruction::Remark),
        first: by_time[0].time,
        last: by_time[by_time.len() - 1].time,
        recent: by_time[by_time.len().saturating_sub(MAX_RECENT)..]
            .iter()
            .map(|entry| entry.ts.clone())
            .collect(),
        embedding: lead.embedding_ref(),
        worded: lead.worded,
        unreadable: lead.unreadable,
        conflicts: Vec::new(),
        instruction: Some(instruction),
        founder: None,
        rivals: Vec::new(),
        projects: Vec::new(),
    }
}

/// Remarks that are grouped together, in order of time.
struct Pool<'a> {
    entries: Vec<&'a Entry>,
    /// The label of each one's project.
    labels: Vec<Option<&'a String>>,
    is_across: bool,
}

/// Each project has its own, unless lessons are to recur across them. So has what the model cannot read.
fn pools<'a>(entries: &'a [&'a Entry], projects: &Projects) -> Vec<Pool<'a>> {
    let is_across = projects.treatment == Treatment::Across;
    let mut pools = BTreeMap::<_, Vec<_>>::new();
    for (label, part) in projects.divide(entries, |entry| entry.place()) {
        for entry in part {
            pools.entry((entry.unreadable, label.filter(|_| !is_across))).or_default().push((*entry, label));
        }
    }
    let pool = |mut members: Vec<(&'a Entry, _)>| {
        members.sort_by_key(|(entry, _)| (entry.time, entry.start));
        let (entries, labels) = members.into_iter().unzip();
        Pool { entries, labels, is_across }
    };
    pools.into_values().map(pool).collect()
}

impl Pool<'_> {
    /// Those that reach `floor`, each with the names of its projects.
    fn lessons(&self, floor: Similarity) -> Vec<(Group, Vec<String>)> {
        let remarks: Vec<&Remark> =
            self.entries.par_iter().with_min_len(REMARKS_PER_JOB).map(|entry| entry.remark()).collect();
        let groups = if self.is_across {
            across::lessons(&remarks, &self.labels, floor)
        } else {
            group::lessons(&remarks, floor)
        };
        let named = |group: Group| {
            let names: BTreeSet<&String> = group.cited.iter().filter_map(|at| self.labels[*at]).collect();
            (group, names.into_iter().cloned().collect())
        };
        groups.into_iter().map(named).collect()
    }
}

/// Which rows of the table are the operator's.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Instructions {
    remarks: BTreeSet<Id>,
    /// Withdrawn ones too.
    lessons: BTreeSet<Id>,
    /// Where no saved index has them, they are read only once a day brings another.
    loaded: BTreeMap<Id, Entry>,
    /// The day under way, if it has brought one.
    #[serde(skip)]
    heard_on: Option<Day>,
}

impl Instructions {
    /// Takes note of a stored row that has an [`Instruction`].
    pub fn restore(&mut self, row: &Pattern) {
        if row.instruction == Some(Instruction::Remark) { &mut self.remarks } else { &mut self.lessons }
            .insert(row.key);
    }

    pub fn hear(&mut self, table: &mut Table<Pattern>, evidence: &Evidence) {
        let Some(entry) = Entry::of(evidence) else { return };
        let key = entry.key();
        table.put(key, row(key, &[&entry], Instruction::Remark));
        self.heard_on = Some(evidence.verdict.time.day());
        self.remarks.insert(key);
        self.loaded.insert(key, entry);
    }

    fn load(&mut self, table: &Table<Pattern>) -> Result<()> {
        for key in &self.remarks {
            if !self.loaded.contains_key(key)
                && let Some(&(passage, embedding, verdict)) =
                    table.get(*key)?.and_then(|row| row.wordings.first())
            {
                let evidence = Evidence {
                    passage: table.fetch(passage.id())?,
                    embedding: table.fetch(embedding.id())?,
                    verdict: table.fetch(verdict.id())?,
                };
                self.loaded.extend(Entry::of(&evidence).map(|entry| (*key, entry)));
            }
        }
        Ok(())
    }

    /// Groups all the remarks afresh, so that a lesson does not depend on which of its remarks came first.
    pub fn end_day(
        &mut self,
        table: &mut Table<Pattern>,
        needed: Similarity,
        working_set: usize,
        projects: &Projects,
    ) -> Result<()> {
        let Some(today) = self.heard_on.take() else { return Ok(()) };
        self.load(table)?;
        let mut earlier = Vec::new();
        for key in std::mem::take(&mut self.lessons) {
            match table.get(key)?.filter(|row| row.established.is_some()) {
                Some(row) => earlier.push(row.clone()),
                None => table.remove(key),
            }
        }
        let mut entries: Vec<&Entry> = self.loaded.values().collect();
        entries.sort_by_key(|entry| (entry.time, entry.start));

        entries.iter().try_for_each(|entry| entry.find_project(table, projects))?;

        let mut in_use = HashSet::new();
        for pool in pools(&entries, projects) {
            let entries = &pool.entries;
            for (group, names) in pool.lessons((needed - LEEWAY).max(1)) {
                let is_rooted_here = |row: &Pattern| {
                    (pool.is_across || row.projects == names)
                        && group.members.iter().any(|at| entries[*at].embedding_ref() == row.embedding)
                };
                let before = earlier.iter().position(is_rooted_here);
                if before.is_none() && group.confidence < needed {
                    continue;
                }
                // A lesson that was founded on a question takes the first rule that words it.
                let before = before.filter(|at| earlier[*at].rule().is_some() || group.rule.is_none());
                let before = before.map(|at| earlier.remove(at));
                let lesson = lesson(&group, entries, names, before.as_ref(), today);
                if self.lessons.insert(lesson.key) {
                    in_use.extend(group.cited.iter().map(|at| entries[*at].key()));
                    let before =
                        before.or_else(|| earlier.extract_if(.., |row| row.key == lesson.key).next());
                    write(table, lesson, before);
                }
            }
        }
        for row in earlier {
            self.lessons.insert(row.key);
            let withdrawn = Pattern { established: None, instruction: Some(Instruction::Withdrawn), ..row };
            table.put_citing(withdrawn.key, withdrawn, &[]);
        }

        let spare: Vec<Id> =
            entries.iter().map(|entry| entry.key()).filter(|key| !in_use.contains(key)).collect();
        for key in &spare[..spare.len().saturating_sub(working_set)] {
            table.remove(*key);
            self.remarks.remove(key);
            self.loaded.remove(key);
        }
        Ok(())
    }
}

/// The pattern for `group`. It keeps the key and the text of the one that it was `before`.
fn lesson(
    group: &Group,
    entries: &[&Entry],
    projects: Vec<String>,
    before: Option<&Pattern>,
    today: Day,
) -> Pattern {
    let cited: Vec<&Entry> = group.cited.iter().map(|at| entries[*at]).collect();
    let text = group.rule.clone().unwrap_or_else(|| cited[0].text.clone());
    let instruction = Instruction::Lesson {
        confidence: group.confidence,
        rule: group.rule.clone(),
        overruled: group.overruled.map(|at| entries[at].said.0),
    };
    // The agent may have said the same words, and its pattern has the usual key.
    let key = Id::derive("instruction", &[text.as_bytes()]);
    let mut fresh = Pattern { text, established: Some(today), projects, ..row(key, &cited, instruction) };
    fresh.key = Pattern::key_in(key, fresh.project());
    let lesson = match before {
        Some(old) => Pattern {
            key: old.key,
            text: old.text.clone(),
            embedding: old.embedding,
            worded: old.worded,
            ..fresh
        },
        None => fresh,
    };
    let tellings = cited.iter().map(|entry| Telling::new(&entry.text, Some(&entry.embedding)));
    Pattern { said: Some(telling::count_saying(&lesson.text, &Vec::from_iter(tellings))), ..lesson }
}

/// A version cites only what it adds to the one before. One that has lost a remark starts over, and cites all.
fn write(table: &mut Table<Pattern>, mut lesson: Pattern, before: Option<Pattern>) {
    let mut added = lesson.wordings.clone();
    if let Some(before) = before {
        lesson.established = before.established;
        if before.wordings.iter().all(|said| added.contains(said)) {
            added.retain(|said| !before.wordings.contains(said));
        } else {
            table.remove(lesson.key);
        }
    }
    if !added.is_empty() {
        let records = added
            .iter()
            .flat_map(|(passage, embedding, verdict)| [passage.id(), embedding.id(), verdict.id()]);
        table.put_citing(lesson.key, lesson, &Vec::from_iter(records));
    }
}
