//! Each skill as a whole: whether the agent has taken it up, and which others cover the same ground.

use rayon::prelude::*;
use serde::Serialize;

use crate::distill::embeddings::Embeddings;
use crate::error::Result;
use crate::model::{Vector, to_fraction};
use crate::query::uptake::Uptake;
use crate::rulebook::file::RuleFile;
use crate::text::word_index::{Roots, WordIndex};
use crate::time::Day;

/// Two skills overlap from this mean of the cosines of their meaning and of their words.
const OVERLAP: f64 = 0.44;

/// A skill in an audit.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct AuditedSkill {
    /// Its file.
    pub path: String,
    /// The day of its oldest line.
    pub since: Option<Day>,
    /// An estimate of what it takes in the prompt.
    pub tokens: u64,
    /// Of any of its lines; `None` where the agent has no text of its own.
    pub uptake: Option<Uptake>,
    /// The other skills that cover much the same ground, closest first.
    pub overlaps: Vec<String>,
}

/// For each of `skills`, the paths of those that it overlaps.
pub(super) fn overlaps(embeddings: &Embeddings, skills: &[&RuleFile]) -> Result<Vec<Vec<String>>> {
    let meaning = |skill: &&RuleFile| {
        let lines: Vec<_> =
            skill.rules.iter().map(|rule| embeddings.of(&rule.text)).collect::<Result<_>>()?;
        Ok(Vector::mean(lines.iter().map(|line| line.vector())))
    };
    let meanings: Vec<Vector> = skills.par_iter().map(meaning).collect::<Result<_>>()?;
    let prose =
        |skill: &&RuleFile| Vec::from_iter(skill.rules.iter().map(|rule| rule.text.as_str())).join("\n");
    let index = WordIndex::new(skills.par_iter().map(prose), Roots::Stems);
    let others = |(at, skill): (usize, &&RuleFile)| {
        let likeness =
            |other: usize, words: f64| (to_fraction(meanings[at].cosine(&meanings[other])) + words) / 2.0;
        let all = index.overlaps(&prose(skill)).into_iter().enumerate();
        let mut close: Vec<_> = all.map(|(other, words)| (other, likeness(other, words.cosine))).collect();
        close.retain(|(other, likeness)| *other != at && *likeness >= OVERLAP);
        close.sort_by(|a, b| b.1.total_cmp(&a.1));
        close.into_iter().map(|(other, _)| skills[other].path.clone()).collect()
    };
    Ok(skills.iter().enumerate().map(others).collect())
}
