//! Makes one iteration drivable from host code, which cannot hold TensorFlow's handles.
//!
//! An array or a variable that the iteration only reads becomes a plain tensor. For an array that
//! it only writes, the index and the value become outputs.

use graphdef_graph::{Edge, Graph, NodeId, NodeSet, Tensor};
use graphdef_proto::{Attr, DataType, Dim, GraphView, Shape};

use super::body::{Slot, condition_port};
use crate::Port;
use crate::writing::{Patch, Rewrite, values};

/// The finished iteration, without the nodes that its outputs do not need, and its ports.
pub(super) fn with_dense_arrays(
    bytes: &[u8],
    slots: Vec<Slot>,
    notes: &mut Vec<String>,
) -> (Vec<u8>, Vec<Port>) {
    let graph = Graph::new(GraphView::new(bytes));
    let mut converter = Converter {
        graph: &graph,
        rewrite: Rewrite::keeping_all(&graph),
        ports: vec![condition_port()],
        written: 0,
    };
    let (flows, handles): (Vec<Slot>, Vec<Slot>) =
        slots.into_iter().partition(|slot| slot.is_array && slot.facts.dtype == DataType::FLOAT);
    let mut unconverted = Vec::new();
    for slot in handles {
        let is_handle = slot.is_array || slot.facts.dtype == DataType::RESOURCE;
        if !is_handle || converter.convert(&slot).is_none() {
            converter.ports.extend(slot.ports());
            unconverted.extend(is_handle.then_some(slot));
        }
    }
    // Flows order the uses of TensorArrays, so they go when the last of those does.
    if unconverted.iter().any(|slot| slot.is_array) {
        converter.ports.extend(flows.iter().flat_map(Slot::ports));
    }
    if !unconverted.is_empty() {
        let names: Vec<&str> = unconverted.iter().map(|slot| slot.name.as_str()).collect();
        notes.push(format!(
            "Session.run cannot feed the handles {}; connect them with input_map",
            names.join(", ")
        ));
    }

    let converted = converter.rewrite.write().to_vec();
    let graph = Graph::new(GraphView::new(&converted));
    let kept = graph
        .upstream(converter.ports.iter().filter_map(|port| graph.resolve(&port.tensor).source()));
    converter.ports.sort_by_key(|port| !port.is_input);
    (Rewrite::keeping(&graph, kept).write_pruned().to_vec(), converter.ports)
}

struct Converter<'g, 'a> {
    graph: &'g Graph<'a>,
    rewrite: Rewrite<'g, 'a>,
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
        let graph = self.graph;
        let readers = |id| {
            graph
                .consumers(id)
                .iter()
                .filter(|&&consumer| !graph.edge_of(consumer).is_control())
                .map(|consumer| consumer.node)
        };
        let mut relays = NodeSet::empty(graph);
        relays.grow([source], |id| readers(id).filter(|&id| graph.op(id) == "Identity"));
        let users = relays.iter().flat_map(readers).filter(|&id| !relays.contains(id)).collect();
        Uses { relays: relays.iter().filter(|&id| id != source).collect(), users }
    }

    /// `None` if the iteration uses the handle in any other way.
    fn convert(&mut self, slot: &Slot) -> Option<()> {
        let graph = self.graph;
        let placeholder = graph.find(&slot.name)?;
        let uses = self.uses(placeholder);
        match uses.users[..] {
            [] => Some(()),
            [write] if is_write(graph.op(write)) => self.expose_write(slot, write),
            ref reads if slot.next.is_none() && reads.iter().all(|&id| is_read(graph.op(id))) => {
                self.feed_reads(slot, placeholder, &uses)
            }
            _ => None,
        }
    }

    fn element_type(&self, user: NodeId) -> Option<DataType> {
        ["dtype", "element_dtype", "T"]
            .into_iter()
            .find_map(|attr| self.graph.node(user).attr(attr).and_then(Attr::data_type))
    }

    /// A node's data inputs at `slots`, and its control inputs.
    fn inputs(&self, id: NodeId, slots: std::ops::Range<usize>) -> Vec<String> {
        let edges = self
            .graph
            .edges(id)
            .iter()
            .enumerate()
            .filter(|(slot, edge)| slots.contains(slot) || edge.is_control());
        edges.filter_map(|(_, &edge)| self.rewrite.input(edge)).collect()
    }

    fn feed_reads(&mut self, slot: &Slot, placeholder: NodeId, uses: &Uses) -> Option<()> {
        let graph = self.graph;
        let dtype = self.element_type(uses.users[0])?;
        let batches = |&id: &NodeId| {
            graph.node(id).attr("batch_dims").and_then(Attr::int).is_some_and(|dims| dims != 0)
        };
        if uses.users.iter().any(batches) {
            return None;
        }
        let shape = match element_shape(slot).dims() {
            Some(dims) if slot.is_array => [Dim::UNKNOWN].iter().chain(dims).copied().collect(),
            _ => element_shape(slot),
        };
        self.rewrite.patch(placeholder, Patch::placeholder(dtype, shape.clone()));
        for &relay in &uses.relays {
            self.rewrite.patch(relay, Patch::identity(dtype));
        }
        for &read in &uses.users {
            let index_type = graph
                .node(read)
                .attr("Tindices")
                .and_then(Attr::data_type)
                .unwrap_or(DataType::INT32);
            let patch = match graph.op(read) {
                "ReadVariableOp" => Patch::identity(dtype),
                _ => Patch::to_op("Gather")
                    .with("Tparams", values::dtype(dtype))
                    .with("Tindices", values::dtype(index_type))
                    .with_inputs(self.inputs(read, 0..2)),
            };
            self.rewrite.patch(read, patch);
        }
        let origin = slot.source.as_ref().map(|source| format!("is the content of {source}"));
        self.ports.push(Port::new(format!("{}:0", slot.name), true, dtype, shape, origin));
        Some(())
    }

    fn expose_write(&mut self, slot: &Slot, write: NodeId) -> Option<()> {
        let (graph, dtype) = (self.graph, self.element_type(write)?);
        let index: Tensor = graph.data_input(write, 1)?;
        if !self.uses(write).users.is_empty() {
            return None;
        }
        let name = format!("written_{}", self.written);
        self.written += 1;
        self.rewrite.patch(write, Patch::identity(dtype).with_inputs(self.inputs(write, 2..3)));
        let target =
            slot.next.as_ref().and_then(|(_, result)| result.as_ref()).or(slot.source.as_ref());
        let outputs = [
            (
                name.clone(),
                write.output(0),
                dtype,
                element_shape(slot),
                target.map(|array| format!("is an element of {array}")),
            ),
            (
                format!("{name}_index"),
                index,
                DataType::INT32,
                Shape::scalar(),
                Some("is that element's position".into()),
            ),
        ];
        for (name, source, dtype, shape, origin) in outputs {
            self.rewrite.add(
                None,
                Patch::identity(dtype)
                    .named(&name)
                    .with_inputs(self.rewrite.input(Edge::from(source))),
            );
            self.ports.push(Port::new(format!("{name}:0"), false, dtype, shape, origin));
        }
        Some(())
    }
}

/// The shape of a variable, or of an array's elements.
fn element_shape(slot: &Slot) -> Shape {
    slot.facts.handle.as_ref().map_or(Shape::UNKNOWN, |handle| handle.element_shape())
}
