//! The kernels for 64-bit Arm. They follow those for x86-64 step by step, 16 bytes at a time.

use std::arch::aarch64::*;

use super::packing::{BY_BYTE, BY_LETTER, Escapes, PACK_BYTES, PACK_SPELLINGS};
use super::{HighBytes, WINDOW, Window, scalar};

#[inline]
pub(crate) fn leading_spaces(window: &Window) -> usize {
    // SAFETY: NEON is always there.
    unsafe { leading(equal(load(window), b' ')) }
}

#[inline]
pub(crate) fn leading_word(window: &Window) -> usize {
    // SAFETY: NEON is always there.
    unsafe {
        let bytes = load(window);
        let letters = within(vorrq_u8(bytes, vdupq_n_u8(0x20)), b'a', b'z');
        let signs = vorrq_u8(equal(bytes, b'_'), equal(bytes, b'+'));
        leading(vorrq_u8(vorrq_u8(letters, signs), within(bytes, b'-', b'9')))
    }
}

#[inline]
pub(crate) fn leading_plain(window: &Window) -> usize {
    // SAFETY: NEON is always there.
    unsafe {
        let bytes = load(window);
        leading(vbicq_u8(within(bytes, b' ', b'~'), has_short_escape(bytes)))
    }
}

#[inline]
pub(crate) fn find_newline(line: &[u8; 4 * WINDOW]) -> Option<usize> {
    // SAFETY: NEON is always there.
    let found = unsafe { bits([0, 16, 32, 48].map(|at| equal(load(&line[at..]), b'\n'))) };
    (found != 0).then_some(found.trailing_zeros() as usize)
}

pub(super) fn escape(bytes: &[u8], high: HighBytes, out: &mut Vec<u8>) {
    let (steps, tail) = bytes.as_chunks::<16>();
    out.reserve(64 * steps.len());
    for step in steps {
        // SAFETY: NEON is always there, and each group stores and advances by at most the 16 bytes
        // reserved for it.
        unsafe {
            let (spellings, rows, lengths) = spell(load(step), high);
            for (group, spelling) in spellings.into_iter().enumerate() {
                let packed =
                    vqtbl1q_u8(spelling, load(&PACK_SPELLINGS.0[usize::from(rows[group])]));
                vst1q_u8(out.as_mut_ptr().add(out.len()), packed);
                out.set_len(out.len() + usize::from(lengths[group]));
            }
        }
    }
    scalar::escape(tail, high, out);
}

/// Spells each byte in four, and gives each group of four spellings its shuffle and packed length.
#[inline]
#[target_feature(enable = "neon")]
fn spell(bytes: uint8x16_t, high: HighBytes) -> ([uint8x16_t; 4], [u8; 4], [u8; 4]) {
    let short = has_short_escape(bytes);
    let kept = vtstq_u8(bytes, vdupq_n_u8(if high == HighBytes::Keep { 0x80 } else { 0 }));
    let plain = vbicq_u8(vorrq_u8(within(bytes, b' ', b'~'), kept), short);

    let digit = |shifted| vbslq_u8(vdupq_n_u8(7), shifted, vdupq_n_u8(b'0'));
    let first = vbslq_u8(plain, bytes, vdupq_n_u8(b'\\'));
    let second = vbslq_u8(short, look_up(&BY_BYTE.letters, bytes), digit(vshrq_n_u8(bytes, 6)));
    let (odd, even) =
        (vzipq_u8(first, digit(vshrq_n_u8(bytes, 3))), vzipq_u8(second, digit(bytes)));
    let (low, high) = (vzipq_u8(odd.0, even.0), vzipq_u8(odd.1, even.1));

    let extra = vbicq_u8(vbslq_u8(short, vdupq_n_u8(1), vdupq_n_u8(3)), plain);
    let rows = vmulq_u8(extra, vreinterpretq_u8_u32(vdupq_n_u32(0x4010_0401)));
    let pairs = vpaddq_u8(rows, vaddq_u8(extra, vdupq_n_u8(1)));
    let sums = vreinterpretq_u32_u8(vpaddq_u8(pairs, pairs));
    (
        [low.0, low.1, high.0, high.1],
        vgetq_lane_u32(sums, 0).to_le_bytes(),
        vgetq_lane_u32(sums, 1).to_le_bytes(),
    )
}

