//! What a pass may ask about a body, and the changes that keep when each node runs.

use foldhash::{HashMap, HashSet};
use graphdef_graph::{Edge, Flow, NodeId, NodeSet, Tensor};
use graphdef_infer::{Facts, Inference};
use graphdef_ops::{Purity, attr_or_default, is_constant, is_placeholder, lookup, output_types};
use graphdef_proto::attr_names::OUTPUT_SHAPES;
use graphdef_proto::{Attr, DataType, Dim};
use graphdef_tensor::Array;
use smallvec::SmallVec;

use super::super::upstream::{Upstream, own_purity, witness};
use super::Simplify;
use super::protected::Protected;
use super::seen::Seen;
use crate::module::Functions;
use crate::{Body, NewNode};

/// A constant of more bytes is large: no pass makes one from smaller ones.
pub(super) const SMALL_BYTES: usize = 100 << 10;

/// What was inferred when the round began, by the ids of the body.
pub(super) struct Shapes {
    pub inference: Inference,
    /// For each node, its id in the graph that was inferred.
    places: Vec<Option<NodeId>>,
}

impl Shapes {
    pub fn new(inference: Inference, places: Vec<Option<NodeId>>) -> Self {
        Shapes { inference, places }
    }

    pub fn place(&self, id: NodeId) -> Option<NodeId> {
        *self.places.get(id.index())?
    }
}

/// One body under simplification.
pub(super) struct Rewriter<'r, 'a> {
    pub body: &'r mut Body<'a>,
    pub functions: &'r mut Functions<'a>,
    pub options: &'r Simplify<'r>,
    pub shapes: Shapes,
    pub protected: Protected,
    /// In a function: the values that its only caller always passes.
    pub arguments: Vec<Option<Array<'a>>>,
    pub seen: Seen,
    /// The nodes that may read a ref variable's memory, in a module that may write it.
    pub memory_readers: HashSet<NodeId>,
    upstream: Upstream,
    least: Purity,
    decoded: HashMap<NodeId, Option<Array<'a>>>,
}

impl<'r, 'a> Rewriter<'r, 'a> {
    /// `least` is the least purity of a node that is worth waiting for.
    pub fn new(
        body: &'r mut Body<'a>,
        functions: &'r mut Functions<'a>,
        options: &'r Simplify<'r>,
        shapes: Shapes,
        mut protected: Protected,
        least: Purity,
    ) -> Self {
        // These ops claim to be pure, and yet overwrite their first input.
        for id in body.ids().filter(|&id| body.op(id).starts_with("Inplace")) {
            protected.fed.extend(body.data_inputs(id).take(1).map(|input| input.node).chain([id]));
        }
        let effects = body.caller().into_iter().flat_map(|caller| body.control_inputs(caller));
        protected.kept.extend(effects.filter_map(Edge::source));
        let (arguments, seen, upstream, decoded) = Default::default();
        Rewriter {
            body,
            functions,
            options,
            shapes,
            protected,
            arguments,
            seen,
            memory_readers: HashSet::default(),
            upstream,
            least,
            decoded,
        }
    }

    /// The nodes, each after its inputs, and last a function's caller.
    pub fn order(&self) -> Vec<NodeId> {
        let (mut order, mut seen) = (Vec::new(), NodeSet::with_room(self.body.id_count()));
        let mut pending = Vec::from_iter(self.body.ids().map(|id| (id, false)));
        pending.reverse();
        while let Some((id, has_sources)) = pending.pop() {
            if has_sources {
                order.push(id);
            } else if seen.insert(id) {
                pending.push((id, true));
                pending.extend(self.body.forward_sources(id).map(|source| (source, false)));
            }
        }
        order
    }

    /// The nodes that must stay. A function runs its effects whether or not a result needs them.
    pub fn roots(&self) -> Vec<NodeId> {
        let body = &*self.body;
        let acts =
            |id| body.caller().is_some() && own_purity(body, self.functions, id) == Purity::Acts;
        body.ids().filter(|&id| self.is_kept(id) || acts(id)).chain(body.caller()).collect()
    }

    /// Returns how many nodes went.
    pub fn remove_dead(&mut self) -> usize {
        let needed = self.body.reach(self.roots(), |id| self.body.sources(id));
        let dead = self.body.ids().filter(|&id| !needed.contains(id) && !self.body.is_argument(id));
        Vec::from_iter(dead).into_iter().map(|id| self.body.remove(id)).count()
    }

    pub fn is_kept(&self, id: NodeId) -> bool {
        self.protected.kept.contains(&id)
    }

    /// Whether a caller may fetch other outputs of the node than its first.
    pub fn keeps_all_ports(&self, id: NodeId) -> bool {
        self.is_kept(id) && !self.protected.first_port_only.contains(&id)
    }

    /// Whether a rule may rewrite the node, or read its inputs in its place.
    pub fn may_change(&self, id: NodeId) -> bool {
        !self.protected.fed.contains(&id) && !self.memory_readers.contains(&id)
    }

