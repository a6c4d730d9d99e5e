//! Walks the messages that are small enough for one thread.

use graphdef_proto::MapKey;
use graphdef_proto::schema::{self, Field, Kind, Label};
use graphdef_proto::wire::{Reader, Value, WireType};

use super::options::PrintOptions;
use super::syntax::{Content, Syntax};
use super::{brief, spans, values};
use crate::any::{self, Expanded};

/// The message in `content`, if that is an `Any` which the syntax shows opened up.
pub(super) fn expanded<S: Syntax>(content: Content<'_>) -> Option<Expanded<'_>> {
    if *content.message != schema::GOOGLE_ANY {
        return None;
    }
    any::expand(content.bytes, content.depth)
        .filter(|any| S::NESTS_ANY || *any.message != schema::GOOGLE_ANY)
}

/// A message's fields do not lie as they print.
struct Irregular;

/// The bits of a map entry that has both its key and its value.
const WHOLE_ENTRY: u64 = 0b11;

pub(super) struct Renderer<'a, 'b, S> {
    out: &'b mut S,
    options: PrintOptions,
    /// Whether each message is put in order first. Nearly all are in order already.
    is_careful: bool,
    /// The entries of the maps now being printed.
    entries: Vec<(MapKey<'a>, &'a [u8])>,
}

impl<'a, 'b, S: Syntax> Renderer<'a, 'b, S> {
    pub fn new(out: &'b mut S, options: PrintOptions) -> Self {
        Renderer { out, options, is_careful: false, entries: Vec::new() }
    }

    /// Prints a span of fields. If a message in it is out of order, it starts again with care.
    pub fn span(&mut self, span: Content<'a>) {
        let page = self.out.page();
        let (length, cursor, losses) = (page.text.len(), page.cursor, page.losses);
        while self.fields(span).is_err() {
            debug_assert!(
                !self.is_careful,
                "spans are regular, and a careful pass prints nothing else"
            );
            let page = self.out.page();
            page.text.truncate(length);
            (page.cursor, page.losses) = (cursor, losses);
            self.entries.clear();
            self.is_careful = true;
        }
    }

    #[inline(always)]
    fn nested(&mut self, field: &'static Field, value: Content<'a>) -> Result<(), Irregular> {
        let depth = value.depth - 1;
        let Some(content) = self.out.open(depth, field, value) else { return Ok(()) };
        let message = content.message;
        if self.is_careful || *message == schema::GOOGLE_ANY || self.options.abridges(message) {
            self.careful_message(content);
        } else if self.fields(content)? != WHOLE_ENTRY
            && message.is_map_entry
            && message.fields.iter().any(|field| field.label == Label::Optional)
        {
            return Err(Irregular);
        }
        self.out.close(depth, field);
        Ok(())
    }

    #[inline(never)]
    fn careful_message(&mut self, content: Content) {
        let Content { bytes, message, depth } = content;
        if let Some(any) = expanded::<S>(content) {
            self.out.open_payload(depth, &any);
            self.careful_message(Content {
                bytes: &any.payload,
                message: any.message,
                depth: depth + 1,
            });
            return self.out.close_payload(depth);
        }
        let summary = self.options.abridges(message).then(|| brief::Summary::of(bytes)).flatten();
        let mut inner = Renderer { is_careful: true, ..Renderer::new(self.out, self.options) };
        for span in spans::in_print_order(bytes, message, self.options.keep_order, usize::MAX) {
            if summary.is_none()
                || span.field.is_some_and(|field| !brief::holds_values(field.number))
            {
                inner.span(Content { bytes: span.bytes, ..content });
            }
        }
        if let Some(summary) = summary {
            summary.write(self.out.page(), depth);
        }
    }

    /// Returns a bit, by position, for each field that occurs.
    fn fields(&mut self, Content { bytes, message, depth }: Content<'a>) -> Result<u64, Irregular> {
        let mut seen = 0u64;
        let mut reader = Reader::new(bytes);
        while let Some(found) = reader.next() {
            let Some(field) = message.known_field(found.number, found.value.wire_type()) else {
                self.out.string(depth, None, found.raw);
                continue;
            };
            let this_and_later = seen >> field.position;
            if this_and_later > 1 {
                return Err(Irregular);
            }
            seen |= 1 << field.position;
            match (found.value, field.kind) {
                (Value::Bytes(bytes), Kind::Message(message)) => {
                    let value = Content { bytes, message, depth: depth + 1 };
                    if field.label != Label::Map || self.options.keep_order {
                        self.nested(field, value)?;
                    } else if this_and_later == 0 {
                        self.map(field, value, &mut reader)?;
                    } else {
                        return Err(Irregular);
                    }
                }
                (value, _) if values::is_blank(field, value) => {}
                (Value::Bytes(string), _) if field.wire_type == WireType::Bytes => {
                    self.out.string(depth, Some(field), string)
                }
                (Value::Bytes(run), _) => self.out.run(depth, field, run),
                (number, _) => self.out.number(depth, field, values::bits(number)),
            }
        }
        Ok(seen)
    }

    /// Prints the `first` entry and those that follow it in `reader`, sorted by key.
    fn map(
        &mut self,
        field: &'static Field,
        first: Content<'a>,
        reader: &mut Reader<'a>,
    ) -> Result<(), Irregular> {
        let keyed = |entry| (MapKey::of(field.number, entry, first.message), entry);
        let start = self.entries.len();
        let mut ahead = reader.clone();
        while let Some(found) = ahead.next().filter(|found| found.number == field.number)
            && let Value::Bytes(entry) = found.value
        {
            self.entries.push(keyed(entry));
            *reader = ahead.clone();
        }
        if self.entries.len() == start {
            return self.nested(field, first);
        }
        self.entries.push(keyed(first.bytes));
        self.entries[start..].sort_unstable_by(|a, b| a.0.cmp(&b.0));
        for index in start..self.entries.len() {
            self.nested(field, Content { bytes: self.entries[index].1, ..first })?;
        }
        self.entries.truncate(start);
        Ok(())
    }
}
