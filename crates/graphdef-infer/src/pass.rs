//! Works out the outputs of one node from its inputs.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashSet;
use graphdef_graph::{Edge, Flow, Graph, NodeId, NodeSet, Tensor};
use graphdef_proto::{NodeView, Shape};
use smallvec::SmallVec;

use crate::algebra::{MAX_RANK, ShapeAlgebra};
use crate::annotations;
use crate::conflict::{Found, Shown};
use crate::context::{Calls, Context};
use crate::cost::Cost;
use crate::facts::{Facts, Handle};
use crate::failure::{Failure, Result};
use crate::inference::{Inference, NodeFacts};
use crate::plan::Plan;
use crate::shared::{Answers, MOST_SHARED_OUTPUTS, Question, Recent, kinds};
use crate::variables::Assignments;

/// Outputs that a graph may have beyond one for each of its bytes. A few bytes can claim billions.
const SPARE_OUTPUTS: usize = 1 << 16;

/// What differs between two passes over one graph.
#[derive(Clone, Copy, Default)]
pub(crate) struct Setting<'p> {
    pub sharp: bool,
    /// The leading nodes of a function body.
    pub arguments: &'p [Facts],
    /// For each argument, whether it may differ from the one that the function was traced with.
    pub untraced: &'p [bool],
    /// Whether no shape that the graph records can be believed.
    pub stale: bool,
    pub input_shapes: &'p [(Tensor, Shape)],
    /// If not all nodes are wanted: those that are, with all that they read.
    pub part: Option<&'p NodeSet>,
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
    /// The assignments of each node's latest visit, and of the node at hand.
    pub assignments: BTreeMap<NodeId, Assignments>,
    fresh_assignments: Assignments,
    /// Variables and TensorArrays that an earlier sweep found to hold these shapes too.
    pub loosened: BTreeMap<NodeId, Shape>,
    /// Whether any node is stale.
    has_stale: bool,
    /// The outputs of the node at hand.
    fresh: Vec<Facts>,
    recent: Recent,
    answers: Answers<'p>,
    /// The nodes of `input_shapes`.
    reshaped: HashSet<NodeId>,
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
        let inference = Inference::new(graph.len());
        let (fresh, spare_outputs) = (Vec::new(), SPARE_OUTPUTS);
        Pass {
            graph,
            plans,
            setting,
            calls,
            inference,
            fresh,
            recent: Recent::for_nodes(graph.len()),
            answers: Answers::new(graph),
            reshaped: setting.input_shapes.iter().map(|(tensor, _)| tensor.node).collect(),
            spare_outputs,
            found: BTreeMap::new(),
            fresh_found: Found::default(),
            in_callee: None,
            assignments: BTreeMap::new(),
            fresh_assignments: Vec::new(),
            loosened: BTreeMap::new(),
            has_stale: false,
            loops: Loops::Settling,
        }
    }

    /// Starts over, with what has been learnt of variables and TensorArrays.
    pub fn restarted(self) -> Self {
        Pass {
            loosened: self.loosened,
            ..Pass::new(self.graph, self.plans, self.setting, self.calls)
        }
    }

    /// Infers a node, and returns whether its outputs differ from those of an earlier visit.
    #[inline]
    pub fn visit(&mut self, id: NodeId) -> bool {
        if self.setting.part.is_some_and(|part| !part.contains(id)) {
            return false;
        }
        self.graph.read_ahead(id);
        let earlier = *self.inference.record(id);
        if earlier.is_visited {
            self.inference.conflicts.remove(&id);
            self.found.remove(&id);
            self.assignments.remove(&id);
        }
        let question = self.question(id);
        match question.and_then(|it| self.answers.get(&it)) {
            Some(known) if earlier.fits(&self.inference.records[known as usize]) => {
                self.inference.nodes[id.index()] = known;
                let record = self.inference.record(id);
                let before =
                    &self.inference.outputs[earlier.start as usize..][..earlier.listed as usize];
                earlier.is_stale != record.is_stale
                    || (earlier.is_visited && before != self.inference.outputs(id))
            }
            _ => self.work_out(id, earlier, question),
        }
    }

    /// `None` for a node whose outputs depend on more than its kind and its inputs.
    #[inline]
    fn question(&self, id: NodeId) -> Option<Question> {
        let is_special = self.reshaped.contains(&id) || self.loosened.contains_key(&id);
        let question = || self.answers.question(self.graph, &self.inference, id, self.loops as u32);
        if is_special { None } else { question() }
    }

    fn work_out(&mut self, id: NodeId, earlier: NodeFacts, question: Option<Question>) -> bool {
        let mut record =
            NodeFacts { is_visited: true, cost: Cost::of(None), called_nodes: 0, ..earlier };
        self.fresh.clear();
        match self.graph.argument_index(id).and_then(|at| self.setting.arguments.get(at)) {
            Some(argument) => {
                self.fresh.push(argument.clone());
                (record.output_count, record.cost) = (Some(1), Cost::default());
                record.is_stale = self.setting.untraced.get(id.index()) == Some(&true);
            }
            None => self.evaluate(id, &mut record),
        }
        if self.reshaped.contains(&id) {
            self.override_shapes(id, &mut record);
        }
        self.has_stale |= record.is_stale;
        let is_plain = self.fresh_found.is_empty()
            && self.fresh_assignments.is_empty()
            && self.fresh.len() <= MOST_SHARED_OUTPUTS
            && earlier.fits(&NodeFacts { listed: self.fresh.len() as u32, ..record });
        self.file_conflicts(id);
        if !self.fresh_assignments.is_empty() {
            self.assignments.insert(id, std::mem::take(&mut self.fresh_assignments));
        }
        let has_changed = self.store_outputs(&earlier, &mut record);
        let question = question.filter(|_| is_plain);
        record.is_shared = question.is_some();
        let Inference { nodes, records, .. } = &mut self.inference;
        if earlier.is_shared {
            nodes[id.index()] = records.len() as u32;
            records.push(record);
        } else {
            records[nodes[id.index()] as usize] = record;
        }
        question.into_iter().for_each(|it| self.answers.insert(it, nodes[id.index()]));
        has_changed || earlier.is_stale != record.is_stale
    }

    /// Gives the record the outputs at hand, and returns whether an earlier visit had others.
    fn store_outputs(&mut self, earlier: &NodeFacts, record: &mut NodeFacts) -> bool {
        let outputs = &mut self.inference.outputs;
        if earlier.is_visited {
            self.fresh.resize(earlier.listed as usize, Facts::default());
            let stored = &mut outputs[earlier.start as usize..][..earlier.listed as usize];
            if *stored == *self.fresh {
                return false;
            } else if stored.len() > MOST_SHARED_OUTPUTS {
                stored.swap_with_slice(&mut self.fresh);
                return true;
            }
        }
        (record.start, record.listed) = (outputs.len() as u32, self.fresh.len() as u32);
        match self.fresh.pop_if(|_| record.listed == 1) {
            Some(only) => record.start = self.recent.place(only, outputs),
            None => outputs.append(&mut self.fresh),
        }
        earlier.is_visited
    }

    fn evaluate(&mut self, id: NodeId, record: &mut NodeFacts) {
        let node = self.graph.node(id);
        let plan = self.plans[self.graph.op_id(id).index()].as_ref();
        let is_first_visit = !self.inference.record(id).is_visited;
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
        if let Some(held) = self.loosened.get(&id) {
            record.is_stale |= loosen(node.op(), &mut self.fresh, held);
        }
        if let Err(failure) = self.apply_annotations(id, node, record) {
            self.fresh_found.own.extend(failure.of_record().into_conflict());
        }
    }

    fn file_conflicts(&mut self, id: NodeId) {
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
        let is_stale = |tensor: Tensor| self.inference.record(tensor.node).is_stale;
        self.has_stale && self.graph.data_inputs(id).flatten().any(is_stale)
    }

    fn apply_rule(&mut self, id: NodeId, plan: &Plan, record: &mut NodeFacts) -> Result {
        let (graph, inference, sharp) = (self.graph, &self.inference, self.setting.sharp);
        let heads_a_loop = is_loop_head(graph, id);
        // Until a loop's body has been seen, assume that it keeps what came in.
        let loops = self.loops;
        let is_pending = |edge: Edge| {
            let is_new = |source: NodeId| {
                loops == Loops::FirstIteration || !inference.record(source).is_visited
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
            doubts_records: false,
            assignments: &mut self.fresh_assignments,
            producer: graph.versions().producer,
            values_read: Cell::new(0),
            calls: self.calls,
            callee: None,
            reports: &mut self.fresh_found.in_bodies,
        };
        let outcome = plan.rule.map_or(Ok(()), |rule| rule(&mut c));
        record.values_read = c.values_read.get();
        record.is_stale |= c.doubts_records;
        match (&outcome, plan.fold) {
            (Ok(()), Some(fold)) => fold.apply(&mut c, plan.rule),
            (Ok(()), None) | (Err(Failure::Contradiction(_)), _) => {}
            (Err(_), _) => c.outputs.iter_mut().for_each(Facts::forget),
        }
        record.cost =
            c.callee.as_ref().map_or_else(|| Cost::of((plan.formula)(&c)), |body| body.cost);
        record.called_nodes = c.callee.as_ref().map_or(0, |body| body.nodes);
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

    fn apply_annotations(&mut self, id: NodeId, node: NodeView, record: &mut NodeFacts) -> Result {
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
        if !self.setting.sharp {
            return annotations::refine_shapes(&mut self.fresh, recorded);
        }
        // The ops win over a record that they contradict, and over all that was derived from it.
        if self.graph.flow(id) == Flow::Merge {
            let inputs = self.graph.data_inputs(id).map(|input| &self.inference.input(input).shape);
            if annotations::rules_out_any(recorded, inputs) {
                record.is_stale = true;
                return annotations::refine_shapes(&mut self.fresh.clone(), recorded);
            }
        }
        annotations::refine_all_or_none(&mut self.fresh, recorded)
            .inspect_err(|_| record.is_stale = true)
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

/// Lets a variable or a TensorArray hold another shape too, and returns whether that makes
/// recorded shapes stale.
fn loosen(op: &str, outputs: &mut [Facts], held: &Shape) -> bool {
    for output in outputs {
        match (op, output.handle.as_deref()) {
            ("TensorArrayV3", Some(array)) => {
                output.handle = Some(Arc::new(array.with_any_content()))
            }
            (_, Some(variable)) => {
                let components = variable.components.iter();
                let joined = components.map(|(dtype, shape)| (*dtype, shape.join(held)));
                output.handle = Some(Arc::new(Handle::new(joined)));
            }
            (_, None) => output.shape = output.shape.join(held),
        }
    }
    op != "TensorArrayV3"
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

/// Works out what a pass needs of a graph, on two cores if it is large.
pub(crate) fn prepare_for_pass(graph: &Graph) {
    graph.join(|| graph.order(), || kinds(graph));
}
