//! The default model's weights in a shorter graph.
//!
//! Its export has 772 nodes, for padded batches. One text at a time needs no mask and no arithmetic on shapes,
//! and its queries, keys and values can come from one product. The result is to be run as it is: ONNX Runtime's
//! optimiser would fuse each sum and norm into an operator that takes five times as long.

use std::collections::HashMap;

use prost::Message;
use prost::bytes::Bytes;

use super::onnx::{Attribute, FLOAT, Graph, INT8, INT64, Model, Node, OperatorSet, Port, Tensor};

const LAYERS: usize = 6;
const HEADS: i64 = 12;
const HEAD_WIDTH: i64 = 32;
const NORM_EPSILON: f32 = 1e-12;
/// The domain of ONNX Runtime's own operators.
const RUNTIME: &str = "com.microsoft";

struct Builder {
    export: Graph,
    /// Positions among the export's weights, by name.
    weights: HashMap<String, usize>,
    fused: Graph,
}

impl Builder {
    fn exported(&self, name: &str) -> Option<&Tensor> {
        self.export.weights.get(*self.weights.get(name)?)
    }

    fn add(&mut self, tensor: Tensor) -> String {
        let name = format!("w{}", self.fused.weights.len());
        self.fused.weights.push(Tensor { name: name.clone(), ..tensor });
        name
    }

    fn keep(&mut self, name: &str) -> Option<String> {
        Some(self.add(self.exported(name)?.clone()))
    }

    fn node<const OUTPUTS: usize>(
        &mut self,
        operator: &str,
        inputs: &[&str],
        attributes: Vec<Attribute>,
    ) -> [String; OUTPUTS] {
        let outputs = std::array::from_fn(|at| format!("n{}.{at}", self.fused.nodes.len()));
        let is_runtimes = ["DynamicQuantizeMatMul", "FusedMatMul", "Gelu"].contains(&operator);
        self.fused.nodes.push(Node {
            inputs: inputs.iter().map(|input| (*input).to_owned()).collect(),
            outputs: outputs.to_vec(),
            name: String::new(),
            operator: operator.to_owned(),
            attributes,
            domain: if is_runtimes { RUNTIME } else { "" }.to_owned(),
        });
        outputs
    }

    fn apply(&mut self, operator: &str, inputs: &[&str], attributes: Vec<Attribute>) -> String {
        let [output] = self.node(operator, inputs, attributes);
        output
    }

    fn reshape(&mut self, input: &str, shape: [i64; 3]) -> String {
        let raw = shape.iter().flat_map(|size| size.to_le_bytes()).collect();
        let shape = self.add(Tensor { shape: vec![3], element: INT64, raw, ..Tensor::default() });
        self.apply("Reshape", &[input, &shape], Vec::new())
    }

    fn look_up(&mut self, table: &str, ids: &str) -> Option<String> {
        let [rows, scale, zero] = ["quantized", "scale", "zero_point"]
            .map(|part| self.keep(&format!("embeddings.{table}_embeddings.weight_{part}")));
        let found = self.apply("Gather", &[&rows?, ids], Vec::new());
        Some(self.apply("DequantizeLinear", &[&found, &scale?, &zero?], Vec::new()))
    }

    fn add_and_norm(&mut self, a: &str, b: &str, owner: &str) -> Option<String> {
        let [gain, bias] = ["weight", "bias"].map(|part| self.keep(&format!("{owner}.LayerNorm.{part}")));
        let sum = self.apply("Add", &[a, b], Vec::new());
        Some(self.apply(
            "LayerNormalization",
            &[&sum, &gain?, &bias?],
            vec![Attribute::float("epsilon", NORM_EPSILON)],
        ))
    }

