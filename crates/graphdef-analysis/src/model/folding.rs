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
    let by_name = (1..=MOST_PARTS).rev().map(|parts| runs(layers, parts));
    let fitting = by_name.into_iter().find(|runs| runs.len() <= most);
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

fn runs(layers: &[Layer], parts: usize) -> Vec<Range<usize>> {
    let mut start = 0;
    let alike = layers.chunk_by(|a, b| beginning(&a.name, parts) == beginning(&b.name, parts));
    let ranges = alike.map(|run| {
        start += run.len();
        start - run.len()..start
    });
    ranges.collect()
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
        let is_shared = |&parts: &usize| {
            run.iter().all(|it| beginning(&it.name, parts) == beginning(&first.name, parts))
        };
        let shared = (1..=MOST_PARTS).take_while(is_shared).last();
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
