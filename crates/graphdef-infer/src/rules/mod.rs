//! Shape rules: a table of plain functions for each family of ops.
//!
//! Unless it tests `Context::sharp`, a rule knows and checks what TensorFlow's own does, no more
//! and no less, because import fails on any conflict that TensorFlow can see.

#[cfg(test)]
mod answers;
mod array;
mod control_flow;
mod convolution;
mod dataset;
mod einsum;
pub(crate) mod functional;
mod gather;
mod image;
mod io;
mod linalg;
mod list;
mod lookup;
pub(crate) mod math;
mod nn;
mod parsing;
mod pooling;
mod quantized;
mod queue;
mod ragged;
mod random;
mod recurrent;
mod reduction;
mod reshape;
mod signal;
pub(crate) mod slice;
mod sparse;
mod string;
mod tensor_array;
mod training;
mod variable;
mod window;

pub(crate) use einsum::multiplications as einsum_multiplications;

use crate::context::Context;
use crate::failure::Result;

/// Sets the shapes of a node's outputs, or finds a conflict among its inputs and attrs.
pub(crate) type Rule = fn(&mut Context) -> Result;

const FAMILIES: [fn(&str) -> Option<Rule>; 30] = [
    array::rule,
    control_flow::rule,
    convolution::rule,
    einsum::rule,
    functional::rule,
    gather::rule,
    image::rule,
    io::rule,
    linalg::rule,
    list::rule,
    lookup::rule,
    math::rule,
    nn::rule,
    parsing::rule,
    pooling::rule,
    quantized::rule,
    queue::rule,
    ragged::rule,
    random::rule,
    recurrent::rule,
    reduction::rule,
    reshape::rule,
    signal::rule,
    slice::rule,
    sparse::rule,
    string::rule,
    tensor_array::rule,
    variable::rule,
    // These two match parts of names, so they come after those that match whole names.
    dataset::rule,
    training::rule,
];

/// The rule for a registered op.
pub(crate) fn find(op: &str) -> Option<Rule> {
    FAMILIES.iter().find_map(|family| family(op))
}

/// What every file of rules needs.
mod prelude {
    pub(super) use graphdef_proto::{DataType, Dim, Shape};

    pub(super) use super::Rule;
    pub(super) use crate::algebra::*;
    pub(super) use crate::context::Context;
    pub(super) use crate::failure::Result;

    /// The first output has the shape and the handle data of the first input.
    pub(super) fn unchanged(c: &mut Context) -> Result {
        c.pass_handle(0, 0);
        c.output(c.shape(0).clone())
    }

    /// Every output is a scalar.
    pub(super) fn scalar(c: &mut Context) -> Result {
        c.output_all(Shape::scalar())
    }

    /// Every input and every output is a scalar.
    pub(super) fn all_scalars(c: &mut Context) -> Result {
        c.scalars(0..c.inputs.len())?;
        scalar(c)
    }

    /// The output has the shape in the attr `shape`.
    pub(super) fn declared(c: &mut Context) -> Result {
        c.output(c.attr_shape("shape")?)
    }

    /// The outputs have the shapes in a list attr.
    pub(super) fn declared_each(c: &mut Context, attr: &str) -> Result {
        let shapes = c.attr_shapes(attr)?;
        let (given, outputs) = (shapes.len(), c.outputs.len());
        require!(given == outputs, "{attr} has {given} shapes for {outputs} outputs");
        c.output_each(shapes)
    }

    pub(super) fn broadcasting(c: &mut Context) -> Result {
        c.output(c.shape(0).broadcast(c.shape(1))?)
    }
}
