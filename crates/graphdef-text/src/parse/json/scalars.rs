//! Encodes the values that are no object or list.

use graphdef_proto::schema::{Field, Kind as FieldKind, Message};
use graphdef_proto::wire::WireType;

use super::{Expect, JsonGrammar, Scope, mismatch, numbers};
use crate::parse::error::Fault;
use crate::parse::literal::Number;
use crate::parse::values::holds_strings;
use crate::{any, base64};

/// The text of a string that is gathered before it is encoded. No name or number is as long.
const PART_BYTES: usize = 64 << 10;

/// A value that is no object or list.
#[derive(Clone, Copy)]
pub(super) enum Scalar<'a> {
    Bool(bool),
    Number(Number, u64),
    /// Text that starts with a string of valid UTF-8, and the length of that.
    String(&'a [u8], usize),
}

impl JsonGrammar {
    #[inline(always)]
    pub(super) fn scalar(&mut self, value: Scalar) -> Result<(), Fault> {
        if let (None, Scalar::String(url, length)) = (self.field, value) {
            self.encoder.open_payload(&String::from_utf8_lossy(&url[..length]))?;
            self.scope = Scope::Payload;
        } else {
            match self.target()? {
                (field @ &Field { kind: FieldKind::Message(message), .. }, false)
                    if any::is_wrapper(message) =>
                {
                    self.wrapped(field, message, value)?
                }
                (field, false) => self.encode(field, value)?,
                (field, true) => return Err(mismatch(field, true)),
            }
        }
        self.end_value();
        Ok(())
    }

    /// In a message, `null` stands for no value. A list or a map cannot hold it.
    pub(super) fn null(&mut self) -> Result<(), Fault> {
        let (field, is_collection) = self.target()?;
        if matches!(self.scope, Scope::List(_) | Scope::Map(_)) {
            return Err(mismatch(field, is_collection));
        }
        self.end_value();
        Ok(())
    }

    #[cold]
    fn wrapped(
        &mut self,
        field: &'static Field,
        wrapper: &'static Message,
        value: Scalar,
    ) -> Result<(), Fault> {
        self.encoder.admit(field)?;
        self.encoder.open_message(field, wrapper)?;
        self.encode(&wrapper.fields[0], value)?;
        self.encoder.close_message();
        Ok(())
    }

    #[inline(always)]
    pub(super) fn encode(&mut self, field: &'static Field, value: Scalar) -> Result<(), Fault> {
        self.encoder.admit(field)?;
        match (field.kind, value) {
            (FieldKind::String | FieldKind::UncheckedString, Scalar::String(text, length)) => {
                self.encoder.string(field, text, length)
            }
            (FieldKind::Bytes, Scalar::String(text, length)) => {
                base64::decode(&text[..length], &mut self.bytes)?;
                self.encoder.string(field, &self.bytes, self.bytes.len());
            }
            (kind, _) if field.wire_type == WireType::Bytes => {
                return Err(Fault::expected_value(kind));
            }
            (kind, Scalar::String(text, length)) => {
                self.encoder.number(field, numbers::from_quoted(kind, &text[..length])?)
            }
            (kind, Scalar::Number(number, value)) => {
                self.encoder.number(field, numbers::from_bare(kind, number, value)?)
            }
            (FieldKind::Bool, Scalar::Bool(value)) => self.encoder.number(field, value.into()),
            (kind, Scalar::Bool(_)) => return Err(Fault::expected_value(kind)),
        }
        Ok(())
    }

    pub(super) fn whole_string(&mut self, string: &[u8]) -> Result<(), Fault> {
        str::from_utf8(string).map_err(|_| Fault::BadUtf8)?;
        match self.expect {
            Expect::FirstKey | Expect::Key => {
                self.key(string).map(|()| self.expect = Expect::Colon)
            }
            Expect::FirstItem | Expect::Value => self.scalar(Scalar::String(string, string.len())),
            _ => Err(self.unexpected()),
        }
    }

    /// Gathers a short string, and hands a long one on in parts, so that it is never held twice.
    pub(super) fn part_of_string(&mut self, part: &[u8], goes_on: bool) -> Result<(), Fault> {
        let mut pending = std::mem::take(&mut self.pending);
        pending.extend_from_slice(part);
        let taken = match pending.len() {
            _ if !goes_on => &pending[..],
            ..PART_BYTES => &[],
            // Base64 comes in groups of four.
            length => &pending[..length / 4 * 4],
        };
        if !goes_on && !self.is_streaming {
            self.whole_string(taken)?;
        } else if !goes_on || !taken.is_empty() {
            self.stream(taken, goes_on)?;
        }
        pending.drain(..taken.len());
        self.pending = pending;
        Ok(())
    }

    fn stream(&mut self, part: &[u8], goes_on: bool) -> Result<(), Fault> {
        if self.field.is_none() || !matches!(self.expect, Expect::FirstItem | Expect::Value) {
            return Err(Fault::LongKey);
        }
        let (field, is_collection) = self.target()?;
        if is_collection || !holds_strings(field) {
            return Err(mismatch(field, is_collection));
        }
        if !std::mem::replace(&mut self.is_streaming, goes_on) {
            self.encoder.admit(field)?;
            self.encoder.open_string(Some(field));
        }
        if let FieldKind::Bytes = field.kind {
            base64::decode(part, &mut self.bytes)?;
            self.encoder.extend_string(&self.bytes);
        } else {
            self.encoder.extend_string(part);
        }
        if !goes_on {
            self.encoder.close_string(field)?;
            self.end_value();
        }
        Ok(())
    }
}
