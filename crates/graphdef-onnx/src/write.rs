//! Names the values of a finished net, and serializes it.

use foldhash::{HashMap, HashSet};
use graphdef_proto::DataType;
use graphdef_proto::wire::Rope;
use graphdef_tensor::Array;
use prost::Message;

use crate::net::{Attribute, Id, Node, Source, State, Subgraph, UNKNOWN, types};
use crate::proto::attribute_proto::AttributeType;
use crate::proto::tensor_shape_proto::{Dimension, dimension};
use crate::proto::{self, tensor_proto, type_proto};

/// The fields through which weights are borrowed, where prost would copy them.
const MODEL_GRAPH: u32 = 7;
const GRAPH_INITIALIZER: u32 = 5;
const TENSOR_RAW_DATA: u32 = 9;

/// Smaller tensors stay in the model, since shape inference reads them.
const SMALLEST_EXTERNAL: usize = 1024;
/// External tensors start at a page, so that they can be mapped.
const PAGE: usize = 4096;

const ML_DOMAIN: &str = "ai.onnx.ml";
/// The most bytes that Protobuf's readers take. A larger model needs external data.
pub const MOST_BYTES: usize = i32::MAX as usize;

/// An ONNX model that borrows its weights.
pub struct Onnx<'n> {
    /// Without its graph, which is without its initializers.
    model: proto::ModelProto,
    graph: proto::GraphProto,
    constants: Vec<(String, Array<'n>)>,
}

impl<'n> Onnx<'n> {
    /// `ends` has the names of the inputs and outputs of `main`.
    pub(crate) fn new(
        state: &State<'n>,
        main: &Subgraph,
        ends: Vec<(Id, String)>,
        opset: i64,
    ) -> Self {
        let taken = ends.iter().map(|(_, name)| (name.clone(), 0)).collect();
        let needed = state.needed(main.outputs.clone(), 0);
        let mut writer = Writer {
            state,
            needed,
            names: ends.into_iter().collect(),
            taken,
            constants: Vec::new(),
            has_ml_ops: false,
        };
        let graph = writer.graph("model", main, true);
        let domains = [("", opset)].into_iter().chain(writer.has_ml_ops.then_some((ML_DOMAIN, 2)));
        let model = proto::ModelProto {
            ir_version: Some(match opset {
                ..15 => 7,
                15..19 => 8,
                19..21 => 9,
                _ => 10,
            }),
            opset_import: Vec::from_iter(domains.map(|(domain, version)| {
                proto::OperatorSetIdProto { domain: Some(domain.into()), version: Some(version) }
            })),
            producer_name: Some("graph2onnx".into()),
            producer_version: Some(env!("CARGO_PKG_VERSION").into()),
            graph: None,
        };
        Onnx { model, graph, constants: writer.constants }
    }

    /// The model as one file. Readers take at most [`MOST_BYTES`] of that.
    pub fn whole(&self) -> Rope<'_> {
        self.serialize(None).0
    }

    /// The model, and its weights for a file of this name beside it.
    pub fn with_external_data(&self, file_name: &str) -> (Rope<'_>, Rope<'_>) {
        self.serialize(Some(file_name))
    }

    fn serialize(&self, file_name: Option<&str>) -> (Rope<'_>, Rope<'_>) {
        let (mut graph, mut data) = (Rope::from(self.graph.encode_to_vec()), Rope::default());
        for (name, array) in &self.constants {
            let mut tensor = proto::TensorProto {
                name: Some(name.clone()),
                data_type: element_type(array.dtype()),
                dims: array.dims().iter().map(|&size| size as i64).collect(),
                string_data: array
                    .strings()
                    .unwrap_or_default()
                    .iter()
                    .map(|text| text.to_vec())
                    .collect(),
                ..Default::default()
            };
            let location = file_name.filter(|_| array.bytes().len() >= SMALLEST_EXTERNAL);
            if let Some(location) = location {
                let offset = data.len().next_multiple_of(PAGE);
                let gap = offset - data.len();
                data.tail().extend(std::iter::repeat_n(0, gap));
                data.push(array.bytes());
                let entries = [
                    ("location", location.into()),
                    ("offset", offset.to_string()),
                    ("length", array.bytes().len().to_string()),
                ];
                tensor.external_data = entries
                    .map(|(key, value)| proto::StringStringEntryProto {
                        key: Some(key.into()),
                        value: Some(value),
                    })
                    .into();
                tensor.set_data_location(tensor_proto::DataLocation::External);
            }
            let mut tensor = Rope::from(tensor.encode_to_vec());
            if location.is_none() && array.dtype() != DataType::STRING {
                tensor.put_bytes(TENSOR_RAW_DATA, array.bytes());
            }
            graph.put_message(GRAPH_INITIALIZER, &mut tensor);
        }
        let mut model = Rope::from(self.model.encode_to_vec());
        model.put_message(MODEL_GRAPH, &mut graph);
        (model, data)
    }
}

fn element_type(dtype: DataType) -> Option<i32> {
    types::in_onnx(dtype).map(i32::from)
}

