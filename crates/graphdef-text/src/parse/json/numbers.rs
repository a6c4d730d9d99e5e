//! What a JSON value means in a field that holds numbers. The rules are those of Python's parser.

use std::borrow::Cow;

use graphdef_proto::schema::Kind;

use crate::marks::{PLAIN_DOUBLE_NAN, PLAIN_FLOAT_NAN};
use crate::parse::error::Fault;
use crate::parse::literal::{self, Number};
use crate::parse::values;

/// Whether JSON has this spelling of a number.
#[inline(always)]
pub(super) fn is_json(number: Number, value: u64) -> bool {
    match number {
        Number::Decimal | Number::NegativeDecimal => true,
        Number::Real => f64::from_bits(value).is_finite(),
        Number::HexOrOctal | Number::NegativeHexOrOctal => false,
    }
}

/// The bits on the wire of a number without quotes.
#[inline(always)]
pub(super) fn from_bare(kind: Kind, number: Number, value: u64) -> Result<u64, Fault> {
    match (kind, number) {
        (Kind::Bool, _) => Err(Fault::expected_value(kind)),
        (Kind::Float, _) => match values::from_digits(kind, number, value)? {
            bits if f32::from_bits(bits as u32).is_finite() => Ok(bits),
            _ => Err(Fault::Expected("a number that a 32-bit float can hold")),
        },
        (Kind::Double, _) | (_, Number::Decimal | Number::NegativeDecimal) => {
            values::from_digits(kind, number, value)
        }
        _ => from_whole(kind, whole(f64::from_bits(value))),
    }
}

/// The bits on the wire of a number in quotes, or of an enum's name.
#[inline(always)]
pub(super) fn from_quoted(kind: Kind, text: &[u8]) -> Result<u64, Fault> {
    match kind {
        Kind::Enum(values) if let Some(bits) = values::named(values, text) => Ok(bits),
        Kind::Int64 if let Some(magnitude) = literal::parse_digits(text, 10) => {
            values::from_digits(kind, Number::Decimal, magnitude)
        }
        _ => from_any_spelling(kind, &String::from_utf8_lossy(text)),
    }
}

/// Python reads what stands in quotes with its `int` and `float`.
fn from_any_spelling(kind: Kind, text: &str) -> Result<u64, Fault> {
    let digits = without_separators(text.trim());
    let (integer, real) = (|| digits.parse::<i128>().ok(), || digits.parse::<f64>().ok());
    match kind {
        Kind::Float if let Some(real) = real() => {
            Ok(if real.is_nan() { PLAIN_FLOAT_NAN } else { (real as f32).to_bits() }.into())
        }
        Kind::Double if let Some(real) = real() => {
            Ok(if real.is_nan() { PLAIN_DOUBLE_NAN } else { real.to_bits() })
        }
        Kind::Enum(values) if integer().is_none() => {
            Err(Fault::unknown_value(values, text.as_bytes()))
        }
        Kind::Enum(_) => from_whole(kind, integer()),
        Kind::Bool | Kind::Float | Kind::Double => Err(Fault::expected_value(kind)),
        _ if text.contains(' ') => Err(Fault::expected_value(kind)),
        _ => from_whole(kind, integer().or_else(|| whole(real()?))),
    }
}

fn whole(real: f64) -> Option<i128> {
    (real.fract() == 0.0).then_some(real as i128)
}

fn from_whole(kind: Kind, integer: Option<i128>) -> Result<u64, Fault> {
    match integer.map(|integer| (integer < 0, u64::try_from(integer.unsigned_abs()))) {
        Some((false, Ok(magnitude))) => values::from_digits(kind, Number::Decimal, magnitude),
        Some((true, Ok(magnitude))) => {
            values::from_digits(kind, Number::NegativeDecimal, magnitude)
        }
        // No field of integers takes a fraction, and the fault names its range.
        _ => values::from_digits(kind, Number::Real, 0),
    }
}

/// An underscore may stand between two digits. Any other is kept, and makes this no number.
fn without_separators(text: &str) -> Cow<'_, str> {
    let is_digit = |letter: char| letter.is_ascii_digit();
    let is_separator =
        |at: usize| text[..at].ends_with(is_digit) && text[at + 1..].starts_with(is_digit);
    if text.contains('_') && text.match_indices('_').all(|(at, _)| is_separator(at)) {
        text.replace('_', "").into()
    } else {
        text.into()
    }
}
