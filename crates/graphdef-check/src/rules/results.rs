//! What a function body returns.

use foldhash::HashMap;

use super::edges::is_spelled_for_function;
use super::types::fits;
use super::typing::Typings;
use crate::Code;
use crate::finding::Findings;

/// The `ret` of a function body.
pub(super) fn check(findings: &mut Findings, typings: &Typings) {
    let graph = findings.graph;
    let Some(function) = graph.function() else { return };
    let returned: HashMap<&str, &str> = function.returns().collect();
    for (result, tensor) in function.signature().outputs().zip(graph.returns()) {
        let (name, declared) = (result.name(), result.fixed_type().unwrap_or_default());
        let tensor =
            tensor.filter(|tensor| is_spelled_for_function(graph, tensor.node, returned[name]));
        let problem = match tensor.and_then(|tensor| typings.tensor(tensor)) {
            None => "is not tied to a tensor".to_owned(),
            Some(actual) if fits(actual, declared) || result.is_ref() => continue,
            Some(actual) => format!("is declared as {declared}, and is {actual}"),
        };
        findings.overall(Code::FunctionResult, format!("result '{name}' {problem}"));
    }
}

pub(super) fn check_control(findings: &mut Findings) {
    let (graph, function) = (findings.graph, findings.graph.function().unwrap_or_default());
    for (name, node) in function.control_returns().filter(|(_, node)| graph.find(node).is_none()) {
        let message = format!("control result '{name}' names '{node}', which is not a node");
        findings.overall(Code::FunctionResult, message);
    }
}
