//! Kernels of pure ops: a table of plain functions for each family.
//!
//! A kernel gives TensorFlow's result or an error. It checks whatever it relies on, since a graph
//! need not be valid, and reserves a result before it allocates it.

mod binary;
mod blocks;
mod color;
mod compare;
mod complex;
mod convolution;
mod crossing;
mod diagonal;
mod eight_bit;
mod einsum;
mod example;
pub(crate) mod gather;
mod generate;
pub(crate) mod index;
pub(crate) mod join;
mod linalg;
mod matmul;
mod nn;
mod normalization;
mod pairs;
mod pool;
mod quantized;
mod ragged;
mod ranking;
mod recurrent;
mod reduction;
mod resample;
mod resize;
mod segments;
mod sequence_example;
mod shape;
mod slice;
mod sparse;
mod suppression;
mod text;
mod tokens;
mod unary;
mod window;

use graphdef_proto::{DataType, NodeView};
use graphdef_tensor::Array;

pub(crate) use binary::{add, subtract};

use crate::Limits;
use crate::context::{Attrs, Context};
use crate::error::{KernelError, Result, require};
use crate::lanes::refuse_subnormals;

pub(crate) type Outputs<'a> = Result<Vec<Array<'a>>>;
pub(crate) type Kernel = for<'c, 'a> fn(&Context<'c, 'a>) -> Outputs<'a>;

type Family = fn(&str) -> Option<Kernel>;

const ARITHMETIC: &[Family] = &[
    binary::kernel,
    compare::kernel,
    matmul::kernel,
    nn::kernel,
    reduction::kernel,
    unary::kernel,
    complex::kernel,
    convolution::kernel,
    einsum::kernel,
    normalization::kernel,
    pool::kernel,
    quantized::kernel,
    ranking::kernel,
    resize::kernel,
    sparse::kernel,
    color::kernel,
    eight_bit::kernel,
    linalg::kernel,
    recurrent::kernel,
    resample::kernel,
    segments::kernel,
    suppression::kernel,
];
const MOVEMENT: &[Family] = &[
    gather::kernel,
    generate::kernel,
    join::kernel,
    shape::kernel,
    slice::kernel,
    blocks::kernel,
    example::kernel,
    index::kernel,
    text::kernel,
    tokens::kernel,
    crossing::kernel,
    diagonal::kernel,
    ragged::kernel,
    sequence_example::kernel,
];

pub(crate) fn find(op: &str) -> Option<Kernel> {
    ARITHMETIC.iter().chain(MOVEMENT).find_map(|family| family(op))
}

/// Whether [`compute`] knows the op. Its results depend only on inputs and attrs, and it has no
/// effect. Const is not among them: [`Array::decode`] reads its value.
pub fn has_kernel(op: &str) -> bool {
    find(op).is_some()
}

/// The outputs of a node, given its data inputs. Attrs that it lacks have their defaults.
///
/// The result is fit to replace the node, so arithmetic on subnormal floats is refused.
pub fn compute<'a>(node: NodeView, inputs: &[Array<'a>], limits: Limits) -> Outputs<'a> {
    let (Some(kernel), Some(op)) = (find(node.op()), graphdef_ops::lookup(node.op())) else {
        return Err(KernelError::NoKernel);
    };
    let definition = op.definition();
    let mut given = inputs.iter().map(Array::dtype);
    let mut declared = graphdef_ops::input_types(definition, node).flatten().flat_map(|t| t.iter());
    let agrees = |found, wanted: DataType| wanted == DataType::INVALID || wanted.base() == found;
    require(
        declared.all(|wanted| given.next().is_some_and(|found| agrees(found, wanted)))
            && given.next().is_none(),
        "the inputs are not those that the node's attrs declare",
    )?;
    let attrs = Attrs { node, definition, bindings: &[] };
    let outputs = kernel(&Context { attrs, inputs, most_bytes: limits.bytes })?;
    if ARITHMETIC.iter().any(|family| family(node.op()).is_some()) {
        inputs.iter().chain(&outputs).try_for_each(refuse_subnormals)?;
    }
    Ok(outputs)
}

fn one(result: Result<Array<'_>>) -> Outputs<'_> {
    Ok(vec![result?])
}

/// The result of another op, which gets the attrs of this one.
fn as_op<'a>(c: &Context, op: &str, inputs: &[Array<'a>]) -> Result<Array<'a>> {
    let kernel = find(op).ok_or(KernelError::NoKernel)?;
    Ok(kernel(&Context { attrs: c.attrs, inputs, most_bytes: c.most_bytes })?.remove(0))
}
