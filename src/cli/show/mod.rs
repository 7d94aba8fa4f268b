//! Results, worded for a person.

pub(super) mod explain;
pub(super) mod gate;
pub(super) mod home;
pub(super) mod learn;

use std::collections::BTreeMap;

use serde::Serialize;

use crate::distill::Class;

/// "12 noise, 30 uncategorized, 1 constitutional".
fn by_class(counts: &BTreeMap<Class, u64>) -> String {
    counts.iter().map(|(class, count)| format!("{count} {}", class.name())).collect::<Vec<_>>().join(", ")
}

/// The name that a unit variant has in JSON.
fn name(value: &impl Serialize) -> String {
    serde_json::json!(value).as_str().unwrap_or_default().to_owned()
}
