//! Sorts the nodes that nothing consumes by what they are for.

use graphdef_ops::{is_constant, is_placeholder, is_variable, is_while};

use super::{Input, Role, hints};
use crate::{Flow, Graph, NodeId, NodeSet};

/// What one forward pass learns of a node.
#[derive(Clone, Copy, Default)]
pub(super) struct Trace {
    /// The longest path to it from an input; zero if no input's values reach it.
    pub depth: u32,
    /// The machinery that it is part of, as far as ops tell.
    pub role: Option<Role>,
    /// Whether an input reaches it through a matrix product, a convolution or the like.
    pub follows_layer: bool,
    is_consumed: bool,
}

pub(super) struct Ends {
    /// Each node that nothing consumes; without a role, it may be an output.
    pub list: Vec<(NodeId, Option<Role>)>,
    pub traces: Vec<Trace>,
    /// Whether any variable is updated from gradients.
    pub trains: bool,
}

impl Ends {
    pub fn of(graph: &Graph, inputs: &[Input]) -> Ends {
        let traces = trace(graph, inputs);
        let namesakes = NodeSet::of(graph, graph.duplicates().iter().copied());
        let ends =
            graph.ids().filter(|&id| !traces[id.index()].is_consumed && !namesakes.contains(id));
        let used_loops = UsedLoops::of(graph, &traces);
        let list = ends.map(|id| (id, role_of_end(graph, id, &traces, &used_loops))).collect();
        let has = |is_wanted: fn(&str) -> bool| graph.op_names().iter().any(|op| is_wanted(op));
        // The optimizers of old Keras releases are written out as assignments.
        let trains = has(|op| op.contains("Apply"))
            || (has(is_variable) && graph.ids().any(|id| hints::is_gradient(graph.name(id))));
        Ends { list, traces, trains }
    }
}

/// What tracing needs to know of an op type.
struct OpFacts {
    role: Option<Role>,
    reads_values: bool,
    is_layer: bool,
    is_group: bool,
}

impl OpFacts {
    fn of(op: &str) -> OpFacts {
        OpFacts {
            role: Role::of_op(op),
            reads_values: !graphdef_ops::reads_only_shapes(op),
            is_layer: ["MatMul", "Conv", "Einsum", "LSTM", "RNN", "GRU", "Call", "While"]
                .iter()
                .any(|part| op.contains(part)),
            is_group: op == "NoOp",
        }
    }
}

fn trace(graph: &Graph, inputs: &[Input]) -> Vec<Trace> {
    /// A pass carries what it learns once around each loop. A few do for loops that follow loops.
    const MOST_PASSES: usize = 4;
    let op_facts: Vec<OpFacts> = graph.op_names().iter().map(|op| OpFacts::of(op)).collect();
    let mut traces = vec![Trace::default(); graph.len()];
    for input in inputs {
        let id = input.tensor.node;
        // TF2 saves and restores in functions, so only their argument gives them away.
        if graph.name(id) == "saver_filename"
            || hints::role_of_scope(graph.name(id)) == Some(Role::Saver)
        {
            traces[id.index()].role = Some(Role::Saver);
        } else {
            traces[id.index()].depth = 1;
        }
    }
    for _ in 0..MOST_PASSES {
        for &id in graph.order().nodes() {
            traces[id.index()] = follow(graph, id, &op_facts[graph.op_id(id).index()], &mut traces);
        }
        let knowledge =
            |id: NodeId| (traces[id.index()].depth > 0, traces[id.index()].follows_layer);
        let lags =
            |merge: NodeId| graph.sources(merge).any(|source| knowledge(source) > knowledge(merge));
        if !graph.nodes_with_op(|op| Flow::of(op) == Flow::Merge).any(lags) {
            break;
        }
    }
    traces
}

#[inline]
fn follow(graph: &Graph, id: NodeId, op: &OpFacts, traces: &mut [Trace]) -> Trace {
    let mut trace = traces[id.index()];
    for edge in graph.edges(id) {
        let Some(source) = edge.source().map(|source| &mut traces[source.index()]) else {
            continue;
        };
        source.is_consumed = true;
        if source.depth > 0 && op.reads_values && !edge.is_control() {
            trace.depth = trace.depth.max(source.depth + 1);
            trace.follows_layer |= source.follows_layer || op.is_layer;
        }
        // A result may well wait for an assert or read an update, but not for a saver.
        if source.role.is_some() && (op.is_group || source.role == Some(Role::Saver)) {
            trace.role = trace.role.into_iter().chain(source.role).min();
        }
    }
    Trace { role: trace.role.or(op.role), is_consumed: traces[id.index()].is_consumed, ..trace }
}

/// The loops of which some result is put to use, so that their other results are spare.
struct UsedLoops {
    frames: Vec<bool>,
    whiles: NodeSet,
}

impl UsedLoops {
    fn of(graph: &Graph, traces: &[Trace]) -> Self {
        let mut used = UsedLoops {
            frames: vec![false; graph.frames().ids().len()],
            whiles: NodeSet::empty(graph),
        };
        if used.frames.is_empty() && !graph.op_names().iter().any(|op| is_while(op)) {
            return used;
        }
        for id in graph.nodes_with_op(|op| matches!(op, "Exit" | "RefExit" | "Identity")) {
            if !traces[id.index()].is_consumed {
                continue;
            }
            match (graph.flow(id), graph.frames().of_node(id)) {
                (Flow::Exit, Some(frame)) => used.frames[frame.index()] = true,
                _ => used.whiles.grow(graph.sources(id).take(1), |_| []),
            }
        }
        used
    }
}

fn role_of_end(
    graph: &Graph,
    id: NodeId,
    traces: &[Trace],
    used_loops: &UsedLoops,
) -> Option<Role> {
    let (name, op, frames) = (graph.name(id), graph.op(id), graph.frames());
    let passed_on = graph.data_input(id, 0).filter(|_| op == "Identity").map(|tensor| tensor.node);
    let is_spare = match (graph.flow(id), frames.of_node(id), passed_on) {
        (Flow::Exit, Some(frame), _) => {
            used_loops.frames[frame.index()] && hints::is_automatic(name, "Exit")
        }
        (Flow::Switch | Flow::NextIteration | Flow::LoopCond, ..) => true,
        (_, _, Some(source)) if is_while(graph.op(source)) => {
            used_loops.whiles.contains(source) && name.starts_with(graph.name(source))
        }
        _ => hints::is_pivot(name),
    };
    let is_leftover =
        |op| is_constant(op) || is_variable(op) || is_placeholder(op) || op == "ReadVariableOp";
    let reads_a_weight =
        passed_on.is_some_and(|source| is_variable(graph.op(source)) || name.ends_with("/read"));
    if frames.of_outputs(id).is_some() {
        Some(Role::ControlFlow)
    } else if let Some(role) = traces[id.index()].role.or_else(|| hints::role_of_scope(name)) {
        Some(role)
    } else if name.starts_with("train") && graph.edges(id).iter().any(|edge| edge.is_control()) {
        Some(Role::Optimizer)
    } else if is_spare {
        Some(Role::ControlFlow)
    } else if op == "_Retval" {
        None
    } else if graph.outputs(id).next().is_none() {
        Some(if name.starts_with("init") { Role::Initializer } else { Role::Target })
    } else {
        (is_leftover(op) || reads_a_weight).then_some(Role::Unused)
    }
}
