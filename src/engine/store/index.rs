//! Finds the segments that hold an id, a tag or the children of a record.
//!
//! A sled key for each record would cost more than the records. Instead each commit writes one sorted
//! table of postings, and tables of like size are merged. Hashes are uniform, so their leading bits
//! pick a table's page directly. Most lookups are for records that are not there yet, and a table's Bloom
//! filters answer those without a page.

use serde::{Deserialize, Serialize};

use super::cache::Cache;
use super::db::{Batch, Db};
use super::segment::Segment;
use crate::engine::record::{Id, Record};
use crate::error::Result;

const POSTINGS_PER_PAGE: usize = 1024;
const POSTING_BYTES: usize = 12;
const TABLES_PER_MERGE: usize = 4;
/// Tables are not merged beyond this, which bounds the memory and the time of a commit.
const MAX_MERGED_POSTINGS: u64 = 4 << 20;
const FILTER_WORDS_PER_PAGE: usize = 1024;
/// Sixteen bits for each posting let about one lookup in two hundred through.
const KEYS_PER_FILTER_WORD: usize = 4;
const SEGMENT_BITS: u32 = 30;

/// The way in which a hash belongs to a record.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Role {
    Own = 0,
    Tag = 1,
    Parent = 2,
}

impl Role {
    pub const ALL: [Self; 3] = [Self::Own, Self::Tag, Self::Parent];

    pub fn hashes(self, record: &Record) -> &[Id] {
        match self {
            Self::Own => std::slice::from_ref(&record.id),
            Self::Tag => &record.tags,
            Self::Parent => &record.parents,
        }
    }
}

/// A hash's leading bits, then its role and segment.
pub(super) type Posting = (u64, u32);

