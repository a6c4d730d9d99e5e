//! Prints messages that are small enough for one thread.

use graphdef_proto::MapKey;
use graphdef_proto::schema::{self, Field, Kind, Label, Message};
use graphdef_proto::wire::{Reader, Value, WireType};

use super::lines::Lines;
use super::{PrintOptions, brief};
use crate::{any, spans};

/// A message's fields do not lie as they print.
struct Irregular;

pub(super) struct Renderer<'a, 'b> {
    lines: &'b mut Lines,
    options: PrintOptions,
    /// Whether each message is put in order first. Nearly all are in order already.
    is_careful: bool,
    /// The entries of the maps now being printed.
    entries: Vec<(MapKey<'a>, &'a [u8])>,
}

impl<'a, 'b> Renderer<'a, 'b> {
    pub fn new(lines: &'b mut Lines, options: PrintOptions) -> Self {
        Renderer { lines, options, is_careful: false, entries: Vec::new() }
    }

    /// Prints a span of the fields of a `message` at this depth.
    pub fn span(&mut self, bytes: &'a [u8], message: &Message, depth: usize) {
        let start = self.lines.text.len();
        while self.fields(bytes, message, depth).is_err() {
            debug_assert!(
                !self.is_careful,
                "spans are regular, and a careful pass prints nothing else"
            );
            self.lines.text.truncate(start);
            self.entries.clear();
            self.is_careful = true;
        }
    }

    #[inline(always)]
    fn nested(
        &mut self,
        field: &Field,
        bytes: &'a [u8],
        message: &Message,
        depth: usize,
    ) -> Result<(), Irregular> {
        self.lines.open(depth, field);
        if self.is_careful
            || *message == schema::GOOGLE_ANY
            || self.options.brief && *message == schema::TENSOR_PROTO
        {
            self.careful_message(bytes, message, depth + 1);
        } else if self.fields(bytes, message, depth + 1)? != 0b11
            && message.is_map_entry
            && message.fields.iter().any(|field| field.label == Label::Optional)
        {
            return Err(Irregular);
        }
        self.lines.close(depth);
        Ok(())
    }

    #[inline(never)]
    fn careful_message(&mut self, bytes: &[u8], message: &Message, depth: usize) {
        if *message == schema::GOOGLE_ANY
            && let Some(any) = any::expand(bytes, depth)
        {
            self.lines.open_payload(depth, any.url);
            self.careful_message(&any.payload, any.message, depth + 1);
            return self.lines.close(depth);
        }
        let summary = (self.options.brief && *message == schema::TENSOR_PROTO)
            .then(|| brief::Summary::of(bytes))
            .flatten();
        let mut inner = Renderer {
            lines: self.lines,
            options: self.options,
            is_careful: true,
            entries: Vec::new(),
        };
        for span in spans::in_print_order(bytes, message, self.options.keep_order, usize::MAX) {
            if summary.is_none()
                || span.field.is_some_and(|field| !brief::holds_values(field.number))
            {
                inner.span(span.bytes, message, depth);
            }
        }
        if let Some(summary) = summary {
            summary.write(self.lines, depth);
        }
    }

    /// Returns a bit, by position, for each field that occurs.
    fn fields(
        &mut self,
        bytes: &'a [u8],
        message: &Message,
        depth: usize,
    ) -> Result<u64, Irregular> {
        let mut seen = 0u64;
        let mut reader = Reader::new(bytes);
        while let Some(found) = reader.next() {
            let Some(field) = message.known_field(found.number, found.value.wire_type()) else {
                self.lines.string(depth, None, found.raw);
                continue;
            };
            let this_and_later = seen >> field.position;
            if this_and_later > 1 {
                return Err(Irregular);
            }
            seen |= 1 << field.position;
            match (found.value, field.kind) {
                (Value::Bytes(_), Kind::Message(_))
                    if field.label == Label::Map
                        && this_and_later == 1
                        && !self.options.keep_order =>
                {
                    return Err(Irregular);
                }
                (Value::Bytes(first), Kind::Message(entry))
                    if field.label == Label::Map && !self.options.keep_order =>
                {
                    self.map(field, first, &mut reader, entry, depth)?;
                }
                (Value::Bytes(payload), Kind::Message(inner)) => {
                    self.nested(field, payload, inner, depth)?
                }
                (Value::Bytes(run), _) if field.wire_type != WireType::Bytes => {
                    self.lines.run(depth, field, run)
                }
                (Value::Bytes([]), _) if field.label == Label::Implicit => {}
                (Value::Bytes(string), _) => self.lines.string(depth, Some(field), string),
                (Value::Varint(bits) | Value::Fixed64(bits), _) => {
                    self.lines.number(depth, field, bits)
                }
                (Value::Fixed32(bits), _) => self.lines.number(depth, field, bits.into()),
                (Value::Group, _) => {}
            }
        }
        Ok(seen)
    }

    /// Prints the `first` entry and those that follow it in `reader`, sorted by key.
    fn map(
        &mut self,
        field: &Field,
        first: &'a [u8],
        reader: &mut Reader<'a>,
        entry: &Message,
        depth: usize,
    ) -> Result<(), Irregular> {
        let start = self.entries.len();
        let mut ahead = reader.clone();
        while let Some(found) = ahead.next().filter(|found| found.number == field.number)
            && let Value::Bytes(payload) = found.value
        {
            self.entries.push((MapKey::of(field.number, payload, entry), payload));
            *reader = ahead.clone();
        }
        if self.entries.len() == start {
            return self.nested(field, first, entry, depth);
        }
        self.entries.push((MapKey::of(field.number, first, entry), first));
        self.entries[start..].sort_unstable_by(|a, b| a.0.cmp(&b.0));
        for index in start..self.entries.len() {
            self.nested(field, self.entries[index].1, entry, depth)?;
        }
        self.entries.truncate(start);
        Ok(())
    }
}
