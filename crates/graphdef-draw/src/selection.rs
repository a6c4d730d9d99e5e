//! Which nodes are drawn, and as what.

use std::collections::{BTreeMap, BTreeSet};

use graphdef_graph::{Flow, Graph, InputName, Interface, NodeId, NodeSet, Tensor, nearest_names};
use graphdef_infer::Inference;
use graphdef_ops::{Passing, is_constant, is_variable, is_while, passing};
use graphdef_proto::DataType;

use crate::{MOST_BOXES, Options, Part, SMALL_GRAPH_NODES, UnknownPart};

/// Inputs, outputs or neighbours of a scope that get a box each. Any more fold like other nodes.
const MOST_MARKED: usize = 16;

/// Nodes around a node, unless a depth is given.
const NEAR_NODES: usize = 30;

/// Why a node keeps a box of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Mark {
    Input,
    Output,
    /// The node that the picture is around.
    Focus,
    /// Outside the part that is drawn, and next to it.
    Neighbour,
}

pub(crate) struct Selection<'a> {
    /// What goes into boxes, in topological order.
    pub drawn: Vec<NodeId>,
    pub marks: BTreeMap<NodeId, Mark>,
    /// Each constant or variable that is folded away, and the drawn node that it is counted with.
    pub owned: Vec<(NodeId, NodeId)>,
    /// The nodes that no output needs and that are left out, counted by scope.
    pub left_out: BTreeMap<&'a str, usize>,
    /// The scope that is drawn, with its final slash.
    pub scope: String,
}

impl<'a> Selection<'a> {
    pub fn of(
        graph: &Graph<'a>,
        inference: &Inference,
        interface: &Interface,
        options: &Options,
    ) -> Result<Self, UnknownPart> {
        let (inputs, outputs) = inputs_and_outputs(graph, inference, interface);
        let mut marks = BTreeMap::new();
        marks.extend(outputs.iter().take(MOST_MARKED).map(|&id| (id, Mark::Output)));
        marks.extend(inputs.iter().take(MOST_MARKED).map(|&id| (id, Mark::Input)));
        let constants = weights(graph, inference, &marks, false);

        let (mut part, scope) = match options.part {
            Part::Whole => (NodeSet::of(graph, graph.ids()), String::new()),
            Part::Scope(name) => in_scope(graph, name)?,
            Part::Around(name) => {
                let focus = find(graph, name)?;
                marks.insert(focus, Mark::Focus);
                (around(graph, focus, &constants, options.depth), String::new())
            }
        };
        let needed = graph.upstream(outputs.into_iter().chain(loop_results(graph)));
        let is_trimmed = !options.all
            && !matches!(options.part, Part::Around(_))
            && graph.len() - constants.iter().count() > SMALL_GRAPH_NODES
            && part.iter().any(|id| {
                needed.contains(id) && !constants.contains(id) && !marks.contains_key(&id)
            });
        let mut left_out = BTreeMap::new();
        if is_trimmed {
            for id in part.iter().filter(|&id| !needed.contains(id)) {
                let name = graph.name(id).strip_prefix(&scope).unwrap_or(graph.name(id));
                *left_out.entry(name.split('/').next().unwrap_or(name)).or_default() += 1;
            }
            part = NodeSet::of(graph, part.iter().filter(|&id| needed.contains(id)));
        }
        marks.retain(|&id, _| part.contains(id));
        // Left with only its readers, a variable is as good as a constant.
        let weights = weights(graph, inference, &marks, is_trimmed);
        if matches!(options.part, Part::Scope(_)) {
            let is_wanted =
                |&id: &NodeId| !weights.contains(id) && (!is_trimmed || needed.contains(id));
            let neighbours: BTreeSet<NodeId> = part
                .iter()
                .flat_map(|id| adjacent(graph, id))
                .filter(|&id| !part.contains(id))
                .filter(is_wanted)
                .collect();
            marks.extend(neighbours.into_iter().take(MOST_MARKED).map(|id| (id, Mark::Neighbour)));
        }
        let (drawn, owned) = give_weights_away(graph, &part, &weights, &marks);
        Ok(Selection { drawn, marks, owned, left_out, scope })
    }
}

/// The input and the output nodes, each once and the likeliest first.
fn inputs_and_outputs(
    graph: &Graph,
    inference: &Inference,
    interface: &Interface,
) -> (Vec<NodeId>, Vec<NodeId>) {
    let (mut inputs, mut outputs): (Vec<NodeId>, Vec<NodeId>) = match graph.function() {
        Some(_) => (
            graph.ids().take_while(|&id| graph.argument_index(id).is_some()).collect(),
            graph.returns().into_iter().flatten().map(|tensor| tensor.node).collect(),
        ),
        None => (
            interface.inputs.iter().map(|input| input.tensor.node).collect(),
            interface.outputs.iter().map(|tensor| tensor.node).collect(),
        ),
    };
    inputs.retain(|&id| !is_variable_argument(graph, inference, id));
    inputs.dedup();
    outputs.dedup();
    (inputs, outputs)
}