pub(super) fn unescape(text: &[u8], quote: u8, out: &mut Vec<u8>) -> usize {
    out.reserve(text.len());
    let (mut at, mut escapes) = (0, Escapes::default());
    while let Some(step) = text[at..].first_chunk::<{ 64 + 3 }>() {
        // SAFETY: NEON is always there, and the output never runs ahead of the text, for all of
        // which there is room.
        let stop = unsafe {
            let quarters = [0, 16, 32, 48].map(|start| read(&step[start..], quote));
            let join = |pick: fn(Quarter) -> uint8x16_t| bits(quarters.map(pick));
            let (keep, stop) =
                escapes.step(join(|it| it.backslashes), join(|it| it.octal), join(|it| it.stops));
            let groups = quarters.map(|it| [vget_low_u8(it.values), vget_high_u8(it.values)]);
            for (&values, kept) in groups.as_flattened().iter().zip(keep.to_le_bytes()) {
                let shuffle = vcreate_u8(u64::from_le_bytes(PACK_BYTES[usize::from(kept)]));
                vst1_u8(out.as_mut_ptr().add(out.len()), vtbl1_u8(values, shuffle));
                out.set_len(out.len() + kept.count_ones() as usize);
            }
            stop
        };
        if let Some(stop) = stop {
            return at + stop;
        }
        at += 64;
    }
    at += escapes.overhang();
    at + scalar::unescape(&text[at..], quote, out)
}

/// What each of 16 places would mean if a character or an escape started there.
#[derive(Clone, Copy)]
struct Quarter {
    values: uint8x16_t,
    backslashes: uint8x16_t,
    octal: uint8x16_t,
    stops: uint8x16_t,
}

#[inline]
#[target_feature(enable = "neon")]
fn read(text: &[u8], quote: u8) -> Quarter {
    let [bytes, next, middle, low] =
        [load(text), load(&text[1..]), load(&text[2..]), load(&text[3..])];
    let backslashes = equal(bytes, b'\\');
    let octal = vandq_u8(
        within(next, b'0', b'3'),
        vandq_u8(within(middle, b'0', b'7'), within(low, b'0', b'7')),
    );
    let slots = vsubq_u8(next, vshrq_n_u8(next, 4));
    let short = vceqq_u8(look_up(&BY_LETTER.letters, slots), next);
    let escaped = vbslq_u8(
        octal,
        vsliq_n_u8(vsliq_n_u8(low, middle, 3), next, 6),
        look_up(&BY_LETTER.bytes, slots),
    );
    let irregular = vbicq_u8(backslashes, vorrq_u8(octal, short));
    let stops = vorrq_u8(irregular, vorrq_u8(equal(bytes, quote), equal(bytes, b'\n')));
    Quarter { values: vbslq_u8(backslashes, escaped, bytes), backslashes, octal, stops }
}

#[inline]
fn load(bytes: &[u8]) -> uint8x16_t {
    // SAFETY: the slice is as long as the vector.
    unsafe { vld1q_u8(bytes[..16].as_ptr()) }
}

/// The entries that the low four bits of each slot select.
#[inline]
#[target_feature(enable = "neon")]
fn look_up(table: &[u8; 16], slots: uint8x16_t) -> uint8x16_t {
    vqtbl1q_u8(load(table), vandq_u8(slots, vdupq_n_u8(15)))
}

#[inline]
#[target_feature(enable = "neon")]
fn has_short_escape(bytes: uint8x16_t) -> uint8x16_t {
    vceqq_u8(look_up(&BY_BYTE.bytes, bytes), bytes)
}

#[inline]
#[target_feature(enable = "neon")]
fn equal(bytes: uint8x16_t, byte: u8) -> uint8x16_t {
    vceqq_u8(bytes, vdupq_n_u8(byte))
}

#[inline]
#[target_feature(enable = "neon")]
fn within(bytes: uint8x16_t, first: u8, last: u8) -> uint8x16_t {
    vcleq_u8(vsubq_u8(bytes, vdupq_n_u8(first)), vdupq_n_u8(last - first))
}

/// Narrowing leaves four bits of each byte.
#[inline]
#[target_feature(enable = "neon")]
fn leading(matches: uint8x16_t) -> usize {
    let nibbles = vreinterpret_u64_u8(vshrn_n_u16(vreinterpretq_u16_u8(matches), 4));
    vget_lane_u64(nibbles, 0).trailing_ones() as usize / 4
}

/// A bit for each of 64 matches.
#[inline]
#[target_feature(enable = "neon")]
fn bits(matches: [uint8x16_t; 4]) -> u64 {
    let weights = vreinterpretq_u8_u64(vdupq_n_u64(0x8040_2010_0804_0201));
    let pairs =
        |at: usize| vpaddq_u8(vandq_u8(matches[at], weights), vandq_u8(matches[at + 1], weights));
    let fours = vpaddq_u8(pairs(0), pairs(2));
    vgetq_lane_u64(vreinterpretq_u64_u8(vpaddq_u8(fours, fours)), 0)
}
