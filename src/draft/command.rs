//! One call of a drafting command: it picks the writer, drafts, and counts the model calls.

use std::collections::BTreeMap;
use std::sync::PoisonError;

use super::chat_writer::ChatWriter;
use super::declines::Declines;
use super::lessons::Library;
use super::plan::Drafting;
use super::writer::{Quoter, Writer};
use super::{DraftKind, DraftOptions, Drafted};
use crate::distill::embeddings::Embeddings;
use crate::distill::runs::runner::Runner;
use crate::engine::record::Id;
use crate::error::Result;
use crate::gate::decision::Command;
use crate::gate::queue::Queue;
use crate::gate::staleness;
use crate::home::Home;
use crate::home::knowledge_file::RowChange;
use crate::model::chat::{Use, client};
use crate::rulebook::asks::Asks;
use crate::rulebook::file::RuleFile;
use crate::rulebook::rule::Rule;
use crate::source::catalog::Catalog;
use crate::time::Time;

/// What a draft takes into account besides all that is approved.
#[derive(Default)]
pub(crate) struct Occasion {
    /// Changes to knowledge that a rule may be drawn from, and then brings with it.
    pub unapproved: Vec<RowChange>,
    /// The lessons that a person has written down already, by key, each with the place.
    pub written: BTreeMap<Id, String>,
    pub dry_run: bool,
}

/// The rows that the waiting rules have brought. Without them, drafting again would take those rules out of the queue.
fn brought_rows(home: &Home) -> Result<Vec<RowChange>> {
    let file_versions = home.store.slot()?;
    let mut rows: Vec<RowChange> = Vec::new();
    for listing in home.store.slot::<Queue>()?.pending.iter().filter(|it| it.command == Command::RulesDistill)
    {
        let proposal = home.store.get(listing.proposal)?;
        if staleness::of(home, &file_versions, &proposal).is_none() {
            rows.extend(Vec::from_iter(proposal.changes().iter().filter(|row| !rows.contains(row)).cloned()));
        }
    }
    Ok(rows)
}

pub(crate) fn draft(runner: &Runner, kind: DraftKind, options: &DraftOptions) -> Result<Drafted> {
    let home = runner.home;
    if options.dry_run {
        home.store.rehearse();
    }
    runner.pool.install(|| {
        let embeddings = Embeddings::new(home)?;
        let mut occasion = Occasion { dry_run: options.dry_run, ..Occasion::default() };
        if kind == DraftKind::Rules {
            occasion.unapproved = brought_rows(home)?;
            let rules: Vec<Rule> = RuleFile::all(home)?.into_iter().flat_map(|file| file.rules).collect();
            if rules.iter().any(Rule::needs_matching) {
                occasion.written = Asks::find(&home.store, &embeddings, &rules)?.written;
            }
        }
        draft_on(home, &embeddings, kind, occasion)
    })
}

pub(crate) fn draft_on(
    home: &Home,
    embeddings: &Embeddings,
    kind: DraftKind,
    occasion: Occasion,
) -> Result<Drafted> {
    let Occasion { unapproved, written, dry_run } = occasion;
    let store = &home.store;
    let chat_settings = home.settings.chat_for(Use::Draft);
    let chat_writer = chat_settings
        .map(|settings| ChatWriter::new(home, settings, &embeddings.recorder, dry_run))
        .transpose()?;
    let today = store.slot::<Catalog>()?.latest().unwrap_or_else(Time::now).day();
    let library = Library { home, embeddings, unapproved, today };
    let writer = chat_writer.as_ref().map_or(&Quoter as &dyn Writer, |writer| writer);
    let queue = store.slot()?;
    let (command, layer) = kind.command_and_layer();
    let declines = Declines::of(store, &queue, command, layer)?;
    let file_versions = store.slot()?;
    let drafting = Drafting {
        home,
        library,
        writer,
        file_versions,
        queue,
        declines,
        written,
        set_aside: Default::default(),
    };
    let mut drafted = drafting.draft(kind, chat_writer.as_ref())?;
    drafted.set_aside = drafting.set_aside.into_inner().unwrap_or_else(PoisonError::into_inner);

    (drafted.model_calls, drafted.failures) = client::really_made(embeddings.recorder.finish());
    if let Some(writer) = chat_writer {
        let losses = writer.losses.into_inner().unwrap_or_else(PoisonError::into_inner);
        drafted.failures.extend(losses.failures);
        drafted.set_aside.extend(losses.set_aside);
        drafted.requests = writer.chat.requests();
        writer.chat.tidy(kind.tasks())?;
        drafted.chat = Some(writer.chat.usage(losses.dropped_claims));
    }
    if dry_run {
        drafted.proposals.clear();
    }
    Ok(drafted)
}
