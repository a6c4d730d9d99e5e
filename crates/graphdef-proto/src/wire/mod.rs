//! Protobuf's wire format, without schemas.

pub(crate) mod fault;
mod lookup;
mod read;
mod rope;
mod write;

pub(crate) use lookup::next_bytes;
pub use lookup::{Scalars, all_bytes, all_strings, bytes, scalars, string, text, varint};
pub use read::{Field, LongReader, Reader, Value, WireType, chunks, offset_in, read_varint};
pub use rope::Rope;
pub use write::{
    field_len, put_bytes, put_header, put_tag, put_varint, put_varint_field, varint_len,
};
