//! Arithmetic is compiled for three types only, which keeps the build short. The others are widened
//! to one of them and narrowed back, which wraps and rounds as computing in their own type would.

use std::borrow::Cow;

use graphdef_proto::DataType as T;
use graphdef_tensor::{Array, Element, bf16, f16};

use crate::context::reshaped;
use crate::error::{KernelError, Result};

/// The type that elements are computed in.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Lane {
    F32,
    F64,
    I64,
}

impl Lane {
    pub fn of(dtype: T) -> Result<Lane> {
        match dtype {
            T::FLOAT | T::HALF | T::BFLOAT16 => Ok(Lane::F32),
            T::DOUBLE => Ok(Lane::F64),
            T::INT8 | T::INT16 | T::INT32 | T::INT64 | T::UINT8 | T::UINT16 | T::UINT32 => {
                Ok(Lane::I64)
            }
            _ => Err(KernelError::Type(dtype)),
        }
    }
}

/// Calls `$run::<lane>($c, closure)` for the type of input 0: with the first closure for floats and
/// the second, if there is one, for integers.
macro_rules! by_lane {
    ($run:ident($c:expr, $float:expr $(, $int:expr)?)) => {{
        let dtype = $c.unread(0)?.dtype();
        match $crate::lanes::Lane::of(dtype)? {
            $crate::lanes::Lane::F32 => $run::<f32>($c, $float),
            $crate::lanes::Lane::F64 => $run::<f64>($c, $float),
            $($crate::lanes::Lane::I64 => $run::<i64>($c, $int),)?
            #[allow(unreachable_patterns)]
            _ => Err($crate::KernelError::Type(dtype)),
        }
    }};
}
pub(crate) use by_lane;

/// The lanes of floats.
pub(crate) trait Real: Element + ndarray::NdFloat {
    fn of(value: f64) -> Self;
}

impl Real for f32 {
    fn of(value: f64) -> f32 {
        value as f32
    }
}

impl Real for f64 {
    fn of(value: f64) -> f64 {
        value
    }
}

/// Calls `$run::<lane>(arguments)` for a type of floats, and refuses any other type.
macro_rules! by_float {
    ($dtype:expr, $run:ident($($argument:expr),*)) => {
        match $crate::lanes::Lane::of($dtype)? {
            $crate::lanes::Lane::F32 => $run::<f32>($($argument),*),
            $crate::lanes::Lane::F64 => $run::<f64>($($argument),*),
            $crate::lanes::Lane::I64 => Err($crate::KernelError::Type($dtype)),
        }
    };
}
pub(crate) use by_float;

/// The elements, converted to `L` if need be.
pub(crate) fn load<'x, L: Element>(array: &'x Array) -> Result<Cow<'x, [L]>> {
    let converted = || Ok(cast(array, L::DTYPE)?.values().unwrap_or_default().into_owned().into());
    array.values().map_or_else(converted, Ok)
}

pub(crate) fn store<L: Element>(
    values: Vec<L>,
    dtype: T,
    dims: &[usize],
) -> Result<Array<'static>> {
    reshaped(&cast(&Array::vector(values), dtype)?, dims)
}

/// TensorFlow takes such floats for zero in some ops and on some processors, so `1e-40 > 0` is false.
pub(crate) fn refuse_subnormals(array: &Array) -> Result<()> {
    fn any<L: Element>(array: &Array, test: impl Fn(L) -> bool) -> bool {
        array.values().is_some_and(|values| values.iter().any(|&value| test(value)))
    }
    let stored: &Array = array.repeated().unwrap_or(array);
    let found = any(stored, f32::is_subnormal)
        || any(stored, f64::is_subnormal)
        || any(stored, |value: bf16| value.to_f32().is_subnormal());
    if found { Err(KernelError::Unsupported("a float is subnormal")) } else { Ok(()) }
}

