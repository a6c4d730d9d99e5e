//! Spells protobuf's JSON mapping: a line for each member and message, and lists of values on one.

use graphdef_proto::Printable;
use graphdef_proto::schema::{Field, Kind, Label};
use graphdef_proto::wire::{Reader, Value, WireType};

use super::syntax::{Content, Cursor, Page, Syntax};
use super::values;
use crate::any::{self, Expanded};
use crate::{base64, marks, vector};

/// What each level of objects and lists is indented by.
const STEP: usize = 2;

#[derive(Default)]
pub(super) struct Json(Page);

impl Syntax for Json {
    const NESTS_ANY: bool = false;

    fn page(&mut self) -> &mut Page {
        &mut self.0
    }

    fn open_root(&mut self) {
        self.0.text.push(b'{');
    }

    fn close_root(&mut self) {
        self.close_object();
        self.0.text.push(b'\n');
    }

    #[inline(always)]
    fn open<'a>(
        &mut self,
        _: usize,
        field: &'static Field,
        value: Content<'a>,
    ) -> Option<Content<'a>> {
        self.start_value(field);
        let indent = self.0.cursor.indent + nesting(field);
        if field.is_repeated() {
            self.0.indented(b"\n", indent, b"");
        }
        let object = if field.label == Label::Map {
            self.entry(value)?
        } else if any::is_wrapper(value.message) {
            let [wrapped] = self.known_values(value);
            self.bare(&value.message.fields[0], wrapped);
            return None;
        } else {
            value
        };
        self.0.text.push(b'{');
        self.0.cursor = Cursor { indent, previous: None };
        Some(object)
    }

    #[inline(always)]
    fn close(&mut self, _: usize, field: &'static Field) {
        self.close_object();
        self.0.cursor =
            Cursor { indent: self.0.cursor.indent - nesting(field), previous: Some(field) };
    }

    /// The type and the payload's fields share one object.
    fn open_payload(&mut self, _: usize, any: &Expanded) {
        self.0.indented(b"\n", self.0.cursor.indent + STEP, b"\"@type\": ");
        self.bare(any::type_url_field(), Value::Bytes(any.url.as_bytes()));
        self.0.cursor.previous = Some(any::type_url_field());
        // A wrapper shows its value even if that is the default.
        if any::is_wrapper(any.message) && !values::any_shows(&any.payload, any.message) {
            self.start_value(&any.message.fields[0]);
            self.bare(&any.message.fields[0], ABSENT);
        }
    }

    fn close_payload(&mut self, _: usize) {}

    #[inline(always)]
    fn open_string(&mut self, _: usize, field: Option<&'static Field>) {
        let Some(field) = field else { return self.0.losses.unknown_fields += 1 };
        self.start_value(field);
        self.0.text.push(b'"');
    }

    #[inline(always)]
    fn characters(&mut self, field: Option<&'static Field>, bytes: &[u8]) {
        match field {
            None => {}
            Some(Field { kind: Kind::Bytes, .. }) => base64::encode(bytes, &mut self.0.text),
            Some(_) if vector::is_plain(bytes) => self.0.text.extend_from_slice(bytes),
            Some(field) => self.escaped(field, bytes),
        }
    }

    #[inline(always)]
    fn close_string(&mut self, field: Option<&'static Field>) {
        if field.is_some() {
            self.0.text.push(b'"');
        }
    }

    #[inline(always)]
    fn number(&mut self, _: usize, field: &'static Field, bits: u64) {
        self.start_value(field);
        self.bare_number(field.kind, bits);
    }

    #[inline(never)]
    fn run(&mut self, depth: usize, field: &'static Field, run: &[u8]) {
        values::in_run(field, run).for_each(|bits| self.number(depth, field, bits));
    }
}

/// Reads as the default of any field: zero, or no bytes.
const ABSENT: Value = Value::Varint(0);

impl Json {
    /// Writes what stands between the value before and one of `field`.
    #[inline(always)]
    fn start_value(&mut self, field: &'static Field) {
        let indent = self.0.cursor.indent + STEP;
        match self.0.cursor.previous.replace(field) {
            Some(previous) if std::ptr::eq(previous, field) => return self.0.text.push(b','),
            Some(previous) => {
                self.end_field(previous);
                self.0.indented(b",\n", indent, b"\"");
            }
            None => self.0.indented(b"\n", indent, b"\""),
        }
        self.0.name(field.json_name, &field.json_head, b"\": ");
        match field.label {
            Label::Map => self.0.text.push(b'{'),
            Label::Repeated | Label::Packed => self.0.text.push(b'['),
            Label::Implicit | Label::Optional => {}
        }
    }

