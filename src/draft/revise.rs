//! Proposals to reword, merge or retire rules that are in force, in a layer or in the user's own AGENTS.md.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use super::title;
use crate::engine::record::Id;
use crate::error::{Error, Result};
use crate::gate::amend::{self, DO};
use crate::gate::decision::Command;
use crate::gate::proposal::{Edit, Proposal};
use crate::gate::{queue, undo};
use crate::home::documents::{Author, Document, FileVersions, LineOrigin};
use crate::home::layers::Layer;
use crate::home::{Home, instruction_files, outside_changes};
use crate::rulebook::file::RuleFile;
use crate::rulebook::rule::Rule;
use crate::text::markdown;
use crate::text::phrasing::{abridge, counted};

const TITLE_CHARS: usize = 70;

/// A file's lines under revision. One that goes is `None`, so that the others keep their numbers.
type Lines = Vec<Option<(String, LineOrigin)>>;

struct Revision<'a> {
    home: &'a Home,
    files: BTreeMap<String, Lines>,
}

fn lines_now(home: &Home, path: &str) -> Result<Lines> {
    if Layer::of(path).is_some() {
        let document = home.store.slot::<FileVersions>()?.read(&home.store, path)?;
        let lines = document.iter().flat_map(|document| document.text().lines().zip(&document.lines));
        return Ok(lines.map(|(line, origin)| Some((line.to_owned(), origin.clone()))).collect());
    }
    let text = instruction_files::read(&home.root)?.remove(path).ok_or_else(|| {
        Error::invalid(format!("{path} is neither a layer file nor one of this home's instruction files"))
            .with_hint(format!("edit it by hand; those are {}", instruction_files::FILES.join(", ")))
    })?;
    outside_changes::track(home, path, &text)?;
    Ok(text.lines().map(|line| Some((line.to_owned(), LineOrigin::bare(Author::Hand)))).collect())
}

/// What stands before a rule's words on its first line: indentation, a list marker, a heading's marks or a label.
fn lead_of(line: &str) -> &str {
    let words = match markdown::heading(line) {
        Some(_) if line.starts_with('#') => line.trim_start_matches(['#', ' ']).trim_end(),
        _ => markdown::unlabelled(line),
    };
    line.trim_end().strip_suffix(words).unwrap_or_default()
}

impl<'a> Revision<'a> {
    fn new(home: &'a Home) -> Self {
        Self { home, files: BTreeMap::new() }
    }

    fn lines(&mut self, path: &str) -> Result<&mut Lines> {
        Ok(match self.files.entry(path.to_owned()) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(place) => place.insert(lines_now(self.home, path)?),
        })
    }

    /// The new wording keeps the evidence of the old, and a title that was made from the old is made again.
    fn reword(&mut self, rule: &Rule, text: &str) -> Result<()> {
        let lines = self.lines(&rule.path)?;
        let is_drafted_file = rule.layer == Some(Layer::Rules) && rule.extent.len() > rule.lines.len();
        let old = lines[rule.lines.start].take().map(|(line, _)| line).unwrap_or_default();
        // A habit's label introduces its quotations.
        let lead = if is_drafted_file && !rule.is_hand_written() { DO } else { lead_of(&old) };
        let origin = LineOrigin { author: Author::Operator, decision: None, ..rule.origin.clone() };
        lines[rule.lines.clone()].fill(None);
        lines[rule.lines.start] = Some((format!("{lead}{text}"), origin));
        for (line, origin) in lines[rule.extent.clone()].iter_mut().flatten() {
            if is_drafted_file && origin.is_frame() && line.starts_with("# ") {
                *line = format!("# {}", title::of_statement(text));
                origin.decision = None;
            }
        }
        Ok(())
    }

    fn remove(&mut self, rule: &Rule) -> Result<()> {
        let lines = self.lines(&rule.path)?;
        let is_blank = |at: usize| {
            lines.get(at).is_none_or(|line| line.as_ref().is_some_and(|(text, _)| text.trim().is_empty()))
        };
        // A paragraph takes one of the blank lines around it along.
        let stands_apart =
            rule.extent.start > 0 && is_blank(rule.extent.start - 1) && is_blank(rule.extent.end);
        lines[rule.extent.start - usize::from(stands_apart)..rule.extent.end].fill(None);
        Ok(())
    }

    /// A layer file that would be left without a rule is moved into its archive instead.
    fn propose(self, command: Command, title: String) -> Result<Vec<Id>> {
        let store = &self.home.store;
        let file_versions: FileVersions = store.slot()?;
        let mut edits = Vec::new();
        for (path, lines) in self.files {
            let (text, mut lines): (String, Vec<_>) =
                lines.into_iter().flatten().map(|(line, origin)| (line + "\n", origin)).unzip();
            if Layer::of(&path).is_none() {
                lines.clear();
            } else if RuleFile::of_user(&path, &text).rules.is_empty() {
                edits.extend(undo::archiving(self.home, &file_versions, &path)?);
                continue;
            }
            let is_as_it_was = |now: &Document| now.text() == text && now.lines == lines;
            if !file_versions.read(store, &path)?.is_some_and(|now| is_as_it_was(&now)) {
                edits.push(Edit::new(&file_versions, &path, Some(text), lines));
            }
        }
        queue::offer(store, command, vec![(Proposal::of_edits(edits), title)])
    }
}

pub(crate) fn reword(home: &Home, rule: &Rule, text: &str) -> Result<Vec<Id>> {
    let text = amend::typed_rule(text)?;
    if markdown::plain(&text) == rule.text {
        return Err(
            Error::invalid(format!("{} already reads so", rule.place())).with_hint("type the new wording")
        );
    }
    let mut revision = Revision::new(home);
    revision.reword(rule, &text)?;
    revision.propose(Command::Reword, format!("Reword {}: {}", rule.place(), abridge(&text, TITLE_CHARS)))
}

/// The first of `rules` stays, as it is or as `text`, and gains the evidence of the others.
pub(crate) fn merge(home: &Home, rules: &[Rule], text: Option<&str>) -> Result<Vec<Id>> {
    let is_named_twice = |at: usize| rules[..at].iter().any(|earlier| earlier.place() == rules[at].place());
    let Some((kept, others)) =
        rules.split_first().filter(|_| rules.len() > 1 && !(1..rules.len()).any(is_named_twice))
    else {
        return Err(Error::invalid("a merge needs two or more different rules").with_hint(
            "name each as FILE:LINE, first the one that is to stay; `stillhouse audit` lists duplicates",
        ));
    };
    let mut revision = Revision::new(home);
    if let Some(text) = text {
        revision.reword(kept, &amend::typed_rule(text)?)?;
    }
    if let Some((_, origin)) = &mut revision.lines(&kept.path)?[kept.lines.start] {
        others.iter().for_each(|other| origin.add_sources(&other.origin));
    }
    others.iter().try_for_each(|other| revision.remove(other))?;
    revision.propose(Command::Merge, format!("Merge {} into {}", counted(others.len(), "rule"), kept.place()))
}

pub(crate) fn retire(home: &Home, rule: &Rule) -> Result<Vec<Id>> {
    let mut revision = Revision::new(home);
    revision.remove(rule)?;
    revision
        .propose(Command::Retire, format!("Retire {}: {}", rule.place(), abridge(&rule.text, TITLE_CHARS)))
}
