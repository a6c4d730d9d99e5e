//! The loops of a graph as a graph of their own.

use foldhash::{HashMap, HashSet};
use graphdef_analysis::{Endpoint, Feedable, Needs, Run};
use graphdef_graph::{Consumer, Flow, FrameId, Graph, LoopSite, NodeId, NodeSet, Tensor};
use graphdef_infer::{Facts, Inference, Options, infer};
use graphdef_ops::{Passing, State, declares, is_constant, is_stack_pop, is_variable, reads_array};

use super::super::freeze::INIT_ALL_TABLES;
use super::super::stand_ins::{add_stand_in, facts_for_readers};
use super::captured::constant_values;
use super::weights::after_weights;
use super::{entry_facts, members};
use crate::{EditError, Module, NewNode, Note};

/// Keeps the loop at `site`, or all loops. `graph` is the module's outline.
pub(super) fn keep_loops(
    module: &mut Module,
    graph: &Graph,
    site: Option<LoopSite>,
    runnable: bool,
) -> Result<Vec<Note>, EditError> {
    let body = &mut module.main;
    let has_top_level = graph.nodes_with_op(graphdef_graph::is_loop_op).next().is_some();
    let mut notes = Vec::from_iter(other_loops(graph, has_top_level).filter(|_| site.is_none()));
    if !has_top_level {
        body.retain(|_| false);
        return Ok(notes);
    }
    let find_nodes = || (members(graph, site), entries(graph, site));
    let (inference, (mut kept, entries)) =
        graph.join(|| infer(graph, &Options::default()), find_nodes);
    let feedable = runnable.then(|| Feedable::new(graph));
    let can_feed = |tensor| {
        feedable.as_ref().is_some_and(|it| it.obstacle_of_kind(graph, &inference, tensor).is_none())
    };
    let mut popping = HashSet::default();
    if let Some(feedable) = &feedable {
        notes.extend(keep_what_cannot_be_fed(graph, &inference, feedable, &mut kept));
        let pops = graph.nodes_with_op(is_stack_pop).filter(|&id| kept.contains(id));
        popping.extend(pops.filter_map(|id| outermost(graph, id)));
    }
    let mut weights = HashMap::default();
    if let Some(after) = after_weights(body).filter(|_| runnable) {
        let inputs = kept.iter().flat_map(|id| graph.data_inputs(id).flatten());
        let entering = inputs.filter(|it| !kept.contains(it.node) && after.contains(it.node));
        weights = constant_values(body, graph, &Vec::from_iter(entering));
    }
    let group = body.find(INIT_ALL_TABLES).filter(|&id| !body.is_stored(id));
    let group = group.filter(|&id| body.sources(id).any(|source| kept.contains(source)));
    body.retain(|id| kept.contains(id) || Some(id) == group);

    // RefEnters first: a stand-in that one shares with other nodes must be a ref.
    let takes_ref = NodeSet::of(graph, graph.nodes_with_op(|op| op == "RefEnter"));
    let with_refs = kept.iter().filter(|&id| takes_ref.contains(id));
    let mut stand_ins: HashMap<Tensor, NodeId> = HashMap::default();
    for id in with_refs.chain(kept.iter().filter(|&id| !takes_ref.contains(id))) {
        graph.read_ahead(id);
        if entries.contains(id) && !runnable {
            body.replace(id, NewNode::stand_in(&entry_facts(graph, &inference, id)));
            continue;
        }
        // Even a loop that follows another is to run alone, unless it empties the other's stacks.
        let runs_alone =
            entries.contains(id) && outermost(graph, id).is_some_and(|it| !popping.contains(&it));
        for (slot, edge) in (0..).zip(graph.edges(id)) {
            let is_cut = |it: &Tensor| !kept.contains(it.node) || (runs_alone && can_feed(*it));
            let Some(tensor) = edge.tensor().filter(is_cut) else { continue };
            let stand_in = *stand_ins.entry(tensor).or_insert_with(|| {
                let facts = facts_for_readers(graph, &inference, tensor).unwrap_or_default();
                let dtype =
                    if takes_ref.contains(id) { facts.dtype.to_ref() } else { facts.dtype.base() };
                let stand_in = add_stand_in(body, graph, tensor, &Facts { dtype, ..facts });
                if let Some(value) = weights.remove(&tensor) {
                    body.replace(stand_in, NewNode::constant(value));
                }
                stand_in
            });
            body.set_input(Consumer { node: id, slot }, stand_in.output(0).into());
        }
    }
    if !popping.is_empty() {
        let exits =
            graph.nodes_with_op(|op| Flow::of(op) == Flow::Exit).filter(|&id| kept.contains(id));
        let ends = exits.filter(|&id| outermost(graph, id).is_some_and(|it| popping.contains(&it)));
        refuse_starved_stacks(module, &Vec::from_iter(ends.map(Endpoint::Target)))?;
    }
    Ok(notes)
}

