//! What a request shows besides the lessons: the layers, the user's own files, and what was declined.
//!
//! One reply holds more drafts than one command proposes. So that the next command can propose the rest from the same
//! reply, the context leaves out the *sitting*: the decisions on this command's proposals since anything else was
//! approved. Code still keeps what they decided from being proposed again.

use std::collections::BTreeSet;

use crate::draft::plan::Drafting;
use crate::engine::record::{Id, Item};
use crate::error::Result;
use crate::gate::decision::Command;
use crate::gate::proposal::Evidence;
use crate::home::documents::Document;
use crate::home::instruction_files;
use crate::home::layers::Layer;
use crate::text::markdown;
use crate::text::phrasing::abridge;
use crate::text::revision::changed_lines;

const ENTRY_CHARS: usize = 900;
const MAX_DECLINED: usize = 40;

/// What an entry stands for, where a reply can name it.
#[derive(Clone)]
pub(super) enum Subject {
    /// A generated file whole, or else one line, counted from 0.
    File(Item<Document>, Option<usize>),
    Declined(Evidence),
    Other,
}

#[derive(Clone)]
pub(super) struct Entry {
    /// The letter of its label, such as the R of R2.
    pub letter: char,
    pub text: String,
    pub subject: Subject,
}

pub(super) struct Context<'a> {
    drafting: &'a Drafting<'a>,
    sitting: BTreeSet<Id>,
}

fn entry(letter: char, text: &str, subject: Subject) -> Entry {
    Entry { letter, text: abridge(&markdown::plain(text), ENTRY_CHARS), subject }
}

fn prose(text: &str) -> String {
    markdown::blocks(text).iter().map(|block| block.text.as_str()).collect::<Vec<_>>().join(" ")
}

impl<'a> Context<'a> {
    pub fn new(drafting: &'a Drafting, command: Command) -> Result<Self> {
        let mut sitting = BTreeSet::new();
        for entry in drafting.queue.decisions.iter().rev() {
            if drafting.home.store.get(entry.decision)?.listing.command == command {
                sitting.insert(entry.decision.id());
            } else if entry.applied.is_some() {
                break;
            }
        }
        Ok(Self { drafting, sitting })
    }

    /// The files of `layer` as they were before the sitting.
    pub fn files(&self, layer: Layer) -> Result<Vec<Item<Document>>> {
        let mut files = Vec::new();
        for (_, versions) in
            self.drafting.file_versions.paths.iter().filter(|(path, _)| Layer::of(path) == Some(layer))
        {
            for version in versions.iter().rev() {
                let document = self.drafting.home.store.get(version.document)?;
                if document.decision.is_none_or(|decision| !self.sitting.contains(&decision)) {
                    files.extend(version.digest.map(|_| document));
                    break;
                }
            }
        }
        Ok(files)
    }

    /// Each rule. A file that a person has written in may hold many, so there each line is one.
    pub fn rules(&self) -> Result<Vec<Entry>> {
        let mut entries = Vec::new();
        for file in self.files(Layer::Rules)? {
            if file.lines.iter().all(|origin| origin.has_sources() || origin.is_frame()) {
                entries.push(entry('R', &prose(file.text()), Subject::File(file.clone(), None)));
                continue;
            }
            let lines: Vec<&str> = file.text().lines().collect();
            let written = markdown::blocks(file.text()).into_iter().flat_map(|block| block.lines);
            entries.extend(written.map(|at| entry('R', lines[at], Subject::File(file.clone(), Some(at)))));
        }
        Ok(entries)
    }

    pub fn skills(&self) -> Result<Vec<Entry>> {
        let skill = |file: Item<Document>| {
            let description = markdown::front_matter_value(file.text(), "description").unwrap_or_default();
            entry('S', &format!("{description} {}", prose(file.text())), Subject::File(file.clone(), None))
        };
        Ok(self.files(Layer::Skills)?.into_iter().map(skill).collect())
    }

    /// Each block of the identity or the constitution, under the layer's first letter.
    pub fn blocks(&self, layer: Layer) -> Result<Vec<Entry>> {
        let letter = if layer == Layer::Identity { 'I' } else { 'C' };
        let files = self.files(layer)?;
        let blocks = files.iter().flat_map(|file| markdown::blocks(file.text()));
        Ok(blocks.map(|block| entry(letter, &block.text, Subject::Other)).collect())
    }

    pub fn own_files(&self) -> Result<Vec<Entry>> {
        let texts = instruction_files::hand_written(&self.drafting.home.root)?;
        let blocks = texts.iter().flat_map(|text| markdown::blocks(text));
        Ok(blocks.map(|block| entry('W', &block.text, Subject::Other)).collect())
    }

    /// The latest things that the operator has rejected for `layer`, or taken out of it.
    pub fn declined(&self, layer: Layer) -> Result<Vec<Entry>> {
        let store = &self.drafting.home.store;
        let all = self.drafting.queue.declining(layer.name());
        let before: Vec<_> = all.filter(|(entry, _)| !self.sitting.contains(&entry.decision.id())).collect();
        let mut entries = Vec::new();
        for (decided, evidence) in &before[before.len().saturating_sub(MAX_DECLINED)..] {
            let mut texts = Vec::new();
            for edit in
                store.get(decided.proposal)?.edits.iter().filter(|edit| Layer::of(&edit.path) == Some(layer))
            {
                let base = edit.base_document(store)?;
                let old = base.as_deref().map_or("", Document::text);
                // What an approval declines is what it takes away.
                let (other, own) =
                    if decided.applied.is_some() { (edit.text(), old) } else { (old, edit.text()) };
                let lines: Vec<&str> = own.lines().collect();
                texts.extend(changed_lines(other, own).into_iter().map(|(at, _)| lines[at].to_owned()));
            }
            entries.push(entry('D', &prose(&texts.join("\n")), Subject::Declined(Evidence::clone(evidence))));
        }
        Ok(entries)
    }
}
