//! Everything that a person needs in order to judge a proposal.

use std::collections::BTreeSet;

use serde::Serialize;
use similar::{ChangeTag, TextDiff};

use super::decision::Approval;
use super::grouping::{self, Cause};
use super::proposal::{self, Edit, Proposal};
use super::purge::copies::{self, OtherCopy};
use super::queue::Queue;
use super::{amend, decide, loosening, staleness};
use crate::distill::runs::compare::{self, Membership, Weakened};
use crate::distill::runs::run::Runs;
use crate::distill::{Passage, Pattern};
use crate::engine::record::{Id, Ref};
use crate::engine::store::Store;
use crate::error::Result;
use crate::home::documents::{Author, Document};
use crate::home::knowledge_file::{self, Row, RowChange};
use crate::home::layers::{self, Layer};
use crate::home::prompt::{BYTES_PER_TOKEN, LayerTexts};
use crate::home::{Home, instruction_files, settings};
use crate::source::Episode;
use crate::source::citation::Source;
use crate::source::locate::{Location, Locator};
use crate::source::turns::Turns;
use crate::text::conflict::{Wording, difference};
use crate::text::markdown;
use crate::text::phrasing::{said_in, said_in_change};
use crate::text::words::{content_stems, words};

const SHOWN_EPISODES: usize = 10;
const QUOTES_PER_LINE: usize = 3;
/// Statements that share this many percent of their words are checked for a contradiction.
const CONFLICT_OVERLAP: usize = 75;

/// What has become of a proposal.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum ProposalState {
    /// It waits.
    Pending,
    /// It was written.
    Approved,
    /// It was turned down.
    Rejected,
    /// A later proposal took its place.
    Superseded,
}

/// What a proposal does to a pattern, a file or a line.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Change {
    /// It is new.
    Added,
    /// It is replaced.
    Updated,
    /// It goes.
    Removed,
    /// It stays.
    Unchanged,
}

impl Change {
    pub(crate) fn of(tag: ChangeTag) -> Self {
        match tag {
            ChangeTag::Insert => Self::Added,
            ChangeTag::Delete => Self::Removed,
            ChangeTag::Equal => Self::Unchanged,
        }
    }

    fn between(before: bool, after: bool) -> Self {
        match (before, after) {
            (false, _) => Self::Added,
            (true, true) => Self::Updated,
            (true, false) => Self::Removed,
        }
    }
}

/// A proposal, with all that is needed to judge it.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Review {
    /// The proposal.
    pub id: Id,
    /// What it is called in the queue.
    pub title: String,
    /// What has become of it.
    pub state: ProposalState,
    /// Why it can no longer be approved.
    pub stale: Option<String>,
    /// Rows of `knowledge.json`: new ones first, best first. Of a long list, those that matter most and then each group.
    pub patterns: Vec<PatternChange>,
    /// Layer files and settings.
    pub files: Vec<FileChange>,
    /// How many episodes it would forget.
    pub forgets: usize,
    /// The first few of those, or all for a purge.
    pub episodes: Vec<Forgotten>,
    /// How many forgotten episodes it would take in again.
    pub restores: usize,
    /// Whether it would erase their text too.
    pub purge: bool,
    /// For a purge that waits: the places that it leaves alone, although they have some of the text.
    pub copies: Vec<OtherCopy>,
    /// Approved lines that would lose evidence.
    pub weakened: Vec<Weakened>,
    /// An estimate of the prompt's size now.
    pub prompt_tokens_before: u64,
    /// The same after approval.
    pub prompt_tokens_after: u64,
    /// Lines that may loosen a clause of the constitution, or that some agents refuse to load.
    pub warnings: Vec<String>,
    /// Whether it only quotes a habit, so that the operator had best type the rule while approving.
    pub asks_for_rule: bool,
}