/// Sorted, each once.
pub(super) fn postings(number: u32, segment: &Segment) -> Vec<Posting> {
    let mut postings = Vec::new();
    for role in Role::ALL {
        let hashes = segment.records.iter().flat_map(|record| role.hashes(record));
        postings.extend(hashes.map(|hash| (hash.leading_bits(), (role as u32) << SEGMENT_BITS | number)));
    }
    postings.sort_unstable();
    postings.dedup();
    postings
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Table {
    /// The commit that wrote it.
    name: u64,
    postings: u64,
    page_bits: u32,
    /// For each role, its filter has two to this power of words.
    filter_bits: [u32; 3],
}

fn hashes(postings: &[Posting], role: Role) -> impl Iterator<Item = u64> {
    postings.iter().filter(move |(_, place)| place >> SEGMENT_BITS == role as u32).map(|(bits, _)| *bits)
}

impl Table {
    fn page_of(&self, bits: u64) -> u32 {
        bits.checked_shr(64 - self.page_bits).unwrap_or(0) as u32
    }

    fn pages(&self) -> std::ops::Range<u32> {
        0..1 << self.page_bits
    }

    fn key(&self, page: u32) -> Vec<u8> {
        [b"i".as_slice(), &self.name.to_be_bytes(), &page.to_be_bytes()].concat()
    }

    /// The word of a role's filter that a hash belongs to, and the bits that it sets there.
    fn filter_place(&self, role: Role, bits: u64) -> (usize, u64) {
        let mask = (0..4).fold(0, |mask, part| mask | 1 << ((bits >> (6 * part)) % 64));
        (bits.checked_shr(64 - self.filter_bits[role as usize]).unwrap_or(0) as usize, mask)
    }

    fn filter_key(&self, role: Role, page: usize) -> Vec<u8> {
        [b"f".as_slice(), &self.name.to_be_bytes(), &[role as u8], &(page as u32).to_be_bytes()].concat()
    }

    fn filter_keys(&self) -> impl Iterator<Item = Vec<u8>> {
        let pages = |role: Role| (1usize << self.filter_bits[role as usize]).div_ceil(FILTER_WORDS_PER_PAGE);
        Role::ALL
            .into_iter()
            .flat_map(move |role| (0..pages(role)).map(move |page| self.filter_key(role, page)))
    }

    pub fn keys(&self) -> impl Iterator<Item = Vec<u8>> {
        self.pages().map(|page| self.key(page)).chain(self.filter_keys())
    }

    pub fn bytes(&self) -> u64 {
        self.postings * POSTING_BYTES as u64 + self.filter_bits.iter().map(|bits| 8 << bits).sum::<u64>()
    }

    /// The pages of its filters, each under its key.
    fn filters(&self, postings: &[Posting]) -> impl Iterator<Item = (Vec<u8>, Vec<u8>)> {
        let pages = |role: Role| {
            let mut words = vec![0u64; 1 << self.filter_bits[role as usize]];
            hashes(postings, role)
                .map(|bits| self.filter_place(role, bits))
                .for_each(|(word, mask)| words[word] |= mask);
            Vec::from_iter(
                words
                    .chunks(FILTER_WORDS_PER_PAGE)
                    .map(|page| page.iter().flat_map(|word| word.to_be_bytes()).collect()),
            )
        };
        self.filter_keys().zip(Role::ALL.into_iter().flat_map(pages))
    }

    pub fn read_all(&self, db: &Db, into: &mut Vec<Posting>) -> Result<()> {
        self.pages().try_for_each(|page| {
            db.require(&self.key(page)).map(|bytes| into.extend(bytes.as_chunks().0.iter().map(posting)))
        })
    }

    /// Whether its filters are those for `postings`.
    pub fn has_filters_of(&self, db: &Db, postings: &[Posting]) -> Result<bool> {
        self.filters(postings).try_fold(true, |same, (key, bytes)| Ok(same && db.require(&key)? == bytes))
    }
}

fn posting(bytes: &[u8; POSTING_BYTES]) -> Posting {
    (u64::from_be_bytes(bytes.as_chunks().0[0]), u32::from_be_bytes(bytes.as_chunks().0[2]))
}

/// The position of the first of a page's postings whose hash is at least `low`. Hashes are uniform, so the
/// search starts where that must roughly be, and touches few cache lines.
fn first_from(postings: &[[u8; POSTING_BYTES]], low: u64, page_bits: u32) -> usize {
    let guess = ((u128::from(low << page_bits) * postings.len() as u128) >> 64) as usize;
    let mut start = guess;
    let mut end = guess;
    let mut stride = 4;
    while start > 0 && posting(&postings[start - 1]).0 >= low {
        (end, start, stride) = (start, start.saturating_sub(stride), 2 * stride);
    }
    while postings.get(end).is_some_and(|bytes| posting(bytes).0 < low) {
        (start, end, stride) = (end, (end + stride).min(postings.len()), 2 * stride);
    }
    start + postings[start..end].partition_point(|bytes| posting(bytes).0 < low)
}

/// Adds a commit's postings to `tables`, merging the newest ones once enough are of like size.
pub(super) fn add(
    db: &Db,
    batch: &mut Batch,
    tables: &mut Vec<Table>,
    name: u64,
    mut new: Vec<Posting>,
) -> Result<()> {
    new.sort_unstable();
    let mut first = tables.len();
    let mut newer = new.len() as u64;
    while first > 0
        && tables[first - 1].postings <= (2 * newer).max(POSTINGS_PER_PAGE as u64)
        && newer + tables[first - 1].postings <= MAX_MERGED_POSTINGS
    {
        first -= 1;
        newer += tables[first].postings;
    }
    if tables.len() - first + 1 >= TABLES_PER_MERGE {
        for table in tables.drain(first..) {
            table.read_all(db, &mut new)?;
            table.keys().for_each(|key| batch.remove(&key));
        }
    }
    // This sort merges runs that are in order.
    new.sort();
    let page_bits = new.len().div_ceil(POSTINGS_PER_PAGE).next_power_of_two().trailing_zeros();
    let filter_bits = Role::ALL.map(|role| {
        hashes(&new, role).count().div_ceil(KEYS_PER_FILTER_WORD).next_power_of_two().trailing_zeros()
    });
    let table = Table { name, postings: new.len() as u64, page_bits, filter_bits };
    table.filters(&new).for_each(|(key, bytes)| batch.insert(&key, &bytes));
    let mut rest = new.as_slice();
    // Empty pages are written too, so that a missing page always means damage.
    for page in table.pages() {
        let (postings, later) = rest.split_at(rest.partition_point(|(bits, _)| table.page_of(*bits) <= page));
        let mut bytes = Vec::with_capacity(postings.len() * POSTING_BYTES);
        for (bits, place) in postings {
            bytes.extend(bits.to_be_bytes());
            bytes.extend(place.to_be_bytes());
        }
        batch.insert(&table.key(page), &bytes);
        rest = later;
    }
    tables.push(table);
    Ok(())
}

pub(super) struct Pages {
    postings: Cache<(u64, u32), Vec<u8>>,
    filters: Cache<(u64, Role, usize), Vec<u8>>,
}

fn sized(bytes: Vec<u8>) -> (Vec<u8>, usize) {
    let size = bytes.len();
    (bytes, size)
}

impl Pages {
    pub fn new() -> Self {
        Self { postings: Cache::new(64 << 20), filters: Cache::new(64 << 20) }
    }

    fn may_hold(&mut self, db: &Db, table: &Table, role: Role, bits: u64) -> Result<bool> {
        let (word, mask) = table.filter_place(role, bits);
        let page = word / FILTER_WORDS_PER_PAGE;
        let bytes = self
            .filters
            .get((table.name, role, page), || db.require(&table.filter_key(role, page)).map(sized))?;
        Ok(bytes
            .as_chunks()
            .0
            .get(word % FILTER_WORDS_PER_PAGE)
            .is_none_or(|word| u64::from_be_bytes(*word) & mask == mask))
    }

    /// The segments, oldest first, that may hold a hash in `role` with leading bits in `low..=high`.
    pub fn segments(
        &mut self,
        db: &Db,
        tables: &[Table],
        role: Role,
        (low, high): (u64, u64),
    ) -> Result<Vec<u32>> {
        let mut found = Vec::new();
        for table in tables {
            if low == high && !self.may_hold(db, table, role, low)? {
                continue;
            }
            for page in table.page_of(low)..=table.page_of(high) {
                let postings = self
                    .postings
                    .get((table.name, page), || db.require(&table.key(page)).map(sized))?
                    .as_chunks()
                    .0;
                let within = postings[first_from(postings, low, table.page_bits)..].iter().map(posting);
                let places = within.take_while(|(bits, _)| *bits <= high).map(|(_, place)| place);
                found.extend(
                    places
                        .filter(|place| place >> SEGMENT_BITS == role as u32)
                        .map(|place| place & ((1 << SEGMENT_BITS) - 1)),
                );
            }
        }
        found.sort_unstable();
        found.dedup();
        Ok(found)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_guess_leads_where_a_binary_search_does() {
        for seed in 0..200 {
            let mut random = fastrand::Rng::with_seed(seed);
            let skew = random.u32(0..60);
            let mut hashes: Vec<u64> = (0..random.usize(0..300)).map(|_| random.u64(..) >> skew).collect();
            hashes.sort_unstable();
            let posting =
                |hash: &u64| std::array::from_fn(|at| hash.to_be_bytes().get(at).copied().unwrap_or(0));
            let postings: Vec<_> = hashes.iter().map(posting).collect();
            for low in hashes.iter().copied().chain([0, random.u64(..), u64::MAX]) {
                let expected = hashes.partition_point(|hash| *hash < low);
                assert_eq!(first_from(&postings, low, random.u32(0..4)), expected, "seed {seed}");
            }
        }
    }
}
