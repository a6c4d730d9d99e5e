//! The nodes of the top level or of one function, with edges by id.

use std::borrow::Cow;
use std::sync::Arc;

use foldhash::HashMap;
use graphdef_graph::{Consumer, Edge, Flow, Graph, NodeId, NodeSet, Tensor};
use graphdef_ops::{Passing, is_constant, passed_slot};
use graphdef_proto::{Attr, NodeView};
use graphdef_tensor::Array;

use super::encodings::{Encodings, Span};
use super::names::Names;
use super::wiring::Wiring;

pub(super) const VALUE: &str = "value";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Presence {
    Present,
    /// It has another op than it was stored with, and so other names for its outputs.
    Replaced,
    /// Control edges and `_class` entries that name it are not written.
    Removed,
    /// What an input names that is no node. It is written as it was read.
    Missing,
    /// Stands for a function's caller: its inputs are the results, then the control outputs.
    Caller,
}

/// The `value` of a node, where its encoding has that attr without a value.
#[derive(Clone)]
pub(super) enum Value<'a> {
    /// An `AttrValue`.
    Serialized(Span),
    Computed(Array<'a>),
}

/// A graph whose nodes can change. A stored node keeps its id, and no id is used twice.
#[derive(Clone)]
pub struct Body<'a> {
    pub(super) stored: Arc<Graph<'a>>,
    pub(super) presence: Vec<Presence>,
    pub(super) encodings: Encodings<'a>,
    pub(super) names: Names,
    pub(super) wiring: Wiring,
    pub(super) values: HashMap<NodeId, Value<'a>>,
    /// New nodes, by the node that they are written before; `None` is the end.
    pub(super) placed: HashMap<Option<NodeId>, Vec<NodeId>>,
    /// For each constant that was copied from a function: that function, and its id there.
    pub(crate) copied_constants: HashMap<NodeId, (String, NodeId)>,
    caller: Option<NodeId>,
    pub(super) is_touched: bool,
    /// Whether any node has another name or op, or is gone, so that references to it may change.
    pub(super) has_moved_nodes: bool,
}

impl<'a> Body<'a> {
    pub(super) fn new(stored: Arc<Graph<'a>>) -> Self {
        let mut body = Body {
            presence: vec![Presence::Present; stored.len()],
            encodings: Encodings::new(stored.view().bytes()),
            names: Names::default(),
            wiring: Wiring::default(),
            values: HashMap::default(),
            placed: HashMap::default(),
            copied_constants: HashMap::default(),
            caller: None,
            is_touched: false,
            has_moved_nodes: false,
            stored: stored.clone(),
        };
        let mut dangling: Vec<NodeId> = stored.dangling_inputs().map(|(id, _)| id).collect();
        dangling.dedup();
        for id in dangling {
            let inputs = stored.edges(id).iter().zip(stored.node(id).inputs());
            let edges = Vec::from_iter(inputs.map(|(&edge, text)| body.or_missing(edge, text)));
            body.wiring.set_all(id, edges);
        }
        if stored.function().is_some() {
            let caller = body.add_absent(Presence::Caller, "");
            body.wiring.set_all(caller, caller_edges(&stored));
            body.caller = Some(caller);
        }
        body
    }

    fn or_missing(&mut self, edge: Edge, text: &str) -> Edge {
        match (edge.source(), text.strip_prefix('^').filter(|_| edge.is_control())) {
            (Some(_), _) => edge,
            (None, Some(name)) => self.add_absent(Presence::Missing, name).control(),
            (None, None) => self.add_absent(Presence::Missing, text).output(0).into(),
        }
    }

