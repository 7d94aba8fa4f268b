//! What is sent to a chat model, and what is recorded of its answer.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::engine::record::{Body, Id};

/// Opens each request that goes to a program or a file. An agent may keep a transcript of it, and the readers know
/// by these words that nobody typed it.
pub(crate) const OPENING: &str = "This is a request from Stillhouse.";
pub(super) const MAX_REPLY_BYTES: u64 = 16 << 20;
pub(super) const TEMPERATURE: f64 = 0.2;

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
    /// The id of each episode, or the hash of each text of evidence, by which a purge finds the reply.
    pub about: Vec<Id>,
    /// Raised to ask afresh where a recorded reply was of no use.
    pub attempt: u32,
    /// The name of its prompt, which its file is named after.
    #[serde(skip)]
    pub task: &'static str,
}

impl Request {
    pub(super) fn messages(&self) -> Value {
        json!([{"role": "system", "content": self.system}, {"role": "user", "content": self.user}])
    }

    /// As one text, for what takes no roles. `delivery` says where the reply goes.
    pub(super) fn whole(&self, delivery: &str) -> String {
        format!("{OPENING} It is complete in itself.{delivery}\n\n{}\n\n{}\n", self.system, self.user)
    }

    /// None at first, so that a call that failed need not fail in the same way again.
    pub(super) fn seed(&self) -> Option<u32> {
        Some(self.attempt).filter(|attempt| *attempt > 0)
    }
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