/// A row of `knowledge.json` in a proposal.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct PatternChange {
    /// The pattern's key.
    pub id: Id,
    /// What happens to the row.
    pub change: Change,
    /// What it says.
    pub text: String,
    /// What it says now, where it would take on another wording.
    pub text_before: Option<String>,
    /// Its category; another tool's row may have any.
    pub category: String,
    /// The episodes that would support it.
    pub support: u32,
    /// Those that the row states now.
    pub support_before: u32,
    /// How many of the episodes that would support it say it. The others share its subject.
    pub said: u32,
    /// The same for the row as it is now.
    pub said_before: u32,
    /// In a long list, what it has in common with the rows beside it; `None` for those that lead.
    pub group: Option<String>,
    /// From 0.10 to 1.00.
    pub importance: f64,
    /// The earlier patterns that it contradicts.
    pub conflicts: Vec<String>,
}

impl PatternChange {
    /// "said in 2→3, same subject in 5".
    pub(crate) fn count(&self) -> String {
        match self.change {
            Change::Added => said_in(self.said, self.support),
            Change::Removed => said_in(self.said_before, self.support_before),
            _ => said_in_change((self.said_before, self.support_before), (self.said, self.support)),
        }
    }
}

/// A file in a proposal.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct FileChange {
    /// Relative to the home.
    pub path: String,
    /// What happens to it.
    pub change: Change,
    /// Its new text; `None` where it is deleted.
    pub text: Option<String>,
    /// The diff.
    pub lines: Vec<DiffLine>,
    /// The file of its layer that is most like it.
    pub nearest: Option<Nearest>,
}

impl FileChange {
    /// Whether it is a layer file, which the operator may edit while approving.
    pub(crate) fn is_layer(&self) -> bool {
        Layer::of(&self.path).is_some()
    }
}

/// A line of a file's diff.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct DiffLine {
    /// What happens to it.
    pub change: Change,
    /// In the new text; `None` for a removed line.
    pub line: Option<usize>,
    /// Without its line end.
    pub text: String,
    /// Who wrote it; `None` for a removed line.
    pub author: Option<Author>,
    /// Distinct episodes behind it.
    pub support: usize,
    /// How many of those say the line. The others share its subject.
    pub said: usize,
    /// The best of them.
    pub evidence: Vec<Source>,
    /// Lines of the layers and of the user's own files that say otherwise, as `FILE:LINE text`, and earlier words of the operator's that it reverses.
    pub conflicts: Vec<String>,
    /// Whether it may loosen its clause of the constitution.
    pub loosens: bool,
}

/// An episode that a proposal would forget.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Forgotten {
    /// The episode.
    pub id: Id,
    /// Where it stands.
    #[serde(flatten)]
    pub location: Location,
    /// Empty where it was named for a purge, since its text is not to be spread further.
    pub excerpt: String,
    /// Whether only an earlier reading of the turn is erased, and it stays as it is read today.
    pub stays: bool,
}

/// An existing file that resembles a proposed one.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Nearest {
    /// Relative to the home.
    pub path: String,
    /// The share of their words that the two have in common.
    pub similarity: f64,
}

/// Gives the episodes behind a line of an edit, counted from 0, best first.
pub(crate) type Cite<'a> = &'a mut dyn FnMut(&Edit, usize) -> Result<Vec<Source>>;

