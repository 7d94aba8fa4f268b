//! Fits the heads to their examples, and checks the result.

use std::path::Path;

use rayon::prelude::*;

use super::softmax::{self, SCALE};
use super::word_head::{self, BIAS, DIGEST_BYTES, WordHead};
use super::{loosening, sentence};
use crate::engine::flow::Model;
use crate::engine::record::Id;
use crate::model::Embedder;

/// The length that the features are given. A longer one has its weights held back less.
const LENGTH: f32 = 2.8;
/// A feature whose weights are all smaller than this, in thousandths, is not stored.
const LEAST_WEIGHT: i16 = 120;
const LOOSENING_LABELS: [&str; 2] = ["loosens", "holds"];

type Example = (usize, String);

/// Each text of the `.tsv` files in `models/FOLDER` with the position of its label, in an order that mixes the files.
fn examples(folder: &str, labels: &[&str]) -> Vec<Example> {
    let files =
        crate::disk::list(&Path::new(env!("CARGO_MANIFEST_DIR")).join("models").join(folder)).unwrap();
    let mut examples = Vec::new();
    for file in files.iter().filter(|file| file.extension().is_some_and(|extension| extension == "tsv")) {
        for line in std::fs::read_to_string(file).unwrap().lines() {
            let (label, text) = line.split_once('\t').expect(line);
            examples.push((labels.iter().position(|known| *known == label).expect(line), text.to_owned()));
        }
    }
    examples.sort_by_cached_key(|(label, text)| (Id::derive("example", &[text.as_bytes()]), *label));
    examples
}

fn digest(examples: &[Example]) -> Id {
    Id::derive("examples", &[format!("{examples:?}").as_bytes()])
}

/// The head's file.
fn fit<const N: usize>(examples: &[Example], embedder: Option<&Embedder>) -> Vec<u8> {
    let features = |(_, text): &Example| {
        let embedding = embedder.map(|embedder| embedder.call(text).unwrap());
        word_head::features(text, embedding.as_ref().map_or(&[], |embedding| embedding.components()))
    };
    let features: Vec<_> = examples.par_iter().map(features).collect();
    let known = softmax::recurring(&features);
    let value = |(feature, value): &(u32, i64)| {
        Some((known.binary_search(feature).ok()?, *value as f32 * LENGTH / SCALE as f32))
    };
    let inputs = examples.iter().zip(&features);
    let inputs: Vec<_> =
        inputs.map(|((label, _), own)| (*label, own.iter().filter_map(value).collect())).collect();
    let (biases, weights) = softmax::fit::<N>(&inputs, known.len());
    let stored =
        |weights: [f32; N], length: f32| weights.map(|one| (one * length * SCALE as f32).round() as i16);
    let rows = known.iter().zip(weights).map(|(feature, weights)| (*feature, stored(weights, LENGTH)));
    let rows = rows.filter(|(_, weights)| weights.iter().any(|weight| weight.abs() >= LEAST_WEIGHT));
    let rows = [(BIAS, stored(biases, 1.0))].into_iter().chain(rows);
    let digest = digest(examples).as_bytes().to_vec();
    digest.into_iter().chain(rows.flat_map(|(feature, weights)| softmax::row(feature, weights))).collect()
}

/// The share of the last fifth of `examples` whose label is the likeliest, under a head that was fitted to the others.
fn accuracy<const N: usize>(examples: &[Example]) -> f64 {
    let (seen, unseen) = examples.split_at(examples.len() * 4 / 5);
    let head = WordHead::<N>::read(&fit::<N>(seen, None));
    let is_right = |(label, text): &&Example| {
        let chances = head.chances(text, &[]);
        chances.iter().max() == Some(&chances[*label])
    };
    unseen.iter().filter(is_right).count() as f64 / unseen.len() as f64
}

fn of_sentences() -> Vec<Example> {
    examples("sentence-examples", &sentence::LABELS)
}

fn of_loosening() -> Vec<Example> {
    examples("loosening-examples", &LOOSENING_LABELS)
}

#[test]
fn the_shipped_heads_were_fitted_to_these_examples() {
    let heads = [
        (sentence::FILE, of_sentences()),
        (sentence::EMBEDDING_FILE, of_sentences()),
        (loosening::FILE, of_loosening()),
    ];
    for (file, examples) in heads {
        assert_eq!(
            file[..DIGEST_BYTES],
            digest(&examples).as_bytes()[..],
            "see the README beside the examples"
        );
    }
}

#[test]
fn a_head_fitted_to_some_examples_tells_others_apart() {
    // The commonest label alone would be right for under 20% and 55%.
    let (sentences, loosening) = (accuracy::<12>(&of_sentences()[..2000]), accuracy::<2>(&of_loosening()));
    assert!(sentences > 0.55 && loosening > 0.72, "{sentences} {loosening}");
}

fn write(name: &str, file: Vec<u8>) {
    std::fs::write(format!("{}/models/{name}-head.bin", env!("CARGO_MANIFEST_DIR")), file).unwrap();
}

#[test]
#[ignore = "writes two heads in models/"]
fn fit_the_sentence_heads() {
    write("sentence", fit::<12>(&of_sentences(), None));
    write("sentence-embedding", fit::<12>(&of_sentences(), Some(&Embedder::pinned())));
}

#[test]
#[ignore = "writes models/loosening-head.bin"]
fn fit_the_loosening_head() {
    write("loosening", fit::<2>(&of_loosening(), None));
}
