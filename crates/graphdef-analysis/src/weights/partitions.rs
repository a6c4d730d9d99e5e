//! The slices of partitioned variables, in a graph that has no saver to say what they are.

use std::collections::BTreeMap;

use foldhash::HashMap;
use graphdef_checkpoint::{Entry, Slice};

use super::declared::Declared;
use super::keys::Keys;

/// By variable. `emb/part_0`, `emb/part_1` and so on follow each other along one axis of `emb`, and
/// count only if together they are all of it.
pub(super) fn infer<'a, 'c>(
    variables: &[Declared<'a>],
    keys: &Keys<'c>,
) -> HashMap<&'a str, (&'c Entry, Slice)> {
    let mut families: HashMap<String, BTreeMap<usize, &Declared>> = HashMap::default();
    for variable in variables.iter().filter(|it| keys.all(it.name.as_bytes()).is_empty()) {
        // An optimizer's slot for a part is `emb/part_0/Adagrad`.
        let Some((before, rest)) = variable.name.rsplit_once("/part_") else { continue };
        let (number, after) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        if let Ok(number) = number.parse() {
            families.entry(format!("{before}{after}")).or_default().insert(number, variable);
        }
    }
    let tiled = families.iter().filter_map(|(key, parts)| {
        let entry = keys.checkpoint.entry(key).ok()?;
        let slices = tile(entry.dims(), parts.values().copied())?;
        Some(parts.values().zip(slices).map(move |(part, slice)| (part.name, (entry, slice))))
    });
    tiled.flatten().collect()
}

fn tile<'d>(whole: &[usize], parts: impl Iterator<Item = &'d Declared<'d>>) -> Option<Vec<Slice>> {
    let size_of =
        |part: &Declared, axis: usize| usize::try_from(part.shape.dims()?.get(axis)?.size()?).ok();
    let parts: Vec<&Declared> = parts.collect();
    let is_split = |&axis: &usize| size_of(parts[0], axis) != Some(whole[axis]);
    let axis = (0..whole.len()).find(is_split).unwrap_or(0);
    let mut end = 0usize;
    let slices = parts.iter().map(|part| {
        let start = end;
        end = end.checked_add(size_of(part, axis)?)?;
        Slice::along(whole, axis, start..end)
    });
    let slices = slices.collect::<Option<Vec<Slice>>>()?;
    (whole.get(axis) == Some(&end)).then_some(slices)
}
