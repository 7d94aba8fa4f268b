//! Several questions under one lock, so that a page or an answer shows a single state of the home.

use std::collections::HashMap;
use std::path::Path;

use serde_json::Value;

use crate::disk;
use crate::distill::Pattern;
use crate::distill::runs::compare::Diff;
use crate::distill::runs::run::Runs;
use crate::engine::record::{Id, Item, Ref};
use crate::error::{Error, Result};
use crate::export::{refresh, targets};
use crate::gate::decided::{self, Decided};
use crate::gate::decision::Approval;
use crate::gate::outcome::{self, Outcome};
use crate::gate::readmit::{self, LeftOut};
use crate::gate::reviewed::Review;
use crate::gate::{undo, unsent};
use crate::home::{Home, knowledge_file, settings};
use crate::query::approved;
use crate::query::audit::{self, results::Corrections};
use crate::query::layers::{self, LayerFile, LayerVersion};
use crate::query::lineage::blame::{self, Blame};
use crate::query::lineage::impact::{self, Impact};
use crate::query::lineage::trace::{self, Trace};
use crate::query::lineage::why::{self, Why};
use crate::query::lineage::{proposed, reference};
use crate::query::patterns::{self, PatternEntry};
use crate::query::reminders::{self, Reminders};
use crate::query::report::{self, Report};
use crate::query::runs::{self, NamedRun, RunBrief};
use crate::query::search::{self, Hit, SearchOptions};
use crate::query::show::{self, Shown};
use crate::query::status::{self, Pending, Status};
use crate::source::Episode;

/// A home whose store is held. Each method is documented where it hands on to.
pub(crate) struct Visit(pub(super) Home);

impl Visit {
    pub fn path(&self) -> &Path {
        &self.0.root
    }

    pub fn status(&self) -> Result<Status> {
        status::status(&self.0)
    }

    pub fn pending(&self) -> Result<Vec<Pending>> {
        status::pending(&self.0)
    }

    pub fn review(&self, proposal: &str) -> Result<Review> {
        proposed::review(&self.0, proposal)
    }

    pub fn outcome(&self, proposal: &str, terms: &Approval) -> Result<Outcome> {
        outcome::of(&self.0, proposal, terms)
    }

    pub fn carry_over_unsent(&self) -> Result<()> {
        unsent::carry_over(&self.0)
    }

    pub fn has_signing_key(&self) -> bool {
        self.0.settings.share.key.is_some()
    }

    /// Fails with the reason where `decision` cannot be taken back.
    pub fn check_reversible(&self, decision: Id) -> Result<()> {
        undo::reversal(&self.0, &decision.to_string()).map(drop)
    }

    pub fn left_out(&self) -> Result<Vec<(Decided, Vec<LeftOut>)>> {
        readmit::all(&self.0)
    }

    pub fn reminders(&self) -> Result<Reminders> {
        reminders::reminders(&self.0)
    }

    pub fn corrections(&self) -> Result<Corrections> {
        audit::run::corrections(&self.0)
    }

    pub fn patterns_today(&self, keys: &[Id]) -> Result<HashMap<Id, Item<Pattern>>> {
        patterns::today(&self.0.store, keys)
    }

    pub fn evidence(&self, proposal: &str, line: &str) -> Result<Trace> {
        proposed::evidence(&self.0, proposal, line)
    }

    pub fn decision(&self, id: Id) -> Result<Option<Decided>> {
        decided::find(&self.0, id)
    }

    pub fn decisions(&self) -> Result<Vec<Decided>> {
        decided::all(&self.0)
    }

    /// The store's head, and that of any `provenance` folder.
    pub fn heads(&self) -> Result<(Id, Option<Id>)> {
        let history = self.0.history()?;
        Ok((self.0.store.tip().head, (!history.changes.is_empty()).then(|| history.head())))
    }

    pub fn show(&self, name: &str) -> Result<Shown> {
        show::show(&self.0, name)
    }

    pub fn trace(&self, name: &str) -> Result<Trace> {
        trace::trace(&self.0, name)
    }

    pub fn impact(&self, name: &str) -> Result<Impact> {
        impact::by_links(&self.0, name)
    }

    pub fn blame(&self, file: &str) -> Result<Blame> {
        blame::blame(&self.0, file)
    }

    pub fn why(&self, episode: &str) -> Result<Why> {
        why::why(&self.0, episode)
    }

    pub fn episode(&self, name: &str) -> Result<Item<Episode>> {
        reference::episode(&self.0, name)
    }

    pub fn unpurged_episode(&self, id: Id) -> Result<Option<Item<Episode>>> {
        self.0.store.get_intact(Ref::assume(id))
    }

    pub fn search(&self, text: &str, query: &SearchOptions) -> Result<Vec<Hit>> {
        search::search(&self.0, text, query)
    }

    pub fn prepare_search(&self) -> Result<()> {
        search::prepare(&self.0)
    }

    pub fn patterns(&self) -> Result<Vec<PatternEntry>> {
        patterns::list(&self.0)
    }

    pub fn current_run(&self) -> Result<Option<RunBrief>> {
        Ok(Runs::current(&self.0.store)?.as_ref().map(RunBrief::of))
    }

    pub fn newest_runs(&self, limit: usize) -> Result<Vec<NamedRun>> {
        runs::newest(&self.0.store, limit)
    }

    pub fn diff(&self, before: Option<&str>, after: Option<&str>) -> Result<Diff> {
        runs::diff(&self.0.store, before, after)
    }

    pub fn report(&self, run: Option<&str>) -> Result<Report> {
        report::report(&self.0, run)
    }

    pub fn layers(&self) -> Result<Vec<LayerFile>> {
        layers::current(&self.0.store)
    }

    pub fn gone_layers(&self) -> Result<Vec<String>> {
        layers::gone(&self.0.store)
    }

    pub fn layer_history(&self, path: &str) -> Result<Vec<LayerVersion>> {
        layers::history(&self.0, path)
    }

    pub fn traced_layers(&self) -> Result<Vec<(LayerFile, Vec<Trace>)>> {
        layers::traced(&self.0)
    }

    /// Writes a file that the user has named, unless it is one of the home's own.
    pub fn write_file(&self, path: &Path, text: &str) -> Result<()> {
        targets::check_outside_layers(&self.0, [path])?;
        let is_it = |own: &&str| disk::resolve(&self.0.root.join(own)) == disk::resolve(path);
        if let Some(own) = [knowledge_file::FILE, settings::FILE].into_iter().find(is_it) {
            return Err(Error::invalid(format!("that would overwrite {own}")).with_hint("name another file"));
        }
        disk::replace_shared(path, text.as_bytes())
    }

    pub fn outdated_exports(&self) -> Result<Vec<String>> {
        refresh::outdated(&self.0)
    }

    pub fn approved_skills(&self) -> Result<Value> {
        approved::skills(&self.0)
    }

    pub fn approved_skill(&self, name: &str) -> Result<Value> {
        approved::skill(&self.0, name)
    }

    pub fn approved_trace(&self, line: &str) -> Result<Value> {
        approved::trace(&self.0, line)
    }
}
