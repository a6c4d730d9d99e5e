//! Writes what [`super::TensorView`] reads.

use byteorder::{ByteOrder, LittleEndian};
use prost::Message;

use super::tensor::{FLOAT8_VAL, Layout, STRING_VAL};
use crate::wire::{self, Rope, WireType};
use crate::{Coding, DataType, Shape};

/// A `TensorProto` that has its type and shape. Each method adds the values in one form.
pub struct TensorWriter<'a> {
    dtype: DataType,
    message: Rope<'a>,
}

impl<'a> TensorWriter<'a> {
    /// Begins a tensor of this type and shape.
    pub fn new(dtype: DataType, shape: &Shape) -> Self {
        let mut message = Rope::default();
        wire::put_varint_field(message.tail(), 1, dtype.0 as u64);
        wire::put_bytes(message.tail(), 2, &shape.to_proto().encode_to_vec());
        TensorWriter { dtype, message }
    }

    /// Borrows the little-endian bytes of all elements as `tensor_content`.
    pub fn content(mut self, bytes: &'a [u8]) -> Rope<'a> {
        if !bytes.is_empty() {
            self.message.put_bytes(4, bytes);
        }
        self.message
    }

    /// Puts little-endian elements in the list for their type. The last stands for all that follow.
    pub fn list(mut self, bytes: &[u8]) -> Rope<'a> {
        let Some(layout) = Layout::of(self.dtype).filter(|_| !bytes.is_empty()) else {
            return self.message;
        };
        let mut run = Vec::new();
        if layout.wire_type != WireType::Varint || layout.list == FLOAT8_VAL {
            run.extend_from_slice(bytes);
        } else {
            let coding = Coding::of(self.dtype);
            for word in bytes.chunks_exact(layout.width) {
                let word = LittleEndian::read_uint(word, layout.width);
                let extended = match coding {
                    Some(Coding::Int(coding)) => coding.value(word) as u64,
                    _ => word,
                };
                wire::put_varint(&mut run, extended);
            }
        }
        wire::put_bytes(self.message.tail(), layout.list, &run);
        self.message
    }

    /// The last string stands for all that follow.
    pub fn strings(mut self, strings: impl IntoIterator<Item = &'a [u8]>) -> Rope<'a> {
        strings.into_iter().for_each(|string| self.message.put_bytes(STRING_VAL, string));
        self.message
    }
}
