//! How a file is to be read.

use serde::{Deserialize, Serialize};

use crate::home::sources::{Format, Mapping};
use crate::time::Day;

/// What a file's lines do not say about themselves. It is stored, so that the file can be read again alike.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Terms {
    pub format: Option<Format>,
    pub at: Option<Day>,
    pub fields: Option<Mapping>,
}
