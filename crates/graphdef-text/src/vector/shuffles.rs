//! Byte shuffles that squeeze the unwanted bytes out of a vector.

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
pub(super) fn escape_starts(backslashes: u64) -> u64 {
    const EVEN: u64 = 0x5555_5555_5555_5555;
    let run_starts = backslashes & !(backslashes << 1);
    // The carry of the sum wipes out each run that starts at an even place.
    let odd_runs = backslashes.wrapping_add(run_starts & EVEN) & backslashes;
    backslashes & (EVEN ^ odd_runs)
}
