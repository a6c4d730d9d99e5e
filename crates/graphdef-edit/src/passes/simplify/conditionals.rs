//! Resolves the conditionals whose predicate is constant.

use graphdef_eval::{case_branch, truth};
use graphdef_graph::{CallSite, Flow, NodeId};
use graphdef_ops::is_branching;
use graphdef_proto::DataType;

use super::super::decide::decide_in;
use super::super::inline::{Budget, Opener, Outcome};
use super::rewriter::Rewriter;
use crate::{EditError, NewNode};

/// Returns how many Switch, If and Case nodes went.
pub(super) fn resolve(r: &mut Rewriter, budget: &mut Budget) -> Result<usize, EditError> {
    let (mut opened, mut opener, mut causes) = (0, Opener::default(), Vec::new());
    // A resolved Merge has no second output.
    let keeps_switches = r.protected.later_ports.iter().any(|&id| r.body.flow(id) == Flow::Merge);
    for id in Vec::from_iter(r.body.ids()) {
        if let Some(choice) = chosen_branch(r, id) {
            let outcome = opener.open(r.body, r.functions, id, choice, budget)?;
            opened += usize::from(matches!(outcome, Outcome::Opened));
        } else if !keeps_switches {
            causes.extend(own_predicate(r, id));
        }
    }
    if !causes.is_empty() {
        let roots = r.roots();
        decide_in(r.body, r.functions, &causes, &roots)?;
    }
    Ok(opened + causes.len())
}

fn chosen_branch(r: &mut Rewriter, id: NodeId) -> Option<usize> {
    let predicate =
        r.input(id, 0).filter(|_| is_branching(r.body.op(id)) && !r.protected.fed.contains(&id))?;
    let predicate = r.value(predicate)?;
    match r.functions.call_site(r.body, id)? {
        CallSite::Case(branches) => case_branch(&predicate, branches.len()).ok(),
        _ => Some(usize::from(!truth(&predicate).ok()?)),
    }
}

/// Gives a Switch whose predicate is known a constant of its own, which decides nothing else.
fn own_predicate(r: &mut Rewriter, id: NodeId) -> Option<NodeId> {
    let &[data, predicate] = &r.inputs(id)[..] else { return None };
    let is_free = r.body.flow(id) == Flow::Switch && !r.is_kept(id);
    if !is_free || r.body.flow(predicate.node) == Flow::LoopCond {
        return None;
    }
    let value = r.value(predicate).filter(|it| it.dtype() == DataType::BOOL && it.rank() == 0)?;
    let waits = r.waits_for([predicate.into()], id);
    let name = format!("{}/predicate", r.body.name(id));
    let own = r.body.add_like(&name, NewNode::constant(value).reading(waits), Some(id));
    let controls = Vec::from_iter(r.body.control_inputs(id));
    r.body.set_inputs(id, [data.into(), own.output(0).into()].into_iter().chain(controls));
    Some(own)
}
