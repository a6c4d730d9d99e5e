//! The features that a model parses from serialized `tf.Example` records.

use std::ops::Range;

use graphdef_graph::{Graph, NodeId, Tensor};
use graphdef_ops::{Passing, is_constant};
use graphdef_proto::{Attr, DataType, Dim, ListView, Shape};
use graphdef_tensor::Array;

use super::Subject;

/// Keys and defaults that are larger than this are not read.
const MOST_BYTES: usize = 1 << 20;

/// One feature of a `tf.Example`.
#[derive(Debug)]
pub struct Feature<'a> {
    /// Its key in the record.
    pub name: String,
    /// The type of its values.
    pub dtype: DataType,
    /// In one example.
    pub shape: Shape,
    /// Whether a record must have it.
    pub kind: FeatureKind<'a>,
}

/// What happens if an example lacks a feature.
#[derive(Debug)]
pub enum FeatureKind<'a> {
    /// Parsing fails.
    Required,
    /// It gets a default, which is `None` if the graph computes it.
    Optional(Option<Array<'a>>),
    /// It may have any number of values, or none.
    VariableLength,
}

/// The features of every parser that the subject runs, also in the body of a loop.
pub fn features<'a>(graph: &Graph<'a>, subject: &Subject) -> Vec<Feature<'a>> {
    let runs = |&id: &NodeId| subject.nodes.contains(id) && !subject.is_fed(id);
    let parsers = graph.nodes_with_op(is_parser).filter(runs);
    let mut features = Vec::from_iter(parsers.flat_map(|id| of_parser(graph, id)).flatten());
    let library = graph.library();
    let is_called = library.needed_by(graph.calling_nodes().filter(runs).map(|id| graph.node(id)));
    for (&function, is_called) in library.functions().iter().zip(is_called) {
        if is_called && function.nodes().any(|node| is_parser(node.op())) {
            let body = Graph::of_function(graph, function);
            let parsers = body.nodes_with_op(is_parser);
            features.extend(parsers.flat_map(|id| of_parser(&body, id)).flatten());
        }
    }
    features
}

fn is_parser(op: &str) -> bool {
    op.starts_with("Parse") && op.contains("Example") && !op.contains("Dataset")
}

/// The kinds of feature that a parser takes. The last three have a value for each step.
#[derive(Clone, Copy)]
enum Group {
    Sparse,
    Dense,
    Ragged,
    SparseList,
    DenseList,
    RaggedList,
}

/// In the order of the parsers' inputs.
const GROUPS: [Group; 6] = [
    Group::Sparse,
    Group::Dense,
    Group::Ragged,
    Group::SparseList,
    Group::DenseList,
    Group::RaggedList,
];

struct Parser<'g, 'a> {
    graph: &'g Graph<'a>,
    id: NodeId,
    inputs: Vec<Option<Tensor>>,
}

impl<'g, 'a> Parser<'g, 'a> {
    fn new(graph: &'g Graph<'a>, id: NodeId) -> Self {
        Parser { graph, id, inputs: graph.data_inputs(id).collect() }
    }

    /// The attr of a group that ends in `what`. A SequenceExample's context is a plain example.
    fn attr(&self, group: Group, what: &str) -> ListView<'a> {
        let context = if self.graph.op(self.id).contains("Sequence") { "context_" } else { "" };
        let name = match group {
            Group::Sparse => format!("{context}sparse_{what}"),
            Group::Dense if what == "types" => format!("T{context}dense"),
            Group::Dense => format!("{context}dense_{what}"),
            Group::Ragged => format!("{context}ragged_value_{what}"),
            Group::SparseList => format!("feature_list_sparse_{what}"),
            Group::DenseList => format!("feature_list_dense_{what}"),
            Group::RaggedList => format!("feature_list_ragged_value_{what}"),
        };
        self.graph.node(self.id).attr(&name).and_then(Attr::list).unwrap_or_default()
    }

    fn constant(&self, position: usize) -> Option<Array<'a>> {
        let graph = self.graph;
        let source = graph.origin((*self.inputs.get(position)?)?, Passing::Reshaped).node;
        let value = graph.node(source).attr("value").filter(|_| is_constant(graph.op(source)))?;
        Array::decode(value.tensor()?, MOST_BYTES).ok()
    }

    /// For each group the inputs that hold its keys, and then the position of the first default.
    /// A parser that has the keys as attrs has no such inputs.
    fn layout(&self) -> ([Range<usize>; 6], usize) {
        let op = self.graph.op(self.id);
        let mut end = if op == "ParseSingleExample" { 1 } else { 2 };
        let ranges = GROUPS.map(|group| {
            let count = match op {
                "ParseExample" | "ParseSingleSequenceExample" => {
                    self.attr(group, "types").types().count()
                }
                "ParseExampleV2" => usize::from((group as usize) < Group::SparseList as usize),
                _ => usize::from(op == "ParseSequenceExampleV2"),
            };
            end += count;
            end - count..end
        });
        (ranges, end + usize::from(op == "ParseSequenceExampleV2"))
    }

    fn features(&self) -> Option<Vec<Feature<'a>>> {
        let (ranges, first_default) = self.layout();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        let mut features = Vec::new();
        for group in GROUPS {
            let mut keys = Vec::from_iter(self.attr(group, "keys").strings().map(text));
            for position in ranges[group as usize].clone() {
                keys.extend(self.constant(position)?.strings()?.iter().map(|key| text(key)));
            }
            let mut shapes = self.attr(group, "shapes").shapes().map(|shape| shape.to_shape());
            for (at, (name, dtype)) in
                keys.into_iter().zip(self.attr(group, "types").types()).enumerate()
            {
                let open = |inner: &[Dim]| [Dim::UNKNOWN].iter().chain(inner).copied().collect();
                let shape: Shape = match group {
                    Group::Dense => shapes.next()?,
                    Group::DenseList => open(shapes.next()?.dims()?),
                    Group::Sparse | Group::Ragged => open(&[]),
                    Group::SparseList | Group::RaggedList => open(&[Dim::UNKNOWN]),
                };
                let kind = match shape.element_count().map(|_| self.constant(first_default + at)) {
                    None => FeatureKind::VariableLength,
                    Some(Some(default)) if default.is_empty() => FeatureKind::Required,
                    Some(default) => FeatureKind::Optional(default),
                };
                features.push(Feature { name, dtype, shape, kind });
            }
        }
        Some(features)
    }
}

/// The feature that an output of a parser holds, if it is a dense one or the values of a sparse one.
pub fn feature_in(graph: &Graph, tensor: Tensor) -> Option<String> {
    let id = Some(tensor.node).filter(|&id| is_parser(graph.op(id)))?;
    let parser = Parser::new(graph, id);
    let [sparse, dense] =
        [Group::Sparse, Group::Dense].map(|it| parser.attr(it, "types").types().count());
    // The outputs begin with the indices, the values and the shapes of the sparse features.
    let position = match tensor.port as usize {
        port if (sparse..2 * sparse).contains(&port) => port - sparse,
        port if (3 * sparse..3 * sparse + dense).contains(&port) => port - 2 * sparse,
        _ => return None,
    };
    Some(parser.features()?.into_iter().nth(position)?.name)
}

fn of_parser<'a>(graph: &Graph<'a>, id: NodeId) -> Option<Vec<Feature<'a>>> {
    let mut features = Parser::new(graph, id).features()?;
    features.sort_by(|a, b| a.name.cmp(&b.name));
    Some(features)
}
