//! Splits a message into its fields.

use byteorder::{ByteOrder, LittleEndian};

use crate::{Fault, limits};

/// The low three bits of a tag.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WireType {
    /// An integer, a bool or an enum.
    Varint = 0,
    /// Eight bytes.
    Fixed64 = 1,
    /// A length, and so many bytes.
    Bytes = 2,
    /// Fields up to a closing tag.
    Group = 3,
    /// Four bytes.
    Fixed32 = 5,
}

const END_GROUP: u64 = 4;

/// The payload of a field.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Value<'a> {
    /// An integer, a bool or an enum.
    Varint(u64),
    /// The bits of a `double` or a `fixed64`.
    Fixed64(u64),
    /// A string, a message or a packed list.
    Bytes(&'a [u8]),
    /// No schema of TensorFlow's has a group, so one is always an unknown field.
    Group,
    /// The bits of a `float`.
    Fixed32(u32),
}

impl Value<'_> {
    /// How the value is encoded.
    #[inline]
    pub fn wire_type(&self) -> WireType {
        match self {
            Value::Varint(_) => WireType::Varint,
            Value::Fixed64(_) => WireType::Fixed64,
            Value::Bytes(_) => WireType::Bytes,
            Value::Group => WireType::Group,
            Value::Fixed32(_) => WireType::Fixed32,
        }
    }
}

/// One field as it stands on the wire.
#[derive(Clone, Copy, Debug)]
pub struct Field<'a> {
    /// The number in its tag.
    pub number: u32,
    /// What follows the tag.
    pub value: Value<'a>,
    /// The whole field, from its tag on.
    pub raw: &'a [u8],
}

/// The fields of a message. As an iterator it ends at the first malformed one.
#[derive(Clone, Debug)]
pub struct Reader<'a> {
    rest: &'a [u8],
}

impl<'a> Reader<'a> {
    /// Begins at the first field of a serialized message.
    #[inline]
    pub fn new(message: &'a [u8]) -> Self {
        Reader { rest: message }
    }

    /// The bytes not yet read. After an error they begin with the malformed field.
    #[inline]
    pub fn rest(&self) -> &'a [u8] {
        self.rest
    }

    /// The next field, or why there is none although bytes remain.
    #[inline(always)]
    pub fn try_next(&mut self) -> Result<Option<Field<'a>>, Fault> {
        let start = self.rest;
        // Nearly all fields of a graph have a one-byte tag and a one-byte length or value.
        let (number, value, rest) = match *start {
            [] => return Ok(None),
            [tag @ 8..0x80, length @ ..0x80, ref rest @ ..]
                if tag & 7 == 2 && usize::from(length) <= rest.len() =>
            {
                let (payload, rest) = rest.split_at(length.into());
                (u32::from(tag >> 3), Value::Bytes(payload), rest)
            }
            // Most others are nodes.
            [tag @ 8..0x80, low @ 0x80..=0xff, high @ ..0x80, ref rest @ ..]
                if tag & 7 == 2
                    && let Some((payload, rest)) =
                        rest.split_at_checked(usize::from(low & 0x7f) | usize::from(high) << 7) =>
            {
                (u32::from(tag >> 3), Value::Bytes(payload), rest)
            }
            [tag @ 8..0x80, value @ ..0x80, ref rest @ ..] if tag & 7 == 0 => {
                (u32::from(tag >> 3), Value::Varint(value.into()), rest)
            }
            _ => read_any_field(start, 0)?,
        };
        self.rest = rest;
        Ok(Some(Field { number, value, raw: &start[..start.len() - rest.len()] }))
    }

    /// After [`Fault::Truncated`]: the number and what remains of a length-delimited field.
    pub fn truncated_field(&self) -> Option<(u32, &'a [u8])> {
        let mut rest = self.rest;
        let tag = read_tag(&mut rest).ok().filter(|tag| tag & 7 == WireType::Bytes as u64)?;
        let length = read_varint(&mut rest).ok()?;
        (length > rest.len() as u64).then_some(((tag >> 3) as u32, rest))
    }
}

impl<'a> Iterator for Reader<'a> {
    type Item = Field<'a>;

