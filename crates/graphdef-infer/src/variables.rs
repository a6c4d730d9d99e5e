//! Finds the variables that are assigned another shape than they declare.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashMapExt};
use graphdef_graph::{Graph, NodeId, Tensor};
use graphdef_ops::{Passing, is_restore, is_while, passing};
use graphdef_proto::{Attr, DataType, Shape};

use crate::algebra::ShapeAlgebra;
use crate::inference::Inference;

/// Inputs of a node, by position, whose variables it may give a shape that they do not declare.
pub(crate) type Assignments = Vec<(usize, Shape)>;

/// Temporary ones too.
pub(crate) fn is_variable(op: &str) -> bool {
    graphdef_ops::is_variable(op) || op == "TemporaryVariable"
}

/// The variables and function arguments that the assignments reach, each with what holds of all
/// that it is assigned.
pub(crate) fn assigned_shapes(
    graph: &Graph,
    inference: &Inference,
    assignments: &BTreeMap<NodeId, Assignments>,
) -> BTreeMap<NodeId, Shape> {
    let mut pending: Vec<(Tensor, Shape)> = Vec::new();
    for (&id, shapes) in assignments.iter().filter(|&(&id, _)| !loads_weights(graph, id)) {
        let inputs: Vec<_> = graph.data_inputs(id).collect();
        pending.extend(
            shapes.iter().filter_map(|(at, shape)| Some(((*inputs.get(*at)?)?, shape.clone()))),
        );
    }
    let (mut reached, mut sources) = (HashMap::new(), BTreeMap::new());
    while let Some((tensor, shape)) = pending.pop() {
        let id = tensor.node;
        let is_port_for_port = is_while(graph.op(id)) || graph.op(id) == "IdentityN";
        let port = if is_port_for_port { tensor.port } else { 0 };
        let Some(shape) = widen(&mut reached, (id, port), shape) else { continue };
        if is_variable(graph.op(id)) || graph.argument_index(id).is_some() {
            sources.insert(id, shape);
        } else if is_port_for_port {
            pending.extend(graph.data_input(id, port as usize).map(|input| (input, shape)));
        } else {
            let is_handle = |&input: &Tensor| {
                let dtype = inference.tensor(input).dtype;
                dtype == DataType::RESOURCE || dtype != dtype.base()
            };
            // An Assign passes on its first input only, though the value may be a ref too.
            let count = if graph.op(id).starts_with("Assign") { 1 } else { usize::MAX };
            let inputs = graph.data_inputs(id).take(count).flatten().filter(is_handle);
            pending.extend(inputs.map(|input| (input, shape.clone())));
        }
    }
    with_namesakes(graph, sources)
}

/// Joins a shape into an entry, and returns the result if that is news.
fn widen<K: std::hash::Hash + Eq>(
    all: &mut HashMap<K, Shape>,
    key: K,
    shape: Shape,
) -> Option<Shape> {
    let joined = all.get(&key).map_or_else(|| shape.clone(), |earlier| earlier.join(&shape));
    (all.insert(key, joined.clone()).as_ref() != Some(&joined)).then_some(joined)
}

/// Nodes with one `shared_name` are one variable.
fn with_namesakes(graph: &Graph, mut sources: BTreeMap<NodeId, Shape>) -> BTreeMap<NodeId, Shape> {
    let name =
        |id| graph.node(id).attr("shared_name").and_then(Attr::str).filter(|name| !name.is_empty());
    let mut by_name = HashMap::new();
    for (&id, shape) in &sources {
        if let Some(name) = name(id) {
            widen(&mut by_name, name, shape.clone());
        }
    }
    if !by_name.is_empty() {
        let variables = graph.nodes_with_op(is_variable);
        sources.extend(variables.filter_map(|id| Some((id, by_name.get(name(id)?)?.clone()))));
    }
    sources
}

/// Whether the node assigns what a checkpoint holds, or is the setter that Keras makes for a
/// weight: a placeholder that serves nothing else. Such values must have the declared shape, as
/// any input must.
fn loads_weights(graph: &Graph, id: NodeId) -> bool {
    /// A saver puts an Identity or two after its restore op.
    const MOST_IDENTITIES: usize = 4;
    let op = graph.op(id);
    if !matches!(op, "Assign" | "AssignVariableOp") {
        return false;
    }
    let Some(value) = graph.data_input(id, 1) else { return false };
    let is_setter = graph.op(value.node) == "Placeholder" && graph.consumers(value.node).len() == 1;
    let passed_on = |tensor: &Tensor| {
        let passes = tensor.port == 0 && passing(graph.op(tensor.node)) == Some(Passing::Unchanged);
        graph.data_input(tensor.node, 0).filter(|_| passes)
    };
    let mut sources = std::iter::successors(Some(value), passed_on).take(MOST_IDENTITIES + 1);
    (is_setter && op == "AssignVariableOp")
        || sources.any(|tensor| is_restore(graph.op(tensor.node)))
}
