//! Tells containers and encodings apart by content.

mod binary;
mod text;

use crate::source::Source;
use crate::{Container, Encoding, LookAlike, OpenError, events};

pub(crate) use binary::is_identifier;
pub(crate) use text::{first_field, is_plain_text};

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
    let decoded = crate::text::decoded_head(head)?;
    if text::comments_never_end(&decoded) {
        return Err(OpenError::BareCarriageReturns);
    }
    if let Some(format) = text::format_of(&decoded) {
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
