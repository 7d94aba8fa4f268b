//! Has other machines make the embeddings that a run lacks, before it starts. Only this process writes the store.

use std::collections::HashSet;
use std::sync::Arc;

use rayon::prelude::*;

use crate::distill::dedup::pattern::Pattern;
use crate::distill::entry::EntryIds;
use crate::distill::passages::stage::Passages;
use crate::distill::passages::twins;
use crate::engine::flow::{Engine, Feed, Map, Recorder};
use crate::engine::record::Id;
use crate::error::Result;
use crate::model::{Embedder, Embedding, Order};
use crate::source::Episode;

/// Some of the texts, each by its position, with the components of its embedding.
pub(crate) type Delivery = Vec<(usize, Vec<u8>)>;

/// Gives the deliveries for an order's texts as they arrive. A text that is left out is embedded here.
pub(crate) type RemoteEmbed =
    Arc<dyn Fn(Order, Arc<[String]>) -> Box<dyn Iterator<Item = Result<Delivery>>> + Send + Sync>;

/// The passages of the feed's partitions from `start` on that have no recording, each once.
fn missing(
    engine: &Engine,
    feed: &dyn Feed,
    start: usize,
    embedder: &Embedder,
    recorder: &Recorder,
    passages: &Passages,
) -> Result<Vec<String>> {
    let mut seen = HashSet::new();
    let mut missing = Vec::new();
    for position in start..feed.partitions().len() {
        let ids: Vec<Id> = EntryIds::all_in(&feed.inputs(position)?).map(|entry| entry.episode).collect();
        let episodes = engine.store.get_all::<Episode>(&ids)?;
        let found: Vec<_> = engine.pool.install(|| {
            twins::pair(&episodes, passages.narration)
                .par_iter()
                .flat_map_iter(|paired| passages.apply(paired))
                .collect()
        });
        for text in found.iter().map(|passage| passage.embedded_text()) {
            if recorder.recall(embedder, &text)?.is_none() && seen.insert(Pattern::key_of(&text)) {
                missing.push(text);
            }
        }
    }
    Ok(missing)
}

pub(super) fn embed_missing(
    engine: &Engine,
    remote_embed: &RemoteEmbed,
    feed: &dyn Feed,
    start: usize,
    embedder: &Embedder,
    recorder: &Recorder,
    passages: &Passages,
) -> Result<()> {
    let texts: Arc<[String]> = missing(engine, feed, start, embedder, recorder, passages)?.into();
    let mut done = 0;
    if texts.is_empty() {
        return Ok(());
    }
    for delivery in remote_embed(embedder.order(), Arc::clone(&texts)) {
        for (text, components) in
            delivery?.into_iter().filter_map(|(at, components)| Some((texts.get(at)?, components)))
        {
            recorder.record(embedder, text, Embedding::from_bytes(components))?;
            done += 1;
        }
        engine.store.commit()?;
        engine.events.progress("embed on Ray", done, texts.len() as u64);
    }
    Ok(())
}

/// What a worker on another machine embeds with.
#[cfg(feature = "python")]
pub(crate) struct Worker(Embedder);

#[cfg(feature = "python")]
impl Worker {
    /// `order` is the JSON of the driver's [`Order`].
    pub fn new(order: &str) -> Result<Self> {
        let unreadable =
            |cause| crate::error::Error::model(format!("a worker cannot read the driver's order: {cause}"));
        Embedder::for_order(serde_json::from_str(order).map_err(unreadable)?).map(Self)
    }

    /// The embedding's components, or `None` where the model fails on this text.
    pub fn embed(&self, text: &String) -> Result<Option<Vec<u8>>> {
        use crate::engine::flow::{CallError, Model};
        match self.0.call(text) {
            Ok(embedding) => Ok(Some(embedding.vector().as_bytes().to_vec())),
            Err(CallError::Failed(_)) => Ok(None),
            Err(CallError::Fatal(error)) => Err(error),
        }
    }
}
