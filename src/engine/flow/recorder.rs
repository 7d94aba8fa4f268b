//! Models, and the recordings of their answers, by which each request is asked only once.

use std::collections::BTreeMap;
use std::ops::Deref;
use std::sync::{Mutex, MutexGuard, PoisonError};

use serde::{Deserialize, Serialize};

use super::spec::Spec;
use crate::engine::record::{Body, Id, Item, Record, codec};
use crate::engine::store::Store;
use crate::error::{Error, Result};

/// Something whose answers cost much or cannot be reproduced. Each request is asked once, ever.
pub trait Model: Send + Sync + 'static {
    /// What it is asked.
    type Request: Serialize + Send + Sync;
    /// What it answers.
    type Answer: Body;

    /// The model's identity. Answers are recorded under this and the request.
    fn spec(&self) -> Spec;

    /// Called from several threads at once, and never in a replay.
    fn call(&self, request: &Self::Request) -> Result<Self::Answer, CallError>;
}

/// Why a model gave no answer.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum CallError {
    /// This request failed. The run goes on without it, and the next run asks again.
    #[error("{0}")]
    Failed(String),
    /// No request can succeed. The run stops and keeps the answers that it has.
    #[error(transparent)]
    Fatal(#[from] Error),
}

/// A model's answer as it is stored. It dereferences to the answer.
#[derive(Debug, Serialize, Deserialize)]
pub struct Recorded<T> {
    call: Id,
    answer: T,
}

impl<T: Body> Body for Recorded<T> {
    const KIND: &'static str = T::KIND;
    const IRREPLACEABLE: bool = T::IRREPLACEABLE;
}

impl<T> Deref for Recorded<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.answer
    }
}

type Answer<M> = Item<Recorded<<M as Model>::Answer>>;

/// What happened to a run's model calls.
#[derive(Default)]
pub(crate) struct Calls {
    /// Calls made, by model name.
    pub made: BTreeMap<String, u64>,
    /// The cause of each failure, by call.
    pub failed: BTreeMap<Id, String>,
    /// In a recomputing replay: the recorded answer and the new one, by call.
    pub recomputed: BTreeMap<Id, (Record, Record)>,
}

impl Calls {
    pub fn add(&mut self, other: Self) {
        for (model, calls) in other.made {
            *self.made.entry(model).or_default() += calls;
        }
        self.failed.extend(other.failed);
        self.recomputed.extend(other.recomputed);
    }
}

/// Answers from the recordings, and asks the model only where there is none.
pub(crate) struct Recorder<'a> {
    pub(super) store: &'a Store,
    replaying: bool,
    /// The model that a replay asks again.
    recompute: Option<String>,
    calls: Mutex<Calls>,
}

impl<'a> Recorder<'a> {
    pub fn new(store: &'a Store) -> Self {
        Self { store, replaying: false, recompute: None, calls: Mutex::default() }
    }

    /// Calls that failed in the run fail again, whatever has been recorded since.
    pub(super) fn replaying(store: &'a Store, failed: &[Id], recompute: Option<String>) -> Self {
        let failed = failed.iter().map(|call| (*call, String::new())).collect();
        Self { store, replaying: true, recompute, calls: Mutex::new(Calls { failed, ..Calls::default() }) }
    }

    fn calls(&self) -> MutexGuard<'_, Calls> {
        self.calls.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn finish(&self) -> Calls {
        std::mem::take(&mut self.calls())
    }

    pub fn call_id(model: &Spec, request: &impl Serialize) -> Result<Id> {
        Ok(Id::derive("call", &[model.fingerprint().as_bytes(), &codec::encode(request)?]))
    }

    /// `None` where the call failed.
    pub fn ask<M: Model>(&self, model: &M, request: &M::Request) -> Result<Option<Answer<M>>> {
        let spec = model.spec();
        Ok(self.answer(model, &spec.name, Self::call_id(&spec, request)?, request)?.0)
    }

    /// The recorded answer, without asking.
    pub fn recall<M: Model>(&self, model: &M, request: &M::Request) -> Result<Option<Answer<M>>> {
        self.recall_call::<M>(Self::call_id(&model.spec(), request)?)
    }

    pub(super) fn recall_call<M: Model>(&self, call: Id) -> Result<Option<Answer<M>>> {
        if self.calls().failed.contains_key(&call) { Ok(None) } else { self.store.latest(call) }
    }

    /// Records an answer that the model gave elsewhere.
    pub fn record<M: Model>(&self, model: &M, request: &M::Request, answer: M::Answer) -> Result<()> {
        let spec = model.spec();
        let call = Self::call_id(&spec, request)?;
        self.store.insert(Item::seal(Recorded { call, answer }, Vec::new())?.1.tagged(call))?;
        *self.calls().made.entry(spec.name).or_default() += 1;
        Ok(())
    }

    /// Also says whether the model was called.
    pub(super) fn answer<M: Model>(
        &self,
        model: &M,
        name: &str,
        call: Id,
        request: &M::Request,
    ) -> Result<(Option<Answer<M>>, bool)> {
        if self.calls().failed.contains_key(&call) {
            return Ok((None, false));
        }
        if let Some((_, fresh)) = self.calls().recomputed.get(&call) {
            return Ok((Some(fresh.decode()?), false));
        }
        let recorded: Option<Answer<M>> = self.store.latest(call)?;
        if recorded.is_some() && self.recompute.as_deref() != Some(name) {
            return Ok((recorded, false));
        }
        if recorded.is_none() && self.replaying {
            return Err(Error::not_found(format!(
                "the store has no recorded answer of `{name}` for call {}",
                call.short()
            )));
        }

        let answer = model.call(request);
        *self.calls().made.entry(name.to_owned()).or_default() += 1;
        let (item, record) = match answer {
            Ok(answer) => Item::seal(Recorded { call, answer }, Vec::new())?,
            Err(CallError::Fatal(error)) => return Err(error),
            Err(CallError::Failed(cause)) => {
                self.calls().failed.insert(call, cause);
                return Ok((None, true));
            }
        };
        if let Some(recorded) = recorded {
            let old = self.store.record(recorded.id())?;
            self.calls().recomputed.insert(call, (old, record));
        } else {
            self.store.insert_missing(record.tagged(call))?;
            if M::Answer::IRREPLACEABLE { self.store.commit()? } else { self.store.commit_if_due()? }
        }
        Ok((Some(item), true))
    }
}
