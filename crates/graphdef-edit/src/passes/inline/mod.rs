//! The one inliner: puts the nodes of a function in the place of a call.

mod call;
mod graft;
mod sizes;

use foldhash::HashSet;
use graphdef_graph::{CallSite, NodeId};

pub(super) use call::{Opener, Outcome};
pub(super) use graft::{Budget, Graft, with_callee};

use self::sizes::OpenedSizes;
use super::unused_functions::{Spare, drop_unused_functions};
use crate::module::{FunctionId, Functions};
use crate::{Body, EditError, Module, Note};

/// Opens every call, also those in the functions of loops and conditionals, and removes the
/// functions that nothing needs any more.
///
/// A node keeps the name that it has in its function, under the scope of the call, with a number
/// after it if that is taken. The call's own name and ports go to an identity of its results.
pub fn inline(module: &mut Module) -> Result<Vec<Note>, EditError> {
    let outputs = module.signatures().into_iter().flat_map(|signature| signature.outputs);
    let first =
        Vec::from_iter(outputs.filter_map(|output| output.tensor).map(|tensor| tensor.node));
    let roots = first.into_iter().chain(module.main.ids()).collect();
    let notes = inline_before(module, roots)?;
    let spare = if module.keeps_container() { Spare::KeepAsStored } else { Spare::Drop };
    drop_unused_functions(module, spare);
    Ok(notes)
}

/// Opens the calls that `roots` need. Those that the earlier roots need get the plain names.
pub(super) fn inline_before(
    module: &mut Module,
    roots: Vec<NodeId>,
) -> Result<Vec<Note>, EditError> {
    let Module { main, functions, .. } = module;
    let mut inliner = Inliner {
        budget: Budget::new(functions),
        sizes: OpenedSizes::default(),
        calls: 0,
        notes: Vec::new(),
    };
    let mut pending = inliner.open_in(main, functions, roots)?;
    let mut seen = HashSet::default();
    while let Some(id) = pending.pop() {
        if !seen.insert(id) {
            continue;
        }
        if functions.can_rewire(id) {
            let mut body = Body::clone(functions.body(id));
            let roots = body.ids().collect();
            pending.extend(inliner.open_in(&mut body, functions, roots)?);
            *functions.body_mut(id) = body;
        } else {
            pending
                .extend(functions.nodes(id).into_iter().flat_map(|node| functions.named_by(node)));
        }
    }
    module.has_new_values |= inliner.calls > 0;
    inliner.notes.insert(0, Note::Inlined { calls: inliner.calls });
    Ok(inliner.notes)
}

struct Inliner {
    budget: Budget,
    sizes: OpenedSizes,
    calls: usize,
    notes: Vec<Note>,
}

impl Inliner {
    /// Returns the functions that the nodes still name.
    fn open_in(
        &mut self,
        body: &mut Body,
        functions: &Functions,
        roots: Vec<NodeId>,
    ) -> Result<Vec<FunctionId>, EditError> {
        if functions.is_empty() {
            return Ok(Vec::new());
        }
        let (mut opener, mut named) = (Opener::default(), Vec::new());
        let most_depth = functions.ids().len();
        // Each with the number of calls that it came out of.
        let mut pending: Vec<(NodeId, usize)> =
            in_running_order(body, roots).map(|id| (id, 0)).rev().collect();
        let sizes = pending.iter().map(|&(id, _)| self.sizes.of(functions, body.node(id)));
        self.budget.clone().spend(sizes.fold(0, usize::saturating_add), 0)?;
        while let Some((id, depth)) = pending.pop() {
            let Some(CallSite::Direct(callee)) = functions.call_site(body, id) else {
                named.extend(functions.named_by(body.node(id)));
                continue;
            };
            if depth > most_depth {
                return Err(EditError::Recursive { function: callee.name().to_owned() });
            }
            let first_new = body.id_count();
            match opener.open(body, functions, id, 0, &mut self.budget)? {
                Outcome::Opened => {
                    self.calls += 1;
                    let new = (first_new..body.id_count()).map(NodeId::at);
                    pending.extend(new.rev().map(|id| (id, depth + 1)));
                }
                Outcome::Left(reason) => {
                    named.extend(functions.named_by(body.node(id)));
                    self.notes.push(Note::Unopened { node: body.name(id).into(), reason });
                }
            }
        }
        Ok(named)
    }
}

/// What the roots need, root by root, and each node after its inputs.
pub(super) fn in_running_order(
    body: &Body,
    roots: Vec<NodeId>,
) -> impl DoubleEndedIterator<Item = NodeId> + use<> {
    let (mut order, mut seen) = (Vec::new(), graphdef_graph::NodeSet::with_room(body.id_count()));
    let mut pending: Vec<(NodeId, bool)> = roots.into_iter().rev().map(|id| (id, false)).collect();
    while let Some((id, has_sources)) = pending.pop() {
        if has_sources {
            order.push(id);
        } else if body.contains(id) && seen.insert(id) {
            pending.push((id, true));
            let first_source = pending.len();
            pending.extend(body.sources(id).map(|source| (source, false)));
            pending[first_source..].reverse();
        }
    }
    order.into_iter()
}
