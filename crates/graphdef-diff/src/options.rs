//! What is compared, and what counts as equal.

use graphdef_graph::Graph;
use graphdef_proto::MetaGraphView;

use crate::renames::Renames;

/// One of the two graphs, with what holds it.
#[derive(Clone, Copy)]
pub struct Side<'s, 'a> {
    /// The graph.
    pub graph: &'s Graph<'a>,
    /// `None` for a bare GraphDef.
    pub meta_graph: Option<MetaGraphView<'a>>,
}

/// How weights are compared.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// Compare weights by type and shape only. Small integer, bool and string constants are
    /// settings, such as axes, and still count.
    pub ignore_weights: bool,
    /// Floating-point elements that differ by no more than this are equal.
    pub tolerance: f64,
}

/// What counts as equal in one comparison.
pub(crate) struct Rules {
    pub options: Options,
    pub renames: Renames,
}
