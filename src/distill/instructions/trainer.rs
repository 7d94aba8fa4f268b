//! Fits the instruction head to the examples, under an embedding model.

use std::sync::Arc;

use rayon::prelude::*;

use super::head::{InstructionHead, LABELS};
use crate::engine::flow::{CallError, Model, Spec};
use crate::engine::record::{Id, codec};
use crate::model::{Embedder, ONE, Similarity};
use crate::text::heads::softmax::{self, Features, SCALE};

macro_rules! example_files {
    ($($name:literal),+) => { [$(include_str!(concat!("../../../models/instruction-examples/", $name, ".tsv"))),+] };
}

const EXAMPLES: [&str; 13] = example_files![
    "assistants",
    "code",
    "collaboration",
    "conventions",
    "conversations",
    "languages",
    "not-lasting",
    "questions",
    "requirements",
    "steps",
    "terse",
    "testing",
    "workflow"
];
/// The head for the default model, as [`codec::encode`] writes it.
const SHIPPED: &[u8] = include_bytes!("../../../models/instruction-head.bin");

/// The lengths that the embedding and the word features are given. A longer one has its weights held back less.
const DENSE_LENGTH: f32 = 1.4;
const SPARSE_LENGTH: f32 = 2.8;

type PerLabel = [f32; LABELS.len()];

/// Each text with the position of its label, in an order that mixes the files.
fn examples() -> Vec<(usize, &'static str)> {
    let example = |line: &'static str| {
        let (label, text) = line.split_once('\t')?;
        Some((LABELS.iter().position(|known| *known == label)?, text))
    };
    let mut examples: Vec<_> = EXAMPLES.iter().flat_map(|file| file.lines()).filter_map(example).collect();
    examples.sort_by_cached_key(|(_, text)| Id::derive("example", &[text.as_bytes()]));
    examples
}

fn examples_digest() -> Id {
    Id::derive("examples", &EXAMPLES.map(str::as_bytes))
}

fn train(embedder: &Embedder, examples: &[(usize, &str)]) -> Result<InstructionHead, CallError> {
    let unit = |(_, text): &(usize, &str)| {
        let embedding = embedder.call(&(*text).to_owned())?;
        let components = || embedding.components().iter().map(|x| f32::from(*x));
        let length = components().map(|x| x * x).sum::<f32>().sqrt().max(1.0);
        Ok(components().map(|x| x / length).collect())
    };
    let units: Vec<Vec<f32>> = examples.par_iter().map(unit).collect::<Result<_, CallError>>()?;
    let width = units.first().map_or(0, Vec::len);
    let features: Vec<_> = examples.iter().map(|(_, text)| softmax::features(text)).collect();
    let known = softmax::recurring(&features);

    let values = |unit: &[f32], features: &Features| {
        let sparse = features.iter().filter_map(|(feature, value)| {
            Some((width + known.binary_search(feature).ok()?, *value as f32 * SPARSE_LENGTH / SCALE as f32))
        });
        unit.iter().map(|x| x * DENSE_LENGTH).enumerate().chain(sparse).collect()
    };
    let inputs: Vec<_> =
        (0..examples.len()).map(|at| (examples[at].0, values(&units[at], &features[at]))).collect();
    let (biases, weights) = softmax::fit(&inputs, width + known.len());

    let stored = |weight: f32| (weight * SCALE as f32).round() as i16;
    let (dense, sparse) = weights.split_at(width);
    let of_label = |(label, bias)| {
        (
            stored(bias).into(),
            dense.iter().map(|row: &PerLabel| stored(row[label] * DENSE_LENGTH).into()).collect(),
        )
    };
    let row = |(feature, weights): (&u32, &PerLabel)| {
        softmax::row(*feature, weights.map(|weight| stored(weight * SPARSE_LENGTH)))
    };
    let mean = |at: usize| units.iter().map(|unit| unit[at]).sum::<f32>() / units.len() as f32;
    Ok(InstructionHead {
        examples: examples_digest(),
        dense: biases.into_iter().enumerate().map(of_label).collect(),
        sparse: known.iter().zip(sparse).flat_map(row).collect(),
        usual_cosine: ((0..width).map(|at| mean(at).powi(2)).sum::<f32>() * ONE as f32) as Similarity,
    })
}

/// Gives the head for an embedding model. Fitting involves floating point, so the weights are recorded.
pub(crate) struct InstructionTrainer {
    pub embedder: Arc<Embedder>,
    pub is_default_model: bool,
}

impl Model for InstructionTrainer {
    type Request = ();
    type Answer = InstructionHead;

    fn spec(&self) -> Spec {
        let source = if self.is_default_model { Id::derive("head", &[SHIPPED]) } else { examples_digest() };
        Spec::new("instruction-trainer", 1)
            .with("embedder", self.embedder.spec().fingerprint())
            .with("from", source)
    }

    fn call(&self, (): &()) -> Result<InstructionHead, CallError> {
        if self.is_default_model { Ok(codec::decode(SHIPPED)?) } else { train(&self.embedder, &examples()) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The share of `examples` that the head puts on the right side of being a standing instruction.
    fn accuracy(embedder: &Embedder, head: &InstructionHead, examples: &[(usize, &str)]) -> f64 {
        let is_right = |(label, text): &&(usize, &str)| {
            let chances = head.chances(text, &embedder.call(&(*text).to_owned()).unwrap());
            (chances.standing() > ONE / 2) == ["rule", "habit", "step"].contains(&LABELS[*label])
        };
        examples.par_iter().filter(is_right).count() as f64 / examples.len() as f64
    }

    #[test]
    fn the_shipped_head_was_fitted_to_these_examples() {
        let shipped: InstructionHead = codec::decode(SHIPPED).unwrap();
        assert_eq!(shipped.examples, examples_digest(), "see models/instruction-examples/README.md");
        assert_eq!(examples().len(), EXAMPLES.iter().map(|file| file.lines().count()).sum::<usize>());
        assert!(accuracy(&Embedder::pinned(), &shipped, &examples()[..150]) > 0.85);
    }

    #[test]
    fn a_head_fitted_to_some_examples_tells_others_apart() {
        let embedder = Embedder::pinned();
        let examples = examples();
        let head = train(&embedder, &examples[..1500]).unwrap();
        // To call none an instruction would be right for 65%.
        assert!(accuracy(&embedder, &head, &examples[1500..1900]) > 0.72);
    }

    #[test]
    #[ignore = "writes models/instruction-head.bin"]
    fn fit_the_shipped_head() {
        let head = train(&Embedder::pinned(), &examples()).unwrap();
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/models/instruction-head.bin");
        std::fs::write(path, codec::encode(&head).unwrap()).unwrap();
    }
}
