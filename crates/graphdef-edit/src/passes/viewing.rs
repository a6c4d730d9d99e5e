//! A graph as a viewer wants it: with shapes and without weights.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use graphdef_proto::attr_names::OMITTED_ATTRS;
use graphdef_proto::build::{NodeChange, attr};
use graphdef_proto::{Attr, NodeView};

use super::attrs::record_shapes;
use crate::{Body, Module};

/// TensorBoard's own bound on the attr values that it sends to a browser.
pub const LARGEST_VIEWED_ATTR: usize = 1024;

/// The attr values that were left out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Omitted {
    /// How many there were.
    pub values: u64,
    /// Their size in all.
    pub bytes: u64,
}

/// Leaves out large attr values, in function bodies too, and lists them as TensorBoard does. The
/// result is no model any more, so it is written with [`Module::write_unchecked`].
pub fn prepare_for_viewing(module: &mut Module, adds_shapes: bool) -> Omitted {
    if adds_shapes {
        record_shapes(module, LARGEST_VIEWED_ATTR);
    }
    let (values, bytes) = (AtomicU64::new(0), AtomicU64::new(0));
    let omit_in = |body: &mut Body| {
        let held = body.held_value_sizes();
        body.change_all(|id, node, change| {
            let held = held.get(&id).copied().unwrap_or(0);
            if node.bytes().len() + held > LARGEST_VIEWED_ATTR {
                for size in omit(node, held, change) {
                    values.fetch_add(1, Relaxed);
                    bytes.fetch_add(size as u64, Relaxed);
                }
            }
        });
    };
    omit_in(&mut module.main);
    for id in module.functions.ids() {
        let is_large = |node: NodeView| node.bytes().len() > LARGEST_VIEWED_ATTR;
        if module.functions.view(id).nodes().any(is_large) {
            omit_in(module.functions.body_mut(id));
        }
    }
    Omitted { values: values.into_inner(), bytes: bytes.into_inner() }
}

/// Returns the sizes of what it leaves out. `held` is that of a `value` that is not in `node`.
fn omit<'n>(node: NodeView<'n>, held: usize, change: &mut NodeChange<'n, 'n>) -> Vec<usize> {
    let listed = node.attr(OMITTED_ATTRS).and_then(Attr::list).unwrap_or_default();
    let mut names: Vec<Vec<u8>> = listed.strings().map(<[u8]>::to_vec).collect();
    let mut sizes = Vec::new();
    for (name, value) in node.serialized_attrs() {
        let size = value.len() + if name == "value" { held } else { 0 };
        if size > LARGEST_VIEWED_ATTR && name != OMITTED_ATTRS {
            change.remove(name);
            names.push(name.into());
            sizes.push(size);
        }
    }
    if !sizes.is_empty() {
        change.set(OMITTED_ATTRS, attr::strings(names));
    }
    sizes
}