/// A function gets its variables as arguments, also once it has been made a graph.
fn is_variable_argument(graph: &Graph, inference: &Inference, id: NodeId) -> bool {
    graph.op(id) == "_Arg" && inference.tensor(id.output(0)).dtype == DataType::RESOURCE
}

/// The results of loops other than a gradient's. They are drawn even if no likely output needs them.
fn loop_results(graph: &Graph) -> impl Iterator<Item = NodeId> {
    let results = graph.nodes_with_op(|op| is_while(op) || Flow::of(op) == Flow::Exit);
    results.filter(|&id| !graph.name(id).contains("grad"))
}

/// Constants, perhaps variables, and the nodes that only pass one on.
fn weights(
    graph: &Graph,
    inference: &Inference,
    marks: &BTreeMap<NodeId, Mark>,
    with_variables: bool,
) -> NodeSet {
    let mut weights = NodeSet::empty(graph);
    for &id in graph.order().nodes() {
        let op = graph.op(id);
        let passes_on = match passing(op) {
            Some(Passing::Unchanged | Passing::Converted) => true,
            Some(Passing::Routed) => graph.flow(id) == Flow::Enter && graph.is_constant_enter(id),
            Some(Passing::Reshaped) | None => false,
        };
        let is_weight =
            |input: Option<Tensor>| input.is_some_and(|input| weights.contains(input.node));
        let holds = is_constant(op)
            || (with_variables && is_variable(op))
            || is_variable_argument(graph, inference, id);
        let forwards =
            passes_on && is_weight(graph.data_input(id, 0)) && graph.data_inputs(id).all(is_weight);
        if (holds || forwards) && !marks.contains_key(&id) {
            weights.insert(id);
        }
    }
    weights
}

/// Splits the part into the nodes to draw and the weights that go with their first consumer.
fn give_weights_away(
    graph: &Graph,
    part: &NodeSet,
    weights: &NodeSet,
    marks: &BTreeMap<NodeId, Mark>,
) -> (Vec<NodeId>, Vec<(NodeId, NodeId)>) {
    let mut owners: Vec<Option<NodeId>> = vec![None; graph.len()];
    let (mut drawn, mut owned) = (Vec::new(), Vec::new());
    for &id in graph.order().nodes().iter().rev() {
        let readers =
            graph.consumers(id).iter().filter(|&&consumer| !graph.edge_of(consumer).is_control());
        let owner = weights
            .contains(id)
            .then(|| readers.filter_map(|reader| owners[reader.node.index()]).next())
            .flatten();
        match owner {
            Some(owner) => owned.push((id, owner)),
            None if part.contains(id) || marks.contains_key(&id) => drawn.push(id),
            None => continue,
        }
        owners[id.index()] = owner.or(part.contains(id).then_some(id));
    }
    drawn.reverse();
    (drawn, owned)
}

fn adjacent(graph: &Graph, id: NodeId) -> impl Iterator<Item = NodeId> {
    graph.sources(id).chain(graph.consumers(id).iter().map(|consumer| consumer.node))
}

fn find(graph: &Graph, name: &str) -> Result<NodeId, UnknownPart> {
    let name = InputName::parse(name).node();
    graph.find(name).ok_or_else(|| unknown("node", name, graph.nearest_names(name)))
}

fn unknown(kind: &'static str, name: &str, nearest: Vec<&str>) -> UnknownPart {
    UnknownPart {
        kind,
        name: name.to_owned(),
        nearest: nearest.into_iter().map(str::to_owned).collect(),
    }
}

fn in_scope(graph: &Graph, name: &str) -> Result<(NodeSet, String), UnknownPart> {
    let name = name.strip_suffix('/').unwrap_or(name);
    let scope = format!("{name}/");
    let is_inside = |&id: &NodeId| graph.name(id).starts_with(&scope) || graph.name(id) == name;
    let part = NodeSet::of(graph, graph.ids().filter(is_inside));
    if part.iter().next().is_some() {
        return Ok((part, scope));
    }
    let names = graph.ids().map(|id| graph.name(id));
    let scopes: BTreeSet<&str> = names
        .flat_map(|name| name.match_indices('/').take(8).map(|(end, _)| &name[..end]))
        .collect();
    Err(unknown("scope", name, nearest_names(name, scopes.into_iter())))
}

/// The nodes within a few steps, along edges in either direction.
fn around(graph: &Graph, focus: NodeId, constants: &NodeSet, steps: Option<usize>) -> NodeSet {
    let most = if steps.is_some() { usize::MAX } else { NEAR_NODES };
    let mut part = NodeSet::of(graph, [focus]);
    let (mut level, mut count) = (vec![focus], 1);
    for step in 0..steps.unwrap_or(usize::MAX) {
        // The focus shows all that it touches, as far as a picture can.
        let room = if step == 0 { most.max(MOST_BOXES) } else { most }.saturating_sub(count);
        let next = level.iter().flat_map(|&id| adjacent(graph, id));
        level = next.filter(|&id| !constants.contains(id) && part.insert(id)).take(room).collect();
        count += level.len();
        if level.is_empty() {
            break;
        }
    }
    part
}
