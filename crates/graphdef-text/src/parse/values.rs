//! What a token means as the value of a field that holds numbers.

use graphdef_proto::schema::{Enum, Field, Kind};

use super::error::Fault;
use super::literal::{self, Number};
use crate::marks::PLAIN_FLOAT_NAN;

/// The bits on the wire of a number in digits.
#[inline(always)]
pub(super) fn from_digits(kind: Kind, number: Number, value: u64) -> Result<u64, Fault> {
    let real = || match number {
        Number::Real => Ok(f64::from_bits(value)),
        Number::Decimal => Ok(value as f64),
        Number::NegativeDecimal => Ok(-(value as f64)),
        Number::HexOrOctal | Number::NegativeHexOrOctal => Err(Fault::expected_value(kind)),
    };
    let integer = |lowest: i64, highest: u64| match number {
        Number::Decimal | Number::HexOrOctal if value <= highest => Ok(value),
        Number::NegativeDecimal | Number::NegativeHexOrOctal if value <= lowest.unsigned_abs() => {
            Ok(value.wrapping_neg())
        }
        _ => Err(Fault::NoIntegerIn(lowest, highest)),
    };
    match kind {
        Kind::Float => Ok((real()? as f32).to_bits().into()),
        Kind::Double => Ok(real()?.to_bits()),
        Kind::Int32 | Kind::Enum(_) => integer(i32::MIN.into(), i32::MAX as u64),
        Kind::Int64 => integer(i64::MIN, i64::MAX as u64),
        Kind::Sint64 => integer(i64::MIN, i64::MAX as u64).map(zigzag),
        Kind::Uint32 => integer(0, u32::MAX.into()),
        Kind::Uint64 | Kind::Fixed64 => integer(0, u64::MAX),
        Kind::Bool => integer(0, 1).map_err(|_| Fault::expected_value(kind)),
        _ => Err(Fault::expected_value(kind)),
    }
}

/// The bits on the wire of a value that has a name.
#[inline]
pub(super) fn from_name(kind: Kind, word: &[u8]) -> Result<u64, Fault> {
    let bits = match (kind, word) {
        (Kind::Enum(values), _) => {
            return named(values, word).ok_or_else(|| Fault::unknown_value(values, word));
        }
        (Kind::Bool, b"true" | b"True" | b"t") => Some(1),
        (Kind::Bool, b"false" | b"False" | b"f") => Some(0),
        (Kind::Double, _) => literal::named_real(word).map(f64::to_bits),
        (Kind::Float, _) => literal::named_real(word).map(|real| {
            // A cast makes no promise about the bits of a NaN.
            let nan = PLAIN_FLOAT_NAN | u32::from(real.is_sign_negative()) << 31;
            u64::from(if real.is_nan() { nan } else { (real as f32).to_bits() })
        }),
        _ => None,
    };
    bits.ok_or_else(|| Fault::expected_value(kind))
}

/// The bits on the wire of the value that has this name.
#[inline]
pub(super) fn named(values: &Enum, name: &[u8]) -> Option<u64> {
    values.values.iter().find(|value| value.1.as_bytes() == name).map(|value| value.0 as u64)
}

/// Whether the field's values are strings, of characters or of bytes.
#[inline]
pub(super) fn holds_strings(field: &Field) -> bool {
    matches!(field.kind, Kind::String | Kind::UncheckedString | Kind::Bytes)
}

/// Whether a value may begin with a minus sign.
pub(super) fn is_signed(kind: Kind) -> bool {
    matches!(
        kind,
        Kind::Float | Kind::Double | Kind::Int32 | Kind::Int64 | Kind::Sint64 | Kind::Enum(_)
    )
}

/// The bits on the wire of a `sint64`.
fn zigzag(bits: u64) -> u64 {
    bits << 1 ^ (bits as i64 >> 63) as u64
}
