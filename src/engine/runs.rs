//! The runs of an embedded store.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::events::EventFeed;
use super::flow::{Checkpoint, Declared, Engine, Graph, Recording, StageKind};
use super::record::{Body, Id, Item, Ref};
use super::store::{Slot, Store};
use crate::error::{Error, Result};

/// What a run did.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Run {
    /// Names the run in this store.
    pub id: Id,
    /// The hash of every stage's output. The same events, partitions, stages and answers give it in any store.
    pub root: Id,
    /// By stage, the inputs that it worked on and did not remember. For a model, those are its calls.
    pub work: BTreeMap<String, u64>,
    /// Why each model call that failed did. The run lacks its input, and the next one asks again.
    pub failures: Vec<String>,
}

/// What a replay found.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Replay {
    /// Whether every stage gave what it gave in the run.
    pub matches: bool,
    /// The root that the replay computed.
    pub root: Id,
    /// The first partition, and the first stage in it, whose output differs.
    pub divergence: Option<(String, String)>,
    /// The stages that were not computed again, because the graph has another version of each or none, or cannot give
    /// it its inputs. Their stored outputs were checked and handed on.
    pub from_record: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct StoredRun {
    graph: Declared,
    last: Option<Ref<Checkpoint>>,
    /// The model calls that failed.
    failed: Vec<Id>,
}

impl Body for StoredRun {
    const KIND: &'static str = "stillhouse.run";
}

/// Each run once, the one made most recently last.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct RunList(pub Vec<Id>);

impl Slot for RunList {
    const NAME: &'static str = "graph-runs";
}

impl StoredRun {
    pub fn named(store: &Store, id: Id) -> Result<Item<Self>> {
        let record = store.find(id)?.filter(|record| record.is::<Self>());
        let missing =
            || Error::not_found(format!("the store has no run {id}")).with_hint("`Store::runs` lists them");
        record.ok_or_else(missing)?.decode()
    }

    fn check_stage(&self, name: &str, kinds: &[StageKind], what: &str) -> Result<()> {
        let fitting = self.graph.stages.iter().filter(|stage| kinds.contains(&stage.kind));
        let names = Vec::from_iter(fitting.map(|stage| stage.spec.name.as_str()));
        if names.contains(&name) {
            return Ok(());
        }
        let hint =
            if names.is_empty() { "it has none".to_owned() } else { format!("it has {}", names.join(", ")) };
        Err(Error::not_found(format!("the run has no {what} named `{name}`")).with_hint(hint))
    }

    pub fn outputs<T: Body>(&self, store: &Store, stage: &str) -> Result<Vec<Item<T>>> {
        self.check_stage(stage, &[StageKind::Map, StageKind::Fold], "map or fold")?;
        let partitions = Checkpoint::chain(store, self.last)?.into_iter();
        Ok(partitions.map(|partition| partition.outputs(store, stage)).collect::<Result<Vec<_>>>()?.concat())
    }

    pub fn table<R: Body>(&self, store: &Store, stage: &str) -> Result<BTreeMap<Id, Item<R>>> {
        self.check_stage(stage, &[StageKind::Fold], "fold")?;
        let versions =
            self.last.map(|last| store.get(last)?.table(store, stage)).transpose()?.unwrap_or_default();
        let rows = store.get_all(&Vec::from_iter(versions.values().copied()))?;
        Ok(versions.into_keys().zip(rows).collect())
    }

    pub fn replay(&self, engine: &Engine, graph: &Graph) -> Result<Replay> {
        let chain = Checkpoint::chain(engine.store, self.last)?;
        let recording = Recording { graph: self.graph.clone(), chain: &chain, failed: &self.failed };
        let replayed = engine.replay(graph, recording, None)?;
        let stored_root = chain.last().map_or(Id::default(), |last| last.root);
        Ok(Replay {
            matches: replayed.divergence.is_none() && replayed.root == stored_root,
            root: replayed.root,
            divergence: replayed.divergence,
            from_record: replayed.from_record.into_iter().collect(),
        })
    }
}

pub(super) fn run(engine: &Engine, graph: &Graph) -> Result<Run> {
    let store = engine.store;
    let outcome = engine.run(graph, &EventFeed::new(store, graph.event_kind())?)?;
    let (failed, failures) = outcome.calls.failed.into_iter().unzip();
    let last = outcome.last.as_ref().map(Item::to_ref);
    let id = store
        .put(StoredRun { graph: graph.declared(), last, failed }, Vec::from_iter(last.map(Ref::id)))?
        .id();
    let mut runs: RunList = store.slot()?;
    if runs.0.last() != Some(&id) {
        runs.0.retain(|known| *known != id);
        runs.0.push(id);
        store.set_slot(&runs)?;
    }
    store.commit()?;
    Ok(Run { id, root: outcome.last.map_or(Id::default(), |last| last.root), work: outcome.work, failures })
}
