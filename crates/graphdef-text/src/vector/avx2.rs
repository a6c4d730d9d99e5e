//! Escaping and unescaping, 32 bytes a step and with no branch on the data.

use std::arch::x86_64::*;

use super::HighBytes;
use super::packing::{BY_BYTE, BY_LETTER, Escapes, PACK_BYTES, PACK_SPELLINGS};
use super::scalar;

pub(super) fn available() -> bool {
    is_x86_feature_detected!("avx2")
        && is_x86_feature_detected!("bmi1")
        && is_x86_feature_detected!("popcnt")
}

#[target_feature(enable = "avx2,bmi1,popcnt")]
pub(super) fn escape(bytes: &[u8], high: HighBytes, out: &mut Vec<u8>) {
    /// Steps whose shuffles are worked out before any is used, so that the loads need not wait.
    const BATCH: usize = 8;
    let (steps, tail) = bytes.as_chunks::<32>();
    out.reserve(128 * steps.len());
    let mut end = out.len();
    let mut spellings = [[_mm256_setzero_si256(); 4]; BATCH];
    let mut recipes = [_mm256_setzero_si256(); BATCH];
    for batch in steps.chunks(BATCH) {
        for (index, step) in batch.iter().enumerate() {
            (spellings[index], recipes[index]) = spell(load(step, 0), high);
        }
        for (spellings, recipes) in spellings.iter().zip(&recipes).take(batch.len()) {
            let (spellings, recipes) =
                ((&raw const *spellings).cast::<__m128i>(), (&raw const *recipes).cast::<u16>());
            for group in 0..8 {
                // SAFETY: the vectors hold eight groups and sixteen halves; a recipe's offset is that of a row of
                // the table; and each group stores and advances by at most the 16 bytes reserved for it.
                unsafe {
                    let shuffle =
                        PACK_SPELLINGS.0.as_ptr().byte_add(usize::from(*recipes.add(2 * group)));
                    let packed = _mm_shuffle_epi8(
                        *spellings.add(group % 4 * 2 + group / 4),
                        *shuffle.cast(),
                    );
                    _mm_storeu_si128(out.as_mut_ptr().add(end).cast(), packed);
                    end += usize::from(*recipes.add(2 * group + 1));
                }
            }
        }
    }
    // SAFETY: every byte up to `end` was stored above.
    unsafe { out.set_len(end) };
    scalar::escape(tail, high, out);
}

/// Spells each byte in four, and gives each group of four spellings a recipe: the offset of its
/// shuffle and its packed length, in 16 bits each.
#[inline]
#[target_feature(enable = "avx2")]
fn spell(bytes: __m256i, high: HighBytes) -> ([__m256i; 4], __m256i) {
    let short = _mm256_cmpeq_epi8(_mm256_shuffle_epi8(table(&BY_BYTE.bytes), bytes), bytes);
    let printable = _mm256_cmpgt_epi8(_mm256_add_epi8(bytes, splat(1)), splat(b' '));
    let kept = _mm256_cmpgt_epi8(splat(if high == HighBytes::Keep { 0 } else { 0x80 }), bytes);
    let plain = _mm256_andnot_si256(short, _mm256_or_si256(printable, kept));

    let digit =
        |shifted, mask| _mm256_or_si256(_mm256_and_si256(shifted, splat(mask)), splat(b'0'));
    let letters = _mm256_shuffle_epi8(table(&BY_BYTE.letters), bytes);
    let first = _mm256_blendv_epi8(splat(b'\\'), bytes, plain);
    let second = _mm256_blendv_epi8(digit(_mm256_srli_epi16(bytes, 6), 3), letters, short);
    let (third, fourth) = (digit(_mm256_srli_epi16(bytes, 3), 7), digit(bytes, 7));
    let heads = [_mm256_unpacklo_epi8(first, second), _mm256_unpackhi_epi8(first, second)];
    let tails = [_mm256_unpacklo_epi8(third, fourth), _mm256_unpackhi_epi8(third, fourth)];
    let spellings = [
        _mm256_unpacklo_epi16(heads[0], tails[0]),
        _mm256_unpackhi_epi16(heads[0], tails[0]),
        _mm256_unpacklo_epi16(heads[1], tails[1]),
        _mm256_unpackhi_epi16(heads[1], tails[1]),
    ];

    let extra =
        _mm256_andnot_si256(plain, _mm256_add_epi8(_mm256_add_epi8(short, short), splat(3)));
    let offsets = _mm256_madd_epi16(
        _mm256_maddubs_epi16(extra, _mm256_set1_epi16(0x0401)),
        _mm256_set1_epi32(0x0100_0010),
    );
    let lengths = _mm256_madd_epi16(
        _mm256_maddubs_epi16(_mm256_add_epi8(extra, splat(1)), splat(1)),
        _mm256_set1_epi16(1),
    );
    (spellings, _mm256_or_si256(offsets, _mm256_slli_epi32(lengths, 16)))
}

