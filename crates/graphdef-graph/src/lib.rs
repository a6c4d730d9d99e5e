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

mod body;
mod build;
mod census;
mod conditionals;
mod consumers;
mod edge;
mod frames;
mod graph;
mod interface;
mod library;
mod loops;
mod name;
mod op_kinds;
mod order;
mod reach;

pub use census::{Census, Weight};
pub use conditionals::Steered;
pub use consumers::Consumer;
pub use edge::{Edge, NodeId, Tensor};
pub use frames::{Frame, FrameFault, FrameId, Frames};
pub use graph::{Flow, Graph, NodeIds, OpId};
pub use interface::{Input, InputKind, Interface, Role, Signature, SignatureTensor, is_pivot};
pub use library::Library;
pub use loops::{Loop, LoopSite, holds_loop};
pub use name::{InputName, nearest_names};
pub use op_kinds::{
    is_branching, is_call, is_constant, is_placeholder, is_table_initializer, is_variable, is_while,
};
pub use order::Order;
pub use reach::NodeSet;
