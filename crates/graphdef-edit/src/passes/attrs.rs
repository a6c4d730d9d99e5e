//! Edits that treat each node alone.

use graphdef_graph::NodeId;
use graphdef_infer::{Inference, Options, infer};
use graphdef_ops::Release;
use graphdef_proto::attr_names::OUTPUT_SHAPES;
use graphdef_proto::build::{NodeChange, attr};
use graphdef_proto::{Attr, NodeView};

use crate::Module;

/// Ops and attrs that an older release has without a default.
const ONCE_REQUIRED: [(&str, &str); 3] = [
    ("RaggedTensorFromVariant", "Tsplits"),
    ("RaggedTensorToVariant", "Tsplits"),
    ("XlaCallModule", "dim_args_spec"),
];

/// Changes the nodes of the top level and of every function.
pub(super) fn change_everywhere(
    module: &mut Module,
    change: impl for<'n> Fn(NodeView<'n>, &mut NodeChange<'n, 'n>) + Sync,
) {
    module.main.change_all(|_, node, changes| change(node, changes));
    change_in_functions(module, change);
}

/// A function that has nothing to change is not indexed.
pub(super) fn change_in_functions(
    module: &mut Module,
    change: impl for<'n> Fn(NodeView<'n>, &mut NodeChange<'n, 'n>) + Sync,
) {
    for id in module.functions.ids() {
        let would_change = |node| {
            let mut changes = NodeChange::default();
            change(node, &mut changes);
            !changes.is_empty()
        };
        if module.functions.nodes(id).into_iter().any(would_change) {
            module.functions.body_mut(id).change_all(|_, node, changes| change(node, changes));
        }
    }
}

/// In function bodies too, since an older runtime refuses a new attr anywhere.
pub(super) fn strip_default_attrs(module: &mut Module) {
    change_everywhere(module, |node, change| {
        let attrs =
            graphdef_ops::lookup(node.op()).into_iter().flat_map(|op| op.definition().attrs());
        for attr in attrs.filter(|attr| !ONCE_REQUIRED.contains(&(node.op(), attr.name()))) {
            if attr.default_value().is_some_and(|default| node.attr(attr.name()) == Some(default)) {
                change.remove(attr.name());
            }
        }
    });
}

/// What `import_graph_def` does to its argument, which spares function bodies.
pub(super) fn add_default_attrs(module: &mut Module) {
    module.main.change_all(|_, node, change| {
        let op = graphdef_ops::lookup(node.op()).filter(|op| op.is_in(Release::LATEST));
        for attr in op.into_iter().flat_map(|op| op.definition().attrs()) {
            if let Some(default) = attr.default_bytes()
                && matches!(node.attr(attr.name()), None | Some(Attr::Empty))
            {
                change.set(attr.name(), default);
            }
        }
    });
}

/// In function bodies too.
pub(super) fn clear_devices(module: &mut Module) {
    change_everywhere(module, |node, change| {
        change.device = (!node.device().is_empty()).then_some("".into())
    });
}

/// Records the inferred shapes of the top-level nodes in `_output_shapes`.
pub fn add_shapes(module: &mut Module) {
    record_shapes(module, usize::MAX);
}

/// Leaves out the records of more than `most_bytes`.
pub(super) fn record_shapes(module: &mut Module, most_bytes: usize) {
    let inference = infer(&module.outline().graph(), &Options::default());
    module.main.change_all(|id, _, change| {
        if let Some(shapes) = output_shapes(id, &inference).filter(|it| it.len() <= most_bytes) {
            change.set(OUTPUT_SHAPES, shapes);
        }
    });
}

/// `None` if the node has no outputs, or nobody knows how many.
fn output_shapes(id: NodeId, inference: &Inference) -> Option<Vec<u8>> {
    let outputs = inference.outputs(id);
    let are_all = !outputs.is_empty() && inference.output_count(id) == Some(outputs.len());
    are_all.then(|| attr::shapes(outputs.iter().map(|output| &output.shape)))
}
