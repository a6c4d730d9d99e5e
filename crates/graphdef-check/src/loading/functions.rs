//! How much a fault in a function body weighs depends on which functions the loader builds.

use std::cell::LazyCell;

use crate::subject::Subject;
use crate::{Code, Finding, Severity};

const BUILDS_ALL: &str = "; tf.saved_model.load builds every function and fails on this one, \
                          the C++ loader fails only if it is called";

/// Corrects the severities that the rules give, which are those of importing the bare graph.
pub(crate) fn weigh_by_loader(subject: &Subject, findings: &mut [Finding]) {
    let (graph, library) = (subject.graph, subject.graph.library());
    let is_called = LazyCell::new(|| library.needed_by(graph.ids().map(|id| graph.node(id))));
    for finding in findings {
        let Some(function) = finding.function.and_then(|name| library.position(name)) else {
            continue;
        };
        match (subject.holder.is_saved_model, finding.severity) {
            (true, Severity::Warning) if stops_python(finding.code) => {
                finding.severity = Severity::Error;
                finding.message += BUILDS_ALL;
            }
            // The gate does not rest on our view of what is called.
            (false, Severity::Error)
                if finding.code.is_lack_of_release()
                    && !subject.options.deny_effects
                    && !is_called[function] =>
            {
                finding.severity = Severity::Warning;
                finding.message += "; nothing calls the function";
            }
            _ => {}
        }
    }
}

/// Whether Python fails when it imports a body with this fault as a graph of its own.
fn stops_python(code: Code) -> bool {
    use Code::*;
    matches!(
        code,
        UnknownOp
            | UnknownInput
            | InvalidPort
            | MissingAttr
            | InvalidAttr
            | InputCount
            | TypeMismatch
            | ResourceMismatch
            | Cycle
            | MissingFunction
    )
}
