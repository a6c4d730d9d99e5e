//! The kernels in plain Rust: the reference, the fallback, and the tail of each vector loop.
#![allow(dead_code, reason = "where a vector twin exists, only the tests call some of these")]

use super::{HighBytes, WINDOW, Window};

/// Each byte that has a two-character escape, and its letter.
pub(super) const SHORT_ESCAPES: [(u8, u8); 6] =
    [(b'\t', b't'), (b'\n', b'n'), (b'\r', b'r'), (b'"', b'"'), (b'\'', b'\''), (b'\\', b'\\')];

/// How each byte is written, and the length of that.
static SPELLINGS: [[([u8; 4], u8); 256]; 2] =
    [spellings(HighBytes::Keep), spellings(HighBytes::Escape)];

const fn spellings(high: HighBytes) -> [([u8; 4], u8); 256] {
    let mut table = [([0; 4], 0); 256];
    let mut index = 0;
    while index < 256 {
        let byte = index as u8;
        table[index] = match (byte, high) {
            (b' '..=b'~', _) | (0x80.., HighBytes::Keep) => ([byte, 0, 0, 0], 1),
            _ => ([b'\\', b'0' + (byte >> 6), b'0' + (byte >> 3 & 7), b'0' + (byte & 7)], 4),
        };
        index += 1;
    }
    index = 0;
    while index < SHORT_ESCAPES.len() {
        let (byte, letter) = SHORT_ESCAPES[index];
        table[byte as usize] = ([b'\\', letter, 0, 0], 2);
        index += 1;
    }
    table
}

#[inline]
pub(super) fn escape(bytes: &[u8], high: HighBytes, out: &mut Vec<u8>) {
    let spellings = &SPELLINGS[high as usize];
    for part in bytes.chunks(16) {
        // Room of a fixed size needs no call, and the excess is cut off.
        let (start, mut length) = (out.len(), 0);
        out.extend_from_slice(&[0; 64]);
        let room = &mut out[start..];
        for &byte in part {
            let (spelling, spelled) = &spellings[usize::from(byte)];
            room[length..length + 4].copy_from_slice(spelling);
            length += usize::from(*spelled);
        }
        out.truncate(start + length);
    }
}

pub(super) fn unescape(text: &[u8], quote: u8, out: &mut Vec<u8>) -> usize {
    let mut rest = text;
    loop {
        let (byte, length) = match *rest {
            [b'\\', high @ b'0'..=b'3', middle @ b'0'..=b'7', low @ b'0'..=b'7', ..] => {
                ((high & 3) << 6 | (middle & 7) << 3 | low & 7, 4)
            }
            [b'\\', letter, ..] => match SHORT_ESCAPES.iter().find(|escape| escape.1 == letter) {
                Some(&(byte, _)) => (byte, 2),
                None => break,
            },
            [byte, ..] if byte != quote && byte != b'\n' && byte != b'\\' => (byte, 1),
            _ => break,
        };
        out.push(byte);
        rest = &rest[length..];
    }
    text.len() - rest.len()
}

/// Whether the byte is ASCII that stands for itself in any string.
#[inline]
pub(super) fn is_plain(byte: u8) -> bool {
    SPELLINGS[HighBytes::Escape as usize][usize::from(byte)].1 == 1
}

/// Whether the byte can be part of a name, a number or a type URL.
#[inline]
pub(crate) fn is_word(byte: u8) -> bool {
    matches!(byte, b'a'..=b'z' | b'A'..=b'Z' | b'-'..=b'9' | b'_' | b'+')
}

pub(crate) fn leading_spaces(window: &Window) -> usize {
    window.iter().take_while(|&&byte| byte == b' ').count()
}

pub(crate) fn leading_word(window: &Window) -> usize {
    window.iter().take_while(|&&byte| is_word(byte)).count()
}

pub(crate) fn leading_plain(window: &Window) -> usize {
    window.iter().take_while(|&&byte| is_plain(byte)).count()
}

pub(crate) fn find_newline(line: &[u8; 4 * WINDOW]) -> Option<usize> {
    line.iter().position(|&byte| byte == b'\n')
}
