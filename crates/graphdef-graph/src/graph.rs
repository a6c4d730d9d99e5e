//! The index itself, and look-ups in it.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use graphdef_proto::types::VersionDef;
use graphdef_proto::wire::Field;
use graphdef_proto::{FunctionView, GraphView, NodeView, OpView};
use rayon::prelude::*;

use crate::build::Names;
use crate::consumers::Consumers;
use crate::unknown_names::UnknownNames;
use crate::{Edge, Frames, InputName, Kinds, Library, NodeId, Order, Tensor};

/// A dense number for each op type that occurs in one graph.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct OpId(pub(crate) u32);

impl OpId {
    /// The index in [`Graph::op_names`].
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// A node's part in version 1 control flow. Each covers the op's `Ref` twin too.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flow {
    /// Passes a value into a loop.
    Enter,
    /// Passes a loop's last value out.
    Exit,
    /// Passes on whichever input arrives.
    Merge,
    /// Passes its input to one of two outputs, by a predicate.
    Switch,
    /// Passes a value to the next iteration.
    NextIteration,
    /// Says whether a loop goes on.
    LoopCond,
    /// Any other op.
    Plain,
}

impl Flow {
    /// The part that an op plays in version 1 control flow.
    #[inline]
    pub fn of(op: &str) -> Flow {
        match op {
            "Enter" | "RefEnter" => Flow::Enter,
            "Exit" | "RefExit" => Flow::Exit,
            "Merge" | "RefMerge" => Flow::Merge,
            "Switch" | "RefSwitch" => Flow::Switch,
            "NextIteration" | "RefNextIteration" => Flow::NextIteration,
            "LoopCond" => Flow::LoopCond,
            _ => Flow::Plain,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Node<'a> {
    pub view: NodeView<'a>,
    pub name: &'a str,
}

/// A graph, or the body of one of its functions.
#[derive(Debug)]
pub struct Graph<'a> {
    pub(crate) view: GraphView<'a>,
    pub(crate) other_fields: Arc<[Field<'a>]>,
    pub(crate) function: Option<FunctionView<'a>>,
    pub(crate) library: Arc<Library<'a>>,
    pub(crate) versions: VersionDef,
    pub(crate) nodes: Vec<Node<'a>>,
    pub(crate) names: Names,
    pub(crate) ops: Vec<OpId>,
    pub(crate) has_device: Vec<bool>,
    pub(crate) op_names: Vec<&'a str>,
    pub(crate) flows: Vec<Flow>,
    /// Node `n` has `edges[edge_starts[n]..edge_starts[n + 1]]`.
    pub(crate) edge_starts: Vec<u32>,
    pub(crate) edges: Vec<Edge>,
    pub(crate) consumers: OnceLock<Consumers>,
    pub(crate) order: OnceLock<Order>,
    pub(crate) frames: OnceLock<Frames>,
    pub(crate) kinds: OnceLock<Kinds>,
    pub(crate) unknown_names: UnknownNames,
}

impl<'a> Graph<'a> {
    /// The whole GraphDef, also for a function body.
    pub fn view(&self) -> GraphView<'a> {
        self.view
    }

    /// The GraphDef's fields other than its nodes.
    pub fn other_fields(&self) -> &[Field<'a>] {
        &self.other_fields
    }

    /// The functions that its nodes can call.
    pub fn library(&self) -> &Library<'a> {
        &self.library
    }

    /// Its producer and consumer versions.
    pub fn versions(&self) -> &VersionDef {
        &self.versions
    }

    /// The number of nodes.
    #[inline]
    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    /// Whether it has no node.
    pub fn is_empty(&self) -> bool {
        self.nodes.is_empty()
    }

    /// All nodes, in the order of the file.
    pub fn ids(
        &self,
    ) -> impl DoubleEndedIterator<Item = NodeId> + ExactSizeIterator + Clone + use<> {
        ids(0..self.len())
    }

    /// Applies `work` to runs of consecutive nodes, on all cores if the graph is large.
    pub fn map_chunks<T: Send>(&self, work: impl Fn(NodeIds) -> T + Sync) -> Vec<T> {
        map_ranges(self.len(), |range| work(ids(range)))
    }

    /// Runs two analyses, side by side if the graph or its library is large.
    pub fn join<A: Send, B: Send>(
        &self,
        first: impl FnOnce() -> A + Send,
        second: impl FnOnce() -> B + Send,
    ) -> (A, B) {
        /// Fewer than a node in a function has.
        const NODE_BYTES: usize = 64;
        let in_functions = if self.function.is_none() {
            self.library.view().bytes().len() / NODE_BYTES
        } else {
            0
        };
        join(self.len() + in_functions, first, second)
    }

    /// The first node with this name.
    #[inline]
    pub fn find(&self, name: &str) -> Option<NodeId> {
        self.names.find(&self.nodes, name.as_bytes())
    }

    /// The nodes whose name an earlier node has too.
    pub fn duplicates(&self) -> &[NodeId] {
        &self.names.duplicates
    }