pub(crate) fn review(home: &Home, name: &str, cite: Cite) -> Result<Review> {
    let store = &home.store;
    let queue = home.store.slot::<Queue>()?;
    let proposal = store.get(decide::named(store, name)?)?;
    let waiting = queue.pending.iter().find(|listing| listing.proposal == proposal.to_ref());
    let decided = queue
        .decisions
        .iter()
        .rfind(|entry| entry.proposal == proposal.to_ref() || entry.applied == Some(proposal.to_ref()));
    let (state, title) = match (waiting, decided) {
        (Some(listing), _) => (ProposalState::Pending, listing.title.clone()),
        (_, Some(entry)) => (
            entry.applied.map_or(ProposalState::Rejected, |_| ProposalState::Approved),
            store.get(entry.decision)?.listing.title.clone(),
        ),
        _ => (ProposalState::Superseded, String::new()),
    };

    let mut texts = LayerTexts::read(store)?;
    let (own_before, own_after) = own_tokens(store, &proposal)?;
    let prompt_tokens_before = texts.prompt().tokens + own_before;
    let files: Vec<_> =
        proposal.edits.iter().map(|edit| file_change(home, cite, &texts, edit)).collect::<Result<_>>()?;
    proposal.edits.iter().for_each(|edit| texts.set(&edit.path, edit.text.as_deref()));
    let today = Runs::latest(store)?.map(|run| run.today()).unwrap_or_default();
    let mut patterns: Vec<_> =
        proposal.changes().iter().map(|change| pattern_change(home, change, today)).collect::<Result<_>>()?;
    patterns.sort_by(|a, b| a.shown.change.cmp(&b.shown.change).then(b.rank.total_cmp(&a.rank)));
    let rows = patterns.iter().map(|Ranked { shown, cause, .. }| grouping::Row {
        text: &shown.text,
        cause: *cause,
        said: shown.said,
    });
    let arranged = grouping::arrange(&Vec::from_iter(rows));
    let retracted = proposal.retracted();
    let mut locator = Locator::new(home)?;
    let turns = Turns::load(store)?;
    let mut episodes = Vec::new();
    for id in
        retracted.iter().chain(&proposal.erase).take(if proposal.purge { usize::MAX } else { SHOWN_EPISODES })
    {
        let excerpt = store.get_intact::<Episode>(Ref::assume(*id))?.map(|episode| match &*proposal {
            Proposal { of_credentials: true, .. } => episode.excerpt_at_credential(),
            Proposal { purge: true, texts, .. } if texts.is_empty() => String::new(),
            _ => episode.excerpt(),
        });
        episodes.push(Forgotten {
            id: *id,
            location: locator.best(turns.current(*id)[0])?,
            stays: proposal.erase.contains(id),
            excerpt: excerpt.unwrap_or_default(),
        });
    }
    let trial = Runs::held(store, waiting.and_then(|listing| listing.run))?;
    let weakened = trial.map_or(Ok(Vec::new()), |trial| {
        compare::weakened_lines(store, None, &Membership::of(store, &trial)?)
    })?;
    Ok(Review {
        asks_for_rule: amend::new_rule(&proposal)
            .is_some_and(|edit| edit.base.is_none() && !edit.text().contains(amend::DO)),
        forgets: retracted.len(),
        episodes,
        restores: proposal.restore.values().map(BTreeSet::len).sum(),
        purge: proposal.purge,
        copies: if proposal.purge && waiting.is_some() { copies::find(home, &proposal)? } else { Vec::new() },
        weakened,
        id: proposal.id(),
        title,
        state,
        stale: if state == ProposalState::Pending {
            staleness::of(home, &store.slot()?, &proposal)
        } else {
            None
        },
        patterns: arranged
            .into_iter()
            .map(|(at, group)| PatternChange { group, ..patterns[at].shown.clone() })
            .collect(),
        warnings: files.iter().flat_map(warnings).collect(),
        files,
        prompt_tokens_before,
        prompt_tokens_after: texts.prompt().tokens + own_after,
    })
}

/// What the user's own lines take, before and after, in each instruction file that `proposal` changes.
fn own_tokens(store: &Store, proposal: &Proposal) -> Result<(u64, u64)> {
    let tokens =
        |text: &str| instruction_files::without_block(text).trim().len().div_ceil(BYTES_PER_TOKEN) as u64;
    let is_own =
        |path: &str| path != settings::FILE && Layer::of(path).is_none() && !layers::is_archived(path);
    let mut sizes = (0, 0);
    for edit in proposal.edits.iter().filter(|edit| is_own(&edit.path)) {
        sizes.0 += edit.base_document(store)?.map_or(0, |base| tokens(base.text()));
        sizes.1 += tokens(edit.text());
    }
    Ok(sizes)
}

fn warnings(file: &FileChange) -> impl Iterator<Item = String> {
    let added = file.lines.iter().filter(|line| line.change == Change::Added && file.is_layer());
    let loose = added.clone().filter(|line| line.loosens);
    let loose = loose.filter_map(|line| Some(loosening::warning(&file.path, line.line? - 1)));
    loose.chain(added.filter_map(|line| {
        let word = words(&line.text).into_iter().find(|word| word == "password" || word == "secret")?;
        Some(format!(
            "{}:{} has the word \"{word}\"; some agents refuse to load a layer file that has it",
            file.path, line.line?
        ))
    }))
}

