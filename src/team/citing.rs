//! Keeps the folder's evidence in step with this store.

use crate::engine::record::Ref;
use crate::error::Result;
use crate::gate::retracted::Retracted;
use crate::gate::shared::evidence::{self, Cited, Evidence};
use crate::gate::shared::waiting;
use crate::home::Home;
use crate::home::documents::{FileVersions, LineOrigin};
use crate::home::provenance::files::{self, EVIDENCE, Files};
use crate::home::provenance::history::History;
use crate::query::lineage::trace::Tracer;
use crate::source::citation::{Link, Source};
use crate::source::locate::SourceState;
use crate::source::{Episode, Origin};

/// What of this person's history goes into the folder.
#[derive(Clone, Copy)]
pub(super) struct Extent {
    pub quotations: bool,
    /// Their own turns that ask for a colleague's rule. They have not seen those in a review, so only `share` adds them.
    pub support: bool,
}

/// Takes out what was forgotten here, and this person's quotations unless those are wanted.
fn withdraw(home: &Home, files: &mut Files, keeps_quotations: bool) -> Result<()> {
    let retracted = Retracted::load(&home.store)?;
    evidence::revise(files, |cited| {
        if !home.store.find(cited.id)?.is_some_and(|record| record.is::<Episode>()) {
            return Ok(Some(cited));
        }
        let episode = home.store.get_intact::<Episode>(Ref::assume(cited.id))?;
        let counts = episode.is_some_and(|episode| !retracted.contains(episode.day(), episode.id()));
        Ok(counts.then(|| if keeps_quotations { cited } else { cited.without_quote() }))
    })
}

/// The folder `history`, with the episodes behind each line of the layers and of the shared proposals.
pub(super) fn updated(home: &Home, history: &History, extent: Extent) -> Result<Files> {
    let mut files = history.files.clone();
    withdraw(home, &mut files, extent.quotations || !extent.support)?;
    let mut known = evidence::by_line(&files);
    let mut tracer = Tracer::new(home)?;
    let mut cite = |path: &str, text: &str, origins: &[LineOrigin]| -> Result<()> {
        for ((at, words), origin) in text.lines().enumerate().zip(origins) {
            if !(origin.has_own_sources() || extent.support && origin.is_a_colleagues()) {
                continue;
            }
            tracer.line(path, text, origins, at, 0)?;
            let is_ours = |source: &&Source| {
                let is_linked = source.link == Link::Recorded || extent.support && source.step == 0;
                let is_shared = source.source == SourceState::Shared;
                is_linked && !is_shared && !source.forgotten && source.origin != Origin::External
            };
            let line = files::hash(words);
            let known = known.entry(line).or_default();
            let before = known.len();
            for source in tracer.finish()?.episodes.iter().filter(is_ours) {
                let has_it = |old: &Cited| old.id == source.id && (old.quote.is_some() || !extent.quotations);
                if !known.iter().any(has_it) {
                    known.push(Cited::of(source, extent.quotations));
                }
            }
            if known.len() > before {
                files.add_by_hash(EVIDENCE, &Evidence { line, episodes: known[before..].to_vec() });
            }
        }
        Ok(())
    };
    for document in home.store.slot::<FileVersions>()?.layers(&home.store)? {
        if history.approval_of(&document.path, document.text.as_deref()).is_some() {
            cite(&document.path, document.text(), &document.lines)?;
        }
    }
    for named in waiting::all(home, history)?.iter().filter(|named| named.change.is_some()) {
        named.proposal.layer_edits().try_for_each(|(_, edit)| cite(&edit.path, edit.text(), &edit.lines))?;
    }
    Ok(files)
}
