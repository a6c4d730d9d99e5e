//! The features that a model parses from serialized `tf.Example` records.

use graphdef_graph::{Graph, NodeId};
use graphdef_ops::{Passing, is_constant};
use graphdef_proto::{Attr, DataType, Shape};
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

/// The features of every parser that the subject runs at the top level.
pub fn features<'a>(graph: &Graph<'a>, subject: &Subject) -> Vec<Feature<'a>> {
    let is_parser =
        |op: &str| matches!(op, "ParseExample" | "ParseExampleV2" | "ParseSingleExample");
    let runs = |&id: &NodeId| subject.nodes.contains(id) && !subject.is_fed(id);
    let parsers = graph.nodes_with_op(is_parser).filter(runs);
    parsers.flat_map(|id| of_parser(graph, id).unwrap_or_default()).collect()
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
    let (sparse, dense) = (list("sparse_types").types().count(), list("Tdense").types().count());
    let (dense_keys, open_keys, first_default) = match graph.op(id) {
        "ParseExample" => {
            let end = 2 + sparse + dense;
            (keys_in(2 + sparse..end)?, keys_in(2..2 + sparse)?, end)
        }
        "ParseExampleV2" => (keys_in(3..4)?, [keys_in(2..3)?, keys_in(4..5)?].concat(), 5),
        _ => {
            let keys = |name| list(name).strings().map(text).collect();
            (keys("dense_keys"), keys("sparse_keys"), 1)
        }
    };
    let declared = list("Tdense").types().zip(list("dense_shapes").shapes());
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
    let open_types = list("sparse_types").types().chain(list("ragged_value_types").types());
    let open = open_keys.into_iter().zip(open_types).map(|(name, dtype)| Feature {
        name,
        dtype,
        shape: Shape::from_iter([graphdef_proto::Dim::UNKNOWN]),
        kind: FeatureKind::VariableLength,
    });
    Some(fixed.chain(open).collect())
}
