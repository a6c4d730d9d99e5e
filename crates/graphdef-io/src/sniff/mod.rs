//! Tells containers and encodings apart by content.

mod binary;

use crate::container::{Container, Encoding};
use crate::error::OpenError;
use crate::events;
use crate::look_alike::LookAlike;
use crate::plain_text::{comments_never_end, first_field, is_plain_text};
use crate::source::Source;
use crate::transcode::decoded_head;

pub(crate) use binary::is_identifier;

/// Text is recognised by its first field, which must come within this many bytes.
const TEXT_HEAD_BYTES: usize = 64 << 10;

/// How much of a binary stream is read before it may be refused. Some look-alikes are known only
/// by their end, and `/dev/zero` has none.
const BINARY_HEAD_BYTES: u64 = 16 << 20;

/// What an input should be read as.
pub(crate) fn sniff(source: &mut Source) -> Result<(Container, Encoding), OpenError> {
    let head = source.peek(TEXT_HEAD_BYTES as u64)?;
    let head = &head[..head.len().min(TEXT_HEAD_BYTES)];
    if head.is_empty() {
        return Err(OpenError::Empty);
    }
    if events::starts_with_record(head) {
        return Ok((Container::Events, Encoding::Binary));
    }
    let decoded = decoded_head(head)?;
    if comments_never_end(&decoded) {
        return Err(OpenError::BareCarriageReturns);
    }
    if let Some(format) = format_of_text(&decoded) {
        return Ok(format);
    }
    if is_plain_text(&decoded) && !binary::is_flawless_graph(head) {
        // The parser has the best words for text that is nothing we know.
        let as_graph = Ok((Container::GraphDef, Encoding::Text));
        return LookAlike::of_text(&decoded)
            .map_or(as_graph, |other| Err(OpenError::NotAGraph(other)));
    }
    let bytes = source.peek(BINARY_HEAD_BYTES)?;
    if let Some(look_alike) = LookAlike::of_binary(bytes) {
        return Err(OpenError::NotAGraph(look_alike));
    }
    match binary::container_of(bytes) {
        Some(container) => Ok((container, Encoding::Binary)),
        None => Err(OpenError::NotAGraph(LookAlike::of_unreadable(bytes))),
    }
}

/// The container that has the text's first field.
fn format_of_text(text: &[u8]) -> Option<(Container, Encoding)> {
    let (name, encoding) = first_field(text)?;
    // JSON spells `graph_def` as `graphDef`.
    let letters = |name: &str| name.replace('_', "").to_ascii_lowercase();
    let wanted = letters(name);
    let has_field = |container: &Container| {
        container.schema().fields.iter().any(|field| letters(field.name) == wanted)
    };
    Container::MESSAGES.into_iter().find(has_field).map(|container| (container, encoding))
}