    /// One product for the dense layers `parts` of `layer`, side by side. Their zero points are all zero.
    fn dense(&mut self, input: &str, layer: usize, parts: &[&str]) -> Option<String> {
        let (mut matrices, mut scales, mut biases) = (Vec::new(), Vec::new(), Vec::new());
        for part in parts {
            let node = format!("/encoder/layer.{layer}/{}/MatMul_quant", part.replace('.', "/"));
            let matrix = self.export.nodes.iter().find(|exported| exported.name == node)?.inputs.get(1)?;
            let scale = self.exported(&matrix.replace("_quantized", "_scale"))?;
            scales.extend(
                scale.floats.iter().flat_map(|float| float.to_le_bytes()).chain(scale.raw.iter().copied()),
            );
            biases.extend_from_slice(&self.exported(&format!("encoder.layer.{layer}.{part}.bias"))?.raw);
            matrices.push(self.exported(matrix)?);
        }
        let [height, width] = matrices.first()?.shape[..] else { return None };
        let row = |at: i64| {
            matrices
                .iter()
                .map(move |matrix| matrix.raw.get((at * width) as usize..((at + 1) * width) as usize))
        };
        let joined = (0..height).flat_map(row).collect::<Option<Vec<_>>>()?.concat();
        let width = width * parts.len() as i64;
        let matrix = self.add(Tensor {
            shape: vec![height, width],
            element: INT8,
            raw: joined.into(),
            ..Tensor::default()
        });
        let [scales, biases] = [scales, biases].map(|raw| {
            self.add(Tensor { shape: vec![width], element: FLOAT, raw: raw.into(), ..Tensor::default() })
        });
        Some(self.apply("DynamicQuantizeMatMul", &[input, &matrix, &scales, "", &biases], Vec::new()))
    }

    fn attention(&mut self, input: &str, layer: usize) -> Option<String> {
        let swap_tokens_and_heads = || vec![Attribute::integers("perm", &[1, 0, 2])];
        let all = self.dense(
            input,
            layer,
            &["attention.self.query", "attention.self.key", "attention.self.value"],
        )?;
        let by_token = self.reshape(&all, [-1, 3 * HEADS, HEAD_WIDTH]);
        let by_head = self.apply("Transpose", &[&by_token], swap_tokens_and_heads());
        let [queries, keys, values] = self.node("Split", &[&by_head], Vec::new());
        let scaled = vec![
            Attribute::integer("transB", 1),
            Attribute::float("alpha", 1.0 / (HEAD_WIDTH as f32).sqrt()),
        ];
        let scores = self.apply("FusedMatMul", &[&queries, &keys], scaled);
        let shares = self.apply("Softmax", &[&scores], Vec::new());
        let mixed = self.apply("MatMul", &[&shares, &values], Vec::new());
        let mixed = self.apply("Transpose", &[&mixed], swap_tokens_and_heads());
        let mixed = self.reshape(&mixed, [1, -1, HEADS * HEAD_WIDTH]);
        self.dense(&mixed, layer, &["attention.output.dense"])
    }

    fn encoder(&mut self) -> Option<String> {
        let (words, kinds) =
            (self.look_up("word", "input_ids")?, self.look_up("token_type", "token_type_ids")?);
        let (tokens, positions) =
            (self.apply("Add", &[&words, &kinds], Vec::new()), self.look_up("position", "position_ids")?);
        let mut state = self.add_and_norm(&tokens, &positions, "embeddings")?;
        for layer in 0..LAYERS {
            let attended = self.attention(&state, layer)?;
            state =
                self.add_and_norm(&attended, &state, &format!("encoder.layer.{layer}.attention.output"))?;
            let wide = self.dense(&state, layer, &["intermediate.dense"])?;
            let wide = self.apply("Gelu", &[&wide], Vec::new());
            let narrow = self.dense(&wide, layer, &["output.dense"])?;
            state = self.add_and_norm(&narrow, &state, &format!("encoder.layer.{layer}.output"))?;
        }
        Some(state)
    }
}

/// `None` where `export` is not the default model's file.
pub(super) fn rewrite(export: Vec<u8>) -> Option<Vec<u8>> {
    let export = Model::decode(Bytes::from(export)).ok()?.graph;
    let weights = export.weights.iter().enumerate().map(|(at, tensor)| (tensor.name.clone(), at)).collect();
    let mut builder = Builder { export, weights, fused: Graph::default() };
    let outputs = vec![Port::new(&builder.encoder()?, FLOAT)];
    let inputs = ["input_ids", "token_type_ids", "position_ids"].map(|name| Port::new(name, INT64)).into();
    let operator_sets = [("", 17), (RUNTIME, 1)]
        .map(|(domain, version)| OperatorSet { domain: domain.to_owned(), version })
        .into();
    Some(
        Model {
            ir_version: 8,
            operator_sets,
            graph: Graph { name: "fused".to_owned(), inputs, outputs, ..builder.fused },
        }
        .encode_to_vec(),
    )
}
