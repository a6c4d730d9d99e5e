//! A graph as a viewer wants it: with shapes and without weights.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use graphdef_graph::{Graph, NodeId};
use graphdef_infer::Inference;
use graphdef_proto::attr_names::{OMITTED_ATTRS, OUTPUT_SHAPES};
use graphdef_proto::wire::{self, Rope};
use graphdef_proto::{Attr, NodeView};

use crate::writing::{Patch, patch_nodes, values};

/// TensorBoard's own bound on the attr values that it sends to a browser.
pub const LARGEST_VIEWED_ATTR: usize = 1024;

/// The attr values that were left out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Omitted {
    pub values: u64,
    pub bytes: u64,
}

/// The graph with the shapes of `inference`, if any. Unless it `keeps_weights`, large attr values
/// are left out, in function bodies too, and listed as TensorBoard lists them.
pub fn for_viewing<'a>(
    graph: &Graph<'a>,
    inference: Option<&Inference>,
    keeps_weights: bool,
) -> (Rope<'a>, Omitted) {
    let (values, bytes) = (AtomicU64::new(0), AtomicU64::new(0));
    let written = patch_nodes(graph, |id, node| {
        let mut patch = Patch::default();
        let shapes = id.zip(inference).and_then(|(id, inference)| output_shapes(id, inference));
        if let Some(shapes) =
            shapes.filter(|shapes| keeps_weights || shapes.len() <= LARGEST_VIEWED_ATTR)
        {
            patch.set(OUTPUT_SHAPES, shapes);
        }
        if !keeps_weights && node.bytes().len() > LARGEST_VIEWED_ATTR {
            let omitted = omit_large_attrs(node, &mut patch);
            values.fetch_add(omitted.values, Relaxed);
            bytes.fetch_add(omitted.bytes, Relaxed);
        }
        patch
    });
    (written, Omitted { values: values.into_inner(), bytes: bytes.into_inner() })
}

/// The value for [`OUTPUT_SHAPES`], unless the node has no outputs or nobody knows how many.
pub(crate) fn output_shapes(id: NodeId, inference: &Inference) -> Option<Vec<u8>> {
    let outputs = inference.outputs(id);
    let are_all = !outputs.is_empty() && inference.output_count(id) == Some(outputs.len());
    are_all.then(|| values::shapes(outputs.iter().map(|output| &output.shape)))
}

fn omit_large_attrs<'a>(node: NodeView<'a>, patch: &mut Patch<'a>) -> Omitted {
    let mut omitted = Omitted::default();
    let listed = node.attr(OMITTED_ATTRS).and_then(Attr::list).unwrap_or_default();
    let mut names: Vec<Vec<u8>> = listed.strings().map(<[u8]>::to_vec).collect();
    for entry in wire::all_bytes(node.bytes(), NodeView::ATTR) {
        let (name, size) = (wire::string(entry, 1), wire::bytes(entry, 2).map_or(0, <[u8]>::len));
        if size > LARGEST_VIEWED_ATTR && name != OMITTED_ATTRS {
            patch.remove(name);
            names.push(name.into());
            omitted = Omitted { values: omitted.values + 1, bytes: omitted.bytes + size as u64 };
        }
    }
    if omitted.values > 0 {
        patch.set(OMITTED_ATTRS, values::strings(names));
    }
    omitted
}
