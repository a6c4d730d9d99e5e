//! Which inputs and outputs of two models stand for each other.

use graphdef_edit::passes::as_node_name;

use super::runner::Named;

type Likeness<'t> = &'t dyn Fn(&Named, &Named) -> bool;

/// For each of `own`, the position of its counterpart in `others`. None of those is taken twice.
pub(super) fn counterparts(own: &[&Named], others: &[&Named]) -> Vec<Option<usize>> {
    let mut found = vec![None; own.len()];
    let mut is_taken = vec![false; others.len()];
    let are_alone = own.len() == 1 && others.len() == 1;
    let tests: [Likeness; 4] = [
        &|left, right| left.label == right.label,
        &|left, right| left.name == right.name,
        &|left, right| is_frozen_key(left, right) || is_frozen_key(right, left),
        &|_, _| are_alone,
    ];
    for test in tests {
        for (named, found) in own.iter().zip(&mut found).filter(|(_, found)| found.is_none()) {
            *found = (0..others.len()).find(|&at| !is_taken[at] && test(named, others[at]));
            found.inspect(|&at| is_taken[at] = true);
        }
    }
    found
}

/// Whether `node` has the name that freezing gives a key which is taken or is no valid name.
fn is_frozen_key(key: &Named, node: &Named) -> bool {
    let is_number = |text: &str| text.parse::<u32>().is_ok();
    let ending =
        node.label.strip_prefix(&as_node_name(&key.label)).filter(|_| key.is_key && !node.is_key);
    ending
        .is_some_and(|ending| ending.is_empty() || ending.strip_prefix('_').is_some_and(is_number))
}
