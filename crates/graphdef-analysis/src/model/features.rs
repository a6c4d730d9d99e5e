//! The features that a model parses from serialized `tf.Example` records.

use graphdef_graph::{Graph, NodeId};
use graphdef_ops::{Passing, is_constant};
use graphdef_proto::{Attr, DataType, Dim, Shape};
use graphdef_tensor::Array;

use super::Subject;

/// Keys and defaults that are larger than this are not read.
const MOST_BYTES: usize = 1 << 20;

/// One feature of a `tf.Example`.
#[derive(Debug)]
pub struct Feature<'a> {
    pub name: String,
    pub dtype: DataType,
    /// In one example.
    pub shape: Shape,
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
    matches!(op, "ParseExample" | "ParseExampleV2" | "ParseSingleExample" | "ParseSequenceExampleV2")
}

fn of_parser<'a>(graph: &Graph<'a>, id: NodeId) -> Option<Vec<Feature<'a>>> {
    let list = |name| graph.node(id).attr(name).and_then(Attr::list).unwrap_or_default();
    let inputs = Vec::from_iter(graph.data_inputs(id));
    let constant = |position: usize| {
        let source = graph.origin((*inputs.get(position)?)?, Passing::Reshaped).node;
        let value = graph.node(source).attr("value").filter(|_| is_constant(graph.op(source)))?;
        Array::decode(value.tensor()?, MOST_BYTES).ok()
    };
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    let keys_in = |positions: std::ops::Range<usize>| -> Option<Vec<String>> {
        let mut keys = Vec::new();
        for position in positions {
            keys.extend(constant(position)?.strings()?.iter().map(|key| text(key)));
        }
        Some(keys)
    };
    // A SequenceExample's context is a plain example, under other names.
    let is_sequence = graph.op(id) == "ParseSequenceExampleV2";
    let [dense_types, dense_shapes, sparse_types, ragged_types] = match is_sequence {
        true => ["Tcontext_dense", "context_dense_shapes", "context_sparse_types", "context_ragged_value_types"],
        false => ["Tdense", "dense_shapes", "sparse_types", "ragged_value_types"],
    }
    .map(list);
    let (sparse, dense) = (sparse_types.types().count(), dense_types.types().count());
    let (dense_keys, open_keys, first_default) = match graph.op(id) {
        "ParseExample" => {
            let end = 2 + sparse + dense;
            (keys_in(2 + sparse..end)?, keys_in(2..2 + sparse)?, end)
        }
        "ParseSingleExample" => {
            let keys = |name| list(name).strings().map(text).collect();
            (keys("dense_keys"), keys("sparse_keys"), 1)
        }
        _ => {
            let first_default = if is_sequence { 9 } else { 5 };
            (keys_in(3..4)?, [keys_in(2..3)?, keys_in(4..5)?].concat(), first_default)
        }
    };
    let declared = dense_types.types().zip(dense_shapes.shapes());
    let fixed = dense_keys.into_iter().zip(declared).zip(first_default..);
    let fixed = fixed.map(|((name, (dtype, shape)), position)| {
        let shape = shape.to_shape();
        let kind = match constant(position) {
            _ if shape.element_count().is_none() => FeatureKind::VariableLength,
            Some(default) if default.is_empty() => FeatureKind::Required,
            default => FeatureKind::Optional(default),
        };
        Feature { name, dtype, shape, kind }
    });
    let open = |name, dtype, inner: &[Dim]| Feature {
        name,
        dtype,
        shape: [Dim::UNKNOWN].iter().chain(inner).copied().collect(),
        kind: FeatureKind::VariableLength,
    };
    let open_types = sparse_types.types().chain(ragged_types.types());
    let mut features = Vec::from_iter(fixed);
    features.extend(open_keys.into_iter().zip(open_types).map(|(name, it)| open(name, it, &[])));
    if is_sequence {
        let steps = list("feature_list_dense_shapes").shapes().map(|shape| shape.to_shape());
        let declared = list("feature_list_dense_types").types().zip(steps);
        for (name, (dtype, step)) in keys_in(6..7)?.into_iter().zip(declared) {
            features.push(open(name, dtype, step.dims()?));
        }
        for (at, types) in [(5, "feature_list_sparse_types"), (7, "feature_list_ragged_value_types")] {
            let declared = keys_in(at..at + 1)?.into_iter().zip(list(types).types());
            features.extend(declared.map(|(name, dtype)| open(name, dtype, &[Dim::UNKNOWN])));
        }
    }
    Some(features)
}
