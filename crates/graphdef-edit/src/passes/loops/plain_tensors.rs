//! Makes one iteration drivable from host code, which cannot hold TensorFlow's handles.
//!
//! An array or a variable that the iteration only reads becomes a plain tensor. For an array that
//! it only writes, the index and the value become outputs.

use graphdef_graph::{Edge, NodeId, Tensor};
use graphdef_ops::{Passing, passing};
use graphdef_proto::build::attr;
use graphdef_proto::{Attr, DataType, Dim, Shape};

use super::slots::{Original, Slot};
use crate::{Body, NewNode, Note, Port, Remark, Report, Side};

/// Converts the handles that allow it, and returns the ports of all slots.
pub(super) fn with_plain_tensors(body: &mut Body, original: &Original, slots: Vec<Slot>) -> Report {
    let is_flow = |slot: &&Slot| slot.is_array && slot.facts.dtype == DataType::FLOAT;
    let mut converter = Converter { body, original, slots: &slots, ports: Vec::new(), written: 0 };
    let mut unconverted = Vec::new();
    for slot in slots.iter().filter(|slot| !is_flow(slot)) {
        let is_handle = slot.is_array || slot.facts.dtype == DataType::RESOURCE;
        if !is_handle || converter.convert(slot).is_none() {
            converter.ports.extend(slot.ports(converter.body, original));
            unconverted.extend(is_handle.then_some(slot));
        }
    }
    let mut ports = converter.ports;
    // Flows order the uses of TensorArrays, so they go when the last of those does.
    if unconverted.iter().any(|slot| slot.is_array && slot.facts.dtype != DataType::VARIANT) {
        ports.extend(slots.iter().filter(is_flow).flat_map(|slot| slot.ports(body, original)));
    }
    let names = Vec::from_iter(unconverted.iter().map(|slot| body.name(slot.id).into_owned()));
    Report {
        notes: Vec::from_iter((!names.is_empty()).then_some(Note::HandleInputs { names })),
        ports,
    }
}

struct Converter<'c, 'a> {
    body: &'c mut Body<'a>,
    original: &'c Original<'c, 'c>,
    slots: &'c [Slot],
    ports: Vec<Port>,
    written: usize,
}

/// How an iteration uses a handle.
struct Uses {
    /// The identities that hand it on.
    relays: Vec<NodeId>,
    users: Vec<NodeId>,
}

fn is_read(op: &str) -> bool {
    matches!(
        op,
        "TensorArrayReadV3"
            | "TensorArrayReadV2"
            | "TensorListGetItem"
            | "ReadVariableOp"
            | "ResourceGather"
    )
}

fn is_write(op: &str) -> bool {
    matches!(op, "TensorArrayWriteV3" | "TensorArrayWriteV2" | "TensorListSetItem")
}

impl Converter<'_, '_> {
    fn uses(&self, source: NodeId) -> Uses {
        let body = &*self.body;
        let (mut uses, mut pending) =
            (Uses { relays: Vec::new(), users: Vec::new() }, vec![source]);
        while let Some(id) = pending.pop() {
            for (used, _) in body.uses(id).into_iter().filter(|(_, edge)| !edge.is_control()) {
                let op = body.op(used.node);
                // With one data input each, relays form a tree.
                if passing(op) == Some(Passing::Unchanged)
                    && body.data_inputs(used.node).count() == 1
                {
                    uses.relays.push(used.node);
                    pending.push(used.node);
                } else {
                    uses.users.push(used.node);
                }
            }
        }
        uses
    }

    /// Whether what `uses` hand on is the slot's next value, and no other's.
    fn is_carried_by(&self, slot: &Slot, uses: &Uses) -> bool {
        let is_next =
            |other: &Slot| other.carried.as_ref().is_some_and(|it| uses.relays.contains(&it.next));
        self.slots
            .iter()
            .all(|other| is_next(other) == (other.id == slot.id && slot.carried.is_some()))
    }

    /// `None` if the iteration uses the handle in any other way.
    fn convert(&mut self, slot: &Slot) -> Option<()> {
        let uses = self.uses(slot.id);
        match uses.users[..] {
            [write] if is_write(self.body.op(write)) => self.expose_write(slot, write),
            _ if !self.is_carried_by(slot, &uses) => None,
            [] => Some(()),
            ref reads if reads.iter().all(|&id| is_read(self.body.op(id))) => {
                self.feed_reads(slot, &uses)
            }
            _ => None,
        }
    }

    fn type_in(&self, id: NodeId, attrs: &[&str]) -> Option<DataType> {
        attrs.iter().find_map(|attr| self.body.node(id).attr(attr).and_then(Attr::data_type))
    }

    fn element_type(&self, user: NodeId) -> Option<DataType> {
        self.type_in(user, &["dtype", "element_dtype", "T"])
    }

    /// A node's data inputs at `slots`, and its control inputs.
    fn inputs(&self, id: NodeId, slots: std::ops::Range<usize>) -> Vec<Edge> {
        let data = self.body.data_inputs(id).take(slots.end).skip(slots.start).map(Edge::from);
        data.chain(self.body.control_inputs(id)).collect()
    }