    /// Closes the field's list or map, if it has one.
    #[inline(always)]
    fn end_field(&mut self, field: &Field) {
        let indent = self.0.cursor.indent + STEP;
        match (field.label, field.kind) {
            (Label::Implicit | Label::Optional, _) => {}
            (Label::Map, _) => self.0.indented(b"\n", indent, b"}"),
            (_, Kind::Message(_)) => self.0.indented(b"\n", indent, b"]"),
            _ => self.0.text.push(b']'),
        }
    }

    #[inline(always)]
    fn close_object(&mut self) {
        let Some(last) = self.0.cursor.previous else { return self.0.text.push(b'}') };
        self.end_field(last);
        self.0.indented(b"\n", self.0.cursor.indent, b"}");
    }

    /// Writes a map entry's key. Its value is returned if it is a message, and else written.
    #[inline(always)]
    fn entry<'a>(&mut self, entry: Content<'a>) -> Option<Content<'a>> {
        let (key_field, value_field) = (&entry.message.fields[0], &entry.message.fields[1]);
        let [key, value] = self.known_values(entry);
        self.0.text.push(b'"');
        match key_field.wire_type {
            WireType::Bytes => self.characters(Some(key_field), values::bytes(key)),
            _ => self.0.integer(key_field.kind, values::bits(key)),
        }
        self.0.signs(b"\": ");
        let Kind::Message(message) = value_field.kind else {
            self.bare(value_field, value);
            return None;
        };
        Some(Content { bytes: values::bytes(value), message, depth: entry.depth + 1 })
    }

    /// The value of each field of a map entry or wrapper, neither of which JSON shows as an object.
    #[inline(always)]
    fn known_values<'a, const FIELDS: usize>(
        &mut self,
        content: Content<'a>,
    ) -> [Value<'a>; FIELDS] {
        let mut values = [ABSENT; FIELDS];
        for found in Reader::new(content.bytes) {
            match content.message.known_field(found.number, found.value.wire_type()) {
                Some(field) => values[usize::from(field.position)] = found.value,
                None => self.0.losses.unknown_fields += 1,
            }
        }
        values
    }

    /// Writes a string or number with no key before it.
    fn bare(&mut self, field: &'static Field, value: Value) {
        if field.wire_type == WireType::Bytes {
            self.0.text.push(b'"');
            self.characters(Some(field), values::bytes(value));
            self.0.text.push(b'"');
        } else {
            self.bare_number(field.kind, values::bits(value));
        }
    }

    #[inline(always)]
    fn bare_number(&mut self, kind: Kind, bits: u64) {
        match kind {
            Kind::Float | Kind::Double => self.real(kind, bits),
            Kind::Enum(values) if let Some(name) = values.value_name(bits as i32) => {
                self.quoted(name)
            }
            Kind::Bool | Kind::Int32 | Kind::Uint32 | Kind::Enum(_) => self.0.integer(kind, bits),
            // JavaScript would round a bare integer of 64 bits.
            _ => {
                self.0.text.push(b'"');
                self.0.integer(kind, bits);
                self.0.text.push(b'"');
            }
        }
    }

    fn real(&mut self, kind: Kind, bits: u64) {
        let mut digits = zmij::Buffer::new();
        let shortest = match kind {
            Kind::Float => digits.format(f32::from_bits(bits as u32)),
            _ => digits.format(f64::from_bits(bits)),
        };
        match shortest {
            "inf" => self.quoted("Infinity"),
            "-inf" => self.quoted("-Infinity"),
            "NaN" => {
                self.0.losses.nan_bits += u64::from(marks::is_odd_nan(kind, bits));
                self.quoted("NaN");
            }
            _ => self.0.word(shortest),
        }
    }

    #[inline(always)]
    fn quoted(&mut self, word: &str) {
        self.0.text.push(b'"');
        self.0.word(word);
        self.0.text.push(b'"');
    }

    fn escaped(&mut self, field: &'static Field, bytes: &[u8]) {
        let Ok(string) = str::from_utf8(bytes) else { return self.0.not_utf8 = Some(field.name) };
        let quoted = serde_json::to_string(string).expect("every string has a JSON form");
        let escaped = &quoted[1..quoted.len() - 1];
        if !self.0.for_terminal {
            return self.0.word(escaped);
        }
        // JSON escapes the ASCII controls, but leaves the others that a terminal acts on.
        for letter in escaped.chars() {
            if Printable::escapes(letter) {
                self.0.word(&format!("\\u{:04x}", u32::from(letter)));
            } else {
                self.0.word(letter.encode_utf8(&mut [0; 4]));
            }
        }
    }
}

/// How much further a message in this field is indented than the message around it.
#[inline(always)]
fn nesting(field: &Field) -> usize {
    if field.is_repeated() { 2 * STEP } else { STEP }
}
