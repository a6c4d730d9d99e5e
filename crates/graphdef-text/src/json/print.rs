//! Wire bytes to JSON, a bounded part at a time.

use std::fmt;
use std::io::{self, Write};

use graphdef_proto::Printable;
use graphdef_proto::schema::{self, Field, Kind, Label, Message};
use graphdef_proto::wire::{self, Reader, Value, WireType};

use super::values::{Mapping, is_wrapper, stand_in};
use crate::spans::{self, Span};
use crate::{PrintOptions, any, marks};

/// The wire bytes that prost-reflect gets at a time. Base64 needs a multiple of three.
const PART_BYTES: usize = 48 << 10;

/// What was left out because JSON has no form for it. It displays as a list.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct JsonLosses {
    pub unknown_fields: u64,
    /// NaNs that had a sign or a payload.
    pub nan_bits: u64,
}

impl fmt::Display for JsonLosses {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let losses = [
            (self.unknown_fields, "", "unknown field"),
            (self.nan_bits, "the sign or payload of ", "NaN"),
        ];
        let phrases = losses.iter().filter(|loss| loss.0 > 0).map(|(count, part, thing)| {
            format!("{part}{count} {thing}{}", if *count == 1 { "" } else { "s" })
        });
        f.write_str(&phrases.collect::<Vec<_>>().join(" and "))
    }
}

/// Like [`crate::print`], but as JSON, for which `options.brief` means nothing.
pub fn print_json(
    bytes: &[u8],
    root: &'static Message,
    options: PrintOptions,
    out: &mut dyn Write,
    progress: &dyn Fn(usize),
) -> io::Result<JsonLosses> {
    let mut printer = Printer {
        mapping: Mapping::new(),
        options,
        out,
        progress,
        text: Vec::new(),
        part: Vec::new(),
        indent: 0,
        is_first: true,
        unreported: 0,
        losses: JsonLosses::default(),
    };
    printer.message(bytes, root, 0)?;
    printer.text.push(b'\n');
    printer.flush()?;
    Ok(printer.losses)
}

struct Printer<'a> {
    mapping: Mapping,
    options: PrintOptions,
    out: &'a mut dyn Write,
    progress: &'a dyn Fn(usize),
    text: Vec<u8>,
    /// What prost-reflect made of the last part.
    part: Vec<u8>,
    indent: usize,
    /// Whether the open object or list has no member yet.
    is_first: bool,
    unreported: usize,
    losses: JsonLosses,
}

