//! Complex numbers as pairs of real tensors, and Fourier transforms as products of matrices.

use std::f64::consts::TAU;

use graphdef_proto::DataType as T;
use graphdef_tensor::Array;

use super::binary::atan2;
use super::call::axis_in;
use super::matmul::matmul;
use super::{Call, Outputs, Rule, Value, one};
use crate::error::{Reason, Result, require};
use crate::net::Val;

/// A transform of this length has matrices of 64 MiB each.
const LONGEST_TRANSFORM: i64 = 4096;

type Pair<'n> = [Val<'n>; 2];

pub(super) fn rule(op: &str) -> Option<Rule> {
    Some(match op {
        "Complex" => |c| {
            c.inputs().and_then(|[re, im]| {
                pair([re + im.zero().expand(im.shape()), im + re.zero().expand(re.shape())])
            })
        },
        "Real" => |c| one(parts(c, 0)?[0]),
        "Imag" => |c| one(parts(c, 0)?[1]),
        "ComplexAbs" => |c| parts(c, 0).and_then(|[re, im]| one((re * re + im * im).map("Sqrt"))),
        "Angle" => |c| parts(c, 0).and_then(|[re, im]| one(atan2(im, re))),
        "Conj" => |c| parts(c, 0).and_then(|[re, im]| pair([re, -im])),
        "FFT" | "FFT2D" | "FFT3D" | "IFFT" | "IFFT2D" | "IFFT3D" | "RFFT" | "RFFT2D" | "RFFT3D"
        | "IRFFT" | "IRFFT2D" | "IRFFT3D" => |c| fourier(c),
        _ => return None,
    })
}

/// The rules that take the place of the usual ones when a node has complex tensors.
pub(super) fn arithmetic(op: &str) -> Option<Rule> {
    Some(match op {
        "Add" | "AddV2" => |c| combine(c, |[a, b], [x, y]| [a + x, b + y]),
        "Sub" => |c| combine(c, |[a, b], [x, y]| [a - x, b - y]),
        "Mul" => |c| combine(c, |[a, b], [x, y]| [a * x - b * y, a * y + b * x]),
        "Neg" => |c| pair(parts(c, 0)?.map(|part| -part)),
        "Exp" => |c| {
            parts(c, 0)
                .and_then(|[re, im]| pair(["Cos", "Sin"].map(|op| re.map("Exp") * im.map(op))))
        },
        "Cast" => |c| match c.result_type() {
            T::COMPLEX64 => pair(parts(c, 0)?.map(|part| part.cast(T::FLOAT))),
            T::COMPLEX128 => pair(parts(c, 0)?.map(|part| part.cast(T::DOUBLE))),
            T::BOOL => Err(Reason::Type(T::BOOL)),
            _ => one(parts(c, 0)?[0]),
        },
        "OnesLike" => |c| Err(Reason::Type(c.result_type())),
        _ => return None,
    })
}

fn parts<'n>(c: &Call<'_, 'n>, index: usize) -> Result<Pair<'n>> {
    match c.value(index)? {
        Value::Complex(parts) => Ok(*parts),
        real => real.tensor().map(|re| [re, re.zero().expand(re.shape()).with_dims(re.dims())]),
    }
}

fn pair(parts: Pair<'_>) -> Outputs<'_> {
    Ok(vec![Value::Complex(parts)])
}

fn combine<'n>(
    c: &Call<'_, 'n>,
    formula: impl FnOnce(Pair<'n>, Pair<'n>) -> Pair<'n>,
) -> Outputs<'n> {
    pair(formula(parts(c, 0)?, parts(c, 1)?))
}

