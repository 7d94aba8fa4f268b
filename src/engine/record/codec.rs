//! The canonical encoding of bodies, and the only module that names bincode.
//!
//! A body is first reduced to a [`Tree`], whose maps are sorted by key, and the tree is written with
//! bincode. So its bytes depend on neither type names nor field order, and any record can be shown
//! and checked without its Rust type. `docs/store-format.md` specifies the bytes.

use bincode::Options;
use ciborium::Value;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

use crate::error::{Error, Result};

/// Bounds what a damaged length can make the decoder allocate.
pub(crate) const MAX_ENCODED_BYTES: usize = 1 << 30;

fn options() -> impl Options {
    bincode::DefaultOptions::new().with_limit(MAX_ENCODED_BYTES as u64)
}

/// Plain bincode, for the store's own containers. These bytes are never part of an id.
pub(crate) fn pack<T: Serialize>(value: &T) -> Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(256);
    // Without a limit, which would have bincode walk the value twice.
    bincode::DefaultOptions::new()
        .serialize_into(&mut bytes, value)
        .map_err(|cause| Error::invalid(format!("cannot encode a record: {cause}")))?;
    if bytes.len() > MAX_ENCODED_BYTES {
        return Err(Error::invalid("cannot encode a record: it is larger than the limit of 1 GiB"));
    }
    Ok(bytes)
}

pub(crate) fn unpack<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    options()
        .deserialize(bytes)
        .map_err(|cause| Error::damaged(format!("a value cannot be decoded ({cause})")))
}

/// The canonical bytes of `value`.
pub(crate) fn encode<T: Serialize>(value: &T) -> Result<Vec<u8>> {
    let tree = Value::serialized(value).map_err(|cause| cause.to_string()).and_then(Tree::try_from);
    pack(&tree.map_err(|cause| Error::invalid(format!("cannot encode a record: {cause}")))?)
}

pub(crate) fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    Value::from(unpack::<Tree>(bytes)?).deserialized().map_err(|cause| {
        Error::invalid(format!("a stored record does not fit the type that reads it: {cause}"))
            .with_hint("if a custom stage's output type has changed, raise that stage's version")
    })
}

/// The order of the variants is part of the store format.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Tree {
    Null,
    Bool(bool),
    Integer(i128),
    FloatBits(u64),
    Text(String),
    Bytes(#[serde(with = "serde_bytes")] Vec<u8>),
    List(Vec<Tree>),
    Map(Vec<(Tree, Tree)>),
}

impl TryFrom<Value> for Tree {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        Ok(match value {
            Value::Null => Self::Null,
            Value::Bool(flag) => Self::Bool(flag),
            Value::Integer(number) => Self::Integer(number.into()),
            Value::Float(number) => Self::FloatBits(number.to_bits()),
            Value::Text(text) => Self::Text(text),
            Value::Bytes(bytes) => Self::Bytes(bytes),
            Value::Array(items) => {
                Self::List(items.into_iter().map(Self::try_from).collect::<Result<_, _>>()?)
            }
            Value::Map(pairs) => {
                let pair = |(key, value)| Ok((Self::try_from(key)?, Self::try_from(value)?));
                let mut pairs = pairs.into_iter().map(pair).collect::<Result<Vec<_>, String>>()?;
                pairs.sort();
                Self::Map(pairs)
            }
            _ => return Err("integers must fit in 64 bits".into()),
        })
    }
}

impl From<Tree> for Value {
    fn from(tree: Tree) -> Self {
        match tree {
            Tree::Null => Self::Null,
            Tree::Bool(flag) => Self::Bool(flag),
            Tree::Integer(number) => number.into(),
            Tree::FloatBits(bits) => Self::Float(f64::from_bits(bits)),
            Tree::Text(text) => Self::Text(text),
            Tree::Bytes(bytes) => Self::Bytes(bytes),
            Tree::List(items) => Self::Array(items.into_iter().map(Self::from).collect()),
            Tree::Map(pairs) => Self::Map(pairs.into_iter().map(|(k, v)| (k.into(), v.into())).collect()),
        }
    }
}

impl Tree {
    /// JSON for people to read: bytes become hex.
    pub fn to_json(&self) -> Json {
        self.render(false)
    }

