//! Edits that treat each node alone.

use graphdef_graph::Graph;
use graphdef_infer::{Options, infer};
use graphdef_ops::Release;
use graphdef_proto::Attr;
use graphdef_proto::attr_names::OUTPUT_SHAPES;
use graphdef_proto::wire::Rope;

use crate::viewing::output_shapes;
use crate::writing::{Patch, patch_nodes};

/// Ops and attrs that an older release has without a default.
const ONCE_REQUIRED: [(&str, &str); 3] = [
    ("RaggedTensorFromVariant", "Tsplits"),
    ("RaggedTensorToVariant", "Tsplits"),
    ("XlaCallModule", "dim_args_spec"),
];

/// In function bodies too, since an older runtime refuses a new attr anywhere.
pub(super) fn strip_defaults<'a>(graph: &Graph<'a>) -> Rope<'a> {
    patch_nodes(graph, |_, node| {
        let mut patch = Patch::default();
        let attrs =
            graphdef_ops::lookup(node.op()).into_iter().flat_map(|op| op.definition().attrs());
        for attr in attrs.filter(|attr| !ONCE_REQUIRED.contains(&(node.op(), attr.name()))) {
            if attr.default_value().is_some_and(|default| node.attr(attr.name()) == Some(default)) {
                patch.remove(attr.name());
            }
        }
        patch
    })
}

/// What `import_graph_def` does to its argument, which spares function bodies.
pub(super) fn add_defaults<'a>(graph: &Graph<'a>) -> Rope<'a> {
    patch_nodes(graph, |id, node| {
        let mut patch = Patch::default();
        let op =
            id.and_then(|_| graphdef_ops::lookup(node.op())).filter(|op| op.is_in(Release::LATEST));
        for attr in op.into_iter().flat_map(|op| op.definition().attrs()) {
            if let (None | Some(Attr::Empty), Some(default)) =
                (node.attr(attr.name()), attr.default_bytes())
            {
                patch.set(attr.name(), default);
            }
        }
        patch
    })
}

pub(super) fn clear_devices<'a>(graph: &Graph<'a>) -> Rope<'a> {
    patch_nodes(graph, |_, node| {
        let mut patch = Patch::default();
        patch.drops_device = !node.device().is_empty();
        patch
    })
}

pub(super) fn add_shapes<'a>(graph: &Graph<'a>) -> Rope<'a> {
    let inference = infer(graph, &Options::default());
    patch_nodes(graph, |id, _| {
        let shapes = id.and_then(|id| output_shapes(id, &inference));
        shapes.map_or_else(Patch::default, |shapes| Patch::default().with(OUTPUT_SHAPES, shapes))
    })
}