fn outermost(graph: &Graph, id: NodeId) -> Option<FrameId> {
    graph.frames().of_node(id).map(|frame| graph.frames()[frame].outermost)
}

fn refuse_starved_stacks(module: &Module, ends: &[Endpoint]) -> Result<(), EditError> {
    let outline = module.outline();
    let graph = outline.graph();
    let needs = Needs::of(&graph, &[], ends, Run::Session);
    // A stack whose handle comes from outside cannot be fed either.
    let is_outside = |&pop: &NodeId| {
        let handle = graph.data_input(pop, 0).map(|it| graph.origin(it, Passing::Routed));
        needs.nodes.contains(pop)
            && handle.is_some_and(|it| declares(graph.op(it.node)) != Some(State::Stack))
    };
    match needs
        .starved_pops
        .iter()
        .copied()
        .chain(graph.nodes_with_op(is_stack_pop).filter(is_outside))
        .next()
    {
        Some(pop) => Err(EditError::StarvedStack { pop: graph.name(pop).to_owned() }),
        None => Ok(()),
    }
}

/// The Enters into the loop at `site` or, without one, into any outermost loop.
fn entries(graph: &Graph, site: Option<LoopSite>) -> NodeSet {
    let frames = graph.frames();
    let is_entered =
        |frame| site.map_or(frames[frame].parent.is_none(), |site| site == LoopSite::Frame(frame));
    let enters = graph.nodes_with_op(|op| Flow::of(op) == Flow::Enter);
    NodeSet::of(graph, enters.filter(|&id| frames.of_node(id).is_some_and(is_entered)))
}

/// Adds the nodes that make the loops' arrays, variables and tables, and those that turn their
/// arrays into results. No Placeholder could stand for these.
fn keep_what_cannot_be_fed(
    graph: &Graph,
    inference: &Inference,
    feedable: &Feedable,
    kept: &mut NodeSet,
) -> Option<Note> {
    let loop_nodes = kept.clone();
    let is_outside = |id| graph.frames().of_node(id).is_none();
    let is_loops_array = |tensor: Tensor| {
        let passed = graph.passed_input(tensor, Passing::Unchanged).unwrap_or(tensor);
        feedable.is_array(graph, inference, tensor) && loop_nodes.contains(passed.node)
    };
    let readers = graph.nodes_with_op(reads_array).filter(|&id| is_outside(id));
    let readers = readers.filter(|&id| graph.data_inputs(id).flatten().any(is_loops_array));
    let makers = |id: NodeId| {
        let is_helper = !loop_nodes.contains(id);
        let is_needed = move |tensor: &Tensor| {
            let op = graph.op(tensor.node);
            feedable.obstacle_of_kind(graph, inference, *tensor).is_some()
                || (is_helper
                    && (is_constant(op) || op == "Range" || op.starts_with("TensorArraySize")))
        };
        // What an enclosing loop hands in cannot come along without that loop.
        graph
            .data_inputs(id)
            .flatten()
            .filter(is_needed)
            .map(|tensor| tensor.node)
            .filter(|&id| is_outside(id))
    };
    kept.grow(loop_nodes.iter().flat_map(makers).chain(readers), makers);
    let is_filled = |op: &str| matches!(declares(op), Some(State::Table | State::Iterator));
    let filled = Vec::from_iter(
        graph.nodes_with_op(is_filled).filter(|&id| kept.contains(id)).map(Endpoint::Target),
    );
    if !filled.is_empty() {
        kept.grow(Needs::of(graph, &[], &filled, Run::Session).nodes.iter(), |_| []);
    }
    kept.iter()
        .any(|id| is_variable(graph.op(id)) || graph.op(id) == "RefEnter")
        .then_some(Note::LoopsUseVariables)
}

fn other_loops(graph: &Graph, has_top_level: bool) -> Option<Note> {
    let loops = if graph.library().functions().is_empty() { Vec::new() } else { graph.loops() };
    let in_functions = loops.iter().filter(|found| found.function.is_some()).count();
    (in_functions > 0 || !has_top_level).then_some(Note::OtherLoops { has_top_level, in_functions })
}
