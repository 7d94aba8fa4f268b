//! Turns a text into an embedding with ONNX Runtime.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use ndarray::{Array1, Array2};
use ort::environment::Environment;
use ort::session::builder::GraphOptimizationLevel;
use ort::session::{Session, SessionInputValue};
use ort::value::Tensor;
use serde::{Deserialize, Serialize};
use tokenizers::Tokenizer;

use super::encoder::Encoder;
use super::export::Export;
use super::pooling::Pooling;
use super::vector::Embedding;
use super::{fused, operator};
use crate::engine::flow::{CallError, Model, Spec};
use crate::engine::record::Id;
use crate::error::{Error, Result};
use crate::model::downloads::model_files::{Contents, ModelFiles, ModelId};
use crate::model::downloads::runtime;

/// A longer text is read in windows of this many tokens, whose vectors are averaged.
const WINDOW_TOKENS: usize = 256;

const NOT_A_VECTOR: &str = "the model's output is not a vector of numbers";

type AnyError = Box<dyn std::error::Error + Send + Sync>;

/// Loads nothing until its first call.
///
/// Each call embeds one text on one thread. A quantized model's vector depends on the other texts in a
/// batch, and batches are no faster.
pub(crate) struct Embedder {
    id: ModelId,
    files: ModelFiles,
    loaded: OnceLock<Result<Loaded>>,
}

/// All that another process needs to embed as this one does.
#[derive(Serialize, Deserialize)]
pub(crate) struct Order {
    /// A hub model's name, or an absolute folder.
    model: String,
    digest: Id,
    multilingual: bool,
    version: String,
}

struct Loaded {
    environment: Environment,
    weights: Vec<u8>,
    graph_file: Option<PathBuf>,
    pooling: Pooling,
    is_fused: bool,
    encoder: Option<Arc<dyn Encoder>>,
    tokenizer: Tokenizer,
    /// As many as there have been calls at once.
    idle: Mutex<Vec<Session>>,
}

impl Embedder {
    pub fn new(id: ModelId, files: ModelFiles) -> Self {
        Self { id, files, loaded: OnceLock::new() }
    }

    pub fn id(&self) -> &ModelId {
        &self.id
    }

    /// Loads the default model now, if that takes no download. Any fault shows at the first call.
    pub fn warm_up(&self) {
        if self.id == ModelId::pinned() && self.files.is_present() && runtime::is_at_hand(&self.files.cache) {
            self.loaded.get_or_init(|| self.load());
        }
    }

    pub fn order(&self) -> Order {
        let ModelId { digest, multilingual } = self.id;
        Order {
            model: self.files.name(),
            digest,
            multilingual,
            version: env!("CARGO_PKG_VERSION").to_owned(),
        }
    }

    /// Like any other, it refuses to work with files that do not have the digest.
    #[cfg(feature = "python")]
    pub fn for_order(Order { model, digest, multilingual, version }: Order) -> Result<Self> {
        if version != env!("CARGO_PKG_VERSION") {
            return Err(Error::model(format!(
                "a worker has Stillhouse {}, and the driver {version}",
                env!("CARGO_PKG_VERSION")
            ))
            .with_hint("install the same version on both"));
        }
        let cache = crate::model::downloads::cache::Cache::locate(&crate::event::Events::default());
        Ok(Self::new(
            ModelId { digest, multilingual },
            ModelFiles::resolve(&model, &cache.folder.clone(), cache),
        ))
    }

    fn unusable(&self, part: &str, cause: &dyn std::fmt::Display) -> Error {
        Error::model(format!("cannot use the {part} in {}: {cause}", self.files.folder.display())).with_hint(
            "set models.embedding in stillhouse.toml to a sentence-embedding model exported to ONNX",
        )
    }

    fn load(&self) -> Result<Loaded> {
        // Not on rayon, whose other jobs wait for this one.
        std::thread::scope(|scope| {
            // A runtime that is at hand is checked and started meanwhile. Any fault shows when it is asked for again.
            scope.spawn(|| runtime::load(&self.files.cache, false).map(drop));
            self.load_model()
        })
    }

