//! Kernels for short runs. SSE2 is part of every x86-64, so they inline into their callers.

use std::arch::x86_64::*;

pub(super) use super::scalar::{escape, unescape};
use super::{WINDOW, Window};

#[inline]
pub(crate) fn leading_spaces(window: &Window) -> usize {
    // SAFETY: SSE2 is always there.
    unsafe { leading(equal(load(window), b' ')) }
}

#[inline]
pub(crate) fn leading_word(window: &Window) -> usize {
    // SAFETY: SSE2 is always there.
    unsafe {
        let bytes = load(window);
        let letters = within(_mm_or_si128(bytes, _mm_set1_epi8(0x20)), b'a', b'z');
        let signs = _mm_or_si128(equal(bytes, b'_'), equal(bytes, b'+'));
        leading(_mm_or_si128(_mm_or_si128(letters, signs), within(bytes, b'-', b'9')))
    }
}

#[inline]
pub(crate) fn leading_plain(window: &Window) -> usize {
    // SAFETY: SSE2 is always there.
    unsafe {
        let bytes = load(window);
        let quotes = _mm_or_si128(equal(bytes, b'"'), equal(bytes, b'\''));
        leading(_mm_andnot_si128(
            _mm_or_si128(quotes, equal(bytes, b'\\')),
            within(bytes, b' ', b'~'),
        ))
    }
}

#[inline(always)]
pub(crate) fn find_newline(line: &[u8; 4 * WINDOW]) -> Option<usize> {
    // SAFETY: SSE2 is always there.
    let mask = |window| unsafe { _mm_movemask_epi8(equal(load(window), b'\n')) } as u64;
    let found =
        line.as_chunks().0.iter().rev().fold(0, |found, window| found << WINDOW | mask(window));
    (found != 0).then_some(found.trailing_zeros() as usize)
}

#[inline]
fn load(window: &Window) -> __m128i {
    // SAFETY: a window is as long as the vector.
    unsafe { _mm_loadu_si128(window.as_ptr().cast()) }
}

#[inline]
#[target_feature(enable = "sse2")]
fn equal(bytes: __m128i, byte: u8) -> __m128i {
    _mm_cmpeq_epi8(bytes, _mm_set1_epi8(byte as i8))
}

/// Moves the range to the bottom of the signed bytes, where one comparison finds it.
#[inline]
#[target_feature(enable = "sse2")]
fn within(bytes: __m128i, first: u8, last: u8) -> __m128i {
    let moved = _mm_add_epi8(bytes, _mm_set1_epi8((0x80 - first) as i8));
    _mm_cmplt_epi8(moved, _mm_set1_epi8((0x81 + (last - first)) as i8))
}

#[inline]
#[target_feature(enable = "sse2")]
fn leading(matches: __m128i) -> usize {
    _mm_movemask_epi8(matches).trailing_ones() as usize
}
