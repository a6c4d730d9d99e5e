//! Lists and orders of axes.

pub(super) fn signed(axes: &[usize]) -> Vec<i64> {
    axes.iter().map(|&axis| axis as i64).collect()
}

/// The order of axes that undoes this one.
pub(crate) fn inverse(order: &[usize]) -> Vec<usize> {
    let mut inverse = Vec::from_iter(0..order.len());
    inverse.sort_by_key(|&axis| order[axis]);
    inverse
}

/// What becomes of an order of axes when these are gone from the tensor that it is applied to.
pub(super) fn after_dropping(order: &[usize], dropped: &[usize]) -> Vec<usize> {
    let kept = order.iter().filter(|axis| !dropped.contains(axis));
    kept.map(|axis| axis - dropped.iter().filter(|&other| other < axis).count()).collect()
}
