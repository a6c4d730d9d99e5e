//! Spreads a kernel's work over the cores.

use rayon::prelude::*;

use crate::walk::{Run, View, walk};

/// A number of cheap elements that is worth a task of its own.
pub(crate) const PIECE: usize = 1 << 15;

/// Calls `work` with the position and the elements of each piece. The pieces do not depend on the
/// number of threads, and so neither do the results.
pub(crate) fn for_each_piece<T: Send>(
    all: &mut [T],
    length: usize,
    work: &(dyn Fn(usize, &mut [T]) + Sync),
) {
    match all.len() {
        0 => {}
        count if count <= length => work(0, all),
        _ => {
            graphdef_proto::threads::start();
            let pieces = all.par_chunks_mut(length).enumerate();
            pieces.for_each(|(index, piece)| work(index * length, piece));
        }
    }
}

/// Walks two views that have the dimensions of `all`, and gives `work` the elements for each run.
pub(crate) fn for_each_run<T: Send>(
    all: &mut [T],
    views: &[View; 2],
    work: &(dyn Fn(&mut [T], [Run; 2]) + Sync),
) {
    let axis = views[0].dims.iter().position(|&size| size > 1);
    let row = axis.map_or(1, |axis| all.len() / views[0].dims[axis]).max(1);
    for_each_piece(all, (4 * PIECE).next_multiple_of(row), &|start, mut rest| {
        let mut views = views.clone();
        if let Some(axis) = axis {
            views.iter_mut().for_each(|view| view.narrow(axis, start / row, rest.len() / row, 1));
        }
        walk(views.each_ref(), &mut |runs| {
            work(rest.split_off_mut(..runs[0].length).unwrap_or_default(), runs)
        });
    });
}
