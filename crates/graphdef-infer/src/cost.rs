//! What running some nodes costs.

use std::ops::Add;

/// The cost of running some nodes once each.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cost {
    /// Of the ops whose cost is known. It stops at `u64::MAX`.
    pub flops: u64,
    /// The ops that are left out, for want of a shape or a formula.
    pub unknown_ops: u64,
}

impl Cost {
    pub(crate) fn of(flops: Option<u64>) -> Cost {
        Cost { flops: flops.unwrap_or(0), unknown_ops: flops.is_none().into() }
    }
}

impl Add for Cost {
    type Output = Cost;

    fn add(self, other: Cost) -> Cost {
        Cost {
            flops: self.flops.saturating_add(other.flops),
            unknown_ops: self.unknown_ops.saturating_add(other.unknown_ops),
        }
    }
}
