//! What a search is asked, and what it gives.

use serde::Serialize;

use crate::distill::Class;
use crate::engine::record::Id;
use crate::source::Origin;
use crate::time::Day;

/// What a search can find.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum HitKind {
    /// An episode
    Episode,
    /// A pattern, or another tool's row of knowledge
    Pattern,
    /// A line of a layer
    Line,
}

/// What a search looks among.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SearchOptions {
    /// Only this kind.
    pub kind: Option<HitKind>,
    /// Only episodes and patterns of this class.
    pub class: Option<Class>,
    /// Only episodes and patterns in the words of this speaker.
    pub speaker: Option<Origin>,
    /// No day before this.
    pub since: Option<Day>,
    /// No day after this.
    pub until: Option<Day>,
    /// The most hits; 10 by default.
    pub limit: usize,
}

impl Default for SearchOptions {
    fn default() -> Self {
        Self { kind: None, class: None, speaker: None, since: None, until: None, limit: 10 }
    }
}

/// Something that a search found.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Hit {
    /// What it is.
    pub kind: HitKind,
    /// An episode's id or a pattern's key.
    pub id: Option<Id>,
    /// Its closest statement.
    pub text: String,
    /// Whose words that is; `None` for a line, and for another tool's row.
    pub speaker: Option<Origin>,
    /// From 0 to 1.
    pub score: f64,
    /// An episode's class or a pattern's category.
    pub class: Option<String>,
    /// An episode's day, or that of a pattern's latest support.
    pub date: Option<Day>,
    /// The file of an episode or a line.
    pub path: Option<String>,
    /// Its line there, counted from 1.
    pub line: Option<u64>,
}

impl Hit {
    pub(super) fn new(
        kind: HitKind,
        id: Option<Id>,
        text: String,
        class: Option<&str>,
        date: Option<Day>,
    ) -> Self {
        let class = class.map(str::to_owned);
        Self { kind, id, text, speaker: None, score: 0.0, class, date, path: None, line: None }
    }
}

impl SearchOptions {
    pub(super) fn wants(&self, kind: HitKind) -> bool {
        self.kind.is_none_or(|wanted| wanted == kind)
    }

    pub(super) fn hears(&self, speaker: Origin) -> bool {
        self.speaker.is_none_or(|wanted| wanted == speaker)
    }

    pub(super) fn admits(&self, hit: &Hit) -> bool {
        let in_time = hit.date.map_or(self.since.is_none() && self.until.is_none(), |day| {
            day.is_within(self.since, self.until)
        });
        in_time
            && self.speaker.is_none_or(|speaker| hit.speaker == Some(speaker))
            && self.class.is_none_or(|class| hit.class.as_deref() == Some(class.name()))
    }
}
