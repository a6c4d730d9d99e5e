//! What number the bits of an element stand for.

use half::{bf16, f16};

use crate::DataType;

/// How to read a word: the bits of an element, or of one part of a complex one.
#[derive(Clone, Copy)]
pub enum Coding {
    /// Integers, quantized integers and `bool`.
    Int(IntCoding),
    /// A float, which this function decodes from its bits.
    Float(fn(u64) -> f64),
}

/// The size and sign of an integer type.
#[derive(Clone, Copy)]
pub struct IntCoding {
    bits: u32,
    is_signed: bool,
}

impl IntCoding {
    /// Bits beyond those of the type do not count.
    #[inline]
    pub fn value(self, word: u64) -> i128 {
        let spare = 64 - self.bits;
        if self.is_signed {
            ((word << spare) as i64 >> spare).into()
        } else {
            (word << spare >> spare).into()
        }
    }
}

impl Coding {
    /// `None` for types that are not numbers.
    pub fn of(dtype: DataType) -> Option<Coding> {
        let int = |bits, is_signed| Coding::Int(IntCoding { bits, is_signed });
        Some(match dtype.base() {
            DataType::FLOAT | DataType::COMPLEX64 => {
                Coding::Float(|word| f32::from_bits(word as u32).into())
            }
            DataType::DOUBLE | DataType::COMPLEX128 => Coding::Float(f64::from_bits),
            DataType::HALF => Coding::Float(|word| f16::from_bits(word as u16).into()),
            DataType::BFLOAT16 => Coding::Float(|word| bf16::from_bits(word as u16).into()),
            // The upper byte of a float16.
            DataType::FLOAT8_E5M2 => {
                Coding::Float(|word| f16::from_bits((word as u16) << 8).into())
            }
            DataType::FLOAT8_E4M3FN => Coding::Float(|word| match word {
                0x7f | 0xff => f64::NAN,
                _ => small_float(word, 4, 3, 7),
            }),
            DataType::FLOAT8_E4M3FNUZ => Coding::Float(|word| with_one_zero(word, 4, 3, 8)),
            DataType::FLOAT8_E4M3B11FNUZ => Coding::Float(|word| with_one_zero(word, 4, 3, 11)),
            DataType::FLOAT8_E5M2FNUZ => Coding::Float(|word| with_one_zero(word, 5, 2, 16)),
            DataType::FLOAT4_E2M1FN => Coding::Float(|word| small_float(word, 2, 1, 1)),
            DataType::BOOL => int(8, false),
            DataType::INT4 => int(4, true),
            DataType::UINT4 => int(4, false),
            DataType::INT2 => int(2, true),
            DataType::UINT2 => int(2, false),
            _ => int(8 * dtype.width()? as u32, !dtype.name()?.contains("uint")),
        })
    }
}

/// In these formats the bits of -0 are the only NaN.
fn with_one_zero(word: u64, exponent_bits: u32, fraction_bits: u32, bias: i32) -> f64 {
    if word == 0x80 { f64::NAN } else { small_float(word, exponent_bits, fraction_bits, bias) }
}

fn small_float(word: u64, exponent_bits: u32, fraction_bits: u32, bias: i32) -> f64 {
    let fraction = (word % (1 << fraction_bits)) as f64 / f64::from(1 << fraction_bits);
    let magnitude = match (word >> fraction_bits) as i32 % (1 << exponent_bits) {
        0 => fraction * 2f64.powi(1 - bias),
        exponent => (1.0 + fraction) * 2f64.powi(exponent - bias),
    };
    if word >> (exponent_bits + fraction_bits) == 0 { magnitude } else { -magnitude }
}
