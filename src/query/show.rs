//! One record of any kind, with the records that it names and that name it.

use serde::Serialize;
use serde_json::Value;

use super::lineage::reference::{self, Target};
use crate::distill::Pattern;
use crate::engine::record::Id;
use crate::error::{Error, Result};
use crate::gate::Decided;
use crate::gate::decision::Decision;
use crate::home::Home;
use crate::source::Episode;
use crate::source::locate::{Location, Locator};
use crate::text::credentials;

#[derive(Serialize)]
pub(crate) struct Shown {
    pub id: Id,
    pub kind: String,
    /// `None` once purged.
    pub body: Option<Value>,
    pub parents: Vec<Id>,
    pub children: Vec<Related>,
    /// For an episode.
    pub locations: Vec<Location>,
}

#[derive(Serialize)]
pub(crate) struct Related {
    pub id: Id,
    pub kind: String,
}

pub(crate) fn show(home: &Home, name: &str) -> Result<Shown> {
    let record = match reference::resolve(home, name)? {
        Target::Record(record) => record,
        Target::Layer(document, _) => home.store.record(document.id())?,
        Target::Own(file, _) => {
            return Err(Error::invalid(format!("{} is your own file, and no record", file.path))
                .with_hint("`stillhouse trace` and `stillhouse audit` take it"));
        }
        Target::Rows(_) => {
            return Err(Error::invalid("knowledge.json holds many records")
                .with_hint("give the id under a row's `provenance`"));
        }
    };
    let mut body = record.tree()?.map(|tree| tree.to_json());
    let mut locations = Vec::new();
    if record.body.is_some() && record.is::<Episode>() {
        body = serde_json::from_str(record.decode::<Episode>()?.json()).ok();
        locations = Locator::new(home)?.all(record.id)?;
    } else if record.body.is_some() && record.is::<Pattern>() {
        body = serde_json::to_value(&*record.decode::<Pattern>()?).ok();
    } else if record.body.is_some() && record.is::<Decision>() {
        body = serde_json::to_value(Decided::of(&record.decode()?)).ok();
    }
    body.iter_mut().for_each(credentials::mask_json);
    let children = home
        .store
        .children(record.id)?
        .into_iter()
        .map(|child| Related { id: child.id, kind: child.kind })
        .collect();
    Ok(Shown { id: record.id, kind: record.kind, body, parents: record.parents, children, locations })
}
