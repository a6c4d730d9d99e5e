//! A copy of a function with some parts changed.

use prost::Message;

use super::map_fields;
use crate::attr_names::OUTPUT_SHAPES;
use crate::types::OpDef;
use crate::wire::{self, Rope};
use crate::{FunctionView, LibraryView};

const RETURN: u32 = 4;
const CONTROL_RETURN: u32 = 6;
const RESOURCE_ARG_ID: u32 = 8;

/// What differs in the copy of a function.
#[derive(Debug, Default)]
pub struct FunctionChange<'a> {
    /// The new signature.
    pub signature: Option<OpDef>,
    /// Serialized fields with the number [`FunctionView::NODE`].
    pub nodes: Option<Rope<'a>>,
    /// Each output argument's name and the tensor that it returns.
    pub returns: Option<Vec<(String, String)>>,
    /// Each control output's name and the node that must run for it.
    pub control_returns: Option<Vec<(String, String)>>,
    /// Drops the shapes that the arguments were traced with.
    pub forgets_shapes: bool,
    /// Drops all that is said of the arguments by their position.
    pub moves_arguments: bool,
}

impl<'a> FunctionChange<'a> {
    /// The changed `FunctionDef`.
    pub fn write(mut self, function: FunctionView<'a>) -> Rope<'a> {
        let is_recorded =
            |entry| [OUTPUT_SHAPES, "_input_shapes"].contains(&wire::string(entry, 1));
        let mut out = map_fields(function.bytes(), |number, payload, out| match number {
            FunctionView::SIGNATURE if let Some(signature) = &self.signature => {
                wire::put_bytes(out.tail(), number, &signature.encode_to_vec());
                true
            }
            FunctionView::NODE if let Some(nodes) = &mut self.nodes => {
                out.append(nodes);
                true
            }
            RETURN => put_pairs(&mut self.returns, number, out),
            CONTROL_RETURN => put_pairs(&mut self.control_returns, number, out),
            FunctionView::ARG_ATTR | RESOURCE_ARG_ID if self.moves_arguments => true,
            FunctionView::ATTR => {
                (self.forgets_shapes || self.moves_arguments) && is_recorded(payload)
            }
            FunctionView::ARG_ATTR if self.forgets_shapes => {
                let mut entry = map_fields(payload, |number, attrs, out| {
                    out.put_message(number, &mut map_fields(attrs, |_, attr, _| is_recorded(attr)));
                    true
                });
                out.put_message(number, &mut entry);
                true
            }
            _ => false,
        });
        out.append(&mut self.nodes.unwrap_or_default());
        put_pairs(&mut self.returns, RETURN, &mut out);
        put_pairs(&mut self.control_returns, CONTROL_RETURN, &mut out);
        out
    }
}

/// Writes the pairs the first time, and returns whether they replace the function's own.
fn put_pairs(pairs: &mut Option<Vec<(String, String)>>, number: u32, out: &mut Rope) -> bool {
    let Some(pairs) = pairs else { return false };
    for (key, value) in pairs.drain(..) {
        let length = wire::field_len(key.len()) + wire::field_len(value.len());
        wire::put_header(out.tail(), number, length);
        wire::put_bytes(out.tail(), 1, key.as_bytes());
        wire::put_bytes(out.tail(), 2, value.as_bytes());
    }
    true
}

/// A library's fields other than its functions. `rename` gives a function's new name, or `None` if
/// it is gone, and its gradient entries with it.
pub fn map_gradient_names<'a>(
    library: LibraryView<'a>,
    rename: impl Fn(&'a str) -> Option<String>,
) -> Rope<'a> {
    map_fields(library.bytes(), |number, entry, out| {
        let last_name = match number {
            LibraryView::FUNCTION => return true,
            LibraryView::GRADIENT => 2,
            LibraryView::REGISTERED_GRADIENT => 1,
            _ => return false,
        };
        let mut is_whole = true;
        let mut renamed = map_fields(entry, |field, name, out| {
            if field <= last_name {
                let name = rename(wire::text(name));
                is_whole &= name.is_some();
                wire::put_bytes(out.tail(), field, name.unwrap_or_default().as_bytes());
            }
            field <= last_name
        });
        if is_whole {
            out.put_message(number, &mut renamed);
        }
        true
    })
}
