//! The values of a known field, as they lie on the wire.

use graphdef_proto::schema::{Field, Kind, Label, Message};
use graphdef_proto::wire::{self, Reader, Value, WireType};

/// Whether an occurrence prints nothing, because it is an implicit default or an empty run.
#[inline(always)]
pub(super) fn is_blank(field: &Field, value: Value) -> bool {
    let is_implicit = field.label == Label::Implicit;
    match value {
        Value::Bytes(bytes) => {
            bytes.is_empty() && (is_implicit || field.wire_type != WireType::Bytes)
        }
        // A field of 32 bits ignores any further ones.
        Value::Varint(bits) if matches!(field.kind, Kind::Int32 | Kind::Uint32 | Kind::Enum(_)) => {
            is_implicit && bits as u32 == 0
        }
        _ => is_implicit && bits(value) == 0,
    }
}

/// Whether any known field in these bytes of a `message` prints something.
pub(super) fn any_shows(bytes: &[u8], message: &Message) -> bool {
    Reader::new(bytes).any(|found| {
        let field = message.known_field(found.number, found.value.wire_type());
        field.is_some_and(|field| !is_blank(field, found.value))
    })
}

/// The bytes of a string or message. Anything else gives none.
#[inline(always)]
pub(super) fn bytes(value: Value<'_>) -> &[u8] {
    if let Value::Bytes(bytes) = value { bytes } else { &[] }
}

/// The bits of a number. Anything else gives zero.
#[inline(always)]
pub(super) fn bits(value: Value) -> u64 {
    match value {
        Value::Varint(bits) | Value::Fixed64(bits) => bits,
        Value::Fixed32(bits) => bits.into(),
        Value::Bytes(_) | Value::Group => 0,
    }
}

/// The bits of each number in a packed run.
#[inline(always)]
pub(super) fn in_run(field: &Field, mut run: &[u8]) -> impl Iterator<Item = u64> {
    std::iter::from_fn(move || match field.wire_type {
        WireType::Fixed32 => take(&mut run).map(|bytes| u32::from_le_bytes(bytes).into()),
        WireType::Fixed64 => take(&mut run).map(u64::from_le_bytes),
        _ => wire::read_varint(&mut run).ok(),
    })
}

#[inline(always)]
fn take<const N: usize>(run: &mut &[u8]) -> Option<[u8; N]> {
    let (&first, rest) = run.split_first_chunk()?;
    *run = rest;
    Some(first)
}
