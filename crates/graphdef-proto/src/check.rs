//! Validates a whole message once, so that nothing after it has to.

use std::borrow::Cow;

use rayon::prelude::*;

use crate::merge::{MapKey, merged};
use crate::schema::{self, Kind, Label, Message};
use crate::wire::{self, Reader, Value, WireType};
use crate::{Fault, WireError, limits};

/// The share of a large message that one thread checks at a time.
const CHUNK_BYTES: usize = 256 << 10;

/// Below this many fields, starting threads costs more than it saves.
const PARALLEL_FIELDS: usize = 4096;

/// Checks structure, UTF-8 and nesting as protobuf's parsers do, without reading weights.
///
/// In the result no singular field, oneof or map key occurs twice in a message. That is the input
/// itself unless it relies on protobuf's merging rules, as two concatenated graphs do.
pub fn check<'a>(bytes: &'a [u8], root: &'static Message) -> Result<Cow<'a, [u8]>, WireError> {
    check_nested(bytes, root, 0)
}

/// [`check`] for a message that already lies `depth` levels below the root, as that of an `Any` does.
pub fn check_nested<'a>(
    bytes: &'a [u8],
    root: &'static Message,
    depth: usize,
) -> Result<Cow<'a, [u8]>, WireError> {
    let mut checker = Checker::default();
    match checker.message(bytes, root, depth) {
        Ok(()) if checker.needs_merging => Ok(Cow::Owned(merged(bytes, root))),
        Ok(()) => Ok(Cow::Borrowed(bytes)),
        Err(failure) => {
            Err(WireError::new(failure.0, wire::offset_in(bytes, failure.1), bytes, root))
        }
    }
}

/// A fault and the bytes that begin with it.
type Failure<'a> = Box<(Fault, &'a [u8])>;

#[cold]
fn failure(fault: Fault, place: &[u8], depth: usize) -> Failure<'_> {
    let nested_and_short = depth > 0 && matches!(fault, Fault::Truncated { .. });
    Box::new((if nested_and_short { Fault::Overrun } else { fault }, place))
}

#[derive(Default)]
struct Checker<'a> {
    needs_merging: bool,
    /// The map keys of the messages now open.
    keys: Vec<MapKey<'a>>,
}

impl<'a> Checker<'a> {
    #[inline]
    fn message(
        &mut self,
        bytes: &'a [u8],
        message: &Message,
        depth: usize,
    ) -> Result<(), Failure<'a>> {
        if depth > limits::NESTING {
            return Err(failure(Fault::TooDeep, bytes, depth));
        }
        if bytes.len() > 4 * CHUNK_BYTES {
            return self.large_message(bytes, message, depth);
        }
        self.fields(bytes, message, depth).map(drop)
    }

    #[inline(never)]
    fn large_message(
        &mut self,
        bytes: &'a [u8],
        message: &Message,
        depth: usize,
    ) -> Result<(), Failure<'a>> {
        let (mut chunks, mut rest, mut field_count) = (Vec::new(), bytes, 0);
        for field in Reader::new(bytes) {
            field_count += 1;
            let length = wire::offset_in(rest, field.raw);
            if length >= CHUNK_BYTES {
                chunks.extend(rest.split_off(..length));
            }
        }
        chunks.push(rest);
        // Equal map keys could lie in different chunks.
        let has_map = message.fields.iter().any(|field| field.label == Label::Map);
        // Few fields are little work if they are weights, but not if they are functions.
        if has_map || field_count < PARALLEL_FIELDS && *message != schema::FUNCTION_DEF_LIBRARY {
            return self.fields(bytes, message, depth).map(drop);
        }
        let check_chunk = |chunk: &&'a [u8]| {
            let mut checker = Checker::default();
            checker.fields(chunk, message, depth).map(|claimed| (claimed, checker.needs_merging))
        };
        let mut claimed = 0;
        for result in chunks.par_iter().map(check_chunk).collect::<Vec<_>>() {
            let (claimed_in_chunk, needs_merging) = result?;
            self.needs_merging |= needs_merging || claimed & claimed_in_chunk != 0;
            claimed |= claimed_in_chunk;
        }
        Ok(())
    }

    /// Returns the `rivals` bits of the singular fields that occur.
    fn fields(
        &mut self,
        bytes: &'a [u8],
        message: &Message,
        depth: usize,
    ) -> Result<u64, Failure<'a>> {
        let first_key = self.keys.len();
        let mut claimed = 0;
        let mut reader = Reader::new(bytes);
        while let Some(found) =
            reader.try_next().map_err(|fault| failure(fault, reader.rest(), depth))?
        {
            let Some(field) = message.known_field(found.number, found.value.wire_type()) else {
                continue;
            };
            self.needs_merging |= claimed & field.rivals != 0;
            claimed |= field.rivals;
            let Value::Bytes(payload) = found.value else { continue };
            match field.kind {
                Kind::Message(inner) => {
                    self.message(payload, inner, depth + 1)?;
                    if field.label == Label::Map {
                        self.keys.push(MapKey::of(found.number, payload, inner));
                    }
                }
                Kind::String if !payload.is_ascii() && str::from_utf8(payload).is_err() => {
                    return Err(failure(Fault::BadUtf8, found.raw, depth));
                }
                _ if !is_whole_run(payload, field.wire_type) => {
                    return Err(failure(Fault::BadPacking, found.raw, depth));
                }
                _ => {}
            }
        }
        if self.keys.len() > first_key {
            self.needs_merging |= has_duplicate(&mut self.keys[first_key..]);
            self.keys.truncate(first_key);
        }
        Ok(claimed)
    }
}

#[inline]
fn is_whole_run(payload: &[u8], wire_type: WireType) -> bool {
    match wire_type {
        WireType::Fixed32 => payload.len().is_multiple_of(4),
        WireType::Fixed64 => payload.len().is_multiple_of(8),
        WireType::Varint => {
            let mut rest = payload;
            while wire::read_varint(&mut rest).is_ok() {}
            rest.is_empty()
        }
        WireType::Bytes | WireType::Group => true,
    }
}

#[inline]
fn has_duplicate(keys: &mut [MapKey]) -> bool {
    if keys.len() <= 12 {
        return (1..keys.len()).any(|index| keys[..index].contains(&keys[index]));
    }
    keys.sort_unstable();
    keys.windows(2).any(|pair| pair[0] == pair[1])
}