impl Printer<'_> {
    fn message(&mut self, bytes: &[u8], message: &Message, depth: usize) -> io::Result<()> {
        if is_wrapper(message) {
            self.losses.unknown_fields += count_unknown(bytes, message);
            self.map_part(bytes, message)?;
            return self.copy_part(0, 0);
        }
        self.open(b'{');
        // An `Any` that cannot be opened up shows its own two fields, and so loses nothing.
        match (*message == schema::GOOGLE_ANY).then(|| any::expand(bytes, depth)).flatten() {
            Some(any) if *any.message != schema::GOOGLE_ANY => {
                self.key("@type")?;
                self.string(any.url)?;
                if is_wrapper(any.message) {
                    self.key("value")?;
                    self.message(&any.payload, any.message, depth + 1)?;
                } else {
                    self.members(&any.payload, any.message, depth + 1)?;
                }
            }
            _ => self.members(bytes, message, depth)?,
        }
        self.close(b'}')
    }

    fn members(&mut self, bytes: &[u8], message: &Message, depth: usize) -> io::Result<()> {
        let mut spans = spans::in_print_order(bytes, message, self.options.keep_order, PART_BYTES);
        for unknown in spans.extract_if(.., |span| span.field.is_none()) {
            self.losses.unknown_fields += count_unknown(unknown.bytes, message);
        }
        for spans in spans
            .chunk_by(|a, b| a.field.map(|field| field.number) == b.field.map(|field| field.number))
        {
            let Some(field) = spans[0].field else { continue };
            let payloads = spans.iter().flat_map(|span| wire::all_bytes(span.bytes, field.number));
            if let Some(wrapper) = stand_in(message, field) {
                for payload in payloads.filter(|payload| !payload.is_empty()) {
                    self.key(self.mapping.describe_field(message, field).json_name())?;
                    self.message(&alone(1, payload), wrapper, depth)?;
                }
                continue;
            }
            let Kind::Message(inner) = field.kind else {
                self.values(spans, message, field)?;
                continue;
            };
            self.key(self.mapping.describe_field(message, field).json_name())?;
            match field.label {
                Label::Map => self.open(b'{'),
                Label::Repeated => self.open(b'['),
                _ => {}
            }
            for payload in payloads {
                match field.label {
                    Label::Map => self.entry(payload, inner, depth + 1)?,
                    Label::Repeated => {
                        self.next_member();
                        self.message(payload, inner, depth + 1)?;
                    }
                    _ => self.message(payload, inner, depth + 1)?,
                }
            }
            match field.label {
                Label::Map => self.close(b'}')?,
                Label::Repeated => self.close(b']')?,
                _ => {}
            }
        }
        Ok(())
    }

    fn entry(&mut self, bytes: &[u8], entry: &Message, depth: usize) -> io::Result<()> {
        self.losses.unknown_fields += count_unknown(bytes, entry);
        let [key, value] = [&entry.fields[0], &entry.fields[1]];
        let text = |field: &Field| {
            str::from_utf8(wire::bytes(bytes, field.number).unwrap_or_default())
                .map_err(|error| no_json(&error))
        };
        let integer = |field: &Field| {
            let bits = wire::scalars(bytes, field.number, field.wire_type).next().unwrap_or(0);
            if matches!(field.kind, Kind::Uint32) { u64::from(bits as u32) } else { bits }
                .to_string()
        };
        match key.wire_type {
            WireType::Bytes => self.key(text(key)?)?,
            _ => self.key(&integer(key))?,
        }
        match value.kind {
            Kind::Message(inner) => {
                self.message(wire::bytes(bytes, value.number).unwrap_or_default(), inner, depth + 1)
            }
            Kind::String => self.string(text(value)?),
            Kind::Uint32 => self.text.write_all(integer(value).as_bytes()),
            _ => self.string(&integer(value)),
        }
    }

    /// Prints a field that holds no messages, unless it is empty or an implicit default.
    fn values(&mut self, spans: &[Span], message: &Message, field: &Field) -> io::Result<()> {
        let mut has_started = false;
        for span in spans {
            self.count_odd_nans(span.bytes, field);
            match Reader::new(span.bytes).next().map(|found| found.value) {
                // prost-reflect takes -0.0 for the default.
                Some(Value::Fixed32(0x8000_0000)) if field.label == Label::Implicit => {
                    self.key(self.mapping.describe_field(message, field).json_name())?;
                    self.text.extend_from_slice(b"-0.0");
                }
                Some(Value::Bytes(payload)) if span.bytes.len() > PART_BYTES => {
                    let is_string = field.wire_type == WireType::Bytes;
                    let mut parts =
                        spans::cut_payload(payload, Some(field), PART_BYTES).enumerate().peekable();
                    while let Some((index, part)) = parts.next() {
                        let whole_field = alone(field.number, part);
                        let joins = [is_string && index > 0, is_string && parts.peek().is_some()];
                        self.part_of_values(&whole_field, message, field, joins, &mut has_started)?;
                    }
                }
                _ => {
                    self.part_of_values(span.bytes, message, field, [false; 2], &mut has_started)?
                }
            }
        }
        if has_started && field.is_repeated() {
            self.text.push(b']');
        }
        Ok(())
    }

    /// `joins` tells whether the part is a string that continues the one before, and that the next continues.
    fn part_of_values(
        &mut self,
        bytes: &[u8],
        message: &Message,
        field: &Field,
        joins: [bool; 2],
        has_started: &mut bool,
    ) -> io::Result<()> {
        // The part reads `{"name":value}` or `{"name":[values]}`, or `{}` if it shows nothing.
        self.map_part(bytes, message)?;
        let Some(colon) = memchr::memchr(b':', &self.part) else { return Ok(()) };
        let bracket = usize::from(field.is_repeated());
        if !std::mem::replace(has_started, true) {
            self.next_member();
            self.text.extend_from_slice(&self.part[1..colon]);
            self.text.extend_from_slice(&b": ["[..2 + bracket]);
        } else if !joins[0] {
            self.text.push(b',');
        }
        self.copy_part(
            colon + 1 + bracket + usize::from(joins[0]),
            1 + bracket + usize::from(joins[1]),
        )
    }

    fn map_part(&mut self, bytes: &[u8], message: &Message) -> io::Result<()> {
        self.part.clear();
        self.unreported += bytes.len();
        self.mapping.write(bytes, message, &mut self.part).map_err(|error| no_json(&error))
    }

    /// Prints the last part without so many bytes at its start and its end.
    fn copy_part(&mut self, start: usize, end: usize) -> io::Result<()> {
        self.text.extend_from_slice(&self.part[start..self.part.len() - end]);
        self.flush_if_full()
    }

    fn count_odd_nans(&mut self, bytes: &[u8], field: &Field) {
        let values = wire::scalars(bytes, field.number, field.wire_type);
        if matches!(field.kind, Kind::Float | Kind::Double) {
            self.losses.nan_bits +=
                values.filter(|&bits| marks::is_odd_nan(field.kind, bits)).count() as u64;
        }
    }

    fn key(&mut self, key: &str) -> io::Result<()> {
        self.next_member();
        self.string(key)?;
        self.text.write_all(b": ")
    }

    fn string(&mut self, text: &str) -> io::Result<()> {
        serde_json::to_writer(&mut self.text, text)?;
        self.flush_if_full()
    }

    fn open(&mut self, bracket: u8) {
        self.text.push(bracket);
        (self.indent, self.is_first) = (self.indent + 2, true);
    }

    fn next_member(&mut self) {
        if !std::mem::take(&mut self.is_first) {
            self.text.push(b',');
        }
        self.new_line();
    }

    fn close(&mut self, bracket: u8) -> io::Result<()> {
        self.indent -= 2;
        if !std::mem::take(&mut self.is_first) {
            self.new_line();
        }
        self.text.push(bracket);
        self.flush_if_full()
    }

    fn new_line(&mut self) {
        self.text.push(b'\n');
        self.text.resize(self.text.len() + self.indent, b' ');
    }

    fn flush_if_full(&mut self) -> io::Result<()> {
        if self.text.len() < 4 * PART_BYTES { Ok(()) } else { self.flush() }
    }

    fn flush(&mut self) -> io::Result<()> {
        if self.options.for_terminal {
            self.text = escape_for_terminal(&String::from_utf8_lossy(&self.text)).into_bytes();
        }
        self.out.write_all(&self.text)?;
        self.text.clear();
        (self.progress)(std::mem::take(&mut self.unreported));
        Ok(())
    }
}

/// A message of one length-delimited field.
fn alone(number: u32, payload: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::new();
    wire::put_bytes(&mut bytes, number, payload);
    bytes
}

fn count_unknown(bytes: &[u8], message: &Message) -> u64 {
    Reader::new(bytes)
        .filter(|found| message.known_field(found.number, found.value.wire_type()).is_none())
        .count() as u64
}

/// The one known cause is a proto2 string that is not UTF-8.
fn no_json(cause: &dyn fmt::Display) -> io::Error {
    io::Error::new(
        io::ErrorKind::InvalidData,
        format!("a value has no JSON form ({cause}); the text format keeps it"),
    )
}

/// JSON escapes the ASCII controls, but leaves the others that steer a terminal.
fn escape_for_terminal(json: &str) -> String {
    let escape = |letter: char| {
        if letter != '\n' && Printable::escapes(letter) {
            format!("\\u{:04x}", u32::from(letter))
        } else {
            letter.into()
        }
    };
    json.chars().map(escape).collect()
}
