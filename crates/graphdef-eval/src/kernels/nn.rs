//! Activations and biases, with their gradients.

use graphdef_proto::{Attr, DataType};
use graphdef_tensor::Dims;

use super::binary::zip_alike;
use super::reduction::{Reducer, reduce};
use super::unary::{in_double, map};
use super::{Kernel, Outputs, add, one};
use crate::context::{Context, reshaped};
use crate::error::{KernelError, Result, require};
use crate::lanes::{by_lane, load, store};

const SELU_SCALE: f64 = 1.050_700_987_355_480_5;
const SELU_SCALED_ALPHA: f64 = 1.758_099_340_847_376_8;

pub(super) fn kernel(op: &str) -> Option<Kernel> {
    Some(match op {
        "Relu" => |c| by_lane!(map(c, |x| if x < 0.0 { 0.0 } else { x }, |x| x.max(0))),
        "Relu6" => |c| by_lane!(map(c, |x| x.clamp(0.0, 6.0), |x| x.clamp(0, 6))),
        "LeakyRelu" => |c| {
            let alpha = c.attrs.get("alpha", Attr::float)?;
            by_lane!(map(c, |x| if x > 0.0 { x } else { scaled(x, alpha) }))
        },
        "Elu" => |c| in_double(c, |x| if x < 0.0 { x.exp_m1() } else { x }),
        "Selu" => |c| {
            in_double(c, |x| if x < 0.0 { SELU_SCALED_ALPHA * x.exp_m1() } else { SELU_SCALE * x })
        },
        "Softplus" => |c| in_double(c, |x| x.max(0.0) + (-x.abs()).exp().ln_1p()),
        "Softsign" => |c| by_lane!(map(c, |x| x / (1.0 + x.abs()))),
        "Softmax" => |c| softmax(c, |shifted, sum| shifted.exp() / sum),
        "LogSoftmax" => |c| softmax(c, |shifted, sum| shifted - sum.ln()),
        "ReluGrad" => |c| by_lane!(zip_alike(c, |dy, x| dy * if x > 0.0 { 1.0 } else { 0.0 })),
        "Relu6Grad" => {
            |c| by_lane!(zip_alike(c, |dy, x| dy * if x > 0.0 && x < 6.0 { 1.0 } else { 0.0 }))
        }
        "LeakyReluGrad" => |c| {
            let alpha = c.attrs.get("alpha", Attr::float)?;
            by_lane!(zip_alike(c, |dy, x| if x > 0.0 { dy } else { scaled(dy, alpha) }))
        },
        "EluGrad" => |c| by_lane!(zip_alike(c, |dy, y| if y < 0.0 { (y + 1.0) * dy } else { dy })),
        "SeluGrad" => |c| {
            let slope = |y: f64| if y < 0.0 { y + SELU_SCALED_ALPHA } else { SELU_SCALE };
            by_lane!(zip_alike(c, |dy, y| (slope(y as _) * Into::<f64>::into(dy)) as _))
        },
        "SoftplusGrad" => |c| by_lane!(zip_alike(c, |dy, x| dy / ((-x).exp() + 1.0))),
        "SoftsignGrad" => |c| by_lane!(zip_alike(c, |dy, x| dy / (1.0 + x.abs()).powi(2))),
        "BiasAdd" | "BiasAddV1" => |c| {
            let (input, bias, axis) = (c.input(0)?, c.input(1)?, channel_axis(c)?);
            require(bias.dims() == [input.dims()[axis]], "the bias does not fit the channels")?;
            let mut dims = Dims::from_elem(1, input.rank() - axis);
            dims[0] = bias.len();
            one(add(c, input, &reshaped(bias, &dims)?))
        },
        "BiasAddGrad" => |c| {
            let (input, channels) = (c.input(0)?, channel_axis(c)?);
            let reduced: Vec<bool> = (0..input.rank()).map(|axis| axis != channels).collect();
            one(reshaped(&reduce(c, input, &reduced, Reducer::Sum)?, &[input.dims()[channels]]))
        },
        _ => return None,
    })
}

fn scaled<L: From<f32> + std::ops::Mul<Output = L>>(value: L, factor: f32) -> L {
    value * L::from(factor)
}

fn channel_axis(c: &Context) -> Result<usize> {
    let rank = c.unread(0)?.rank();
    require(rank >= 2, "the input must have at least two dimensions")?;
    match c.attrs.data_format()? {
        "NHWC" => Ok(rank - 1),
        "NCHW" => Ok(1),
        _ => Err(KernelError::Attr("data_format")),
    }
}

/// `result` gets a logit less the largest of its row, and the sum of the exponentials of those.
fn softmax(c: &Context, result: fn(f64, f64) -> f64) -> Outputs<'static> {
    let input = c.input(0)?;
    let dtype: DataType = input.dtype();
    require(dtype.is_float() && input.rank() > 0, "logits must be floats with a dimension")?;
    c.reserve(dtype, input.dims())?;
    let mut values = load::<f64>(input)?.into_owned();
    for row in values.chunks_mut(input.dims()[input.rank() - 1].max(1)) {
        let largest = row.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        let sum = row.iter().map(|x| (x - largest).exp()).sum();
        row.iter_mut().for_each(|x| *x = result(*x - largest, sum));
    }
    one(store(values, dtype, input.dims()))
}
