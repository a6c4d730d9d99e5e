//! What to draw, and how much fits a picture.

use graphdef_proto::wording::suggestion;

/// Boxes that a picture has at most, unless a depth is given.
pub(crate) const MOST_BOXES: usize = 150;

/// A graph of so few nodes, constants aside, is drawn as it is.
pub const SMALL_GRAPH_NODES: usize = 48;

/// Which part of a graph to draw.
#[derive(Clone, Copy, Debug, Default)]
pub enum Part<'n> {
    /// All of it.
    #[default]
    Whole,
    /// The nodes in a name scope.
    Scope(&'n str),
    /// The nodes near one node.
    Around(&'n str),
}

/// How to draw a graph's nodes.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options<'n> {
    /// The nodes to draw.
    pub part: Part<'n>,
    /// Levels of scopes to open or, around a node, steps to go. `None` takes what fits.
    pub depth: Option<usize>,
    /// Whether a large graph's nodes that no output needs, such as its optimizer, are drawn too.
    pub all: bool,
}

/// The part to draw does not exist. The message quotes the graph's names as they are.
#[derive(Debug, thiserror::Error)]
#[error("no {kind} is named '{name}'{}", suggestion(.nearest))]
pub struct UnknownPart {
    pub(crate) kind: &'static str,
    pub(crate) name: String,
    pub(crate) nearest: Vec<String>,
}
