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
mod options;
mod picture;
mod quoting;
mod selection;
#[cfg(test)]
mod tests;

use graphdef_graph::{Graph, Interface};

pub use layers::draw_layers;
use options::MOST_BOXES;
pub use options::{Options, Part, SMALL_GRAPH_NODES, UnknownPart};
use picture::Picture;
use selection::Selection;

/// Beyond this many edges a layout takes long and shows little.
const MOST_EDGES: usize = 320;

/// Fewer boxes are not worth a picture, whatever their edges.
const FEWEST_BOXES: usize = 16;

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