    /// JSON from which [`Tree::from_exact_json`] gets the same tree back.
    pub fn to_exact_json(&self) -> Json {
        self.render(true)
    }

    fn render(&self, exact: bool) -> Json {
        match self {
            Self::Null => Json::Null,
            Self::Bool(flag) => json!(flag),
            Self::Integer(number) => serde_json::Number::from_i128(*number).map_or(Json::Null, Json::Number),
            Self::FloatBits(bits) if exact => json!({ "$float": bits }),
            Self::FloatBits(bits) => json!(f64::from_bits(*bits)),
            Self::Text(text) => json!(text),
            Self::Bytes(bytes) if exact => json!({ "$hex": hex::encode(bytes) }),
            Self::Bytes(bytes) => json!(hex::encode(bytes)),
            Self::List(items) => items.iter().map(|item| item.render(exact)).collect(),
            Self::Map(pairs) => {
                let field = |(key, value): &(Tree, Tree)| match key {
                    Self::Text(name) if !name.starts_with('$') => Some((name.clone(), value.render(exact))),
                    _ => None,
                };
                pairs.iter().map(field).collect::<Option<_>>().map(Json::Object).unwrap_or_else(|| {
                    let pairs: Json =
                        pairs.iter().map(|(k, v)| json!([k.render(exact), v.render(exact)])).collect();
                    json!({ "$map": pairs })
                })
            }
        }
    }

    pub fn from_exact_json(json: &Json) -> Option<Self> {
        Some(match json {
            Json::Null => Self::Null,
            Json::Bool(flag) => Self::Bool(*flag),
            Json::Number(number) => Self::Integer(number.as_i128()?),
            Json::String(text) => Self::Text(text.clone()),
            Json::Array(items) => Self::List(items.iter().map(Self::from_exact_json).collect::<Option<_>>()?),
            Json::Object(fields) => match fields.iter().next().map(|(name, value)| (name.as_str(), value)) {
                Some(("$float", bits)) => Self::FloatBits(bits.as_u64()?),
                Some(("$hex", digits)) => Self::Bytes(hex::decode(digits.as_str()?).ok()?),
                Some(("$map", pairs)) => {
                    let pair =
                        |p: &Json| Some((Self::from_exact_json(&p[0])?, Self::from_exact_json(&p[1])?));
                    Self::Map(pairs.as_array()?.iter().map(pair).collect::<Option<_>>()?)
                }
                _ => {
                    let field = |(name, value): (&String, _)| {
                        Some((Self::Text(name.clone()), Self::from_exact_json(value)?))
                    };
                    Self::Map(fields.iter().map(field).collect::<Option<_>>()?)
                }
            },
        })
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    #[derive(Serialize, Deserialize, PartialEq, Debug)]
    struct One {
        size: u32,
        name: String,
    }

    #[derive(Serialize)]
    struct Other {
        #[serde(rename = "name")]
        label: &'static str,
        size: i64,
    }

    #[test]
    fn bytes_are_as_specified_whatever_the_rust_names_and_order() {
        let one = One { size: 3, name: "x".into() };
        let bytes = encode(&one).unwrap();
        assert_eq!(bytes, b"\x07\x02\x04\x04name\x04\x01x\x04\x04size\x02\x06");
        assert_eq!(bytes, encode(&Other { label: "x", size: 3 }).unwrap());
        assert_eq!(decode::<One>(&bytes).unwrap(), one);
    }

    #[test]
    fn exact_json_loses_nothing() {
        let value = (
            BTreeMap::from([(7, serde_bytes::ByteBuf::from([1, 2]))]),
            BTreeMap::from([("$hex", f64::NAN)]),
            BTreeMap::from([("plain", (None::<u8>, -5, u64::MAX, true))]),
        );
        let tree: Tree = unpack(&encode(&value).unwrap()).unwrap();
        let text = tree.to_exact_json().to_string();
        assert_eq!(Tree::from_exact_json(&serde_json::from_str(&text).unwrap()), Some(tree));
    }

    #[test]
    fn a_huge_claimed_length_is_refused() {
        assert!(unpack::<Tree>(b"\x05\xfd\xff\xff\xff\xff\xff\xff\xff\x7f").is_err());
    }
}
