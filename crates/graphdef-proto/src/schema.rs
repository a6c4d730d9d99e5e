//! The schemas as static tables, which cost nothing at start-up.

use crate::wire::WireType;

/// All schemas as a serialized `FileDescriptorSet`, for prost-reflect.
pub const DESCRIPTORS: &[u8] = include_bytes!("generated/descriptors.bin");

include!("generated/tables.rs");

/// A message type. Each exists once, so two are equal when they are the same static.
pub struct Message {
    /// The full name, such as `tensorflow.NodeDef`.
    pub name: &'static str,
    /// Whether this is the key (1) and value (2) pair of a map field.
    pub is_map_entry: bool,
    /// The fields, by ascending number.
    pub fields: &'static [Field],
    /// For each field number, its position in `fields`.
    positions: &'static [u8],
}

impl Message {
    /// The field with this number.
    #[inline]
    pub fn field(&self, number: u32) -> Option<&'static Field> {
        self.fields.get(usize::from(*self.positions.get(number as usize)?))
    }

    /// The field that a tag stands for. One of the wrong wire type is unknown, as in protobuf.
    #[inline]
    pub fn known_field(&self, number: u32, wire_type: WireType) -> Option<&'static Field> {
        self.field(number).filter(|field| {
            field.wire_type == wire_type || (wire_type == WireType::Bytes && field.is_repeated())
        })
    }
}

impl PartialEq for Message {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl std::fmt::Debug for Message {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.name)
    }
}

/// A field of a message type.
#[derive(Debug)]
pub struct Field {
    /// Its number on the wire.
    pub number: u32,
    /// Its name in the text format.
    pub name: &'static str,
    /// The first bytes of the name, padded with zeros, for comparing and copying in one step.
    pub name_head: [u8; 16],
    /// The name in protobuf's JSON mapping, such as `tensorShape`.
    pub json_name: &'static str,
    /// What `name_head` is to `name`.
    pub json_head: [u8; 16],
    /// The type of its values.
    pub kind: Kind,
    /// How many values it has.
    pub label: Label,
    /// The wire type of one value.
    pub wire_type: WireType,
    /// The index in [`Message::fields`].
    pub position: u8,
    /// One bit, by position, for each field that a value of this one replaces: itself and the
    /// rest of its oneof. Zero for a repeated field.
    pub rivals: u64,
}

impl Field {
    const fn new(
        number: u32,
        name: &'static str,
        json_name: &'static str,
        kind: Kind,
        label: Label,
        position: u8,
        rivals: u64,
    ) -> Self {
        let wire_type = match kind {
            Kind::Float => WireType::Fixed32,
            Kind::Double | Kind::Fixed64 => WireType::Fixed64,
            Kind::String | Kind::UncheckedString | Kind::Bytes | Kind::Message(_) => {
                WireType::Bytes
            }
            _ => WireType::Varint,
        };
        let (name_head, json_head) = (Field::head(name), Field::head(json_name));
        Field {
            number,
            name,
            name_head,
            json_name,
            json_head,
            kind,
            label,
            wire_type,
            position,
            rivals,
        }
    }

    const fn head(name: &str) -> [u8; 16] {
        let mut head = [0; 16];
        let length = if name.len() < 16 { name.len() } else { 16 };
        head.split_at_mut(length).0.copy_from_slice(name.as_bytes().split_at(length).0);
        head
    }

    /// Whether the field holds many values; a map does.
    #[inline]
    pub fn is_repeated(&self) -> bool {
        self.rivals == 0
    }
}

/// The type of a field's values.
#[derive(Clone, Copy, Debug)]
pub enum Kind {
    /// `bool`.
    Bool,
    /// `int32`.
    Int32,
    /// `int64`.
    Int64,
    /// `sint64`.
    Sint64,
    /// `uint32`.
    Uint32,
    /// `uint64`.
    Uint64,
    /// `fixed64`.
    Fixed64,
    /// `float`.
    Float,
    /// `double`.
    Double,
    /// A proto3 `string`, which must be UTF-8.
    String,
    /// A proto2 `string`, which need not be.
    UncheckedString,
    /// `bytes`.
    Bytes,
    /// A value of this enum.
    Enum(&'static Enum),
    /// A message of this type.
    Message(&'static Message),
}

/// How often a field occurs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Label {
    /// At most once, and the default value is the same as none.
    Implicit,
    /// At most once, and present even with the default value: messages, oneofs, proto2 fields.
    Optional,
    /// Repeated, and written one value a tag.
    Repeated,
    /// Repeated, and written as one run of values.
    Packed,
    /// Repeated entries with distinct keys.
    Map,
}

/// An enum type.
#[derive(Debug)]
pub struct Enum {
    /// Its name, with its package.
    pub name: &'static str,
    /// Numbers and names, by ascending number.
    pub values: &'static [(i32, &'static str)],
}

impl Enum {
    /// The name of the value with this number.
    #[inline]
    pub fn value_name(&self, number: i32) -> Option<&'static str> {
        // Most enums count up from zero.
        if let Some(&(_, name)) = self.values.get(number as usize).filter(|value| value.0 == number)
        {
            return Some(name);
        }
        let position = self.values.binary_search_by_key(&number, |value| value.0).ok()?;
        Some(self.values[position].1)
    }
}
