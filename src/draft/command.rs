//! One call of a drafting command: it picks the writer, drafts, and counts the model calls.

use std::sync::{Arc, PoisonError};

use super::chat_writer::ChatWriter;
use super::declines::Declines;
use super::lessons::Library;
use super::plan::Drafting;
use super::writer::{Quoter, Writer};
use super::{DraftKind, DraftOptions, Drafted};
use crate::distill::chat::asker::read_prompts;
use crate::distill::graph::model_files;
use crate::distill::runs::runner::Runner;
use crate::engine::flow::Recorder;
use crate::error::Result;
use crate::home::consent;
use crate::model::chat::{Use, client};
use crate::model::{Embedder, ModelId};
use crate::source::catalog::Catalog;
use crate::time::Time;

pub(crate) fn draft(runner: &Runner, kind: DraftKind, options: &DraftOptions) -> Result<Drafted> {
    let home = runner.home;
    if options.dry_run {
        home.store.rehearse();
    }
    let store = &home.store;
    let recorder = Recorder::new(&home.store);
    let files = model_files(home, &home.settings);
    let prompts = read_prompts(&home.root, &[Use::Draft]);
    let chat_writer = home.settings.chat_for(Use::Draft).map(|settings| {
        let chat = Arc::new(consent::chat(&home.root, settings, &home.events, options.dry_run));
        Ok(ChatWriter { recorder: &recorder, chat, prompts: prompts?, losses: Default::default() })
    });
    let chat_writer = chat_writer.transpose()?;
    let model = files.identify()?;
    let is_default_model = model == ModelId::pinned();
    let embedder = Embedder::new(model, files).into();
    let today = store.slot::<Catalog>()?.latest().unwrap_or_else(Time::now).day();
    let library = Library { home, recorder: &recorder, embedder, is_default_model, today };
    let writer = chat_writer.as_ref().map_or(&Quoter as &dyn Writer, |writer| writer);
    let queue = store.slot()?;
    let (command, layer) = kind.command_and_layer();
    let declines = Declines::of(store, &queue, command, layer)?;
    let drafting = Drafting { home, library, writer, file_versions: store.slot()?, queue, declines };
    let mut drafted = runner.pool.install(|| drafting.draft(kind, chat_writer.as_ref()))?;

    let calls = recorder.finish();
    (drafted.model_calls, drafted.failures) = client::really_made(calls);
    if let Some(writer) = chat_writer {
        let losses = writer.losses.into_inner().unwrap_or_else(PoisonError::into_inner);
        drafted.failures.extend(losses.failures);
        drafted.set_aside = losses.set_aside;
        drafted.requests = writer.chat.requests();
        writer.chat.tidy(kind.tasks())?;
        drafted.chat = Some(writer.chat.usage(losses.dropped_claims));
    }
    if options.dry_run {
        drafted.proposals.clear();
    }
    Ok(drafted)
}
