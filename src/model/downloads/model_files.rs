//! Finds an embedding model's files: pinned, named on a hub, or in a folder.

use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, LazyLock};

use serde::{Deserialize, Serialize};

use super::cache::{Cache, sha256};
use super::hub::{Hub, Refusal};
use crate::engine::flow::CallError;
use crate::engine::record::Id;
use crate::error::{At, Error, ErrorKind, Result};
use crate::model::embedding::onnx;
use crate::model::embedding::pooling::{self, Pooling};

/// Where models keep their weights, most wanted first.
const WEIGHTS: [&str; 4] =
    ["onnx/model_quantized.onnx", "onnx/model.onnx", "model_quantized.onnx", "model.onnx"];
const TOKENIZER: &str = "tokenizer.json";

#[derive(Deserialize)]
struct Pinned {
    name: String,
    revision: String,
    weights: PinnedFile,
    tokenizer: PinnedFile,
}

#[derive(Deserialize)]
struct PinnedFile {
    path: String,
    sha256: String,
}

static PINNED: LazyLock<Pinned> = LazyLock::new(|| {
    toml::from_str(include_str!("../../../models/embedding.toml")).expect("the built-in manifest is valid")
});

/// What a run needs to know of its embedding model. It holds no path, so it is the same on any machine.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct ModelId {
    /// Of the weights, the tokenizer and the pooling together.
    pub digest: Id,
    pub multilingual: bool,
}

impl ModelId {
    /// `parts` are the SHA-256 of the graph and of the tokenizer, and then whatever else decides the vectors.
    fn new(parts: &[&str], multilingual: bool) -> Self {
        let parts = Vec::from_iter(parts.iter().map(|part| part.as_bytes()));
        Self { digest: Id::derive("embedding model", &parts), multilingual }
    }

    pub fn pinned() -> Self {
        Self::new(&[&PINNED.weights.sha256, &PINNED.tokenizer.sha256], false)
    }
}

/// What a model's files hold.
pub(crate) struct Contents {
    pub id: ModelId,
    pub weights: Vec<u8>,
    /// The graph's file, where it keeps its weights in data files beside it and must be loaded from there.
    pub graph_file: Option<PathBuf>,
    pub tokenizer: Vec<u8>,
    pub pooling: Pooling,
}

type Embed = dyn Fn(&str) -> Result<Vec<f32>, CallError> + Send + Sync;

/// A library user's function, in place of a model's files.
#[derive(Clone)]
pub(crate) struct Supplied {
    pub(crate) id: ModelId,
    pub(crate) embed: Arc<Embed>,
}

impl Supplied {
    pub fn new(name: &str, embed: Arc<Embed>) -> Self {
        Self {
            id: ModelId { digest: Id::derive("supplied model", &[name.as_bytes()]), multilingual: true },
            embed,
        }
    }
}

/// A model's place, on the disk or on its way there.
#[derive(Clone)]
pub(crate) struct ModelFiles {
    pub folder: PathBuf,
    /// The hub's name and revision; `None` for the user's own folder.
    hub: Option<(String, String)>,
    pinned: bool,
    pub(crate) cache: Cache,
    pub supplied: Option<Supplied>,
}

