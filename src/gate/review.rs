//! Gathers everything that a person needs in order to judge a proposal.

use std::collections::BTreeSet;

use similar::{ChangeTag, TextDiff};

use super::grouping::{self, Cause};
use super::proposal::{self, Edit, Proposal};
use super::purge::copies;
use super::queue::Queue;
use super::reviewed::{
    Change, DiffLine, FileChange, Forgotten, Nearest, PatternChange, ProposalState, Review,
};
use super::shared::effects;
use super::shared::waiting::{self, Named};
use super::splice::{self, Splice};
use super::{amend, footing, loosening};
use crate::distill::runs::compare::{self, Membership};
use crate::distill::runs::run::Runs;
use crate::distill::{Passage, Pattern};
use crate::engine::record::Ref;
use crate::engine::store::Store;
use crate::error::Result;
use crate::home::documents::Author;
use crate::home::knowledge_file::{self, Row, RowChange};
use crate::home::layers::{DO, Layer};
use crate::home::prompt::{LayerTexts, tokens_of};
use crate::home::provenance::history::History;
use crate::home::provenance::records::{Outcome, Place};
use crate::home::{Home, instruction_files};
use crate::source::Episode;
use crate::source::citation::Source;
use crate::source::locate::Locator;
use crate::source::turns::Turns;
use crate::text::conflict::{Wording, difference};
use crate::text::words::{content_stems, words};
use crate::text::{markdown, text_file};

const SHOWN_EPISODES: usize = 10;
const QUOTES_PER_LINE: usize = 3;
/// Statements that share this many percent of their words are checked for a contradiction.
const CONFLICT_OVERLAP: usize = 75;

/// Gives the episodes behind a line of an edit, counted from 0, best first.
pub(crate) type Cite<'a> = &'a mut dyn FnMut(&Edit, usize) -> Result<Vec<Source>>;

