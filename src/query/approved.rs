//! The approved layers, as far as an agent may see into them.

use serde_json::{Value, json};

use super::lineage::reference::{self, Target};
use super::lineage::trace::Tracer;
use crate::engine::record::Item;
use crate::error::{Error, Result};
use crate::export::skills;
use crate::home::Home;
use crate::home::documents::{Author, Document, FileVersions};
use crate::home::layers::{Layer, shown_name};
use crate::home::prompt::LayerTexts;
use crate::source::Origin;
use crate::source::citation::{Link, Source};
use crate::source::locate::SourceState;
use crate::text::markdown;

const MAX_EPISODES: usize = 20;

fn named_skills(home: &Home) -> Result<Vec<(String, Item<Document>)>> {
    LayerTexts::approved(home)?;
    let files = home.store.slot::<FileVersions>()?.layer(&home.store, Layer::Skills)?;
    Ok(skills::names(&files).into_iter().zip(files).collect())
}

pub(crate) fn skills(home: &Home) -> Result<Value> {
    let entry = |(name, skill): (String, Item<Document>)| {
        let description = skills::description(&skill);
        json!({"name": name, "description": description, "path": shown_name(&skill.path, skill.text())})
    };
    Ok(json!({"skills": named_skills(home)?.into_iter().map(entry).collect::<Vec<_>>()}))
}

pub(crate) fn skill(home: &Home, wanted: &str) -> Result<Value> {
    let found = named_skills(home)?.into_iter().find(|(name, skill)| name == wanted || skill.path == wanted);
    let (name, skill) = found.ok_or_else(|| {
        Error::not_found(format!("no approved skill is called `{wanted}`")).with_hint("call list_skills")
    })?;
    Ok(json!({"name": name, "path": shown_name(&skill.path, skill.text()), "text": skill.text()}))
}

/// The line of a current layer file that `wanted` names or quotes. No other answer says what else exists.
fn line_of(home: &Home, wanted: &str) -> Result<(Item<Document>, Option<usize>)> {
    let layers = home.store.slot::<FileVersions>()?.layers(&home.store)?;
    let is_file = wanted.to_ascii_lowercase().contains(".md");
    if let Some(Ok(Target::Layer(document, line))) = is_file.then(|| reference::resolve(home, wanted))
        && layers.iter().any(|current| current.id() == document.id())
    {
        return Ok((document, line));
    }
    let words = markdown::plain(markdown::unlabelled(wanted)).to_lowercase();
    let lines = layers
        .iter()
        .flat_map(|file| file.text().lines().enumerate().map(move |(at, line)| (file, at, line)));
    let quoted =
        lines.filter(|(.., line)| !words.is_empty() && markdown::plain(line).to_lowercase().contains(&words));
    let (file, line, _) = quoted
        .min_by_key(|(file, at, line)| (line.trim() != wanted.trim(), !file.lines[*at].has_sources()))
        .ok_or_else(|| {
            Error::not_found("that is no line of your approved prompt")
                .with_hint("give FILE:LINE or the line's words; get_prompt lists the files")
        })?;
    Ok((file.clone(), Some(line)))
}

/// Only the evidence that an approval covered: no guesses, nothing forgotten, no external text, and none of the
/// quotations in the `provenance` folder, which no signature covers.
pub(crate) fn trace(home: &Home, wanted: &str) -> Result<Value> {
    LayerTexts::approved(home)?;
    let (file, only) = line_of(home, wanted)?;
    let mut tracer = Tracer::new(home)?;
    let is_asked = |line: &usize| only.is_none_or(|only| only == *line || file.lines[only].is_frame());
    for line in (0..file.lines.len()).filter(|line| is_asked(line) && file.lines[*line].has_sources()) {
        tracer.line(&file.path, file.text(), &file.lines, line, 0)?;
    }
    let trace = tracer.finish()?;
    let is_approved = |source: &&Source| {
        let step = &trace.steps[source.step];
        let is_named = step.author == Some(Author::Operator) && source.origin != Origin::External;
        let is_held = !source.forgotten && source.source != SourceState::Shared;
        source.link == Link::Recorded && is_held && (step.support.is_some() || is_named)
    };
    let episodes = trace.episodes.iter().filter(is_approved).take(MAX_EPISODES).map(|source| {
        json!({
            "id": source.id, "ts": source.ts, "path": source.path, "line": source.line,
            "origin": source.origin, "quote": source.quote, "says": source.says,
        })
    });
    let decisions = trace
        .decisions
        .iter()
        .map(|decided| json!({"id": decided.id, "who": decided.who, "self_declared": decided.self_declared, "time": decided.time}));
    Ok(json!({
        "path": shown_name(&file.path, file.text()),
        "line": only.map(|line| line + 1),
        "text": only.and_then(|line| file.text().lines().nth(line)),
        "author": only.map(|line| file.lines[line].author),
        "episodes": episodes.collect::<Vec<_>>(),
        "decisions": decisions.collect::<Vec<_>>(),
    }))
}
