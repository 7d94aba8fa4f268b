//! The few fields of the ONNX format that are read from a model, and written for the default one's shorter graph. Any other is dropped on reading.

use std::collections::BTreeSet;

use prost::Message;
use prost::bytes::Bytes;

pub(super) const FLOAT: i32 = 1;
pub(super) const INT8: i32 = 3;
pub(super) const INT64: i32 = 7;

#[derive(Message)]
pub(super) struct Model {
    #[prost(int64, tag = "1")]
    pub ir_version: i64,
    #[prost(message, required, tag = "7")]
    pub graph: Graph,
    #[prost(message, repeated, tag = "8")]
    pub operator_sets: Vec<OperatorSet>,
}

#[derive(Message)]
pub(super) struct OperatorSet {
    #[prost(string, tag = "1")]
    pub domain: String,
    #[prost(int64, tag = "2")]
    pub version: i64,
}

#[derive(Message)]
pub(super) struct Graph {
    #[prost(message, repeated, tag = "1")]
    pub nodes: Vec<Node>,
    #[prost(string, tag = "2")]
    pub name: String,
    #[prost(message, repeated, tag = "5")]
    pub weights: Vec<Tensor>,
    #[prost(message, repeated, tag = "11")]
    pub inputs: Vec<Port>,
    #[prost(message, repeated, tag = "12")]
    pub outputs: Vec<Port>,
}

#[derive(Message)]
pub(super) struct Node {
    #[prost(string, repeated, tag = "1")]
    pub inputs: Vec<String>,
    #[prost(string, repeated, tag = "2")]
    pub outputs: Vec<String>,
    #[prost(string, tag = "3")]
    pub name: String,
    #[prost(string, tag = "4")]
    pub operator: String,
    #[prost(message, repeated, tag = "5")]
    pub attributes: Vec<Attribute>,
    #[prost(string, tag = "7")]
    pub domain: String,
}

#[derive(Message)]
pub(super) struct Attribute {
    #[prost(string, tag = "1")]
    name: String,
    #[prost(float, optional, tag = "2")]
    float_value: Option<f32>,
    #[prost(int64, optional, tag = "3")]
    integer_value: Option<i64>,
    #[prost(int64, repeated, tag = "8")]
    integers: Vec<i64>,
    #[prost(int32, tag = "20")]
    kind: i32,
}

impl Attribute {
    pub fn float(name: &str, value: f32) -> Self {
        Self { name: name.to_owned(), kind: 1, float_value: Some(value), ..Self::default() }
    }

    pub fn integer(name: &str, value: i64) -> Self {
        Self { name: name.to_owned(), kind: 2, integer_value: Some(value), ..Self::default() }
    }

    pub fn integers(name: &str, values: &[i64]) -> Self {
        Self { name: name.to_owned(), kind: 7, integers: values.to_vec(), ..Self::default() }
    }
}

/// Its values are in one of the three lists.
#[derive(Clone, Message)]
pub(super) struct Tensor {
    #[prost(int64, repeated, tag = "1")]
    pub shape: Vec<i64>,
    #[prost(int32, tag = "2")]
    pub element: i32,
    #[prost(float, repeated, tag = "4")]
    pub floats: Vec<f32>,
    #[prost(int32, repeated, tag = "5")]
    pub small_integers: Vec<i32>,
    #[prost(string, tag = "8")]
    pub name: String,
    #[prost(bytes = "bytes", tag = "9")]
    pub raw: Bytes,
}

/// An input or an output: a tensor of any shape.
#[derive(Message)]
pub(super) struct Port {
    #[prost(string, tag = "1")]
    name: String,
    #[prost(message, required, tag = "2")]
    kind: PortKind,
}

#[derive(Message)]
struct PortKind {
    #[prost(message, required, tag = "1")]
    tensor: TensorKind,
}

#[derive(Message)]
struct TensorKind {
    #[prost(int32, tag = "1")]
    element: i32,
}

impl Port {
    pub fn new(name: &str, element: i32) -> Self {
        Self { name: name.to_owned(), kind: PortKind { tensor: TensorKind { element } } }
    }
}

/// A model, read only for where its weights are.
#[derive(Message)]
struct Placed {
    #[prost(message, required, tag = "7")]
    graph: PlacedGraph,
}

#[derive(Message)]
struct PlacedGraph {
    #[prost(message, repeated, tag = "1")]
    nodes: Vec<PlacedNode>,
    #[prost(message, repeated, tag = "5")]
    weights: Vec<PlacedTensor>,
}

#[derive(Message)]
struct PlacedNode {
    #[prost(message, repeated, tag = "5")]
    attributes: Vec<PlacedAttribute>,
}

#[derive(Message)]
struct PlacedAttribute {
    #[prost(message, optional, tag = "5")]
    constant: Option<PlacedTensor>,
}

#[derive(Message)]
struct PlacedTensor {
    #[prost(message, repeated, tag = "13")]
    external_data: Vec<Setting>,
}

#[derive(Message)]
struct Setting {
    #[prost(string, tag = "1")]
    key: String,
    #[prost(string, tag = "2")]
    value: String,
}

/// The files beside `model` that it keeps weights in. None for bytes that are no model: the runtime says what is wrong.
pub(crate) fn data_files(model: &[u8]) -> BTreeSet<String> {
    let PlacedGraph { nodes, weights } = Placed::decode(model).unwrap_or_default().graph;
    let constants =
        nodes.into_iter().flat_map(|node| node.attributes).filter_map(|attribute| attribute.constant);
    let settings = weights.into_iter().chain(constants).flat_map(|tensor| tensor.external_data);
    settings.filter(|setting| setting.key == "location").map(|setting| setting.value).collect()
}
