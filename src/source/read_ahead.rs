//! The threads that read files while an ingest stores what they have read so far.

use std::fs::File;
use std::io;
use std::path::PathBuf;

use crossbeam_channel::Sender;
use rayon::ThreadPool;

use super::reader::{Parsed, Reader};
use super::scan::UNREADABLE;
use super::terms::Terms;
use super::transcript::keep::Keep;

/// A file with this many faults and no episode is not a log.
const MAX_LEADING_FAULTS: usize = 10_000;
pub(super) const NOT_A_LOG: &str = "no episode in 10000 lines; the rest of the file was not read";

/// What a reading thread tells the storing one of each file: its batches, and then that it has ended.
pub(super) enum Read {
    Batch(Vec<(u64, Parsed)>),
    End,
}

/// Sends the batches of one file. Says whether anyone still listens.
fn read(reader: io::Result<Reader>, pool: &ThreadPool, sender: &Sender<Read>) -> bool {
    let send = |batch| sender.send(Read::Batch(batch)).is_ok();
    let mut reader = match reader {
        Ok(reader) => reader,
        Err(cause) => return send(vec![(1, Parsed::Skipped(format!("{UNREADABLE}: {cause}")))]),
    };
    // `None` once there has been an episode.
    let mut leading_faults = Some(0);
    while let Some(pieces) = reader.next_pieces() {
        let batch = pool.install(|| reader.parser.parse(pieces));
        let last_line = batch.last().map_or(0, |(line, _)| *line);
        let count = |is_it: fn(&Parsed) -> bool| batch.iter().filter(|(_, parsed)| is_it(parsed)).count();
        leading_faults = leading_faults
            .filter(|_| count(|parsed| matches!(parsed, Parsed::Episode { .. })) == 0)
            .map(|faults| faults + count(|parsed| matches!(parsed, Parsed::Skipped(_))));
        if !send(batch) {
            return false;
        }
        if leading_faults >= Some(MAX_LEADING_FAULTS) {
            return send(vec![(last_line, Parsed::Skipped(NOT_A_LOG.to_owned()))]);
        }
    }
    true
}

/// Reads each file, or `spool` for one that has no path, until nobody listens.
pub(super) fn read_in_turn(
    jobs: &[(Option<PathBuf>, Terms)],
    mut spool: Option<File>,
    keep: Keep,
    pool: &ThreadPool,
    sender: &Sender<Read>,
) -> bool {
    jobs.iter().all(|(path, terms)| {
        let reader = match path {
            Some(path) => Some(Reader::open(path, terms, keep, terms.project.as_deref())),
            None => spool.take().map(|spool| Reader::of_file(spool, terms, keep)),
        };
        reader.is_some_and(|reader| read(reader, pool, sender) && sender.send(Read::End).is_ok())
    })
}
