//! Complex numbers and Fourier transforms, all computed in double precision.

use graphdef_proto::DataType as T;
use graphdef_tensor::{Array, Dims};
use rustfft::num_complex::Complex64;
use rustfft::{FftDirection, FftPlanner};

use super::pairs::combine;
use super::{Kernel, Outputs, one};
use crate::context::Context;
use crate::error::{KernelError, Result, require};
use crate::lanes::{load, store};

pub(super) fn kernel(op: &str) -> Option<Kernel> {
    use FftDirection::{Forward, Inverse};
    Some(match op {
        "Complex" => |c| {
            let parts = [c.input(0)?, c.input(1)?];
            one(combine(c, parts, c.attrs.dtype("Tout")?, |re: f64, im| [re, im]))
        },
        "Real" => |c| map(c, c.attrs.dtype("Tout")?, |z| z.re.into()),
        "Imag" => |c| map(c, c.attrs.dtype("Tout")?, |z| z.im.into()),
        "ComplexAbs" => |c| map(c, c.attrs.dtype("Tout")?, |z| z.norm().into()),
        "Angle" => |c| map(c, c.attrs.dtype("Tout")?, |z| z.arg().into()),
        "Conj" => |c| map(c, c.unread(0)?.dtype(), |z| z.conj()),
        "FFT" => |c| transform(c, 1, Forward),
        "FFT2D" => |c| transform(c, 2, Forward),
        "FFT3D" => |c| transform(c, 3, Forward),
        "IFFT" => |c| transform(c, 1, Inverse),
        "IFFT2D" => |c| transform(c, 2, Inverse),
        "IFFT3D" => |c| transform(c, 3, Inverse),
        "RFFT" => |c| of_real(c, 1),
        "RFFT2D" => |c| of_real(c, 2),
        "IRFFT" => |c| to_real(c, 1),
        "IRFFT2D" => |c| to_real(c, 2),
        _ => return None,
    })
}

pub(super) fn is_complex(array: &Array) -> bool {
    matches!(array.dtype(), T::COMPLEX64 | T::COMPLEX128)
}

fn number([re, im]: [f64; 2]) -> Complex64 {
    Complex64::new(re, im)
}

pub(super) fn zip(
    c: &Context,
    inputs: [&Array; 2],
    function: fn(Complex64, Complex64) -> Complex64,
) -> Result<Array<'static>> {
    let on_pairs = |x, y| function(number(x), number(y));
    combine(c, inputs, inputs[0].dtype(), |x, y| [on_pairs(x, y)].map(|z| [z.re, z.im])[0])
}

pub(super) fn map(c: &Context, dtype: T, function: fn(Complex64) -> Complex64) -> Outputs<'static> {
    let mut signal = Signal::of(c)?;
    signal.values.iter_mut().for_each(|z| *z = function(*z));
    signal.finish(dtype)
}

struct Signal {
    values: Vec<Complex64>,
    dims: Dims,
}

impl Signal {
    fn of(c: &Context) -> Result<Signal> {
        let input = c.input(0)?;
        let values = load::<[f64; 2]>(input)?.iter().copied().map(number).collect();
        Ok(Signal { values, dims: input.dims().into() })
    }

    /// The first of the last `count` axes, none of which may be empty.
    fn first_axis(&self, count: usize) -> Result<usize> {
        let first = self.dims.len().checked_sub(count);
        let first = first.ok_or(KernelError::Invalid("the input has too few dimensions"))?;
        match self.dims[first..].contains(&0) {
            true => Err(KernelError::Unsupported("the signal is empty")),
            false => Ok(first),
        }
    }

    /// Drops the end of an axis.
    fn crop(&mut self, axis: usize, length: usize) -> Result<()> {
        require(length <= self.dims[axis], "the input is shorter than the transform")?;
        let inner: usize = self.dims[axis + 1..].iter().product();
        let blocks = self.values.chunks(self.dims[axis] * inner);
        self.values = blocks.flat_map(|block| &block[..length * inner]).copied().collect();
        self.dims[axis] = length;
        Ok(())
    }

    fn transform(&mut self, axis: usize, direction: FftDirection) {
        if self.values.is_empty() {
            return;
        }
        let (length, step) = (self.dims[axis], self.dims[axis + 1..].iter().product());
        let fft = FftPlanner::new().plan_fft(length, direction);
        let scale = if direction == FftDirection::Inverse { length as f64 } else { 1.0 };
        let mut line = Vec::with_capacity(length);
        let mut scratch = vec![Complex64::ZERO; fft.get_inplace_scratch_len()];
        for block in self.values.chunks_mut(length * step) {
            for start in 0..step {
                line.extend(block[start..].iter().step_by(step));
                fft.process_with_scratch(&mut line, &mut scratch);
                let places = block[start..].iter_mut().step_by(step);
                places.zip(line.drain(..)).for_each(|(place, z)| *place = z / scale);
            }
        }
    }

    /// A real type takes the real parts.
    fn finish(self, dtype: T) -> Outputs<'static> {
        one(store(self.values.iter().map(|z| [z.re, z.im]).collect(), dtype, &self.dims))
    }
}

fn transform(c: &Context, axes: usize, direction: FftDirection) -> Outputs<'static> {
    let mut signal = Signal::of(c)?;
    (signal.first_axis(axes)?..signal.dims.len())
        .for_each(|axis| signal.transform(axis, direction));
    signal.finish(c.unread(0)?.dtype())
}

/// Each axis of a real transform, with its length.
fn lengths(c: &Context, signal: &Signal, axes: usize) -> Result<Vec<(usize, usize)>> {
    let lengths = c.sizes(1)?;
    require(lengths.len() == axes, "there must be one length for each axis")?;
    if lengths.contains(&0) {
        return Err(KernelError::Unsupported("the signal is empty"));
    }
    Ok((signal.first_axis(axes)?..).zip(lengths).collect())
}

fn of_real(c: &Context, axes: usize) -> Outputs<'static> {
    let mut signal = Signal::of(c)?;
    for (position, (axis, length)) in lengths(c, &signal, axes)?.into_iter().rev().enumerate() {
        signal.crop(axis, length)?;
        signal.transform(axis, FftDirection::Forward);
        if position == 0 {
            signal.crop(axis, length / 2 + 1)?;
        }
    }
    signal.finish(c.attrs.dtype("Tcomplex")?)
}

fn to_real(c: &Context, axes: usize) -> Outputs<'static> {
    let mut signal = Signal::of(c)?;
    for (axis, length) in lengths(c, &signal, axes)? {
        let is_last = axis + 1 == signal.dims.len();
        let stored = if is_last { length / 2 + 1 } else { length };
        signal.crop(axis, stored)?;
        if is_last {
            // The half that is not stored mirrors the other.
            let at = |row: &[Complex64], i: usize| {
                row.get(i).copied().unwrap_or_else(|| row[length - i].conj())
            };
            let rows = signal.values.chunks(stored);
            signal.values = rows.flat_map(|row| (0..length).map(move |i| at(row, i))).collect();
            signal.dims[axis] = length;
        }
        signal.transform(axis, FftDirection::Inverse);
    }
    signal.finish(c.attrs.dtype("Treal")?)
}
