//! Drafting the layers.

use super::Stillhouse;
use crate::distill::pipeline::model_files;
use crate::draft::lessons::Library;
use crate::draft::writer::Quoter;
use crate::draft::{DraftKind, Drafted, Drafting};
use crate::error::Result;
use crate::flow::Recorder;
use crate::model::Embedder;
use crate::source::catalog::Catalog;
use crate::time::Time;

impl Stillhouse {
    /// Proposes skills, rules, an identity or an amendment from what has been approved.
    pub fn draft(&self, kind: DraftKind) -> Result<Drafted> {
        let home = self.enter()?;
        let (store, recorder, files) =
            (&home.store, Recorder::new(&home.store), model_files(&home, &home.settings));
        let embedder = Embedder::new(files.identify()?, files).into();
        let today = store.slot::<Catalog>()?.latest().unwrap_or_else(Time::now).day();
        let library = Library { home: &home, recorder: &recorder, embedder, today };
        let drafting =
            Drafting { home: &home, library, writer: &Quoter, shelf: store.slot()?, desk: store.slot()? };
        self.with_runner(&home, |runner| runner.pool.install(|| drafting.draft(kind)))
    }
}
