//! Replaces one call, so that the same nodes run in the same order as before.

use graphdef_graph::{CallSite, Edge, NodeId, Tensor};
use graphdef_infer::declared_arguments;
use graphdef_ops::{Purity, is_branching};
use graphdef_proto::attr_names::OUTPUT_SHAPES;
use graphdef_proto::build::attr;
use graphdef_proto::{DataType, NodeView, Shape};

use super::super::declared::{declared_shape, recorded_shape};
use super::super::upstream::{Upstream, own_purity, witness};
use super::graft::{Budget, Callable, Graft, with_callee};
use crate::module::Functions;
use crate::{Body, EditError, NewNode, Unopened};

pub(in super::super) enum Outcome {
    Opened,
    Left(Unopened),
}

/// Opens the calls of one body.
#[derive(Default)]
pub(in super::super) struct Opener {
    pub upstream: Upstream,
}

impl Opener {
    /// Replaces a call, an If or a Case by the nodes of the function at position `choice` among its
    /// callees.
    pub fn open(
        &mut self,
        body: &mut Body,
        functions: &Functions,
        id: NodeId,
        choice: usize,
        budget: &mut Budget,
    ) -> Result<Outcome, EditError> {
        let bytes = body.node(id).bytes().to_vec();
        let node = NodeView::new(&bytes);
        let site = CallSite::of(node, functions.find(node.op()).is_some());
        let Some((callee, site)) = site.and_then(|it| Some((*it.callees().get(choice)?, it)))
        else {
            return Ok(Outcome::Left(Unopened::Missing { function: node.op().to_owned() }));
        };
        let arguments: Vec<Tensor> = body.data_inputs(id).skip(site.first_argument()).collect();
        let opened = with_callee(functions, callee, body.caller().is_some(), |callable| {
            let signature = callable.signature();
            if signature.inputs().count() != arguments.len() {
                return Ok(Outcome::Left(Unopened::Unfit { function: callee.name().to_owned() }));
            }
            self.replace(body, functions, (id, node), callable, arguments, budget)?;
            Ok(Outcome::Opened)
        });
        opened.unwrap_or_else(|reason| Ok(Outcome::Left(reason)))
    }

    fn replace(
        &mut self,
        body: &mut Body,
        functions: &Functions,
        (id, node): (NodeId, NodeView),
        callable: &Callable,
        mut arguments: Vec<Tensor>,
        budget: &mut Budget,
    ) -> Result<(), EditError> {
        let signature = callable.signature();
        let name = body.name(id).into_owned();
        let keeps_recorded_shapes =
            !functions[callable.id].forgets_shapes && is_as_traced(body, callable, &arguments);
        budget.spend(1, 0)?;
        let gate = self.gate(body, functions, id);
        if let Some(gate) = gate {
            budget.spend(arguments.len(), 0)?;
            for (argument, declared) in arguments.iter_mut().zip(signature.inputs()) {
                let identity = NewNode::identity(declared.fixed_type().unwrap_or_default());
                let gated = identity.reading([(*argument).into(), gate.control()]);
                *argument = body
                    .add_like(&format!("{name}/{}", declared.name()), gated, Some(id))
                    .output(0);
            }
        }
        let graft = Graft {
            scope: &scope_of(&name, node.op(), callable.body),
            unique: &name,
            arguments: &arguments,
            gate,
            before: Some(id),
            device: node.device(),
            keeps_recorded_shapes,
        };
        let grafted = graft.copy(callable, body, budget)?;
        let types: Vec<DataType> =
            signature.outputs().map(|result| result.fixed_type().unwrap_or_default()).collect();
        let mut end = match types[..] {
            [] => NewNode::new("NoOp"),
            [only] if !is_branching(node.op()) => NewNode::identity(only),
            _ => NewNode::new("IdentityN").with("T", attr::dtypes(types)),
        };
        if let Some((_, shapes)) = node.serialized_attrs().find(|(name, _)| *name == OUTPUT_SHAPES)
            && !is_branching(node.op())
        {
            end = end.with(OUTPUT_SHAPES, shapes.to_vec());
        }
        let waits: Vec<Edge> = body.control_inputs(id).chain(gate.map(NodeId::control)).collect();
        body.replace(id, end.reading(grafted.results).reading(grafted.effects).reading(waits));
        Ok(())
    }

    /// A function begins when all the inputs of its call have arrived. This adds a NoOp that waits
    /// for those where that shows: they lie in a branch or a loop, or they and the function use
    /// state. Without any, the function's nodes need only their own inputs.
    fn gate(&mut self, body: &mut Body, functions: &Functions, id: NodeId) -> Option<NodeId> {
        let acts = own_purity(body, functions, id) == Purity::Acts;
        let mut awaited = body.edges(id).to_vec();
        awaited.retain(|edge| {
            let source = edge.source().filter(|&source| body.contains(source));
            let stake =
                source.map(|source| self.upstream.of(body, functions, source)).unwrap_or_default();
            stake.matters() || (acts && stake.purity == Purity::Reads)
        });
        let awaited = awaited.into_iter().map(|edge| match edge.tensor() {
            Some(tensor) => witness(body, tensor, id).control(),
            None => edge,
        });
        let awaited: Vec<Edge> = awaited.collect();
        let name = format!("{}/begin", body.name(id));
        (!awaited.is_empty())
            .then(|| body.add_like(&name, NewNode::new("NoOp").reading(awaited), Some(id)))
    }
}

/// The call's name as a scope, without a last part that says nothing: one that TensorFlow made up
/// from the op, or one that the function's nodes begin with anyway.
fn scope_of(name: &str, op: &str, callee: &Body) -> String {
    let leaf_start = name.rfind('/').map_or(0, |slash| slash + 1);
    let (outer, leaf) = name.split_at(leaf_start);
    let is_number = |rest: &str| rest.bytes().all(|byte| byte == b'_' || byte.is_ascii_digit());
    let is_made_up = leaf.strip_prefix(op).is_some_and(is_number);
    let is_repeated = || {
        let scope = format!("{leaf}/");
        callee.ids().any(|id| callee.name(id).starts_with(&scope))
    };
    if is_made_up || is_repeated() { outer.to_owned() } else { format!("{name}/") }
}

/// Whether the graph records that each argument has a shape like the one that the function was
/// traced with. Only then do the shapes hold that the function records.
fn is_as_traced(body: &Body, callable: &Callable, arguments: &[Tensor]) -> bool {
    let declared_in =
        |body: &Body| declared_arguments(body.stored().function().unwrap_or_default());
    let own = declared_in(body);
    let passed = |tensor: &Tensor| -> Shape {
        match own.get(tensor.node.index()) {
            Some(argument) => argument.shape.clone(),
            None if tensor.port == 0 => declared_shape(body, tensor.node),
            None => recorded_shape(body, tensor.node, tensor.port),
        }
    };
    declared_in(callable.body).iter().zip(arguments).all(|(traced, argument)| {
        traced.dtype == DataType::RESOURCE
            || (traced.shape.rank().is_some() && passed(argument).implies(&traced.shape))
    })
}
