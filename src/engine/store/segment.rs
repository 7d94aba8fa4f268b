//! Records packed many to a value, and the hash chain over their ids.

use std::cell::RefCell;

use serde::{Deserialize, Serialize};
use zstd::bulk::Decompressor;

use crate::engine::record::{Id, Record, codec};
use crate::error::{Error, Result};

const TARGET_BYTES: usize = 48 << 10;
const MAX_RECORDS: usize = 128;
const LEVEL: i32 = 1;
const SHARED_FROM: usize = 32;

#[derive(Serialize, Deserialize)]
pub(super) struct Segment {
    pub records: Vec<Record>,
    /// Whether this is the last segment of its commit.
    pub ends_commit: bool,
}

/// How far the log reaches.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Tip {
    pub segments: u32,
    pub records: u64,
    /// The chain over every record's id, in order.
    pub head: Id,
}

impl Tip {
    pub(super) fn advance(&mut self, segment: &Segment) {
        self.segments += 1;
        for record in &segment.records {
            self.records += 1;
            self.head = Id::of_ids("log", [&self.head, &record.id]);
        }
    }
}

pub(super) fn weight(record: &Record) -> usize {
    record.body.as_ref().map_or(0, Vec::len) + 32 * (2 + record.parents.len() + record.tags.len())
}

impl Segment {
    pub fn key(number: u32) -> Vec<u8> {
        [b"s".as_slice(), &number.to_be_bytes()].concat()
    }

    /// Divides one commit's records, keeping their order.
    pub fn pack(records: Vec<Record>) -> Vec<Self> {
        let mut segments: Vec<Self> = Vec::new();
        let mut bytes = 0;
        for record in records {
            let size = weight(&record);
            match segments.last_mut() {
                Some(open) if bytes + size <= TARGET_BYTES && open.records.len() < MAX_RECORDS => {
                    bytes += size;
                    open.records.push(record);
                }
                _ => {
                    bytes = size;
                    segments.push(Self { records: vec![record], ends_commit: false });
                }
            }
        }
        if let Some(last) = segments.last_mut() {
            last.ends_commit = true;
        }
        segments
    }

    /// A large commit is shared with a thread of its own. It cannot use rayon, whose other jobs wait for the store.
    pub fn all_to_bytes(segments: &[Self]) -> Result<Vec<Vec<u8>>> {
        let convert = |segments: &[Self]| -> Result<Vec<Vec<u8>>> {
            let mut compressor = zstd::bulk::Compressor::new(LEVEL).map_err(uncompressible)?;
            segments
                .iter()
                .map(|segment| compressor.compress(&codec::pack(segment)?).map_err(uncompressible))
                .collect()
        };
        if segments.len() < SHARED_FROM {
            return convert(segments);
        }
        let (first, second) = segments.split_at(segments.len() / 2);
        std::thread::scope(|scope| {
            let helper = scope.spawn(|| convert(second));
            let mut all = convert(first)?;
            all.extend(helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?);
            Ok(all)
        })
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        codec::unpack(&decompress(bytes)?)
    }
}

pub(super) fn compress(bytes: &[u8]) -> Result<Vec<u8>> {
    zstd::bulk::compress(bytes, LEVEL).map_err(uncompressible)
}

fn uncompressible(cause: std::io::Error) -> Error {
    Error::invalid(format!("cannot compress a value: {cause}"))
}

pub(super) fn decompress(bytes: &[u8]) -> Result<Vec<u8>> {
    thread_local! {
        /// Making one costs a third as much as unpacking a segment.
        static DECOMPRESSOR: RefCell<Decompressor<'static>> = RefCell::default();
    }
    let size = zstd::zstd_safe::get_frame_content_size(bytes).ok().flatten().unwrap_or(0) as usize;
    DECOMPRESSOR
        .with_borrow_mut(|decompressor| decompressor.decompress(bytes, size.min(codec::MAX_ENCODED_BYTES)))
        .map_err(|cause| Error::damaged(format!("a value cannot be unpacked ({cause})")))
}
