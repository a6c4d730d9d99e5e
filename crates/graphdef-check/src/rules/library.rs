//! The function library as a whole. Import does not look into bodies beyond this.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;
use graphdef_graph::Graph;
use graphdef_proto::{Attr, FunctionView, NodeView};

use crate::Code;
use crate::finding::Findings;

pub(super) fn check<'a>(findings: &mut Findings<'_, 'a>, bodies: &[Graph<'a>]) {
    let (library, options) = (findings.graph.library(), findings.options);
    let is_loaded = gradients(findings);
    for (body, &function) in bodies.iter().zip(library.functions()) {
        let mut own = Findings::new(body, options);
        let name = function.name();
        if library.find(name).is_some_and(|first| !are_equal(first, function)) {
            own.overall(Code::FunctionConflict, "another function has this name");
        }
        if graphdef_ops::lookup(name).is_some_and(|op| op.is_in(options.release())) {
            own.overall(Code::FunctionConflict, "an op has this name");
        }
        if is_loaded[library.position(name).unwrap_or_default()] {
            check_loadable(&mut own, function);
        }
        findings.list.append(&mut own.list);
    }
}

/// What Python demands of each function that it loads.
fn check_loadable(findings: &mut Findings, function: FunctionView) {
    let body = findings.graph;
    for argument in function.signature().inputs() {
        if !argument.fixed_type().is_some_and(|dtype| dtype.is_valid()) {
            let message = format!("argument '{}' has no fixed, valid type", argument.name());
            findings.overall(Code::InvalidFunction, message);
        }
    }
    // Python adds each function a second time, and one with such nodes differs from itself.
    let mut shadowing = BTreeSet::new();
    for &id in body.duplicates().iter().filter(|&&id| body.argument_index(id).is_none()) {
        let first_is_node =
            body.find(body.name(id)).is_some_and(|id| body.argument_index(id).is_none());
        if first_is_node || !shadowing.insert(body.name(id)) {
            findings.at(id, Code::InvalidFunction, "an earlier node of the function has this name");
        }
    }
}

/// Checks the gradient entries. Returns for each function whether Python loads it, which it does
/// unless the function's chain of gradients never ends.
fn gradients(findings: &mut Findings) -> Vec<bool> {
    let library = findings.graph.library();
    let mut is_loaded = vec![true; library.functions().len()];
    let mut gradient_of = HashMap::default();
    let mut users: HashMap<usize, Vec<usize>> = HashMap::default();
    for (function, gradient) in library.view().gradients() {
        let first = *gradient_of.entry(function).or_insert(gradient);
        let problem = match (library.position(function), library.position(gradient)) {
            _ if first != gradient => format!("it has the gradient '{first}' already"),
            (Some(function), Some(gradient)) => {
                is_loaded[function] = false;
                users.entry(gradient).or_default().push(function);
                continue;
            }
            _ if is_loaded.is_empty() => continue,
            (None, _) => format!("'{function}' is not in the library"),
            (_, None) => format!("'{gradient}' is not in the library"),
        };
        let message = format!("'{gradient}' is the gradient of '{function}', and {problem}");
        findings.overall(Code::InvalidGradient, message);
    }
    let positions =
        library.functions().iter().filter_map(|function| library.position(function.name()));
    let mut pending: Vec<usize> = positions.filter(|&position| is_loaded[position]).collect();
    if pending.is_empty() && !is_loaded.is_empty() {
        findings
            .overall(Code::InvalidGradient, "every function has a gradient, so they form a cycle");
    }
    while let Some(position) = pending.pop() {
        is_loaded[position] = true;
        pending.extend(users.remove(&position).into_iter().flatten());
    }
    is_loaded
}

/// Equal as import sees it: whatever the order of nodes, and without their internal attrs.
fn are_equal<'a>(left: FunctionView<'a>, right: FunctionView<'a>) -> bool {
    let meaning = |function: FunctionView<'a>| {
        let nodes = function.nodes().map(|node| (node.name(), node_meaning(node)));
        (
            function.signature().bytes(),
            function.attrs().collect::<BTreeMap<_, _>>(),
            function.returns().collect::<BTreeMap<_, _>>(),
            function.control_returns().collect::<BTreeMap<_, _>>(),
            nodes.collect::<BTreeMap<_, _>>(),
        )
    };
    std::ptr::eq(left.bytes(), right.bytes()) || meaning(left) == meaning(right)
}

fn node_meaning(node: NodeView<'_>) -> impl PartialEq {
    let (control, data): (Vec<&str>, Vec<&str>) =
        node.inputs().partition(|input| input.starts_with('^'));
    let attrs: BTreeMap<&str, Attr> =
        node.attrs().filter(|(name, _)| !name.starts_with('_')).collect();
    (node.op(), node.device(), data, control.len(), BTreeSet::from_iter(control), attrs)
}
