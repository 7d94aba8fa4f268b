//! Builds the queue and the list of file versions again from the offers, decisions and documents in the log.
//!
//! The store keeps both ready-made. `verify` compares them with what is built here, and `repair` and a purge
//! replace them with it.

use super::decision::Decision;
use super::queue::{Offer, Queue};
use crate::engine::record::Record;
use crate::error::Result;
use crate::home::documents::{Document, FileVersions};

#[derive(Default)]
pub(crate) struct Summaries {
    pub file_versions: FileVersions,
    pub queue: Queue,
}

impl Summaries {
    /// Takes the records in the log's order.
    pub fn note(&mut self, record: &Record) -> Result<()> {
        match record.body {
            Some(_) if record.is::<Document>() => self.file_versions.note(&record.decode()?),
            Some(_) if record.is::<Offer>() => self.queue.note_offer(&*record.decode()?),
            Some(_) if record.is::<Decision>() => self.queue.note_decision(&record.decode()?),
            _ => {}
        }
        Ok(())
    }
}
