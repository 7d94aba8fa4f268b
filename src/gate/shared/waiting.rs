//! The queue as a person sees it: this store's proposals and the folder's, less what a colleague has decided.

use std::collections::BTreeSet;

use crate::engine::record::{Id, Item, Prefix, Ref};
use crate::error::{Error, Result};
use crate::gate::decision::{Command, Listing};
use crate::gate::proposal::{Edit, Proposal};
use crate::gate::queue::Queue;
use crate::gate::{archive, staleness};
use crate::home::documents::FileVersions;
use crate::home::prompt::LayerTexts;
use crate::home::provenance::change::{Change, HASHED, hashed_name};
use crate::home::provenance::comparison::Layers;
use crate::home::provenance::files;
use crate::home::provenance::history::{Count, History};
use crate::home::provenance::policy::{APPROVERS, Policy};
use crate::home::provenance::records::{Effect, Place};
use crate::home::{Home, settings};
use crate::text::text_file;

/// A proposal, whichever way it came and whatever became of it.
pub(crate) struct Named {
    /// The same in every clone.
    pub id: Id,
    /// One that was made from the folder is not stored until this person decides it.
    pub proposal: Item<Proposal>,
    /// While it waits.
    pub listing: Option<Listing>,
    /// What the folder has of it.
    pub change: Option<Id>,
    /// Why it can no longer be approved.
    pub stale: Option<String>,
}

impl Named {
    pub fn count(&self, history: &History) -> Count {
        let needed = history.needed_for(self.proposal.layer_edits().map(|(place, _)| place));
        self.change.map_or(Count { signers: Vec::new(), needed }, |id| history.count(&history.changes[&id]))
    }
}

/// A place in the queue, before its proposal is read.
enum Entry<'a> {
    Own(Listing, Option<&'a Change>),
    Shared(&'a Change),
}

impl Entry<'_> {
    /// The id that is shown, and the hash of its statement.
    fn ids(&self) -> (Id, Option<Id>) {
        match self {
            Self::Own(listing, change) => (listing.proposal.id(), change.map(|change| change.id)),
            Self::Shared(change) => (change.proposal(), Some(change.id)),
        }
    }
}

/// Whether `change` is `listing`, as it was shared. Any statement can claim its id, so the effects must agree too.
fn is_shared_as(home: &Home, listing: &Listing, change: &Change) -> Result<bool> {
    let statement = &change.statement;
    if statement.proposal != Some(listing.proposal.id()) || statement.proposed != listing.offered {
        return Ok(false);
    }
    let proposal = home.store.get(listing.proposal)?;
    let own = proposal.layer_edits().map(|(place, edit)| (place, edit.text.as_deref().map(files::digest)));
    Ok(change.policy.is_none() && own.eq(change.outcomes()))
}

fn entries<'a>(home: &Home, history: &'a History) -> Result<Vec<Entry<'a>>> {
    let mut entries = Vec::new();
    let mut own = BTreeSet::new();
    for listing in home.store.slot::<Queue>()?.pending {
        let mut shared = None;
        for change in history.changes.values() {
            if is_shared_as(home, &listing, change)? && shared.is_none_or(|_| !history.is_waiting(change)) {
                shared = Some(change);
            }
        }
        let edit = history.replacement(listing.proposal.id());
        let is_edited = edit.is_some_and(|edit| edit.statement.proposed >= listing.offered);
        if !is_edited && shared.is_none_or(|change| history.is_waiting(change)) {
            own.extend(shared.map(|change| change.id));
            entries.push(Entry::Own(listing, shared));
        }
    }
    entries
        .extend(history.waiting().into_iter().filter(|change| !own.contains(&change.id)).map(Entry::Shared));
    Ok(entries)
}

/// The home and the folder, as they stand.
struct Now<'a> {
    home: &'a Home,
    history: &'a History,
    file_versions: FileVersions,
    layers: Layers,
}

impl<'a> Now<'a> {
    fn new(home: &'a Home, history: &'a History) -> Result<Self> {
        let layers =
            if history.changes.is_empty() { Layers::new() } else { LayerTexts::read(&home.store)?.by_path() };
        Ok(Self { home, history, file_versions: home.store.slot()?, layers })
    }

    fn file(&self, place: Place) -> Option<(&str, &str)> {
        let file = self.layers.iter().find(|(path, _)| Place::of(path) == Some(place));
        file.map(|(path, text)| (path.as_str(), text.as_str()))
    }

