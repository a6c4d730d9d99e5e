//! Ops that run without being a node: a `func` attr can name an op instead of a function.

use graphdef_graph::NodeId;

use super::table::{deed, effect_of};
use super::uses::{functions_within, settings};
use crate::Code;
use crate::finding::Findings;

/// Searches the attrs of the nodes, and the defaults of the function that they are in.
pub(super) fn ops_in_attrs(findings: &mut Findings) {
    let graph = findings.graph;
    let may_call = |op: &str| {
        let definition = graph.library().op_definition(op);
        graph.library().position(op).is_some()
            || definition.is_none_or(|op| op.attrs().any(|attr| attr.type_name().contains("func")))
    };
    for id in graph.nodes_with_op(may_call) {
        let values = graph.node(id).attrs().map(|(_, value)| value);
        functions_within(values).into_iter().for_each(|name| judge(findings, Some(id), name));
    }
    let values = graph.function().into_iter().flat_map(settings);
    functions_within(values).into_iter().for_each(|name| judge(findings, None, name));
}

fn judge(findings: &mut Findings, id: Option<NodeId>, name: &str) {
    let (graph, options) = (findings.graph, findings.options);
    if name.is_empty() || options.allowed_ops.contains(name) {
        return;
    }
    if let Some(effect) = effect_of(name) {
        let message = format!("is given the op {name}, which {}", deed(effect.code));
        findings.add(id, false, effect.code, message);
    } else if options.deny_effects && graph.library().op_definition(name).is_none() {
        let message = format!("'{name}' is called, and is neither a function nor a known op");
        findings.add(id, false, Code::UnknownOp, message);
    }
}
