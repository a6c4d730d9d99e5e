//! Copies the nodes of a function into another body.

use foldhash::HashSet;
use graphdef_graph::{Callee, Edge, Flow, NodeId, Tensor, is_concrete};
use graphdef_ops::Purity;
use graphdef_proto::attr_names::OUTPUT_SHAPES;
use graphdef_proto::build::attr;
use graphdef_proto::{Attr, FunctionView, OpView};

use super::super::naming::keep_state_name;
use super::super::recorded_shapes::{Shapes, forget};
use super::super::upstream::{Upstream, own_purity};
use crate::module::{FunctionId, Functions};
use crate::{Body, EditError, NewNode, Unopened};

/// What opening calls may add, beyond one copy of each function. Calls can multiply without end.
const MOST_NODES: usize = 500_000;
const MOST_BYTES: usize = 256 << 20;

/// How much more may be inlined.
#[derive(Clone)]
pub(in super::super) struct Budget {
    nodes: usize,
    bytes: usize,
}

impl Budget {
    pub fn new(functions: &Functions) -> Self {
        let library = functions.outer().library();
        let nodes: usize =
            library.functions().iter().map(|function| function.nodes().count()).sum();
        Budget { nodes: MOST_NODES + nodes, bytes: MOST_BYTES + library.view().bytes().len() }
    }

    pub fn spend(&mut self, nodes: usize, bytes: usize) -> Result<(), EditError> {
        self.nodes =
            self.nodes.checked_sub(nodes).ok_or(EditError::TooManyNodes { limit: MOST_NODES })?;
        self.bytes =
            self.bytes.checked_sub(bytes).ok_or(EditError::TooManyBytes { limit: MOST_BYTES })?;
        Ok(())
    }
}

/// A function as one call runs it, fit to be copied.
pub(in super::super) struct Callable<'c, 'b> {
    pub id: FunctionId,
    pub body: &'c Body<'b>,
    /// The nodes that run although no result may need them.
    effects: Vec<Effect>,
}

impl<'b> Callable<'_, 'b> {
    /// With one fixed type for each argument and result.
    pub fn signature(&self) -> OpView<'b> {
        self.body.stored().function().unwrap_or_default().signature()
    }
}

struct Effect {
    node: NodeId,
    /// Whether it is in a version 1 branch, and so may not run.
    is_optional: bool,
}

/// Hands `work` the function that `callee` names, made concrete if it is generic. `target` is the
/// body that it is to be copied into.
pub(in super::super) fn with_callee<T>(
    functions: &Functions,
    callee: Callee,
    is_target_a_function: bool,
    work: impl FnOnce(&Callable) -> T,
) -> Result<T, Unopened> {
    let function = || callee.name().to_owned();
    let id =
        functions.find(callee.name()).ok_or_else(|| Unopened::Missing { function: function() })?;
    let (instance, instance_body);
    let body = if is_concrete(functions.view(id)) && functions[id].argument_types.is_empty() {
        functions.body(id)
    } else {
        // Earlier passes may have changed its nodes or its types.
        let current = functions.serialize(id);
        instance = functions.outer().library().instantiate(FunctionView::new(&current), callee);
        let instance =
            instance.as_deref().ok_or_else(|| Unopened::Unfit { function: function() })?;
        instance_body = functions.body_of(FunctionView::new(instance));
        &instance_body
    };
    let mut inputs = body.ids().chain(body.caller()).flat_map(|id| body.edges(id));
    let is_whole = |edge: &Edge| edge.source().is_some_and(|source| !body.is_missing(source));
    let signature = body.stored().function().unwrap_or_default().signature();
    let has_refs = signature.inputs().chain(signature.outputs()).any(|argument| argument.is_ref());
    if !inputs.all(is_whole) || has_refs || !body.stored().duplicates().is_empty() {
        return Err(Unopened::Unfit { function: function() });
    }
    // A function names an output by its argument, and only the op's definition gives its port.
    let has_known_ports = |&id: &NodeId| {
        let recorded = body.node(id).attr(OUTPUT_SHAPES).and_then(Attr::list);
        body.is_argument(id)
            || functions.definition(body.op(id)).is_some()
            || body.uses(id).iter().all(|(_, edge)| edge.is_control())
            || (!is_target_a_function && recorded.is_some_and(|it| it.shapes().count() == 1))
    };
    if let Some(custom) = body.ids().find(|id| !has_known_ports(id)) {
        return Err(Unopened::CustomOp { function: function(), op: body.op(custom).to_owned() });
    }
    let effects =
        effects(body, functions).ok_or_else(|| Unopened::EffectInLoop { function: function() })?;
    Ok(work(&Callable { id, body, effects }))
}

