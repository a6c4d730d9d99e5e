//! Gives the variables that loops read their values.

use graphdef_analysis::{Endpoint, Needs, Run};
use graphdef_graph::{NodeId, NodeSet, Signature};
use graphdef_io::Model;
use graphdef_ops::{is_variable, reads_array};

use super::super::freeze::with_weights;
use super::super::signature_part::keep_signature;
use super::super::unused_functions::{Spare, drop_unused_functions};
use super::{choose_loop, members};
use crate::{Body, EditError, Module, Note, Port, Remark, Report};

/// Prepares [`extract_loops`](super::extract_loops) for the loop called `name`, or for all: keeps
/// the signature, whose calls must be open, or else what the loops need, and makes the variables
/// that this part only reads constants.
pub fn give_loops_weights<'a>(
    module: &mut Module<'a>,
    model: &'a Model,
    signature: Option<&Signature>,
    name: Option<&str>,
) -> Result<Vec<Note>, EditError> {
    let part = model.may_have_weights().then(|| module.clone());
    signature.into_iter().for_each(|signature| keep_signature(module, signature));
    let Some(mut part) = part else { return Ok(Vec::new()) };
    let mut notes = with_weights(&mut part, model, |part| Ok(keep_needed(part, signature)))?.notes;
    notes.retain(|note| matches!(note, Note::WithoutWeights { .. }));
    // A loop in a function that nothing here calls would be lost.
    let count = |module: &Module| module.outline().graph().loops().len();
    let has_the_loops = match name {
        Some(_) => choose_loop(&part.outline().graph().loops(), name).is_ok(),
        None => count(&part) == count(module),
    };
    if has_the_loops {
        *module = part;
    }
    Ok(notes)
}

/// Drops the saver and the optimizer, which write every variable.
fn keep_needed(module: &mut Module, signature: Option<&Signature>) -> Report {
    let outline = module.outline();
    let graph = outline.graph();
    let ends: Vec<NodeId> = match signature {
        Some(it) => it.outputs.iter().filter_map(|output| Some(output.tensor?.node)).collect(),
        None => members(&graph, None).iter().chain(graph.nodes_with_op(reads_array)).collect(),
    };
    let targets = Vec::from_iter(ends.iter().copied().map(Endpoint::Target));
    let needs = Needs::of(&graph, &[], &targets, Run::Session);
    module.main.retain(|id| needs.nodes.contains(id));
    drop_unused_functions(module, Spare::Drop);
    let port = |id| Port::target(graph.name(id).into());
    let first =
        needs.initializers.iter().map(|it| port(it.node).with(Remark::Initializes(it.fills)));
    Report { ports: ends.into_iter().map(port).chain(first).collect(), notes: Vec::new() }
}

/// The nodes that depend on a variable that has become a constant.
pub(super) fn after_weights(body: &Body) -> Option<NodeSet> {
    let variables = body.stored().nodes_with_op(is_variable);
    let frozen =
        Vec::from_iter(variables.filter(|&id| body.contains(id) && !is_variable(body.op(id))));
    (!frozen.is_empty()).then(|| body.downstream(frozen))
}
