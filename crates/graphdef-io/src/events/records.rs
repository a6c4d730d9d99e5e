//! The framing of an event file: records of a length, its checksum, an `Event` and its checksum.

use byteorder::{ByteOrder, LittleEndian};
use graphdef_proto::wire::Rope;
use rayon::prelude::*;

const HEADER_BYTES: usize = 12;
const FOOTER_BYTES: usize = 4;

/// The share of a large record that one thread checksums.
const CHECKSUM_CHUNK_BYTES: usize = 4 << 20;

/// One whole record, whose event has not been checked.
#[derive(Clone, Copy)]
pub(super) struct Record<'a> {
    /// Where it starts in the file.
    pub offset: usize,
    pub event: &'a [u8],
    checksum: u32,
}

impl Record<'_> {
    pub fn is_intact(&self) -> bool {
        masked_crc([self.event]) == self.checksum
    }
}

/// Why the records end before the file does.
pub(super) enum Break<'a> {
    /// No record starts at this offset.
    BadHeader(usize),
    /// The file ends after this start of an event, so many bytes early.
    Cut { event: &'a [u8], missing: u64 },
}

/// Takes the record off the front of `rest`, which is the end of `file`. `None` if too little is
/// left for a header.
pub(super) fn next_record<'a>(
    file: &[u8],
    rest: &mut &'a [u8],
) -> Result<Option<Record<'a>>, Break<'a>> {
    let offset = file.len() - rest.len();
    let Some(body) = rest.get(HEADER_BYTES..) else { return Ok(None) };
    let length = record_length(rest).ok_or(Break::BadHeader(offset))?;
    let missing = length.saturating_add(FOOTER_BYTES as u64).saturating_sub(body.len() as u64);
    if missing > 0 {
        return Err(Break::Cut { event: body, missing });
    }
    let (event, footer) = body.split_at(length as usize);
    *rest = &footer[FOOTER_BYTES..];
    Ok(Some(Record { offset, event, checksum: LittleEndian::read_u32(footer) }))
}

pub(super) fn put_record<'a>(file: &mut Rope<'a>, payload: &mut Rope<'a>) {
    let length = (payload.len() as u64).to_le_bytes();
    let checksum = masked_crc(payload.slices());
    file.tail().extend(length);
    file.tail().extend(masked_crc([&length[..]]).to_le_bytes());
    file.append(payload);
    file.tail().extend(checksum.to_le_bytes());
}

fn masked_crc<'a>(slices: impl IntoIterator<Item = &'a [u8]>) -> u32 {
    // Combining checksums is slow, so slices are grouped into few large shares.
    let mut shares = vec![(Vec::new(), 0)];
    for piece in slices.into_iter().flat_map(|slice| slice.chunks(CHECKSUM_CHUNK_BYTES)) {
        match shares.last_mut() {
            Some((pieces, length)) if *length < CHECKSUM_CHUNK_BYTES => {
                pieces.push(piece);
                *length += piece.len();
            }
            _ => shares.push((vec![piece], piece.len())),
        }
    }
    let checksum = |(pieces, length): &(Vec<&[u8]>, usize)| {
        (pieces.iter().fold(0, |crc, piece| crc32c::crc32c_append(crc, piece)), *length)
    };
    let (crc, _) = match &shares[..] {
        [only] => checksum(only),
        _ => {
            graphdef_proto::threads::start();
            shares.par_iter().map(checksum).reduce(
                || (0, 0),
                |left, right| (crc32c::crc32c_combine(left.0, right.0, right.1), left.1 + right.1),
            )
        }
    };
    mask(crc)
}

fn mask(crc: u32) -> u32 {
    crc.rotate_right(15).wrapping_add(0xa282_ead8)
}

/// The payload's length, if `bytes` begin with a sound header.
fn record_length(bytes: &[u8]) -> Option<u64> {
    let (length, checksum) = bytes.get(..HEADER_BYTES)?.split_at(8);
    (mask(crc32c::crc32c(length)) == LittleEndian::read_u32(checksum))
        .then(|| LittleEndian::read_u64(length))
}

pub(crate) fn starts_with_record(bytes: &[u8]) -> bool {
    record_length(bytes).is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn checksum_is_tensorflows() {
        assert_eq!(masked_crc([&b"1234"[..], b"56789"]), 0xc78a_b0e5);
    }

    #[test]
    fn checksum_in_shares_equals_checksum_in_one() {
        let bytes: Vec<u8> = (0..9 << 20).map(|index: u32| (index % 251) as u8).collect();
        assert_eq!(masked_crc([&bytes[..5], &bytes[5..]]), mask(crc32c::crc32c(&bytes)));
    }
}
