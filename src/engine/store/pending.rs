//! What has been written and is not committed yet.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::index::Role;
use super::segment;
use crate::engine::record::{Id, Record};

#[derive(Default)]
pub(super) struct Pending {
    pub records: Vec<Record>,
    /// For each hash and role, the last of its links.
    last_links: HashMap<(Role, Id), u32>,
    /// A record's position, and the link before this one.
    links: Vec<(u32, Option<u32>)>,
    pub slots: BTreeMap<String, Vec<u8>>,
    pub bytes: usize,
}

impl Pending {
    pub fn push(&mut self, record: Record) {
        for role in Role::ALL {
            for hash in role.hashes(&record) {
                let before = self.last_links.insert((role, *hash), self.links.len() as u32);
                self.links.push((self.records.len() as u32, before));
            }
        }
        self.bytes += segment::weight(&record);
        self.records.push(record);
    }

    pub fn has(&self, id: Id) -> bool {
        self.last_links.contains_key(&(Role::Own, id))
    }

    /// Oldest first.
    pub fn with(&self, role: Role, hash: Id) -> impl Iterator<Item = &Record> {
        let links = std::iter::successors(self.last_links.get(&(role, hash)).copied(), |link| {
            self.links[*link as usize].1
        });
        Vec::from_iter(links)
            .into_iter()
            .rev()
            .map(|link| &self.records[self.links[link as usize].0 as usize])
    }
}