    /// Whether the node computes its outputs from its inputs, when all have arrived, and no more.
    pub fn is_plain(&self, id: NodeId) -> bool {
        let op = self.body.op(id);
        self.body.flow(id) == Flow::Plain
            && self.body.contains(id)
            && !self.body.is_argument(id)
            && !is_placeholder(op)
            && self.may_change(id)
            // The pools are random, though they are not marked so.
            && !matches!(op, "ControlTrigger" | "FractionalAvgPool" | "FractionalMaxPool")
            && self.functions.purity(self.body.node(id)) == Purity::Pure
    }

    pub fn inputs(&self, id: NodeId) -> SmallVec<[Tensor; 4]> {
        self.body.data_inputs(id).collect()
    }

    pub fn input(&self, id: NodeId, slot: usize) -> Option<Tensor> {
        self.body.data_inputs(id).nth(slot)
    }

    /// The attr, or its default.
    pub fn attr(&self, id: NodeId, name: &str) -> Option<Attr<'_>> {
        attr_or_default(lookup(self.body.op(id))?.definition(), self.body.node(id), name)
    }

    pub fn facts(&self, tensor: Tensor) -> &Facts {
        self.shapes.inference.input(self.shapes.place(tensor.node).map(|id| id.output(tensor.port)))
    }

    pub fn dims(&self, tensor: Tensor) -> Option<&[Dim]> {
        self.facts(tensor).shape.dims()
    }

    /// With `_ref` for a ref; `None` after a custom op.
    pub fn dtype(&self, tensor: Tensor) -> Option<DataType> {
        if self.body.is_argument(tensor.node) {
            return Some(self.facts(tensor).dtype).filter(|dtype| dtype.is_valid());
        }
        let op = self.functions.definition(self.body.op(tensor.node))?;
        let types = output_types(op, self.body.node(tensor.node)).map_while(|types| types);
        types.flat_map(|types| types.iter()).nth(tensor.port as usize)
    }

    /// Whether the tensor is sure to be no ref, so that it does not matter when it is read.
    pub fn is_value(&self, tensor: Tensor) -> bool {
        self.dtype(tensor).is_some_and(|dtype| !dtype.is_ref())
    }

    /// The value that the tensor has whenever it has one.
    pub fn value(&mut self, tensor: Tensor) -> Option<Array<'a>> {
        let mut id = tensor.node;
        while self.is_constant_enter(id) {
            id = self.input(id, 0)?.node;
        }
        if self.protected.fed.contains(&id) {
            None
        } else if is_constant(self.body.op(id)) {
            let body = &*self.body;
            self.decoded.entry(id).or_insert_with(|| decode(body, id)).clone()
        } else {
            let passed = self.arguments.get(id.index()).filter(|_| self.body.is_argument(id));
            passed.cloned().flatten().or_else(|| self.inferred_value(tensor))
        }
    }

    pub fn ints(&mut self, tensor: Tensor) -> Option<Vec<i64>> {
        self.value(tensor).filter(|value| value.byte_size() <= SMALL_BYTES)?.ints()
    }

    /// The value of a small integer or `bool` tensor, as far as shapes tell it.
    pub fn inferred_value(&self, tensor: Tensor) -> Option<Array<'a>> {
        let facts = self.facts(tensor);
        let ints = facts.value.as_ref()?.ints()?;
        let dims = facts.shape.dims()?.iter().map(|dim| usize::try_from(dim.size()?).ok());
        int_array(facts.dtype, &ints)?.reshape(&dims.collect::<Option<Vec<_>>>()?)
    }

    pub fn is_constant_enter(&self, id: NodeId) -> bool {
        self.body.op(id) == "Enter"
            && self.attr(id, "is_constant").and_then(Attr::bool) == Some(true)
    }

    /// Whether only `user` needs the node, so that it may change or go.
    pub fn serves_only(&self, id: NodeId, user: NodeId) -> bool {
        self.is_plain(id)
            && !self.is_kept(id)
            && self.body.uses(id).iter().all(|(used, _)| used.node == user)
    }

    /// The inputs of the tensor's node, if it has one of these ops and others may read them instead.
    pub fn made_by(&self, tensor: Tensor, ops: &[&str]) -> Option<SmallVec<[Tensor; 4]>> {
        let id = tensor.node;
        (ops.contains(&self.body.op(id)) && self.is_plain(id))
            .then(|| self.inputs(id))
            .filter(|inputs| !inputs.is_empty() && inputs.iter().all(|&input| self.is_value(input)))
    }

    /// Whether dropping an edge from the node may change what runs, or in which order.
    pub fn matters(&mut self, id: NodeId) -> bool {
        let stake = self.upstream.of(self.body, self.functions, id);
        // A function's caller may write what the function reads.
        let least = if self.body.caller().is_some() { Purity::Reads } else { self.least };
        stake.is_in_flow || stake.purity >= least
    }

    /// Control edges that stand for these edges, as far as they matter.
    pub fn waits_for(
        &mut self,
        edges: impl IntoIterator<Item = Edge>,
        before: NodeId,
    ) -> Vec<Edge> {
        let mut waits = Vec::new();
        for edge in edges {
            let source = edge.source().filter(|&id| self.body.contains(id) && self.matters(id));
            match (source, edge.tensor()) {
                (None, _) => {}
                // A longer list is not copied, or each step of an unrolled counter would add to it.
                (Some(id), _)
                    if is_constant(self.body.op(id)) && self.body.edges(id).len() <= 2 =>
                {
                    waits.extend(self.body.control_inputs(id))
                }
                (_, Some(tensor)) => waits.push(witness(self.body, tensor, before).control()),
                (_, None) => waits.push(edge),
            }
        }
        waits.sort_unstable_by_key(|edge| edge.source());
        waits.dedup();
        waits
    }

    /// Gives a node other data inputs. It still waits for what the old ones waited for.
    pub fn rewire(&mut self, id: NodeId, inputs: &[Tensor]) {
        let edges = self.edges_for(id, inputs);
        self.body.set_inputs(id, edges);
    }

    /// [`Rewriter::rewire`], and another op whose first output has the same value.
    pub fn rewrite(&mut self, id: NodeId, node: NewNode<'a>, inputs: &[Tensor]) {
        let edges = self.edges_for(id, inputs);
        self.body.replace(id, node.reading(edges));
    }

    fn edges_for(&mut self, id: NodeId, inputs: &[Tensor]) -> Vec<Edge> {
        let mut edges = Vec::from_iter(inputs.iter().copied().map(Edge::from));
        let stay: HashSet<&Edge> = edges.iter().collect();
        let lost =
            Vec::from_iter(self.body.edges(id).iter().copied().filter(|it| !stay.contains(it)));
        edges.extend(self.waits_for(lost, id));
        edges
    }

    /// Makes a node the Identity of a tensor with its value.
    pub fn forward(&mut self, id: NodeId, tensor: Tensor) -> Option<()> {
        let dtype = self.dtype(id.output(0))?;
        self.rewrite(id, NewNode::identity(dtype), &[tensor]);
        Some(())
    }

    /// Adds a constant for `user`, in the loop where that reads `beside`.
    pub fn add_constant(
        &mut self,
        user: NodeId,
        leaf: &str,
        value: Array<'a>,
        beside: Tensor,
    ) -> Tensor {
        // Outside every loop and branch, a constant may run at any time.
        let is_in_flow = self.upstream.of(self.body, self.functions, beside.node).is_in_flow;
        let waits = self.waits_for(is_in_flow.then_some(beside.into()), user);
        let name = format!("{}/{leaf}", self.body.name(user));
        self.body.add_like(&name, NewNode::constant(value).reading(waits), Some(user)).output(0)
    }

    /// Renames a node that is about to compute something else, so that nobody fetches it by mistake.
    pub fn repurpose(&mut self, id: NodeId, leaf: &str) {
        let name = self.body.name(id).into_owned();
        if name.rsplit('/').next() != Some(leaf) {
            let name = self.body.fresh_name(&format!("{name}/{leaf}"));
            self.body.rename(id, &name);
        }
        self.seen.forget(id);
    }

    /// Drops what is known and recorded of a node's shapes.
    pub fn forget_shapes(&mut self, id: NodeId) {
        self.shapes.places.get_mut(id.index()).into_iter().for_each(|place| *place = None);
        self.body.change(id, |_, change| change.remove(OUTPUT_SHAPES));
    }
}

