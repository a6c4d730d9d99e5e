//! The part of a file that one signature runs, which TensorFlow 2 hides behind a call.

use foldhash::HashSet;
use graphdef_analysis::model::Subject;
use graphdef_graph::{CallSite, Graph, Interface, NodeId, Signature};

use super::inline::inline_before;
use super::unused_functions::{Spare, drop_unused_functions};
use crate::{EditError, Module, Note};

/// Opens the calls that the signature's outputs need, or all calls if there is no signature. The
/// nodes get the names that [`inline`](super::inline) gives them when that signature comes first.
/// Every node keeps its id, and a module without calls stays untouched.
pub fn open_calls(
    module: &mut Module,
    signature: Option<&Signature>,
) -> Result<Vec<Note>, EditError> {
    if module.functions.is_empty() {
        return Ok(Vec::new());
    }
    let mut roots = output_nodes(signature);
    if roots.is_empty() {
        roots.extend(module.main.ids());
    }
    inline_before(module, roots)
}

pub(super) fn output_nodes<'s>(signatures: impl IntoIterator<Item = &'s Signature>) -> Vec<NodeId> {
    let outputs = signatures.into_iter().flat_map(|signature| &signature.outputs);
    outputs.filter_map(|output| Some(output.tensor?.node)).collect()
}

/// The likely outputs of a file are no answer for a signature that has none.
pub(super) fn require_outputs(signature: Option<&Signature>) -> Result<(), EditError> {
    let empty = signature.filter(|signature| signature.outputs.is_empty());
    empty.map_or(Ok(()), |it| Err(EditError::EmptySignature { signature: it.key.clone() }))
}

/// Whether the outputs of the signature come from a call, so that the file hides the model.
pub fn is_wrapped(module: &Module, signature: &Signature) -> bool {
    let graph = module.main.stored();
    let is_call = |id| matches!(graph.call_site(id), Some(CallSite::Direct(_)));
    let calls = Vec::from_iter(graph.calling_nodes().filter(|&id| is_call(id)));
    !calls.is_empty() && {
        let needed = graph.upstream(output_nodes([signature]));
        calls.into_iter().any(|id| needed.contains(id))
    }
}

/// Keeps only the signature's inputs and what its outputs need, for a view. Unlike a cut, this
/// keeps no initializer.
pub fn keep_signature(module: &mut Module, signature: &Signature) {
    let inputs = signature.inputs.iter().filter_map(|input| Some(input.tensor?.node));
    let roots = output_nodes([signature]).into_iter().chain(inputs);
    let kept = module.main.reach(roots, |id| module.main.sources(id));
    module.main.retain(|id| kept.contains(id));
    drop_unused_functions(module, Spare::Drop);
}

/// What one inference needs of the module as it stands: the signature, or else the likely results
/// in `interface`, which is that of the stored graph. `graph` is the module's outline.
pub fn subject(
    module: &Module,
    graph: &Graph,
    signature: Option<&Signature>,
    interface: &Interface,
) -> Subject {
    let mut subject = match signature {
        Some(signature) => Subject::of_signature(graph, signature),
        None => Subject::likely(graph, interface),
    };
    let mut seen = HashSet::default();
    let is_copy =
        |id: &NodeId| module.main.copied_constants.get(id).is_some_and(|it| !seen.insert(it));
    subject.copies = subject.nodes.iter().filter(is_copy).collect();
    subject
}