struct Writer<'w, 'n> {
    state: &'w State<'n>,
    needed: HashSet<Id>,
    names: HashMap<Id, String>,
    /// Each name in use, with the last number that was put after it.
    taken: HashMap<String, usize>,
    constants: Vec<(String, Array<'n>)>,
    has_ml_ops: bool,
}

impl Writer<'_, '_> {
    /// `spare` serves for a value that equals no tensor of TensorFlow's.
    fn name(&mut self, id: Id, spare: &str) -> String {
        if let Some(name) = self.names.get(&id) {
            return name.clone();
        }
        let wanted =
            self.state.values[id].name.as_deref().filter(|it| !it.is_empty()).unwrap_or(spare);
        let mut name = wanted.to_owned();
        while self.taken.contains_key(&name) {
            let number = self.taken.entry(wanted.to_owned()).or_default();
            *number += 1;
            name = format!("{wanted}__{number}");
        }
        if let Source::Constant(array) = &self.state.values[id].source {
            self.constants.push((name.clone(), array.clone()));
        }
        self.taken.insert(name.clone(), 0);
        self.names.insert(id, name.clone());
        name
    }

    /// The recursion is as deep as branches and loops nest, which is bounded.
    fn graph(&mut self, name: &str, graph: &Subgraph, is_main: bool) -> proto::GraphProto {
        let input =
            graph.inputs.iter().map(|&id| self.end(id, &format!("{name}/input"), true)).collect();
        let mut nodes =
            Vec::from_iter(graph.nodes.iter().map(|&position| &self.state.nodes[position]));
        nodes.retain(|node| node.outputs.iter().any(|it| self.needed.contains(it)));
        let node = nodes.into_iter().map(|node| self.node(node)).collect();
        let output = graph.outputs.iter().map(|&id| self.end(id, name, is_main)).collect();
        proto::GraphProto { name: Some(name.into()), node, input, output, initializer: Vec::new() }
    }

    /// Each open size has a name of its own, since one name would claim that two sizes are equal.
    fn end(&mut self, id: Id, spare: &str, has_shape: bool) -> proto::ValueInfoProto {
        let (name, info) = (self.name(id, spare), &self.state.values[id]);
        let plain_name = name.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
        let is_plain = plain_name == name;
        let dimension = |(axis, &size): (usize, &i64)| {
            let value = match size {
                UNKNOWN if is_plain => dimension::Value::DimParam(format!("{name}_dim{axis}")),
                UNKNOWN => dimension::Value::DimParam(format!("{plain_name}_{id}_dim{axis}")),
                size => dimension::Value::DimValue(size),
            };
            Dimension { value: Some(value), denotation: None }
        };
        let dims = info.dims.as_ref().filter(|_| has_shape);
        let shape = dims.map(|dims| proto::TensorShapeProto {
            dim: dims.iter().enumerate().map(dimension).collect(),
        });
        let tensor = type_proto::Value::TensorType(type_proto::Tensor {
            elem_type: element_type(info.dtype),
            shape,
        });
        proto::ValueInfoProto {
            name: Some(name),
            r#type: Some(proto::TypeProto { value: Some(tensor) }),
        }
    }

    fn node(&mut self, node: &Node) -> proto::NodeProto {
        let (constant, result) =
            (format!("{}/constant", node.label), format!("{}/{}", node.label, node.op));
        let input = node
            .inputs
            .iter()
            .map(|input| input.map(|id| self.name(id, &constant)).unwrap_or_default())
            .collect();
        let output = Vec::from_iter(node.outputs.iter().map(|&id| self.name(id, &result)));
        let attribute = node
            .attributes
            .iter()
            .map(|(name, value)| self.attribute(&output[0], name, value))
            .collect();
        let domain = (node.op == "LabelEncoder").then(|| ML_DOMAIN.to_owned());
        self.has_ml_ops |= domain.is_some();
        proto::NodeProto {
            name: Some(output[0].clone()),
            op_type: Some(node.op.into()),
            domain,
            input,
            output,
            attribute,
        }
    }

    fn attribute(&mut self, node: &str, name: &str, value: &Attribute) -> proto::AttributeProto {
        let mut it = proto::AttributeProto { name: Some(name.into()), ..Default::default() };
        let kind;
        match value {
            Attribute::Int(number) => (kind, it.i) = (AttributeType::Int, Some(*number)),
            Attribute::Ints(numbers) => (kind, it.ints) = (AttributeType::Ints, numbers.clone()),
            Attribute::Float(number) => (kind, it.f) = (AttributeType::Float, Some(*number)),
            Attribute::Text(text) => {
                (kind, it.s) = (AttributeType::String, Some(text.clone().into()))
            }
            Attribute::Texts(texts) => (kind, it.strings) = (AttributeType::Strings, texts.clone()),
            Attribute::Graph(graph) => {
                (kind, it.g) = (
                    AttributeType::Graph,
                    Some(self.graph(&format!("{node}/{name}"), graph, false)),
                )
            }
        }
        it.set_type(kind);
        it
    }
}

/// ONNX's name for a tensor.
pub(crate) fn value_name(tensor: &str) -> &str {
    tensor.strip_suffix(":0").unwrap_or(tensor)
}
