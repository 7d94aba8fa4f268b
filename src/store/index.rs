//! Finds the segments that hold an id, a tag or the children of a record.
//!
//! A sled key for each record would cost more than the records. Instead each commit writes one sorted
//! table of postings, and tables of like size are merged. Hashes are uniform, so their leading bits
//! pick a table's page directly.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::cache::Cache;
use super::db::{Batch, Db};
use super::segment::Segment;
use crate::error::Result;
use crate::record::{Id, Record};

const POSTINGS_PER_PAGE: usize = 2048;
const POSTING_BYTES: usize = 12;
const TABLES_PER_MERGE: usize = 4;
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

    fn read_page(&self, db: &Db, page: u32) -> Result<Vec<Posting>> {
        let number = |bytes: &[u8]| bytes.iter().fold(0, |bits, byte| bits << 8 | u64::from(*byte));
        let bytes = db.require(&self.key(page))?;
        Ok(bytes.chunks_exact(POSTING_BYTES).map(|p| (number(&p[..8]), number(&p[8..]) as u32)).collect())
    }

    pub fn read_all(&self, db: &Db, into: &mut Vec<Posting>) -> Result<()> {
        self.pages().try_for_each(|page| self.read_page(db, page).map(|postings| into.extend(postings)))
    }
}

/// Adds a commit's postings to `tables`, merging the newest ones once enough are of like size.
pub(super) fn add(
    db: &Db,
    batch: &mut Batch,
    tables: &mut Vec<Table>,
    name: u64,
    mut new: Vec<Posting>,
) -> Result<()> {
    let (mut first, mut newer) = (tables.len(), new.len() as u64);
    while first > 0 && tables[first - 1].postings <= (2 * newer).max(POSTINGS_PER_PAGE as u64) {
        first -= 1;
        newer += tables[first].postings;
    }
    if tables.len() - first + 1 >= TABLES_PER_MERGE {
        for table in tables.drain(first..) {
            table.read_all(db, &mut new)?;
            table.pages().for_each(|page| batch.remove(&table.key(page)));
        }
    }
    new.sort();
    let page_bits = new.len().div_ceil(POSTINGS_PER_PAGE).next_power_of_two().trailing_zeros();
    let table = Table { name, postings: new.len() as u64, page_bits };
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

pub(super) struct Pages(Cache<(u64, u32), Vec<Posting>>);

impl Pages {
    pub fn new() -> Self {
        Self(Cache::new(48 << 20))
    }

    fn page(&mut self, db: &Db, table: &Table, page: u32) -> Result<Arc<Vec<Posting>>> {
        self.0.get((table.name, page), || {
            let postings = table.read_page(db, page)?;
            let size = size_of_val(postings.as_slice());
            Ok((postings, size))
        })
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
            for page in table.page_of(low)..=table.page_of(high) {
                let postings = self.page(db, table, page)?;
                let within = postings[postings.partition_point(|(bits, _)| *bits < low)..].iter();
                for (_, place) in within.take_while(|(bits, _)| *bits <= high) {
                    if place >> SEGMENT_BITS == role as u32 {
                        found.push(place & ((1 << SEGMENT_BITS) - 1));
                    }
                }
            }
        }
        found.sort_unstable();
        found.dedup();
        Ok(found)
    }
}
