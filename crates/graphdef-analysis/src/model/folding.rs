//! Fewer rows for a model of many layers.

use std::ops::Range;

use super::Layer;
use super::layers::obscurity;

/// Names are compared by this many of their parts at most.
const MOST_PARTS: usize = 24;

/// At most `most` layers. Neighbours whose names begin alike become one, such as `block2*`; where
/// names do not help, equal runs do.
pub fn fold_layers<'a>(layers: &[Layer<'a>], most: usize) -> Vec<Layer<'a>> {
    if layers.len() <= most {
        return layers.to_vec();
    }
    let alike = Vec::from_iter(layers.windows(2).map(|pair| shared_parts(&pair[0], &pair[1])));
    let fits = |&parts: &usize| alike.iter().filter(|&&shared| shared < parts).count() < most;
    let fitting = (1..=MOST_PARTS).rev().find(fits).map(|parts| runs(&alike, parts));
    let runs = fitting.filter(|runs| runs.len() * 5 >= most).unwrap_or_else(|| {
        let length = layers.len().div_ceil(most.max(1));
        (0..layers.len()).step_by(length).map(|at| at..layers.len().min(at + length)).collect()
    });
    let run_of =
        Vec::from_iter(runs.iter().enumerate().flat_map(|(at, run)| run.clone().map(move |_| at)));
    let folded = runs.iter().enumerate().map(|(at, run)| {
        let mut layer = merged(&layers[run.clone()]);
        layer.sources = layer.sources.iter().map(|&it| run_of[it]).filter(|&it| it != at).collect();
        layer
    });
    folded.collect()
}

/// The name's first parts, between slashes and underscores.
fn beginning(name: &str, parts: usize) -> &str {
    name.match_indices(['/', '_']).nth(parts - 1).map_or(name, |(end, _)| &name[..end])
}

/// For how many parts the names have the same [`beginning`].
fn shared_parts(one: &Layer, other: &Layer) -> usize {
    let [one, other] = [one, other].map(|layer| layer.name.as_bytes());
    let length = one.iter().zip(other).take_while(|(a, b)| a == b).count();
    let is_break = |byte: &u8| matches!(byte, b'/' | b'_');
    let ends_part = |name: &[u8]| name.get(length).is_none_or(is_break);
    let whole = one[..length].iter().filter(|byte| is_break(byte)).count();
    let parts = whole + usize::from(ends_part(one) && ends_part(other));
    if one == other { MOST_PARTS } else { parts.min(MOST_PARTS) }
}

/// `alike` has the [`shared_parts`] of each layer with the next.
fn runs(alike: &[usize], parts: usize) -> Vec<Range<usize>> {
    let ends = (1..).zip(alike).filter(|(_, shared)| **shared < parts).map(|(end, _)| end);
    let bounds = Vec::from_iter([0].into_iter().chain(ends).chain([alike.len() + 1]));
    bounds.windows(2).map(|pair| pair[0]..pair[1]).collect()
}

fn merged<'a>(run: &[Layer<'a>]) -> Layer<'a> {
    let mut all = run[0].clone();
    for layer in &run[1..] {
        all.count += layer.count;
        all.ops.extend(Vec::from_iter(layer.ops.iter().filter(|op| !all.ops.contains(op))));
        all.loops.extend(&layer.loops);
        (all.result, all.shape) = (layer.result, layer.shape.clone());
        all.parameters = all.parameters.saturating_add(layer.parameters);
        all.work = all.work + layer.work;
        all.sources.extend(&layer.sources);
        all.inputs.extend(&layer.inputs);
        all.outputs.extend(&layer.outputs);
    }
    if let [first, .., last] = run {
        all.ops.sort_by_key(|op| obscurity(op));
        let shared = run.iter().map(|it| shared_parts(first, it)).min().filter(|&it| it > 0);
        let shared = shared.map_or("", |parts| beginning(&first.name, parts));
        let rest = last.name[shared.len()..].trim_start_matches('/');
        let is_only_scope = first.name[shared.len()..].starts_with('/') && !shared.contains('/');
        all.name = match shared {
            _ if shared.is_empty() || is_only_scope => format!("{} to {rest}", first.name),
            _ => format!("{shared}*"),
        };
    }
    all
}

/// The scope that all of several layers are in, with its last slash.
pub fn shared_scope<'l>(layers: &'l [Layer]) -> &'l str {
    let [first, _, ..] = layers else { return "" };
    let scopes = first.name.match_indices('/').map(|(slash, _)| &first.name[..=slash]);
    let is_shared = |scope: &&str| layers.iter().all(|layer| layer.name.starts_with(scope));
    scopes.take(MOST_PARTS).take_while(is_shared).last().unwrap_or_default()
}
