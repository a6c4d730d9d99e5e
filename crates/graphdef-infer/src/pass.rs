//! Works out the outputs of one node from its inputs.

use std::cell::Cell;
use std::collections::BTreeMap;

use graphdef_graph::{Edge, Flow, Graph, NodeId, Tensor};
use graphdef_proto::{NodeView, Shape, pages};
use smallvec::SmallVec;

use crate::algebra::{MAX_RANK, ShapeAlgebra};
use crate::annotations;
use crate::conflict::{Found, Shown};
use crate::context::{Calls, Context};
use crate::cost::Cost;
use crate::facts::Facts;
use crate::failure::Result;
use crate::inference::{Inference, NodeFacts};
use crate::plan::Plan;

/// Outputs that a graph may have beyond one for each of its bytes. A few bytes can claim billions.
const SPARE_OUTPUTS: usize = 1 << 16;

/// What differs between two passes over one graph.
#[derive(Clone, Copy, Default)]
pub(crate) struct Setting<'p> {
    pub sharp: bool,
    /// The leading nodes of a function body.
    pub arguments: &'p [Facts],
    /// Whether no shape that the graph records can be believed.
    pub stale: bool,
    pub input_shapes: &'p [(Tensor, Shape)],
}

pub(crate) struct Pass<'p, 'a> {
    pub graph: &'p Graph<'a>,
    plans: &'p [Option<Plan<'a>>],
    pub setting: Setting<'p>,
    calls: &'p mut dyn Calls,
    pub inference: Inference,
    /// The conflicts of each node's latest visit.
    pub found: BTreeMap<NodeId, Found>,
    /// The conflicts of the node at hand, and the first in the function that it calls.
    fresh_found: Found,
    in_callee: Option<Shown>,
    /// The outputs of the node at hand.
    fresh: Vec<Facts>,
    spare_outputs: usize,
    pub loops: Loops,
}

/// What the variables of version 1 loops are taken to be.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Loops {
    /// What holds in all iterations seen so far.
    Settling,
    /// Unknown, because settling took too long.
    GivenUp,
    /// What enters the loop.
    FirstIteration,
}