/// TensorFlow runs a function's control outputs and all its stateful nodes. `None` if one is in a
/// version 1 loop and no result needs it, since nothing outside a loop can wait for that.
fn effects(body: &Body, functions: &Functions) -> Option<Vec<Effect>> {
    let caller = body.caller()?;
    let is_stateful = |&id: &NodeId| {
        functions.definition(body.op(id)).is_none_or(|op| op.is_stateful())
            && own_purity(body, functions, id) == Purity::Acts
    };
    let declared: Vec<NodeId> = body.control_inputs(caller).filter_map(Edge::source).collect();
    let stateful: Vec<NodeId> = body.ids().filter(is_stateful).collect();
    let results = body.data_inputs(caller).map(|result| result.node);
    let before_effects = declared.iter().chain(&stateful).flat_map(|&id| body.forward_sources(id));
    let needed = body.reach(results, |id| body.sources(id));
    // A dead node waits for nothing, so only one that always runs stands for those before it.
    let mut upstream = Upstream::default();
    let has_flow = body.ids().any(|id| body.flow(id) != Flow::Plain);
    let covered = body.reach(before_effects.filter(|_| !has_flow), |id| body.sources(id));
    let is_in_loop = |id| !body.is_stored(id) || body.stored().frames().of_outputs(id).is_some();
    let mut seen = HashSet::default();
    let loose = stateful.iter().filter(|&&id| !needed.contains(id) && !covered.contains(id));
    let mut effects = Vec::new();
    let mut in_loops = Vec::new();
    for &node in declared.iter().chain(loose).filter(|&&id| seen.insert(id)) {
        let is_optional = has_flow && upstream.of(body, functions, node).is_in_flow;
        if is_optional && is_in_loop(node) {
            in_loops.push(node);
        } else {
            effects.push(Effect { node, is_optional });
        }
    }
    let awaited = body.reach(effects.iter().map(|effect| effect.node), |id| body.sources(id));
    in_loops.iter().all(|&id| needed.contains(id) || awaited.contains(id)).then_some(effects)
}

/// Where and how the nodes of a function go.
#[derive(Default)]
pub(in super::super) struct Graft<'g> {
    /// Empty, or ends in a slash.
    pub scope: &'g str,
    /// Makes the names of its loops unique.
    pub unique: &'g str,
    pub arguments: &'g [Tensor],
    /// What the nodes without inputs wait for.
    pub gate: Option<NodeId>,
    pub before: Option<NodeId>,
    /// For the nodes that have none of their own.
    pub device: &'g str,
    pub keeps_recorded_shapes: bool,
}

/// The ends of a function in the body that it was copied into.
pub(in super::super) struct Grafted {
    pub results: Vec<Tensor>,
    /// Control edges that wait for its effects.
    pub effects: Vec<Edge>,
}

impl Graft<'_> {
    pub fn copy(
        &self,
        callable: &Callable,
        body: &mut Body,
        budget: &mut Budget,
    ) -> Result<Grafted, EditError> {
        let from = callable.body;
        let mut order = from.order();
        order.retain(|&id| !from.is_argument(id));
        let mut ids = vec![None; from.id_count()];
        self.arguments.iter().zip(&mut ids).for_each(|(&argument, id)| *id = Some(argument));
        for (offset, id) in order.iter().enumerate() {
            ids[id.index()] = Some(NodeId::at(body.id_count() + offset).output(0));
        }
        let map = |edge: &Edge| {
            let new: Tensor = ids[edge.source()?.index()]?;
            Some(
                edge.tensor()
                    .map_or(new.node.control(), |it| new.node.output(new.port + it.port).into()),
            )
        };
        for &original in &order {
            let (node, own_name) = (from.node(original), from.name(original));
            // Only a function's nodes may begin with an underscore.
            let guard =
                if self.scope.is_empty() && own_name.starts_with('_') { "inlined" } else { "" };
            let name = body.fresh_name(&[self.scope, guard, &own_name].concat());
            budget.spend(1, name.len() + node.bytes().len() + from.held_value_size(original))?;
            let mut inputs: Vec<Edge> = from.edges(original).iter().filter_map(map).collect();
            inputs.extend(self.gate.filter(|_| inputs.is_empty()).map(NodeId::control));
            let id = body.add_copy(&name, (from, original), inputs, self.before);
            if name != own_name {
                keep_state_name(body, id, Some(&own_name));
            }
            self.adjust(body, id);
        }
        let caller = from.caller().into_iter();
        let results =
            caller.flat_map(|id| from.edges(id)).filter_map(|edge| map(edge)?.tensor()).collect();
        let (mut effects, mut optional) = (Vec::new(), Vec::new());
        for effect in &callable.effects {
            let list = if effect.is_optional { &mut optional } else { &mut effects };
            list.extend(map(&effect.node.control()));
        }
        if !optional.is_empty() {
            // A ControlTrigger runs even if what it waits for is in a branch that is not taken.
            let trigger = NewNode::new("ControlTrigger").reading(optional);
            effects.push(
                body.add_like(&format!("{}/effects", self.unique), trigger, self.before).control(),
            );
        }
        Ok(Grafted { results, effects })
    }

    fn adjust(&self, body: &mut Body, id: NodeId) {
        body.change(id, |node, change| {
            if !self.keeps_recorded_shapes {
                forget(node, Shapes::Changed, change);
            }
            if !self.device.is_empty() && node.device().is_empty() {
                change.device = Some(self.device.to_owned().into());
            }
            if Flow::of(node.op()) == Flow::Enter
                && !self.unique.is_empty()
                && let Some(frame) = node.attr("frame_name").and_then(Attr::bytes)
            {
                change.set(
                    "frame_name",
                    attr::string([self.unique.as_bytes(), b"/", frame].concat()),
                );
            }
        });
    }
}
