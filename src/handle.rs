//! One handle that offers everything. Each call opens the store, hands the work on, and lets the store go.
//!
//! The fronts use nothing beneath it, so it also passes on the few private types that they show.

mod visit;

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use crate::care::backup::{self, Archived};
use crate::care::doctor;
use crate::care::repair::{self, Repaired};
use crate::care::verify::{self, Verified};
use crate::distill::Streams;
use crate::distill::runs::compare::Diff;
use crate::distill::runs::replay::{self, Replay, ReplayOptions};
use crate::draft::{DraftKind, DraftOptions, Drafted, command, dictated, revise};
use crate::engine::flow::graph::Graph;
use crate::engine::flow::{CallError, StageInfo};
use crate::engine::record::{Body, Id, Item};
use crate::error::Result;
use crate::event::{Event, Events};
use crate::export::change::Exported;
use crate::export::{self, ExportOptions};
use crate::gate::access::Access;
use crate::gate::decided::{self, Decided};
use crate::gate::decision::{Approval, Channel, Rejection};
use crate::gate::propose::distill::{self, DistillOptions, Distilled};
use crate::gate::propose::forget::{self, ForgetOptions};
use crate::gate::propose::reprocess::{self, ReprocessOptions, Reprocessed};
use crate::gate::reviewed::Review;
use crate::gate::{decide, outcome, readmit, undo};
use crate::home::Home;
use crate::home::consent::{self, Consent};
use crate::home::prompt::{LayerTexts, Prompt};
use crate::learn::{self, LearnOptions, Learned};
use crate::model::Supplied;
use crate::query::audit::{self, results::Audit};
use crate::query::episodes::{self, EpisodeRow, EpisodesOptions};
use crate::query::lineage::blame::{self, Blame};
use crate::query::lineage::impact::{self, Impact};
use crate::query::lineage::trace::{self, Trace};
use crate::query::lineage::why::{self, Why};
use crate::query::lineage::{proposed, reference};
use crate::query::runs;
use crate::query::search::{self, Hit, SearchOptions};
use crate::query::status::{self, Status};
use crate::setup::start::{self, InitOptions, Started};
use crate::source::ingest::{self, IngestOptions};
use crate::source::{Ingested, append};
use crate::team::check::{self, Checked};
use crate::team::share::{self, Published, ShareOptions};

pub(crate) use crate::{care::doctor::Diagnosis, distill::runs::remote_embed::RemoteEmbed};
#[cfg(feature = "python")]
pub(crate) use crate::{
    distill::runs::remote_embed::{Delivery, Worker},
    model::downloads::runtime::PACKAGE as RUNTIME_PACKAGE,
};
#[cfg(feature = "cli")]
pub(crate) use crate::{
    distill::stage_names::PATTERNS,
    engine::store::is_engine_panic,
    home::STORE,
    home::chat_setup::CHOICES as CHAT_CHOICES,
    home::nearest as nearest_home,
    home::samples::{SAMPLES, TEMPLATES},
    query::{findings::Week, report::Report, show::Shown},
    setup::finding::{has_conversations, is_coding_project, is_undecided, project_top},
    source::ingest::STDIN,
};
#[cfg(feature = "web")]
pub(crate) use crate::{
    gate::{outcome::Outcome, unsent::Unsent},
    query::{layers::LayerFile, runs::NamedRun},
};
pub(crate) use visit::Visit;

/// An agent's home.
///
/// The handle holds no lock between calls, so other processes can work on the same home. A call that only reads
/// does not wait for one that writes: it answers from that one's last commit.
#[derive(Clone)]
pub struct Stillhouse {
    access: Access,
    channel: Channel,
}

impl Stillhouse {
    /// The home in `folder`, which must have a `logs` folder, settings or a store. Nothing is created yet.
    pub fn open(folder: impl AsRef<Path>) -> Result<Self> {
        let access = Access { after_purge: export::clean_after_purge, ..Access::to(folder.as_ref())? };
        Ok(Self { access, channel: Channel::Script })
    }

