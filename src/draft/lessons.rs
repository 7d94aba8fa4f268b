//! The approved patterns, as drafts use them.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use rayon::prelude::*;

use crate::distill::pattern::decayed;
use crate::distill::{Class, Pattern};
use crate::error::{Error, Result};
use crate::flow::{Recorded, Recorder};
use crate::gate::amend::line_key;
use crate::gate::desk::Desk;
use crate::gate::proposal::Evidence;
use crate::home::Home;
use crate::home::documents::{Author, LineOrigin};
use crate::home::knowledge_file::{self, KnowledgeFile};
use crate::home::layers::Layer;
use crate::home::markdown;
use crate::model::{Embedder, Embedding, Similarity};
use crate::record::{Id, Item, Ref};
use crate::source::Origin;
use crate::time::Day;

/// Only this many of the strongest patterns are drafted from, which bounds the cost of grouping.
const MAX_LESSONS: usize = 1500;
/// A supporting passage must be this close to its pattern to be quoted in its place.
const REWORDING_COSINE: Similarity = 6200;

/// A statement that a draft may use, with what stands behind it.
#[derive(Clone)]
pub(crate) struct Lesson {
    pub key: Id,
    pub text: String,
    pub support: u32,
    /// Importance, which does not change as days pass.
    pub strength: f64,
    /// Importance, decayed.
    pub rank: f64,
    pub embedding: Item<Recorded<Embedding>>,
    pub origin: LineOrigin,
    /// Whether it is in the operator's words.
    pub from_operator: bool,
}

impl Lesson {
    pub fn cosine(&self, other: &Self) -> Similarity {
        self.embedding.cosine(&other.embedding)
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
    pub recorder: &'a Recorder<'a>,
    pub embedder: Arc<Embedder>,
    pub today: Day,
}

impl Library<'_> {
    /// From the recordings, or else from the model.
    pub fn embed(&self, text: &str) -> Result<Item<Recorded<Embedding>>> {
        let failed = || {
            Error::model(format!("the embedding model failed on `{}`", crate::home::text::abridge(text, 60)))
        };
        self.recorder.ask(&*self.embedder, &text.to_owned())?.ok_or_else(failed)
    }

    /// The approved patterns of `category` that may go into `layer`, best first.
    /// One that a later pattern contradicts is left out: the agent has changed its mind.
    pub(super) fn lessons(&self, category: Class, layer: Layer, desk: &Desk) -> Result<Vec<Lesson>> {
        let (mut rows, mut contradicted, mut last_support) = (Vec::new(), Vec::new(), HashMap::new());
        for row in KnowledgeFile::read(&self.home.root)?.rows {
            let value = row.value();
            let text = markdown::plain(knowledge_file::statement(&value));
            let pattern = row
                .version
                .map(|version| self.home.store.get_intact::<Pattern>(Ref::assume(version)))
                .transpose()?
                .flatten();
            let Some(pattern) = pattern.filter(|_| !knowledge_file::is_retired(&value) && !text.is_empty())
            else {
                continue;
            };
            contradicted.extend(pattern.conflicts.iter().map(|(earlier, _)| (*earlier, pattern.key)));
            last_support.insert(pattern.key, pattern.last);
            if value["category"].as_str().unwrap_or(Class::Uncategorized.name()) == category.name() {
                let rank = decayed(pattern.importance(), pattern.last.day(), self.today);
                rows.push((rank, text, pattern));
            }
        }
        let outdated =
            |(a, b): (Id, Id)| Some(if last_support.get(&a)? <= last_support.get(&b)? { a } else { b });
        let outdated: HashSet<Id> = contradicted.into_iter().filter_map(outdated).collect();
        rows.retain(|(_, text, pattern)| {
            !outdated.contains(&pattern.key)
                && ![pattern.key, line_key(text)].iter().any(|key| desk.is_left_out(layer.name(), *key))
        });
        rows.sort_by(|a, b| b.0.total_cmp(&a.0));
        rows.truncate(MAX_LESSONS);
        let lesson = |(rank, text, pattern): (f64, String, Item<Pattern>)| {
            Ok(Lesson {
                key: pattern.key,
                embedding: self.embed(&text)?,
                text,
                support: pattern.support,
                strength: pattern.importance(),
                rank,
                origin: LineOrigin { patterns: vec![pattern.id()], ..LineOrigin::bare(Author::Quoted) },
                from_operator: 2 * pattern.operator_support > pattern.support,
            })
        };
        rows.into_par_iter().map(lesson).collect()
    }

    /// `lesson`, then the same lesson in each other wording that supports it closely.
    pub(super) fn wordings(&self, lesson: &Lesson) -> Result<Vec<Lesson>> {
        let mut wordings = vec![lesson.clone()];
        for version in &lesson.origin.patterns {
            for support in Pattern::supports(&self.home.store, Ref::assume(*version))? {
                if support.similarity >= REWORDING_COSINE
                    && wordings.iter().all(|known| known.text != support.passage.text)
                {
                    let from_operator = support.passage.origin == Origin::Operator;
                    wordings.push(Lesson {
                        text: support.passage.text.clone(),
                        from_operator,
                        ..lesson.clone()
                    });
                }
            }
        }
        Ok(wordings)
    }
}
