//! A claim is a sentence by the model with the evidence that it cites. Code checks each one.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::engine::record::Body;
use crate::text::credentials;
use crate::text::words::words;

const MAX_CLAIM_CHARS: usize = 300;
const MIN_CLAIM_WORDS: usize = 3;
const MAX_CITES: usize = 8;
/// Fewer words than this in quotation marks name a term and quote nothing.
const MIN_QUOTATION_WORDS: usize = 3;

/// What passed in one reply, and how much did not.
#[derive(Serialize, Deserialize)]
pub(crate) struct Checked<T> {
    pub kept: Vec<T>,
    pub dropped: u64,
}

impl<T: Serialize + DeserializeOwned + Send + Sync + 'static> Body for Checked<T> {
    const KIND: &'static str = "claims";
}

impl<T> Checked<T> {
    pub fn of(claims: &Value, check: impl FnMut(&Value) -> Option<T>) -> Self {
        let all = claims.as_array().map_or(&[][..], Vec::as_slice);
        let kept: Vec<T> = all.iter().filter_map(check).collect();
        Self { dropped: (all.len() - kept.len()) as u64, kept }
    }
}

pub(crate) struct Claim {
    pub text: String,
    /// Positions in the evidence.
    pub cites: Vec<usize>,
}

/// An object whose properties are all required, in the order given.
pub(crate) fn object_schema(properties: Value) -> Value {
    let required: Vec<_> = properties.as_object().into_iter().flat_map(|fields| fields.keys()).collect();
    json!({"type": "object", "required": required, "additionalProperties": false, "properties": properties})
}

pub(crate) fn number_schema(evidence: usize) -> Value {
    json!({"type": "integer", "minimum": 1, "maximum": evidence})
}

/// A list of claims. `cites` comes before `text`, so that the model chooses its evidence before it writes.
pub(crate) fn schema(
    evidence: usize,
    count: std::ops::RangeInclusive<usize>,
    extra: Option<(&str, Value)>,
) -> Value {
    let mut claim = json!({"cites": {
        "type": "array", "items": number_schema(evidence), "minItems": 1, "maxItems": evidence.min(MAX_CITES),
    }});
    if let Some((name, schema)) = extra {
        claim[name] = schema;
    }
    claim["text"] = json!({"type": "string", "minLength": 12, "maxLength": MAX_CLAIM_CHARS});
    json!({"type": "array", "items": object_schema(claim), "minItems": count.start(), "maxItems": count.end()})
}

/// The position that a number from the model stands for, if it is one that it was given.
pub(crate) fn position(number: &Value, evidence: usize) -> Option<usize> {
    let number = number.as_u64().or_else(|| number.as_str()?.trim_matches(['[', ']', ' ']).parse().ok())?;
    (1..=evidence as u64).contains(&number).then(|| number as usize - 1)
}

/// The claim, if it cites only what was given, quotes only what it cites, and is a whole, safe sentence.
pub(crate) fn check(claim: &Value, evidence: &[&str]) -> Option<Claim> {
    let text = claim["text"].as_str()?.trim();
    let mut cites: Vec<usize> = claim["cites"]
        .as_array()?
        .iter()
        .map(|number| position(number, evidence.len()))
        .collect::<Option<_>>()?;
    cites.sort_unstable();
    cites.dedup();
    let stands_in_evidence = |quotation: &str| {
        let quoted = words(quotation);
        quoted.is_empty()
            || cites.iter().any(|at| words(evidence[*at]).windows(quoted.len()).any(|run| run == quoted))
    };
    let inline = text
        .split(['"', '“', '”'])
        .skip(1)
        .step_by(2)
        .filter(|quotation| words(quotation).len() >= MIN_QUOTATION_WORDS);
    let quotes_hold = inline.chain(claim["quote"].as_str()).all(stands_in_evidence);
    // A text that fills its limit was stopped there by the schema.
    let whole = text.chars().count() < MAX_CLAIM_CHARS - 1 && words(text).len() >= MIN_CLAIM_WORDS;
    let safe = !credentials::taints(text) && !text.contains(credentials::MASK);
    (!cites.is_empty() && quotes_hold && whole && safe).then(|| Claim { text: text.to_owned(), cites })
}
