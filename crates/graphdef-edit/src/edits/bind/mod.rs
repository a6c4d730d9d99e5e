//! Makes a placeholder a constant, and removes the branches that it then rules out.

mod literal;
mod liveness;
mod resolve;

use std::collections::BTreeMap;

use graphdef_graph::{Graph, NodeId, NodeSet};
use graphdef_infer::{Options, infer};
use graphdef_ops::{is_constant, is_placeholder};
use graphdef_proto::{GraphView, Printable, limits};

use self::liveness::Liveness;
use crate::EditError;
use crate::writing::{Patch, Rewrite};

/// Inlining a function that calls itself could otherwise go on doubling the graph.
const MOST_INLINED_NODES: usize = 1 << 20;

pub(super) fn bind(
    graph: &Graph,
    id: NodeId,
    value: &str,
    notes: &mut Vec<String>,
) -> Result<Vec<u8>, EditError> {
    let name = graph.name(id);
    let mut bytes = with_constant(graph, id, value)?;
    let mut report = Report::default();
    // Each round inlines the taken branches, which may hold further conditionals.
    for _ in 0..limits::NESTING {
        let current = Graph::new(GraphView::new(&bytes));
        let bound =
            current.find(name).filter(|_| current.len() <= graph.len() + MOST_INLINED_NODES);
        let Some(bound) = bound else { break };
        if let Some(resolved) = resolve::round(&current, bound, &mut report)? {
            bytes = resolved.to_vec();
            continue;
        }
        let finished = without_orphaned_functions(graph, &current, &mut report);
        notes.extend(report.notes(name));
        notes.extend(unresolved_calls(&current, bound));
        return Ok(finished);
    }
    Err(EditError::Refused(format!(
        "'{}' steers functions that call each other without end",
        Printable(name)
    )))
}

fn with_constant(graph: &Graph, id: NodeId, value: &str) -> Result<Vec<u8>, EditError> {
    if !is_placeholder(graph.op(id)) && !is_constant(graph.op(id)) {
        return Err(EditError::not_a_placeholder(graph, id));
    }
    let inference = infer(graph, &Options::default());
    let facts = inference.tensor(id.output(0));
    let tensor = literal::parse(value, facts.dtype, &facts.shape).map_err(|reason| {
        EditError::Refused(format!("cannot bind '{}': {reason}", Printable(graph.name(id))))
    })?;
    let mut rewrite = Rewrite::keeping_all(graph);
    let default = graph.data_input(id, 0).map(|tensor| tensor.node);
    if let Some(default) = default.filter(|&default| {
        graph.consumers(default).len() == 1
            && graph.edges(default).is_empty()
            && is_constant(graph.op(default))
    }) {
        rewrite.kept.remove(default);
    }
    let controls = graph
        .edges(id)
        .iter()
        .filter(|edge| edge.is_control())
        .filter_map(|&edge| rewrite.input(edge));
    rewrite.patch(id, Patch::constant(tensor).with_inputs(controls));
    Ok(rewrite.write().to_vec())
}

/// Functions that nothing called before are not this edit's to remove.
fn without_orphaned_functions(before: &Graph, after: &Graph, report: &mut Report) -> Vec<u8> {
    let library = after.library();
    let were_needed = before.library().needed_by(before.ids().map(|id| before.node(id)));
    let spare =
        library.functions().iter().zip(&were_needed).filter(|(_, was_needed)| !**was_needed);
    let needed = library.needed_by(
        after
            .ids()
            .map(|id| after.node(id))
            .chain(spare.flat_map(|(function, _)| function.nodes())),
    );
    let wanted: Vec<bool> = needed.iter().zip(were_needed).map(|(&is, was)| is || !was).collect();
    report.functions = wanted.iter().filter(|&&wanted| !wanted).count();
    let rewrite = Rewrite::keeping_all(after);
    rewrite.complete(rewrite.nodes(|_, _| {}), rewrite.library_with(&wanted)).to_vec()
}

fn unresolved_calls(graph: &Graph, bound: NodeId) -> Vec<String> {
    let liveness = Liveness::of(graph, bound);
    let loops =
        graph.nodes_with_op(graphdef_ops::is_while).filter(|&id| liveness.reads_bound_value(id));
    loops
        .map(|id| {
            format!(
                "the value goes into the loop '{}', whose conditionals stay",
                Printable(graph.name(id))
            )
        })
        .collect()
}

/// What went.
#[derive(Default)]
struct Report {
    switches: usize,
    merges: usize,
    branchings: usize,
    functions: usize,
    removed_ops: BTreeMap<String, usize>,
}

impl Report {
    fn record_removed(&mut self, graph: &Graph, kept: &NodeSet) {
        for id in graph.ids().filter(|&id| !kept.contains(id)) {
            *self.removed_ops.entry(graph.op(id).to_owned()).or_default() += 1;
        }
    }

    fn notes(self, name: &str) -> Vec<String> {
        let Report { switches, merges, branchings, functions, removed_ops } = self;
        let name = Printable(name);
        if switches + branchings == 0 {
            return vec![format!("'{name}' is now a constant; it steers no conditional")];
        }
        let mut ops: Vec<(String, usize)> = removed_ops.into_iter().collect();
        ops.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
        let removed: usize = ops.iter().map(|(_, count)| count).sum();
        let listed: Vec<String> =
            ops.iter().map(|(op, count)| format!("{count} {}", Printable(op))).collect();
        let listed =
            if listed.is_empty() { String::new() } else { format!(": {}", listed.join(", ")) };
        vec![
            format!(
                "'{name}' is now a constant; resolved {switches} Switch, {merges} Merge and {branchings} If or Case nodes"
            ),
            format!("removed {functions} functions and {removed} nodes{listed}"),
        ]
    }
}