impl ModelFiles {
    pub fn default_name() -> &'static str {
        &PINNED.name
    }

    /// `name` is a folder, relative to `home`, or a hub model as `owner/name` or `owner/name@revision`.
    pub fn resolve(name: &str, home: &Path, cache: Cache) -> Self {
        let pinned = name == PINNED.name;
        let (repository, revision) =
            name.split_once('@').unwrap_or((name, if pinned { &PINNED.revision } else { "main" }));
        let plain = |part: &str| {
            part.starts_with(|c: char| c.is_ascii_alphanumeric())
                && part.bytes().all(|b| b.is_ascii_alphanumeric() || b"._-".contains(&b))
        };
        match repository.split_once('/') {
            Some((owner, model))
                if [owner, model, revision].into_iter().all(plain) && !home.join(name).is_dir() =>
            {
                let folder = cache.folder.join("models").join(format!("{owner}--{model}")).join(revision);
                Self {
                    folder,
                    hub: Some((repository.to_owned(), revision.to_owned())),
                    pinned,
                    cache,
                    supplied: None,
                }
            }
            _ => Self { folder: home.join(name), hub: None, pinned: false, cache, supplied: None },
        }
    }

    /// The default model is known without its files; any other is read, and fetched if need be.
    pub fn identify(&self) -> Result<ModelId> {
        match &self.supplied {
            Some(supplied) => Ok(supplied.id.clone()),
            None if self.pinned => Ok(ModelId::pinned()),
            None => self.read().map(|contents| contents.id),
        }
    }

    /// What [`Self::resolve`] finds the same model by, from any folder.
    pub(crate) fn name(&self) -> String {
        match &self.hub {
            Some((repository, _)) if self.pinned => repository.clone(),
            Some((repository, revision)) => format!("{repository}@{revision}"),
            None => self.folder.display().to_string(),
        }
    }

    fn weights_on_disk(&self) -> Option<&'static str> {
        WEIGHTS.into_iter().find(|file| self.folder.join(file).is_file())
    }

    /// Whether it comes from a hub, as opposed to the user's own folder.
    pub fn is_fetched(&self) -> bool {
        self.hub.is_some()
    }

    pub fn is_present(&self) -> bool {
        self.weights_on_disk().is_some() && self.folder.join(TOKENIZER).is_file()
    }

    /// Fetches whatever is missing.
    pub(crate) fn read(&self) -> Result<Contents> {
        if self.pinned {
            let file = |pinned: &PinnedFile| self.file(&pinned.path, Some(&pinned.sha256));
            return Ok(Contents {
                id: ModelId::pinned(),
                weights: file(&PINNED.weights)?,
                graph_file: None,
                tokenizer: file(&PINNED.tokenizer)?,
                pooling: Pooling::Mean,
            });
        }
        if self.hub.is_none() && !self.folder.is_dir() {
            return Err(Error::invalid(format!(
                "models.embedding names {}, which is not a folder",
                self.folder.display()
            ))
            .with_hint(
                "give a hub model as `owner/name`, or a folder that holds tokenizer.json and model.onnx",
            ));
        }
        let (graph, weights) = self.graph()?;
        let tokenizer = self.file(TOKENIZER, None)?;
        let pooling = self.pooling()?;
        let data_digests = self.data_digests(graph, &weights)?;

        let digests = [sha256(&weights), sha256(&tokenizer)];
        let mut parts = Vec::from_iter(digests.iter().chain(&data_digests).map(String::as_str));
        // The mean adds nothing, so that a model which pools by it keeps the embeddings that are recorded for it.
        if pooling != Pooling::Mean {
            parts.push(pooling.name());
        }
        // Bytes from 0xD0 start the letters of Cyrillic and later scripts. English vocabularies hold a
        // few thousand of them, multilingual ones many times more.
        let multilingual = tokenizer.iter().filter(|byte| **byte >= 0xD0).count() > 10_000;
        let graph_file = (!data_digests.is_empty()).then(|| self.folder.join(graph));
        Ok(Contents { id: ModelId::new(&parts, multilingual), weights, graph_file, tokenizer, pooling })
    }

    /// The name and the bytes of the first graph that the model has.
    fn graph(&self) -> Result<(&'static str, Vec<u8>)> {
        for name in self.weights_on_disk().into_iter().chain(WEIGHTS) {
            match self.file(name, None) {
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                bytes => return Ok((name, bytes?)),
            }
        }
        Err(Error::model(format!("{} has none of {}", self.name(), WEIGHTS.join(", "))).with_hint(
            "check the name and the revision, or set models.embedding in stillhouse.toml to a model that has an ONNX export",
        ))
    }

    /// Of each data file that the graph in the file `graph` names.
    fn data_digests(&self, graph: &str, bytes: &[u8]) -> Result<Vec<String>> {
        let digest = |name: String| {
            if !Path::new(&name).components().all(|part| matches!(part, Component::Normal(_))) {
                return Err(Error::model(format!(
                    "{graph} of {} names weights outside its folder: {name}",
                    self.name()
                ))
                .with_hint("set models.embedding in stillhouse.toml to another model"));
            }
            let beside =
                graph.rsplit_once('/').map_or(name.clone(), |(folder, _)| format!("{folder}/{name}"));
            Ok(sha256(&self.file(&beside, None)?))
        };
        onnx::data_files(bytes).into_iter().map(digest).collect()
    }

    fn pooling(&self) -> Result<Pooling> {
        let path = self.folder.join(pooling::FILE);
        let config = match self.file(pooling::FILE, None) {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                // An empty one in the cache spares the hub the question.
                if self.is_fetched() {
                    crate::disk::replace(&path, b"{}")?;
                }
                return Ok(Pooling::Mean);
            }
            // Weights that were copied into the cache by hand must work without a network.
            Err(error) if error.kind() == ErrorKind::Model => {
                self.cache.events.warn(format!("{error}; until then the model pools by the mean"));
                return Ok(Pooling::Mean);
            }
            config => config?,
        };
        Pooling::parse(&config).map_err(|cause| {
            Error::model(format!("cannot use {}: {cause}", path.display()))
                .with_hint("set models.embedding in stillhouse.toml to another model")
        })
    }

    fn file(&self, file: &str, digest: Option<&str>) -> Result<Vec<u8>> {
        let path = self.folder.join(file);
        let Some((repository, revision)) = &self.hub else {
            return match path.is_file() {
                true => std::fs::read(&path).at("read", &path),
                false => Err(Error::not_found(format!("{} is missing", path.display()))
                    .with_hint("copy it there from the model's export")),
            };
        };
        let hub = Hub::from_environment(self.pinned);
        let explain = |refusal: Refusal| {
            let address = &hub.address;
            let weights = if self.pinned { &PINNED.weights.path } else { WEIGHTS[1] };
            let by_hand = format!(
                "copy {weights} and {TOKENIZER} from {address}/{repository}/tree/{revision} into {}, \
                 or set models.embedding in stillhouse.toml to a folder that holds them",
                self.folder.display()
            );
            let hint = match refusal {
                Refusal::Denied(_) if hub.token.is_some() => format!(
                    "check models.embedding, and that HF_TOKEN is valid and has been granted {address}/{repository}"
                ),
                Refusal::Denied(_) => {
                    "check models.embedding; for a private or gated model, set HF_TOKEN".to_owned()
                }
                Refusal::Offline => format!("unset it for one run, or {by_hand}"),
                Refusal::Busy(..) => format!("try again later, or {by_hand}"),
                Refusal::Missing | Refusal::Unreachable(_) => format!("without a network, {by_hand}"),
            };
            let kind =
                if matches!(refusal, Refusal::Missing) { ErrorKind::NotFound } else { ErrorKind::Model };
            Error::new(
                kind,
                format!("cannot fetch {file} of the embedding model {repository} from {address}: {refusal}"),
            )
            .with_hint(hint)
        };
        let folder = format!("{repository}/resolve/{revision}");
        self.cache.ensure(&path, digest, || hub.fetch(&self.cache, &folder, file).map_err(explain))
    }
}
