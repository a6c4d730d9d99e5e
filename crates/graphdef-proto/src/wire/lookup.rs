//! Finds fields by number in a message that [`crate::check`] has passed, where a singular field
//! occurs at most once.

use byteorder::{ByteOrder, LittleEndian};

use super::{Field, Reader, Value, WireType, read_varint};

/// The payloads of a repeated length-delimited field.
#[inline]
pub fn all_bytes(message: &[u8], number: u32) -> impl Iterator<Item = &[u8]> + Clone {
    let mut fields = Reader::new(message);
    std::iter::from_fn(move || next_bytes(&mut fields, number))
}

/// The values of a repeated string field.
#[inline]
pub fn all_strings(message: &[u8], number: u32) -> impl Iterator<Item = &str> + Clone {
    all_bytes(message, number).map(text)
}

/// The payload of a singular length-delimited field.
#[inline]
pub fn bytes(message: &[u8], number: u32) -> Option<&[u8]> {
    next_bytes(&mut Reader::new(message), number)
}

/// A plain loop, since adapters keep the reader from being inlined.
#[inline(always)]
pub(crate) fn next_bytes<'a>(
    fields: &mut impl Iterator<Item = Field<'a>>,
    number: u32,
) -> Option<&'a [u8]> {
    loop {
        if let Field { number: found, value: Value::Bytes(payload), .. } = fields.next()?
            && found == number
        {
            return Some(payload);
        }
    }
}

/// A singular string field; empty if absent.
#[inline]
pub fn string(message: &[u8], number: u32) -> &str {
    bytes(message, number).map_or("", text)
}

/// The payload of a string field as text.
#[inline]
#[allow(unsafe_code)]
pub fn text(payload: &[u8]) -> &str {
    if payload.is_ascii() {
        // SAFETY: ASCII is UTF-8. For a name, this test takes a fraction of the general one.
        return unsafe { str::from_utf8_unchecked(payload) };
    }
    str::from_utf8(payload).unwrap_or_default()
}

/// A singular varint field; zero if absent.
#[inline]
pub fn varint(message: &[u8], number: u32) -> u64 {
    let value = Reader::new(message).find_map(|field| match field.value {
        Value::Varint(value) if field.number == number => Some(value),
        _ => None,
    });
    value.unwrap_or(0)
}

/// The values of a repeated numeric field, packed or not, as their bits on the wire.
#[inline]
pub fn scalars(message: &[u8], number: u32, wire_type: WireType) -> Scalars<'_> {
    Scalars { fields: Reader::new(message), packed: &[], number, wire_type }
}

/// See [`scalars`].
#[derive(Clone, Debug)]
pub struct Scalars<'a> {
    fields: Reader<'a>,
    packed: &'a [u8],
    number: u32,
    wire_type: WireType,
}

impl Iterator for Scalars<'_> {
    type Item = u64;

    #[inline]
    fn next(&mut self) -> Option<u64> {
        while self.packed.is_empty() {
            let field = self.fields.find(|field| field.number == self.number)?;
            match (field.value, self.wire_type) {
                (Value::Bytes(run), _) => self.packed = run,
                (Value::Varint(value), WireType::Varint) => return Some(value),
                (Value::Fixed64(value), WireType::Fixed64) => return Some(value),
                (Value::Fixed32(value), WireType::Fixed32) => return Some(value.into()),
                _ => {}
            }
        }
        match self.wire_type {
            WireType::Fixed32 => Some(LittleEndian::read_u32(self.packed.split_off(..4)?).into()),
            WireType::Fixed64 => Some(LittleEndian::read_u64(self.packed.split_off(..8)?)),
            _ => read_varint(&mut self.packed).ok(),
        }
    }

    /// Counts fixed-width values without touching them, for they may be a model's weights.
    fn count(self) -> usize {
        let in_run = |run: &[u8]| match self.wire_type {
            WireType::Fixed32 => run.len() / 4,
            WireType::Fixed64 => run.len() / 8,
            _ => run.iter().filter(|&&byte| byte < 0x80).count(),
        };
        let fields = self.fields.clone().filter(|field| field.number == self.number);
        let counts = fields.map(|field| match field.value {
            Value::Bytes(run) => in_run(run),
            value => usize::from(value.wire_type() == self.wire_type),
        });
        in_run(self.packed) + counts.sum::<usize>()
    }
}
