//! Puts what this store knows into the form of the folder. Nothing here writes to the disk.

use std::collections::{BTreeMap, BTreeSet};

use crate::engine::record::{Id, Item, Ref};
use crate::error::{Error, ErrorKind, Result};
use crate::gate::decision::{self, Channel, Command, Decision, Listing};
use crate::gate::proposal::Proposal;
use crate::home::Home;
use crate::home::documents::{Author, Document, FileVersions, LineOrigin};
use crate::home::layers::{self, shown_name};
use crate::home::prompt::LayerTexts;
use crate::home::provenance::change::Change;
use crate::home::provenance::files::{self, Files};
use crate::home::provenance::history::History;
use crate::home::provenance::policy::Policy;
use crate::home::provenance::records::{
    DetailedFile, DetailedLine, Details, Effect, FORMAT, NewPolicy, Note, Outcome, Place, Statement,
};
use crate::text::credentials;
use crate::time::Time;

/// A change that is being put together.
pub(super) struct Draft<'a> {
    history: &'a History,
    pub statement: Statement,
    details: Details,
}

fn detailed_line(text: &str, origin: &LineOrigin) -> DetailedLine {
    let own = origin.has_own_sources().then(|| files::hash(text));
    DetailedLine {
        text: text.to_owned(),
        author: origin.author,
        decision: origin.decision,
        patterns: origin.patterns.clone(),
        evidence: Vec::from_iter(BTreeSet::from_iter(origin.shared.iter().copied().chain(own))),
    }
}

fn home_id(history: &History) -> Result<Id> {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes)
        .map_err(|cause| Error::new(ErrorKind::Io, format!("cannot draw an id for the home: {cause}")))?;
    Ok(history.home().unwrap_or(Id::from_bytes(bytes)))
}

impl<'a> Draft<'a> {
    fn new(history: &'a History, command: Command, title: &str) -> Result<Self> {
        let statement = Statement {
            format: FORMAT,
            home: home_id(history)?,
            proposed: Time::now(),
            proposal: None,
            replaces: Vec::new(),
            files: Vec::new(),
            policy: None,
        };
        let title = credentials::mask(title).into_owned();
        Ok(Self {
            history,
            statement,
            details: Details { title, command: command.name(), files: Vec::new() },
        })
    }

    fn listed_as(history: &'a History, listing: &Listing) -> Result<Self> {
        let mut draft = Self::new(history, listing.command, &listing.title)?;
        draft.statement.proposed = listing.offered;
        draft.statement.proposal = Some(listing.proposal.id());
        Ok(draft)
    }

    /// What `proposal` does to the layers. Its other effects are personal.
    pub fn of_proposal(history: &'a History, listing: &Listing, proposal: &Proposal) -> Result<Self> {
        if history.policy().has_list() && !proposal.splices.is_empty() {
            return Err(Error::invalid(format!(
                "“{}” changes a layer, which needs signatures, and a file of your own, which cannot wait for them",
                listing.title
            ))
            .with_hint("reject it, and change each with `stillhouse reword` or `stillhouse retire`"));
        }
        let mut draft = Self::listed_as(history, listing)?;
        let archives =
            proposal.edits.iter().any(|edit| layers::is_archived(&edit.path) && edit.text.is_some());
        for (place, edit) in proposal.layer_edits() {
            draft.write(place, &edit.path, edit.text.as_deref(), &edit.lines).archived =
                archives && edit.text.is_none() && !proposal.purge;
        }
        Ok(draft)
    }

    fn write(
        &mut self,
        place: Place,
        path: &str,
        text: Option<&str>,
        origins: &[LineOrigin],
    ) -> &mut DetailedFile {
        let before = self.history.latest(place).find_map(|change| change.effect(place)?.after);
        let follows = self.history.latest_ids(place);
        self.statement.files.push(Effect::new(place, before, text.map(files::digest), follows));
        let masked = credentials::mask(text.unwrap_or_default());
        let lines = masked.lines().zip(origins).map(|(text, origin)| detailed_line(text, origin)).collect();
        let path = shown_name(path, text.unwrap_or_default());
        self.details.files.push_mut(DetailedFile { path, archived: false, lines })
    }

