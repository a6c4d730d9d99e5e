//! Finds the largest part of a model that a converter without loops can take.

use std::collections::BTreeSet;

use graphdef_graph::{Graph, Interface, NodeId, NodeSet, Tensor, holds_loop};
use graphdef_infer::{Options, infer};

use super::extract::members;
use crate::boundary::branch_merged_later;
use crate::opaque::Opaque;

/// The arguments of a cut that leaves out every loop.
#[derive(Debug)]
pub struct LoopFreePart {
    pub from: Vec<Tensor>,
    pub to: Vec<Tensor>,
    /// How many of the graph's nodes it has.
    pub nodes: usize,
}

/// Stages that are tried, largest first. One may lie in a conditional and allow no cut.
const TRIED_STAGES: usize = 4;

/// The loops split what the outputs need into stages: before any loop, after one, and so on. This
/// is the stage with the most nodes, if the outputs need a loop at all.
pub fn largest_loop_free_part(graph: &Graph, interface: &Interface) -> Option<LoopFreePart> {
    let needed = graph.upstream(interface.outputs.iter().map(|tensor| tensor.node));
    let inference = infer(graph, &Options::default());
    let opaque = Opaque::of(graph, &inference);
    let mut barred = members(graph, None);
    barred.grow(callers_of_loops(graph), |_| []);
    if !barred.iter().any(|id| needed.contains(id)) {
        return Some(LoopFreePart {
            from: Vec::new(),
            to: interface.outputs.clone(),
            nodes: needed.iter().count(),
        })
        .filter(|part| part.nodes > 0);
    }
    let touches_array = |&id: &NodeId| {
        opaque.is_array(id.output(0))
            || graph.data_inputs(id).flatten().any(|tensor| opaque.is_array(tensor))
    };
    barred.grow(graph.ids().filter(touches_array), |_| []);

    let mut stages = vec![0; graph.len()];
    let mut sizes = vec![0usize];
    for &id in graph.order().nodes().iter().filter(|&&id| needed.contains(id)) {
        let after = |source: NodeId| {
            stages[source.index()] + usize::from(barred.contains(source) && !barred.contains(id))
        };
        let stage = graph.sources(id).map(after).max().unwrap_or(0);
        stages[id.index()] = stage;
        sizes.resize(sizes.len().max(stage + 1), 0);
        sizes[stage] += usize::from(!barred.contains(id) && !graph.edges(id).is_empty());
    }
    let mut ranked: Vec<usize> = (0..sizes.len()).collect();
    ranked.sort_by_key(|&stage| std::cmp::Reverse(sizes[stage]));

    let fed = interface.inputs.iter().map(|input| input.tensor.node);
    let varying = graph.downstream(fed.chain(barred.iter()));
    let is_result = |tensor: Tensor| {
        (interface.inputs.is_empty() || varying.contains(tensor.node))
            && !opaque.contains(tensor)
            && inference.tensor(tensor).value.is_none()
    };
    let part_of = |stage: usize| {
        let is_member =
            |id: NodeId| needed.contains(id) && !barred.contains(id) && stages[id.index()] == stage;
        let later = needed
            .iter()
            .filter(|&id| !is_member(id))
            .flat_map(|id| graph.data_inputs(id).flatten());
        let to: BTreeSet<Tensor> = later
            .chain(interface.outputs.iter().copied())
            .filter(|&tensor| is_member(tensor.node) && is_result(tensor))
            .collect();
        let mut kept = NodeSet::empty(graph);
        kept.grow(to.iter().map(|tensor| tensor.node), |id| {
            graph.sources(id).filter(|&source| !barred.contains(source))
        });
        let crossing = || {
            kept.iter()
                .flat_map(|id| graph.edges(id))
                .filter(|edge| edge.source().is_some_and(|source| barred.contains(source)))
        };
        let from: BTreeSet<Tensor> = crossing().filter_map(|edge| edge.tensor()).collect();
        let cut_nodes = NodeSet::of(graph, from.iter().map(|tensor| tensor.node));
        let from: Vec<Tensor> = from.into_iter().collect();
        let is_clean = crossing()
            .all(|edge| edge.source().is_some_and(|source| cut_nodes.contains(source)))
            && !from.iter().any(|&tensor| opaque.contains(tensor))
            && branch_merged_later(graph, &from, &kept).is_none();
        (is_clean && !to.is_empty()).then(|| LoopFreePart {
            from,
            to: to.into_iter().collect(),
            nodes: kept.iter().count(),
        })
    };
    ranked
        .into_iter()
        .take(TRIED_STAGES)
        .filter_map(part_of)
        .reduce(|best, part| if part.nodes > best.nodes { part } else { best })
}

/// The top-level nodes that run a function with a loop in it, however indirectly.
fn callers_of_loops(graph: &Graph) -> Vec<NodeId> {
    let library = graph.library();
    let has_loop = library.referring_to(holds_loop);
    graph
        .ids()
        .filter(|&id| library.callees(graph.node(id)).into_iter().any(|callee| has_loop[callee]))
        .collect()
}
