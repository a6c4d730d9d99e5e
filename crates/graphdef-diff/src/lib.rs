//! What changed between two graphs.
//!
//! Nodes and functions are matched by name and compared by meaning. Their order, the order of maps
//! and control inputs, `x` against `x:0`, an explicit default attr and another encoding of the same
//! tensor are not differences.
//!
//! ```
//! use graphdef_diff::{Options, Side, Verdict, diff};
//! use graphdef_graph::Graph;
//! use graphdef_proto::GraphView;
//!
//! let old = Graph::new(GraphView::new(b"\x0a\x09\x0a\x01x\x12\x04NoOp"));
//! let new = Graph::new(GraphView::new(b""));
//! let side = |graph| Side { graph, meta_graph: None };
//! let changes = diff(side(&old), side(&new), &Options::default());
//! assert_eq!((changes[0].verdict, changes[0].name.as_str()), (Verdict::Removed, "x"));
//! ```

mod change;
mod functions;
mod interface;
mod nodes;
mod weights;

use graphdef_graph::Graph;
use graphdef_proto::MetaGraphView;

pub use change::{Change, Detail, Subject, Verdict};
pub use weights::WeightChange;

/// One of the two graphs, with what holds it.
#[derive(Clone, Copy)]
pub struct Side<'s, 'a> {
    pub graph: &'s Graph<'a>,
    pub meta_graph: Option<MetaGraphView<'a>>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// Compare weights by type and shape only. Small integer, bool and string constants are
    /// settings, such as axes, and still count.
    pub ignore_weights: bool,
    /// Floating-point elements that differ by no more than this are equal.
    pub tolerance: f64,
}

/// All changes: those of inputs and outputs first, then nodes, then functions.
pub fn diff<'a>(old: Side<'_, 'a>, new: Side<'_, 'a>, options: &Options) -> Vec<Change<'a>> {
    let mut inner = nodes::compare(old.graph, new.graph, options);
    inner.extend(functions::compare(old.graph, new.graph, options));
    let only_values =
        inner.iter().all(|change| matches!(change.details[..], [Detail::Weights { .. }]));
    let mut changes = interface::compare(old, new, only_values);
    changes.extend(inner);
    changes
}
