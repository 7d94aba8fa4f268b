//! Immutable records, identified by the hash of their kind, body and parents.

pub(crate) mod codec;
mod id;

use std::ops::Deref;
use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::error::{Error, ErrorKind, Result};

pub use id::Id;
pub(crate) use id::{Prefix, Ref};

/// A value that can be stored as a record.
///
/// Its id depends on its serde field names and values, not on their order or on the type's name.
pub trait Body: Serialize + DeserializeOwned + Send + Sync + 'static {
    /// The name under which records of this type are stored and shown.
    const KIND: &'static str;

    /// Whether the record can be neither recomputed nor read again, so that the ledger keeps a copy.
    const IRREPLACEABLE: bool = false;
}

/// A record as the store holds it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Record {
    pub id: Id,
    pub kind: String,
    pub parents: Vec<Id>,
    /// Further hashes under which the record can be found.
    pub tags: Vec<Id>,
    pub irreplaceable: bool,
    /// A purge has struck words from the body, so its hash is in the purge's receipt and is no longer the id.
    pub redacted: bool,
    /// `None` once purged.
    #[serde(with = "serde_bytes")]
    pub body: Option<Vec<u8>>,
}

impl Record {
    fn hash(kind: &str, body: &[u8], parents: &[Id]) -> Id {
        Id::derive("record", &[kind.as_bytes(), body, &id::concatenate(parents)])
    }

    /// Fails unless the id is the hash of the rest. A purged record has nothing to check.
    pub fn check(&self) -> Result<()> {
        match &self.body {
            Some(body) if !self.redacted && Self::hash(&self.kind, body, &self.parents) != self.id => {
                Err(Error::damaged(format!("{} {} does not match its hash", self.kind, self.id.short())))
            }
            _ => Ok(()),
        }
    }

    pub fn is<T: Body>(&self) -> bool {
        self.kind == T::KIND
    }

    #[must_use]
    pub fn tagged(mut self, tag: Id) -> Self {
        self.tags.push(tag);
        self
    }

    pub fn decode<T: Body>(&self) -> Result<Item<T>> {
        let name = || format!("{} {}", self.kind, self.id.short());
        if !self.is::<T>() {
            return Err(Error::invalid(format!("{} is not of the kind {}", name(), T::KIND)));
        }
        // Only a purge's receipt vouches for a struck body, and a purge strikes no other kind.
        if self.redacted && !T::IRREPLACEABLE {
            return Err(Error::damaged(format!("{} does not match its hash", name())));
        }
        let body = self
            .body
            .as_ref()
            .ok_or_else(|| Error::new(ErrorKind::NotFound, format!("{} was purged", name())))?;
        Ok(Item(Arc::new(Linked { id: self.id, parents: self.parents.clone(), value: codec::decode(body)? })))
    }

    /// The body as a tree, whatever its type.
    pub fn tree(&self) -> Result<Option<codec::Tree>> {
        self.body.as_deref().map(codec::unpack).transpose()
    }
}

/// A record's value with its id and parents. Cheap to clone; only the engine makes one.
#[derive(Debug)]
pub struct Item<T>(Arc<Linked<T>>);

#[derive(Debug)]
struct Linked<T> {
    id: Id,
    parents: Vec<Id>,
    value: T,
}

impl<T> Item<T> {
    /// The hash of the record's kind, body and parents.
    pub fn id(&self) -> Id {
        self.0.id
    }

    /// The records that this one was made from.
    pub fn parents(&self) -> &[Id] {
        &self.0.parents
    }

    /// For a value that the record `id` stands for without holding it.
    pub(crate) fn assume(id: Id, value: T) -> Self {
        Self(Arc::new(Linked { id, parents: Vec::new(), value }))
    }

    pub(crate) fn to_ref(&self) -> Ref<T> {
        Ref::assume(self.0.id)
    }
}

impl<T: Body> Item<T> {
    /// Hashes `value`, giving it both in the form that code reads and in the form that is stored.
    pub(crate) fn seal(value: T, parents: Vec<Id>) -> Result<(Self, Record)> {
        let body = codec::encode(&value)?;
        let id = Record::hash(T::KIND, &body, &parents);
        let record = Record {
            id,
            kind: T::KIND.to_owned(),
            parents: parents.clone(),
            tags: Vec::new(),
            irreplaceable: T::IRREPLACEABLE,
            redacted: false,
            body: Some(body),
        };
        Ok((Self(Arc::new(Linked { id, parents, value })), record))
    }
}

impl<T> Clone for Item<T> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}

impl<T> Deref for Item<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0.value
    }
}