    /// Works on this many threads, and not on one for each core. Results do not depend on it.
    #[must_use]
    pub fn with_threads(mut self, threads: usize) -> Self {
        self.access.threads = Some(threads);
        self
    }

    /// Sends progress, notices and warnings to `listener`, which may be called from any thread.
    #[must_use]
    pub fn with_listener(mut self, listener: impl Fn(Event) + Send + Sync + 'static) -> Self {
        self.access.events.listener = Some(Arc::new(listener));
        self
    }

    /// While `stop` is set, calls end soon with [`ErrorKind::Interrupted`], and keep the work that they have finished.
    #[must_use]
    pub fn with_stop(mut self, stop: Arc<AtomicBool>) -> Self {
        self.access.events.stop = stop;
        self
    }

    /// Adds stages of your own to the distill graph. They are cached, linked and replayed like the others.
    #[must_use]
    pub fn with_stages(mut self, declare: impl Fn(&mut Graph, &Streams) + Send + Sync + 'static) -> Self {
        self.access.extensions.push(Arc::new(declare));
        self
    }

    /// Has `embed` give the embeddings, in place of the model that the settings name.
    ///
    /// They are recorded under `name`, which must change whenever the vectors would. All must be of one length.
    ///
    /// ```
    /// use stillhouse::{DistillOptions, InitOptions, Stillhouse};
    ///
    /// # let folder = tempfile::tempdir()?;
    /// # Stillhouse::init(&folder, &InitOptions::default())?;
    /// let letters = |text: &str| Ok(('a'..='z').map(|letter| text.matches(letter).count() as f32).collect());
    /// let home = Stillhouse::open(&folder)?.with_embedder("letter counts 1", letters);
    /// home.record("note", &"Oil the chain after rain.".into())?;
    /// assert!(home.distill(&DistillOptions::default())?.model_calls > 0);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[must_use]
    pub fn with_embedder(
        mut self,
        name: &str,
        embed: impl Fn(&str) -> Result<Vec<f32>, CallError> + Send + Sync + 'static,
    ) -> Self {
        self.access.embedder = Some(Supplied::new(name, Arc::new(embed)));
        self
    }

    /// The home's absolute path.
    pub fn path(&self) -> &Path {
        &self.access.root
    }

    /// Creates what `folder` lacks to be a home. One that has any constitution keeps it and gets no second one.
    /// A home for transcripts gets no `logs`, and no constitution unless a template is named.
    pub fn init(folder: impl AsRef<Path>, options: &InitOptions) -> Result<Started> {
        start::init(folder.as_ref(), options)
    }

    /// Where the settings have requests for a chat model go, and whether that has the consent that it needs.
    /// `None` where there is no chat model.
    pub fn chat_consent(&self) -> Result<Option<Consent>> {
        Consent::read(self.path())
    }

    /// Records in the user's config folder that this home may use the program or the address that `shown` names.
    /// Call it only for a person who has seen that.
    pub fn consent(&self, shown: &Consent) -> Result<Consent> {
        shown.give(self.path())
    }

    /// Takes back this home's consent, if it has one.
    pub fn withdraw_consent(&self) -> Result<()> {
        consent::withdraw(self.path())
    }

    /// The paths of the requests that wait for a reply, where the chat model answers files.
    pub fn requests(&self) -> Result<Vec<String>> {
        status::requests(self.path())
    }

