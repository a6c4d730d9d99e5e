//! Writes the fields that the text names, by protobuf's rules on presence, packing and maps.

mod output;
mod recording;
mod tidy;

use graphdef_proto::schema::{self, Field, Kind, Label, Message};
use graphdef_proto::wire::{self, Reader, WireType};
use graphdef_proto::{MapKey, limits, pages};

use super::error::Fault;
use crate::{any, vector};
use output::Output;
pub(super) use recording::Recording;

/// Restored unknown fields gather in a field of this number until they are whole.
const WRAPPER: u32 = 1;

/// A message that has not ended.
#[derive(Clone, Copy)]
struct Frame {
    message: &'static Message,
    /// The field that the message is a value of; `None` for the root.
    holder: Option<&'static Field>,
    /// A bit, by position, for each singular field that has a value.
    present: u64,
    /// A bit for the digest of each map key. Only if one repeats can a key have.
    key_digests: u64,
    may_repeat_keys: bool,
    last_position: u8,
    is_out_of_order: bool,
}

impl Frame {
    fn new(message: &'static Message, holder: Option<&'static Field>) -> Self {
        Frame {
            holder,
            message,
            present: 0,
            key_digests: 0,
            may_repeat_keys: false,
            last_position: 0,
            is_out_of_order: false,
        }
    }
}

pub(crate) struct Encoder {
    output: Output,
    /// The open messages are those up to `depth`.
    frames: Box<[Frame; limits::NESTING + 1]>,
    depth: usize,
    /// The packed field whose run of values is open.
    run: Option<&'static Field>,
}

impl Encoder {
    pub fn new(root: &'static Message) -> Self {
        Encoder {
            output: Output::default(),
            frames: Box::new([Frame::new(root, None); _]),
            depth: 0,
            run: None,
        }
    }

