//! Appends fields to a buffer.

use super::WireType;

/// The number of bytes that `value` takes as a varint.
#[inline]
pub fn varint_len(value: u64) -> usize {
    (value | 1).ilog2() as usize / 7 + 1
}

/// The number of bytes that a field with a number under 16 takes, with a payload of this length.
#[inline]
pub fn field_len(payload: usize) -> usize {
    1 + varint_len(payload as u64) + payload
}

/// Appends a number in base 128.
#[inline]
pub fn put_varint(out: &mut Vec<u8>, mut value: u64) {
    while value >= 0x80 {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8);
}

/// Appends the start of a field.
#[inline]
pub fn put_tag(out: &mut Vec<u8>, number: u32, wire_type: WireType) {
    put_varint(out, u64::from(number) << 3 | wire_type as u64);
}

/// Appends an integer, enum or `bool` field.
#[inline]
pub fn put_varint_field(out: &mut Vec<u8>, number: u32, value: u64) {
    put_tag(out, number, WireType::Varint);
    put_varint(out, value);
}

/// Begins a length-delimited field, whose `length` bytes the caller writes next.
#[inline]
pub fn put_header(out: &mut Vec<u8>, number: u32, length: usize) {
    put_tag(out, number, WireType::Bytes);
    put_varint(out, length as u64);
}

/// Appends a string, bytes or message field.
#[inline]
pub fn put_bytes(out: &mut Vec<u8>, number: u32, payload: &[u8]) {
    put_header(out, number, payload.len());
    out.extend_from_slice(payload);
}
