//! Proposals to reword, merge or retire rules that are in force, in a layer or in the user's own AGENTS.md.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::path::Path;

use super::title;
use crate::engine::record::Id;
use crate::error::{Error, Result};
use crate::gate::amend;
use crate::gate::decision::Command;
use crate::gate::proposal::{Edit, Proposal};
use crate::gate::splice::{self, Splice};
use crate::gate::{archive, queue};
use crate::home::documents::{Author, Document, FileVersions, LineOrigin};
use crate::home::layers::{DO, Layer};
use crate::home::{Home, instruction_files};
use crate::rulebook::file::RuleFile;
use crate::rulebook::rule::{self, Rule};
use crate::text::phrasing::{abridge, counted};
use crate::text::prose::list_item;
use crate::text::{markdown, text_file};

const TITLE_CHARS: usize = 70;

/// A line of a file under revision.
struct Line {
    old: String,
    /// `None` where it goes.
    new: Option<String>,
    origin: LineOrigin,
}

impl Line {
    fn is_changed(&self) -> bool {
        self.new.as_ref() != Some(&self.old)
    }
}

struct Revision<'a> {
    home: &'a Home,
    files: BTreeMap<String, Vec<Line>>,
}

fn lines_now(home: &Home, path: &str) -> Result<Vec<Line>> {
    let line = |text: &str, origin| Line { old: text.to_owned(), new: Some(text.to_owned()), origin };
    if Layer::of(path).is_some() {
        let document = home.store.slot::<FileVersions>()?.read(&home.store, path)?;
        let lines = document.iter().flat_map(|document| document.text().lines().zip(&document.lines));
        return Ok(lines.map(|(text, origin)| line(text, origin.clone())).collect());
    }
    let file = home.root.join(path);
    if Path::new(path).is_absolute() || !file.canonicalize().is_ok_and(|file| file.starts_with(&home.root)) {
        return Err(Error::invalid(format!("{path} lies outside this home")).with_hint("edit it by hand"));
    }
    let own = instruction_files::without_block(&text_file::read(&file)?.unwrap_or_default());
    Ok(own.lines().map(|text| line(text, LineOrigin::bare(Author::Hand))).collect())
}

/// What stands before a rule's words on its first line: indentation, marks such as a list's or a heading's, and a label
/// that does not negate them.
fn lead_of(line: &str) -> &str {
    let quoted = line.trim_start().trim_start_matches(['>', ' ']);
    let item = list_item(quoted).unwrap_or_else(|| quoted.trim_start_matches(['#', ' '])).trim();
    let item = ["[ ] ", "[x] ", "[X] "].iter().find_map(|tick| item.strip_prefix(tick)).unwrap_or(item);
    let words = markdown::unlabelled(item);
    let label = &item[..item.len() - words.len()];
    line.trim_end().strip_suffix(if rule::negates(label) { item } else { words }).unwrap_or_default()
}

/// One for each run of changed lines.
fn splices(path: &str, lines: &[Line]) -> Vec<Splice> {
    let numbers: Vec<usize> = (0..lines.len()).filter(|at| lines[*at].is_changed()).collect();
    let splice = |run: &[usize]| Splice {
        path: path.to_owned(),
        line: run[0],
        before: run.iter().map(|at| lines[*at].old.clone()).collect(),
        after: run.iter().filter_map(|at| lines[*at].new.clone()).collect(),
        follows: run[0].checked_sub(1).map(|above| lines[above].old.clone()),
    };
    numbers.chunk_by(|at, next| at + 1 == *next).map(splice).collect()
}

impl<'a> Revision<'a> {
    fn new(home: &'a Home) -> Self {
        Self { home, files: BTreeMap::new() }
    }

