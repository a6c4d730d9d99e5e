//! The steps of one graph or function body, with a numbered slot for each value that is read.

use foldhash::{HashMap, HashSet};
use graphdef_graph::{CallSite, Edge, Flow, Graph, NodeId, Tensor};
use graphdef_ops::{is_constant, is_placeholder};
use graphdef_proto::{Attr, OpView};
use smallvec::SmallVec;

use super::schedule::{Unit, block_of, schedule};
use super::{Place, RunError};
use crate::{kernels, stateful};

pub(super) type Slot = usize;

pub(super) struct Plan<'a> {
    /// The first holds the nodes outside version 1 loops, and each other one iteration of a loop.
    pub blocks: Vec<Block<'a>>,
    pub slots: usize,
    /// Where the feeds or arguments go.
    pub arguments: Vec<Slot>,
    pub results: Vec<(Slot, NodeId)>,
}

#[derive(Default)]
pub(super) struct Block<'a> {
    pub steps: Vec<Step<'a>>,
    /// What constant Enters bring. Every iteration reads it.
    pub captured: Vec<Slot>,
    /// A NextIteration writes the first of each pair, and the next iteration reads the second.
    pub carried: Vec<(Slot, Slot)>,
    /// A node to name in errors.
    pub enter: Option<NodeId>,
}

pub(super) enum Step<'a> {
    Node(NodeStep<'a>),
    Loop { block: usize },
}

pub(super) struct NodeStep<'a> {
    pub id: NodeId,
    pub definition: OpView<'a>,
    pub action: Action<'a>,
    pub inputs: SmallVec<[Input; 2]>,
    /// The ports that something reads; `None` for the node's control edges.
    pub outputs: SmallVec<[(Option<u32>, Slot); 1]>,
}

#[derive(Clone, Copy)]
pub(super) struct Input {
    pub slot: Slot,
    pub is_control: bool,
    pub is_from_enter: bool,
    /// The slot is emptied, which frees the value.
    pub is_last_use: bool,
}

pub(super) enum Action<'a> {
    Pure(kernels::Kernel),
    Stateful(stateful::Kernel),
    Call(CallSite<'a>),
    Constant,
    Placeholder,
    /// Runs even if its inputs are dead.
    Trigger,
    Flow {
        flow: Flow,
        keeps_refs: bool,
    },
    Missing,
}

fn action<'a>(graph: &Graph<'a>, id: NodeId) -> Action<'a> {
    let op = graph.op(id);
    match graph.flow(id) {
        Flow::Plain if op == "ControlTrigger" => Action::Trigger,
        Flow::Plain if is_constant(op) => Action::Constant,
        Flow::Plain if must_be_fed(op) => Action::Placeholder,
        Flow::Plain => (graph.call_site(id).map(Action::Call))
            .or_else(|| stateful::find(op).map(Action::Stateful))
            .or_else(|| kernels::find(op).map(Action::Pure))
            .unwrap_or(Action::Missing),
        flow => Action::Flow { flow, keeps_refs: op.starts_with("Ref") },
    }
}

fn must_be_fed(op: &str) -> bool {
    is_placeholder(op) && op != "PlaceholderWithDefault"
}

#[derive(Default)]
struct Slots {
    by_edge: HashMap<Edge, Slot>,
    count: usize,
}

impl Slots {
    fn of(&mut self, edge: Edge) -> Slot {
        *self.by_edge.entry(edge).or_insert_with(|| {
            self.count += 1;
            self.count - 1
        })
    }
}

