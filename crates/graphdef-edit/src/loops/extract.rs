//! The loops of a graph as a graph of their own.

use foldhash::HashMap;
use graphdef_graph::{Flow, Graph, LoopSite, NodeId, NodeSet, Tensor};
use graphdef_infer::{Facts, Inference, Options, infer};
use graphdef_ops::{is_constant, is_variable, is_while};
use graphdef_proto::Attr;

use crate::boundary::{input_type, table_initializers};
use crate::opaque::{Opaque, reads_array};
use crate::writing::{Patch, Rewrite};

/// The nodes of the loop at `site` or, without one, of all loops.
pub(super) fn members(graph: &Graph, site: Option<LoopSite>) -> NodeSet {
    let frames = graph.frames();
    let mut is_chosen = vec![site.is_none(); frames.ids().len()];
    for frame in frames.ids() {
        let is_nested = frames[frame].parent.is_some_and(|parent| is_chosen[parent.index()]);
        is_chosen[frame.index()] |= is_nested || site == Some(LoopSite::Frame(frame));
    }
    let framed =
        graph.ids().filter(|&id| frames.of_node(id).is_some_and(|frame| is_chosen[frame.index()]));
    let whiles = graph
        .nodes_with_op(is_while)
        .filter(|&id| site.is_none_or(|site| site == LoopSite::While(id)));
    NodeSet::of(graph, framed.chain(whiles))
}

/// The Enters into the loop at `site` or, without one, into any outermost loop.
fn entries(graph: &Graph, site: Option<LoopSite>) -> NodeSet {
    let frames = graph.frames();
    let is_entered =
        |frame| site.map_or(frames[frame].parent.is_none(), |site| site == LoopSite::Frame(frame));
    let enters = graph.nodes_with_op(|op| Flow::of(op) == Flow::Enter);
    NodeSet::of(graph, enters.filter(|&id| frames.of_node(id).is_some_and(is_entered)))
}

pub(super) fn loops(
    graph: &Graph,
    site: Option<LoopSite>,
    runnable: bool,
    notes: &mut Vec<String>,
) -> Vec<u8> {
    let has_none =
        graph.nodes_with_op(|op| is_while(op) || Flow::of(op) == Flow::Enter).next().is_none();
    if site.is_none() {
        notes.extend(about_other_loops(graph, has_none));
    }
    if has_none {
        return Rewrite::keeping(graph, NodeSet::empty(graph)).write().to_vec();
    }
    let find_nodes = || (members(graph, site), entries(graph, site));
    let (inference, (members, entries)) =
        graph.join(|| infer(graph, &Options::default()), find_nodes);
    let mut rewrite = Rewrite::keeping(graph, members);
    let opaque = runnable.then(|| Opaque::of(graph, &inference));
    if let Some(opaque) = &opaque {
        keep_what_cannot_be_fed(graph, opaque, &mut rewrite.kept, notes);
    }

    // RefEnters first: a stand-in that one shares with other nodes must be a ref.
    let mut stand_ins: HashMap<Tensor, String> = HashMap::default();
    let takes_ref = NodeSet::of(graph, graph.nodes_with_op(|op| op == "RefEnter"));
    let (with_refs, others): (Vec<NodeId>, Vec<NodeId>) =
        rewrite.kept.iter().partition(|&id| takes_ref.contains(id));
    for id in with_refs.into_iter().chain(others) {
        if entries.contains(id) && !runnable {
            rewrite.patch(
                id,
                Patch::stand_in(&entry_facts(graph, &inference, id), takes_ref.contains(id)),
            );
            continue;
        }
        for (slot, tensor) in
            graph.data_inputs(id).enumerate().filter_map(|(slot, tensor)| Some((slot, tensor?)))
        {
            // Even a loop that follows another one is to run alone.
            let is_cut = entries.contains(id)
                && opaque.as_ref().is_some_and(|opaque| !opaque.contains(tensor));
            if rewrite.kept.contains(tensor.node) && !is_cut {
                continue;
            }
            let name = stand_ins.entry(tensor).or_insert_with(|| {
                let dtype = input_type(graph, &inference, id, slot, tensor);
                rewrite.stand_in(
                    tensor,
                    &Facts { dtype, ..inference.tensor(tensor).clone() },
                    takes_ref.contains(id),
                )
            });
            if is_cut {
                rewrite.patch(id, Patch::default().with_inputs([name.clone()]));
            } else {
                rewrite.redirect(tensor, name.clone());
            }
        }
    }
    rewrite.write().to_vec()
}

/// The Enter's own type, which holds even if its input is missing or has an unknown op.
pub(super) fn entry_facts(graph: &Graph, inference: &Inference, enter: NodeId) -> Facts {
    let facts = inference.tensor(enter.output(0));
    let dtype = graph.node(enter).attr("T").and_then(Attr::data_type).unwrap_or(facts.dtype);
    Facts { dtype, ..facts.clone() }
}

/// Adds the nodes that make the loops' arrays, variables and tables, and those that turn their
/// arrays into results. No Placeholder could stand for these.
fn keep_what_cannot_be_fed(
    graph: &Graph,
    opaque: &Opaque,
    kept: &mut NodeSet,
    notes: &mut Vec<String>,
) {
    let loop_nodes = kept.clone();
    let from_loop = |tensor: Tensor| {
        let passed_on =
            graph.data_input(tensor.node, 0).filter(|_| graph.op(tensor.node) == "Identity");
        loop_nodes.contains(passed_on.unwrap_or(tensor).node)
    };
    let readers = graph.nodes_with_op(reads_array).filter(|&id| {
        graph.data_inputs(id).flatten().any(|tensor| opaque.is_array(tensor) && from_loop(tensor))
    });
    let makers = |id: NodeId| {
        let is_helper = !loop_nodes.contains(id);
        let is_needed = move |tensor: &Tensor| {
            let op = graph.op(tensor.node);
            opaque.contains(*tensor)
                || (is_helper
                    && (is_constant(op) || op == "Range" || op.starts_with("TensorArraySize")))
        };
        // What an enclosing loop hands in cannot come along without that loop.
        let is_reachable = |tensor: &Tensor| graph.frames().of_node(tensor.node).is_none();
        graph
            .data_inputs(id)
            .flatten()
            .filter(is_needed)
            .filter(is_reachable)
            .map(|tensor| tensor.node)
    };
    kept.grow(
        loop_nodes
            .iter()
            .flat_map(makers)
            .chain(readers.filter(|&id| graph.frames().of_node(id).is_none())),
        makers,
    );
    let initializers = table_initializers(graph, kept);
    kept.grow(initializers, |id| graph.sources(id));
    let variables =
        kept.iter().filter(|&id| is_variable(graph.op(id)) || graph.op(id) == "RefEnter").count();
    if variables > 0 {
        notes.push("the loops use variables, which must be given their values before a run".into());
    }
}

fn about_other_loops(graph: &Graph, has_none: bool) -> Option<String> {
    let has_functions = !graph.library().functions().is_empty();
    let in_functions = if has_functions {
        graph.loops().iter().filter(|found| found.function.is_some()).count()
    } else {
        0
    };
    let advice = "--list shows them, and --frame NAME lifts one out";
    match (has_none, in_functions) {
        (true, 0) => Some("no loops; the output is a graph without nodes".into()),
        (true, count) => {
            Some(format!("no loops at the top level, but {count} in functions; {advice}"))
        }
        (false, 0) => None,
        (false, count) => {
            Some(format!("the library holds {count} more in its functions; {advice}"))
        }
    }
}