    /// The body as it was read.
    pub fn stored(&self) -> &Graph<'a> {
        &self.stored
    }

    pub(crate) fn is_touched(&self) -> bool {
        self.is_touched
    }

    /// One more than the highest id.
    pub fn id_count(&self) -> usize {
        self.presence.len()
    }

    /// The nodes that are present, stored ones first.
    pub fn ids(&self) -> impl Iterator<Item = NodeId> + Clone {
        (0..self.id_count()).map(NodeId::at).filter(|&id| self.contains(id))
    }

    /// Whether the id is that of a node which has not been removed.
    #[inline]
    pub fn contains(&self, id: NodeId) -> bool {
        matches!(self.presence[id.index()], Presence::Present | Presence::Replaced)
    }

    /// Whether the id is that of a node of the input.
    #[inline]
    pub fn is_stored(&self, id: NodeId) -> bool {
        id.index() < self.stored.len()
    }

    /// Whether it is one of a function's arguments, which are its first nodes.
    #[inline]
    pub fn is_argument(&self, id: NodeId) -> bool {
        self.is_stored(id) && self.stored.argument_index(id).is_some()
    }

    /// Whether a function returns, or runs for its caller, other nodes than it was stored with.
    pub(super) fn has_new_results(&self) -> bool {
        self.caller.is_some_and(|caller| self.edges(caller) != caller_edges(&self.stored))
    }

    /// The end of the chain of ops that hand a tensor on, changing no more of it than `most` says.
    pub fn origin(&self, mut tensor: Tensor, most: Passing) -> Tensor {
        // Bounded, since a broken graph may have a cycle.
        for _ in 0..self.id_count() {
            let slot = passed_slot(self.op(tensor.node), tensor.port, most);
            let Some(input) = slot.and_then(|slot| self.data_inputs(tensor.node).nth(slot)) else {
                break;
            };
            tensor = input;
        }
        tensor
    }

    /// In a function: the node whose inputs are the results and then the control outputs.
    pub(crate) fn caller(&self) -> Option<NodeId> {
        self.caller
    }

    /// The node that has this name by now.
    pub fn find(&self, name: &str) -> Option<NodeId> {
        self.names.find(&self.stored, name).filter(|&id| self.contains(id))
    }

    /// The node's name by now.
    pub fn name(&self, id: NodeId) -> Cow<'_, str> {
        match self.names.of(&self.stored, id) {
            ["", name] => name.into(),
            parts => parts.concat().into(),
        }
    }

    /// `name:port`.
    pub fn tensor_name(&self, tensor: Tensor) -> String {
        graphdef_graph::InputName::Port(&self.name(tensor.node), tensor.port).to_string()
    }

    /// The node's op type by now.
    #[inline]
    pub fn op(&self, id: NodeId) -> &str {
        match self.encodings.of_node(id.index()) {
            None if self.is_stored(id) => self.stored.op(id),
            _ => self.node(id).op(),
        }
    }

    /// The node's part in version 1 control flow.
    pub fn flow(&self, id: NodeId) -> Flow {
        Flow::of(self.op(id))
    }

    /// For the node's op, device and attrs. The name and the inputs in it may be out of date, and
    /// a constant's tensor is in [`Body::constant`].
    #[inline]
    pub fn node(&self, id: NodeId) -> NodeView<'_> {
        match self.encodings.of_node(id.index()) {
            Some(span) => NodeView::new(self.encodings.bytes(span)),
            None if self.is_stored(id) => self.stored.node(id),
            None => NodeView::default(),
        }
    }

    /// The value of a Const, if TensorFlow could load it. One that the input holds whole is
    /// borrowed; any other may take `most_bytes`.
    pub fn constant(&self, id: NodeId, most_bytes: usize) -> Option<Array<'a>> {
        let span = match self.values.get(&id).filter(|_| is_constant(self.op(id))) {
            Some(Value::Computed(array)) => return Some(array.clone()),
            Some(&Value::Serialized(span)) => Some(span),
            None => None,
        };
        let value = match span {
            Some(span) => self.encodings.bytes(span),
            None => serialized_value(self.node(id)).filter(|_| is_constant(self.op(id)))?,
        };
        match self.encodings.locate(value).and_then(|span| self.encodings.in_input(span)) {
            Some(value) => Array::decode(Attr::new(value).tensor()?, most_bytes).ok(),
            None => Some(Array::decode(Attr::new(value).tensor()?, most_bytes).ok()?.into_owned()),
        }
    }

    /// The bytes of a `value` that is not in [`Body::node`].
    pub(crate) fn held_value_size(&self, id: NodeId) -> usize {
        match self.values.get(&id) {
            Some(Value::Serialized(span)) => span.len as usize,
            Some(Value::Computed(array)) => array.repeated().unwrap_or(array).byte_size(),
            None => 0,
        }
    }

    /// [`Body::held_value_size`] of each node that has such a value.
    pub(crate) fn held_value_sizes(&self) -> HashMap<NodeId, usize> {
        self.values.keys().map(|&id| (id, self.held_value_size(id))).collect()
    }

    /// Whether the id stands for what an input names that is no node.
    pub(crate) fn is_missing(&self, id: NodeId) -> bool {
        self.presence[id.index()] == Presence::Missing
    }

    /// Data inputs, then control inputs. The latter may name nodes that are gone.
    #[inline]
    pub fn edges(&self, id: NodeId) -> &[Edge] {
        self.wiring.edges(&self.stored, id)
    }

    /// The tensors that the node reads, in order.
    pub fn data_inputs(&self, id: NodeId) -> impl Iterator<Item = Tensor> + Clone {
        self.edges(id).iter().filter_map(|edge| edge.tensor())
    }

    /// The control edges from nodes that are present.
    pub fn control_inputs(&self, id: NodeId) -> impl Iterator<Item = Edge> + Clone {
        let is_present = |edge: &Edge| edge.source().is_some_and(|source| self.contains(source));
        self.edges(id).iter().copied().filter(|edge| edge.is_control()).filter(is_present)
    }

    /// The nodes that this one waits for, through data or control edges.
    pub fn sources(&self, id: NodeId) -> impl Iterator<Item = NodeId> + Clone {
        self.edges(id)
            .iter()
            .filter_map(|edge| edge.source())
            .filter(|&source| self.contains(source))
    }

    /// [`Body::sources`] without the edges that close a loop.
    pub fn forward_sources(&self, id: NodeId) -> impl Iterator<Item = NodeId> + Clone {
        let is_merge = self.flow(id) == Flow::Merge;
        self.sources(id)
            .filter(move |&source| !is_merge || self.flow(source) != Flow::NextIteration)
    }

    /// The edges that leave a node. In a function, one may lead to its caller, which is no node.
    pub fn uses(&self, id: NodeId) -> Vec<(Consumer, Edge)> {
        let uses = self.wiring.uses(&self.stored, id).into_iter();
        let uses = uses.filter(|used| self.presence[used.node.index()] != Presence::Removed);
        uses.map(|used| (used, self.edges(used.node)[used.slot as usize])).collect()
    }

    /// For each id, whether `next` leads to it from `roots`.
    pub fn reach<I: IntoIterator<Item = NodeId>>(
        &self,
        roots: impl IntoIterator<Item = NodeId>,
        mut next: impl FnMut(NodeId) -> I,
    ) -> NodeSet {
        let mut reached = NodeSet::with_room(self.id_count());
        reached.grow(roots, &mut next);
        reached
    }

    /// `roots` and every node that needs one of them.
    pub fn downstream(&self, roots: impl IntoIterator<Item = NodeId>) -> NodeSet {
        self.reach(roots, |id| self.uses(id).into_iter().map(|(used, _)| used.node))
    }
}

/// A function's results, and then its control outputs.
fn caller_edges(body: &Graph) -> Vec<Edge> {
    let results =
        body.returns().into_iter().map(|it| it.map_or(Edge::new(None, Some(0)), Edge::from));
    let effects = body.function().unwrap_or_default().control_returns();
    results.chain(effects.map(|(_, node)| Edge::new(body.find(node), None))).collect()
}

pub(super) fn serialized_value(node: NodeView<'_>) -> Option<&[u8]> {
    node.serialized_attrs().find(|(name, _)| *name == VALUE).map(|(_, value)| value)
}
