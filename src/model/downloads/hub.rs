//! Finds an embedding model's two files: pinned, named on a hub, or in a folder.

use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use ureq::tls::{RootCerts, TlsConfig};

use super::cache::{Cache, sha256};
use crate::engine::flow::CallError;
use crate::engine::record::Id;
use crate::error::{At, Error, ErrorKind, Result};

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
    /// Of the weights and the tokenizer together.
    pub digest: Id,
    pub multilingual: bool,
}

impl ModelId {
    fn new(weights_sha256: &str, tokenizer_sha256: &str, multilingual: bool) -> Self {
        Self {
            digest: Id::derive("embedding model", &[weights_sha256.as_bytes(), tokenizer_sha256.as_bytes()]),
            multilingual,
        }
    }

    pub fn pinned() -> Self {
        Self::new(&PINNED.weights.sha256, &PINNED.tokenizer.sha256, false)
    }

    pub(super) fn of(weights: &[u8], tokenizer: &[u8]) -> Self {
        // Bytes from 0xD0 start the letters of Cyrillic and later scripts. English vocabularies hold a
        // few thousand of them, multilingual ones many times more.
        let multilingual = tokenizer.iter().filter(|byte| **byte >= 0xD0).count() > 10_000;
        Self::new(&sha256(weights), &sha256(tokenizer), multilingual)
    }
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
            None => self.read().map(|(weights, tokenizer)| ModelId::of(&weights, &tokenizer)),
        }
    }

    /// The identity of what [`Self::read`] gave, which for the default model it has checked already.
    pub(crate) fn identity_of(&self, weights: &[u8], tokenizer: &[u8]) -> ModelId {
        if self.pinned { ModelId::pinned() } else { ModelId::of(weights, tokenizer) }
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

    /// The weights and the tokenizer.
    pub(crate) fn read(&self) -> Result<(Vec<u8>, Vec<u8>)> {
        if self.pinned {
            let file = |pinned: &PinnedFile| self.file(&pinned.path, Some(&pinned.sha256));
            return Ok((file(&PINNED.weights)?, file(&PINNED.tokenizer)?));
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
        let mut attempts =
            self.weights_on_disk().into_iter().chain(WEIGHTS).map(|file| self.file(file, None));
        let weights = attempts
            .find(|attempt| !attempt.as_ref().is_err_and(|error| error.kind() == ErrorKind::NotFound));
        let missing = || {
            let place =
                self.hub.as_ref().map_or_else(|| self.folder.display().to_string(), |(name, _)| name.clone());
            Error::model(format!("{place} has none of {}", WEIGHTS.join(", ")))
                .with_hint("set models.embedding in stillhouse.toml to a model that has an ONNX export")
        };
        Ok((weights.ok_or_else(missing)??, self.file(TOKENIZER, None)?))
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
        let hub = std::env::var("HF_ENDPOINT").ok().filter(|url| !url.is_empty());
        let hub = hub.as_deref().unwrap_or("https://huggingface.co").trim_end_matches('/');
        self.cache.ensure(&path, digest, || {
            self.download(&format!("{hub}/{repository}/resolve/{revision}/{file}"), file).map_err(|cause| {
                let kind = if matches!(cause, ureq::Error::StatusCode(404)) {
                    ErrorKind::NotFound
                } else {
                    ErrorKind::Model
                };
                let weights = if self.pinned { &PINNED.weights.path } else { WEIGHTS[1] };
                let message =
                    format!("cannot fetch {file} of the embedding model {repository} from {hub}: {cause}");
                Error::new(kind, message).with_hint(format!(
                    "without a network, copy {weights} and {TOKENIZER} \
                     from {hub}/{repository}/tree/{revision} into {}, \
                     or set models.embedding in stillhouse.toml to a folder that holds them",
                    self.folder.display()
                ))
            })
        })
    }

    fn download(&self, url: &str, file: &str) -> Result<Vec<u8>, ureq::Error> {
        let config = ureq::Agent::config_builder()
            .tls_config(TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build())
            .timeout_connect(Some(Duration::from_secs(20)))
            .timeout_recv_response(Some(Duration::from_secs(300)))
            .timeout_recv_body(Some(Duration::from_secs(3600)));
        let body = config.build().new_agent().get(url).call()?.into_body();
        let size = body.content_length();
        Ok(self.cache.receive(&format!("fetch {file}"), body.into_reader(), size)?)
    }
}
