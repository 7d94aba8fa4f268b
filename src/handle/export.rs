//! Handing the approved layers to other agents.

use super::Stillhouse;
use crate::error::Result;
use crate::export::{self, ExportOptions, Exported};

impl Stillhouse {
    /// Writes the layers as Agent Skills folders, and as a marked block in files such as `AGENTS.md`.
    ///
    /// Where that would lose a hand edit, nothing is written and the error shows the edit.
    pub fn export(&self, options: &ExportOptions) -> Result<Exported> {
        export::export(&self.enter()?, options)
    }
}
