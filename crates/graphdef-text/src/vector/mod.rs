//! The byte-crunching kernels. Each has a scalar twin, to which the tests hold it.
#![allow(unsafe_code)]

mod append;
#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(all(target_arch = "aarch64", target_endian = "little"))]
mod neon;
#[cfg(any(target_arch = "x86_64", all(target_arch = "aarch64", target_endian = "little")))]
mod packing;
mod scalar;
#[cfg(target_arch = "x86_64")]
mod sse2;
#[cfg(test)]
mod tests;

// `baseline` is what every processor of the target can run.
#[cfg(all(target_arch = "aarch64", target_endian = "little"))]
use neon as baseline;
#[cfg(not(any(
    target_arch = "x86_64",
    all(target_arch = "aarch64", target_endian = "little")
)))]
use scalar as baseline;
#[cfg(target_arch = "x86_64")]
use sse2 as baseline;

pub(crate) use append::append;
pub(crate) use baseline::{find_newline, leading_plain, leading_spaces, leading_word};
pub(crate) use scalar::is_word;

/// The bytes that the `leading_*` kernels look at in one step.
pub(crate) type Window = [u8; WINDOW];
pub(crate) const WINDOW: usize = 16;

/// What becomes of bytes from 0x80 up: `string` fields keep their UTF-8, `bytes` fields do not.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum HighBytes {
    Keep,
    Escape,
}

/// Appends `bytes` as they stand between quotes.
#[inline]
pub(crate) fn escape(bytes: &[u8], high: HighBytes, out: &mut Vec<u8>) {
    match bytes.last_chunk::<WINDOW>() {
        None => scalar::escape(bytes, high, out),
        Some(_) if is_plain(bytes) => out.extend_from_slice(bytes),
        Some(_) => escape_mixed(bytes, high, out),
    }
}

/// Whether all is ASCII that stands for itself in any string.
#[inline(always)]
pub(crate) fn is_plain(bytes: &[u8]) -> bool {
    let is_whole = |window| leading_plain(window) == WINDOW;
    match bytes.last_chunk() {
        Some(last) => is_whole(last) && bytes.as_chunks().0.iter().all(is_whole),
        None => bytes.iter().all(|&byte| scalar::is_plain(byte)),
    }
}

fn escape_mixed(bytes: &[u8], high: HighBytes, out: &mut Vec<u8>) {
    #[cfg(target_arch = "x86_64")]
    if avx2::available() {
        // SAFETY: the processor has the features that the kernel is compiled for.
        return unsafe { avx2::escape(bytes, high, out) };
    }
    baseline::escape(bytes, high, out);
}

/// Decodes the start of a string's text and returns how much of it that was. It stops at `quote`,
/// at a newline, and at any escape that [`escape`] does not write.
pub(crate) fn unescape(text: &[u8], quote: u8, out: &mut Vec<u8>) -> usize {
    #[cfg(target_arch = "x86_64")]
    if avx2::available() {
        // SAFETY: the processor has the features that the kernel is compiled for.
        return unsafe { avx2::unescape(text, quote, out) };
    }
    baseline::unescape(text, quote, out)
}
