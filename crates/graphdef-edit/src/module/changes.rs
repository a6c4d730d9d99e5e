//! The ways in which a body's nodes can change.

use graphdef_graph::{Consumer, Edge, NodeId, map_ranges};
use graphdef_proto::NodeView;
use graphdef_proto::build::NodeChange;
use graphdef_proto::wire::{self, Rope};
use graphdef_tensor::Array;

use super::body::{Presence, VALUE, Value, serialized_value};
use super::encodings::Span;
use super::{Body, NewNode};

/// A longer `value` is not copied when another attr of its node changes.
const LONGEST_COPIED_VALUE: usize = 256;
/// The bytes that a change adds to a node, such as its recorded shapes.
const TYPICAL_GROWTH: usize = 48;

impl<'a> Body<'a> {
    /// `wanted`, or else with a number after it, so that no node has or had that name.
    pub fn fresh_name(&mut self, wanted: &str) -> String {
        self.names.fresh(&self.stored, wanted)
    }

    /// Adds a node under a name that none has, to be written before another or else at the end.
    pub fn add(&mut self, name: &str, node: NewNode<'a>, before: Option<NodeId>) -> NodeId {
        let id = self.add_empty(name, before);
        self.fill(id, node);
        id
    }

    /// [`Body::add`] under a [`Body::fresh_name`].
    pub fn add_like(&mut self, wanted: &str, node: NewNode<'a>, before: Option<NodeId>) -> NodeId {
        let name = self.fresh_name(wanted);
        self.add(&name, node, before)
    }

    /// Adds a copy of another body's node, with these inputs. Its weights stay where they are.
    pub(crate) fn add_copy(
        &mut self,
        name: &str,
        (from, original): (&Body, NodeId),
        inputs: impl IntoIterator<Item = Edge>,
        before: Option<NodeId>,
    ) -> NodeId {
        let id = self.add_empty(name, before);
        let span = self.encodings.keep(from.node(original).bytes());
        self.encodings.assign(id.index(), span);
        let value = from.values.get(&original).map(|value| match value {
            &Value::Serialized(span) => {
                Value::Serialized(self.encodings.keep(from.encodings.bytes(span)))
            }
            Value::Computed(array) => Value::Computed(array.clone().into_owned()),
        });
        self.values.extend(value.map(|value| (id, value)));
        if let Some(function) = from.stored.function()
            && graphdef_ops::is_constant(from.op(original))
        {
            self.copied_constants.insert(id, (function.name().to_owned(), original));
        }
        self.wiring.set_all(id, inputs);
        id
    }

    /// Adds a copy of one of this body's nodes, with these inputs. Its weights are shared.
    pub(crate) fn add_twin(
        &mut self,
        name: &str,
        original: NodeId,
        inputs: impl IntoIterator<Item = Edge>,
        before: Option<NodeId>,
    ) -> NodeId {
        let id = self.add_empty(name, before);
        let span = self.encodings.of_node(original.index());
        let span = span.unwrap_or_else(|| self.encodings.keep(self.stored.node(original).bytes()));
        self.encodings.assign(id.index(), span);
        self.values.extend(self.values.get(&original).cloned().map(|value| (id, value)));
        self.wiring.set_all(id, inputs);
        id
    }

    /// An id that stands for no node, for edges that are about to go.
    pub(crate) fn add_removed(&mut self) -> NodeId {
        self.add_absent(Presence::Removed, "")
    }

    fn add_empty(&mut self, name: &str, before: Option<NodeId>) -> NodeId {
        let id = self.add_absent(Presence::Present, name);
        self.placed.entry(before).or_default().push(id);
        self.is_touched = true;
        id
    }

    pub(super) fn add_absent(&mut self, presence: Presence, name: &str) -> NodeId {
        let id = NodeId::at(self.id_count());
        self.presence.push(presence);
        self.names.give(id, name);
        self.wiring.set_all(id, []);
        id
    }

    /// Gives a node another op, attrs and inputs. Its name, its device and its users stay.
    pub fn replace(&mut self, id: NodeId, node: NewNode<'a>) {
        self.mark(id, Presence::Replaced);
        self.fill(id, node);
    }

    fn fill(&mut self, id: NodeId, node: NewNode<'a>) {
        let (mut change, mut encoded) = (NodeChange::default(), Rope::default());
        (change.op, change.drops_attrs) = (Some(node.op.into()), true);
        change.device = node.runs_anywhere.then_some("".into());
        node.attrs.into_iter().for_each(|(name, value)| change.set(name, value));
        self.values.remove(&id);
        if let Some(value) = node.value {
            change.set(VALUE, Vec::new());
            self.values.insert(id, Value::Computed(value));
        }
        change.write(self.node(id), &mut encoded);
        let span = self.encodings.append(&encoded.into_vec().into());
        self.encodings.assign(id.index(), span);
        self.wiring.set_all(id, node.inputs);
    }

    /// Gives a Const another tensor of the same type. Its other attrs stay.
    pub fn set_value(&mut self, id: NodeId, value: Array<'a>) {
        self.change(id, |_, change| change.set(VALUE, Vec::new()));
        self.values.insert(id, Value::Computed(value));
    }

    /// Control edges from the node go with it. Nothing may read its outputs any more.
    pub fn remove(&mut self, id: NodeId) {
        self.mark(id, Presence::Removed);
    }

    /// Removes every node that does not pass `test`, except a function's arguments.
    pub fn retain(&mut self, test: impl Fn(NodeId) -> bool) {
        for id in (0..self.id_count()).map(NodeId::at) {
            if self.contains(id) && !test(id) && !self.is_argument(id) {
                self.remove(id);
            }
        }
    }

