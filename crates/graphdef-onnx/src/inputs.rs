//! Settles what ONNX cannot leave open about a model's inputs: defaults, and unknown ranks.

use graphdef_edit::{Module, NewNode, passes};
use graphdef_graph::{Graph, NodeId};
use graphdef_infer::{Options, infer};
use graphdef_ops::is_placeholder;
use graphdef_proto::{Attr, Dim, Shape};

use crate::ConvertError;

/// An input is tried with up to this many axes.
const HIGHEST_RANK: usize = 6;
/// Each takes a few rounds of inference, so more are left to the user.
const MOST_UNRANKED: usize = 32;

/// What was decided about an input, and the user should know.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Assumption {
    /// It has its default, and is no input of the ONNX model.
    Default {
        /// Its name.
        input: String,
    },
    /// The model does not tell its rank, and only this one fits.
    Shape {
        /// Its name.
        input: String,
        /// That rank, with unknown sizes.
        shape: Shape,
    },
}

/// A placeholder with a default becomes that default, unless the caller means to feed it.
pub(crate) fn settle_defaults(
    module: &mut Module,
    is_fed: impl Fn(&str) -> bool,
) -> Vec<Assumption> {
    let mut assumptions = Vec::new();
    let optional = Vec::from_iter(
        module.main().ids().filter(|&id| module.main().op(id) == "PlaceholderWithDefault"),
    );
    for id in optional {
        let body = module.main_mut();
        let (name, node) = (body.name(id).into_owned(), body.node(id));
        let dtype = node.attr("dtype").and_then(Attr::data_type).unwrap_or_default();
        let shape =
            node.attr("shape").and_then(Attr::shape).map(|it| it.to_shape()).unwrap_or_default();
        if is_fed(&name) {
            body.replace(id, NewNode::placeholder(dtype, &shape));
        } else {
            let edges = body.edges(id).to_vec();
            body.replace(id, NewNode::identity(dtype).reading(edges));
            assumptions.push(Assumption::Default { input: name });
        }
    }
    assumptions
}

/// Gives each input of unknown rank the only one with which the graph can run.
pub(crate) fn settle_ranks(module: &mut Module) -> Result<Vec<Assumption>, ConvertError> {
    let outline = module.outline();
    let graph = outline.graph();
    let plain = infer(&graph, &Options::default());
    let is_unranked = |&id: &NodeId| plain.tensor(id.output(0)).shape.rank().is_none();
    let mut open = Vec::from_iter(graph.nodes_with_op(is_placeholder).filter(is_unranked));
    let (mut options, mut count) = (Options::default(), usize::MAX);
    while open.len() <= MOST_UNRANKED && std::mem::replace(&mut count, open.len()) != open.len() {
        open.retain(|&id| {
            let shapes = (0..=HIGHEST_RANK).map(|rank| Shape::from_iter(vec![Dim::UNKNOWN; rank]));
            let fitting = Vec::from_iter(shapes.filter(|shape| {
                let mut tried = options.clone();
                tried.input_shapes.push((id.output(0), shape.clone()));
                infer(&graph, &tried).all_conflicts().len() <= plain.all_conflicts().len()
            }));
            let only = fitting.first().filter(|it| {
                fitting.len() == 1 || (it.rank() == Some(0) && is_dropout_rate(&graph, id))
            });
            options.input_shapes.extend(only.map(|shape| (id.output(0), shape.clone())));
            only.is_none()
        });
    }
    if !open.is_empty() {
        return Err(ConvertError::UnknownRanks(
            open.into_iter().map(|id| graph.name(id).to_owned()).collect(),
        ));
    }
    let shapes = Vec::from_iter(
        options.input_shapes.into_iter().map(|(tensor, shape)| (tensor.node, shape)),
    );
    let assumptions = shapes.iter().map(|(id, shape)| Assumption::Shape {
        input: graph.name(*id).to_owned(),
        shape: shape.clone(),
    });
    let assumptions = Vec::from_iter(assumptions);
    if !shapes.is_empty() {
        passes::set_input_shapes(module, &shapes)?;
    }
    Ok(assumptions)
}

/// `tf.nn.dropout` takes only a scalar, and adds it to random numbers or compares it with them.
fn is_dropout_rate(graph: &Graph, input: NodeId) -> bool {
    const STEPS: usize = 4;
    let near = |next: &dyn Fn(NodeId) -> Vec<NodeId>, start: NodeId| {
        let rings = std::iter::successors(Some(vec![start]), |ring| {
            Some(ring.iter().flat_map(|&id| next(id)).take(256).collect())
        });
        rings.take(STEPS).flatten().collect::<Vec<_>>()
    };
    let is_rate_op = |id: &NodeId| {
        matches!(graph.op(*id), "Sub" | "Add" | "AddV2" | "GreaterEqual" | "Identity" | "Switch")
    };
    let users = near(
        &|id| graph.consumers(id).iter().map(|it| it.node).filter(is_rate_op).collect(),
        input,
    );
    users.into_iter().any(|user| {
        near(&|id| graph.sources(id).collect(), user)
            .iter()
            .any(|&id| graph.op(id) == "RandomUniform")
    })
}
