//! The values of small constant tensors.

use graphdef_proto::{DataType, Shape, TensorView};
use smallvec::SmallVec;

/// The most elements that folding may produce, or that a few bytes of a file may stand for.
pub(crate) const MAX_FOLDED: usize = 128;
/// The most elements of an index constant that is written out in full.
const MAX_INDICES: usize = 1024;
/// The most elements of a constant of another type. A longer one is a weight.
const MAX_OTHERS: usize = 8;
/// The most bytes of a string constant. A longer one is a vocabulary or an asset.
const MAX_TEXT_BYTES: usize = 16 << 10;

/// One element. A `bool` is an `Int`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Number {
    Unknown,
    Int(i64),
    /// The bits of an `f64`, so that values can be compared and hashed.
    Float(u64),
}

impl Number {
    pub(crate) fn from_float(value: f64) -> Number {
        Number::Float(value.to_bits())
    }

    pub(crate) fn int(self) -> Option<i64> {
        if let Number::Int(value) = self { Some(value) } else { None }
    }

    pub(crate) fn float(self) -> Option<f64> {
        if let Number::Float(bits) = self { Some(f64::from_bits(bits)) } else { None }
    }
}

impl From<Option<i64>> for Number {
    fn from(value: Option<i64>) -> Number {
        value.map_or(Number::Unknown, Number::Int)
    }
}

pub(crate) type Numbers = SmallVec<[Number; 4]>;

/// How far TensorFlow's import can use a value. Only that mode tells these apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Reach {
    Anywhere,
    /// A Shape op's partly known output: usable as a shape, or to pick one dimension from.
    ShapeOutput,
    /// Put together from partly known vectors: usable only as a shape.
    ShapeOnly,
}

/// What is known of the elements of a small tensor.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Value {
    /// Fully known.
    pub(crate) shape: Shape,
    pub(crate) elements: Elements,
    pub(crate) reach: Reach,
    /// Whether a Const holds it.
    pub(crate) is_literal: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Elements {
    /// As many as the shape has, in row-major order.
    Numbers(Numbers),
    /// A serialized `TensorProto`.
    Strings(Box<[u8]>),
}

impl Value {
    pub(crate) fn new(shape: Shape, numbers: Numbers) -> Value {
        Value {
            shape,
            elements: Elements::Numbers(numbers),
            reach: Reach::Anywhere,
            is_literal: false,
        }
    }

    /// Decodes a constant if it is small, and leaves the bytes of any other untouched.
    pub(crate) fn decode(tensor: TensorView, shape: &Shape) -> Option<Value> {
        let count = usize::try_from(shape.element_count()?).ok()?;
        let bytes = tensor.bytes();
        let is_written_out = count <= bytes.len();
        let numbers: Numbers = match tensor.dtype() {
            DataType::STRING if bytes.len() <= MAX_TEXT_BYTES && is_written_out => {
                let elements = Elements::Strings(bytes.into());
                return Some(Value {
                    shape: shape.clone(),
                    elements,
                    reach: Reach::Anywhere,
                    is_literal: true,
                });
            }
            DataType::INT32 | DataType::INT64 | DataType::BOOL
                if count <= MAX_FOLDED || (count <= MAX_INDICES && is_written_out) =>
            {
                tensor.ints()?.map(Number::Int).collect()
            }
            DataType::FLOAT | DataType::DOUBLE if count <= MAX_OTHERS => {
                tensor.floats()?.map(Number::from_float).collect()
            }
            DataType::INT8 | DataType::INT16 | DataType::UINT8 if count <= MAX_OTHERS => {
                tensor.ints()?.map(Number::Int).collect()
            }
            _ => return None,
        };
        (numbers.len() == count)
            .then(|| Value { is_literal: true, ..Value::new(shape.clone(), numbers) })
    }

    pub(crate) fn numbers(&self) -> Option<&[Number]> {
        if let Elements::Numbers(numbers) = &self.elements { Some(numbers) } else { None }
    }

    /// Whether every element is known.
    pub(crate) fn is_complete(&self) -> bool {
        !self.numbers().unwrap_or_default().contains(&Number::Unknown)
    }

    /// The elements of an integer or `bool` tensor, if all are known.
    pub fn ints(&self) -> Option<Vec<i64>> {
        self.numbers()?.iter().map(|number| number.int()).collect()
    }

    /// The elements of a string tensor.
    pub fn strings(&self) -> Option<impl Iterator<Item = &[u8]>> {
        let Elements::Strings(tensor) = &self.elements else { return None };
        TensorView::new(tensor).strings()
    }
}
