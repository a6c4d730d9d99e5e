//! Cycles, and the plumbing of version 1 loops.

use graphdef_graph::{Flow, FrameFault, Graph, NodeId, NodeSet};

use crate::Code;
use crate::finding::Findings;

/// Nodes of a cycle that its message names.
const SHOWN_NODES: usize = 6;

pub(super) fn check(findings: &mut Findings) {
    let graph = findings.graph;
    let earlier = findings.list.len();
    cycles(findings);
    if graph.op_names().iter().any(|op| Flow::of(op) == Flow::NextIteration) {
        graph.nodes_with_op(|op| Flow::of(op) == Flow::Merge).for_each(|id| merge(findings, id));
    }
    // Frames are found in topological order, so without one their faults mean nothing.
    if findings.list.len() > earlier {
        return;
    }
    for &(id, fault) in graph.frames().faults() {
        let message = match fault {
            FrameFault::MixedInputs => {
                "its inputs come from different loops, or from in and outside one"
            }
            FrameFault::EmptyName => "the Enter has no frame_name",
            FrameFault::TwoParents => "its frame_name is also entered from another loop",
            FrameFault::SecondLoopCond => {
                "its loop has another LoopCond; two loops may share a frame_name"
            }
            FrameFault::OutsideLoop => "it belongs in a loop, and no Enter leads to it",
        };
        findings.at(id, Code::BrokenFrame, message);
    }
}

/// Reports each cycle that a walk upstream from the unsorted nodes runs into.
fn cycles(findings: &mut Findings) {
    let graph = findings.graph;
    let unsorted = graph.order().cyclic();
    if unsorted.is_empty() {
        return;
    }
    let stalled = NodeSet::of(graph, unsorted.iter().copied());
    let mut seen = NodeSet::empty(graph);
    let awaited = |id: NodeId| {
        let edges = graph.edges(id).iter().filter(|&&edge| !graph.is_back_edge(edge, id));
        edges.filter_map(|edge| edge.source()).find(|&source| stalled.contains(source))
    };
    for &start in unsorted {
        let (mut path, mut next) = (Vec::new(), Some(start));
        while let Some(id) = next.filter(|&id| seen.insert(id)) {
            path.push(id);
            next = awaited(id);
        }
        if let Some(first) = path.iter().position(|&id| Some(id) == next) {
            findings.at(path[first], Code::Cycle, describe_cycle(graph, &path[first..]));
        }
    }
}

fn describe_cycle(graph: &Graph, cycle: &[NodeId]) -> String {
    let mut names: Vec<&str> = cycle.iter().take(SHOWN_NODES).map(|&id| graph.name(id)).collect();
    names.extend((cycle.len() > SHOWN_NODES).then_some("..."));
    format!("needs itself, in a cycle of {}: {} <- {}", cycle.len(), names.join(" <- "), names[0])
}

/// Import makes a loop's Merge wait for its control inputs and exactly one data input, and counts
/// no edge from a NextIteration.
fn merge(findings: &mut Findings, id: NodeId) {
    let (graph, edges) = (findings.graph, findings.graph.edges(id));
    let is_counted =
        |source: Option<NodeId>| source.is_none_or(|id| graph.flow(id) != Flow::NextIteration);
    let counted = edges.iter().filter(|edge| is_counted(edge.source())).count();
    let awaited = if edges.iter().any(|&edge| graph.is_back_edge(edge, id)) {
        1 + edges.iter().filter(|edge| edge.is_control()).count()
    } else {
        edges.len()
    };
    if counted < awaited {
        findings.at(id, Code::Cycle, "waits for a NextIteration before its loop has begun");
    } else if counted > awaited {
        let message = "has several data inputs beside its back edge, which aborts TensorFlow";
        findings.at(id, Code::MergeInputs, message);
    }
}
