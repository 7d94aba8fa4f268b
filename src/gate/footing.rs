//! Notices a draft whose approved inputs were taken back while it waited.

use std::collections::HashSet;

use super::decision::Listing;
use super::proposal::Proposal;
use super::queue::Queue;
use crate::distill::Pattern;
use crate::engine::record::Id;
use crate::error::Result;
use crate::home::Home;
use crate::home::documents::{FileVersions, LineOrigin};
use crate::home::knowledge_file;
use crate::home::knowledge_index::KnowledgeIndex;

/// One for each file that `proposal` would give a line whose knowledge, or whose line of another layer, is gone.
pub(super) fn warnings(home: &Home, listing: &Listing, proposal: &Proposal) -> Result<Vec<String>> {
    if listing.command.is_request() || listing.command.writes_knowledge() {
        return Ok(Vec::new());
    }
    let store = &home.store;
    let queue: Queue = store.slot()?;
    let layers = store.slot::<FileVersions>()?.layers(store)?;
    // A file that cannot be read is reported by every command that needs it.
    let Ok(index) = KnowledgeIndex::read(home) else { return Ok(Vec::new()) };
    let brought = proposal.changes().iter().map(|change| change.key);
    let approved: HashSet<Id> = index.places.iter().map(|row| row.key).chain(brought).collect();
    let lost_source = |origin: &LineOrigin| -> Result<Option<String>> {
        for (document, line) in &origin.via {
            let document = store.get(*document)?;
            let cited = document.text().lines().nth(*line as usize);
            if layers.iter().all(|file| file.text().lines().all(|line| Some(line) != cited)) {
                return Ok(Some(document.path.clone()));
            }
        }
        for version in origin.patterns.iter().filter(|_| origin.via.is_empty()) {
            let key = Pattern::key_of_version(store, *version)?;
            if key.is_some_and(|key| !approved.contains(&key) && !approved.contains(&queue.current_key(key)))
            {
                return Ok(Some(knowledge_file::FILE.to_owned()));
            }
        }
        Ok(None)
    };
    let mut warnings = Vec::new();
    for edit in &proposal.edits {
        for origin in
            edit.lines.iter().filter(|origin| origin.decision.is_none() && origin.author.passes_gate())
        {
            if let Some(source) = lost_source(origin)? {
                warnings.push(format!(
                    "{} was drafted from something that has since been taken out of {source}; \
                     `stillhouse {}` drafts from what is approved now",
                    edit.path,
                    listing.command.name()
                ));
                break;
            }
        }
    }
    Ok(warnings)
}
