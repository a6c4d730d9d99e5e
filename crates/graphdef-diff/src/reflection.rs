//! Reads the fields of any checked message by name, through its schema.

use std::borrow::Cow;

use graphdef_graph::InputName;
use graphdef_proto::schema::{self, Field, Kind, Message};
use graphdef_proto::wire::{self, WireType};

/// A serialized message and its type.
#[derive(Clone, Copy)]
pub(crate) struct Reflected<'a> {
    pub bytes: &'a [u8],
    pub schema: &'static Message,
}

impl<'a> Reflected<'a> {
    pub fn field(self, name: &str) -> &'static Field {
        let field = self.schema.fields.iter().find(|field| field.name == name);
        field.expect("the names of fields are constant")
    }

    /// The values of a field that holds messages.
    pub fn parts(self, name: &str) -> impl Iterator<Item = Reflected<'a>> + use<'a> {
        let field = self.field(name);
        wire::all_bytes(self.bytes, field.number).filter_map(move |bytes| match field.kind {
            Kind::Message(schema) => Some(Reflected { bytes, schema }),
            _ => None,
        })
    }

    /// The value of a singular field that holds a message, which is empty if it is absent.
    pub fn part(self, name: &str) -> Reflected<'a> {
        let field = self.field(name);
        let Kind::Message(schema) = field.kind else { unreachable!("{name} holds a message") };
        Reflected { bytes: wire::bytes(self.bytes, field.number).unwrap_or_default(), schema }
    }

    pub fn string(self, name: &str) -> &'a str {
        wire::string(self.bytes, self.field(name).number)
    }

    pub fn number(self, name: &str) -> u64 {
        wire::varint(self.bytes, self.field(name).number)
    }

    /// The entries of a map from strings to messages, by key.
    pub fn entries(self, name: &str) -> Vec<(&'a str, Reflected<'a>)> {
        let entries = self.parts(name).map(|entry| (entry.string("key"), entry.part("value")));
        let mut entries = Vec::from_iter(entries);
        entries.sort_by_key(|&(key, _)| key);
        entries
    }

    /// What an `Any` holds, if its type is known and it is sound. It lies `depth` levels deep.
    pub fn unpacked(self, depth: usize) -> Option<Reflected<'a>> {
        let any = Some(self).filter(|it| *it.schema == schema::GOOGLE_ANY)?;
        let (_, name) = any.string("type_url").rsplit_once('/')?;
        let schema = *schema::MESSAGES.iter().find(|message| message.name == name)?;
        Reflected::checked(wire::bytes(any.bytes, any.field("value").number)?, schema, depth)
    }

    /// A message that was serialized into a field of bytes, where no check has seen it.
    pub fn checked(
        bytes: &'a [u8],
        schema: &'static Message,
        depth: usize,
    ) -> Option<Reflected<'a>> {
        let checked = graphdef_proto::check_nested(bytes, schema, depth).ok()?;
        matches!(checked, Cow::Borrowed(_)).then_some(Reflected { bytes, schema })
    }

    /// The values of a field that holds no messages, as text.
    pub fn texts(self, field: &Field) -> Vec<String> {
        if field.wire_type != WireType::Bytes {
            let values = wire::scalars(self.bytes, field.number, field.wire_type);
            return values.map(|bits| number_text(field.kind, bits)).collect();
        }
        let text = |bytes: &[u8]| match (field.kind, str::from_utf8(bytes)) {
            (Kind::String, Ok(text)) => text.to_owned(),
            _ => bytes.escape_ascii().to_string(),
        };
        wire::all_bytes(self.bytes, field.number).map(text).collect()
    }
}

pub(crate) fn number_text(kind: Kind, bits: u64) -> String {
    match kind {
        Kind::Bool => (bits != 0).to_string(),
        Kind::Float => format!("{:?}", f32::from_bits(bits as u32)),
        Kind::Double => format!("{:?}", f64::from_bits(bits)),
        Kind::Enum(values) if let Some(name) = values.value_name(bits as i32) => name.to_owned(),
        Kind::Int32 | Kind::Enum(_) => (bits as i32).to_string(),
        Kind::Int64 => (bits as i64).to_string(),
        Kind::Sint64 => ((bits >> 1) as i64 ^ -((bits & 1) as i64)).to_string(),
        Kind::Uint32 => (bits as u32).to_string(),
        _ => bits.to_string(),
    }
}

/// One spelling for `x` and `x:0`.
pub(crate) fn tensor_text(name: &str) -> String {
    match InputName::parse(name) {
        InputName::Port(node, 0) if !node.contains(':') => node.to_owned(),
        other => other.to_string(),
    }
}
