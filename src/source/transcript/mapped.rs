//! Any other JSONL, by the `fields` of its `[[source]]`.

use serde_json::Value;

use super::injected::user_turns;
use super::turn::{Line, Turn, texts};
use crate::home::sources::Mapping;
use crate::source::episode::{Origin, TIME_KEYS};
use crate::source::json;

pub(super) const VERSION: u32 = 3;

pub(in crate::source) fn read(mapping: &Mapping, line: &Value) -> Line {
    let Some(content) = json::at_path(line, &mapping.text) else {
        return Line::Broken(format!("it has no `{}`, which source.fields.text names", mapping.text));
    };
    let said = |origin| Turn::said(origin, texts(content).join("\n\n"));
    let speaker =
        mapping.speaker.as_ref().map(|path| json::at_path(line, path).map(json::written).unwrap_or_default());
    let is_among = |names: &[String]| {
        names.iter().any(|name| speaker.as_ref().is_some_and(|who| who.trim().eq_ignore_ascii_case(name)))
    };
    let turns = if speaker.is_none() {
        vec![Turn { kind: "note", ..said(Origin::Own) }]
    } else if is_among(&mapping.operator) {
        user_turns(content, Origin::Operator)
    } else if is_among(&mapping.own) {
        vec![said(Origin::Own)]
    } else {
        vec![said(Origin::External)]
    };
    Line::of(
        mapping.time.as_ref().map_or_else(|| json::field(line, &TIME_KEYS), |path| json::at_path(line, path)),
        turns,
    )
}