/// Applies a rule that only moves elements.
pub(super) fn part_by_part<'n>(c: &Call<'_, 'n>, rule: Rule) -> Outputs<'n> {
    require(
        !matches!(c.op(), "Where" | "ToBool" | "ListDiff" | "Empty"),
        Reason::Unsupported("it takes complex numbers"),
    )?;
    let [re, im] = [0, 1].map(|side| {
        let part = |value: &Value<'n>| {
            if let Value::Complex(parts) = value {
                Value::Tensor(parts[side])
            } else {
                value.clone()
            }
        };
        rule(&Call { values: c.values.iter().map(part).collect(), ..c.clone() })
    });
    let outputs = re?.into_iter().zip(im?).zip(c.results);
    outputs
        .map(|((re, im), facts)| {
            Ok(if facts.dtype.is_complex() {
                Value::Complex([re.tensor()?, im.tensor()?])
            } else {
                re
            })
        })
        .collect()
}

fn fourier<'n>(c: &Call<'_, 'n>) -> Outputs<'n> {
    let mut x = parts(c, 0)?;
    let axes = if c.op().ends_with("3D") { 3 } else { 1 + usize::from(c.op().ends_with("2D")) };
    let (is_inverse, is_real) = (c.op().starts_with('I'), c.op().contains('R'));
    let rank = x[0].rank().ok_or(Reason::UnknownShape)?;
    let first = axis_in(-(axes as i64), rank)?;
    let lengths = if is_real {
        Some(c.ints(1)?)
    } else {
        (first..rank).map(|axis| x[0].size(axis)).collect()
    };
    let mut steps = Vec::from_iter(
        (first..rank).zip(lengths.filter(|it| it.len() == axes).ok_or(Reason::UnknownShape)?),
    );
    // The halved axis is the first to be transformed, or the last to be restored.
    if !is_inverse {
        steps.reverse();
    }
    for (axis, length) in steps {
        require(
            (1..=LONGEST_TRANSFORM).contains(&length),
            Reason::Unsupported("its length is not from 1 to 4,096"),
        )?;
        let order = Vec::from_iter((0..rank).map(|it| {
            if it == axis {
                rank - 1
            } else if it == rank - 1 {
                axis
            } else {
                it
            }
        }));
        let moved = x.map(|part| part.transposed(&order));
        x = transform(moved, length as usize, is_inverse, is_real && axis == rank - 1)
            .map(|part| part.transposed(&order));
    }
    if is_inverse && is_real { one(x[0]) } else { pair(x) }
}

/// Along the last axis. A halved spectrum leaves out the bins that mirror the others.
fn transform(x: Pair, length: usize, is_inverse: bool, is_halved: bool) -> Pair {
    let bins = if is_halved { length / 2 + 1 } else { length };
    let (rows, columns) = if is_inverse { (bins, length) } else { (length, bins) };
    let [cosines, sines] = [f64::cos, f64::sin].map(|wave| {
        // Rounded, so that the sine of half a turn is zero, and so has no say in an angle.
        let turn = Vec::from_iter(
            (0..length)
                .map(|step| (wave(TAU * step as f64 / length as f64) * 1e15).round() / 1e15 + 0.0),
        );
        let entry = |row: usize, column: usize| {
            let copies = if is_halved && row > 0 && 2 * row < length { 2.0 } else { 1.0 };
            turn[row * column % length] * if is_inverse { copies / length as f64 } else { 1.0 }
        };
        let matrix = Array::vector(Vec::from_iter(
            (0..rows * columns).map(|at| entry(at / columns, at % columns)),
        ));
        x[0].net.constant(matrix).cast(x[0].dtype()).reshape_to(&[rows as i64, columns as i64])
    });
    let [re, im] = x.map(|part| part.slice(part.rank().unwrap_or(1) - 1, 0, rows as i64, 1));
    match (is_inverse, is_halved) {
        (false, true) => [matmul(re, cosines), matmul(re, -sines)],
        (false, false) => {
            [matmul(re, cosines) + matmul(im, sines), matmul(im, cosines) - matmul(re, sines)]
        }
        (true, _) => {
            [matmul(re, cosines) - matmul(im, sines), matmul(im, cosines) + matmul(re, sines)]
        }
    }
}
