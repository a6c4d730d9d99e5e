//! Writes single lines of text, and the values on them.

use graphdef_proto::Printable;
use graphdef_proto::schema::{Field, Kind, Label};
use graphdef_proto::wire::{self, WireType};

use crate::float::{Rounded, write_double};
use crate::marks;
use crate::vector::{self, HighBytes};

#[derive(Default)]
pub(super) struct Lines {
    pub text: Vec<u8>,
    pub for_terminal: bool,
}

impl Lines {
    /// Starts a line with any words.
    pub fn start(&mut self, depth: usize, words: &[&str]) {
        self.text.resize(self.text.len() + 2 * depth, b' ');
        self.text.extend(words.iter().flat_map(|word| word.bytes()));
    }

    /// Starts a line with a field's name. Copies have fixed lengths and the excess is cut off.
    #[inline(always)]
    fn label<const N: usize>(&mut self, depth: usize, field: &Field, suffix: &[u8; N]) {
        let (start, indent, length) = (self.text.len(), 2 * depth, field.name.len());
        if indent <= 40 && length <= field.name_head.len() {
            self.text.extend_from_slice(&[b' '; 64]);
            let line = &mut self.text[start..][..64];
            line[indent..][..16].copy_from_slice(&field.name_head);
            line[indent + length..][..N].copy_from_slice(suffix);
            self.text.truncate(start + indent + length + N);
        } else {
            self.start(depth, &[field.name]);
            self.text.extend_from_slice(suffix);
        }
    }

    #[inline(always)]
    pub fn open(&mut self, depth: usize, field: &Field) {
        self.label(depth, field, b" {\n");
    }

    pub fn open_payload(&mut self, depth: usize, type_url: &str) {
        self.start(depth, &["[", type_url, "] {\n"]);
    }

    #[inline(always)]
    pub fn close(&mut self, depth: usize) {
        if depth <= 16 {
            let end = self.text.len() + 2 * depth;
            self.text.extend_from_slice(&[b' '; 32]);
            self.text.truncate(end);
        } else {
            self.start(depth, &[]);
        }
        self.text.extend_from_slice(b"}\n");
    }

    /// Starts a string: a field's, or else that of unknown fields.
    #[inline(always)]
    pub fn open_string(&mut self, depth: usize, field: Option<&Field>) {
        match field {
            Some(field) => self.label(depth, field, b": \""),
            None => self.start(depth, &[marks::UNKNOWN_FIELDS, " \""]),
        }
    }

    #[inline(always)]
    pub fn characters(&mut self, field: Option<&Field>, bytes: &[u8]) {
        match field.map(|field| field.kind) {
            Some(Kind::String) if !self.for_terminal => {
                vector::escape(bytes, HighBytes::Keep, &mut self.text)
            }
            Some(Kind::String | Kind::UncheckedString) => self.doubtful_characters(bytes),
            _ => vector::escape(bytes, HighBytes::Escape, &mut self.text),
        }
    }

    fn doubtful_characters(&mut self, bytes: &[u8]) {
        for chunk in bytes.utf8_chunks() {
            let steers = self.for_terminal
                && chunk
                    .valid()
                    .chars()
                    .any(|letter| !letter.is_ascii() && Printable::escapes(letter));
            vector::escape(
                chunk.valid().as_bytes(),
                if steers { HighBytes::Escape } else { HighBytes::Keep },
                &mut self.text,
            );
            vector::escape(chunk.invalid(), HighBytes::Escape, &mut self.text);
        }
    }

    #[inline(always)]
    pub fn close_string(&mut self) {
        self.text.extend_from_slice(b"\"\n");
    }

    #[inline(always)]
    pub fn string(&mut self, depth: usize, field: Option<&Field>, bytes: &[u8]) {
        self.open_string(depth, field);
        self.characters(field, bytes);
        self.close_string();
    }

    /// A line for each value of a packed run.
    #[inline(never)]
    pub fn run(&mut self, depth: usize, field: &Field, mut values: &[u8]) {
        match field.wire_type {
            WireType::Fixed32 => {
                const BATCH: usize = 16;
                for batch in values.as_chunks().0.chunks(BATCH) {
                    let rounded =
                        Rounded::all::<BATCH>(batch.iter().copied().map(f32::from_le_bytes));
                    for value in &rounded[..batch.len()] {
                        self.float(depth, field, value);
                    }
                }
            }
            WireType::Fixed64 => {
                for &value in values.as_chunks().0 {
                    self.number(depth, field, u64::from_le_bytes(value));
                }
            }
            _ => {
                while let Ok(value) = wire::read_varint(&mut values) {
                    self.number(depth, field, value);
                }
            }
        }
    }

    /// A line for a number of any kind, given as its bits on the wire, unless it is an implicit default.
    #[inline(always)]
    pub fn number(&mut self, depth: usize, field: &Field, mut bits: u64) {
        if matches!(field.kind, Kind::Int32 | Kind::Uint32 | Kind::Enum(_)) {
            bits &= u64::from(u32::MAX);
        }
        if bits == 0 && field.label == Label::Implicit {
            return;
        }
        match field.kind {
            Kind::Float => return self.run(depth, field, &(bits as u32).to_le_bytes()),
            Kind::Double => return self.double(depth, field, bits),
            _ => self.label(depth, field, b": "),
        }
        match field.kind {
            Kind::Bool => self.word(if bits == 0 { "false" } else { "true" }),
            Kind::Enum(values) => match values.value_name(bits as i32) {
                Some(name) => self.word(name),
                None => self.integer(bits as i32),
            },
            _ if bits < 10 && !matches!(field.kind, Kind::Sint64) => {
                self.text.push(b'0' + bits as u8)
            }
            Kind::Int32 => self.integer(bits as i32),
            Kind::Int64 => self.integer(bits as i64),
            Kind::Sint64 => self.integer((bits >> 1) as i64 ^ -((bits & 1) as i64)),
            _ => self.integer(bits),
        }
        self.text.push(b'\n');
    }

    #[inline(always)]
    pub fn word(&mut self, word: &str) {
        self.text.extend_from_slice(word.as_bytes());
    }

    pub fn integer(&mut self, value: impl itoa::Integer) {
        self.word(itoa::Buffer::new().format(value));
    }

    #[inline(always)]
    fn float(&mut self, depth: usize, field: &Field, rounded: &Rounded) {
        let bits = rounded.value.to_bits();
        self.label(depth, field, b": ");
        rounded.write(&mut self.text);
        self.text.push(b'\n');
        if marks::is_odd_nan(Kind::Float, bits.into()) {
            self.nan_bits(depth, bits.into());
        }
    }

    fn double(&mut self, depth: usize, field: &Field, bits: u64) {
        self.label(depth, field, b": ");
        write_double(f64::from_bits(bits), &mut self.text);
        self.text.push(b'\n');
        if marks::is_odd_nan(Kind::Double, bits) {
            self.nan_bits(depth, bits);
        }
    }

    #[cold]
    fn nan_bits(&mut self, depth: usize, bits: u64) {
        self.start(depth, &[marks::NAN_BITS, &format!(" {bits:#x}\n")]);
    }
}
