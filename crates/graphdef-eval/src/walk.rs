//! Positions in arrays. Broadcasting, slicing, transposing and reducing are all walks with strides.

use graphdef_tensor::Dims;
use smallvec::SmallVec;

use crate::error::{KernelError, Result};

pub(crate) type Strides = SmallVec<[isize; 4]>;

/// Elements of an array, seen with other dimensions.
#[derive(Clone)]
pub(crate) struct View {
    pub offset: usize,
    pub dims: Dims,
    pub strides: Strides,
}

impl View {
    /// All elements in row order. `dims` must be those that an array can have.
    pub fn whole(dims: &[usize]) -> View {
        let mut strides = Strides::from_elem(1, dims.len());
        for axis in (1..dims.len()).rev() {
            strides[axis - 1] = strides[axis] * dims[axis] as isize;
        }
        View { offset: 0, dims: dims.into(), strides }
    }

    /// An array of `dims`, repeated to fill `target`, which they must broadcast to.
    pub fn broadcast(dims: &[usize], target: &[usize]) -> View {
        let own = View::whole(dims).strides.into_iter().zip(dims);
        let mut strides = Strides::from_elem(0, target.len() - dims.len());
        strides.extend(own.map(|(stride, &size)| if size == 1 { 0 } else { stride }));
        View { offset: 0, dims: target.into(), strides }
    }

    /// Keeps `length` positions of an axis, `step` apart. They must exist.
    pub fn narrow(&mut self, axis: usize, start: usize, length: usize, step: isize) {
        if length > 0 {
            self.offset = self.offset.wrapping_add_signed(start as isize * self.strides[axis]);
        }
        self.strides[axis] *= if length > 1 { step } else { 1 };
        self.dims[axis] = length;
    }
}

/// Elements at even distances.
#[derive(Clone, Copy)]
pub(crate) struct Run {
    pub start: usize,
    pub step: isize,
    pub length: usize,
}

impl Run {
    pub fn dense(start: usize, length: usize) -> Run {
        Run { start, step: 1, length }
    }

    #[inline]
    pub fn positions(self) -> impl Iterator<Item = usize> {
        (0..self.length as isize)
            .map(move |index| self.start.wrapping_add_signed(index * self.step))
    }
}

/// Visits views of the same dimensions side by side, in row order and in the longest runs possible.
pub(crate) fn walk<const N: usize>(views: [&View; N], visit: &mut dyn FnMut([Run; N])) {
    if views[0].dims.contains(&0) {
        return;
    }
    // From the innermost out, with neighbours merged where every view allows.
    let mut axes: SmallVec<[(usize, [isize; N]); 4]> = SmallVec::new();
    for (axis, &size) in views[0].dims.iter().enumerate().rev().filter(|(_, size)| **size > 1) {
        let strides = views.map(|view| view.strides[axis]);
        match axes.last_mut() {
            Some((inner, steps)) if steps.map(|step| step * *inner as isize) == strides => {
                *inner *= size
            }
            _ => axes.push((size, strides)),
        }
    }
    let (length, steps) = axes.first().copied().unwrap_or((1, [1; N]));
    let outer = axes.get(1..).unwrap_or_default();
    let mut runs: [Run; N] =
        std::array::from_fn(|view| Run { start: views[view].offset, step: steps[view], length });
    let mut counters = Dims::from_elem(0, outer.len());
    'runs: loop {
        visit(runs);
        for (counter, (size, strides)) in counters.iter_mut().zip(outer) {
            *counter = (*counter + 1) % size;
            let moves = if *counter == 0 { 1 - *size as isize } else { 1 };
            for (run, stride) in runs.iter_mut().zip(strides) {
                run.start = run.start.wrapping_add_signed(moves * stride);
            }
            if *counter > 0 {
                continue 'runs;
            }
        }
        return;
    }
}

/// The dimensions that two arrays broadcast to.
pub(crate) fn broadcast_dims(left: &[usize], right: &[usize]) -> Result<Dims> {
    let (longer, shorter) = if left.len() < right.len() { (right, left) } else { (left, right) };
    let mut dims = Dims::from_slice(longer);
    for (size, &other) in dims.iter_mut().rev().zip(shorter.iter().rev()) {
        match (*size, other) {
            (1, _) => *size = other,
            _ if other == 1 || other == *size => {}
            _ => return Err(KernelError::Invalid("the shapes do not broadcast")),
        }
    }
    Ok(dims)
}
