//! One module a tool.

mod graph2events;

pub use graph2events::Graph2Events;
