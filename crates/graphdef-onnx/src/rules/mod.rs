//! A rule for each op that ONNX can express: a table of plain functions for each family.
//!
//! A rule gives values that equal TensorFlow's whenever TensorFlow gives any, or a [`Reason`]. It
//! checks whatever it relies on, since a graph need not be valid. Its results are cast to the
//! types that the node declares.

mod binary;
mod blocks;
mod call;
mod cells;
mod color;
mod complex;
mod convolution;
mod diagonal;
mod eight_bit;
mod gather;
mod image;
mod linalg;
mod list;
mod matmul;
mod normalization;
mod pool;
mod quantized;
mod ragged;
mod random;
mod ranking;
mod reduction;
mod resample;
mod scatter;
mod shape;
mod slice;
mod sparse;
mod table;
mod unary;
mod value;
mod window;

use graphdef_proto::DataType as T;
use graphdef_tensor::Array;

pub(crate) use self::call::{Call, dims_of};
pub(crate) use self::shape::truth;
pub(crate) use self::value::{List, Table, Value};
use crate::error::{Reason, Result};
use crate::net::{Val, types};

pub(crate) type Outputs<'n> = Result<Vec<Value<'n>>>;
type Rule = for<'c, 'n> fn(&Call<'c, 'n>) -> Outputs<'n>;
type Family = fn(&str) -> Option<Rule>;

/// Their inputs are widened first, since ONNX computes with few types.
const ARITHMETIC: &[Family] = &[
    binary::rule,
    cells::rule,
    color::rule,
    convolution::rule,
    eight_bit::rule,
    image::rule,
    linalg::rule,
    matmul::rule,
    normalization::rule,
    pool::rule,
    quantized::rule,
    ranking::rule,
    reduction::rule,
    resample::rule,
    scatter::rule,
    unary::rule,
];
/// They run once on each part of complex numbers.
const MOVEMENT: &[Family] = &[
    blocks::rule,
    diagonal::rule,
    gather::rule,
    ragged::rule,
    shape::rule,
    slice::rule,
    sparse::rule,
];
const OTHERS: &[Family] = &[complex::rule, list::rule, random::rule, table::rule];

/// The ops that stay in `float16`, as each is one step, in which nothing is rounded twice.
const HALF_OPS: &[&str] = &[
    "Add",
    "AddV2",
    "AvgPool",
    "BatchMatMul",
    "BatchMatMulV2",
    "BiasAdd",
    "Conv2D",
    "Conv2DBackpropInput",
    "Conv3D",
    "DepthwiseConv2dNative",
    "MatMul",
    "MaxPool",
    "Mul",
    "Relu",
    "Relu6",
    "Sigmoid",
    "Softmax",
    "Sub",
    "Tanh",
];

fn find(families: &[Family], op: &str) -> Option<Rule> {
    families.iter().find_map(|family| family(op))
}

/// Whether there is a rule for the op. It may still refuse some types and attrs.
pub(crate) fn exists(op: &str) -> bool {
    [ARITHMETIC, MOVEMENT, OTHERS].iter().any(|families| find(families, op).is_some())
}

pub(crate) fn apply<'n>(mut c: Call<'_, 'n>) -> Outputs<'n> {
    let op = c.op();
    let is_complex =
        c.result_type().is_complex() || c.values.iter().any(|it| matches!(it, Value::Complex(_)));
    let takes_levels = op == "Bitcast"
        || find(MOVEMENT, op).or(find(&[eight_bit::rule, quantized::rule], op)).is_some();
    for value in c.values.iter_mut().filter(|_| takes_levels) {
        if let Value::Tensor(val) = value {
            *val = as_levels(*val);
        }
    }
    let mut outputs =
        if let Some(rule) = complex::arithmetic(op).filter(|_| is_complex).or(find(OTHERS, op)) {
            rule(&c)?
        } else if let Some(rule) = find(MOVEMENT, op) {
            if is_complex { complex::part_by_part(&c, rule)? } else { rule(&c)? }
        } else {
            for value in &mut c.values {
                if let Value::Tensor(val) = value
                    && !(val.dtype() == T::HALF && HALF_OPS.contains(&op))
                {
                    *val = val.cast(types::widened(val.dtype()));
                }
            }
            find(ARITHMETIC, op).ok_or(Reason::NoRule)?(&c)?
        };
    for (output, facts) in outputs.iter_mut().zip(c.results) {
        if let Value::Tensor(val) = output {
            let dtype = facts.dtype.base();
            *val = val.cast(dtype.level_type().filter(|_| takes_levels).unwrap_or(dtype));
        }
    }
    Ok(outputs)
}

/// ONNX has no quantized types, so the levels are plain integers. Only constants need to be told.
fn as_levels(val: Val) -> Val {
    let plain = val.dtype().level_type().zip(val.constant()).and_then(|(dtype, array)| {
        Array::from_bytes(dtype, array.dims(), array.bytes().to_vec()).ok()
    });
    plain.map_or(val, |array| val.net.constant(array))
}

fn one(val: Val<'_>) -> Outputs<'_> {
    many([val])
}

fn many<'n>(vals: impl IntoIterator<Item = Val<'n>>) -> Outputs<'n> {
    Ok(vals.into_iter().map(Value::Tensor).collect())
}
