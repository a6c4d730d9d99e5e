//! Divides a large message into pieces that threads can print independently.

use std::borrow::Cow;

use graphdef_proto::schema::{self, Field, Kind, Message};
use graphdef_proto::wire::{Reader, Value, WireType};

use super::PrintOptions;
use super::lines::Lines;
use crate::{any, spans};

pub(super) enum Piece<'a> {
    Fields {
        bytes: &'a [u8],
        message: &'static Message,
        depth: usize,
    },
    Run {
        bytes: &'a [u8],
        field: &'static Field,
        depth: usize,
    },
    /// Part of a string: a field's, or else that of unknown fields.
    Characters {
        bytes: &'a [u8],
        field: Option<&'static Field>,
    },
    Text(Vec<u8>),
}

impl Piece<'_> {
    /// The wire bytes that it covers.
    pub fn size(&self) -> usize {
        match self {
            Piece::Fields { bytes, .. }
            | Piece::Run { bytes, .. }
            | Piece::Characters { bytes, .. } => bytes.len(),
            Piece::Text(_) => 0,
        }
    }
}

pub(super) struct Plan<'a> {
    pub pieces: Vec<Piece<'a>>,
    pub options: PrintOptions,
    /// About the most wire bytes in a piece.
    pub limit: usize,
}

impl<'a> Plan<'a> {
    pub fn text(&mut self, write: impl FnOnce(&mut Lines)) {
        let mut lines = Lines::default();
        write(&mut lines);
        self.pieces.push(Piece::Text(lines.text));
    }

    pub fn message(&mut self, bytes: &'a [u8], message: &'static Message, depth: usize) {
        for span in spans::in_print_order(bytes, message, self.options.keep_order, self.limit) {
            if span.bytes.len() <= self.limit
                || self.large_field(span.bytes, span.field, depth).is_none()
            {
                self.pieces.push(Piece::Fields { bytes: span.bytes, message, depth });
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
            (_, Value::Bytes(payload)) => payload,
            _ => return None,
        };
        let parts = spans::cut_payload(payload, field, self.limit);
        match field {
            Some(field @ &Field { kind: Kind::Message(message), .. }) => {
                self.large_message(field, payload, message, depth)?
            }
            Some(field) if field.wire_type != WireType::Bytes => {
                self.pieces.extend(parts.map(|bytes| Piece::Run { bytes, field, depth }))
            }
            _ => {
                self.text(|lines| lines.open_string(depth, field));
                self.pieces.extend(parts.map(|bytes| Piece::Characters { bytes, field }));
                self.text(Lines::close_string);
            }
        }
        Some(())
    }

    fn large_message(
        &mut self,
        field: &Field,
        bytes: &'a [u8],
        message: &'static Message,
        depth: usize,
    ) -> Option<()> {
        if self.options.brief && *message == schema::TENSOR_PROTO {
            return None;
        }
        match (*message == schema::GOOGLE_ANY).then(|| any::expand(bytes, depth + 1)).flatten() {
            Some(any) => {
                let Cow::Borrowed(payload) = any.payload else { return None };
                if self.options.brief && *any.message == schema::TENSOR_PROTO
                    || *any.message == schema::GOOGLE_ANY
                {
                    return None;
                }
                self.text(|lines| lines.open(depth, field));
                self.text(|lines| lines.open_payload(depth + 1, any.url));
                self.message(payload, any.message, depth + 2);
                self.text(|lines| lines.close(depth + 1));
            }
            None => {
                self.text(|lines| lines.open(depth, field));
                self.message(bytes, message, depth + 1);
            }
        }
        self.text(|lines| lines.close(depth));
        Some(())
    }
}