    #[inline]
    pub fn message(&self) -> &'static Message {
        self.frames[self.depth].message
    }

    /// A field of the current message. Fields mostly come in order, so the search goes round from
    /// the last one.
    #[inline(always)]
    pub fn find_field(&self, is_wanted: impl Fn(&Field) -> bool) -> Option<&'static Field> {
        let frame = &self.frames[self.depth];
        let (fields, last) = (frame.message.fields, usize::from(frame.last_position));
        let mut position = last;
        loop {
            let field = fields.get(position)?;
            if is_wanted(field) {
                return Some(field);
            }
            position = if position + 1 == fields.len() { 0 } else { position + 1 };
            if position == last {
                return None;
            }
        }
    }

    pub fn len(&self) -> usize {
        self.output.bytes.len()
    }

    /// The field that holds the current message.
    pub fn holder(&self) -> Option<&'static Field> {
        self.frames[self.depth].holder
    }

    /// The name of the node that the current message is or is in.
    pub fn node_name(&self) -> Option<&str> {
        let frames = self.frames[..=self.depth].iter();
        let (depth, node) =
            frames.enumerate().find(|(_, frame)| *frame.message == schema::NODE_DEF)?;
        (node.present & 1 == 1)
            .then(|| wire::string(&self.output.bytes[self.output.start_at(depth)..], 1))
    }

    /// Prepares for up to `additional` more bytes.
    pub fn reserve(&mut self, additional: usize) -> Result<(), Fault> {
        if self.len() as u64 > limits::INPUT_BYTES {
            return Err(Fault::TooLarge);
        }
        pages::reserve(&mut self.output.bytes, additional)
            .map_err(|_| Fault::OutOfMemory(self.len()))?;
        self.output.widen();
        Ok(())
    }

    /// Fails if the field may not be given a value, because it or another of its oneof has one.
    #[inline]
    pub fn admit(&self, field: &'static Field) -> Result<(), Fault> {
        match self.frames[self.depth].present & field.rivals {
            0 => Ok(()),
            taken => Err(Fault::Repeated {
                field: field.name,
                earlier: self.message().fields[taken.trailing_zeros() as usize].name,
            }),
        }
    }

    #[inline]
    fn end_run(&mut self) {
        if self.run.is_some() {
            self.run = None;
            self.output.close();
        }
    }

    #[inline(always)]
    fn note(&mut self, field: &Field) {
        let frame = &mut self.frames[self.depth];
        frame.is_out_of_order |= field.position < frame.last_position;
        frame.last_position = field.position;
        frame.present |= field.rivals & 1 << field.position;
    }

    #[inline(always)]
    fn note_key(&mut self, key_bit: u64) {
        let frame = &mut self.frames[self.depth];
        frame.may_repeat_keys |= frame.key_digests & key_bit != 0;
        frame.key_digests |= key_bit;
    }

    /// Writes a number of any kind, given as its bits on the wire.
    #[inline(always)]
    pub fn number(&mut self, field: &'static Field, bits: u64) {
        if !self.run.is_some_and(|run| std::ptr::eq(run, field)) {
            if bits == 0 && field.label == Label::Implicit {
                return;
            }
            self.end_run();
            self.note(field);
            if field.label == Label::Packed {
                self.output.open(field.number);
                self.run = Some(field);
            } else {
                wire::put_tag(&mut self.output.bytes, field.number, field.wire_type);
            }
        }
        put_bits(&mut self.output.bytes, field.wire_type, bits);
    }

    /// Replaces the float or double that was written last.
    pub fn amend_last(&mut self, bytes: &[u8]) {
        let start = self.len() - bytes.len();
        self.output.bytes[start..].copy_from_slice(bytes);
    }

    /// Writes the whole, valid string that `text` starts with.
    #[inline(always)]
    pub fn string(&mut self, field: &'static Field, text: &[u8], length: usize) {
        if length > 0 || field.label != Label::Implicit {
            self.end_run();
            self.note(field);
            let bytes = &mut self.output.bytes;
            wire::put_header(bytes, field.number, length);
            match text.first_chunk::<64>() {
                Some(block) if length <= block.len() => vector::append(bytes, block, |_| length),
                _ => bytes.extend_from_slice(&text[..length]),
            }
        }
    }

    /// Starts a string that comes in parts: a field's, or else one of unknown fields.
    pub fn open_string(&mut self, field: Option<&'static Field>) {
        self.end_run();
        self.output.open(field.map_or(WRAPPER, |field| field.number));
    }

    pub fn extend_string(&mut self, part: &[u8]) {
        self.output.bytes.extend_from_slice(part);
    }

    pub fn close_string(&mut self, field: &'static Field) -> Result<(), Fault> {
        if matches!(field.kind, Kind::String) && str::from_utf8(self.output.payload()).is_err() {
            return Err(Fault::BadUtf8);
        }
        self.close_field(field);
        Ok(())
    }

    /// Drops the fields that the schema knows. TensorFlow skips the comment, so they would make
    /// this another model than the one that it loads.
    pub fn close_unknown_fields(&mut self) -> Result<(), Fault> {
        let message = self.message();
        let mut fields = Reader::new(self.output.payload());
        let mut unknown = Vec::new();
        while let Some(found) = fields.try_next().map_err(|_| Fault::BadMark)? {
            if message.known_field(found.number, found.value.wire_type()).is_none() {
                unknown.extend_from_slice(found.raw);
            }
        }
        let start = self.len() - self.output.payload().len();
        self.output.bytes.truncate(start);
        self.output.bytes.extend_from_slice(&unknown);
        self.output.unwrap(WRAPPER);
        Ok(())
    }

    #[inline(always)]
    fn close_field(&mut self, field: &'static Field) {
        if field.label == Label::Implicit && self.output.payload().is_empty() {
            self.output.unwrap(field.number);
        } else {
            self.note(field);
            self.output.close();
        }
    }

    /// Starts a message as a value of `field`, which is of that type or else the bytes of an `Any`.
    #[inline(always)]
    pub fn open_message(
        &mut self,
        field: &'static Field,
        message: &'static Message,
    ) -> Result<(), Fault> {
        if self.depth == limits::NESTING {
            return Err(Fault::TooDeep);
        }
        self.end_run();
        self.output.open(field.number);
        self.depth += 1;
        self.frames[self.depth] = Frame::new(message, Some(field));
        Ok(())
    }

    /// Gives the current message, an `Any`, its type, and starts the message in it.
    pub fn open_payload(&mut self, type_url: &str) -> Result<(), Fault> {
        let message = any::message_type(type_url).ok_or_else(|| Fault::unknown_type(type_url))?;
        self.admit(any::type_url_field())?;
        self.admit(any::value_field())?;
        self.string(any::type_url_field(), type_url.as_bytes(), type_url.len());
        self.open_message(any::value_field(), message)
    }

    #[inline(always)]
    pub fn close_message(&mut self) {
        self.complete();
        let Frame { message: inner, holder: Some(field), .. } = self.frames[self.depth] else {
            return;
        };
        self.depth -= 1;
        if inner.is_map_entry {
            self.note_key(key_bit(field, self.output.payload(), inner));
        }
        self.close_field(field);
    }

    #[inline(always)]
    fn complete(&mut self) {
        self.end_run();
        if self.frames[self.depth].message.is_map_entry && self.frames[self.depth].present != 0b11 {
            self.fill_entry();
        }
        if self.frames[self.depth].is_out_of_order || self.frames[self.depth].may_repeat_keys {
            self.tidy();
        }
    }

    /// An entry's key and value are always written, even if they are the defaults.
    fn fill_entry(&mut self) {
        for field in self.message().fields {
            if self.frames[self.depth].present & field.rivals == 0 {
                self.note(field);
                wire::put_tag(&mut self.output.bytes, field.number, field.wire_type);
                put_bits(&mut self.output.bytes, field.wire_type, 0);
            }
        }
    }

    fn tidy(&mut self) {
        let Frame { message, may_repeat_keys, is_out_of_order, .. } = self.frames[self.depth];
        let replaced = if may_repeat_keys {
            tidy::replaced_entries(self.output.payload(), message)
        } else {
            Vec::new()
        };
        if is_out_of_order || !replaced.is_empty() {
            let start = self.output.start();
            tidy::sort_fields(&mut self.output.bytes, start, message, &replaced);
        }
    }

    pub fn finish(&mut self) -> Result<Vec<u8>, Fault> {
        self.reserve(0)?;
        self.complete();
        Ok(std::mem::take(&mut self.output.bytes))
    }
}

/// The bit of [`Frame::key_digests`] for an entry of the map `field`.
#[inline(always)]
fn key_bit(field: &Field, entry: &[u8], entry_type: &Message) -> u64 {
    1 << (MapKey::of(field.number, entry, entry_type).digest() % 64)
}

#[inline(always)]
fn put_bits(bytes: &mut Vec<u8>, wire_type: WireType, bits: u64) {
    match wire_type {
        WireType::Fixed32 => vector::append(bytes, &bits.to_le_bytes(), |_| 4),
        WireType::Fixed64 => vector::append(bytes, &bits.to_le_bytes(), |_| 8),
        _ => wire::put_varint(bytes, bits),
    }
}
