//! What colleagues have behind a line, and what this person's own conversations add to a line of theirs.

use std::collections::{BTreeMap, HashMap};

use crate::distill::embeddings::Embeddings;
use crate::engine::record::{Id, Item, Prefix};
use crate::error::{ErrorKind, Result};
use crate::gate::proposal::Proposal;
use crate::gate::shared::evidence::{self, Cited};
use crate::gate::shared::waiting;
use crate::home::Home;
use crate::home::documents::LineOrigin;
use crate::home::provenance::change::{Change, hashed_name};
use crate::home::provenance::files;
use crate::rulebook::asks::{Ask, Asks, Ground};
use crate::rulebook::file::RuleFile;
use crate::rulebook::rule::Rule;
use crate::source::catalog::Catalog;

pub(super) struct Colleagues<'a> {
    home: &'a Home,
    cited: BTreeMap<Id, Vec<Cited>>,
    /// By the hash of a rule's line. It takes the model, so it is found only when a colleague's line is asked about.
    asks: Option<HashMap<Id, Vec<Ask>>>,
}

/// The proposal of the folder whose id, statement or decision begins with `name`.
pub(super) fn proposal(home: &Home, name: &str) -> Result<Option<Item<Proposal>>> {
    let Some(prefix) = Prefix::parse(name) else { return Ok(None) };
    let history = home.history()?;
    let is_named = |change: &&Change| {
        let notes = change.notes.iter().map(|note| note.id);
        [change.id, change.proposal()].into_iter().chain(notes).any(|id| prefix.matches(&id))
    };
    let change = history.changes.values().find(is_named);
    change.map(|change| Ok(waiting::named(home, &history, &hashed_name(change.id))?.proposal)).transpose()
}

fn asks(home: &Home) -> Result<HashMap<Id, Vec<Ask>>> {
    if home.store.slot::<Catalog>()?.episodes() == 0 {
        return Ok(HashMap::new());
    }
    let files = RuleFile::all(home)?;
    let rules: Vec<Rule> = files.iter().flat_map(|file| file.rules.clone()).collect();
    let found = Asks::find(&home.store, &Embeddings::new(home)?, &rules)?;
    home.store.commit_if_writable()?;
    let lines =
        files.iter().flat_map(|file| file.rules.iter().map(|rule| file.text.lines().nth(rule.lines.start)));
    let by_line = lines.zip(found.by_rule).map(|(line, mut asks)| {
        asks.retain(|ask| ask.ground > Ground::Doubtful && ask.restates());
        (files::hash(line.unwrap_or_default()), asks)
    });
    Ok(by_line.collect())
}

impl<'a> Colleagues<'a> {
    pub fn new(home: &'a Home) -> Result<Self> {
        Ok(Self { home, cited: evidence::by_line(&home.history()?.files), asks: None })
    }

    /// The episodes that the folder cites for the line `words`, less those that this store's own links lead to.
    pub fn cited(&self, words: &str, origin: &LineOrigin) -> Result<Vec<Cited>> {
        let lines = [files::hash(words)].into_iter().chain(origin.shared.iter().copied());
        let mut all: Vec<Cited> = Vec::new();
        for cited in lines.filter_map(|line| self.cited.get(&line)).flatten() {
            let is_own = origin.has_own_sources() && self.home.store.contains(cited.id)?;
            if !is_own && all.iter().all(|known| known.id != cited.id) {
                all.push(cited.clone());
            }
        }
        Ok(all)
    }

    /// This person's turns that ask for the line `words`.
    pub fn support(&mut self, words: &str) -> Result<Vec<Ask>> {
        if self.asks.is_none() {
            self.asks = Some(match asks(self.home) {
                Err(error) if error.kind() == ErrorKind::Model => {
                    self.home.events.warn(format!("your own conversations were not searched: {error}"));
                    HashMap::new()
                }
                other => other?,
            });
        }
        Ok(self.asks.as_ref().and_then(|asks| asks.get(&files::hash(words))).cloned().unwrap_or_default())
    }
}
