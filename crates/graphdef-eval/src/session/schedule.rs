//! Which nodes run, and in what order.
//!
//! TensorFlow starts a node whenever its inputs arrive. One thread can fix the order beforehand: a
//! version 1 loop is one unit in its parent's order, and has an order of its own for an iteration.

use graphdef_graph::{Edge, Flow, FrameId, Graph, NodeId};

use super::{Place, RunError};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Unit {
    Node(NodeId),
    Loop(FrameId),
}

/// The index of a frame's order. That of the nodes outside loops is 0.
pub(super) fn block_of(frame: Option<FrameId>) -> usize {
    frame.map_or(0, |frame| frame.index() + 1)
}

/// The order of each block, for what `roots` need without the edges that `is_given` accepts. An
/// Enter runs in the block that it leaves.
pub(super) fn schedule(
    graph: &Graph,
    roots: Vec<NodeId>,
    is_given: impl Fn(Edge) -> bool,
) -> Result<Vec<Vec<Unit>>, RunError> {
    let malformed = |id, reason| Err(RunError::Malformed(Place::of(graph, id), reason));
    let edges = |id| graph.edges(id).iter().copied().filter(|&edge| !is_given(edge));
    let mut needed = graphdef_graph::NodeSet::empty(graph);
    let mut pending = roots;
    while let Some(id) = pending.pop() {
        if needed.insert(id) {
            pending.extend(edges(id).filter_map(Edge::source));
        }
    }
    let frames = graph.frames();
    if let Some(&(id, _)) = frames.faults().iter().find(|(id, _)| needed.contains(*id)) {
        return malformed(id, "does not fit the loop that it is in");
    }
    let mut enters = vec![Vec::new(); frames.ids().len()];
    for id in needed.iter() {
        for edge in edges(id) {
            let Some(source) = edge.source() else {
                return malformed(id, "has an input that names no node");
            };
            if graph.flow(source) == Flow::NextIteration && !graph.is_back_edge(edge, id) {
                return malformed(source, "is read by something other than a Merge");
            }
        }
        if let (Flow::Enter, Some(frame)) = (graph.flow(id), frames.of_node(id)) {
            enters[frame.index()].push(id);
        }
    }

    let index = |unit| match unit {
        Unit::Node(id) => NodeId::index(id),
        Unit::Loop(frame) => graph.len() + frame.index(),
    };
    let awaited = |id| match (graph.flow(id), frames.of_node(id)) {
        (Flow::Exit, Some(frame)) => Unit::Loop(frame),
        _ => Unit::Node(id),
    };
    let block = |unit| match unit {
        Unit::Loop(frame) => block_of(frames[frame].parent),
        Unit::Node(id) if graph.flow(id) == Flow::Enter => {
            block_of(frames.of_node(id).and_then(|frame| frames[frame].parent))
        }
        Unit::Node(id) => block_of(frames.of_node(id)),
    };
    let loops = frames.ids().filter(|frame| !enters[frame.index()].is_empty()).map(Unit::Loop);
    let units: Vec<Unit> = needed.iter().map(Unit::Node).chain(loops).collect();
    // Depth first, so that a value tends to be used soon after it is made.
    let mut stack: Vec<(Unit, bool)> = units.into_iter().rev().map(|unit| (unit, false)).collect();
    let mut is_placed = vec![None; graph.len() + enters.len()];
    let mut blocks = vec![Vec::new(); enters.len() + 1];
    while let Some((unit, is_ready)) = stack.pop() {
        match (is_placed[index(unit)], unit) {
            _ if is_ready => blocks[block(unit)].push(unit),
            (Some(true), _) => continue,
            (Some(false), Unit::Node(id)) => return malformed(id, "is in a cycle"),
            (Some(false), Unit::Loop(frame)) => {
                return malformed(
                    enters[frame.index()][0],
                    "enters a loop that needs its own result",
                );
            }
            (None, Unit::Node(id)) => {
                let forward = edges(id).rev().filter(|&edge| !graph.is_back_edge(edge, id));
                stack.push((unit, true));
                stack.extend(forward.filter_map(Edge::source).map(|id| (awaited(id), false)));
            }
            (None, Unit::Loop(frame)) => {
                stack.push((unit, true));
                stack.extend(enters[frame.index()].iter().map(|&id| (Unit::Node(id), false)));
            }
        }
        is_placed[index(unit)] = Some(is_ready);
    }
    Ok(blocks)
}
