//! Keeps weights out of the way while a graph is edited.
//!
//! Each step of an edit writes a whole graph, which is then indexed and checked. With the large
//! tensors parked, those graphs are small, and the weights are copied only to the final output.

use std::borrow::Cow;
use std::sync::Mutex;

use graphdef_graph::Graph;
use graphdef_proto::wire::{self, Rope};
use graphdef_proto::{Attr, GraphView, NodeView, TensorView};

use crate::writing::{Patch, patch_nodes};

/// Above the size of any constant that inference reads.
const PARKED_FROM: usize = 20 << 10;

/// The largest field number. In a parked tensor it holds the position of the real one.
const TICKET: u32 = (1 << 29) - 1;

const VALUE: &str = "value";
const TENSOR_MEMBER: u32 = 8;

/// The `value` entries that were taken out of a graph.
pub(crate) struct Parked<'a> {
    entries: Vec<&'a [u8]>,
}

fn value_of(node: NodeView<'_>) -> Option<TensorView<'_>> {
    node.attr(VALUE).and_then(Attr::tensor)
}

impl<'a> Parked<'a> {
    /// The graph with only the type and shape of each large tensor.
    pub fn take_from(view: GraphView<'a>) -> (Cow<'a, [u8]>, Parked<'a>) {
        if view.all_nodes().all(|node| node.bytes().len() < PARKED_FROM) {
            return (view.bytes().into(), Parked { entries: Vec::new() });
        }
        let entries = Mutex::new(Vec::new());
        let light = patch_nodes(&Graph::new(view), |_, node| {
            let mut patch = Patch::default();
            // A tensor that has the field already is parked too, so that no ticket is ever false.
            let parks = |tensor: &TensorView| {
                tensor.bytes().len() >= PARKED_FROM || wire::varint(tensor.bytes(), TICKET) > 0
            };
            if let Some(tensor) = value_of(node).filter(parks) {
                let mut entries = entries.lock().expect("no holder of the lock panics");
                entries.extend(
                    wire::all_bytes(node.bytes(), NodeView::ATTR)
                        .find(|entry| wire::string(entry, 1) == VALUE),
                );
                patch.set(VALUE, stub(tensor, entries.len()));
            }
            patch
        });
        (
            light.to_vec().into(),
            Parked { entries: entries.into_inner().expect("no holder of the lock panics") },
        )
    }

    /// `light` with the real tensors back in.
    pub fn restore<'b>(&'b self, light: &'b [u8]) -> Rope<'b> {
        if self.entries.is_empty() {
            return light.into();
        }
        patch_nodes(&Graph::new(GraphView::new(light)), |_, node| {
            let mut patch = Patch::default();
            let ticket = value_of(node).map_or(0, |tensor| wire::varint(tensor.bytes(), TICKET));
            if let Some(entry) =
                ticket.checked_sub(1).and_then(|position| self.entries.get(position as usize))
            {
                patch.restore(VALUE, entry);
            }
            patch
        })
    }
}

fn stub(tensor: TensorView, ticket: usize) -> Vec<u8> {
    let (mut stub, mut value) = (Vec::new(), Vec::new());
    wire::put_varint_field(&mut stub, 1, tensor.dtype().0 as u64);
    wire::put_bytes(&mut stub, 2, tensor.shape().bytes());
    wire::put_varint_field(&mut stub, TICKET, ticket as u64);
    wire::put_bytes(&mut value, TENSOR_MEMBER, &stub);
    value
}
