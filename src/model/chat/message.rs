//! What is sent to a chat model, and what is recorded of its answer.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::engine::record::{Body, Id};

/// An estimate that errs on the high side: prose packs into tokens, and digits, marks and other scripts do not.
pub(crate) fn tokens_at_most(text: &str) -> usize {
    let prose = text.bytes().filter(|byte| byte.is_ascii_alphabetic() || *byte == b' ').count();
    (prose * 2).div_ceil(7) + text.len() - prose
}

#[derive(Clone, Serialize)]
pub(crate) struct Request {
    pub system: String,
    pub user: String,
    /// The JSON Schema of the reply, as text, since the order of its properties steers the model.
    pub schema: String,
    /// The hash of each text of evidence, by which a purge finds the reply.
    pub about: Vec<Id>,
    /// Raised to ask afresh where a recorded reply was of no use.
    pub attempt: u32,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Reply {
    /// The JSON object in the model's answer.
    pub json: String,
    pub about: Vec<Id>,
}

impl Body for Reply {
    const KIND: &'static str = "reply";
    const IRREPLACEABLE: bool = true;
}

impl Reply {
    pub fn value(&self) -> Value {
        serde_json::from_str(&self.json).unwrap_or_default()
    }
}
