//! Getting episodes into a home.

use std::fs::File;
use std::io::Seek;
use std::path::Path;

use super::Stillhouse;
use crate::engine::record::Id;
use crate::error::{At, Result};
use crate::source::ingest::{Intake, STDIN};
use crate::source::terms::Terms;
use crate::source::{IngestOptions, Ingested, append};

/// Read to its end before the store is taken, which the program that writes to the pipe may need.
fn spool_stdin() -> std::io::Result<File> {
    let mut spool = tempfile::tempfile()?;
    std::io::copy(&mut std::io::stdin().lock(), &mut spool)?;
    spool.rewind()?;
    Ok(spool)
}

impl Stillhouse {
    /// Appends an episode of type `kind` to today's log, and gives its id. The next ingest or distill reads it.
    ///
    /// `data` is an object such as `{"content": "…"}`, or a string. The call does not wait for the store.
    ///
    /// ```
    /// use stillhouse::{IngestOptions, InitOptions, Stillhouse};
    ///
    /// # let folder = tempfile::tempdir()?;
    /// Stillhouse::init(&folder, &InitOptions::default())?;
    /// let home = Stillhouse::open(&folder)?;
    /// let id = home.record("note", &serde_json::json!({"content": "Oil the chain after rain."}))?;
    ///
    /// assert_eq!(home.ingest(&IngestOptions::default())?.added, 1);
    /// assert_eq!(home.trace(&id.to_string())?.episodes[0].quote, "Oil the chain after rain.");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn record(&self, kind: &str, data: &serde_json::Value) -> Result<Id> {
        append::append(&self.root, kind, data)
    }

    /// Takes logs and transcripts into the store.
    pub fn ingest(&self, options: &IngestOptions) -> Result<Ingested> {
        let (piped, paths): (Vec<_>, Vec<_>) = options.paths.iter().partition(|path| path.as_os_str() == "-");
        let spool = piped.first().map(|_| spool_stdin()).transpose().at("read", Path::new(STDIN))?;
        let (home, terms) = (self.enter()?, Terms { format: options.format, at: options.at, fields: None });
        self.with_runner(&home, |runner| {
            let mut intake = Intake::new(&home, runner.pool)?;
            if options.paths.is_empty() {
                intake.usual_places(&terms)?;
            }
            paths.iter().try_for_each(|path| intake.place(path, &terms))?;
            spool.map_or(Ok(()), |spool| intake.stream(spool, &terms))?;
            intake.finish()
        })
    }
}
