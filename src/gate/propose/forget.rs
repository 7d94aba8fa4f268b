//! Proposes to leave episodes out of every later run, with all that follows for knowledge.

use std::collections::BTreeSet;

use super::upgrade::Upgrade;
use crate::distill::passages::standalone;
use crate::distill::runs::feed::{Excluded, Scope};
use crate::distill::runs::run::Runs;
use crate::distill::runs::runner::Runner;
use crate::engine::record::{Id, Item};
use crate::error::{Error, Result};
use crate::gate::decision::Command;
use crate::gate::knowledge::{self, Reach};
use crate::gate::proposal::{Proposal, Rows};
use crate::gate::purge::files;
use crate::gate::queue;
use crate::gate::retracted::Retracted;
use crate::home::Home;
use crate::home::documents::FileVersions;
use crate::home::knowledge_index::KnowledgeIndex;
use crate::model::chat::client;
use crate::source::Episode;
use crate::source::catalog::Catalog;
use crate::text::phrasing::{self, counted};

/// Warns of other episodes of the same days that say the same, such as an episode's short twin.
fn warn_of_repeats(home: &Home, episodes: &[Item<Episode>], gone: &Excluded) -> Result<()> {
    let openings = |episode: &Episode| -> Vec<String> {
        let sentences = episode.spoken().flat_map(|field| {
            standalone::judge_all(&field.text).into_iter().map(|(span, _)| field.text[span].to_owned())
        });
        sentences
            .filter(|sentence| sentence.len() >= 40)
            .map(|sentence| phrasing::abridge(&sentence, 100))
            .collect()
    };
    let said: BTreeSet<String> = episodes.iter().flat_map(|episode| openings(episode)).collect();
    let catalog: Catalog = home.store.slot()?;
    for day in episodes.iter().map(|episode| episode.day()).collect::<BTreeSet<_>>() {
        let others =
            catalog.read_day(&home.store, day)?.into_iter().filter(|other| !gone[&day].contains(&other.id()));
        for other in others.filter(|other| openings(other).iter().any(|sentence| said.contains(sentence))) {
            home.events.warn(format!(
                "episode {} repeats some of this text and would stay; name it too to forget it",
                other.id().short()
            ));
        }
    }
    Ok(())
}

pub(crate) fn forget(runner: &Runner, episodes: &[Item<Episode>], purge: bool) -> Result<Vec<Id>> {
    let home = runner.home;
    let store = &runner.home.store;
    let file_versions = store.slot::<FileVersions>()?;
    let retracted = Retracted::load(store)?;
    // A broken file is reported before any long work.
    KnowledgeIndex::read(home)?;
    let mut retract = Excluded::new();
    for episode in episodes.iter().filter(|episode| purge || !retracted.contains(episode.day(), episode.id()))
    {
        retract.entry(episode.day()).or_default().insert(episode.id());
    }
    if retract.is_empty() {
        return Err(
            Error::invalid("that is forgotten already").with_hint("add --purge to erase its text too")
        );
    }
    let current = Runs::current(store)?;
    let days = current.iter().flat_map(|run| run.days.iter().copied()).collect();
    let scope = Scope { days, excluded: retracted.and(&retract).into_current(), constitution: None };
    warn_of_repeats(home, episodes, &scope.excluded)?;
    let finished = runner.run(&home.settings, &scope, true)?;
    if !finished.is_whole {
        let Some(cause) = client::really_made(finished.calls).1.pop() else { return Ok(Vec::new()) };
        return Err(Error::model(format!("the chat model could not read what would be left: {cause}"))
            .with_hint("nothing was proposed; run the command again"));
    }
    let trial = finished.run;
    let plan = knowledge::plan(home, &trial, Reach::ApprovedRows, &retract)?;
    if let Some(Upgrade { cause, effect, .. }) = Upgrade::since(runner, current.as_ref(), &plan)? {
        home.events.notice(format!("{cause} {effect}"));
    }
    let mut proposal =
        Proposal { rows: Rows::new(&file_versions, plan.changes), retract, purge, ..Proposal::default() };
    if purge {
        files::complete(home, &file_versions, &mut proposal)?;
    }
    let title = format!(
        "{} {}",
        if purge { "Purge" } else { "Forget" },
        counted(proposal.retracted().len(), "episode")
    );
    queue::offer_with_run(store, Command::Forget, vec![(proposal, title)], Some(trial.to_ref()))
}
