//! For each line of a layer file: who wrote it, who approved it, and how much supports it.

use serde::Serialize;

use super::reference::{self, Target};
use super::trace::Tracer;
use crate::engine::record::Id;
use crate::error::{Error, Result};
use crate::gate::decided::{self, Decided};
use crate::home::Home;
use crate::home::documents::Author;
use crate::source::citation::{Link, Source};

/// Where the lines of a layer file come from.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Blame {
    /// Relative to the home.
    pub path: String,
    /// Each of its lines.
    pub lines: Vec<BlamedLine>,
}

/// A line of a layer file.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct BlamedLine {
    /// Counted from 1.
    pub line: usize,
    /// What it says.
    pub text: String,
    /// Who wrote it.
    pub author: Author,
    /// The approval that brought it in.
    pub decision: Option<Decided>,
    /// Distinct episodes that stored links lead to, and any that add to a shared rule, without forgotten ones.
    pub support: usize,
    /// How many of those say the line. The others share its subject.
    pub said: usize,
    /// The keys of the patterns that it rests on.
    pub patterns: Vec<Id>,
}

pub(crate) fn blame(home: &Home, name: &str) -> Result<Blame> {
    let Target::Layer(document, only) = reference::resolve(home, name)? else {
        return Err(Error::invalid(format!("`{name}` is not a layer file"))
            .with_hint("`stillhouse trace` explains patterns and other records"));
    };
    let mut tracer = Tracer::new(home)?;
    let mut lines = Vec::new();
    for (number, (text, origin)) in document.text().lines().zip(&document.lines).enumerate() {
        if only.is_some_and(|only| only != number) {
            continue;
        }
        if origin.has_sources() {
            tracer.line(&document.path, document.text(), &document.lines, number, 0)?;
        }
        let trace = tracer.finish()?;
        // The only guesses at the line itself are turns that ask for a shared rule.
        let counts =
            |source: &&Source| (source.link == Link::Recorded || source.step == 0) && !source.forgotten;
        let (said, support) = Source::said_and_support(trace.episodes.iter().filter(counts));
        lines.push(BlamedLine {
            line: number + 1,
            text: text.to_owned(),
            author: origin.author,
            decision: origin.decision.map_or(Ok(None), |id| decided::find(home, id))?,
            support,
            said,
            patterns: trace
                .steps
                .iter()
                .filter(|step| step.kind == "pattern")
                .filter_map(|step| step.name.parse().ok())
                .collect(),
        });
    }
    Ok(Blame { path: document.path.clone(), lines })
}
