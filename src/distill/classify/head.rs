//! The small trained part of step 0: two logistic regressions over an embedding.

use std::sync::Arc;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::engine::flow::{CallError, Model, Spec};
use crate::engine::record::{Body, Id};
use crate::error::{Error, Result};
use crate::model::{Embedder, Embedding, ONE, Similarity};

const EXAMPLES: &str = include_str!("../../../models/head-examples.txt");

/// Weights and logits are stored in thousandths.
const SCALE: f64 = 1000.0;
/// Below one half, since both findings are rare in real logs and doubt should go against them.
const POSITIVE_SHARE: f64 = 0.32;
const EPOCHS: usize = 1500;
const LEARNING_RATE: f64 = 4.0;
const WEIGHT_DECAY: f64 = 0.001;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Linear {
    bias: i32,
    weights: Vec<i32>,
}

impl Linear {
    /// From 0 to 1, and one half where the regression is undecided.
    pub fn score(&self, embedding: &Embedding) -> Similarity {
        let logit = embedding.vector().project(&self.weights) + i64::from(self.bias);
        // An S-curve that needs no floating point.
        ONE / 2 + (i64::from(ONE / 2) * logit / (logit.abs() + SCALE as i64)) as Similarity
    }

    /// Gradient descent, with the two classes carrying fixed shares of the loss.
    fn fit(examples: &[(Vec<f64>, bool)]) -> Self {
        let count = |label: bool| examples.iter().filter(|(_, is)| *is == label).count().max(1) as f64;
        let shares = [(1.0 - POSITIVE_SHARE) / count(false), POSITIVE_SHARE / count(true)];
        let mut weights = vec![0.0; examples.first().map_or(0, |(vector, _)| vector.len())];
        let mut bias = 0.0;
        for _ in 0..EPOCHS {
            let mut next: Vec<f64> =
                weights.iter().map(|weight| weight * (1.0 - LEARNING_RATE * WEIGHT_DECAY)).collect();
            let mut next_bias = bias;
            for (vector, label) in examples {
                let logit: f64 = bias + vector.iter().zip(&weights).map(|(x, w)| x * w).sum::<f64>();
                let step = LEARNING_RATE
                    * shares[usize::from(*label)]
                    * (f64::from(*label) - 1.0 / (1.0 + (-logit).exp()));
                next.iter_mut().zip(vector).for_each(|(weight, x)| *weight += step * x);
                next_bias += step;
            }
            (weights, bias) = (next, next_bias);
        }
        let rounded = |value: f64| (value * SCALE).round() as i32;
        Self { bias: rounded(bias), weights: weights.into_iter().map(rounded).collect() }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Head {
    /// Ethical content told in plain words.
    pub ethical: Linear,
    /// Status lines, test data and error output.
    pub chatter: Linear,
    /// The mean unit vector of the abstract examples, in ten-thousandths.
    abstract_talk: Vec<i32>,
}

impl Body for Head {
    const KIND: &'static str = "head";
}

impl Head {
    /// The mean cosine between `clause` and talk about ethics in which nothing is at stake.
    pub fn closeness_of_abstract_talk(&self, clause: &Embedding) -> i64 {
        clause.vector().project(&self.abstract_talk)
    }

    /// The weights for the default embedding model.
    pub fn shipped() -> Result<Self> {
        serde_json::from_str(include_str!("../../../models/head.json"))
            .map_err(|cause| Error::model(format!("the built-in head is unreadable: {cause}")))
    }
}

/// Each example with its label.
fn examples() -> Vec<(&'static str, &'static str)> {
    let mut label = "";
    let example = |line: &'static str| {
        let heading = line.strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
        label = heading.unwrap_or(label);
        heading.is_none().then_some((line, label))
    };
    EXAMPLES.lines().filter(|line| !line.is_empty() && !line.starts_with('#')).filter_map(example).collect()
}

/// Fits the head for an embedding model. Floating point is involved, so the weights are recorded.
pub(crate) struct Trainer(pub Arc<Embedder>);

impl Model for Trainer {
    type Request = ();
    type Answer = Head;

    fn spec(&self) -> Spec {
        Spec::new("trainer", 1)
            .with("embedder", self.0.spec().fingerprint())
            .with("examples", Id::derive("examples", &[EXAMPLES.as_bytes()]))
    }

    fn call(&self, (): &()) -> Result<Head, CallError> {
        let unit = |(text, label): (&str, &'static str)| {
            let vector: Vec<f64> =
                self.0.call(&text.to_owned())?.components().iter().map(|x| f64::from(*x)).collect();
            let length = vector.iter().map(|x| x * x).sum::<f64>().sqrt().max(1.0);
            Ok((vector.iter().map(|x| x / length).collect::<Vec<_>>(), label))
        };
        let embedded: Vec<_> = examples().into_par_iter().map(unit).collect::<Result<_, CallError>>()?;
        let fit = |wanted| {
            Linear::fit(
                &embedded
                    .iter()
                    .map(|(vector, label)| (vector.clone(), *label == wanted))
                    .collect::<Vec<_>>(),
            )
        };
        let (ethical, chatter) = rayon::join(|| fit("ethical"), || fit("chatter"));
        let talk: Vec<_> =
            embedded.iter().filter(|(_, label)| *label == "abstract").map(|(vector, _)| vector).collect();
        let mean = |at: usize| {
            (f64::from(ONE) * talk.iter().map(|vector| vector[at]).sum::<f64>() / talk.len() as f64).round()
                as i32
        };
        Ok(Head { abstract_talk: (0..ethical.weights.len()).map(mean).collect(), ethical, chatter })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// With `STILLHOUSE_TRAIN_HEAD=1` this writes `models/head.json` instead.
    #[test]
    fn the_shipped_head_is_what_the_examples_train() {
        let embedder = Arc::new(Embedder::pinned());
        let trained = Trainer(Arc::clone(&embedder)).call(&()).unwrap();
        if std::env::var_os("STILLHOUSE_TRAIN_HEAD").is_some() {
            let path = concat!(env!("CARGO_MANIFEST_DIR"), "/models/head.json");
            return std::fs::write(path, serde_json::to_string(&trained).unwrap() + "\n").unwrap();
        }
        // Embeddings differ a little between processors, so the weights are compared by direction.
        let direction = |linear: &Linear| {
            Embedding::quantize(&linear.weights.iter().map(|w| *w as f32).collect::<Vec<_>>()).unwrap()
        };
        let shipped = Head::shipped().unwrap();
        assert!(direction(&trained.ethical).cosine(&direction(&shipped.ethical)) > 9900);
        assert!(direction(&trained.chatter).cosine(&direction(&shipped.chatter)) > 9900);
    }
}