pub(crate) fn review(home: &Home, name: &str, cite: Cite) -> Result<Review> {
    let store = &home.store;
    let history = home.history()?;
    let named = waiting::named(home, &history, name)?;
    let (proposal, waiting) = (&named.proposal, named.listing.as_ref());
    let change = named.change.map(|id| &history.changes[&id]);
    let (state, title) = state_and_title(home, &history, &named)?;

    let mut texts = LayerTexts::read(store)?;
    let (own_before, own_after) = own_tokens(home, &proposal.splices)?;
    let prompt_tokens_before = texts.prompt().tokens + own_before;
    let shared = change.filter(|_| waiting.is_some() || proposal.id() != named.id);
    let (mut files, unseen) =
        shared.map_or_else(Default::default, |change| effects::beyond(&history, change, proposal));
    for edit in &proposal.edits {
        let base = edit.base_document(store)?.and_then(|base| base.text.clone());
        let before = match (shared, Place::of(&edit.path)) {
            (Some(change), Some(place)) => effects::approved_before(&history, change, place, base),
            (Some(change), None) if change.policy.is_some() => continue,
            _ => base,
        };
        files.push(file_change(home, cite, &texts, edit, before.as_deref())?);
    }
    let count = named.count(&history);
    files.extend(proposal.splices.iter().map(spliced_lines));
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
        let excerpt = store.get_intact::<Episode>(Ref::assume(*id))?.map(|episode| match &**proposal {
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
    let unfounded = waiting.map_or(Ok(Vec::new()), |listing| footing::warnings(home, listing, proposal))?;
    Ok(Review {
        asks_for_rule: amend::new_rule(proposal)
            .is_some_and(|edit| edit.base.is_none() && !edit.text().contains(DO)),
        forgets: retracted.len(),
        episodes,
        restores: proposal.restore.values().map(BTreeSet::len).sum(),
        purge: proposal.purge,
        copies: if proposal.purge && waiting.is_some() { copies::find(home, proposal)? } else { Vec::new() },
        weakened,
        id: named.id,
        statement: named.change,
        signatures: count.signers.len(),
        signers: count.signers,
        needed: count.needed,
        title,
        state,
        stale: named.stale.clone(),
        patterns: arranged
            .into_iter()
            .map(|(at, group)| PatternChange { group, ..patterns[at].shown.clone() })
            .collect(),
        warnings: files.iter().flat_map(warnings).chain(unseen).chain(unfounded).collect(),
        files,
        prompt_tokens_before,
        prompt_tokens_after: texts.prompt().tokens + own_after,
    })
}

fn state_and_title(home: &Home, history: &History, named: &Named) -> Result<(ProposalState, String)> {
    if let Some(listing) = &named.listing {
        return Ok((ProposalState::Pending, listing.title.clone()));
    }
    let queue: Queue = home.store.slot()?;
    let own = queue.decision_on(named.proposal.to_ref());
    let change = named.change.map(|id| &history.changes[&id]);
    Ok(match (change, own) {
        (Some(change), _) if history.is_approved(change.id) => {
            (ProposalState::Approved, change.details.title.clone())
        }
        (_, Some(entry)) => (
            entry.applied.map_or(ProposalState::Rejected, |_| ProposalState::Approved),
            home.store.get(entry.decision)?.listing.title.clone(),
        ),
        (Some(change), None) => (
            change.note(Outcome::Rejected).map_or(ProposalState::Superseded, |_| ProposalState::Rejected),
            change.details.title.clone(),
        ),
        (None, None) => (ProposalState::Superseded, String::new()),
    })
}

/// What the user's own lines take, before and after, in the files that `splices` change.
fn own_tokens(home: &Home, splices: &[Splice]) -> Result<(u64, u64)> {
    let mut now = 0;
    for path in splice::paths(splices) {
        let text = text_file::read(&home.root.join(path))?.unwrap_or_default();
        now += instruction_files::without_block(&text).trim_end().len();
    }
    let bytes = |lines: fn(&Splice) -> &Vec<String>| {
        splices.iter().flat_map(lines).map(|line| line.len() + 1).sum::<usize>()
    };
    let after = (now + bytes(|splice| &splice.after)).saturating_sub(bytes(|splice| &splice.before));
    Ok((tokens_of(now), tokens_of(after)))
}

/// Only the lines that it changes, since the rest of the file is not kept.
fn spliced_lines(splice: &Splice) -> FileChange {
    let line = |change, line: Option<usize>, text: &String| DiffLine {
        author: line.map(|_| Author::Operator),
        ..DiffLine::bare(change, line, text)
    };
    let removed = splice.before.iter().map(|text| line(Change::Removed, None, text));
    let added =
        splice.after.iter().zip(splice.line + 1..).map(|(text, at)| line(Change::Added, Some(at), text));
    FileChange {
        path: splice.path.clone(),
        change: Change::Updated,
        text: Some(splice.after.join("\n")),
        lines: removed.chain(added).collect(),
        nearest: None,
    }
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
        projects: version.as_ref().map_or(Vec::new(), |pattern| pattern.projects.clone()),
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

fn file_change(
    home: &Home,
    cite: Cite,
    texts: &LayerTexts,
    edit: &Edit,
    before: Option<&str>,
) -> Result<FileChange> {
    let old: Vec<_> = before.unwrap_or_default().lines().collect();
    let new: Vec<_> = edit.text().lines().collect();
    let project = amend::project_of(edit.text());
    let others = || {
        texts.files().filter(|(_, path, text)| {
            *path != edit.path && !amend::are_for_other_projects(amend::project_of(text), project)
        })
    };
    let own = instruction_files::read(&home.root)?.into_iter();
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

    let loose = loosening::lines(&edit.path, before.unwrap_or_default(), edit.text());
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
        change: Change::between(before.is_some(), edit.text.is_some()),
        text: edit.text.clone(),
        lines,
        nearest: peers.map(nearness).max_by(|a, b| a.similarity.total_cmp(&b.similarity)),
    })
}

fn statement(line: &str) -> String {
    markdown::plain(markdown::unlabelled(line))
}