/// A warning for each line that the operator's own edits in `terms` may loosen.
pub(crate) fn warnings_of_edits(store: &Store, name: &str, terms: &Approval) -> Result<Vec<String>> {
    let mut warnings = Vec::new();
    for edit in &store.get(decide::named(store, name)?)?.edits {
        let (Some(edited), Some(base)) = (terms.edits.get(&edit.path), edit.base_document(store)?) else {
            continue;
        };
        let is_theirs = |line: &usize| !edit.text().lines().any(|own| Some(own) == edited.lines().nth(*line));
        let loose = loosening::lines(&edit.path, base.text(), edited).into_iter().filter(is_theirs);
        warnings.extend(loose.map(|line| loosening::warning(&edit.path, line)));
    }
    Ok(warnings)
}

/// What the operator said before they changed their mind to `pattern`, and when.
fn overruled(home: &Home, pattern: &Pattern) -> Result<Option<String>> {
    let Some(passage) = pattern.overruled().map_or(Ok(None), |passage| home.store.get_intact(passage))?
    else {
        return Ok(None);
    };
    let episode = home.store.get_intact(Passage::episode(&passage))?;
    Ok(episode.map(|episode| format!("your words of {}, “{}”", episode.day(), passage.text)))
}

struct Ranked {
    shown: PatternChange,
    rank: f64,
    cause: Cause,
}

/// How many episodes say a row. An earlier release's row does not state it.
fn said_of_row(store: &Store, json: Option<&str>) -> Result<u32> {
    let Some(row) = json.map(Row::parse) else { return Ok(0) };
    let value = row.value();
    if let Some(said) = value["provenance"]["said"].as_u64() {
        return Ok(said as u32);
    }
    let pattern = Pattern::find(store, row.version.unwrap_or_default())?;
    pattern.map_or(Ok(1), |pattern| Pattern::count_saying(store, &pattern, knowledge_file::statement(&value)))
}

fn pattern_change(home: &Home, change: &RowChange, today: crate::time::Day) -> Result<Ranked> {
    let row = Row::parse(change.after.as_deref().or(change.before.as_deref()).unwrap_or_default());
    let value = row.value();
    let mut conflicts = Vec::new();
    for key in value["provenance"]["conflicts_with"]
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(|key| key.as_str()?.parse().ok())
    {
        conflicts.extend(home.store.latest::<Pattern>(key)?.map(|earlier| earlier.text.clone()));
    }
    let version = row
        .version
        .map(|version| home.store.get_intact::<Pattern>(Ref::assume(version)))
        .transpose()?
        .flatten();
    conflicts.extend(version.as_ref().map_or(Ok(None), |pattern| overruled(home, pattern))?);
    let text = knowledge_file::statement(&value);
    let before = change
        .before
        .as_deref()
        .map(|before| knowledge_file::statement(&Row::parse(before).value()).to_owned());
    let shown = PatternChange {
        text_before: before.filter(|before| before != text),
        id: change.key,
        change: Change::between(change.before.is_some(), change.after.is_some()),
        text: text.to_owned(),
        category: knowledge_file::category(&value).to_owned(),
        support: change.after.as_deref().map_or(0, proposal::support_of_row),
        support_before: change.before.as_deref().map_or(0, proposal::support_of_row),
        said: said_of_row(&home.store, change.after.as_deref())?,
        said_before: said_of_row(&home.store, change.before.as_deref())?,
        group: None,
        importance: value["importance"].as_f64().unwrap_or(0.0),
        conflicts,
    };
    let is_instruction = version.as_ref().is_some_and(|one| one.instruction.is_some() || one.is_correction());
    let cause = match shown.change {
        Change::Removed => Cause::Removed,
        Change::Added if !shown.conflicts.is_empty() => Cause::Conflicting,
        Change::Added if is_instruction => Cause::Instruction,
        Change::Added => Cause::New,
        _ if shown.text_before.is_some() => Cause::Reworded,
        _ => Cause::Reinforced,
    };
    Ok(Ranked { shown, rank: version.map_or(0.0, |pattern| pattern.rank(today)), cause })
}