    /// Appends an episode of type `kind` to today's log, and gives its id. The next ingest or distill reads it.
    ///
    /// `data` is an object such as `{"content": "…"}`, or a string. The call does not wait for the store.
    ///
    /// ```
    /// use stillhouse::{IngestOptions, InitOptions, Stillhouse};
    ///
    /// # let folder = tempfile::tempdir()?;
    /// Stillhouse::init(&folder, &InitOptions::default())?;
    /// let home = Stillhouse::open(&folder)?;
    /// let id = home.record("note", &serde_json::json!({"content": "Oil the chain after rain."}))?;
    ///
    /// assert_eq!(home.ingest(&IngestOptions::default())?.added, 1);
    /// assert_eq!(home.trace(&id.to_string())?.episodes[0].quote, "Oil the chain after rain.");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn record(&self, kind: &str, data: &serde_json::Value) -> Result<Id> {
        append::append(self.path(), kind, data)
    }

    /// Takes logs and transcripts into the store.
    pub fn ingest(&self, options: &IngestOptions) -> Result<Ingested> {
        let spool = ingest::spool_stdin(options)?;
        self.access.with_runner(&self.enter()?, |runner| {
            ingest::ingest_named(runner.home, runner.pool, options, spool)
        })
    }

    /// Ingests the home's logs, runs the graph, and proposes what `knowledge.json` lacks.
    pub fn distill(&self, options: &DistillOptions) -> Result<Distilled> {
        distill::distill(&self.access, options)
    }

    /// Computes a run again from its episodes and recorded model outputs. It needs no model and no logs.
    ///
    /// The outputs of a stage that has changed since the run are checked and taken from the record.
    pub fn replay(&self, options: &ReplayOptions) -> Result<Replay> {
        self.access.with_runner(&self.enter()?, |runner| replay::replay(runner, options))
    }

    /// Runs the whole history again under `terms`, reusing every recorded output that still applies, and
    /// proposes to make the result the home's own.
    ///
    /// ```
    /// use stillhouse::{Change, DistillOptions, InitOptions, ReprocessOptions, Stillhouse};
    ///
    /// # let folder = tempfile::tempdir()?;
    /// # Stillhouse::init(&folder, &InitOptions::default())?;
    /// let home = Stillhouse::open(&folder)?;
    /// home.record("note", &"Oil the chain after rain.".into())?;
    /// let before = home.distill(&DistillOptions::default())?;
    ///
    /// let mut what_if = ReprocessOptions::default();
    /// what_if.set.push("knowledge.min_support=1".to_owned());
    /// let trial = home.reprocess(&what_if)?.distilled;
    ///
    /// assert_eq!(trial.model_calls, 0);
    /// assert_eq!(home.diff(&before.run.to_string(), None)?.gained.len(), 1);
    /// assert_eq!(home.review(&trial.proposals[0].to_string())?.patterns[0].change, Change::Added);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn reprocess(&self, terms: &ReprocessOptions) -> Result<Reprocessed> {
        self.access.with_runner(&self.enter()?, |runner| reprocess::reprocess(runner, terms))
    }

    /// Proposes to leave `episodes` out of every later run, with all that follows for knowledge.
    /// With `purge`, approval also erases their text, and that of their twins, from everything that Stillhouse wrote.
    ///
    /// Gives no proposal while [`Stillhouse::requests`] for reading the rest of the history wait.
    pub fn forget(&self, episodes: &[String], purge: bool) -> Result<Vec<Id>> {
        self.forget_with(&ForgetOptions { episodes: episodes.to_vec(), purge, ..ForgetOptions::default() })
    }

    /// As [`Stillhouse::forget`], for episodes that may be named by their text.
    pub fn forget_with(&self, options: &ForgetOptions) -> Result<Vec<Id>> {
        self.access.with_runner(&self.enter()?, |runner| {
            forget::forget(runner, reference::episodes(runner.home, &options.episodes)?, options)
        })
    }

    /// What differs between two runs, each named by the start of its id. `after` is by default the latest.
    pub fn diff(&self, before: &str, after: Option<&str>) -> Result<Diff> {
        self.access.read(|home| runs::diff(&home.store, Some(before), after))
    }

    /// What the map or fold named `stage` made in the latest run, day after day.
    pub fn outputs<T: Body>(&self, stage: &str) -> Result<Vec<Item<T>>> {
        self.access.read(|home| runs::outputs(&home.store, stage))
    }

    /// The stages of the distill graph under the home's settings.
    pub fn stages(&self) -> Result<Vec<StageInfo>> {
        runs::stages(&self.enter()?, &self.access.extensions)
    }

    /// Proposes skills, rules, an identity or an amendment from what has been approved.
    pub fn draft(&self, kind: DraftKind, options: &DraftOptions) -> Result<Drafted> {
        self.access.with_runner(&self.enter()?, |runner| command::draft(runner, kind, options))
    }

    /// Ingests, distills and drafts what is due. A rule in the operator's words brings its pattern with it, and the
    /// proposals can be approved in any order.
    pub fn learn(&self, options: &LearnOptions) -> Result<Learned> {
        learn::learn(&self.access, options)
    }

    /// Proposes a rule in the operator's words, linked to the episodes that `from` names by id or as `FILE:LINE`.
    ///
    /// ```
    /// use stillhouse::{Approval, InitOptions, Stillhouse};
    ///
    /// # let folder = tempfile::tempdir()?;
    /// # Stillhouse::init(&folder, &InitOptions::default())?;
    /// let home = Stillhouse::open(&folder)?;
    /// let proposal = home.add_rule("Oil the chain after rain.", &[])?[0].to_string();
    /// home.approve(&proposal, &Approval::default())?;
    ///
    /// assert!(home.audit(None)?.rules.iter().any(|rule| rule.text == "Oil the chain after rain."));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn add_rule(&self, text: &str, from: &[String]) -> Result<Vec<Id>> {
        let home = self.enter()?;
        dictated::add_rule(&home, text, &reference::episodes(&home, from)?)
    }

    /// Proposes `text` in the place of the rule at `FILE:LINE`, in a layer or in a file such as AGENTS.md.
    pub fn reword(&self, rule: &str, text: &str) -> Result<Vec<Id>> {
        let home = self.enter()?;
        revise::reword(&home, &reference::rule(&home, rule)?, text)
    }

    /// Proposes to keep the first of `rules`, as it is or as `text`, with the evidence of the others, and to retire those.
    pub fn merge(&self, rules: &[String], text: Option<&str>) -> Result<Vec<Id>> {
        let home = self.enter()?;
        let rules: Vec<_> = rules.iter().map(|rule| reference::rule(&home, rule)).collect::<Result<_>>()?;
        revise::merge(&home, &rules, text)
    }

    /// Whether each line of `file`, or of all the layers and instruction files, has worked.
    pub fn audit(&self, file: Option<&str>) -> Result<Audit> {
        self.access.with_runner(&self.enter()?, |runner| {
            runner.pool.install(|| audit::run::audit(runner.home, file))
        })
    }

    /// What the proposal whose id begins with `proposal` would change, with its evidence.
    pub fn review(&self, proposal: &str) -> Result<Review> {
        self.access.read(|home| proposed::review(&home, proposal))
    }

    /// What there is to say against the edits in `terms`, before they are approved.
    pub(crate) fn warnings_of_edits(&self, proposal: &str, terms: &Approval) -> Result<Vec<String>> {
        self.access.read(|home| Ok(outcome::of(&home, proposal, terms)?.warnings))
    }

    /// Approves the proposal whose id begins with `proposal`, and writes its files.
    ///
    /// A call from a program is recorded as a script's decision. Where the home has a list of approvers, it adds the
    /// signature of [`Approval::key`], and the result is [`Decided::pending`] until there are enough.
    pub fn approve(&self, proposal: &str, terms: &Approval) -> Result<Decided> {
        let home = self.enter()?;
        let approve = || decide::approve(&self.access, &home, proposal, terms, self.channel);
        export::noting_outdated(&home, || share::keeping_current(&home, approve))
    }

    /// Rejects a proposal. What it held is not proposed again until its evidence has clearly grown.
    pub fn reject(&self, proposal: &str, reason: Option<&str>) -> Result<Decided> {
        self.reject_with(proposal, &Rejection { reason: reason.map(str::to_owned), key: None })
    }

    /// As [`Stillhouse::reject`], with a signature if the proposal is shared.
    pub fn reject_with(&self, proposal: &str, terms: &Rejection) -> Result<Decided> {
        decide::reject(&self.enter()?, proposal, terms, self.channel)
    }

    /// Writes the `provenance` folder, from which every clone of the home's repository knows its past.
    ///
    /// ```
    /// use stillhouse::{InitOptions, ShareOptions, Stillhouse};
    ///
    /// # let folder = tempfile::tempdir()?;
    /// # Stillhouse::init(&folder, &InitOptions::default())?;
    /// let home = Stillhouse::open(&folder)?;
    /// home.share(&ShareOptions::default())?;
    /// assert!(home.check(None)?.problems.is_empty());
    ///
    /// std::fs::write(home.path().join("identity.md"), "I skip the tests.")?;
    /// assert_eq!(home.check(None)?.problems[0].path, "identity.md");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn share(&self, options: &ShareOptions) -> Result<Published> {
        share::share(&self.enter()?, options, self.channel)
    }

    /// Whether the layers and their exports are what enough people approved. It needs no store and no model.
    ///
    /// `base` is a trusted git revision, whose list, numbers and decisions must all still hold.
    pub fn check(&self, base: Option<&str>) -> Result<Checked> {
        Self::check_folder(self.path(), base)
    }

    /// Every decision, oldest first.
    pub fn decisions(&self) -> Result<Vec<Decided>> {
        self.read_past(decided::all)
    }

    /// Proposes to undo an approval, or reopens a rejected proposal.
    pub fn revert(&self, decision: &str) -> Result<Vec<Id>> {
        undo::revert(&self.enter()?, decision)
    }

    /// Proposes to take a layer file out of the prompt and into an archive, or as `FILE:LINE` to take out one rule.
    pub fn retire(&self, file: &str) -> Result<Vec<Id>> {
        let home = self.enter()?;
        if reference::names_a_line(file) {
            return revise::retire(&home, &reference::rule(&home, file)?);
        }
        undo::retire(&home, &reference::home_path(&home, file))
    }

    /// The episodes behind an id, a file of the home or `FILE:LINE`.
    pub fn trace(&self, reference: &str) -> Result<Trace> {
        self.read_past(|home| trace::trace(home, reference))
    }

    /// The patterns, files and lines that rest on an episode, a pattern or a layer's line.
    pub fn impact(&self, reference: &str) -> Result<Impact> {
        self.access.read(|home| impact::impact(&home, reference))
    }

    /// For each line of a layer file: who wrote it, who approved it, and how much supports it.
    pub fn blame(&self, file: &str) -> Result<Blame> {
        self.read_past(|home| blame::blame(home, file))
    }

    /// An episode's class, and what became of each of its sentences. It is named by its id, or as `FILE:LINE`.
    pub fn why(&self, episode: &str) -> Result<Why> {
        self.access.read(|home| why::why(&home, episode))
    }

    /// The agent's system prompt. Knowledge is never in it. With a list of approvers, it fails unless they approved all of it.
    pub fn prompt(&self) -> Result<Prompt> {
        self.access.read(|home| Ok(LayerTexts::approved(&home)?.checked_prompt(&self.access.events)))
    }

    /// Writes the layers as Agent Skills folders, and as a marked block in files such as `AGENTS.md`.
    ///
    /// Where that would lose a hand edit, nothing is written and the error shows the edit.
    ///
    /// ```
    /// use stillhouse::{ExportOptions, InitOptions, Stillhouse};
    ///
    /// # let folder = tempfile::tempdir()?;
    /// # Stillhouse::init(&folder, &InitOptions::default())?;
    /// let home = Stillhouse::open(&folder)?;
    /// assert_eq!(home.export(&ExportOptions::default())?.written, ["AGENTS.md"]);
    /// assert_eq!(home.export(&ExportOptions::default())?.unchanged, ["AGENTS.md"]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn export(&self, options: &ExportOptions) -> Result<Exported> {
        export::export(&self.enter()?, options)
    }

    /// Exports again to every place that has been exported to, or else to the usual ones.
    pub fn refresh_exports(&self) -> Result<Exported> {
        export::refresh::refresh(&self.enter()?)
    }

    /// What the home holds, what waits for a decision, and what was edited by hand.
    pub fn status(&self) -> Result<Status> {
        self.read_past(status::status)
    }

    /// The stored episodes with their verdicts, in order of time.
    pub fn episodes(&self, filter: &EpisodesOptions) -> Result<Vec<EpisodeRow>> {
        self.access.read(|home| episodes::list(&home.store, filter))
    }

    /// Episodes, patterns and layer lines that are close to `text` in meaning or in words, best first.
    pub fn search(&self, text: &str, query: &SearchOptions) -> Result<Vec<Hit>> {
        self.access.read(|home| search::search(&home, text, query))
    }

    /// Checks every hash, link and index, the chain and the ledger. `earlier_head` is a head that this
    /// call gave before; the log must still pass through it. Any fault is an [`ErrorKind::Damaged`] error.
    ///
    /// [`ErrorKind::Damaged`]: crate::ErrorKind::Damaged
    pub fn verify(&self, earlier_head: Option<Id>) -> Result<Verified> {
        verify::verify(&self.enter()?.store, earlier_head)
    }

    /// Rebuilds a damaged store, keeping a copy of it, and lists what could not be brought back.
    /// A sound store is left as it is.
    pub fn repair(&self) -> Result<Repaired> {
        repair::repair(&self.access)
    }

    /// Verifies the store, then writes the home's own files and its exports to `archive`
    /// and reads that back. It replaces an earlier backup, and no other file.
    pub fn backup(&self, archive: &Path) -> Result<Archived> {
        backup::backup(&self.access, archive)
    }

    /// Unpacks `archive` into `folder`, which must be new or empty. A damaged archive leaves nothing behind.
    pub fn restore(archive: &Path, folder: &Path) -> Result<Archived> {
        backup::restore(archive, folder)
    }
}