    fn digest(&self, place: Place) -> Option<Id> {
        self.file(place).map(|(_, text)| files::digest(text))
    }

    fn path(&self, place: Place) -> Option<&str> {
        self.file(place).map(|(path, _)| path).or(self.history.path(place))
    }

    /// What `change` writes at `place`. Where the details are masked, the file itself may be in place already.
    fn text(&self, change: &Change, effect: &Effect) -> Option<String> {
        let in_place = self.file(effect.place()).filter(|_| self.digest(effect.place()) == effect.after);
        in_place.map(|(_, text)| text.to_owned()).or_else(|| change.text(effect.place()))
    }

    fn unapproved_edit(&self, place: Place) -> Option<String> {
        let path = self.path(place).unwrap_or("a file");
        (!self.history.approves(place, self.digest(place))).then(|| {
            format!("{path} has an edit that is not approved; restore it, or run `stillhouse share`")
        })
    }

    fn staleness_of_effect(&self, change: &Change, effect: &Effect) -> Option<String> {
        let place = effect.place();
        if effect.after.is_some() && self.path(place).zip(self.text(change, effect)).is_none() {
            return Some("the folder does not have the text that it names, as after a purge".to_owned());
        }
        if BTreeSet::from_iter(&effect.follows) != BTreeSet::from_iter(&self.history.latest_ids(place)) {
            return Some(format!(
                "{} has changed since the proposal was made",
                self.path(place).unwrap_or("a file")
            ));
        }
        self.unapproved_edit(place).filter(|_| self.digest(place) != effect.after)
    }

    fn staleness_of_policy(&self, change: &Change) -> Option<String> {
        let history = self.history;
        let (new, policy) = change.statement.policy.as_ref().zip(change.policy.as_ref())?;
        let is_stated = |stated: Policy| stated.is_same(policy) || stated.is_same(history.policy());
        let is_voided = |id: &Id| {
            !new.settles.contains(id) && !History::count_under(policy, &history.changes[id]).is_enough()
        };
        let reason =
            if new.follows != history.policy_change() || !self.home.stated_policy().is_ok_and(is_stated) {
                "the list or the numbers have changed since the proposal was made"
            } else if !new.settles.iter().all(|id| history.is_approved(*id)) {
                "it vouches for an approval that this branch does not have"
            } else if history.unsettled().iter().any(is_voided) {
                "it would void an approval that was given since it was made"
            } else {
                return None;
            };
        Some(reason.to_owned())
    }

    fn staleness(&self, change: &Change) -> Option<String> {
        let of_files =
            change.statement.files.iter().find_map(|effect| self.staleness_of_effect(change, effect));
        of_files.or_else(|| self.staleness_of_policy(change))
    }

    /// The edits that make the home's files state `policy`.
    fn policy_edits(&self, policy: &Policy) -> Result<Vec<Edit>> {
        let edit = |path, text| Edit::new(&self.file_versions, path, text, Vec::new());
        let mut edits = Vec::new();
        if self.home.stated_policy().is_ok_and(|stated| !stated.has_list_of(policy)) {
            edits.push(edit(APPROVERS, policy.text()));
        }
        if policy.has_list() && self.home.settings.approvals != policy.quorum {
            let old = text_file::read(&self.home.root.join(settings::FILE))?.unwrap_or_default();
            edits.push(edit(settings::FILE, Some(settings::with_quorum(&old, policy.quorum)?)));
        }
        Ok(edits)
    }

    /// `change` as a proposal to this home. Only the statement says what is written.
    fn proposal(&self, change: &Change) -> Result<Item<Proposal>> {
        let store = &self.home.store;
        let mut edits = change.policy.as_ref().map_or(Ok(Vec::new()), |policy| self.policy_edits(policy))?;
        for effect in &change.statement.files {
            let place = effect.place();
            let Some(path) = self.path(place) else { continue };
            let is_archived = change.detailed(place).is_some_and(|file| file.archived);
            match (effect.after, self.text(change, effect)) {
                (None, _) if is_archived && self.file(place).is_some() => {
                    edits.extend(archive::edits(self.home, &self.file_versions, path)?);
                }
                (None, _) => edits.push(Edit::new(&self.file_versions, path, None, Vec::new())),
                (_, Some(text)) => {
                    let lines = change.origins(place, &text, store)?;
                    edits.push(Edit::new(&self.file_versions, path, Some(text), lines));
                }
                (_, None) => {}
            }
        }
        Proposal::of_edits(edits).seal(store).map(|(proposal, _)| proposal)
    }

