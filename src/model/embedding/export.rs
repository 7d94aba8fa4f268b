//! The weights of the default model, read from its exported file.

use std::collections::HashMap;

use prost::Message;
use prost::bytes::Bytes;

use super::onnx::{Graph, Model, Tensor};

pub(super) const LAYERS: usize = 6;
pub(super) const HEADS: usize = 12;
pub(super) const HEAD_WIDTH: usize = 32;
pub(super) const NORM_EPSILON: f32 = 1e-12;

pub(super) struct Export {
    graph: Graph,
    /// Positions among the graph's weights, by name.
    positions: HashMap<String, usize>,
}

/// A row for each input and a column for each output. Its zero points are all zero.
pub(super) struct DenseWeights {
    pub matrix: Vec<u8>,
    /// One for each column.
    pub scales: Vec<f32>,
    pub biases: Vec<f32>,
}

pub(super) struct NormWeights {
    pub gains: Vec<f32>,
    pub biases: Vec<f32>,
}

pub(super) struct LayerWeights {
    /// Queries, keys and values, side by side.
    pub projections: DenseWeights,
    pub attended: DenseWeights,
    pub attended_norm: NormWeights,
    pub widening: DenseWeights,
    pub narrowing: DenseWeights,
    pub output_norm: NormWeights,
}

impl Export {
    pub fn read(file: Vec<u8>) -> Option<Self> {
        let graph = Model::decode(Bytes::from(file)).ok()?.graph;
        let positions = graph.weights.iter().map(|tensor| tensor.name.clone()).zip(0..).collect();
        Some(Self { graph, positions })
    }

    pub fn tensor(&self, name: &str) -> Option<&Tensor> {
        self.graph.weights.get(*self.positions.get(name)?)
    }

    fn floats(&self, name: &str) -> Option<Vec<f32>> {
        let tensor = self.tensor(name)?;
        let raw = tensor.raw.as_chunks().0.iter().map(|bytes| f32::from_le_bytes(*bytes));
        Some(tensor.floats.iter().copied().chain(raw).collect())
    }

    pub fn norm(&self, owner: &str) -> Option<NormWeights> {
        let [gains, biases] =
            ["weight", "bias"].map(|part| self.floats(&format!("{owner}.LayerNorm.{part}")));
        Some(NormWeights { gains: gains?, biases: biases? })
    }

    /// The dense layers `parts` of `layer`, side by side.
    fn dense(&self, layer: usize, parts: &[&str]) -> Option<DenseWeights> {
        let mut matrices = Vec::new();
        let mut scales = Vec::new();
        let mut biases = Vec::new();
        for part in parts {
            let node = format!("/encoder/layer.{layer}/{}/MatMul_quant", part.replace('.', "/"));
            let matrix = self.graph.nodes.iter().find(|exported| exported.name == node)?.inputs.get(1)?;
            scales.extend(self.floats(&matrix.replace("_quantized", "_scale"))?);
            biases.extend(self.floats(&format!("encoder.layer.{layer}.{part}.bias"))?);
            matrices.push(self.tensor(matrix)?);
        }
        let [height, width] = matrices.first()?.shape[..] else { return None };
        let row = |at: i64| {
            matrices
                .iter()
                .map(move |matrix| matrix.raw.get((at * width) as usize..((at + 1) * width) as usize))
        };
        let matrix = (0..height).flat_map(row).collect::<Option<Vec<_>>>()?.concat();
        Some(DenseWeights { matrix, scales, biases })
    }

    pub fn layer(&self, layer: usize) -> Option<LayerWeights> {
        Some(LayerWeights {
            projections: self
                .dense(layer, &["attention.self.query", "attention.self.key", "attention.self.value"])?,
            attended: self.dense(layer, &["attention.output.dense"])?,
            attended_norm: self.norm(&format!("encoder.layer.{layer}.attention.output"))?,
            widening: self.dense(layer, &["intermediate.dense"])?,
            narrowing: self.dense(layer, &["output.dense"])?,
            output_norm: self.norm(&format!("encoder.layer.{layer}.output"))?,
        })
    }
}
