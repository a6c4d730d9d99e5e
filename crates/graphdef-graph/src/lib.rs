//! An index over a graph or a function body: nodes by name, edges, order and frames.
//!
//! Any graph can be indexed, a broken one too: an input that names no node is an [`Edge`] without
//! a source.
//!
//! ```
//! use graphdef_graph::Graph;
//! use graphdef_proto::GraphView;
//!
//! let bytes = b"\x0a\x09\x0a\x01x\x12\x04NoOp\x0a\x0d\x0a\x01y\x12\x04NoOp\x1a\x02^x";
//! let graph = Graph::new(GraphView::new(bytes));
//! let y = graph.find("y").unwrap();
//! assert_eq!(graph.edges(y)[0].source(), graph.find("x"));
//! assert_eq!(graph.find("z"), None);
//! ```

#![warn(missing_docs)]

mod body;
mod build;
mod call_site;
mod census;
mod conditionals;
mod consumers;
mod edge;
mod frames;
mod generic;
mod graph;
mod interface;
mod kinds;
mod library;
mod loops;
mod name;
mod order;
mod origin;
mod reach;
mod unknown_names;

pub use call_site::{CallSite, Callee};
pub use census::{Census, Weight};
pub use conditionals::Conditionals;
pub use consumers::Consumer;
pub use edge::{Edge, NodeId, Tensor};
pub use frames::{Frame, FrameFault, FrameId, Frames};
pub use generic::is_concrete;
pub use graph::{Flow, Graph, NodeIds, OpId, map_ranges};
pub use interface::{Input, InputKind, Interface, Role, Signature, SignatureTensor, is_pivot};
pub use kinds::{Kinds, PerKind};
pub use library::{Library, possible_function_names};
pub use loops::{Loop, LoopSite, holds_loop, is_loop_op};
pub use name::{InputName, nearest_names};
pub use order::Order;
pub use origin::Origins;
pub use reach::NodeSet;
