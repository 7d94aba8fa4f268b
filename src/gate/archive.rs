//! Where a retired layer file goes.

use super::proposal::Edit;
use crate::error::{Error, Result};
use crate::home::Home;
use crate::home::documents::FileVersions;
use crate::home::layers::Layer;

/// The edits that move a layer file out of the prompt and into the `.archive` folder beside it.
pub(crate) fn edits(home: &Home, file_versions: &FileVersions, path: &str) -> Result<Vec<Edit>> {
    let store = &home.store;
    let document =
        file_versions.read(store, path)?.filter(|_| Layer::of(path).is_some()).ok_or_else(|| {
            Error::not_found(format!("{path} is not a layer file of this home"))
                .with_hint("`stillhouse prompt --json` lists them; name one rule of any file as FILE:LINE")
        })?;
    let (folder, name) =
        path.rsplit_once('/').map_or((String::new(), path), |(folder, name)| (format!("{folder}/"), name));
    let place = |copy: u32| {
        if copy == 1 { format!("{folder}.archive/{name}") } else { format!("{folder}.archive/{copy}-{name}") }
    };
    let is_free = |place: &String| {
        !home.root.join(place).exists()
            && file_versions.latest(place).is_none_or(|version| version.digest.is_none())
    };
    let archive = (1..).map(place).find(is_free).unwrap_or_default();
    Ok(vec![
        Edit::new(file_versions, path, None, Vec::new()),
        Edit::new(file_versions, &archive, document.text.clone(), Vec::new()),
    ])
}
