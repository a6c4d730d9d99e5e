//! Builds an array from the elements of others, whatever their type.

use graphdef_proto::DataType;
use graphdef_tensor::{Array, Dims, Text};

use crate::context::{Context, reshaped};
use crate::error::{Result, require};
use crate::walk::{Run, View, walk};

/// A result under construction. Every source must have its type.
pub(crate) struct Assembly {
    dtype: DataType,
    /// Zero for strings.
    width: usize,
    dims: Dims,
    bytes: Vec<u8>,
    strings: Vec<Text>,
}

impl Assembly {
    pub fn new(c: &Context, dtype: DataType, dims: &[usize]) -> Result<Assembly> {
        let (count, width) = (c.reserve(dtype, dims)?, dtype.width().unwrap_or(0));
        let strings = Vec::with_capacity(if width == 0 { count } else { 0 });
        let bytes = Vec::with_capacity(count * width);
        Ok(Assembly { dtype, width, dims: dims.into(), bytes, strings })
    }

    /// Every element is the scalar `value`, until it is overwritten.
    pub fn filled(c: &Context, value: &Array, dims: &[usize]) -> Result<Assembly> {
        require(value.rank() == 0, "the value to fill with must be a scalar")?;
        let mut assembly = Assembly::new(c, value.dtype(), dims)?;
        assembly.push(value, Run { start: 0, step: 0, length: dims.iter().product() });
        Ok(assembly)
    }

    /// The elements of `source`, until they are overwritten.
    pub fn copy_of(c: &Context, source: &Array) -> Result<Assembly> {
        let mut assembly = Assembly::new(c, source.dtype(), source.dims())?;
        assembly.push(source, Run::dense(0, source.len()));
        Ok(assembly)
    }

    pub fn push(&mut self, source: &Array, run: Run) {
        fn gather<const WIDTH: usize>(out: &mut Vec<u8>, source: &[u8], run: Run) {
            let (elements, _) = source.as_chunks::<WIDTH>();
            out.extend(run.positions().flat_map(|position| elements[position]));
        }
        let (out, bytes) = (&mut self.bytes, source.bytes());
        match (self.width, source.strings()) {
            (_, Some(strings)) => {
                self.strings.extend(run.positions().map(|at| strings[at].clone()))
            }
            (width, _) if run.step == 1 => {
                out.extend_from_slice(&bytes[run.start * width..][..run.length * width])
            }
            (1, _) => gather::<1>(out, bytes, run),
            (2, _) => gather::<2>(out, bytes, run),
            (4, _) => gather::<4>(out, bytes, run),
            (8, _) => gather::<8>(out, bytes, run),
            _ => gather::<16>(out, bytes, run),
        }
    }

    /// Replaces the elements of `target` with those of `source` from `start` on.
    pub fn overwrite(&mut self, target: Run, source: &Array, start: usize) {
        let width = self.width;
        let pairs = target.positions().zip(start..);
        if let Some(strings) = source.strings() {
            return pairs.for_each(|(to, from)| self.strings[to] = strings[from].clone());
        }
        let bytes = source.bytes();
        let (pieces, length) =
            if target.step == 1 { (1, target.length * width) } else { (target.length, width) };
        for (to, from) in pairs.take(pieces) {
            self.bytes[to * width..][..length].copy_from_slice(&bytes[from * width..][..length]);
        }
    }

    /// Replaces the elements of `target` with all those of `source`, which has as many.
    pub fn overwrite_view(&mut self, target: &View, source: &Array) {
        let mut start = 0;
        walk([target], &mut |[run]| {
            self.overwrite(run, source, start);
            start += run.length;
        });
    }

    pub fn finish(self) -> Result<Array<'static>> {
        match self.width {
            0 => reshaped(&Array::string_vector(self.strings), &self.dims),
            _ => Ok(Array::from_bytes(self.dtype, &self.dims, self.bytes)?),
        }
    }
}

/// The elements of a view as an array of their own.
pub(crate) fn copy(c: &Context, source: &Array, view: &View) -> Result<Array<'static>> {
    let mut assembly = Assembly::new(c, source.dtype(), &view.dims)?;
    match (assembly.width, dense_outer_axis(view)) {
        (2, Some(axis)) => transpose::<2>(source.bytes(), view, axis, &mut assembly.bytes),
        (4, Some(axis)) => transpose::<4>(source.bytes(), view, axis, &mut assembly.bytes),
        _ => walk([view], &mut |[run]| assembly.push(source, run)),
    }
    assembly.finish()
}

/// So many neighbours in the source are moved together, so that each of its cache lines is read once.
const TILE: usize = 16;

/// The axis along which the view's elements are neighbours, if that is long and is not its last.
fn dense_outer_axis(view: &View) -> Option<usize> {
    let last = view.dims.iter().rposition(|&size| size > 1)?;
    (0..last).find(|&axis| view.strides[axis] == 1 && view.dims[axis] >= TILE)
}

fn transpose<const WIDTH: usize>(source: &[u8], view: &View, axis: usize, out: &mut Vec<u8>) {
    out.resize(view.dims.iter().product::<usize>() * WIDTH, 0);
    let (source, out) = (source.as_chunks::<WIDTH>().0, out.as_chunks_mut::<WIDTH>().0);
    let whole = View::whole(&view.dims);
    let row = whole.strides[axis] as usize;
    for start in (0..view.dims[axis]).step_by(TILE) {
        let count = TILE.min(view.dims[axis] - start);
        let mut views = [view.clone(), whole.clone()];
        views.iter_mut().for_each(|view| view.narrow(axis, start, 1, 1));
        walk(views.each_ref(), &mut |[from, to]| {
            for (from, to) in from.positions().zip(to.positions()) {
                let targets = out[to..].iter_mut().step_by(row);
                targets
                    .zip(&source[from..from + count])
                    .for_each(|(target, value)| *target = *value);
            }
        });
    }
}

pub(crate) fn require_same_type(left: &Array, right: &Array) -> Result<()> {
    require(left.dtype() == right.dtype(), "the inputs differ in type")
}

/// The given rows of an array whose first `axes` axes count as one. They must exist.
pub(crate) fn rows_of(
    c: &Context,
    source: &Array,
    axes: usize,
    rows: &[usize],
) -> Result<Array<'static>> {
    let row = &source.dims()[axes..];
    let mut result = Assembly::new(c, source.dtype(), &[&[rows.len()], row].concat())?;
    let width: usize = row.iter().product();
    rows.iter().for_each(|index| result.push(source, Run::dense(index * width, width)));
    result.finish()
}

/// The bytes of one element.
pub(crate) fn element<'x>(array: &'x Array, position: usize) -> &'x [u8] {
    match (array.strings(), array.dtype().width().unwrap_or(0)) {
        (Some(strings), _) => &strings[position],
        (None, width) => &array.bytes()[position * width..][..width],
    }
}