#[target_feature(enable = "avx2,bmi1,popcnt")]
pub(super) fn unescape(text: &[u8], quote: u8, out: &mut Vec<u8>) -> usize {
    out.reserve(text.len());
    let (mut at, mut end) = (0, out.len());
    let mut escapes = Escapes::default();
    while let Some(step) = text[at..].first_chunk::<{ 64 + 3 }>() {
        let halves = [read(step, 0, quote), read(step, 32, quote)];
        let join = |pick: fn(&Half) -> u32| {
            u64::from(pick(&halves[0])) | u64::from(pick(&halves[1])) << 32
        };
        let (keep, stop) = escapes.step(
            join(|half| half.backslashes),
            join(|half| half.octal),
            join(|half| half.stops),
        );
        for (index, half) in halves.iter().enumerate() {
            let (low, high) =
                (_mm256_castsi256_si128(half.values), _mm256_extracti128_si256(half.values, 1));
            let groups = [low, _mm_unpackhi_epi64(low, low), high, _mm_unpackhi_epi64(high, high)];
            for (group, values) in groups.into_iter().enumerate() {
                let kept = usize::from((keep >> (32 * index + 8 * group)) as u8);
                let packed = _mm_shuffle_epi8(
                    values,
                    _mm_cvtsi64_si128(i64::from_le_bytes(PACK_BYTES[kept])),
                );
                // SAFETY: the output never runs ahead of the text, for all of which there is room.
                unsafe { _mm_storeu_si64(out.as_mut_ptr().add(end), packed) };
                end += kept.count_ones() as usize;
            }
        }
        if let Some(stop) = stop {
            // SAFETY: every byte up to `end` was stored above.
            unsafe { out.set_len(end) };
            return at + stop;
        }

        at += 64;
    }
    // SAFETY: every byte up to `end` was stored above.
    unsafe { out.set_len(end) };
    at += escapes.overhang();
    at + scalar::unescape(&text[at..], quote, out)
}

/// What each of 32 places would mean if a character or an escape started there.
struct Half {
    values: __m256i,
    backslashes: u32,
    octal: u32,
    stops: u32,
}

#[inline]
#[target_feature(enable = "avx2")]
fn read(step: &[u8], at: usize, quote: u8) -> Half {
    let (bytes, next) = (load(step, at), load(step, at + 1));
    let backslashes = _mm256_cmpeq_epi8(bytes, splat(b'\\'));

    let [high, middle, low] = [next, load(step, at + 2), load(step, at + 3)];
    let [high, middle, low] = [
        _mm256_xor_si256(high, splat(b'0')),
        _mm256_xor_si256(middle, splat(b'0')),
        _mm256_xor_si256(low, splat(b'0')),
    ];
    let excess = _mm256_or_si256(
        _mm256_andnot_si256(splat(3), high),
        _mm256_andnot_si256(splat(7), _mm256_or_si256(middle, low)),
    );
    let octal = _mm256_cmpeq_epi8(excess, _mm256_setzero_si256());
    // Masked first, since the shifts work on pairs of bytes.
    let upper = _mm256_or_si256(
        _mm256_slli_epi16(_mm256_and_si256(high, octal), 6),
        _mm256_slli_epi16(_mm256_and_si256(middle, octal), 3),
    );

    let slots = _mm256_and_si256(_mm256_sub_epi8(next, _mm256_srli_epi16(next, 4)), splat(15));
    let short = _mm256_cmpeq_epi8(_mm256_shuffle_epi8(table(&BY_LETTER.letters), slots), next);
    let shorts = _mm256_shuffle_epi8(table(&BY_LETTER.bytes), slots);

    let escaped = _mm256_blendv_epi8(shorts, _mm256_or_si256(upper, low), octal);
    let irregular = _mm256_andnot_si256(_mm256_or_si256(octal, short), backslashes);
    let ends = _mm256_or_si256(
        _mm256_cmpeq_epi8(bytes, splat(quote)),
        _mm256_cmpeq_epi8(bytes, splat(b'\n')),
    );
    Half {
        values: _mm256_blendv_epi8(bytes, escaped, backslashes),
        backslashes: _mm256_movemask_epi8(backslashes) as u32,
        octal: _mm256_movemask_epi8(octal) as u32,
        stops: _mm256_movemask_epi8(_mm256_or_si256(irregular, ends)) as u32,
    }
}

#[inline]
#[target_feature(enable = "avx2")]
fn load(bytes: &[u8], at: usize) -> __m256i {
    // SAFETY: the slice is as long as the vector.
    unsafe { _mm256_loadu_si256(bytes[at..at + 32].as_ptr().cast()) }
}

#[inline]
#[target_feature(enable = "avx2")]
fn splat(byte: u8) -> __m256i {
    _mm256_set1_epi8(byte as i8)
}

#[inline]
#[target_feature(enable = "avx2")]
fn table(entries: &[u8; 16]) -> __m256i {
    // SAFETY: the array is as long as the vector.
    _mm256_broadcastsi128_si256(unsafe { _mm_loadu_si128(entries.as_ptr().cast()) })
}
