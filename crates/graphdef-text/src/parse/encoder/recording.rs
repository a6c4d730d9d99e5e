//! Keeps the bytes of a field, to write them again without its text.

use graphdef_proto::schema::{Field, Kind, Message};
use graphdef_proto::wire::{Reader, Value};

use super::{Encoder, key_bit};

/// One value of a field that holds messages, and where it was written.
pub(crate) struct Recording {
    message: &'static Message,
    /// Deeper down, the same bytes might pass the limit on nesting.
    depth: usize,
    field: &'static Field,
    /// Zero unless the value is a map's entry.
    key_bit: u64,
    bytes: Vec<u8>,
}

impl Encoder {
    /// Returns where the next field will start.
    pub fn start_recording(&mut self) -> usize {
        self.end_run();
        self.len()
    }

    /// The one field that has been written since `start`.
    pub fn recording(&self, start: usize) -> Option<Recording> {
        let found = Reader::new(&self.output.bytes[start..]).next()?;
        let field = self.message().field(found.number)?;
        let (Kind::Message(inner), Value::Bytes(payload)) = (field.kind, found.value) else {
            return None;
        };
        let key_bit = if inner.is_map_entry { key_bit(field, payload, inner) } else { 0 };
        Some(Recording {
            message: self.message(),
            depth: self.depth,
            field,
            key_bit,
            bytes: found.raw.to_vec(),
        })
    }

    /// Writes the field again, if it may stand here. Returns whether it did.
    #[inline(always)]
    pub fn replay(&mut self, recording: &Recording) -> bool {
        let fits = recording.message == self.message()
            && self.depth <= recording.depth
            && self.admit(recording.field).is_ok();
        if fits {
            self.end_run();
            self.note(recording.field);
            self.note_key(recording.key_bit);
            self.output.bytes.extend_from_slice(&recording.bytes);
        }
        fits
    }
}
