//! What the wide kernels share: which bytes of a vector to keep, and shuffles that drop the rest.

use super::scalar::SHORT_ESCAPES;

#[repr(align(16))]
pub(super) struct Aligned<T>(pub T);

/// For four spellings padded to four bytes each. The index holds each length less one in two bits.
pub(super) static PACK_SPELLINGS: Aligned<[[u8; 16]; 256]> = {
    let mut table = [[0; 16]; 256];
    let mut index = 0;
    while index < 256 {
        let (mut from, mut to) = (0, 0);
        while from < 16 {
            if from % 4 <= index >> (from / 4 * 2) & 3 {
                table[index][to] = from as u8;
                to += 1;
            }
            from += 1;
        }
        index += 1;
    }
    Aligned(table)
};

/// For eight bytes. The index has a bit for each that is kept.
pub(super) static PACK_BYTES: [[u8; 8]; 256] = {
    let mut table = [[0; 8]; 256];
    let mut index = 0;
    while index < 256 {
        let (mut from, mut to) = (0, 0);
        while from < 8 {
            if index >> from & 1 == 1 {
                table[index][to] = from as u8;
                to += 1;
            }
            from += 1;
        }
        index += 1;
    }
    table
};

/// Given a bit for each of 64 backslashes, returns those that start an escape: the first of a run,
/// the third, and so on.
#[inline]
fn escape_starts(backslashes: u64) -> u64 {
    const EVEN: u64 = 0x5555_5555_5555_5555;
    let run_starts = backslashes & !(backslashes << 1);
    // The carry of the sum wipes out each run that starts at an even place.
    let odd_runs = backslashes.wrapping_add(run_starts & EVEN) & backslashes;
    backslashes & (EVEN ^ odd_runs)
}

/// Follows the escapes of a string through its text, 64 places a step and a bit a place.
#[derive(Default)]
pub(super) struct Escapes {
    /// The first places of the next step, which belong to an escape of the last.
    overhang: u64,
}

impl Escapes {
    /// Takes the places that hold a backslash, that have three octal digits after them, and that
    /// would stop the kernel. Returns those that yield a byte, and the first real stop.
    #[inline(always)]
    pub fn step(
        &mut self,
        backslashes: u64,
        before_octal: u64,
        stops: u64,
    ) -> (u64, Option<usize>) {
        let starts = escape_starts(backslashes & !self.overhang);
        let octal = starts & before_octal;
        let keep = !(starts << 1 | octal << 2 | octal << 3 | self.overhang);
        let stops = stops & keep;
        self.overhang = starts >> 63 | octal >> 62 | octal >> 61;
        (
            keep & stops.wrapping_sub(1) & !stops,
            (stops != 0).then_some(stops.trailing_zeros() as usize),
        )
    }

    pub fn overhang(&self) -> usize {
        self.overhang.count_ones() as usize
    }
}

/// The bytes that have a short escape, and their letters, in tables that a shuffle can look up.
/// No byte that selects an unused slot equals what fills it.
pub(super) struct ShortEscapes {
    pub bytes: [u8; 16],
    pub letters: [u8; 16],
}

/// By the low four bits of the byte.
pub(super) const BY_BYTE: ShortEscapes = short_escapes(false);
/// By those of the letter less its high four bits, since `r` and `"` share their low four.
pub(super) const BY_LETTER: ShortEscapes = short_escapes(true);

const fn short_escapes(by_letter: bool) -> ShortEscapes {
    let mut tables = ShortEscapes { bytes: [b'\t'; 16], letters: [b't'; 16] };
    let mut index = 0;
    while index < SHORT_ESCAPES.len() {
        let (byte, letter) = SHORT_ESCAPES[index];
        let slot = if by_letter { letter - (letter >> 4) } else { byte } as usize % 16;
        (tables.bytes[slot], tables.letters[slot]) = (byte, letter);
        index += 1;
    }
    tables
}