    /// The node as it is stored.
    #[inline]
    pub fn node(&self, id: NodeId) -> NodeView<'a> {
        self.nodes[id.index()].view
    }

    /// Hints that the nodes after this one will be read soon. Call it in a loop that reads most nodes.
    #[inline(always)]
    pub fn read_ahead(&self, id: NodeId) {
        if let Some(later) = self.nodes.get(id.index() + NODES_AHEAD) {
            graphdef_proto::pages::prefetch(later.view.bytes());
        }
    }

    /// The node's name.
    #[inline]
    pub fn name(&self, id: NodeId) -> &'a str {
        self.nodes[id.index()].name
    }

    /// Displays as `name:port`.
    #[inline]
    pub fn tensor_name(&self, tensor: Tensor) -> InputName<'a> {
        InputName::Port(self.name(tensor.node), tensor.port)
    }

    /// The name of the node's op.
    #[inline]
    pub fn op(&self, id: NodeId) -> &'a str {
        self.op_names[self.op_id(id).index()]
    }

    /// A number that all nodes with this op share.
    #[inline]
    pub fn op_id(&self, id: NodeId) -> OpId {
        self.ops[id.index()]
    }

    /// Each op type that occurs, once.
    pub fn op_names(&self) -> &[&'a str] {
        &self.op_names
    }

    /// The nodes whose op type passes `test`, which is asked once a type.
    pub fn nodes_with_op<F: Fn(&str) -> bool>(
        &self,
        test: F,
    ) -> impl Iterator<Item = NodeId> + use<'_, 'a, F> {
        let passes: Vec<bool> = self.op_names.iter().map(|op| test(op)).collect();
        let searched = if passes.contains(&true) { self.len() } else { 0 };
        ids(0..searched).filter(move |&id| passes[self.op_id(id).index()])
    }

    /// The signature of the node's op, if it is registered or a function.
    pub fn op_definition(&self, id: NodeId) -> Option<OpView<'a>> {
        self.library.op_definition(self.op(id))
    }

    /// A node's outputs as its op declares them, up to a bound; one if that cannot be told.
    pub fn outputs(&self, id: NodeId) -> impl Iterator<Item = Tensor> + use<> {
        /// An attr can claim any number.
        const MOST_LISTED: usize = 4096;
        let count = self.output_count(id).unwrap_or(1).min(MOST_LISTED);
        (0..count as u32).map(move |port| id.output(port))
    }

    /// `None` for an unknown op, and if the attrs do not say. The number may be absurd.
    pub fn output_count(&self, id: NodeId) -> Option<usize> {
        graphdef_ops::output_types(self.op_definition(id)?, self.node(id))
            .try_fold(0usize, |count, types| Some(count.saturating_add(types?.count())))
    }

    /// Whether the node names a device, told without reading it.
    #[inline]
    pub fn has_device(&self, id: NodeId) -> bool {
        self.has_device[id.index()]
    }

    /// The part that the node plays in version 1 control flow.
    #[inline]
    pub fn flow(&self, id: NodeId) -> Flow {
        self.flows[self.op_id(id).index()]
    }

    /// One edge for each of [`NodeView::inputs`], in the same order.
    #[inline]
    pub fn edges(&self, id: NodeId) -> &[Edge] {
        &self.edges
            [self.edge_starts[id.index()] as usize..self.edge_starts[id.index() + 1] as usize]
    }

    /// The tensors that a node reads; `None` for an input that names no node.
    #[inline]
    pub fn data_inputs(&self, id: NodeId) -> impl Iterator<Item = Option<Tensor>> + Clone {
        self.edges(id).iter().filter(|edge| !edge.is_control()).map(|edge| edge.tensor())
    }

    /// Takes time linear in `index`.
    #[inline]
    pub fn data_input(&self, id: NodeId, index: usize) -> Option<Tensor> {
        self.data_inputs(id).nth(index)?
    }

    /// The nodes that a node waits for, through data or control edges.
    #[inline]
    pub fn sources(&self, id: NodeId) -> impl Iterator<Item = NodeId> + Clone {
        self.edges(id).iter().filter_map(|edge| edge.source())
    }

    /// Each input that names no node, as written, with the node that has it.
    pub fn dangling_inputs(&self) -> impl Iterator<Item = (NodeId, &'a str)> {
        let dangles = |edge: &Edge| edge.source().is_none();
        self.ids().filter(move |&id| self.edges(id).iter().any(dangles)).flat_map(move |id| {
            let inputs = self.edges(id).iter().zip(self.node(id).inputs());
            inputs.filter(move |(edge, _)| dangles(edge)).map(move |(_, input)| (id, input))
        })
    }
}

/// A run of consecutive nodes.
pub type NodeIds = std::iter::Map<Range<u32>, fn(u32) -> NodeId>;

fn ids(range: Range<usize>) -> NodeIds {
    (range.start as u32..range.end as u32).map(NodeId)
}

/// How many nodes a loop reads in the time that one takes to come from memory.
pub(crate) const NODES_AHEAD: usize = 16;

/// Nodes a thread takes at a time. A graph of one chunk starts no threads.
pub(crate) const CHUNK_NODES: usize = 8192;

/// Applies `work` to the runs that make up `0..len`, on all cores if there are several.
pub fn map_ranges<T: Send>(len: usize, work: impl Fn(Range<usize>) -> T + Sync) -> Vec<T> {
    if len <= CHUNK_NODES {
        return vec![work(0..len)];
    }
    graphdef_proto::threads::start();
    let starts = (0..len).into_par_iter().step_by(CHUNK_NODES);
    starts.map(|start| work(start..len.min(start + CHUNK_NODES))).collect()
}

pub(crate) fn join<A: Send, B: Send>(
    len: usize,
    first: impl FnOnce() -> A + Send,
    second: impl FnOnce() -> B + Send,
) -> (A, B) {
    if len <= CHUNK_NODES {
        (first(), second())
    } else {
        graphdef_proto::threads::start();
        rayon::join(first, second)
    }
}