    #[inline(always)]
    fn next(&mut self) -> Option<Field<'a>> {
        self.try_next().ok().flatten()
    }
}

/// The fields of a message that may be larger than the cache, such as a whole graph.
#[derive(Clone, Debug)]
pub struct LongReader<'a>(Reader<'a>);

impl<'a> LongReader<'a> {
    /// How far ahead of the reader the bytes are fetched.
    const AHEAD: usize = 4096;

    /// Begins at the first field of a serialized message.
    #[inline]
    pub fn new(message: &'a [u8]) -> Self {
        LongReader(Reader::new(message))
    }
}

impl<'a> Iterator for LongReader<'a> {
    type Item = Field<'a>;

    #[inline(always)]
    fn next(&mut self) -> Option<Field<'a>> {
        let rest = self.0.rest;
        let field = self.0.next()?;
        crate::pages::prefetch(
            rest.get(Self::AHEAD..Self::AHEAD + field.raw.len()).unwrap_or_default(),
        );
        Some(field)
    }
}

fn read_any_field(mut rest: &[u8], depth: usize) -> Result<(u32, Value<'_>, &[u8]), Fault> {
    let tag = read_tag(&mut rest)?;
    let value = match tag & 7 {
        0 => Value::Varint(read_varint(&mut rest)?),
        1 => Value::Fixed64(LittleEndian::read_u64(take(&mut rest, 8)?)),
        2 => {
            let length = read_varint(&mut rest)?;
            Value::Bytes(take(&mut rest, length)?)
        }
        3 => {
            rest = skip_group(rest, tag & !7 | END_GROUP, depth + 1)?;
            Value::Group
        }
        5 => Value::Fixed32(LittleEndian::read_u32(take(&mut rest, 4)?)),
        _ => return Err(Fault::BadTag),
    };
    Ok(((tag >> 3) as u32, value, rest))
}

#[cold]
fn skip_group(mut rest: &[u8], end_tag: u64, depth: usize) -> Result<&[u8], Fault> {
    if depth > limits::NESTING {
        return Err(Fault::TooDeep);
    }
    loop {
        let mut after_tag = rest;
        if read_tag(&mut after_tag)? == end_tag {
            return Ok(after_tag);
        }
        rest = read_any_field(rest, depth)?.2;
    }
}

#[inline]
fn read_tag(rest: &mut &[u8]) -> Result<u64, Fault> {
    let tag = read_varint(rest)?;
    if (8..=u64::from(u32::MAX)).contains(&tag) { Ok(tag) } else { Err(Fault::BadTag) }
}

#[inline]
fn take<'a>(rest: &mut &'a [u8], length: u64) -> Result<&'a [u8], Fault> {
    let available = rest.len() as u64;
    if length > available {
        return Err(Fault::Truncated { missing: length - available });
    }
    let (taken, after) = rest.split_at(length as usize);
    *rest = after;
    Ok(taken)
}

/// Reads a varint off the front of `rest`.
#[inline]
pub fn read_varint(rest: &mut &[u8]) -> Result<u64, Fault> {
    let mut value = 0;
    for (index, &byte) in rest.iter().take(10).enumerate() {
        value |= u64::from(byte & 0x7f) << (7 * index);
        if byte < 0x80 {
            *rest = &rest[index + 1..];
            return Ok(value);
        }
    }
    Err(if rest.len() < 10 { Fault::Truncated { missing: 1 } } else { Fault::LongVarint })
}

/// Where `part`, a slice of `whole`, begins in it.
#[inline]
pub fn offset_in(whole: &[u8], part: &[u8]) -> usize {
    part.as_ptr().addr() - whole.as_ptr().addr()
}

/// Splits a message between fields, into runs of at least `size` bytes. All from a malformed field
/// on is in the last.
pub fn chunks(message: &[u8], size: usize) -> impl Iterator<Item = &[u8]> {
    let mut rest = message;
    std::iter::from_fn(move || {
        let mut starts = LongReader::new(rest).map(|field| offset_in(rest, field.raw));
        let length = starts.find(|&start| start >= size).unwrap_or(rest.len());
        rest.split_off(..length).filter(|chunk| !chunk.is_empty())
    })
}
