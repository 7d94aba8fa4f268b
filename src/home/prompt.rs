//! The agent's system prompt: the layers, and never the knowledge.

use std::collections::BTreeMap;

use serde::Serialize;

use super::Home;
use super::documents::FileVersions;
use super::layers::{self, Layer};
use crate::engine::store::Store;
use crate::error::{Error, Result};
use crate::event::Events;
use crate::text::{credentials, markdown};

/// A rough figure that holds for English prose under common tokenizers.
const BYTES_PER_TOKEN: usize = 4;

/// An estimate of what so many bytes take in a prompt.
pub(crate) fn tokens_of(bytes: usize) -> u64 {
    bytes.div_ceil(BYTES_PER_TOKEN) as u64
}

/// The system prompt, with its size.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Prompt {
    /// Identity, constitution, skills and rules, without front matter.
    #[serde(rename = "prompt")]
    pub text: String,
    /// Its length in bytes.
    pub bytes: u64,
    /// An estimate, at four bytes to a token.
    pub tokens: u64,
    /// The files in it, in order.
    pub files: Vec<String>,
}

/// The text of each layer file, in the prompt's order.
pub(crate) struct LayerTexts(BTreeMap<(Layer, String), String>);

impl LayerTexts {
    pub fn read(store: &Store) -> Result<Self> {
        let mut texts = Self(BTreeMap::new());
        store
            .slot::<FileVersions>()?
            .layers(store)?
            .iter()
            .for_each(|document| texts.set(&document.path, document.text.as_deref()));
        Ok(texts)
    }

    /// For an agent. Where the home has a list of approvers, it fails unless they have approved all of it.
    pub fn approved(home: &Home) -> Result<Self> {
        let texts = Self::read(&home.store)?;
        home.history()?.require_approved(&home.root, &texts.by_path()).map(|()| texts)
    }

    /// A path that is no layer is ignored.
    pub fn set(&mut self, path: &str, text: Option<&str>) {
        let Some(key) = Layer::of(path).map(|layer| (layer, path.to_owned())) else { return };
        match text {
            Some(text) => self.0.insert(key, text.to_owned()),
            None => self.0.remove(&key),
        };
    }

    pub fn files(&self) -> impl Iterator<Item = (Layer, &str, &str)> {
        self.0.iter().map(|((layer, path), text)| (*layer, path.as_str(), text.as_str()))
    }

    pub fn by_path(&self) -> BTreeMap<String, String> {
        self.files().map(|(_, path, text)| (path.to_owned(), text.to_owned())).collect()
    }

    /// A warning for each line that reaches the agent with a mask in it.
    pub fn masked_lines(&self) -> Vec<String> {
        let in_file = |(_, path, text): (_, &str, &str)| {
            let lines =
                credentials::find(text).into_iter().map(|span| 1 + text[..span.start].matches('\n').count());
            Vec::from_iter(lines.map(|line| {
                format!("{path}:{line} seems to hold a credential, which is masked; name where it is kept, such as `$DB_PASSWORD`, or end the line with `{}`", credentials::EXEMPTION)
            }))
        };
        self.files().flat_map(in_file).collect()
    }

    pub fn check_merged(&self) -> Result<()> {
        let conflict = self.files().find_map(|(_, path, text)| Some((path, markdown::merge_conflict(text)?)));
        conflict.map_or(Ok(()), |(path, line)| {
            Err(Error::invalid(format!("{path}:{line} is a conflict marker that a merge has left"))
                .with_hint("resolve the conflict in that file, and run the command again"))
        })
    }

    /// The prompt for an agent, with a warning of each thing in it that the operator should mend.
    pub fn checked_prompt(&self, events: &Events) -> Prompt {
        let conflict = self.check_merged().err().map(|error| error.with_next_step());
        self.masked_lines().into_iter().chain(conflict).for_each(|warning| events.warn(warning));
        self.prompt()
    }

    pub fn prompt(&self) -> Prompt {
        let body = |text: &str| {
            text.lines()
                .skip(markdown::front_matter_lines(text))
                .collect::<Vec<_>>()
                .join("\n")
                .trim()
                .to_owned()
        };
        let (files, bodies): (Vec<_>, Vec<_>) = self
            .files()
            .filter(|(.., text)| markdown::says_something(text))
            .map(|(_, path, text)| (layers::shown_name(path, text), body(&credentials::mask(text)) + "\n"))
            .unzip();
        let text = bodies.join("\n");
        Prompt { bytes: text.len() as u64, tokens: tokens_of(text.len()), text, files }
    }
}
