//! Looks for text in the decisions, proposals and versions of files that a purge could strike it from.

use std::collections::BTreeSet;

use super::derived::may_hold_text;
use crate::engine::record::Id;
use crate::engine::store::Store;
use crate::error::Result;
use crate::home::documents::FileVersions;
use crate::source::json;

/// The documents that stand for the files on the disk, with their paths.
pub(super) fn current_documents(store: &Store) -> Result<(BTreeSet<Id>, BTreeSet<String>)> {
    let paths = store.slot::<FileVersions>()?.paths.into_iter();
    let latest = paths.filter_map(|(path, mut versions)| Some((versions.pop()?, path)));
    Ok(latest
        .filter(|(version, _)| version.digest.is_some())
        .map(|(version, path)| (version.document.id(), path))
        .unzip())
}

/// Whether any text of theirs `fits`. The current files count only `with_current`.
pub(crate) fn has(store: &Store, with_current: bool, fits: impl Fn(&str) -> bool) -> Result<bool> {
    let (current, _) = current_documents(store)?;
    let mut is_found = false;
    store.scan(|record| {
        let counts =
            record.irreplaceable && may_hold_text(record) && (with_current || !current.contains(&record.id));
        if counts
            && !is_found
            && let Some(tree) = record.tree()?
        {
            is_found = json::strings(tree.to_json()).iter().any(|text| fits(text));
        }
        Ok(())
    })?;
    Ok(is_found)
}