impl<'p, 'a> Pass<'p, 'a> {
    pub fn new(
        graph: &'p Graph<'a>,
        plans: &'p [Option<Plan<'a>>],
        setting: Setting<'p>,
        calls: &'p mut dyn Calls,
    ) -> Self {
        let inference = Inference {
            nodes: vec![NodeFacts::default(); graph.len()],
            outputs: pages::with_capacity(graph.len() + graph.len() / 4),
            conflicts: BTreeMap::new(),
            all_conflicts: Vec::new(),
        };
        let (fresh, spare_outputs) = (Vec::new(), SPARE_OUTPUTS);
        Pass {
            graph,
            plans,
            setting,
            calls,
            inference,
            fresh,
            spare_outputs,
            found: BTreeMap::new(),
            fresh_found: Found::default(),
            in_callee: None,
            loops: Loops::Settling,
        }
    }

    /// Infers a node, and returns whether its outputs differ from those of an earlier visit.
    pub fn visit(&mut self, id: NodeId) -> bool {
        let earlier = self.inference.nodes[id.index()];
        let mut record = NodeFacts { is_visited: true, cost: Cost::of(None), ..earlier };
        self.fresh.clear();
        match self.graph.argument_index(id).and_then(|at| self.setting.arguments.get(at)) {
            Some(argument) => {
                self.fresh.push(argument.clone());
                (record.output_count, record.cost) = (Some(1), Cost::default());
            }
            None => self.evaluate(id, &mut record),
        }
        self.override_shapes(id, &mut record);
        self.file_conflicts(id, earlier.is_visited);
        let outputs = &mut self.inference.outputs;
        let mut has_changed = earlier.is_stale != record.is_stale;
        if earlier.is_visited {
            self.fresh.resize(earlier.listed as usize, Facts::default());
            let stored = &mut outputs[earlier.start as usize..][..earlier.listed as usize];
            has_changed |= *stored != *self.fresh;
            stored.swap_with_slice(&mut self.fresh);
        } else {
            (record.start, record.listed) = (outputs.len() as u32, self.fresh.len() as u32);
            outputs.append(&mut self.fresh);
        }
        self.inference.nodes[id.index()] = record;
        has_changed
    }

    fn evaluate(&mut self, id: NodeId, record: &mut NodeFacts) {
        let node = self.graph.node(id);
        let plan = self.plans[self.graph.op_id(id).index()].as_ref();
        let is_first_visit = !self.inference.nodes[id.index()].is_visited;
        let room = if is_first_visit {
            self.spare_outputs + node.bytes().len()
        } else {
            record.listed as usize
        };
        record.output_count = plan.and_then(|plan| list_outputs(plan, node, room, &mut self.fresh));
        if is_first_visit {
            self.spare_outputs = room - self.fresh.len();
        }
        record.is_stale = self.setting.stale || self.reads_stale_input(id);
        if let Some(Err(failure)) = plan.map(|plan| self.apply_rule(id, plan, record)) {
            self.fresh_found.own.extend(failure.into_conflict());
        }
        for output in &mut self.fresh {
            if output.shape.rank() > Some(MAX_RANK) {
                output.forget();
            }
        }
        if let Err(failure) = self.apply_annotations(node, record) {
            self.fresh_found.own.extend(failure.of_record().into_conflict());
        }
    }

    /// Puts the conflicts of this visit in the place of those of an earlier one.
    fn file_conflicts(&mut self, id: NodeId, is_revisit: bool) {
        if is_revisit {
            self.inference.conflicts.remove(&id);
            self.found.remove(&id);
        }
        if self.fresh_found.is_empty() {
            return;
        }
        let found = std::mem::take(&mut self.fresh_found);
        let own = found.own.first().cloned();
        let own = own.map(|(kind, message)| Shown { kind, message, is_in_callee: false });
        self.inference.conflicts.extend(self.in_callee.take().or(own).map(|shown| (id, shown)));
        self.found.insert(id, found);
    }

    fn reads_stale_input(&self, id: NodeId) -> bool {
        let is_stale = |tensor: Tensor| self.inference.nodes[tensor.node.index()].is_stale;
        !self.setting.input_shapes.is_empty() && self.graph.data_inputs(id).flatten().any(is_stale)
    }

    fn apply_rule(&mut self, id: NodeId, plan: &Plan, record: &mut NodeFacts) -> Result {
        let (graph, inference, sharp) = (self.graph, &self.inference, self.setting.sharp);
        let heads_a_loop = is_loop_head(graph, id);
        // Until a loop's body has been seen, assume that it keeps what came in.
        let loops = self.loops;
        let is_pending = |edge: Edge| {
            let is_new = |source: NodeId| {
                loops == Loops::FirstIteration || !inference.nodes[source.index()].is_visited
            };
            sharp
                && heads_a_loop
                && graph.is_back_edge(edge, id)
                && edge.source().is_some_and(is_new)
        };
        let mut inputs = SmallVec::<[&Facts; 8]>::new();
        for &edge in graph.edges(id) {
            if !edge.is_control() && !is_pending(edge) {
                inputs.push(inference.input(edge.tensor()));
            }
        }
        let mut c = Context {
            node: graph.node(id),
            op: plan.definition,
            inputs: &inputs,
            outputs: &mut self.fresh,
            sharp,
            stale: record.is_stale,
            producer: graph.versions().producer,
            values_read: Cell::new(0),
            calls: self.calls,
            callee: None,
            reports: &mut self.fresh_found.in_bodies,
        };
        let outcome = plan.rule.map_or(Ok(()), |rule| rule(&mut c));
        record.values_read = c.values_read.get();
        match (&outcome, plan.fold) {
            (Ok(()), Some(fold)) => fold.apply(&mut c, plan.rule),
            (Ok(()), None) => {}
            (Err(_), _) => c.outputs.iter_mut().for_each(Facts::forget),
        }
        record.cost =
            c.callee.as_ref().map_or_else(|| Cost::of((plan.formula)(&c)), |body| body.cost);
        self.in_callee = c.callee.and_then(|body| body.conflict.clone());
        if let Some(variable) = self.fresh.first_mut().filter(|_| heads_a_loop) {
            // Facts about a loop variable may only get weaker, so that the loop settles. Its value
            // is dropped at once, since a counter would cost every loop a second round.
            *variable = match inference.outputs(id).first() {
                _ if loops == Loops::GivenUp => Facts::new(variable.dtype, Shape::UNKNOWN),
                Some(earlier) if loops == Loops::Settling => variable.join(earlier),
                _ => Facts { value: None, ..variable.clone() },
            };
        }
        outcome
    }

    fn apply_annotations(&mut self, node: NodeView, record: &NodeFacts) -> Result {
        if let Some(output) =
            self.fresh.first_mut().filter(|output| annotations::lacks_handle(output))
            && (self.setting.sharp || node.op() == "_Arg")
        {
            output.handle = annotations::recorded_handle(|name| node.attr(name));
        }
        let Some(recorded) = annotations::output_shapes(node).filter(|_| !record.is_stale) else {
            return Ok(());
        };
        if record.output_count.is_none() {
            self.fresh.resize(recorded.shapes().count(), Facts::default());
        }
        annotations::refine_shapes(&mut self.fresh, recorded)
    }

    fn override_shapes(&mut self, id: NodeId, record: &mut NodeFacts) {
        for (tensor, shape) in
            self.setting.input_shapes.iter().filter(|(tensor, _)| tensor.node == id)
        {
            let port = tensor.port as usize;
            if record.output_count.is_none() && (self.fresh.len()..SPARE_OUTPUTS).contains(&port) {
                self.fresh.resize(port + 1, Facts::default());
            }
            if let Some(output) = self.fresh.get_mut(port) {
                // Recorded shapes stay true if the new shape only fills in what was unknown.
                record.is_stale |= output.shape.merge(shape).ok().as_ref() != Some(shape);
                *output = Facts::new(output.dtype, shape.clone());
            }
        }
    }
}

/// Whether the node is a Merge that a loop comes back to.
#[inline]
pub(crate) fn is_loop_head(graph: &Graph, id: NodeId) -> bool {
    graph.flow(id) == Flow::Merge
        && graph.edges(id).iter().any(|&edge| graph.is_back_edge(edge, id))
}

/// Appends up to `room` outputs with their types, and returns how many the node has.
#[inline]
fn list_outputs(plan: &Plan, node: NodeView, room: usize, outputs: &mut Vec<Facts>) -> Option<u32> {
    /// More than any registered op has. A function may have as many as its bytes allow.
    const FEW_ARGUMENTS: usize = 32;
    if plan.outputs.len() > room + FEW_ARGUMENTS {
        return None;
    }
    plan.outputs.iter().try_fold(0u32, |count, argument| {
        let types = argument.types(plan.definition, node)?;
        let blank = |dtype| Facts::new(dtype, Shape::UNKNOWN);
        match types.single() {
            Some(dtype) if outputs.len() < room => outputs.push(blank(dtype)),
            _ => outputs.extend(types.iter().take(room - outputs.len()).map(blank)),
        }
        count.checked_add(types.count().try_into().ok()?)
    })
}