    fn feed_reads(&mut self, slot: &Slot, uses: &Uses) -> Option<()> {
        let dtype = self.element_type(uses.users[0])?;
        let batches = |&id: &NodeId| {
            self.body.node(id).attr("batch_dims").and_then(Attr::int).is_some_and(|dims| dims != 0)
        };
        if uses.users.iter().any(batches) {
            return None;
        }
        let (shape, remark) = match self.content(slot, uses.users[0]) {
            Some(whole) => (
                self.original.inference.tensor(whole).shape.clone(),
                Some(Remark::Is(self.original.name(whole))),
            ),
            None => {
                let element = element_shape(slot);
                let stacked = element
                    .dims()
                    .filter(|_| slot.is_array)
                    .map(|dims| [Dim::UNKNOWN].iter().chain(dims).copied().collect());
                (
                    stacked.unwrap_or(element),
                    slot.source.map(|it| Remark::IsContentOf(self.original.name(it))),
                )
            }
        };
        self.body.replace(slot.id, NewNode::placeholder(dtype, &shape));
        for &relay in &uses.relays {
            self.body.replace(relay, NewNode::identity(dtype).reading(self.inputs(relay, 0..1)));
        }
        for &read in &uses.users {
            let index_type = self.type_in(read, &["Tindices"]).unwrap_or(DataType::INT32);
            let plain = match self.body.op(read) {
                "ReadVariableOp" => NewNode::identity(dtype).reading(self.inputs(read, 0..1)),
                _ => NewNode::new("Gather")
                    .with("Tparams", attr::dtype(dtype))
                    .with("Tindices", attr::dtype(index_type))
                    .reading(self.inputs(read, 0..2)),
            };
            self.body.replace(read, plain);
        }
        self.ports.push(
            Port::new(Side::Input, self.body.tensor_name(slot.id.output(0)), dtype, shape)
                .with(remark),
        );
        Some(())
    }

    /// The tensor of the original graph whose rows are all the elements of the array that `read` reads.
    fn content(&self, slot: &Slot, read: NodeId) -> Option<Tensor> {
        let Original { graph, inference, .. } = self.original;
        let origin = |tensor| graph.origin(tensor, Passing::Routed);
        // A TensorArray's content shows in its flow, which comes through another slot.
        let carrier = match self.body.op(read) {
            "TensorListGetItem" => slot,
            _ => {
                let flow = self.body.data_inputs(read).nth(2)?.node;
                let carries = |it: &&Slot| it.id == flow || self.uses(it.id).relays.contains(&flow);
                self.slots.iter().filter(|it| it.is_array).find(carries)?
            }
        };
        let filler = origin(carrier.source?).node;
        if graph.op(filler) == "TensorListFromTensor" {
            return graph.data_input(filler, 0);
        }
        let int = |id, input| inference.input(graph.data_input(id, input)).value.as_ref()?.ints();
        let is_in_order = match graph.data_input(filler, 1).map(origin)?.node {
            range if graph.op(range) == "Range" => int(range, 0)? == [0] && int(range, 2)? == [1],
            _ => int(filler, 1)?.into_iter().zip(0..).all(|(index, row)| index == row),
        };
        let is_first_write =
            graph.op(origin(graph.data_input(filler, 3)?).node).trim_end_matches(['V', '2', '3'])
                == "TensorArray";
        graph.data_input(filler, 2).filter(|_| {
            graph.op(filler).starts_with("TensorArrayScatter") && is_in_order && is_first_write
        })
    }

    fn expose_write(&mut self, slot: &Slot, write: NodeId) -> Option<()> {
        let (dtype, index) = (self.element_type(write)?, self.body.data_inputs(write).nth(1)?);
        let after = self.uses(write);
        // A list is the next state itself. Of a TensorArray only the flow is, in another slot.
        let is_list = slot.facts.dtype == DataType::VARIANT;
        if !after.users.is_empty()
            || (is_list && (slot.carried.is_none() || !self.is_carried_by(slot, &after)))
        {
            return None;
        }
        self.body.replace(write, NewNode::identity(dtype).reading(self.inputs(write, 2..3)));
        let array = slot.carried.as_ref().and_then(|it| it.result).or(slot.source);
        let name = format!("written_{}", self.written);
        self.written += 1;
        let mut output = |name: &str, source: Tensor, dtype, shape, remark: Option<Remark>| {
            let id = self.body.add(name, NewNode::identity(dtype).reading([source]), None);
            self.ports.push(
                Port::new(Side::Output, self.body.tensor_name(id.output(0)), dtype, shape)
                    .with(remark),
            );
        };
        let of_array = array.map(|array| Remark::IsElementOf(self.original.name(array)));
        output(&name, write.output(0), dtype, element_shape(slot), of_array);
        output(
            &format!("{name}_index"),
            index,
            DataType::INT32,
            Shape::scalar(),
            Some(Remark::IsElementPosition),
        );
        Some(())
    }
}

/// The shape of a variable, or of an array's elements.
fn element_shape(slot: &Slot) -> Shape {
    slot.facts.handle.as_ref().map_or(Shape::UNKNOWN, |handle| handle.element_shape())
}
