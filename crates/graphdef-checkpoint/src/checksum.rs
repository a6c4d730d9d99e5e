//! CRC-32C, as checkpoints store it.

use rayon::prelude::*;

use crate::Fault;

/// Larger data is summed in pieces of this size, on all cores.
const PIECE_BYTES: usize = 8 << 20;

pub(crate) fn of(bytes: &[u8]) -> u32 {
    if bytes.len() <= PIECE_BYTES {
        return crc32c::crc32c(bytes);
    }
    graphdef_proto::threads::start();
    let pieces = bytes.par_chunks(PIECE_BYTES).map(|piece| (crc32c::crc32c(piece), piece.len()));
    let join = |(left, before), (right, length)| {
        (crc32c::crc32c_combine(left, right, length), before + length)
    };
    pieces.reduce_with(join).map_or(0, |(sum, _)| sum)
}

/// Fails unless `stored` is the masked form of `sum`.
pub(crate) fn expect(sum: u32, stored: u32) -> Result<(), Fault> {
    let masked = sum.rotate_right(15).wrapping_add(0xa282_ead8);
    // A fuzzer cannot forge checksums, and would never get past them.
    if masked == stored || cfg!(fuzzing) { Ok(()) } else { Err(Fault::Checksum) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pieces_add_up_to_the_whole() {
        let bytes = b"seven b".repeat(2 * PIECE_BYTES / 7 + 5);
        assert_eq!(of(&bytes), crc32c::crc32c(&bytes));
    }
}