    fn lines(&mut self, path: &str) -> Result<&mut Vec<Line>> {
        Ok(match self.files.entry(path.to_owned()) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(place) => place.insert(lines_now(self.home, path)?),
        })
    }

    /// The new wording keeps the evidence of the old, and a title that was made from the old is made again.
    fn reword(&mut self, rule: &Rule, text: &str) -> Result<()> {
        if rule.is_negated_above {
            self.home.events.warn(format!(
                "{} stands in a list of what not to do, and so will your wording",
                rule.place()
            ));
        }
        let lines = self.lines(&rule.path)?;
        let (first, last) = (lines[rule.lines.start].old.clone(), lines[rule.lines.end - 1].old.clone());
        if first.trim_start().starts_with('|') {
            return Err(Error::invalid(format!("{} is a row of a table", rule.place()))
                .with_hint("edit its cell by hand"));
        }
        let is_drafted_file = rule.layer == Some(Layer::Rules) && rule.extent.len() > rule.lines.len();
        // A habit's label introduces its quotations.
        let lead = if is_drafted_file && !rule.is_hand_written() { DO } else { lead_of(&first) };
        let comment =
            last.rfind(" <!--").filter(|_| last.trim_end().ends_with("-->")).map_or("", |at| &last[at..]);
        lines[rule.lines.clone()].iter_mut().for_each(|line| line.new = None);
        lines[rule.lines.start].new = Some(format!("{lead}{text}{comment}"));
        lines[rule.lines.start].origin =
            LineOrigin { author: Author::Operator, decision: None, ..rule.origin.clone() };
        for line in &mut lines[rule.extent.clone()] {
            if is_drafted_file && line.origin.is_frame() && line.old.starts_with("# ") {
                line.new = Some(format!("# {}", title::of_statement(text)));
                line.origin.decision = None;
            }
        }
        Ok(())
    }

    /// What is indented under the rule goes with it, since it would otherwise fall to the rule above.
    fn remove(&mut self, rule: &Rule) -> Result<()> {
        let lines = self.lines(&rule.path)?;
        let is_blank = |at: usize| lines.get(at).is_none_or(|line| line.old.trim().is_empty());
        let depth = markdown::indentation(&lines[rule.lines.start].old);
        let under = (rule.extent.end..lines.len())
            .take_while(|at| is_blank(*at) || markdown::indentation(&lines[*at].old) > depth);
        let end = under.filter(|at| !is_blank(*at)).last().map_or(rule.extent.end, |last| last + 1);
        // A paragraph takes one of the blank lines around it along.
        let stands_apart = rule.extent.start > 0 && is_blank(rule.extent.start - 1) && is_blank(end);
        lines[rule.extent.start - usize::from(stands_apart)..end].iter_mut().for_each(|line| line.new = None);
        Ok(())
    }

    /// A layer file that would be left without a rule is moved into its archive instead.
    fn propose(self, command: Command, title: String) -> Result<Vec<Id>> {
        let store = &self.home.store;
        let file_versions: FileVersions = store.slot()?;
        let mut proposal = Proposal::default();
        for (path, lines) in self.files {
            if Layer::of(&path).is_none() {
                proposal.splices.extend(splices(&path, &lines));
                splice::outcome(&self.home.root, &path, &proposal.splices)?;
                continue;
            }
            let (text, lines): (String, Vec<_>) =
                lines.into_iter().filter_map(|line| Some((line.new? + "\n", line.origin))).unzip();
            let is_as_it_was = |now: &Document| now.text() == text && now.lines == lines;
            if RuleFile::of_user(&path, &text).rules.is_empty() {
                proposal.edits.extend(archive::edits(self.home, &file_versions, &path)?);
            } else if !file_versions.read(store, &path)?.is_some_and(|now| is_as_it_was(&now)) {
                proposal.edits.push(Edit::new(&file_versions, &path, Some(text), lines));
            }
        }
        queue::offer(store, command, vec![(proposal, title)])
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
    others.iter().try_for_each(|other| revision.remove(other))?;
    let line = &mut revision.lines(&kept.path)?[kept.lines.start];
    if line.new.is_none() {
        return Err(Error::invalid(format!("{} stands under a rule that would go", kept.place()))
            .with_hint("name that one first"));
    }
    others.iter().for_each(|other| line.origin.add_sources(&other.origin));
    revision.propose(Command::Merge, format!("Merge {} into {}", counted(others.len(), "rule"), kept.place()))
}

pub(crate) fn retire(home: &Home, rule: &Rule) -> Result<Vec<Id>> {
    let mut revision = Revision::new(home);
    revision.remove(rule)?;
    revision
        .propose(Command::Retire, format!("Retire {}: {}", rule.place(), abridge(&rule.text, TITLE_CHARS)))
}
