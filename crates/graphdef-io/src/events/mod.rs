//! TensorBoard's event files.

mod read;
mod records;
mod trace;
mod write;

pub(crate) use read::last_graph;
pub(crate) use records::starts_with_record;
pub use write::event_file;
pub(crate) use write::{is_only_our_graph, next_event_file};
