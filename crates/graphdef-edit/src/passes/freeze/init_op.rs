//! What a SavedModel's loader does after it has restored the checkpoint.

use foldhash::HashMap;
use graphdef_graph::{InputName, NodeId, Tensor};
use graphdef_ops::{Passing, Purity, is_variable};

use super::super::declared::type_attr;
use super::super::upstream::Upstream;
use super::variable::Variable;
use crate::{Module, NewNode};

/// The values that the init op gives to variables. They replace those of the checkpoint.
#[derive(Default)]
pub(super) struct InitOp {
    assigned: HashMap<Variable, Assigned>,
}

/// What the init op gives to one variable.
#[derive(Clone, Copy)]
pub(super) enum Assigned {
    Fixed(Tensor),
    /// A value that depends on state or chance, or on the order of several writes.
    Varying,
}

impl InitOp {
    /// The nodes that a loader runs.
    pub fn nodes(module: &Module) -> Vec<NodeId> {
        let name = module.meta_graph().and_then(|meta| meta.init_op());
        Vec::from_iter(name.and_then(|it| module.main.stored().find(InputName::parse(&it).node())))
    }

    /// Takes the assignments out of the init op, as far as its calls are open.
    pub fn take_from(module: &mut Module) -> InitOp {
        let roots = InitOp::nodes(module);
        let Module { main: body, functions, .. } = module;
        let run = body.reach(roots.iter().copied(), |id| body.sources(id));
        let (mut init_op, mut upstream) = (InitOp::default(), Upstream::default());
        for id in run.iter() {
            let inputs = Vec::from_iter(body.data_inputs(id));
            let target = inputs.first().map(|&handle| body.origin(handle, Passing::Routed).node);
            let Some(target) = target.filter(|&it| is_variable(body.op(it))) else { continue };
            if functions.purity(body.node(id)) != Purity::Acts
                || functions.call_site(body, id).is_some()
            {
                continue;
            }
            let value = inputs
                .get(1)
                .copied()
                .filter(|_| matches!(body.op(id), "Assign" | "AssignVariableOp"));
            let is_fixed = |value: &Tensor| {
                let stake = upstream.of(body, functions, value.node);
                stake.purity == Purity::Pure && !stake.is_in_flow
            };
            let value = value.filter(is_fixed);
            let entry = init_op.assigned.entry(Variable::declared_by(body, target));
            let first = value.map_or(Assigned::Varying, Assigned::Fixed);
            entry.and_modify(|earlier| *earlier = Assigned::Varying).or_insert(first);
            match value {
                Some(value) if body.op(id) == "Assign" => {
                    body.replace(id, NewNode::identity(type_attr(body, id)).reading([value]))
                }
                Some(_) => body.replace(id, NewNode::new("NoOp")),
                None => {}
            }
        }
        init_op
    }

    /// The tensors that variables are to be replaced by.
    pub fn values(&self) -> impl Iterator<Item = Tensor> {
        let fixed =
            |&assigned| if let Assigned::Fixed(value) = assigned { Some(value) } else { None };
        let mut values = Vec::from_iter(self.assigned.values().filter_map(fixed));
        values.sort_unstable();
        values.into_iter()
    }

    /// `None` if the init op leaves the variable alone.
    pub fn value_of(&self, variable: &Variable) -> Option<Assigned> {
        self.assigned.get(variable).copied()
    }
}
