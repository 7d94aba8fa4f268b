//! The default model's weights in a shorter graph.
//!
//! Its export has 772 nodes, for padded batches. One text at a time needs no mask and no arithmetic on shapes,
//! and its queries, keys and values can come from one product. The result is to be run as it is: ONNX Runtime's
//! optimiser would fuse each sum and norm into an operator that takes five times as long.

use prost::Message;

use super::export::{
    DenseWeights, Export, HEAD_WIDTH, HEADS, LAYERS, LayerWeights, NORM_EPSILON, NormWeights,
};
use super::onnx::{Attribute, FLOAT, Graph, INT8, INT64, Model, Node, OperatorSet, Port, Tensor};
use super::operator;

/// The domain of ONNX Runtime's own operators.
const RUNTIME: &str = "com.microsoft";

#[derive(Default)]
struct Builder(Graph);

impl Builder {
    fn add(&mut self, tensor: Tensor) -> String {
        let name = format!("w{}", self.0.weights.len());
        self.0.weights.push(Tensor { name: name.clone(), ..tensor });
        name
    }

    fn add_floats(&mut self, floats: Vec<f32>) -> String {
        self.add(Tensor { shape: vec![floats.len() as i64], element: FLOAT, floats, ..Tensor::default() })
    }

    fn node<const OUTPUTS: usize>(
        &mut self,
        operator: &str,
        inputs: &[&str],
        attributes: Vec<Attribute>,
    ) -> [String; OUTPUTS] {
        let outputs = std::array::from_fn(|at| format!("n{}.{at}", self.0.nodes.len()));
        let domain = match operator {
            "DynamicQuantizeMatMul" | "FusedMatMul" | "Gelu" => RUNTIME,
            operator::NAME => operator::DOMAIN,
            _ => "",
        };
        self.0.nodes.push(Node {
            inputs: inputs.iter().map(|input| (*input).to_owned()).collect(),
            outputs: outputs.to_vec(),
            name: String::new(),
            operator: operator.to_owned(),
            attributes,
            domain: domain.to_owned(),
        });
        outputs
    }

    fn apply(&mut self, operator: &str, inputs: &[&str], attributes: Vec<Attribute>) -> String {
        let [output] = self.node(operator, inputs, attributes);
        output
    }

    fn sum(&mut self, a: &str, b: &str) -> String {
        self.apply("Add", &[a, b], Vec::new())
    }

    fn reshape(&mut self, input: &str, shape: [i64; 3]) -> String {
        let raw = shape.iter().flat_map(|size| size.to_le_bytes()).collect();
        let shape = self.add(Tensor { shape: vec![3], element: INT64, raw, ..Tensor::default() });
        self.apply("Reshape", &[input, &shape], Vec::new())
    }

    fn look_up(&mut self, export: &Export, table: &str, ids: &str) -> Option<String> {
        let [rows, scale, zero] = ["quantized", "scale", "zero_point"].map(|part| {
            Some(self.add(export.tensor(&format!("embeddings.{table}_embeddings.weight_{part}"))?.clone()))
        });
        let found = self.apply("Gather", &[&rows?, ids], Vec::new());
        Some(self.apply("DequantizeLinear", &[&found, &scale?, &zero?], Vec::new()))
    }

    fn norm(&mut self, input: &str, weights: NormWeights) -> String {
        let [gains, biases] = [weights.gains, weights.biases].map(|floats| self.add_floats(floats));
        self.apply(
            "LayerNormalization",
            &[input, &gains, &biases],
            vec![Attribute::float("epsilon", NORM_EPSILON)],
        )
    }

    fn dense(&mut self, input: &str, DenseWeights { matrix, scales, biases }: DenseWeights) -> String {
        let shape = vec![(matrix.len() / scales.len()) as i64, scales.len() as i64];
        let matrix = self.add(Tensor { shape, element: INT8, raw: matrix.into(), ..Tensor::default() });
        let [scales, biases] = [scales, biases].map(|floats| self.add_floats(floats));
        self.apply("DynamicQuantizeMatMul", &[input, &matrix, &scales, "", &biases], Vec::new())
    }

    fn attention(&mut self, projected: &str) -> String {
        let heads = HEADS as i64;
        let width = HEAD_WIDTH as i64;
        let swap_tokens_and_heads = || vec![Attribute::integers("perm", &[1, 0, 2])];
        let by_token = self.reshape(projected, [-1, 3 * heads, width]);
        let by_head = self.apply("Transpose", &[&by_token], swap_tokens_and_heads());
        let [queries, keys, values] = self.node("Split", &[&by_head], Vec::new());
        let scaled =
            vec![Attribute::integer("transB", 1), Attribute::float("alpha", 1.0 / (width as f32).sqrt())];
        let scores = self.apply("FusedMatMul", &[&queries, &keys], scaled);
        let shares = self.apply("Softmax", &[&scores], Vec::new());
        let mixed = self.apply("MatMul", &[&shares, &values], Vec::new());
        let mixed = self.apply("Transpose", &[&mixed], swap_tokens_and_heads());
        self.reshape(&mixed, [1, -1, heads * width])
    }

    fn layer(&mut self, input: &str, weights: LayerWeights) -> String {
        let projected = self.dense(input, weights.projections);
        let mixed = self.attention(&projected);
        let attended = self.dense(&mixed, weights.attended);
        let state = self.sum(&attended, input);
        let state = self.norm(&state, weights.attended_norm);
        let wide = self.dense(&state, weights.widening);
        let wide = self.apply("Gelu", &[&wide], Vec::new());
        let narrow = self.dense(&wide, weights.narrowing);
        let state = self.sum(&narrow, &state);
        self.norm(&state, weights.output_norm)
    }
}

/// `with_kernels`, the graph's layers are our own operator, which its sessions then need; without, they are ONNX
/// Runtime's. `None` where `export` is not the default model's.
pub(super) fn graph(export: &Export, with_kernels: bool) -> Option<Vec<u8>> {
    let mut builder = Builder::default();
    let words = builder.look_up(export, "word", "input_ids")?;
    let kinds = builder.look_up(export, "token_type", "token_type_ids")?;
    let positions = builder.look_up(export, "position", "position_ids")?;
    let tokens = builder.sum(&words, &kinds);
    let mut state = builder.sum(&tokens, &positions);
    if with_kernels {
        state = builder.apply(operator::NAME, &[&state], Vec::new());
    } else {
        state = builder.norm(&state, export.norm("embeddings")?);
        for layer in 0..LAYERS {
            state = builder.layer(&state, export.layer(layer)?);
        }
    }
    let outputs = vec![Port::new(&state, FLOAT)];
    let inputs = ["input_ids", "token_type_ids", "position_ids"].map(|name| Port::new(name, INT64)).into();
    let operator_sets = [("", 17), (RUNTIME, 1), (operator::DOMAIN, 1)]
        .map(|(domain, version)| OperatorSet { domain: domain.to_owned(), version })
        .into();
    let graph = Graph { name: "fused".to_owned(), inputs, outputs, ..builder.0 };
    Some(Model { ir_version: 8, operator_sets, graph }.encode_to_vec())
}