/// A few bytes may list the first of any number of elements. One that is repeated takes no memory.
fn decode<'a>(body: &Body<'a>, id: NodeId) -> Option<Array<'a>> {
    const MOST_REPEATED_BYTES: usize = 64 << 20;
    let node = body.node(id);
    let is_repeated =
        node.attr("value").and_then(Attr::tensor).is_some_and(|it| it.stored_count() <= 1);
    let listed = SMALL_BYTES + 16 * (node.bytes().len() + body.held_value_size(id));
    body.constant(id, if is_repeated { listed.max(MOST_REPEATED_BYTES) } else { listed })
}

/// A vector of sizes, positions or truths.
pub(super) fn int_array<'a>(dtype: DataType, ints: &[i64]) -> Option<Array<'a>> {
    Some(match dtype {
        DataType::INT32 => {
            Array::vector(ints.iter().map(|&it| it.try_into().ok()).collect::<Option<Vec<i32>>>()?)
        }
        DataType::INT64 => Array::vector(ints.to_vec()),
        DataType::BOOL => Array::vector(ints.iter().map(|&it| it != 0).collect()),
        _ => return None,
    })
}

/// What a constant takes in the file.
pub(super) fn stored_bytes(value: &Array) -> usize {
    let value = value.repeated().unwrap_or(value);
    value.strings().map_or(value.byte_size(), |all| all.iter().map(|text| text.len() + 2).sum())
}
