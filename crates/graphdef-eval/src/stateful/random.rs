//! Random numbers. A node with a seed draws the very numbers that TensorFlow's does. One without
//! takes its name as the seed, so that a run can be repeated.

use std::f32::consts::TAU;

use graphdef_proto::DataType;
use graphdef_tensor::{Array, Element};

use super::{Kernel, Op, Outputs};
use crate::context::{reshaped, size};
use crate::error::{KernelError, Result, require};
use crate::lanes::{load, store};

pub(super) fn kernel(op: &str) -> Option<Kernel> {
    Some(match op {
        "RandomUniform" => |op| match op.attrs.dtype("dtype")? {
            DataType::DOUBLE => draw(op, "dtype", unit_doubles),
            _ => draw(op, "dtype", |words| words.map(unit)),
        },
        "RandomStandardNormal" => |op| {
            draw(op, "dtype", |[a, b, c, d]| {
                let ([w, x], [y, z]) = (normal_pair(a, b), normal_pair(c, d));
                [w, x, y, z]
            })
        },
        "RandomUniformInt" => |op| {
            let (least, end) = (op.int(1)?, op.int(2)?);
            require(least < end, "the range is empty")?;
            let pick = |bits: u64| least.wrapping_add_unsigned(bits % least.abs_diff(end));
            let wide = |low: u32, high: u32| pick(u64::from(high) << 32 | u64::from(low));
            match op.attrs.dtype("Tout")? {
                DataType::INT64 => draw(op, "Tout", |[a, b, c, d]| [wide(a, b), wide(c, d)]),
                _ => draw(op, "Tout", |words| words.map(|word| pick(word.into()) as i32)),
            }
        },
        "Multinomial" => pick_classes,
        _ => return None,
    })
}

/// One block of Philox 4x32-10 (Salmon and others, 2011).
fn philox([seed, stream]: [u64; 2], block: u64) -> [u32; 4] {
    let halves = |value: u64| [value as u32, (value >> 32) as u32];
    let ([a, b], [c, d], mut key) = (halves(block), halves(stream), halves(seed));
    (0..10).fold([a, b, c, d], |[a, b, c, d], _| {
        let [first, second] = [0xD251_1F53 * u64::from(a), 0xCD9E_8D57 * u64::from(c)].map(halves);
        let mixed = [second[1] ^ b ^ key[0], second[0], first[1] ^ d ^ key[1], first[0]];
        key = [key[0].wrapping_add(0x9E37_79B9), key[1].wrapping_add(0xBB67_AE85)];
        mixed
    })
}

/// The low bits become the fraction of a number between 1 and 2.
fn unit(word: u32) -> f32 {
    f32::from_bits(1f32.to_bits() | word & 0x7f_ffff) - 1.0
}

fn unit_doubles([a, b, c, d]: [u32; 4]) -> [f64; 2] {
    let bits = |high: u32, low: u32| u64::from(high & 0xf_ffff) << 32 | u64::from(low);
    [bits(a, b), bits(c, d)].map(|bits| f64::from_bits(1f64.to_bits() | bits) - 1.0)
}

/// By the method of Box and Muller.
fn normal_pair(first: u32, second: u32) -> [f32; 2] {
    let (radius, angle) = ((-2.0 * unit(first).max(1e-7).ln()).sqrt(), TAU * unit(second));
    [radius * angle.sin(), radius * angle.cos()]
}

/// The node's next blocks, enough for `count` numbers.
fn blocks(op: &mut Op, count: usize) -> Result<impl Iterator<Item = [u32; 4]> + use<>> {
    /// TensorFlow sets this many blocks aside for each number.
    const BLOCKS_RESERVED: u64 = 256;
    let node = op.attrs.node;
    let seeds = match [op.attrs.int("seed")? as u64, op.attrs.int("seed2")? as u64] {
        [0, 0] => [farmhash::fingerprint64(node.name().as_bytes()), 0],
        seeds => seeds,
    };
    let drawn = op.state.draws.entry(node.bytes().as_ptr().addr()).or_default();
    let first = std::mem::replace(drawn, *drawn + count as u64 * BLOCKS_RESERVED);
    Ok((first..).map(move |block| philox(seeds, block)))
}

fn draw<'a, L: Element, const N: usize>(
    op: &mut Op<'_, 'a>,
    type_attr: &'static str,
    numbers: impl Fn([u32; 4]) -> [L; N],
) -> Outputs<'a> {
    let dtype = op.attrs.dtype(type_attr)?;
    if dtype != L::DTYPE {
        return Err(KernelError::Type(dtype));
    }
    let context = op.context(std::slice::from_ref(op.array(0)?));
    let dims = context.sizes(0)?;
    let count = context.reserve(dtype, &dims)?;
    let values = blocks(op, count)?.flat_map(numbers).take(count);
    op.one(reshaped(&Array::vector(values.collect()), &dims)?)
}

/// TensorFlow draws other numbers for a large batch, which it shares out among its threads.
fn pick_classes<'a>(op: &mut Op<'_, 'a>) -> Outputs<'a> {
    let (logits, samples) = (op.array(0)?.clone(), size(op.int(1)?)?);
    let &[rows, classes @ (1..)] = logits.dims() else {
        return Err(KernelError::Invalid("the logits are not a matrix with columns"));
    };
    op.context(&[]).reserve(DataType::INT64, &[rows, samples.max(classes)])?;
    let reserved =
        rows * samples.next_multiple_of(4) * (1 + usize::from(logits.dtype() == DataType::DOUBLE));
    let mut chances = blocks(op, reserved)?.flat_map(unit_doubles);
    let mut picks = Vec::new();
    for row in load::<f64>(&logits)?.chunks(classes) {
        let finite = row.iter().map(|&x| if x.is_finite() { x } else { f64::NEG_INFINITY });
        let (largest, mut total) = (finite.clone().fold(f64::MIN, f64::max), 0.0);
        let sums = Vec::from_iter(finite.map(|x| {
            total += (x - largest).exp();
            total
        }));
        let pick = |chance: f64| sums.partition_point(|&sum| sum <= chance * total) as i64;
        picks.extend(chances.by_ref().take(samples).map(pick));
    }
    op.one(store(picks, op.attrs.dtype("output_dtype")?, &[rows, samples])?)
}
