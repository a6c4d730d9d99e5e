//! Draws a graph for Graphviz, folded to a size that a person can read.
//!
//! Nodes are chosen, constants are given to their consumers, name scopes become boxes, and the
//! boxes are written as DOT.
//!
//! ```
//! use graphdef_draw::{Options, draw};
//! use graphdef_graph::{Graph, Interface};
//! use graphdef_io::Model;
//!
//! let model = Model::from_bytes("node { name: 'a' op: 'NoOp' } node { name: 'b' op: 'NoOp' input: '^a' }")?;
//! let graph = Graph::new(model.select(None)?.graph);
//! let dot = draw(&graph, &Interface::of(&graph, None), &Options::default())?;
//! assert!(dot.contains("n0 -> n1 [style=dashed"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![warn(missing_docs)]

mod dot;
mod grouping;
mod layers;
mod picture;
mod quoting;
mod selection;
#[cfg(test)]
mod tests;

use graphdef_graph::{Graph, Interface};
use graphdef_proto::wording::suggestion;

pub use layers::draw_layers;
use picture::Picture;
use selection::Selection;

/// Boxes that a picture has at most, unless a depth is given.
const MOST_BOXES: usize = 150;

/// A graph of so few nodes, constants aside, is drawn as it is.
pub const SMALL_GRAPH_NODES: usize = 48;

/// Beyond this many edges a layout takes long and shows little.
const MOST_EDGES: usize = 320;

/// Fewer boxes are not worth a picture, whatever their edges.
const FEWEST_BOXES: usize = 16;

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
    kind: &'static str,
    name: String,
    nearest: Vec<String>,
}

/// The DOT text for a graph or a function body.
pub fn draw(
    graph: &Graph,
    interface: &Interface,
    options: &Options,
) -> Result<String, UnknownPart> {
    let inference = graphdef_infer::infer(graph, &Default::default());
    let selection = Selection::of(graph, &inference, interface, options)?;
    let mut budget = MOST_BOXES;
    loop {
        let groups = grouping::groups(graph, &selection, options, budget);
        let picture = Picture::of(graph, &selection, groups);
        let is_fixed = options.depth.is_some() || matches!(options.part, Part::Around(_));
        if is_fixed || picture.edges.len() <= MOST_EDGES || budget <= FEWEST_BOXES {
            return Ok(dot::write(graph, &inference, &selection, &picture));
        }
        budget = budget.min(picture.boxes.len()) * 2 / 3;
    }
}
