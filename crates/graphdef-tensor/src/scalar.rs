//! One element of any type.

use graphdef_proto::{Coding, DataType, TensorFault, TensorView};

/// An element, widened without loss. `Float` stands for every float type of up to 32 bits.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scalar<'a> {
    /// A `bool`.
    Bool(bool),
    /// An integer of any width, quantized ones too.
    Int(i128),
    /// A float of up to 32 bits.
    Float(f32),
    /// A `float64`.
    Double(f64),
    /// The real and the imaginary part.
    Complex64([f32; 2]),
    /// The real and the imaginary part.
    Complex128([f64; 2]),
    /// The bytes of a string.
    String(&'a [u8]),
}

impl<'a> Scalar<'a> {
    /// The elements of a stored tensor, read as they are taken. A few bytes can stand for any number
    /// of them, so bound what you take. To compare two stored tensors, use `==` on their views.
    pub fn all_in(tensor: TensorView<'a>) -> Result<impl Iterator<Item = Self>, TensorFault> {
        tensor.validate()?;
        let dtype = tensor.dtype();
        let mut words = tensor.words().into_iter().flatten();
        let numbers = std::iter::from_fn(move || Scalar::from_words(dtype, &mut words));
        Ok(numbers.chain(tensor.strings().into_iter().flatten().map(Scalar::String)))
    }

    pub(crate) fn from_bytes(dtype: DataType, element: &[u8]) -> Option<Self> {
        let parts = element.chunks(element.len() / if dtype.is_complex() { 2 } else { 1 });
        let word = |part: &[u8]| part.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte));
        Scalar::from_words(dtype, &mut parts.map(word))
    }

    fn from_words(dtype: DataType, words: &mut impl Iterator<Item = u64>) -> Option<Self> {
        let word = words.next()?;
        Some(match (Coding::of(dtype)?, dtype) {
            (Coding::Int(_), DataType::BOOL) => Scalar::Bool(word != 0),
            (Coding::Int(coding), _) => Scalar::Int(coding.value(word)),
            (Coding::Float(value), DataType::DOUBLE) => Scalar::Double(value(word)),
            (Coding::Float(value), DataType::COMPLEX64) => {
                Scalar::Complex64([word, words.next()?].map(|part| value(part) as f32))
            }
            (Coding::Float(value), DataType::COMPLEX128) => {
                Scalar::Complex128([word, words.next()?].map(value))
            }
            (Coding::Float(value), _) => Scalar::Float(value(word) as f32),
        })
    }

    /// The nearest `f64` to a real number or `bool`.
    pub fn to_f64(self) -> Option<f64> {
        match self {
            Scalar::Bool(value) => Some(u8::from(value).into()),
            Scalar::Int(value) => Some(value as f64),
            Scalar::Float(value) => Some(value.into()),
            Scalar::Double(value) => Some(value),
            _ => None,
        }
    }
}
