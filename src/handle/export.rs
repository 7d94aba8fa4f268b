//! Handing the approved layers to other agents.

use super::Stillhouse;
use crate::error::Result;
use crate::export::change::Exported;
use crate::export::{self, ExportOptions};

impl Stillhouse {
    /// Writes the layers as Agent Skills folders, and as a marked block in files such as `AGENTS.md`.
    ///
    /// Where that would lose a hand edit, nothing is written and the error shows the edit.
    ///
    /// ```
    /// use stillhouse::{ExportOptions, InitOptions, Stillhouse};
    ///
    /// # let folder = tempfile::tempdir()?;
    /// # Stillhouse::init(&folder, &InitOptions::default())?;
    /// let home = Stillhouse::open(&folder)?;
    /// assert_eq!(home.export(&ExportOptions::default())?.written, ["AGENTS.md"]);
    /// assert_eq!(home.export(&ExportOptions::default())?.unchanged, ["AGENTS.md"]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn export(&self, options: &ExportOptions) -> Result<Exported> {
        export::export(&self.enter()?, options)
    }
}
