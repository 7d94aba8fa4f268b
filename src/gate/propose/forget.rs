//! Proposes to leave episodes out of every later run, with all that follows for knowledge.

use std::collections::BTreeSet;

use super::holders::{self, Holders};
use super::upgrade::Upgrade;
use crate::distill::runs::feed::{Excluded, Scope};
use crate::distill::runs::run::{Run, Runs};
use crate::distill::runs::runner::Runner;
use crate::engine::record::{Id, Item};
use crate::engine::store::Store;
use crate::error::{Error, Result};
use crate::gate::decision::Command;
use crate::gate::knowledge::{self, Reach};
use crate::gate::proposal::{Proposal, Rows};
use crate::gate::purge::phrase::Phrase;
use crate::gate::purge::{files, history};
use crate::gate::queue;
use crate::gate::retracted::Retracted;
use crate::home::documents::FileVersions;
use crate::home::knowledge_file::RowChange;
use crate::home::knowledge_index::KnowledgeIndex;
use crate::model::chat::client;
use crate::source::Episode;
use crate::text::phrasing::counted;

/// What to forget, and how thoroughly.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ForgetOptions {
    /// Episodes, each by its id or as `FILE:LINE`.
    pub episodes: Vec<String>,
    /// Every episode that has one of these, whatever the case and the punctuation. A purge also strikes them from all
    /// else that Stillhouse wrote.
    pub texts: Vec<String>,
    /// Erases the text too.
    pub purge: bool,
    /// Leaves the other records of the same actions out of a purge.
    pub keep_twins: bool,
}

/// No error repeats the text, which may be a secret.
fn holders_of(store: &Store, text: &str, purge: bool) -> Result<Holders> {
    let phrase = Phrase::new(text).ok_or_else(|| {
        Error::invalid("the text has no letter or digit").with_hint("give a word, a number or a sentence")
    })?;
    let holders = Holders::find(store, |episode| episode.strings().iter().any(|text| phrase.is_in(text)))?;
    if holders.current.is_empty()
        && !(purge
            && (!holders.superseded.is_empty() || history::has(store, true, |text| phrase.is_in(text))?))
    {
        return Err(Error::not_found(if purge {
            "nothing in the store has that text"
        } else {
            "no episode has that text"
        })
        .with_hint("give whole words; a credential in a transcript was masked before it was stored"));
    }
    Ok(holders)
}

/// The history without `retract`, and what that means for the approved rows. `None` while requests wait.
fn trial(runner: &Runner, retract: &Excluded) -> Result<Option<(Item<Run>, Vec<RowChange>)>> {
    let home = runner.home;
    let current = Runs::current(&home.store)?;
    let days = current.iter().flat_map(|run| run.days.iter().copied()).collect();
    let scope = Scope {
        days,
        excluded: Retracted::load(&home.store)?.and(retract).into_current(),
        constitution: None,
    };
    let finished = runner.run(&home.settings, &scope, true)?;
    if !finished.is_whole {
        let Some(cause) = client::really_made(finished.calls).1.pop() else { return Ok(None) };
        return Err(Error::model(format!("the chat model could not read what would be left: {cause}"))
            .with_hint("nothing was proposed; run the command again"));
    }
    let plan = knowledge::plan(home, &finished.run, Reach::ApprovedRows, retract)?;
    if let Some(Upgrade { cause, effect, .. }) = Upgrade::since(runner, current.as_ref(), &plan)? {
        home.events.notice(format!("{cause} {effect}"));
    }
    Ok(Some((finished.run, plan.changes)))
}

/// `episodes` are those that `options` name by id or place.
pub(crate) fn forget(
    runner: &Runner,
    mut episodes: Vec<Item<Episode>>,
    options: &ForgetOptions,
) -> Result<Vec<Id>> {
    let home = runner.home;
    let store = &home.store;
    let purge = options.purge;
    store.check_writable()?;
    if episodes.is_empty() && options.texts.is_empty() {
        return Err(Error::invalid("nothing is named to forget").with_hint("name an episode or a text"));
    }
    // A broken file is reported before any long work.
    KnowledgeIndex::read(home)?;
    let mut superseded = BTreeSet::new();
    for text in &options.texts {
        let holders = holders_of(store, text, purge)?;
        episodes.extend(holders.current);
        superseded.extend(holders.superseded);
    }
    let retracted = Retracted::load(store)?;
    let counts = |episode: &Item<Episode>| !retracted.contains(episode.day(), episode.id());
    let twins = holders::twins(store, &episodes)?;
    if !purge {
        let repeats = holders::repeats(store, &episodes)?;
        let staying = twins.iter().chain(&repeats).filter(|other| counts(other));
        for other in BTreeSet::from_iter(staying.map(|other| other.id().short())) {
            home.events.warn(format!(
                "episode {other} repeats some of this text and would stay; name it too to forget it"
            ));
        }
        episodes.retain(counts);
        if episodes.is_empty() {
            return Err(
                Error::invalid("that is forgotten already").with_hint("add --purge to erase its text too")
            );
        }
    } else if !options.keep_twins && !twins.is_empty() {
        let count = counted(twins.len(), "twin record");
        home.events
            .notice(format!("the purge takes in {count} of the same action; --keep-twins prevents that"));
        episodes.extend(twins);
    }

    let retract = holders::by_day(&episodes);
    let Some((run, changes)) = trial(runner, &retract)? else { return Ok(Vec::new()) };
    let file_versions = store.slot::<FileVersions>()?;
    let mut proposal =
        Proposal { rows: Rows::new(&file_versions, changes), retract, purge, ..Proposal::default() };
    if purge {
        proposal.erase = &superseded - &proposal.purged(store)?;
        proposal.texts.clone_from(&options.texts);
        files::complete(home, &file_versions, &mut proposal)?;
    }
    let count = counted(proposal.retracted().len() + proposal.erase.len(), "episode");
    let title = match (purge, proposal.texts.len()) {
        (false, _) => format!("Forget {count}"),
        (true, 0) => format!("Purge {count}"),
        (true, texts) => format!("Purge {}, with {count}", counted(texts, "text")),
    };
    queue::offer_with_run(store, Command::Forget, vec![(proposal, title)], Some(run.to_ref()))
}