    fn load_model(&self) -> Result<Loaded> {
        let Contents { id, weights, graph_file, tokenizer, pooling } = self.files.read()?;
        if id.digest != self.id.digest {
            return Err(self.unusable("model", &"its files are not those that this run was made with"));
        }
        let configure = || -> Result<Tokenizer, AnyError> {
            // The file's own settings pad to, and silently cut at, a fixed length.
            let mut tokenizer = Tokenizer::from_bytes(&tokenizer)?;
            tokenizer.with_padding(None).with_truncation(None)?;
            Ok(tokenizer)
        };
        let is_fused = self.id == ModelId::pinned();
        let prepare = || {
            if !is_fused {
                return Some((weights, None));
            }
            let export = Export::read(weights)?;
            let encoder = operator::encoder(&export);
            Some((fused::graph(&export, encoder.is_some())?, encoder))
        };
        let (prepared, tokenizer, runtime) = std::thread::scope(|scope| {
            let helper = scope.spawn(prepare);
            let tokenizer = configure();
            let runtime = runtime::load(&self.files.cache, true);
            (helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)), tokenizer, runtime)
        });
        let tokenizer = tokenizer.map_err(|cause| self.unusable("tokenizer", &cause))?;
        let (environment, _) = runtime?.ok_or_else(|| Error::model("ONNX Runtime was not found"))?;
        let (weights, encoder) =
            prepared.ok_or_else(|| self.unusable("model", &"its graph is not as expected"))?;
        let loaded = Loaded {
            environment,
            weights,
            graph_file,
            pooling,
            is_fused,
            encoder,
            tokenizer,
            idle: Mutex::default(),
        };
        // A model that cannot embed one word is of the wrong sort; no passage is to blame.
        loaded.embed("ready").map_err(|cause| self.unusable("model", &cause))?;
        Ok(loaded)
    }
}

impl Loaded {
    fn session(&self) -> Result<Session, AnyError> {
        let text = |error: ort::Error<_>| error.to_string();
        let mut builder = Session::builder(&self.environment)?
            .with_optimization_level(if self.is_fused {
                GraphOptimizationLevel::Disable
            } else {
                GraphOptimizationLevel::All
            })
            .map_err(text)?;
        // ONNX Runtime looks for an operator's domain and then adds it, and fails if another thread came between.
        static REGISTERING: Mutex<()> = Mutex::new(());
        let _alone =
            self.encoder.as_ref().map(|_| REGISTERING.lock().unwrap_or_else(PoisonError::into_inner));
        if let Some(encoder) = &self.encoder {
            builder = builder.with_operators(operator::domain(encoder.clone())?).map_err(text)?;
        }
        let mut builder =
            builder.with_intra_threads(1).map_err(text)?.with_memory_pattern(false).map_err(text)?;
        Ok(match &self.graph_file {
            Some(path) => builder.commit_from_file(path)?,
            None => builder.commit_from_memory(&self.weights)?,
        })
    }

    fn embed(&self, text: &str) -> Result<Embedding, AnyError> {
        let idle = || self.idle.lock().unwrap_or_else(PoisonError::into_inner);
        let waiting = idle().pop();
        let mut session = waiting.map_or_else(|| self.session(), Ok)?;
        let encoding = self.tokenizer.encode_fast(text, true)?;
        let tokens = encoding.get_ids();
        let special = encoding.get_special_tokens_mask();
        let (opening, rest) = tokens.split_at(usize::from(special.first() == Some(&1)));
        let (content, closing) =
            rest.split_at(rest.len() - usize::from(!rest.is_empty() && special.last() == Some(&1)));
        let mut windows = content.chunks(WINDOW_TOKENS).map(|window| [opening, window, closing].concat());
        let mut sum = pooled(&mut session, self.pooling, &windows.next().unwrap_or_else(|| tokens.to_vec()))?;
        for window in windows {
            sum += &pooled(&mut session, self.pooling, &window)?;
        }
        idle().push(session);
        Ok(Embedding::quantize(&sum.to_vec()).ok_or(NOT_A_VECTOR)?)
    }
}

