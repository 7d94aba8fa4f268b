//! Hashes, and ids that know which kind of record they name.

use std::cmp::Ordering;
use std::collections::BTreeSet;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::marker::PhantomData;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::error::Error;

/// Up to this many bytes, copying the parts together costs less than hashing them piece by piece.
const SHORT_INPUT: usize = 256 << 10;

/// A BLAKE3 hash, written as 64 hex digits.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Id([u8; 32]);

/// That of the bytes. The first eight nearly always decide, in one instruction.
impl Ord for Id {
    fn cmp(&self, other: &Self) -> Ordering {
        self.leading_bits().cmp(&other.leading_bits()).then_with(|| self.0.cmp(&other.0))
    }
}

impl PartialOrd for Id {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Hash for Id {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.leading_bits());
    }
}

impl Id {
    /// The hash of `parts`, distinct for each `domain` and each way of dividing the bytes.
    pub fn derive(domain: &str, parts: &[&[u8]]) -> Self {
        let all = || [domain.as_bytes()].into_iter().chain(parts.iter().copied());
        let length: usize = all().map(|part| 8 + part.len()).sum();
        if length > SHORT_INPUT {
            let mut hasher = blake3::Hasher::new();
            all().for_each(|part| _ = hasher.update(&(part.len() as u64).to_le_bytes()).update(part));
            return Self(hasher.finalize().into());
        }
        let mut joined = Vec::with_capacity(length);
        for part in all() {
            joined.extend_from_slice(&(part.len() as u64).to_le_bytes());
            joined.extend_from_slice(part);
        }
        Self(blake3::hash(&joined).into())
    }

    pub(crate) fn from_bytes(bytes: [u8; 32]) -> Self {
        Self(bytes)
    }

    pub(crate) fn of_ids<'a>(domain: &str, ids: impl IntoIterator<Item = &'a Id>) -> Self {
        Self::derive(domain, &[&concatenate(ids)])
    }

    /// The hash's bytes.
    pub fn as_bytes(&self) -> &[u8; 32] {
        &self.0
    }

    /// The first twelve hex digits, which commands accept in place of the whole.
    pub fn short(&self) -> String {
        hex::encode(&self.0[..6])
    }

    pub(crate) fn leading_bits(&self) -> u64 {
        u64::from_be_bytes(self.0.as_chunks().0[0])
    }

    /// Adds a member to the digest of a set, which is the same in any order of adding.
    pub(crate) fn add_member(&mut self, member: Id) {
        let mut carry = 0;
        for (sum, byte) in self.0.iter_mut().zip(member.0) {
            carry += u16::from(*sum) + u16::from(byte);
            *sum = carry as u8;
            carry >>= 8;
        }
    }
}

pub(super) fn concatenate<'a>(ids: impl IntoIterator<Item = &'a Id>) -> Vec<u8> {
    let ids = ids.into_iter();
    let bytes = Vec::with_capacity(32 * ids.size_hint().0);
    ids.fold(bytes, |mut bytes, id| {
        bytes.extend_from_slice(&id.0);
        bytes
    })
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&hex::encode(self.0))
    }
}

impl fmt::Debug for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl FromStr for Id {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let mut bytes = [0; 32];
        hex::decode_to_slice(text, &mut bytes)
            .map_err(|_| Error::invalid(format!("`{text}` is not a hash of 64 hex digits")))?;
        Ok(Self(bytes))
    }
}

impl Serialize for Id {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() {
            serializer.collect_str(self)
        } else {
            serializer.serialize_bytes(&self.0)
        }
    }
}

impl<'de> Deserialize<'de> for Id {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        if deserializer.is_human_readable() {
            String::deserialize(deserializer)?.parse().map_err(de::Error::custom)
        } else {
            serde_bytes::ByteArray::<32>::deserialize(deserializer).map(|bytes| Self(bytes.into_array()))
        }
    }
}

/// The id of a record whose body is a `T`.
#[derive(Serialize, Deserialize)]
#[serde(transparent, bound = "")]
pub(crate) struct Ref<T> {
    id: Id,
    #[serde(skip)]
    body: PhantomData<fn() -> T>,
}

impl<T> Ref<T> {
    /// The store checks the kind when the record is read.
    pub fn assume(id: Id) -> Self {
        Self { id, body: PhantomData }
    }

    pub fn id(self) -> Id {
        self.id
    }
}

impl<T> Clone for Ref<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Ref<T> {}

impl<T> PartialEq for Ref<T> {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

impl<T> Eq for Ref<T> {}

impl<T> fmt::Debug for Ref<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.id.fmt(f)
    }
}

/// The first hex digits of an id, as a person types them.
pub(crate) struct Prefix(String);

impl Prefix {
    const SHORTEST: usize = 4;

    pub fn parse(text: &str) -> Option<Self> {
        let fits = (Self::SHORTEST..=64).contains(&text.len()) && text.bytes().all(|b| b.is_ascii_hexdigit());
        fits.then(|| Self(text.to_ascii_lowercase()))
    }

    /// The one of `ids` that begins with `text`. `what` names their kind, and `hint` says where they are listed.
    pub fn pick(text: &str, what: &str, ids: impl IntoIterator<Item = Id>, hint: &str) -> Result<Id, Error> {
        let prefix = Self::parse(text);
        let found: BTreeSet<Id> =
            ids.into_iter().filter(|id| prefix.as_ref().is_some_and(|prefix| prefix.matches(id))).collect();
        match (found.first(), found.len()) {
            (Some(id), 1) => Ok(*id),
            _ if prefix.is_none() => {
                Err(Error::not_found(format!("`{text}` names no {what}: an id is 4 to 64 hex digits"))
                    .with_hint(hint))
            }
            (None, _) => {
                Err(Error::not_found(format!("no {what} has an id that begins with `{text}`"))
                    .with_hint(hint))
            }
            _ => {
                let some: Vec<_> = found.iter().take(5).map(Id::short).collect();
                Err(Error::invalid(format!("`{text}` is ambiguous: it begins {}", some.join(", ")))
                    .with_hint("give more digits"))
            }
        }
    }

    pub fn matches(&self, id: &Id) -> bool {
        id.to_string().starts_with(&self.0)
    }

    /// The range in which the leading bits of every match lie.
    pub fn leading_bits(&self) -> (u64, u64) {
        let digits = &self.0[..self.0.len().min(16)];
        let padded =
            |fill: &str| u64::from_str_radix(&(digits.to_owned() + &fill.repeat(16 - digits.len())), 16);
        (padded("0").unwrap_or(0), padded("f").unwrap_or(u64::MAX))
    }
}