/// What only the fronts use.
impl Stillhouse {
    /// Records decisions as coming by `channel`.
    pub(crate) fn with_channel(mut self, channel: Channel) -> Self {
        self.channel = channel;
        self
    }

    /// Has other machines make the embeddings that a run lacks.
    pub(crate) fn with_remote_embed(mut self, remote_embed: Option<RemoteEmbed>) -> Self {
        self.access.remote_embed = remote_embed;
        self
    }

    /// Writes a sample history into `folder`, and says what it is a history of.
    pub(crate) fn write_sample(folder: &Path, name: &str) -> Result<&'static str> {
        start::sample(folder, name)
    }

    /// `folder` need not be a home.
    pub(crate) fn diagnose(folder: &Path, events: &Events) -> Diagnosis {
        doctor::diagnose(folder, events)
    }

    /// `folder` need not be a home: a pull request can take away all that makes it one.
    pub(crate) fn check_folder(folder: &Path, base: Option<&str>) -> Result<Checked> {
        check::check(folder, base)
    }

    /// Proposes what `decision` left out under `name`.
    pub(crate) fn readmit(&self, decision: Id, name: &str) -> Result<Vec<Id>> {
        readmit::propose(&self.enter()?, decision, name)
    }

    /// Takes the store once for several questions.
    pub(crate) fn visit<T: Send>(&self, questions: impl FnOnce(&Visit) -> Result<T> + Send) -> Result<T> {
        self.access.read(|home| questions(&Visit(home)))
    }

    fn enter(&self) -> Result<Home> {
        self.access.enter()
    }

    /// For a question about the home's past.
    fn read_past<T: Send>(&self, question: impl FnOnce(&Home) -> Result<T> + Send) -> Result<T> {
        self.access.read(|home| status::warn_of_unaccounted(&home).and_then(|()| question(&home)))
    }
}
