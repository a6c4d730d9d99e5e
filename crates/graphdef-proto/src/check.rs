//! Validates a whole message once, so that nothing after it has to.

use std::borrow::Cow;

use rayon::prelude::*;
use smallvec::SmallVec;

use crate::merge::{MapKey, merged};
use crate::schema::{self, Field, Kind, Label, Message};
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
struct Checker {
    needs_merging: bool,
}

impl Checker {
    #[inline]
    fn message<'a>(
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
    fn large_message<'a>(
        &mut self,
        bytes: &'a [u8],
        message: &Message,
        depth: usize,
    ) -> Result<(), Failure<'a>> {
        // Equal map keys could lie in different chunks.
        let has_map = message.fields.iter().any(|field| field.label == Label::Map);
        // Few fields are little work if they are weights, but not if they are functions.
        let has_few = Reader::new(bytes).nth(PARALLEL_FIELDS).is_none()
            && *message != schema::FUNCTION_DEF_LIBRARY;
        if has_map || has_few {
            return self.fields(bytes, message, depth).map(drop);
        }
        let check_chunk = |chunk: &'a [u8]| {
            let mut checker = Checker::default();
            (
                chunk.as_ptr().addr(),
                checker
                    .fields(chunk, message, depth)
                    .map(|claimed| (claimed, checker.needs_merging)),
            )
        };
        crate::threads::start();
        // Whoever finds a chunk's end checks it too, while it is in that core's cache.
        let mut results: Vec<_> =
            wire::chunks(bytes, CHUNK_BYTES).par_bridge().map(check_chunk).collect();
        results.sort_unstable_by_key(|(start, _)| *start);
        let mut claimed = 0;
        for (_, result) in results {
            let (claimed_in_chunk, needs_merging) = result?;
            self.needs_merging |= needs_merging || claimed & claimed_in_chunk != 0;
            claimed |= claimed_in_chunk;
        }
        Ok(())
    }

    /// Checks a map entry, and returns a digest of its key.
    #[inline]
    fn entry<'a>(
        &mut self,
        map: u32,
        bytes: &'a [u8],
        entry: &Message,
        depth: usize,
    ) -> Result<u64, Failure<'a>> {
        // Nearly all entries are attrs: a short name, then a short value.
        if let [0x0a, key_length @ ..0x80, ref rest @ ..] = *bytes
            && let Some((key, [0x12, value_length @ ..0x80, value @ ..])) =
                rest.split_at_checked(key_length.into())
            && let [Field { kind: Kind::String, .. }, Field { kind: Kind::Message(inner), .. }] =
                entry.fields
            && usize::from(*value_length) == value.len()
            && key.is_ascii()
            && depth < limits::NESTING
        {
            // One small number is sound in any message.
            if !matches!(*value, [tag @ 8..0x80, ..0x80] if tag & 7 == 0) {
                self.fields(value, inner, depth + 1)?;
            }
            return Ok(MapKey::of_text(map, key).digest());
        }
        self.message(bytes, entry, depth)?;
        Ok(MapKey::of(map, bytes, entry).digest())
    }

    /// Returns the `rivals` bits of the singular fields that occur.
    fn fields<'a>(
        &mut self,
        bytes: &'a [u8],
        message: &Message,
        depth: usize,
    ) -> Result<u64, Failure<'a>> {
        let mut claimed = 0;
        // One bit a map key. Only if two keys share one are the keys compared.
        let (mut key_bits, mut keys_collide) = ([0u64; 4], false);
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
                Kind::Message(inner) if field.label == Label::Map => {
                    let digest = self.entry(found.number, payload, inner, depth + 1)?;
                    let (word, bit) = (&mut key_bits[digest as usize / 64 % 4], 1 << (digest % 64));
                    keys_collide |= *word & bit != 0;
                    *word |= bit;
                }
                Kind::Message(inner) => self.message(payload, inner, depth + 1)?,
                Kind::String if !payload.is_ascii() && str::from_utf8(payload).is_err() => {
                    return Err(failure(Fault::BadUtf8, found.raw, depth));
                }
                _ if !is_whole_run(payload, field.wire_type) => {
                    return Err(failure(Fault::BadPacking, found.raw, depth));
                }
                _ => {}
            }
        }
        self.needs_merging |= keys_collide && has_duplicate_key(bytes, message);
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

#[inline(never)]
fn has_duplicate_key<'a>(bytes: &'a [u8], message: &Message) -> bool {
    let key = |found: wire::Field<'a>| match (message.field(found.number)?, found.value) {
        (Field { label: Label::Map, kind: Kind::Message(entry), .. }, Value::Bytes(payload)) => {
            Some(MapKey::of(found.number, payload, entry))
        }
        _ => None,
    };
    let mut keys: SmallVec<[MapKey; 16]> = Reader::new(bytes).filter_map(key).collect();
    keys.sort_unstable();
    keys.windows(2).any(|pair| pair[0] == pair[1])
}