    fn set_policy(&mut self, policy: &Policy) {
        self.statement.policy = Some(NewPolicy {
            approvers: policy.list.clone(),
            approvals: policy.quorum,
            follows: self.history.policy_change(),
            settles: self.history.unsettled(),
        });
    }

    pub fn add_to(&self, files: &mut Files) -> Id {
        files.add_change(&self.statement, &self.details)
    }
}

/// A note by whoever runs this command.
pub(in crate::gate) fn own_note(
    change: Id,
    outcome: Outcome,
    channel: Channel,
    reason: Option<&str>,
) -> Note {
    let time = Time::now();
    Note {
        id: Id::derive("note", &[change.as_bytes(), &time.0.to_le_bytes()]),
        outcome,
        who: decision::account(),
        time,
        channel: channel.name(),
        amended: false,
        reason: reason.map(|reason| credentials::mask(reason).into_owned()),
    }
}

/// A layer file that is not as the folder has it, with its latest version in this store.
struct Drifted {
    place: Place,
    path: String,
    document: Option<Item<Document>>,
}

impl Drifted {
    fn all(home: &Home, history: &History) -> Result<Vec<Self>> {
        let file_versions: FileVersions = home.store.slot()?;
        let layers = LayerTexts::read(&home.store)?;
        layers.check_merged()?;
        let mut drifted = Vec::new();
        for (place, _) in history.unapproved(&layers.by_path()) {
            let known = file_versions.paths.keys().find(|path| Place::of(path) == Some(place));
            let path = known.map(String::as_str).or(history.path(place)).unwrap_or_default().to_owned();
            let document = file_versions.latest(&path).map(|version| home.store.get(version.document));
            drifted.push(Self { place, path, document: document.transpose()? });
        }
        Ok(drifted)
    }

    fn text(&self) -> Option<&str> {
        self.document.as_ref()?.text.as_deref()
    }

    fn origins(&self) -> &[LineOrigin] {
        self.document.as_ref().map_or(&[], |document| &document.lines)
    }

    fn title(&self) -> String {
        let path = shown_name(&self.path, self.text().unwrap_or_default());
        format!("{} {path}", if self.text().is_some() { "Edit of" } else { "Removal of" })
    }
}

/// The digest of the version of `path` that `decision` replaced.
fn digest_before(home: &Home, decision: &Decision, path: &str) -> Result<Option<Id>> {
    let Some(applied) = decision.applied.map(|applied| home.store.get(applied)).transpose()? else {
        return Ok(None);
    };
    let edit = applied.edits.iter().find(|edit| edit.path == path);
    let base = edit.map_or(Ok(None), |edit| edit.base_document(&home.store))?;
    Ok(base.and_then(|base| base.text.as_deref().map(files::digest)))
}

/// Adds the layers as they stand, with the decisions behind their lines. Earlier texts stay in the store.
fn record_layers(home: &Home, history: &History, channel: Channel) -> Result<Files> {
    let drifted = Drifted::all(home, history)?;
    let is_new = |id: &Id| history.decision(*id).is_none();
    let mut by_decision = BTreeMap::<Option<Id>, Vec<&Drifted>>::new();
    for file in &drifted {
        let decision = file.document.as_ref().and_then(|document| document.decision).filter(is_new);
        let decision = decision.map_or(Ok(None), |id| home.store.get_intact::<Decision>(Ref::assume(id)))?;
        by_decision.entry(decision.map(|decision| decision.id())).or_default().push(file);
        for earlier in file.origins().iter().filter_map(|origin| origin.decision).filter(is_new) {
            by_decision.entry(Some(earlier)).or_default();
        }
    }
    let mut files = history.files.clone();
    files.begin();
    let id = home_id(history)?;
    for (decision, written) in by_decision {
        let decision = decision.map_or(Ok(None), |id| home.store.get_intact::<Decision>(Ref::assume(id)))?;
        let mut draft = match &decision {
            Some(decision) => Draft::listed_as(history, &decision.listing)?,
            None if written.is_empty() => continue,
            None => Draft::new(history, Command::Share, "Files that no decision wrote")?,
        };
        draft.statement.home = id;
        for file in written {
            draft.write(file.place, &file.path, file.text(), file.origins());
            if let (Some(decision), Some(effect)) = (&decision, draft.statement.files.last_mut()) {
                effect.before = digest_before(home, decision, &file.path)?;
            }
        }
        let change = draft.add_to(&mut files);
        let note = decision.as_ref().map(Decision::note);
        files.add_note(change, &note.unwrap_or_else(|| own_note(change, Outcome::Recorded, channel, None)));
    }
    Ok(files)
}

