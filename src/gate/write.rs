//! Carries out an approval: first its documents, in one commit with the decision, then the files.

use super::proposal::Proposal;
use super::staleness;
use crate::disk;
use crate::engine::record::{Id, Ref};
use crate::error::{At, Result};
use crate::home::Home;
use crate::home::documents::{self, Document, FileVersions, LineOrigin};
use crate::home::knowledge_file::{self, KnowledgeFile};
use crate::home::knowledge_index::{self, KnowledgeIndex};
use crate::source::catalog::Catalog;
use crate::text::text_file;

/// Where the file has changed since the proposal, only the rows that have not are written.
fn knowledge_after(home: &Home, proposal: &Proposal, is_at_base: bool) -> Result<KnowledgeFile> {
    let mut file = knowledge_index::read_file(home)?;
    if is_at_base || proposal.of_credentials {
        file.apply(proposal.changes());
    } else {
        file.apply(&staleness::due(&file, proposal.changes()));
    }
    Ok(file)
}

pub(super) fn record_documents(
    home: &Home,
    file_versions: &mut FileVersions,
    proposal: &Proposal,
    decision: Id,
) -> Result<()> {
    let latest_episode = home.store.slot::<Catalog>()?.latest();
    let document = |path: &str, digest, after| Document {
        path: path.to_owned(),
        digest,
        text: None,
        lines: Vec::new(),
        after,
        decision: Some(decision),
        imported: false,
    };
    let mut documents = Vec::new();
    for edit in &proposal.edits {
        let after = file_versions.takes_force(&edit.path, latest_episode).filter(|_| !edit.for_all_time);
        let stamped = |line: &LineOrigin| LineOrigin {
            decision: line.decision.or(line.author.passes_gate().then_some(decision)),
            ..line.clone()
        };
        let lines = edit.lines.iter().map(stamped).collect();
        documents.push(Document {
            text: edit.text.clone(),
            lines,
            ..document(&edit.path, edit.text.as_deref().map(documents::digest), after)
        });
    }
    if let Some(rows) = &proposal.rows {
        let is_at_base = staleness::of_file(file_versions, knowledge_file::FILE, rows.base).is_none();
        documents.push(document(
            knowledge_file::FILE,
            Some(documents::digest(&knowledge_after(home, proposal, is_at_base)?.render())),
            latest_episode,
        ));
    }
    documents.into_iter().try_for_each(|document| file_versions.add(&home.store, document).map(drop))
}

/// Fails where a file of `proposal` cannot be written, so that it is refused before anything is recorded.
pub(super) fn check_possible(home: &Home, proposal: &Proposal) -> Result<()> {
    proposal
        .bases()
        .try_for_each(|(path, _)| disk::check_writable(&home.root.join(path)))
        .map_err(|error| error.with_hint("nothing was recorded; make it writable, and approve again"))
}

/// Writes the files of an approved `proposal`. It is safe to repeat.
///
/// A file that is no longer at its base has either been written already or been edited by someone since,
/// and is left alone in both cases. The same goes for a row.
pub(super) fn files(home: &Home, proposal: &Proposal) -> Result<()> {
    let file_versions: FileVersions = home.store.slot()?;
    let is_at = |path: &str, base: Option<Ref<Document>>| -> Result<bool> {
        let version = file_versions
            .paths
            .get(path)
            .into_iter()
            .flatten()
            .find(|version| Some(version.document) == base);
        let digest = match knowledge_index::summary(home).filter(|_| path == knowledge_file::FILE) {
            Some(unchanged) => Some(unchanged.digest),
            None => text_file::read(&home.root.join(path))?.as_deref().map(documents::digest),
        };
        Ok(digest == version.and_then(|version| version.digest))
    };
    // New files come first, so that a retired file has its archive copy before it goes.
    for edit in proposal
        .edits
        .iter()
        .filter(|edit| edit.text.is_some())
        .chain(proposal.edits.iter().filter(|edit| edit.text.is_none()))
    {
        let path = home.root.join(&edit.path);
        match &edit.text {
            _ if !is_at(&edit.path, edit.base)? => {}
            Some(text) => text_file::write(&path, text)?,
            None if path.exists() => {
                std::fs::remove_file(&path).at("remove", &path)?;
                disk::sync(path.parent().unwrap_or(&home.root))?;
            }
            None => {}
        }
    }
    let Some(rows) = &proposal.rows else { return Ok(()) };
    let is_at_base = is_at(knowledge_file::FILE, rows.base)?;
    // A file that someone has broken since is theirs to mend, and must not keep the approval from finishing.
    let has_due_rows = || {
        let file = knowledge_index::read_file(home);
        staleness::binds_by_row(proposal)
            && file.is_ok_and(|file| !staleness::due(&file, &rows.changes).is_empty())
    };
    if is_at_base || proposal.of_credentials || has_due_rows() {
        let file = knowledge_after(home, proposal, is_at_base)?;
        let text = file.render();
        text_file::write(&home.root.join(knowledge_file::FILE), &text)?;
        // Now, so that the next small command need not.
        KnowledgeIndex::build(home, Some((&text, file)))?;
    }
    Ok(())
}
