//! The slots that the irreplaceable records add up to.

use super::decision::Decision;
use super::desk::{Desk, Offer};
use crate::engine::record::Record;
use crate::error::Result;
use crate::home::documents::{Document, Shelf};

#[derive(Default)]
pub(crate) struct Summaries {
    pub shelf: Shelf,
    pub desk: Desk,
}

impl Summaries {
    /// Takes the records in the log's order.
    pub fn note(&mut self, record: &Record) -> Result<()> {
        match record.body {
            Some(_) if record.is::<Document>() => self.shelf.note(&record.decode()?),
            Some(_) if record.is::<Offer>() => self.desk.note_offer(&*record.decode()?),
            Some(_) if record.is::<Decision>() => self.desk.note_decision(&record.decode()?),
            _ => {}
        }
        Ok(())
    }
}
