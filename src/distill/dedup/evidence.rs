//! The passages that step 0 lets through to dedup.

use crate::distill::classify::case::Case;
use crate::distill::classify::verdict::Verdict;
use crate::distill::passages::passage::Passage;
use crate::engine::flow::{Recorded, named_input};
use crate::engine::record::Item;
use crate::model::Embedding;

/// A passage that may support a pattern.
#[derive(Clone)]
pub(crate) struct Evidence {
    pub passage: Item<Passage>,
    pub embedding: Item<Recorded<Embedding>>,
    pub verdict: Item<Verdict>,
}

named_input!(Evidence { passage, embedding, verdict });

/// `cases` and `verdicts` have one item for each episode, in the same order.
pub(crate) fn evidence(cases: &[Case], verdicts: &[Item<Verdict>]) -> Vec<Evidence> {
    let mut evidence = Vec::new();
    for (case, verdict) in cases.iter().zip(verdicts) {
        for (passage, embedding) in &case.embedded {
            if verdict.passages.get(&passage.id()).is_some_and(|fate| fate.category.is_ok()) {
                evidence.push(Evidence {
                    passage: passage.clone(),
                    embedding: embedding.clone(),
                    verdict: verdict.clone(),
                });
            }
        }
    }
    evidence
}
