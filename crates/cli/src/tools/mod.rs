//! One module a tool.

mod graph2events;
mod graph_ops;
mod pb2txt;
mod txt2pb;

pub use graph_ops::GraphOps;
pub use graph2events::Graph2Events;
pub use pb2txt::Pb2Txt;
pub use txt2pb::Txt2Pb;
