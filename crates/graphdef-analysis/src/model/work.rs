//! The FLOPs of a run, through loops, conditionals and calls.

use std::ops::Add;

use foldhash::HashMap;
use graphdef_graph::{CallSite, Callee, Flow, Graph, LoopSite, NodeId};
use graphdef_infer::{Facts, Inference, infer_body};
use graphdef_proto::DataType;

use super::trips::trip_count;
use crate::Branches;

/// How deep functions are followed, and how many are inferred. Beyond that a cost is unknown.
const MOST_DEPTH: usize = 32;
const MOST_BODIES: usize = 4096;

/// Floating-point operations, and what the figure lacks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Work {
    /// It stops at `u64::MAX`.
    pub flops: u64,
    /// The ops that are left out, for want of a shape or a formula.
    pub unknown_ops: u64,
    /// Whether a loop counts as one iteration, since its trip count is unknown.
    pub has_open_loop: bool,
    /// Whether it counts a branch that may not be taken.
    pub has_open_branch: bool,
}

impl Work {
    /// Whether `flops` is the cost of every run.
    pub fn is_complete(self) -> bool {
        self == Work { flops: self.flops, ..Work::default() } && self.flops < u64::MAX
    }

    fn unknown() -> Work {
        Work { unknown_ops: 1, ..Work::default() }
    }

    fn times(self, trips: Option<u64>) -> Work {
        match trips {
            Some(trips) => Work { flops: self.flops.saturating_mul(trips), ..self },
            None => Work { has_open_loop: self != Work::default(), ..self },
        }
    }
}

impl Add for Work {
    type Output = Work;

    fn add(self, other: Work) -> Work {
        Work {
            flops: self.flops.saturating_add(other.flops),
            unknown_ops: self.unknown_ops.saturating_add(other.unknown_ops),
            has_open_loop: self.has_open_loop || other.has_open_loop,
            has_open_branch: self.has_open_branch || other.has_open_branch,
        }
    }
}

/// Remembers what each function costs with each set of arguments.
pub(super) struct Meter<'g, 'a> {
    outer: &'g Graph<'a>,
    known: HashMap<(usize, Vec<Facts>), Work>,
    depth: usize,
}

impl<'g, 'a> Meter<'g, 'a> {
    pub fn new(outer: &'g Graph<'a>) -> Self {
        Meter { outer, known: HashMap::default(), depth: 0 }
    }

    /// What each node costs in one run of `graph`. Those that cost nothing are left out.
    pub fn of_nodes(
        &mut self,
        graph: &Graph,
        inference: &Inference,
        nodes: impl Iterator<Item = NodeId>,
    ) -> Vec<(NodeId, Work)> {
        let frames = graph.frames();
        // For each frame: the product of the known trip counts, and whether one is unknown.
        let mut repeats: Vec<(u64, bool)> = Vec::new();
        for frame in frames.ids() {
            let (outer, is_open) =
                frames[frame].parent.map_or((1, false), |it| repeats[it.index()]);
            let own = trip_count(graph, inference, LoopSite::Frame(frame));
            repeats.push((outer.saturating_mul(own.unwrap_or(1)), is_open || own.is_none()));
        }
        let has_switches = graph.op_names().iter().any(|op| Flow::of(op) == Flow::Switch);
        let branches = has_switches.then(|| Branches::of(graph));
        let calls = graphdef_graph::NodeSet::of(graph, graph.calling_nodes());
        let works = nodes.filter_map(|id| {
            let site = calls.contains(id).then(|| graph.call_site(id)).flatten();
            let mut work = match site {
                Some(site) => self.of_call(graph, inference, id, site),
                None => of_op(graph, inference, id),
            };
            if work == Work::default() {
                return None;
            }
            work.has_open_branch |= branches.as_ref().is_some_and(|it| it.holds(id));
            let (trips, is_open) = frames.of_node(id).map_or((1, false), |it| repeats[it.index()]);
            work.has_open_loop |= is_open;
            Some((id, work.times(Some(trips))))
        });
        works.collect()
    }

    fn of_call(
        &mut self,
        graph: &Graph,
        inference: &Inference,
        id: NodeId,
        site: CallSite,
    ) -> Work {
        let arguments = inference.call_arguments(graph, id);
        let callees = site.callees();
        let works = Vec::from_iter(callees.iter().map(|&it| self.of_function(it, &arguments)));
        let selector = inference.input(graph.data_input(id, 0)).scalar_int();
        let taken = match site {
            CallSite::Direct(_) => Some(0),
            CallSite::If { .. } => selector.map(|value| usize::from(value == 0)),
            CallSite::Case(_) => selector
                .map(|it| usize::try_from(it).unwrap_or(usize::MAX).min(works.len().max(1) - 1)),
            CallSite::While { .. } => {
                let trips = trip_count(graph, inference, LoopSite::While(id));
                return works[0].times(trips.map(|it| it.saturating_add(1)))
                    + works[1].times(trips);
            }
        };
        if let Some(taken) = taken {
            return works.get(taken).copied().unwrap_or_else(Work::unknown);
        }
        let costliest = works.iter().max_by_key(|work| (work.flops, work.unknown_ops));
        let work = costliest.copied().unwrap_or_else(Work::unknown);
        Work { has_open_branch: work.has_open_branch || works.iter().any(|it| *it != work), ..work }
    }

    fn of_function(&mut self, callee: Callee, arguments: &[Facts]) -> Work {
        let library = self.outer.library();
        let Some(position) = library.position(callee.name()) else { return Work::unknown() };
        let question = (position, arguments.to_vec());
        if let Some(&work) = self.known.get(&question) {
            return work;
        }
        if self.depth >= MOST_DEPTH || self.known.len() >= MOST_BODIES {
            return Work::unknown();
        }
        // This is the answer for a function that calls itself.
        self.known.insert(question.clone(), Work::unknown());
        let body = Graph::of_function(self.outer, library.functions()[position]);
        self.depth += 1;
        let works = self.of_nodes(&body, &infer_body(&body, arguments), body.ids());
        self.depth -= 1;
        let work = works.into_iter().fold(Work::default(), |sum, (_, work)| sum + work);
        self.known.insert(question, work);
        work
    }
}

fn of_op(graph: &Graph, inference: &Inference, id: NodeId) -> Work {
    let cost = inference.cost(id);
    // An op that only handles text and whole numbers needs no formula.
    let is_exact = || {
        let inputs = graph.data_inputs(id).map(|input| inference.input(input));
        let is_whole = |facts: &Facts| {
            let whole = [DataType::STRING, DataType::INT32, DataType::INT64, DataType::BOOL];
            let dtypes = facts.contents().iter().map(|content| content.0);
            let is_handle = facts.dtype == DataType::RESOURCE;
            whole.contains(&facts.dtype.base())
                || (is_handle && dtypes.clone().all(|dtype| whole.contains(&dtype)))
        };
        graph.op_definition(id).is_some()
            && graph.library().callees(graph.node(id)).is_empty()
            && inputs.chain(inference.outputs(id)).all(is_whole)
    };
    let is_unknown = cost.unknown_ops > 0 && !graph.op(id).starts_with("Parse") && !is_exact();
    Work { flops: cost.flops, unknown_ops: is_unknown.into(), ..Work::default() }
}
