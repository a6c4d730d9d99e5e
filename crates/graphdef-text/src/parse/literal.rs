//! Numbers and escapes, in every spelling that TensorFlow's parsers share.

/// How a number was written. Its token holds the magnitude of an integer, or the bits of a double.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Number {
    Decimal,
    NegativeDecimal,
    /// These are no floats, as decimal integers are.
    HexOrOctal,
    NegativeHexOrOctal,
    Real,
}

/// Reads the word of `length` bytes that `text` ends with, if it is a number in digits.
#[inline(always)]
pub(super) fn number(text: &[u8], length: usize) -> Option<(Number, u64)> {
    let word = &text[text.len() - length..];
    let negative = word[0] == b'-';
    let word = &word[usize::from(negative)..];
    let short = text.last_chunk().and_then(|&window| short_decimal(window, word, negative));
    short.or_else(|| any_number(word, negative))
}

fn integer(magnitude: u64, negative: bool) -> (Number, u64) {
    (if negative { Number::NegativeDecimal } else { Number::Decimal }, magnitude)
}

fn real(magnitude: f64, negative: bool) -> (Number, u64) {
    (Number::Real, magnitude.to_bits() | u64::from(negative) << 63)
}

/// The usual case: up to fifteen digits with at most a point among them. They and their power of ten
/// are exact doubles, so one division rounds rightly.
#[inline(always)]
fn short_decimal(window: [u8; 16], word: &[u8], negative: bool) -> Option<(Number, u64)> {
    const POWERS: [f64; 16] =
        [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15];
    const EACH: u128 = u128::MAX / 0xff;
    /// Masks for the last so many bytes of a window.
    const LAST: [u128; 16] = {
        let (mut masks, mut count) = ([0; 16], 1);
        while count < 16 {
            masks[count] = u128::MAX << (128 - 8 * count);
            count += 1;
        }
        masks
    };
    match *word {
        [digit @ b'0'..=b'9'] => return Some(integer((digit - b'0').into(), negative)),
        [first, second, ..] if word.len() < 16 && (first != b'0') | (second == b'.') => {}
        _ => return None,
    }
    // Each digit of the word as its value, after leading zeros.
    let values = (u128::from_le_bytes(window) ^ (EACH * 0x30)) & LAST[word.len()];
    let others = (values + EACH * 0x76) & (EACH * 0x80);
    if others == 0 {
        return Some(integer(join_digits(values), negative));
    }
    let decimals = 15 - others.trailing_zeros() as usize / 8;
    if others & LAST[decimals] != 0 || window[15 - decimals] != b'.' {
        return None;
    }
    let digits = values & LAST[decimals] | values << 8 & !LAST[decimals];
    Some(real(join_digits(digits) as i64 as f64 / POWERS[decimals], negative))
}

/// The number whose sixteen digits are the bytes of `digits`, the first in the lowest.
#[inline]
fn join_digits(digits: u128) -> u64 {
    let eight = |ones: u64| {
        let twos = (ones.wrapping_mul(10 << 8 | 1) >> 8) & 0x00ff_00ff_00ff_00ff;
        let fours = (twos.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_ffff_0000_ffff;
        fours.wrapping_mul(10_000 << 32 | 1) >> 32
    };
    eight(digits as u64) * 100_000_000 + eight((digits >> 64) as u64)
}

fn any_number(word: &[u8], negative: bool) -> Option<(Number, u64)> {
    let in_radix = |digits, radix| {
        Some((
            if negative { Number::NegativeHexOrOctal } else { Number::HexOrOctal },
            parse_digits(digits, radix)?,
        ))
    };
    match word {
        [b'0', b'x' | b'X', digits @ ..] => in_radix(digits, 16),
        [b'0', b'0'..=b'9', ..] => in_radix(word, 8),
        [b'0'..=b'9' | b'.', ..] => match parse_digits(word, 10) {
            Some(magnitude) => Some(integer(magnitude, negative)),
            None => {
                let digits = word.strip_suffix(b"f").or(word.strip_suffix(b"F")).unwrap_or(word);
                Some(real(fast_float2::parse(digits).ok()?, negative))
            }
        },
        _ => None,
    }
}

/// The number that these digits spell, if that is all they are and it fits.
#[inline]
pub(super) fn parse_digits(digits: &[u8], radix: u32) -> Option<u64> {
    digits.first()?;
    digits.iter().try_fold(0u64, |sum, &digit| {
        sum.checked_mul(radix.into())?.checked_add(char::from(digit).to_digit(radix)?.into())
    })
}

/// `inf`, `infinity` and `nan`, in any case and with either sign.
pub(super) fn named_real(word: &[u8]) -> Option<f64> {
    let name = word.strip_prefix(b"-").unwrap_or(word);
    let magnitude = match &name.to_ascii_lowercase()[..] {
        b"inf" | b"infinity" => f64::INFINITY,
        b"nan" => f64::from_bits(crate::marks::PLAIN_DOUBLE_NAN),
        _ => return None,
    };
    Some(if name.len() < word.len() { -magnitude } else { magnitude })
}

/// Decodes an escape that no printer writes from the `text` after its backslash, and returns its length.
pub(super) fn rare_escape(text: &[u8], out: &mut Vec<u8>) -> Option<usize> {
    let digits = |from: usize, most: usize, radix: u32| {
        let count = text[from..]
            .iter()
            .take(most)
            .take_while(|&&digit| char::from(digit).is_digit(radix))
            .count();
        Some((parse_digits(&text[from..from + count], radix)?, from + count))
    };
    let (value, length) = match *text.first()? {
        b'a' => (0x07, 1),
        b'b' => (0x08, 1),
        b'f' => (0x0c, 1),
        b'v' => (0x0b, 1),
        b'?' => (b'?'.into(), 1),
        b'0'..=b'7' => digits(0, 3, 8)?,
        b'x' | b'X' => digits(1, 2, 16)?,
        letter @ (b'u' | b'U') => {
            let count = if letter == b'u' { 4 } else { 8 };
            let (mut code, mut length) = digits(1, count, 16).filter(|&(_, end)| end > count)?;
            if (0xd800..0xdc00).contains(&code) && text[length..].starts_with(b"\\u") {
                let (low, end) =
                    digits(length + 2, 4, 16).filter(|(low, _)| (0xdc00..0xe000).contains(low))?;
                (code, length) = (0x10000 + ((code & 0x3ff) << 10 | low & 0x3ff), end);
            }
            out.extend_from_slice(char::from_u32(code as u32)?.encode_utf8(&mut [0; 4]).as_bytes());
            return Some(length);
        }
        _ => return None,
    };
    out.push(value.try_into().ok()?);
    Some(length)
}
