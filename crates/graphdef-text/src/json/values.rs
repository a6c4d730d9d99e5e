//! Names and single values, to and from JSON through prost-reflect.

use std::collections::HashMap;
use std::iter;

use graphdef_proto::schema::{self, Field, Kind, Message};
use graphdef_proto::wire::WireType;
use prost_reflect::{DescriptorPool, DynamicMessage, FieldDescriptor, MessageDescriptor, Value};
use serde::de::value::MapDeserializer;

use super::numbers;
use crate::marks::{PLAIN_DOUBLE_NAN, PLAIN_FLOAT_NAN};
use crate::parse::Fault;

/// Whether JSON shows a message as its one bare value, as it does `BoolValue` and the like.
pub(super) fn is_wrapper(message: &Message) -> bool {
    *message != schema::GOOGLE_ANY && message.name.starts_with("google.protobuf.")
}

/// The wrapper that maps a field of a message which prost-reflect will not treat as an object.
pub(super) fn stand_in<'a>(message: &'a Message, field: &Field) -> Option<&'a Message> {
    match field.kind {
        _ if *message != schema::GOOGLE_ANY => is_wrapper(message).then_some(message),
        Kind::Bytes => Some(&schema::GOOGLE_BYTES_VALUE),
        _ => Some(&schema::GOOGLE_STRING_VALUE),
    }
}

/// A value as the encoder takes it.
pub(super) enum Encoded {
    Bits(u64),
    Bytes(prost_reflect::bytes::Bytes),
}

pub(super) struct Mapping {
    /// By the address of each message's table.
    descriptors: HashMap<usize, MessageDescriptor, foldhash::fast::FixedState>,
}

impl Mapping {
    pub fn new() -> Self {
        let pool =
            DescriptorPool::decode(schema::DESCRIPTORS).expect("the descriptors are generated");
        let describe =
            |&message: &&Message| Some((address(message), pool.get_message_by_name(message.name)?));
        Mapping { descriptors: schema::MESSAGES.iter().filter_map(describe).collect() }
    }

    fn describe(&self, message: &Message) -> &MessageDescriptor {
        &self.descriptors[&address(message)]
    }

    pub fn describe_field(&self, message: &Message, field: &Field) -> FieldDescriptor {
        self.describe(message)
            .get_field(field.number)
            .expect("tables and descriptors come from the same schemas")
    }

    /// The field that a key names, in either of its spellings.
    pub fn find_field(&self, message: &Message, key: &str) -> Option<&'static Field> {
        let descriptor = self.describe(message);
        message.field(
            descriptor
                .get_field_by_json_name(key)
                .or_else(|| descriptor.get_field_by_name(key))?
                .number(),
        )
    }

    /// Appends the JSON of these wire bytes of a `message`.
    pub fn write(&self, bytes: &[u8], message: &Message, out: &mut Vec<u8>) -> Result<(), String> {
        let decoded = DynamicMessage::decode(self.describe(message).clone(), bytes)
            .map_err(|error| error.to_string())?;
        serde_json::to_writer(out, &decoded).map_err(|error| error.to_string())
    }

    /// Reads one value of a field that holds no messages.
    pub fn read(
        &self,
        message: &Message,
        field: &Field,
        mut json: serde_json::Value,
    ) -> Result<Encoded, Fault> {
        let is_number = field.wire_type != WireType::Bytes;
        match (field.kind, &json) {
            (kind, serde_json::Value::String(text))
                if is_number && let Some(number) = numbers::from_quoted(kind, text) =>
            {
                json = number
            }
            // prost-reflect would clamp a whole number such as 2^63 that is written as a float.
            (kind, serde_json::Value::Number(number))
                if !matches!(kind, Kind::Float | Kind::Double)
                    && let Some(real) =
                        number.as_f64().filter(|it| number.is_f64() && it.fract() == 0.0) =>
            {
                json = serde_json::Number::from_i128(real as i128)
                    .ok_or_else(|| Fault::expected_value(kind))?
                    .into()
            }
            // prost-reflect would refuse 3.4028235e38, which lies above the largest float but rounds to it.
            (Kind::Float, serde_json::Value::Number(number)) => {
                json = number
                    .as_f64()
                    .map(|wide| wide as f32)
                    .filter(|narrow| narrow.is_finite())
                    .map_or(json, Into::into);
            }
            (Kind::Enum(values), serde_json::Value::String(name))
                if !values.values.iter().any(|value| value.1 == name) =>
            {
                return Err(Fault::unknown_value(values, name.as_bytes()));
            }
            _ => {}
        }
        let json = if field.is_repeated() { vec![json].into() } else { json };
        let (holder, number) = match stand_in(message, field) {
            Some(wrapper) => (DynamicMessage::deserialize(self.describe(wrapper).clone(), json), 1),
            None => (
                DynamicMessage::deserialize(
                    self.describe(message).clone(),
                    MapDeserializer::new(iter::once((field.name, json))),
                ),
                field.number,
            ),
        };
        let mut holder = holder.map_err(|error| Fault::bad_value(&error))?;
        // Unlike `take_field`, this keeps a -0.0, which compares equal to the default.
        let value = match holder.get_field_by_number_mut(number) {
            Some(Value::List(values)) => values.pop(),
            value => value.map(|value| std::mem::replace(value, Value::Bool(false))),
        };
        Ok(Encoded::Bits(match value {
            Some(Value::String(text)) => return Ok(Encoded::Bytes(text.into())),
            Some(Value::Bytes(bytes)) => return Ok(Encoded::Bytes(bytes)),
            Some(Value::Bool(value)) => value.into(),
            Some(Value::I32(value) | Value::EnumNumber(value)) => value as u64,
            Some(Value::I64(value)) if matches!(field.kind, Kind::Sint64) => {
                crate::parse::zigzag(value as u64)
            }
            Some(Value::I64(value)) => value as u64,
            Some(Value::U32(value)) => value.into(),
            Some(Value::U64(value)) => value,
            Some(Value::F32(value)) => {
                if value.is_nan() { PLAIN_FLOAT_NAN } else { value.to_bits() }.into()
            }
            Some(Value::F64(value)) => {
                if value.is_nan() {
                    PLAIN_DOUBLE_NAN
                } else {
                    value.to_bits()
                }
            }
            _ => return Err(Fault::expected_value(field.kind)),
        }))
    }
}

fn address(message: &Message) -> usize {
    std::ptr::from_ref(message).addr()
}
