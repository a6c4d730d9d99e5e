//! Values for inputs: written out, converted from another type, or random.

use graphdef_eval::convert;
use graphdef_proto::{DataType, Shape};
use graphdef_tensor::{Array, Dims, LiteralError, byte_size, element_count};
use serde_json::Value;

/// Why an input gets no value.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "each message says what its variant and fields mean")]
pub enum InputError {
    #[error(transparent)]
    Literal(#[from] LiteralError),
    #[error("its rows differ in length")]
    Ragged,
    #[error("it is {wanted}, and these {found} values cannot be converted without loss")]
    Type { wanted: DataType, found: DataType },
    #[error("it has the shape {wanted}, and the value has {found}")]
    Shape { wanted: Shape, found: Shape },
    #[error("its shape is unknown")]
    UnknownShape,
    #[error("there are no random values of type {0}")]
    NoRandom(DataType),
    #[error("a value of the shape {0} would pass the memory limit")]
    TooLarge(Shape),
}

/// The sizes of a shape, with 1 for each unknown one.
fn smallest(shape: &Shape) -> Option<Dims> {
    Some(shape.dims()?.iter().map(|dim| dim.size().map_or(1, |size| size as usize)).collect())
}

/// One value fills the shape; a flat list fills it in row order, and decides its only unknown
/// size; nested JSON lists have a shape of their own. Other unknown sizes are 1.
pub fn literal(text: &str, dtype: DataType, shape: &Shape) -> Result<Array<'static>, InputError> {
    let is_string = dtype == DataType::STRING;
    let flat = match serde_json::from_str(text) {
        Ok(Value::Array(rows))
            if rows.iter().any(Value::is_array) || (is_string && shape.rank() != Some(0)) =>
        {
            let nested = nested(rows, dtype)?;
            if nested.rank() > 1 {
                return fitted(nested, dtype, shape);
            }
            nested
        }
        _ => Array::parse(text, dtype, &Shape::UNKNOWN)?,
    };
    let (Some(mut dims), Some(declared)) = (smallest(shape), shape.dims()) else { return Ok(flat) };
    let mut unknown = (0..dims.len()).filter(|&axis| declared[axis].size().is_none());
    if let (Some(axis), None, 1) = (unknown.next(), unknown.next(), flat.rank()) {
        dims[axis] = flat.len() / element_count(&dims).unwrap_or(1).max(1);
    }
    let shaped = if flat.rank() == 0 { flat.repeat(&dims) } else { flat.reshape(&dims) };
    shaped.ok_or(InputError::Shape { wanted: shape.clone(), found: flat.shape() })
}

fn nested(mut items: Vec<Value>, dtype: DataType) -> Result<Array<'static>, InputError> {
    let mut dims = vec![items.len()];
    while let Some(Value::Array(first)) = items.first() {
        dims.push(first.len());
        let rows = items.into_iter().map(|row| match row {
            Value::Array(row) if Some(&row.len()) == dims.last() => Ok(row),
            _ => Err(InputError::Ragged),
        });
        items = rows.collect::<Result<Vec<_>, _>>()?.concat();
    }
    if items.iter().any(Value::is_array) {
        return Err(InputError::Ragged);
    }
    let texts =
        items.iter().map(|item| item.as_str().map_or_else(|| item.to_string(), str::to_owned));
    let flat = match dtype {
        DataType::STRING => {
            Array::string_vector(texts.map(|text| text.as_bytes().into()).collect())
        }
        _ => {
            Array::parse(&format!("[{}]", Vec::from_iter(texts).join(",")), dtype, &Shape::UNKNOWN)?
        }
    };
    flat.reshape(&dims).ok_or(InputError::Ragged)
}

/// The value in the input's type, if it has the input's shape. Floats may be rounded to narrower
/// floats; any other conversion must be exact.
pub fn fitted<'a>(
    value: Array<'a>,
    dtype: DataType,
    shape: &Shape,
) -> Result<Array<'a>, InputError> {
    if !shape.admits(value.dims()) {
        return Err(InputError::Shape { wanted: shape.clone(), found: value.shape() });
    }
    if !dtype.is_valid() || dtype == value.dtype() {
        return Ok(value);
    }
    let is_faithful = |converted: &Array| {
        (dtype.is_float() && value.dtype().is_float())
            || convert(converted, value.dtype())
                .is_ok_and(|back| back == value && same_signs(converted, &value))
    };
    let converted = convert(&value, dtype).ok().filter(is_faithful);
    converted.ok_or(InputError::Type { wanted: dtype, found: value.dtype() })
}

/// Converting there and back hides a change between signed and unsigned integers of one width.
fn same_signs(left: &Array, right: &Array) -> bool {
    let is_negative = |it: graphdef_tensor::Scalar| it.to_f64().is_some_and(|value| value < 0.0);
    left.elements().map(is_negative).eq(right.elements().map(is_negative))
}

/// A repeatable source of inputs that most models accept.
pub struct Random(fastrand::Rng);

impl Random {
    /// The same seed gives the same values.
    pub fn new(seed: u64) -> Self {
        Random(fastrand::Rng::with_seed(seed))
    }

    /// Floats lie in [0, 1), and 8-bit integers span their type, as pixels do. Wider integers are 0
    /// or 1, since they are often indices. A single bool is false, since it often means training.
    /// Strings are empty. Unknown sizes are 1.
    pub fn array(
        &mut self,
        dtype: DataType,
        shape: &Shape,
        most_bytes: usize,
    ) -> Result<Array<'static>, InputError> {
        let dims = smallest(shape).ok_or(InputError::UnknownShape)?;
        let size = byte_size(DataType::DOUBLE, &dims).filter(|&bytes| bytes <= most_bytes);
        let count = 0..size.ok_or_else(|| InputError::TooLarge(shape.clone()))? / 8;
        let flat = match dtype {
            DataType::STRING => Array::string("").repeat(&dims).ok_or(InputError::UnknownShape)?,
            DataType::BOOL if dims.is_empty() => Array::scalar(false),
            DataType::INT8 | DataType::UINT8 => {
                Array::vector(count.map(|_| self.0.u8(..)).collect())
            }
            _ if dtype.is_float() || dtype.is_complex() => {
                Array::vector(count.map(|_| self.0.f32()).collect())
            }
            _ => Array::vector(count.map(|_| self.0.bool()).collect()),
        };
        let array = convert(&flat, dtype).ok().and_then(|flat| flat.reshape(&dims));
        array.ok_or(InputError::NoRandom(dtype))
    }
}
