//! Spreads a kernel's work over the cores.

use rayon::prelude::*;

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