fn file_change(home: &Home, cite: Cite, texts: &LayerTexts, edit: &Edit) -> Result<FileChange> {
    let base = edit.base_document(&home.store)?;
    let old: Vec<_> = base.as_deref().map_or("", Document::text).lines().collect();
    let new: Vec<_> = edit.text().lines().collect();
    let others = || texts.files().filter(|(_, path, _)| *path != edit.path);
    let own = instruction_files::read(&home.root)?.into_iter().filter(|(path, _)| *path != edit.path);
    let own: Vec<_> = own.map(|(path, text)| (path, instruction_files::without_block(&text))).collect();
    let statements: Vec<_> = others()
        .map(|(_, path, text)| (path, text))
        .chain(own.iter().map(|(path, text)| (path.as_str(), text.as_str())))
        .flat_map(|(path, text)| {
            text.lines()
                .enumerate()
                .map(move |(number, line)| (format!("{path}:{}", number + 1), statement(line)))
        })
        .map(|(place, text)| (Wording::new(&text), place, text))
        .filter(|(wording, ..)| wording.content_words() >= 3)
        .collect();

    let loose = loosening::lines(&edit.path, base.as_deref().map_or("", Document::text), edit.text());
    let mut lines = Vec::new();
    for change in TextDiff::from_slices(&old, &new).iter_all_changes() {
        let origin = change.new_index().and_then(|line| edit.lines.get(line));
        let mut evidence = Vec::new();
        let mut conflicts = Vec::new();
        if let (ChangeTag::Insert, Some(line), true) =
            (change.tag(), change.new_index(), origin.is_some_and(|origin| origin.has_sources()))
        {
            evidence = cite(edit, line)?;
            for version in origin.iter().flat_map(|origin| &origin.patterns) {
                if let Some(pattern) = Pattern::find(&home.store, *version)? {
                    conflicts.extend(overruled(home, &pattern)?);
                }
            }
            let ours = Wording::new(&statement(change.value()));
            let contradicts = |other: &Wording| {
                // Most words of a short line are bound to turn up in a much longer one.
                let lengths = [ours.content_words(), other.content_words()];
                2 * lengths[0].min(lengths[1]) >= lengths[0].max(lengths[1])
                    && ours.overlap(other) >= CONFLICT_OVERLAP
                    && difference(&ours, other, 0).is_some()
            };
            conflicts.extend(
                statements
                    .iter()
                    .filter(|(other, ..)| contradicts(other))
                    .map(|(_, place, text)| format!("{place} {text}")),
            );
        }
        let (said, support) = Source::said_and_support(&evidence);
        let loosens = change.new_index().is_some_and(|line| loose.contains(&line));
        evidence.truncate(QUOTES_PER_LINE);
        let line = change.new_index().map(|line| line + 1);
        let text = change.value().to_owned();
        let author = origin.map(|origin| origin.author);
        let change = Change::of(change.tag());
        lines.push(DiffLine { change, line, text, author, support, said, evidence, conflicts, loosens });
    }

    let stems = |text: &str| {
        content_stems(
            &markdown::blocks(text).iter().map(|block| statement(&block.text)).collect::<Vec<_>>().join(" "),
        )
    };
    let ours = stems(edit.text());
    let nearness = |(_, path, text): (_, &str, &str)| {
        let theirs = stems(text);
        let similarity =
            ours.intersection(&theirs).count() as f64 / ((ours.len() * theirs.len()) as f64).sqrt().max(1.0);
        Nearest { path: path.to_owned(), similarity: (similarity * 100.0).round() / 100.0 }
    };
    let peers = others().filter(|(layer, ..)| Some(*layer) == Layer::of(&edit.path) && edit.text.is_some());
    Ok(FileChange {
        path: edit.path.clone(),
        change: Change::between(base.is_some_and(|base| base.digest.is_some()), edit.text.is_some()),
        text: edit.text.clone(),
        lines,
        nearest: peers.map(nearness).max_by(|a, b| a.similarity.total_cmp(&b.similarity)),
    })
}

fn statement(line: &str) -> String {
    markdown::plain(markdown::unlabelled(line))
}
