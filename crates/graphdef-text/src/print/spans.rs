//! Cuts a message into spans of fields and puts them in the order in which they print.

use graphdef_proto::MapKey;
use graphdef_proto::schema::{Field, Kind, Label, Message};
use graphdef_proto::wire::{self, Value, WireType};

/// Neighbouring occurrences of one field. It is longer than the limit only if it holds just one.
pub(super) struct Span<'a> {
    pub bytes: &'a [u8],
    /// `None` for unknown fields.
    pub field: Option<&'static Field>,
    /// Unknown fields borrow the highest number before them, and so keep their place and order.
    number: u32,
    key: Key<'a>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Key<'a> {
    Sorted(MapKey<'a>),
    AsStored,
}

/// The fields of a checked message by number, with map entries by key unless `keep_order` is set.
pub(super) fn in_print_order<'a>(
    bytes: &'a [u8],
    message: &Message,
    keep_order: bool,
    limit: usize,
) -> Vec<Span<'a>> {
    let mut spans: Vec<Span> = Vec::new();
    let mut highest = 0;
    for found in wire::LongReader::new(bytes) {
        let field = message.known_field(found.number, found.value.wire_type());
        let number = field.map_or(highest, |field| field.number);
        highest = highest.max(number);
        let key = match (field.map(|field| field.kind), found.value) {
            (Some(Kind::Message(entry)), Value::Bytes(payload))
                if entry.is_map_entry && !keep_order =>
            {
                Key::Sorted(MapKey::of(number, payload, entry))
            }
            _ => Key::AsStored,
        };
        match spans.last_mut() {
            Some(last)
                if last.number == number
                    && last.field.is_some() == field.is_some()
                    && matches!(key, Key::AsStored)
                    && last.bytes.len() + found.raw.len() <= limit =>
            {
                last.bytes = &bytes[wire::offset_in(bytes, last.bytes)..]
                    [..last.bytes.len() + found.raw.len()];
            }
            _ => spans.push(Span { bytes: found.raw, field, number, key }),
        }
    }
    if message.is_map_entry {
        for field in message.fields.iter().filter(|field| field.label == Label::Optional) {
            if !spans.iter().any(|span| span.field.is_some() && span.number == field.number) {
                spans.push(Span {
                    bytes: default_of(field),
                    field: Some(field),
                    number: field.number,
                    key: Key::AsStored,
                });
            }
        }
    }
    spans.sort_by_key(|span| (span.number, span.key));
    spans
}

/// The key or value of a map entry that lacks it. Python prints those that have presence.
fn default_of(field: &Field) -> &'static [u8] {
    match (field.number, field.wire_type) {
        (1, WireType::Fixed64) => b"\x09\0\0\0\0\0\0\0\0",
        (_, WireType::Fixed64) => b"\x11\0\0\0\0\0\0\0\0",
        (1, _) => b"\x0a\0",
        _ => b"\x12\0",
    }
}

/// Cuts a packed run between its values, or a string between its characters, into parts of about
/// `limit` bytes, which is a multiple of eight. Bytes are cut between base64's groups of three.
pub(super) fn cut_payload<'a>(
    mut rest: &'a [u8],
    field: Option<&Field>,
    limit: usize,
) -> impl Iterator<Item = &'a [u8]> {
    let is_varint = field.is_some_and(|field| field.wire_type == WireType::Varint);
    let is_text =
        field.is_some_and(|field| matches!(field.kind, Kind::String | Kind::UncheckedString));
    let is_bytes = field.is_some_and(|field| matches!(field.kind, Kind::Bytes));
    let limit = if is_bytes { limit / 3 * 3 } else { limit };
    std::iter::from_fn(move || {
        let mut end = rest.len().min(limit);
        while end < rest.len()
            && (is_varint && rest[end - 1] >= 0x80
                || is_text && rest[end] & 0xc0 == 0x80 && end < limit + 3)
        {
            end += 1;
        }
        rest.split_off(..end).filter(|part| !part.is_empty())
    })
}
