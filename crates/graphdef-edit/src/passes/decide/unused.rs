//! Removes what only the dead branches and the resolved predicates used.

use graphdef_graph::NodeId;
use graphdef_ops::{Purity, is_constant, is_placeholder, is_variable};

use super::super::upstream::own_purity;
use super::Walk;

impl Walk<'_, '_, '_> {
    /// What is computed from an input stays, since it may be fetched, unless it is a conditional's
    /// own plumbing or lies where no name reached it. So does what has an effect.
    pub(super) fn remove_unused(&mut self, kept: &[NodeId]) {
        if self.loosened.is_empty() {
            return;
        }
        let body = &*self.body;
        let is_input = |&id: &NodeId| {
            let op = body.op(id);
            let is_source = body.edges(id).is_empty() && !is_constant(op) && !is_variable(op);
            body.caller().is_none() && (is_source || is_placeholder(op))
        };
        let from_input = body.downstream(body.ids().filter(is_input));
        let plumbing = body.reach(self.plumbing.iter().copied(), |_| []);
        let loose = self.loosened.iter().chain(&self.plumbing).copied();
        let suspects = body.reach(loose.filter(|&id| body.contains(id)), |id| body.sources(id));
        let stays = |&id: &NodeId| {
            !suspects.contains(id)
                || (from_input.contains(id)
                    && !plumbing.contains(id)
                    && id.index() < self.first_new)
                || own_purity(body, self.shared.functions, id) == Purity::Acts
        };
        let roots = body.ids().filter(stays).chain(kept.iter().copied()).chain(body.caller());
        let needed = body.reach(roots, |id| body.sources(id));
        let unused = body.ids().filter(|&id| !needed.contains(id) && !body.is_argument(id));
        Vec::from_iter(unused).into_iter().for_each(|id| self.remove(id));
    }
}
