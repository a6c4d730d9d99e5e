//! Ops that run without being a node: a `func` attr can name an op instead of a function.

use graphdef_graph::NodeId;
use graphdef_proto::{Attr, FuncView};

use super::deed;
use super::table::effect_of;
use super::uses::settings;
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

/// The names in `func` values, and in the `func` values that those bind.
pub(super) fn functions_within<'a>(values: impl Iterator<Item = Attr<'a>>) -> Vec<&'a str> {
    let mut pending: Vec<FuncView> = values.flat_map(Attr::funcs).collect();
    let mut names = Vec::new();
    while let Some(func) = pending.pop() {
        pending.extend(func.attrs().flat_map(|(_, value)| value.funcs()));
        names.push(func.name());
    }
    names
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