/// The vector of `tokens` up to a factor, which quantizing removes.
fn pooled(session: &mut Session, pooling: Pooling, tokens: &[u32]) -> Result<Array1<f32>, AnyError> {
    let mut inputs: Vec<(String, SessionInputValue)> = Vec::new();
    for name in session.inputs().iter().map(|input| input.name()) {
        let shape = (1, tokens.len());
        let row = match name {
            "input_ids" => Array2::from_shape_fn(shape, |(_, at)| i64::from(tokens[at])),
            "position_ids" => Array2::from_shape_fn(shape, |(_, at)| at as i64),
            "attention_mask" => Array2::ones(shape),
            "token_type_ids" => Array2::zeros(shape),
            other => return Err(format!("it asks for an unknown input, `{other}`").into()),
        };
        inputs.push((name.to_owned(), Tensor::from_array(row)?.into()));
    }
    let outputs = session.run(inputs)?;
    let states = outputs[0].try_extract_array::<f32>()?;
    let width = states.shape().last().copied().unwrap_or(0).max(1);
    Ok(pooling.weighted(states.to_shape((states.len() / width, width))?.view()))
}

impl Model for Embedder {
    type Request = String;
    type Answer = Embedding;

    fn spec(&self) -> Spec {
        Spec::new("embedder", 1).with("digest", self.id.digest)
    }

    fn call(&self, text: &String) -> Result<Embedding, CallError> {
        if let Some(supplied) = self.files.supplied.as_ref().filter(|supplied| supplied.id == self.id) {
            return Embedding::quantize(&(supplied.embed)(text)?)
                .ok_or_else(|| CallError::Failed(NOT_A_VECTOR.to_owned()));
        }
        let loaded = self.loaded.get_or_init(|| self.load()).as_ref().map_err(Error::clone)?;
        loaded.embed(text).map_err(|cause| CallError::Failed(format!("the embedding model failed: {cause}")))
    }
}

#[cfg(test)]
impl Embedder {
    pub fn pinned() -> Self {
        let cache = crate::model::downloads::cache::Cache::locate(&crate::event::Events::default());
        Self::new(
            ModelId::pinned(),
            ModelFiles::resolve(ModelFiles::default_name(), &std::env::temp_dir(), cache),
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_shorter_graphs_give_what_the_exported_one_does() {
        let embedder = Embedder::pinned();
        let best = embedder.load().unwrap();
        let file = embedder.files.read().unwrap().weights;
        let without_kernels = |weights, is_fused| Loaded {
            weights,
            is_fused,
            encoder: None,
            idle: Mutex::default(),
            ..embedder.load().unwrap()
        };
        let portable =
            without_kernels(fused::graph(&Export::read(file.clone()).unwrap(), false).unwrap(), true);
        let exported = without_kernels(file, false);
        for text in [
            "",
            "Yes.",
            &"Tides turn twice a day. ".repeat(70),
            "The ferry to the island leaves before dawn on weekdays.",
        ] {
            for shorter in [&best, &portable] {
                let cosine = shorter.embed(text).unwrap().cosine(&exported.embed(text).unwrap());
                // The export itself is only this close to the same weights with float inputs.
                assert!(cosine > 9750, "{cosine} for {text}");
            }
        }
    }

    #[test]
    fn the_end_of_a_long_text_is_read() {
        let embedder = Embedder::pinned();
        let embed = |ending: &str| {
            embedder.call(&("The valve stays open. ".repeat(80) + &ending.repeat(40))).unwrap()
        };
        assert!(embed("Penguins nest on the ice. ").cosine(&embed("Taxes are due in April. ")) < 9500);
    }
}
