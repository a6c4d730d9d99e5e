//! Stores equal facts once. Most tensors of a graph are like one that was just seen.

use std::hash::BuildHasher;

use foldhash::fast::FixedState;

use crate::facts::Facts;

/// More would not stay in the processor's cache.
const MOST_REMEMBERED: usize = 4096;

/// Where some recent facts lie, by their hash.
pub(crate) struct Recent(Vec<u32>);

impl Recent {
    pub fn for_nodes(count: usize) -> Recent {
        Recent(vec![u32::MAX; count.min(MOST_REMEMBERED).next_power_of_two()])
    }

    /// The position in `stored` of facts like these, which must never be changed there.
    pub fn place(&mut self, facts: Facts, stored: &mut Vec<Facts>) -> u32 {
        let slot = FixedState::default().hash_one(&facts) as usize & (self.0.len() - 1);
        let place = &mut self.0[slot];
        if stored.get(*place as usize) != Some(&facts) {
            *place = stored.len() as u32;
            stored.push(facts);
        }
        *place
    }
}
