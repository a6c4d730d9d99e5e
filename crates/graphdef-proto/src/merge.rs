//! Applies protobuf's merging rules to a valid message: the last scalar, oneof member or map
//! entry wins, and the occurrences of a singular message join.

use std::collections::HashMap;

use crate::schema::{self, Kind, Label, Message};
use crate::wire::{self, Reader, Value};

/// What makes two entries of a message's maps the same entry. Keys sort as text prints them.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct MapKey<'a> {
    map: u32,
    /// An integer key, or the first byte, which tells most string keys apart without comparing them.
    number: u64,
    text: &'a [u8],
}

impl<'a> MapKey<'a> {
    /// A cheap number that is the same for equal keys.
    #[inline]
    pub fn digest(self) -> u64 {
        self.number
            ^ self.text.len() as u64
            ^ self.text.last().map_or(0, |&last| u64::from(last) << 1)
    }

    #[inline]
    pub(crate) fn of_text(map: u32, text: &'a [u8]) -> Self {
        MapKey { map, number: text.first().map_or(0, |&first| first.into()), text }
    }

    /// The key of an entry of the map field with this number.
    #[inline]
    pub fn of(map: u32, entry: &'a [u8], entry_type: &Message) -> Self {
        let key_field = &entry_type.fields[0];
        let mut key = MapKey { map, number: 0, text: &[] };
        for field in Reader::new(entry) {
            if field.number == 1 && field.value.wire_type() == key_field.wire_type {
                key = match field.value {
                    Value::Bytes(text) => MapKey::of_text(map, text),
                    Value::Varint(number) if matches!(key_field.kind, Kind::Uint32) => {
                        MapKey { number: u64::from(number as u32), ..key }
                    }
                    Value::Varint(number) | Value::Fixed64(number) => MapKey { number, ..key },
                    Value::Fixed32(_) | Value::Group => continue,
                };
            }
        }
        key
    }
}

/// A field that has not been replaced so far.
enum Survivor<'a> {
    Verbatim(&'a [u8]),
    Message { number: u32, message: &'static Message, parts: Vec<&'a [u8]> },
}

/// What a later field must share with an earlier one to replace or join it.
#[derive(PartialEq, Eq, Hash)]
enum Slot<'a> {
    Rivals(u64),
    Entry(MapKey<'a>),
}

/// Fields that no rule touches keep their order and their bytes.
pub(crate) fn merged(bytes: &[u8], message: &Message) -> Vec<u8> {
    let mut survivors: Vec<Survivor> = Vec::new();
    let mut slots = HashMap::new();
    for found in Reader::new(bytes) {
        let field = message.known_field(found.number, found.value.wire_type());
        let (survivor, slot) = classify(found, field);
        let position =
            slot.map_or(survivors.len(), |slot| *slots.entry(slot).or_insert(survivors.len()));
        let joins = field.is_some_and(|field| field.label != Label::Map);
        match (survivors.get_mut(position), survivor) {
            (None, survivor) => survivors.push(survivor),
            (
                Some(Survivor::Message { number, parts, .. }),
                Survivor::Message { parts: more, .. },
            ) if joins && *number == found.number => {
                parts.extend(more);
            }
            (Some(earlier), survivor) => *earlier = survivor,
        }
    }
    let mut out = Vec::with_capacity(bytes.len());
    for survivor in survivors {
        match survivor {
            Survivor::Verbatim(raw) => out.extend_from_slice(raw),
            Survivor::Message { number, message, parts } => {
                let inner = match parts[..] {
                    [whole] => merged(whole, message),
                    _ => merged(&parts.concat(), message),
                };
                wire::put_bytes(&mut out, number, &inner);
            }
        }
    }
    out
}

fn classify<'a>(
    found: wire::Field<'a>,
    field: Option<&schema::Field>,
) -> (Survivor<'a>, Option<Slot<'a>>) {
    let Some(field) = field else { return (Survivor::Verbatim(found.raw), None) };
    let mut slot = (!field.is_repeated()).then_some(Slot::Rivals(field.rivals));
    let (Kind::Message(message), Value::Bytes(payload)) = (field.kind, found.value) else {
        return (Survivor::Verbatim(found.raw), slot);
    };
    if field.label == Label::Map {
        slot = Some(Slot::Entry(MapKey::of(found.number, payload, message)));
    }
    (Survivor::Message { number: found.number, message, parts: vec![payload] }, slot)
}