/// Where no list is in force: the folder with the layers as they stand, and with the home's first list if it has one.
pub(crate) fn catch_up(home: &Home, history: &History, channel: Channel) -> Result<History> {
    let stated = home.stated_policy()?;
    let history = history.with(record_layers(home, history, channel)?);
    if !stated.has_list() {
        return Ok(history);
    }
    history.require_one_list()?;
    let mut files = history.files.clone();
    let mut draft = Draft::new(&history, Command::Share, "The first list of approvers")?;
    draft.set_policy(&stated);
    let change = draft.add_to(&mut files);
    files.add_note(change, &own_note(change, Outcome::Approved, channel, None));
    Ok(history.with(files))
}

/// Under a list: adds a proposal for each thing that was edited by hand, unless one of those that `fit` has that already.
pub(crate) fn propose_edits(
    home: &Home,
    history: &History,
    fit: &[&Change],
    files: &mut Files,
) -> Result<()> {
    let waiting = history.waiting();
    let earlier = |is_about_it: &dyn Fn(&Change) -> bool| {
        let edits = waiting.iter().filter(|change| change.details.command == Command::Share.name());
        Vec::from_iter(edits.filter(|change| is_about_it(change)).map(|change| change.id))
    };
    for file in Drifted::all(home, history)? {
        let digest = file.text().map(files::digest);
        if fit.iter().any(|change| change.gives(file.place, digest)) {
            continue;
        }
        let passing = |origin: &LineOrigin| LineOrigin {
            author: if origin.author == Author::Hand { Author::Operator } else { origin.author },
            ..origin.clone()
        };
        let mut draft = Draft::new(history, Command::Share, &file.title())?;
        draft.write(file.place, &file.path, file.text(), &Vec::from_iter(file.origins().iter().map(passing)));
        draft.statement.replaces = earlier(&|change| change.effect(file.place).is_some());
        draft.add_to(files);
    }
    let stated = home.stated_policy()?;
    let mut policies = fit.iter().filter_map(|change| change.policy.as_ref()).chain([history.policy()]);
    if !policies.any(|policy| policy.is_same(&stated)) {
        history.require_one_list()?;
        let mut draft = Draft::new(history, Command::Share, "Change of the approvers or the quorum")?;
        draft.set_policy(&stated);
        draft.statement.replaces = earlier(&|change| change.policy.is_some());
        draft.add_to(files);
    }
    Ok(())
}

/// Adds a proposal of this store, to collect signatures.
pub(crate) fn propose(
    history: &History,
    listing: &Listing,
    proposal: &Proposal,
    files: &mut Files,
) -> Result<()> {
    Draft::of_proposal(history, listing, proposal).map(|draft| _ = draft.add_to(files))
}

/// Says so where a proposal that is passed on has a trial run, which only an approval in this store would adopt.
pub(crate) fn note_personal_part(home: &Home, listing: &Listing) {
    if listing.run.is_some() {
        home.events.notice(format!(
            "of “{}”, only the constitution's text travels; if a colleague signs last, pull and run the same \
             `stillhouse reprocess` again for the rest",
            listing.title
        ));
    }
}
