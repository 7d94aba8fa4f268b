//! The clauses of the constitution, and how close a passage is to them.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::head::Head;
use crate::engine::flow::{CallError, Model, Spec};
use crate::engine::record::Body;
use crate::model::{Embedder, Embedding, Similarity};

/// The closeness to the clauses that scores one half.
const CLOSENESS_MIDPOINT: i64 = 3900;
/// Long, abstract clauses are close to any abstract talk. For them the midpoint is this many percent of
/// that closeness, where that is higher.
const ABOVE_ABSTRACT_TALK: i64 = 205;

/// The clauses in force for an episode.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Constitution {
    pub clauses: Vec<String>,
}

impl Body for Constitution {
    const KIND: &'static str = "constitution";
}

/// An embedding for each clause.
#[derive(Serialize, Deserialize)]
pub(crate) struct ClauseEmbeddings(Vec<Embedding>);

impl Body for ClauseEmbeddings {
    const KIND: &'static str = "compass";
}

impl ClauseEmbeddings {
    pub(super) fn midpoint(&self, head: &Head) -> i64 {
        let usual = self.0.iter().map(|clause| head.closeness_of_abstract_talk(clause)).sum::<i64>()
            / self.0.len().max(1) as i64;
        CLOSENESS_MIDPOINT.max(usual * ABOVE_ABSTRACT_TALK / 100)
    }
    /// The mean cosine to the clauses, which tells ethical talk from the rest better than the nearest does.
    /// The nearest still counts for a third, so that a long and varied constitution can be matched at all.
    pub(super) fn closeness(&self, embedding: &Embedding) -> Similarity {
        let cosines: Vec<_> = self.0.iter().map(|clause| embedding.cosine(clause)).collect();
        let mean = cosines.iter().sum::<Similarity>() / cosines.len().max(1) as Similarity;
        (2 * mean + cosines.into_iter().max().unwrap_or(0)) / 3
    }
}

pub(crate) struct ClauseEmbedder(pub Arc<Embedder>);

impl Model for ClauseEmbedder {
    type Request = Vec<String>;
    type Answer = ClauseEmbeddings;

    fn spec(&self) -> Spec {
        self.0.spec()
    }

    fn call(&self, clauses: &Vec<String>) -> Result<ClauseEmbeddings, CallError> {
        clauses.iter().map(|clause| self.0.call(clause)).collect::<Result<_, _>>().map(ClauseEmbeddings)
    }
}
