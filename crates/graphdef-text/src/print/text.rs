//! Spells the text format: a line for each value, and for each end of a message.

use graphdef_proto::Printable;
use graphdef_proto::schema::{Field, Kind};

use super::float::{Rounded, write_double};
use super::syntax::{Content, Page, Syntax};
use super::values;
use crate::any::Expanded;
use crate::marks;
use crate::vector::{self, HighBytes};

/// How many floats are rounded side by side.
const FLOAT_BATCH: usize = 16;

#[derive(Default)]
pub(super) struct Text(Page);

impl Syntax for Text {
    const NESTS_ANY: bool = true;

    fn page(&mut self) -> &mut Page {
        &mut self.0
    }

    #[inline(always)]
    fn open<'a>(&mut self, depth: usize, field: &Field, value: Content<'a>) -> Option<Content<'a>> {
        self.label(depth, field, b" {\n");
        Some(value)
    }

    #[inline(always)]
    fn close(&mut self, depth: usize, _: &Field) {
        self.0.indented(b"", 2 * depth, b"}\n");
    }

    fn open_payload(&mut self, depth: usize, any: &Expanded) {
        self.0.line(depth, &["[", any.url, "] {\n"]);
    }

    fn close_payload(&mut self, depth: usize) {
        self.0.line(depth, &["}\n"]);
    }

    #[inline(always)]
    fn open_string(&mut self, depth: usize, field: Option<&Field>) {
        match field {
            Some(field) => self.label(depth, field, b": \""),
            None => self.0.line(depth, &[marks::UNKNOWN_FIELDS, " \""]),
        }
    }

    #[inline(always)]
    fn characters(&mut self, field: Option<&Field>, bytes: &[u8]) {
        match field.map(|field| field.kind) {
            Some(Kind::String) if !self.0.for_terminal => {
                vector::escape(bytes, HighBytes::Keep, &mut self.0.text)
            }
            Some(Kind::String | Kind::UncheckedString) => self.doubtful_characters(bytes),
            _ => vector::escape(bytes, HighBytes::Escape, &mut self.0.text),
        }
    }

    #[inline(always)]
    fn close_string(&mut self, _: Option<&Field>) {
        self.0.signs(b"\"\n");
    }

    #[inline(always)]
    fn number(&mut self, depth: usize, field: &'static Field, bits: u64) {
        match field.kind {
            Kind::Float => return self.floats(depth, field, &(bits as u32).to_le_bytes()),
            Kind::Double => return self.double(depth, field, bits),
            _ => self.label(depth, field, b": "),
        }
        match field.kind {
            Kind::Enum(values) if let Some(name) = values.value_name(bits as i32) => {
                self.0.word(name)
            }
            kind => self.0.integer(kind, bits),
        }
        self.0.text.push(b'\n');
    }

    #[inline(never)]
    fn run(&mut self, depth: usize, field: &'static Field, run: &[u8]) {
        match field.kind {
            Kind::Float => self.floats(depth, field, run),
            _ => values::in_run(field, run).for_each(|bits| self.number(depth, field, bits)),
        }
    }
}

impl Text {
    /// Starts a line with a field's name.
    #[inline(always)]
    fn label<const N: usize>(&mut self, depth: usize, field: &Field, suffix: &[u8; N]) {
        self.0.indented(b"", 2 * depth, b"");
        self.0.name(field.name, &field.name_head, suffix);
    }

    /// Keeps only the characters that are valid, and harmless where they are going.
    fn doubtful_characters(&mut self, bytes: &[u8]) {
        let steers = |letter: char| !letter.is_ascii() && Printable::escapes(letter);
        for chunk in bytes.utf8_chunks() {
            let is_harmful = self.0.for_terminal && chunk.valid().chars().any(steers);
            let high = if is_harmful { HighBytes::Escape } else { HighBytes::Keep };
            vector::escape(chunk.valid().as_bytes(), high, &mut self.0.text);
            vector::escape(chunk.invalid(), HighBytes::Escape, &mut self.0.text);
        }
    }

    #[inline(never)]
    fn floats(&mut self, depth: usize, field: &Field, run: &[u8]) {
        for batch in run.as_chunks().0.chunks(FLOAT_BATCH) {
            let all = Rounded::all::<FLOAT_BATCH>(batch.iter().copied().map(f32::from_le_bytes));
            for rounded in &all[..batch.len()] {
                self.label(depth, field, b": ");
                rounded.write(&mut self.0.text);
                self.end_real(depth, Kind::Float, rounded.value.to_bits().into());
            }
        }
    }

    fn double(&mut self, depth: usize, field: &Field, bits: u64) {
        self.label(depth, field, b": ");
        write_double(f64::from_bits(bits), &mut self.0.text);
        self.end_real(depth, Kind::Double, bits);
    }

    /// Ends the line of a float or double, and adds the mark that an odd NaN needs.
    #[inline(always)]
    fn end_real(&mut self, depth: usize, kind: Kind, bits: u64) {
        self.0.text.push(b'\n');
        if marks::is_odd_nan(kind, bits) {
            self.nan_bits(depth, bits);
        }
    }

    #[cold]
    fn nan_bits(&mut self, depth: usize, bits: u64) {
        self.0.line(depth, &[marks::NAN_BITS, &format!(" {bits:#x}\n")]);
    }
}