/// Converts as the Cast op does.
pub fn cast<'a>(array: &Array<'a>, dtype: T) -> Result<Array<'a>> {
    fn read<S: Element, L>(array: &Array, convert: impl Fn(S) -> L) -> Vec<L> {
        array.values().unwrap_or_default().iter().map(|&value| convert(value)).collect()
    }
    let elements = match array.dtype() {
        same if same == dtype => return Ok(array.clone()),
        T::COMPLEX64 => from_pairs(&read(array, |z: [f32; 2]| z.map(f64::from)), dtype),
        T::COMPLEX128 => from_pairs(&load(array)?, dtype),
        _ if matches!(dtype, T::COMPLEX64 | T::COMPLEX128) => {
            from_pairs(&Vec::from_iter(load::<f64>(array)?.iter().map(|&x| [x, 0.0])), dtype)
        }
        T::FLOAT => from_floats(&read::<f32, _>(array, f64::from), dtype),
        T::DOUBLE => from_floats(&load(array)?, dtype),
        T::HALF => from_floats(&read(array, f16::to_f64), dtype),
        T::BFLOAT16 => from_floats(&read(array, bf16::to_f64), dtype),
        T::BOOL => from_ints(&read::<bool, _>(array, i64::from), dtype),
        T::INT8 => from_ints(&read::<i8, _>(array, i64::from), dtype),
        T::INT16 => from_ints(&read::<i16, _>(array, i64::from), dtype),
        T::INT32 => from_ints(&read::<i32, _>(array, i64::from), dtype),
        T::INT64 => from_ints(&load(array)?, dtype),
        T::UINT8 => from_ints(&read::<u8, _>(array, i64::from), dtype),
        T::UINT16 => from_ints(&read::<u16, _>(array, i64::from), dtype),
        T::UINT32 => from_ints(&read::<u32, _>(array, i64::from), dtype),
        T::UINT64 if dtype == T::DOUBLE => Ok(Array::vector(read(array, |x: u64| x as f64))),
        T::UINT64 if dtype.is_float() => {
            cast(&Array::vector(read(array, |x: u64| x as f32)), dtype)
        }
        T::UINT64 => from_ints(&read(array, |x: u64| x as i64), dtype),
        other => Err(KernelError::Type(other)),
    };
    reshaped(&elements?, array.dims())
}

fn write<S: Copy, D: Element>(values: &[S], convert: impl Fn(S) -> D) -> Result<Array<'static>> {
    Ok(Array::vector(values.iter().map(|&value| convert(value)).collect()))
}

fn from_pairs(values: &[[f64; 2]], dtype: T) -> Result<Array<'static>> {
    match dtype {
        T::COMPLEX64 => write(values, |z| z.map(|part| part as f32)),
        T::COMPLEX128 => write(values, |z| z),
        T::BOOL => Err(KernelError::Type(dtype)),
        _ => from_floats(&Vec::from_iter(values.iter().map(|z| z[0])), dtype),
    }
}

fn from_ints(values: &[i64], dtype: T) -> Result<Array<'static>> {
    match dtype {
        T::BOOL => write(values, |x| x != 0),
        T::INT8 => write(values, |x| x as i8),
        T::INT16 => write(values, |x| x as i16),
        T::INT32 => write(values, |x| x as i32),
        T::INT64 => write(values, |x| x),
        T::UINT8 => write(values, |x| x as u8),
        T::UINT16 => write(values, |x| x as u16),
        T::UINT32 => write(values, |x| x as u32),
        T::UINT64 => write(values, |x| x as u64),
        T::FLOAT => write(values, |x| x as f32),
        T::DOUBLE => write(values, |x| x as f64),
        T::HALF => write(values, |x| f16::from_f32(x as f32)),
        T::BFLOAT16 => write(values, |x| bf16::from_f32(x as f32)),
        _ => Err(KernelError::Type(dtype)),
    }
}

fn from_floats(values: &[f64], dtype: T) -> Result<Array<'static>> {
    match dtype {
        T::BOOL => write(values, |x| x != 0.0),
        T::FLOAT => write(values, |x| x as f32),
        T::DOUBLE => write(values, |x| x),
        // TensorFlow rounds twice too.
        T::HALF => write(values, |x| f16::from_f32(x as f32)),
        T::BFLOAT16 => write(values, |x| bf16::from_f32(x as f32)),
        _ if dtype != T::UINT64 && Lane::of(dtype).is_err() => Err(KernelError::Type(dtype)),
        _ => {
            let (least, most) = dtype.bounds();
            if values.iter().any(|&x| x.is_nan() || !(least..=most).contains(&(x as i128))) {
                return Err(KernelError::Unsupported("a float is beyond the integer type's range"));
            }
            from_ints(&values.iter().map(|&x| x as i128 as i64).collect::<Vec<_>>(), dtype)
        }
    }
}
