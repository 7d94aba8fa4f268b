//! Embeddings for texts outside a run, such as drafts and rules. They are recorded like a run's, and shared with it.

use std::sync::Arc;

use super::graph;
use super::instructions::head::InstructionHead;
use super::instructions::trainer::InstructionTrainer;
use crate::engine::flow::{Recorded, Recorder};
use crate::engine::record::Item;
use crate::error::{Error, Result};
use crate::home::Home;
use crate::model::{Embedder, Embedding, ModelId};
use crate::text::phrasing::abridge;

/// The model is loaded only for a text that has no recording. The caller commits.
pub(crate) struct Embeddings<'a> {
    pub recorder: Recorder<'a>,
    pub model: ModelId,
    embedder: Arc<Embedder>,
}

impl<'a> Embeddings<'a> {
    pub fn new(home: &'a Home) -> Result<Self> {
        let model = graph::model_files(home, &home.settings).identify()?;
        let embedder = graph::embedder(home, &home.settings, &model);
        Ok(Self { recorder: Recorder::new(&home.store), model, embedder })
    }

    /// Does `work`, and meanwhile loads the model.
    pub fn warming_up<T>(&self, work: impl FnOnce() -> T) -> T {
        std::thread::scope(|scope| {
            scope.spawn(|| self.embedder.warm_up());
            work()
        })
    }

    pub fn is_default_model(&self) -> bool {
        self.model == ModelId::pinned()
    }

    pub fn of(&self, text: &str) -> Result<Item<Recorded<Embedding>>> {
        let failed = || Error::model(format!("the embedding model failed on `{}`", abridge(text, 60)));
        self.recorder.ask(&*self.embedder, &text.to_owned())?.ok_or_else(failed)
    }

    pub fn instruction_head(&self) -> Result<Item<Recorded<InstructionHead>>> {
        let trainer = InstructionTrainer {
            embedder: Arc::clone(&self.embedder),
            is_default_model: self.is_default_model(),
        };
        let failed = || Error::model("the embedding model failed on the classifier's examples");
        self.recorder.ask(&trainer, &())?.ok_or_else(failed)
    }
}
