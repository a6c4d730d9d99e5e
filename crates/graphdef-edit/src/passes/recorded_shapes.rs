//! Drops the shapes that a graph records, where an edit has made them stale.

use graphdef_graph::NodeId;
use graphdef_ops::{is_branching, is_while};
use graphdef_proto::attr_names::OUTPUT_SHAPES;
use graphdef_proto::build::{NodeChange, attr};
use graphdef_proto::{Attr, NodeView, Shape};

use super::unused_functions::needed_functions;
use crate::Module;

const DECLARED_SHAPES: &str = "output_shapes";

/// What became of the shapes after some nodes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Shapes {
    /// What was unknown may be known now.
    Narrowed,
    /// What was known may be false now.
    Changed,
}

/// Drops what is recorded at `roots` and after them; if it is false, in their functions too.
pub(super) fn forget_downstream(module: &mut Module, roots: Vec<NodeId>, shapes: Shapes) {
    if roots.is_empty() {
        return;
    }
    let affected = module.main.downstream(roots);
    module.main.change_all(|id, node, change| {
        if affected.contains(id) {
            forget(node, shapes, change);
        }
    });
    if shapes == Shapes::Changed {
        for id in needed_functions(module, affected.iter(), Vec::new()) {
            module.functions[id].forgets_shapes = true;
            module
                .functions
                .body_mut(id)
                .change_all(|_, node, change| forget(node, shapes, change));
        }
    }
}

pub(super) fn forget(node: NodeView, shapes: Shapes, change: &mut NodeChange) {
    if node.attr(OUTPUT_SHAPES).is_some() {
        change.remove(OUTPUT_SHAPES);
    }
    if shapes == Shapes::Narrowed {
        return;
    }
    if is_branching(node.op()) {
        change.set(DECLARED_SHAPES, attr::shapes([]));
    } else if is_while(node.op()) {
        // Given no shapes, TensorFlow would take those that enter the loop for those that leave it.
        let count = node.attr("T").and_then(Attr::list).map_or(0, |types| types.types().count());
        change.set(DECLARED_SHAPES, attr::shapes(&vec![Shape::UNKNOWN; count]));
    }
}
