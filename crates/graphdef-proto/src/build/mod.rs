//! Writes attr values, and copies of nodes and functions with some parts changed.
//!
//! What a change does not name keeps its bytes, unknown fields included.

pub mod attr;
mod function;
mod meta_graph;
mod node;

pub use function::{FunctionChange, map_gradient_names};
pub use meta_graph::{MetaGraphChange, saved_model};
pub use node::{InputList, NodeChange};

use crate::wire::{Reader, Rope, Value};

/// Copies a message. For each length-delimited field, `replace` gets its number and payload, and
/// returns whether it wrote, or dropped, the field itself.
fn map_fields<'a>(
    message: &'a [u8],
    mut replace: impl FnMut(u32, &'a [u8], &mut Rope<'a>) -> bool,
) -> Rope<'a> {
    let mut out = Rope::default();
    for field in Reader::new(message) {
        if !matches!(field.value, Value::Bytes(payload) if replace(field.number, payload, &mut out))
        {
            out.push(field.raw);
        }
    }
    out
}