    fn shared(&self, change: &Change) -> Result<Named> {
        let proposal = self.proposal(change)?;
        let listing = self.history.is_waiting(change).then(|| Listing {
            proposal: proposal.to_ref(),
            command: Command::named(&change.details.command),
            title: change.details.title.clone(),
            offered: change.statement.proposed,
            run: None,
        });
        let stale = listing.as_ref().and_then(|_| self.staleness(change));
        Ok(Named { id: change.proposal(), proposal, listing, change: Some(change.id), stale })
    }

    fn open(&self, entry: Entry) -> Result<Named> {
        let (listing, change) = match entry {
            Entry::Shared(change) => return self.shared(change),
            Entry::Own(listing, change) => (listing, change),
        };
        let proposal = self.home.store.get(listing.proposal)?;
        let stale = match (staleness::of(self.home, &self.file_versions, &proposal), change) {
            // Only its personal part may be out of date.
            (Some(_), Some(change)) => return self.shared(change),
            (None, Some(change)) => self.staleness(change),
            // Whoever signed it would sign the edit beneath it unseen.
            (None, None) if self.history.policy().has_list() && !proposal.purge => {
                proposal.layer_edits().find_map(|(place, _)| self.unapproved_edit(place))
            }
            (stale, None) => stale,
        };
        Ok(Named {
            id: proposal.id(),
            proposal,
            listing: Some(listing),
            change: change.map(|it| it.id),
            stale,
        })
    }
}

/// All that waits, were the folder `history`.
pub(crate) fn all(home: &Home, history: &History) -> Result<Vec<Named>> {
    let now = Now::new(home, history)?;
    entries(home, history)?.into_iter().map(|entry| now.open(entry)).collect()
}

const HINT: &str = "`stillhouse status` lists those that wait";

fn by_statement(now: &Now, change: &Change) -> Result<Named> {
    let entry = entries(now.home, now.history)?.into_iter().find(|entry| entry.ids().1 == Some(change.id));
    entry.map_or_else(|| now.shared(change), |entry| now.open(entry))
}

/// The proposal whose id, or whose statement's hash, begins with `name`.
pub(crate) fn named(home: &Home, history: &History, name: &str) -> Result<Named> {
    let now = Now::new(home, history)?;
    if let Some(hash) = name.strip_prefix(HASHED) {
        let id = Prefix::pick(hash, "shared statement", history.changes.keys().copied(), HINT)?;
        return by_statement(&now, &history.changes[&id]);
    }
    let records = Prefix::parse(name).map_or(Ok(Vec::new()), |prefix| home.store.with_id_prefix(&prefix))?;
    let stored = records.iter().filter(|record| record.is::<Proposal>()).map(|record| record.id);
    let shared = history.changes.values().flat_map(|change| [change.id, change.proposal()]);
    let id = Prefix::pick(name, "proposal", stored.chain(shared), HINT)?;
    if let Some(change) = history.changes.get(&id) {
        return by_statement(&now, change);
    }
    let mut claims = Vec::from_iter(history.changes.values().filter(|change| change.proposal() == id));
    claims.sort_by_key(|change| change.statement.proposed);
    let mut waiting = entries(home, history)?;
    waiting.retain(|entry| entry.ids().0 == id);
    let entry = match waiting.into_iter().next() {
        // What this store proposed is what its id means.
        Some(own @ Entry::Own(..)) => Some(own),
        Some(_) if claims.windows(2).any(|pair| !pair[0].has_effects_of(pair[1])) => {
            let names = Vec::from_iter(claims.iter().map(|change| hashed_name(change.id)));
            return Err(Error::invalid(format!("different changes claim to be proposal {}", id.short()))
                .with_hint(format!("review each by the hash of its statement: {}", names.join(", "))));
        }
        other => other,
    };
    match (entry, claims.pop()) {
        (Some(entry), _) => now.open(entry),
        (None, Some(change)) if !home.store.contains(id)? => now.shared(change),
        (None, change) => {
            let proposal = home.store.get(Ref::assume(id))?;
            Ok(Named { id, proposal, listing: None, change: change.map(|change| change.id), stale: None })
        }
    }
}