impl<'a> Plan<'a> {
    /// `given` are the feeds, or a function's arguments.
    pub fn new(
        graph: &Graph<'a>,
        given: &[Tensor],
        results: &[Tensor],
        targets: &[NodeId],
    ) -> Result<Self, RunError> {
        let frames = graph.frames();
        let mut ends = given.iter().chain(results).map(|tensor| tensor.node);
        if let Some(id) = ends.find(|&id| frames.of_outputs(id).is_some()) {
            let reason = "is inside a loop, where nothing can be fed or fetched";
            return Err(RunError::Malformed(Place::of(graph, id), reason));
        }
        let mut given_edges: HashSet<Edge> = given.iter().map(|&tensor| tensor.into()).collect();
        // Such a node has run once it is given. Any other still runs for its control edges.
        let is_replaced = |id| must_be_fed(graph.op(id)) || graph.argument_index(id).is_some();
        let replaced = given.iter().map(|tensor| tensor.node).filter(|&id| is_replaced(id));
        given_edges.extend(replaced.map(|id| Edge::new(Some(id), None)));
        let is_given = |edge: Edge| given_edges.contains(&edge);
        let wanted = results.iter().map(|&tensor| Edge::from(tensor));
        let wanted = wanted.chain(targets.iter().map(|&id| Edge::new(Some(id), None)));
        let roots = wanted.filter(|&edge| !is_given(edge)).filter_map(Edge::source).collect();

        let mut slots = Slots::default();
        let arguments = given.iter().map(|&tensor| slots.of(tensor.into())).collect();
        let results = results.iter().map(|&end| (slots.of(end.into()), end.node)).collect();
        let mut step = |unit| match unit {
            Unit::Loop(frame) => Step::Loop { block: block_of(Some(frame)) },
            Unit::Node(id) => {
                let edges =
                    graph.edges(id).iter().filter(|&&edge| !(edge.is_control() && is_given(edge)));
                let inputs = edges.map(|&edge| Input {
                    slot: slots.of(edge),
                    is_control: edge.is_control(),
                    is_from_enter: edge.source().is_some_and(|id| graph.flow(id) == Flow::Enter),
                    is_last_use: false,
                });
                Step::Node(NodeStep {
                    id,
                    definition: graph.op_definition(id).unwrap_or_default(),
                    action: action(graph, id),
                    inputs: inputs.collect(),
                    outputs: SmallVec::new(),
                })
            }
        };
        let blocks = schedule(graph, roots, is_given)?.into_iter().map(|units| Block {
            steps: units.into_iter().map(&mut step).collect(),
            ..Block::default()
        });
        let mut plan = Plan { blocks: blocks.collect(), slots: slots.count, arguments, results };
        slots.by_edge.retain(|&edge, _| !is_given(edge));
        plan.connect_outputs(graph, slots.by_edge);
        plan.mark_last_uses();
        Ok(plan)
    }

    pub fn nodes(&self) -> impl Iterator<Item = &NodeStep<'a>> {
        let steps = self.blocks.iter().flat_map(|block| &block.steps);
        steps.filter_map(|step| if let Step::Node(node) = step { Some(node) } else { None })
    }

    fn connect_outputs(&mut self, graph: &Graph, read: HashMap<Edge, Slot>) {
        let mut outputs: HashMap<NodeId, SmallVec<_>> = HashMap::default();
        for (edge, mut slot) in read {
            let Some(id) = edge.source() else { continue };
            let block = &mut self.blocks[block_of(graph.frames().of_node(id))];
            let is_constant = || graph.node(id).attr("is_constant").and_then(Attr::bool);
            match graph.flow(id) {
                Flow::Enter if is_constant() == Some(true) => block.captured.push(slot),
                Flow::NextIteration => {
                    block.carried.push((self.slots, slot));
                    (slot, self.slots) = (self.slots, self.slots + 1);
                }
                _ => {}
            }
            outputs.entry(id).or_default().push((edge.tensor().map(|tensor| tensor.port), slot));
        }
        let mut enters = Vec::new();
        for step in self.blocks.iter_mut().flat_map(|block| &mut block.steps) {
            let Step::Node(node) = step else { continue };
            node.outputs = outputs.remove(&node.id).unwrap_or_default();
            enters.extend((graph.flow(node.id) == Flow::Enter).then_some(node.id));
        }
        for id in enters {
            self.blocks[block_of(graph.frames().of_node(id))].enter.get_or_insert(id);
        }
    }

    /// All readers of a slot are in one block, so each iteration leaves its slots empty.
    fn mark_last_uses(&mut self) {
        let mut is_read_later = vec![false; self.slots];
        let captured = self.blocks.iter().flat_map(|block| &block.captured);
        for &slot in captured.chain(self.results.iter().map(|(slot, _)| slot)) {
            is_read_later[slot] = true;
        }
        for step in self.blocks.iter_mut().flat_map(|block| &mut block.steps).rev() {
            let Step::Node(node) = step else { continue };
            for input in node.inputs.iter_mut().rev() {
                input.is_last_use = !std::mem::replace(&mut is_read_later[input.slot], true);
            }
        }
    }
}
