//! Divides a large message into pieces that threads can print independently.

use std::borrow::Cow;

use graphdef_proto::schema::{self, Field, Kind};
use graphdef_proto::wire::{Reader, Value, WireType};

use super::options::PrintOptions;
use super::render;
use super::syntax::{Content, Cursor, Syntax};
use super::{spans, values};

/// A stretch of the output.
pub(super) enum Piece<'a> {
    /// Whole fields.
    Fields(Cursor, Content<'a>),
    /// Part of a packed run.
    Run { cursor: Cursor, bytes: &'a [u8], field: &'static Field, depth: usize },
    /// Part of a string: a field's, or else that of an unknown field.
    Characters { bytes: &'a [u8], field: Option<&'static Field> },
    /// The names and brackets around the other pieces, already printed.
    Printed(Vec<u8>),
}

impl Piece<'_> {
    /// The wire bytes that it covers.
    pub fn size(&self) -> usize {
        match self {
            Piece::Fields(_, Content { bytes, .. })
            | Piece::Run { bytes, .. }
            | Piece::Characters { bytes, .. } => bytes.len(),
            Piece::Printed(_) => 0,
        }
    }
}

pub(super) struct Plan<'a, S> {
    pub pieces: Vec<Piece<'a>>,
    /// Prints what stands between the other pieces, and keeps the cursor in step with them.
    pub out: S,
    options: PrintOptions,
    /// About the most wire bytes in a piece.
    limit: usize,
}

impl<'a, S: Syntax> Plan<'a, S> {
    /// Plans what follows the text that `out` already has.
    pub fn new(root: Content<'a>, out: S, options: PrintOptions, limit: usize) -> Self {
        let mut plan = Plan { pieces: Vec::new(), out, options, limit };
        plan.out.open_root();
        plan.fields(root);
        plan.out.close_root();
        plan.end_printed();
        plan
    }

    fn end_printed(&mut self) {
        let text = &mut self.out.page().text;
        if !text.is_empty() {
            self.pieces.push(Piece::Printed(std::mem::take(text)));
        }
    }

    fn push(&mut self, piece: Piece<'a>) {
        self.end_printed();
        self.pieces.push(piece);
    }

    fn fields(&mut self, content: Content<'a>) {
        let Content { bytes, message, depth } = content;
        for span in spans::in_print_order(bytes, message, self.options.keep_order, self.limit) {
            if span.bytes.len() > self.limit
                && self.large_field(span.bytes, span.field, depth).is_some()
            {
                continue;
            }
            let cursor = self.out.page().cursor;
            self.push(Piece::Fields(cursor, Content { bytes: span.bytes, ..content }));
            if values::any_shows(span.bytes, message) {
                self.out.page().cursor.previous = span.field;
            }
        }
    }

    /// `None` if the field has to stay in one piece.
    fn large_field(
        &mut self,
        raw: &'a [u8],
        field: Option<&'static Field>,
        depth: usize,
    ) -> Option<()> {
        let payload = match (field, Reader::new(raw).next()?.value) {
            (None, _) => raw,
            (_, Value::Bytes(payload)) if !payload.is_empty() => payload,
            _ => return None,
        };
        let parts = spans::cut_payload(payload, field, self.limit);
        match field {
            Some(field @ &Field { kind: Kind::Message(message), .. }) => self.large_message(
                depth,
                field,
                Content { bytes: payload, message, depth: depth + 1 },
            )?,
            Some(field) if field.wire_type != WireType::Bytes => {
                for bytes in parts {
                    let cursor = self.out.page().cursor;
                    self.push(Piece::Run { cursor, bytes, field, depth });
                    self.out.page().cursor.previous = Some(field);
                }
            }
            _ => {
                self.out.open_string(depth, field);
                parts.for_each(|bytes| self.push(Piece::Characters { bytes, field }));
                self.out.close_string(field);
            }
        }
        Some(())
    }

    /// `None` if the message has to stay in one piece.
    fn large_message(
        &mut self,
        depth: usize,
        field: &'static Field,
        value: Content<'a>,
    ) -> Option<()> {
        if self.options.abridges(value.message) {
            return None;
        }
        let Some(any) = render::expanded::<S>(value) else {
            if let Some(content) = self.out.open(depth, field, value) {
                self.fields(content);
                self.out.close(depth, field);
            }
            return Some(());
        };
        let Cow::Borrowed(bytes) = any.payload else { return None };
        if self.options.abridges(any.message) || *any.message == schema::GOOGLE_ANY {
            return None;
        }
        self.out.open(depth, field, value);
        self.out.open_payload(value.depth, &any);
        self.fields(Content { bytes, message: any.message, depth: value.depth + 1 });
        self.out.close_payload(value.depth);
        self.out.close(depth, field);
        Some(())
    }
}