    /// Removes every node, and frees all names.
    pub(crate) fn clear(&mut self) {
        self.retain(|_| false);
        // No name begins with this, so the stored ones are out of the way.
        self.names.add_prefix("^");
    }

    fn mark(&mut self, id: NodeId, presence: Presence) {
        self.presence[id.index()] = presence;
        (self.is_touched, self.has_moved_nodes) = (true, true);
    }

    /// The name must be one that no node has.
    pub fn rename(&mut self, id: NodeId, name: &str) {
        self.names.give(id, name);
        (self.is_touched, self.has_moved_nodes) = (true, true);
    }

    pub(crate) fn add_prefix(&mut self, prefix: &str) {
        self.names.add_prefix(prefix);
        (self.is_touched, self.has_moved_nodes) = (true, true);
    }

    /// Replaces all the node's inputs. Data comes before control.
    pub fn set_inputs(&mut self, id: NodeId, inputs: impl IntoIterator<Item = Edge>) {
        self.wiring.set_all(id, inputs);
        self.is_touched = true;
    }

    /// Replaces one input of a node, or appends it if the slot is the first free one.
    pub fn set_input(&mut self, used: Consumer, edge: Edge) {
        self.wiring.set(&self.stored, used, edge);
        self.is_touched = true;
    }

    /// Makes a node wait for another.
    pub fn add_control_input(&mut self, node: NodeId, source: NodeId) {
        self.set_input(Consumer { node, slot: self.edges(node).len() as u32 }, source.control());
    }

    /// Gives each edge that leaves a node the one that `new` gives for it, if any.
    pub fn redirect(&mut self, id: NodeId, new: impl Fn(Edge) -> Option<Edge>) {
        for (used, edge) in self.uses(id) {
            new(edge).into_iter().for_each(|edge| self.set_input(used, edge));
        }
    }

    /// Changes the op's name, the device or attrs of one node.
    pub fn change(
        &mut self,
        id: NodeId,
        change: impl for<'n> FnOnce(NodeView<'n>, &mut NodeChange<'n, 'n>),
    ) {
        let mut batch = Batch::default();
        batch.add(self, id, change);
        self.commit(batch);
    }

    /// [`Body::change`] for every node, on all cores.
    pub fn change_all(
        &mut self,
        change: impl for<'n> Fn(NodeId, NodeView<'n>, &mut NodeChange<'n, 'n>) + Sync,
    ) {
        const SAMPLE: usize = 4;
        let batches = map_ranges(self.id_count(), |range| {
            let size = |index| {
                self.node(NodeId::at(index)).bytes().len().min(LONGEST_COPIED_VALUE)
                    + TYPICAL_GROWTH
            };
            let mut batch = Batch::default();
            for id in range
                .clone()
                .map(NodeId::at)
                .filter(|&id| self.contains(id) && !self.is_argument(id))
            {
                self.stored.read_ahead(id);
                batch.add(self, id, |node, changes| change(id, node, changes));
                // Where the first nodes all change, the others will too, and growing copies them.
                if batch.nodes.len() == SAMPLE && id.index() + 1 == range.start + SAMPLE {
                    batch.buffer.reserve_exact(range.clone().skip(SAMPLE).map(size).sum());
                }
            }
            batch
        });
        batches.into_iter().for_each(|batch| self.commit(batch));
    }

    fn commit(&mut self, batch: Batch) {
        if batch.nodes.is_empty() {
            return;
        }
        self.is_touched = true;
        let first = match batch.nodes.len() {
            1 => self.encodings.append(&batch.buffer.into()),
            _ => Span { buffer: self.encodings.adopt(batch.buffer), start: 0, len: 0 },
        };
        for (id, span) in batch.nodes {
            let span = Span { buffer: first.buffer, start: first.start + span.start, ..span };
            self.encodings.assign(id.index(), span);
        }
        for (id, value) in batch.values {
            match value {
                Some(span) => self.values.insert(id, Value::Serialized(span)),
                None => self.values.remove(&id),
            };
        }
    }
}

/// Changed nodes, each after the header that it has in the output so that a run of them is one slice.
#[derive(Default)]
struct Batch {
    scratch: Vec<u8>,
    buffer: Vec<u8>,
    nodes: Vec<(NodeId, Span)>,
    /// The values that are held apart from now on, or no longer.
    values: Vec<(NodeId, Option<Span>)>,
}

impl Batch {
    #[inline]
    fn add(
        &mut self,
        body: &Body,
        id: NodeId,
        fill: impl for<'n> FnOnce(NodeView<'n>, &mut NodeChange<'n, 'n>),
    ) {
        let (node, mut change) = (body.node(id), NodeChange::default());
        fill(node, &mut change);
        if change.is_empty() {
            return;
        }
        if !change.keeps(VALUE) {
            self.values.push((id, None));
        } else if node.bytes().len() > LONGEST_COPIED_VALUE
            && let Some(value) = serialized_value(node).filter(|it| it.len() > LONGEST_COPIED_VALUE)
            && let Some(span) = body.encodings.locate(value)
        {
            change.set(VALUE, Vec::new());
            self.values.push((id, Some(span)));
        }
        let mut encoded = Rope::from(std::mem::take(&mut self.scratch));
        change.write(node, &mut encoded);

        wire::put_header(&mut self.buffer, body.node_field(), encoded.len());
        let span = Span { buffer: 0, start: self.buffer.len() as u32, len: encoded.len() as u32 };
        encoded.slices().for_each(|slice| self.buffer.extend_from_slice(slice));
        self.nodes.push((id, span));
        encoded.clear();
        self.scratch = encoded.into_vec();
    }
}
