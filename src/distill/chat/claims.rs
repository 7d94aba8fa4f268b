//! A claim is a sentence by the model with the evidence that it cites. Code checks each one.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::engine::record::Body;
use crate::text::credentials;
use crate::text::phrasing::single_spaced;
use crate::text::words::{content_stems, words};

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

pub(crate) fn cites_schema(evidence: usize, most: usize) -> Value {
    json!({"type": "array", "items": number_schema(evidence), "minItems": 1, "maxItems": evidence.min(most)})
}

pub(crate) fn text_schema() -> Value {
    json!({"type": "string", "minLength": 12, "maxLength": MAX_CLAIM_CHARS})
}

/// A list of claims. `cites` comes before `text`, so that the model chooses its evidence before it writes.
pub(crate) fn schema(
    evidence: usize,
    count: std::ops::RangeInclusive<usize>,
    extra: Option<(&str, Value)>,
) -> Value {
    let mut claim = json!({"cites": cites_schema(evidence, MAX_CITES)});
    if let Some((name, schema)) = extra {
        claim[name] = schema;
    }
    claim["text"] = text_schema();
    json!({"type": "array", "items": object_schema(claim), "minItems": count.start(), "maxItems": count.end()})
}

/// The position that a number from the model stands for, if it is one that it was given.
pub(crate) fn position(number: &Value, evidence: usize) -> Option<usize> {
    let number = number.as_f64().or_else(|| number.as_str()?.trim_matches(['[', ']', ' ']).parse().ok())?;
    (number.fract() == 0.0 && (1.0..=evidence as f64).contains(&number)).then(|| number as usize - 1)
}

/// The positions that a list of numbers stands for, in order, if it has any and each is one that was given.
pub(crate) fn positions(numbers: &Value, evidence: usize) -> Option<Vec<usize>> {
    let mut positions: Vec<usize> =
        numbers.as_array()?.iter().map(|number| position(number, evidence)).collect::<Option<_>>()?;
    positions.sort_unstable();
    positions.dedup();
    (!positions.is_empty()).then_some(positions)
}

/// `text`, if it is a whole, safe sentence that quotes only what is `cited`.
fn sound<'a>(text: &'a Value, cited: &[&str]) -> Option<&'a str> {
    let text = text.as_str()?.trim();
    let stands_in_evidence =
        |quoted: Vec<_>| cited.iter().any(|said| words(said).windows(quoted.len()).any(|run| run == quoted));
    let quotations = text.split(['"', '“', '”']).skip(1).step_by(2).map(words);
    let quotes_hold = quotations.filter(|quoted| quoted.len() >= MIN_QUOTATION_WORDS).all(stands_in_evidence);
    // A text that fills its limit was stopped there by the schema.
    let whole = text.chars().count() < MAX_CLAIM_CHARS - 1 && words(text).len() >= MIN_CLAIM_WORDS;
    let safe = !credentials::taints(text);
    (quotes_hold && whole && safe).then_some(text)
}

/// `text` on one line, if it is a whole, safe sentence that quotes only what is `cited`.
pub(crate) fn sentence(text: &Value, cited: &[&str]) -> Option<String> {
    sound(text, cited).map(|text| single_spaced(&text.replace(char::is_control, " ")))
}

/// Whether `text` takes a word of its subject from what is `cited`, and all its code and addresses from what was
/// `sent`. No code can tell a faithful paraphrase, but this stops a sentence that only borrows a citation.
pub(crate) fn is_grounded(text: &str, cited: &[&str], sent: &[&str]) -> bool {
    let stems = content_stems(text);
    let shares_a_word = cited.iter().any(|said| !content_stems(said).is_disjoint(&stems));
    let code = text.split('`').skip(1).step_by(2);
    let addresses =
        text.split_whitespace().filter(|token| token.contains("://") || token.starts_with("www."));
    let mut particulars = code.chain(addresses).flat_map(words).peekable();
    if particulars.peek().is_none() {
        return shares_a_word;
    }
    let known: std::collections::BTreeSet<_> = sent.iter().flat_map(|said| words(said)).collect();
    shares_a_word && particulars.all(|word| known.contains(&word))
}

/// The claim, if it cites only what was given, quotes only what it cites, and is a whole, safe sentence.
pub(crate) fn check(claim: &Value, evidence: &[&str]) -> Option<Claim> {
    let cites = positions(&claim["cites"], evidence.len())?;
    let cited: Vec<&str> = cites.iter().map(|at| evidence[*at]).collect();
    Some(Claim { text: sound(&claim["text"], &cited)?.to_owned(), cites })
}
