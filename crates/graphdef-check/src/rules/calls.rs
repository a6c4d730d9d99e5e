//! References to functions, and calls of them.

use graphdef_graph::{CallSite, Graph, NodeId};
use graphdef_proto::wording::counted;
use graphdef_proto::{ArgView, DataType, FuncView};

use super::built_functions;
use super::types::{Types, Typing, fits};
use crate::Code;

/// A `func` attr may name a function or an op. An empty one is unused.
pub(super) fn check_reference(graph: &Graph, attr: &str, func: FuncView) -> Option<(Code, String)> {
    let name = func.name();
    let is_missing = !name.is_empty() && graph.library().op_definition(name).is_none();
    is_missing.then(|| {
        (
            Code::MissingFunction,
            format!("attr '{attr}' names '{name}', which is not in the library"),
        )
    })
}

/// Holds a call, a conditional or a loop to the signatures of its functions.
pub(super) fn check_call(graph: &Graph, id: NodeId, typing: &mut Typing) {
    let (Some(inputs), Some(outputs)) = (&typing.inputs, &typing.outputs) else { return };
    // A function that is used as an op gave the node its types.
    let Some(site) = CallSite::of(graph.node(id), false) else { return };
    for (position, callee) in site.callees().into_iter().enumerate() {
        let Some(function) = graph.library().find(callee.name()) else { continue };
        let signature = function.signature();
        let is_condition = position == 0 && matches!(site, CallSite::While { .. });
        let arguments = difference("argument", signature.inputs(), inputs, site.first_argument());
        let results =
            || difference("result", signature.outputs(), outputs, 0).filter(|_| !is_condition);
        if let Some(difference) = arguments.or_else(results) {
            let message = format!("function '{}' {difference}", function.name());
            let lacks_tensors = signature.inputs().count() > inputs.len()
                || signature.outputs().count() > outputs.len();
            let stops_import = lacks_tensors && built_functions::callee(graph, id).is_some();
            let code = if stops_import { Code::InputCount } else { Code::CallMismatch };
            typing.faults.push((code, message));
        }
    }
}

fn difference<'a>(
    noun: &str,
    declared: impl Iterator<Item = ArgView<'a>>,
    used: &Types,
    skipped: usize,
) -> Option<String> {
    // A generic signature depends on attrs that the call binds.
    let fixed = |arg: ArgView| arg.fixed_type().filter(|_| arg.number_attr().is_none());
    let declared: Vec<DataType> = declared.map(fixed).collect::<Option<_>>()?;
    let count = used.len().saturating_sub(skipped);
    if declared.len() != count {
        return Some(format!("has {}, and the node has {count}", counted(declared.len(), noun)));
    }
    declared.iter().enumerate().find_map(|(position, declared)| {
        let used = used.get(skipped + position).filter(|&used| !fits(*declared, used))?;
        Some(format!("has {declared} as {noun} {position}, and the node has {used}"))
    })
}
