//! Groups nodes into as many boxes as fit: by name scope, and failing that into runs of boxes.

use foldhash::HashMap;
use graphdef_graph::{Graph, NodeId};

use crate::selection::Selection;
use crate::{Options, Part, SMALL_GRAPH_NODES};

/// Scopes below this level are never opened one by one.
const DEEPEST_SCOPE: usize = 24;

/// Scopes are opened until there are this many boxes. More detail than that hides the outline.
const ENOUGH_BOXES: usize = 24;

/// The nodes of one box.
#[derive(Debug)]
pub(crate) struct Group<'a> {
    /// A node's or a scope's name; for a run, that of its first part.
    pub name: &'a str,
    /// For a run, the name of its last part.
    pub last_name: Option<&'a str>,
    pub nodes: Vec<NodeId>,
}

/// In the order of their last nodes.
pub(crate) fn groups<'a>(
    graph: &Graph<'a>,
    selection: &Selection,
    options: &Options,
    budget: usize,
) -> Vec<Group<'a>> {
    let single = |&id: &NodeId| Group { name: graph.name(id), last_name: None, nodes: vec![id] };
    let fits_unfolded =
        options.depth.is_none() && selection.drawn.len() <= budget.min(SMALL_GRAPH_NODES);
    if fits_unfolded || matches!(options.part, Part::Around(_)) {
        return selection.drawn.iter().map(single).collect();
    }
    let (marked, plain): (Vec<NodeId>, Vec<NodeId>) =
        selection.drawn.iter().partition(|id| selection.marks.contains_key(id));
    let above = selection.scope.matches('/').count();
    let mut groups = match options.depth {
        Some(depth) => by_scope(graph, &plain, above.saturating_add(depth)),
        None => fitted(graph, &plain, above, budget.saturating_sub(marked.len()).max(2)),
    };
    groups.extend(marked.iter().map(single));
    let positions = positions(graph, &selection.drawn);
    groups.sort_by_key(|group| group.nodes.iter().map(|id| positions[id.index()]).max());
    groups
}

fn positions(graph: &Graph, nodes: &[NodeId]) -> Vec<usize> {
    let mut positions = vec![0; graph.len()];
    nodes.iter().enumerate().for_each(|(position, id)| positions[id.index()] = position);
    positions
}

/// One group for each name that the first `depth` levels give, in the order of their first nodes.
fn by_scope<'a>(graph: &Graph<'a>, nodes: &[NodeId], depth: usize) -> Vec<Group<'a>> {
    let mut groups: Vec<Group> = Vec::new();
    let mut positions: HashMap<&str, usize> = HashMap::default();
    for &id in nodes {
        let name = graph.name(id);
        let name = name
            .match_indices('/')
            .nth(depth.saturating_sub(1))
            .map_or(name, |(end, _)| &name[..end]);
        let position = *positions.entry(name).or_insert(groups.len());
        if position == groups.len() {
            groups.push(Group { name, last_name: None, nodes: Vec::new() });
        }
        groups[position].nodes.push(id);
    }
    groups
}

fn fitted<'a>(graph: &Graph<'a>, nodes: &[NodeId], above: usize, budget: usize) -> Vec<Group<'a>> {
    let mut depth = above + 1;
    let mut groups = by_scope(graph, nodes, depth);
    while groups.len() < ENOUGH_BOXES && depth < DEEPEST_SCOPE {
        let deeper = by_scope(graph, nodes, depth + 1);
        if deeper.len() > budget {
            break;
        }
        (groups, depth) = (deeper, depth + 1);
    }
    // One box that holds most of the graph shows nothing, so it is opened even if it overflows.
    let is_most = |group: &Group| group.nodes.len() > nodes.len() / 2;
    while let Some(position) = groups.iter().position(is_most).filter(|_| depth < DEEPEST_SCOPE) {
        depth += 1;
        let opened = by_scope(graph, &groups[position].nodes, depth);
        groups.splice(position..=position, opened);
    }
    if groups.len() <= budget {
        return groups;
    }
    let positions = positions(graph, nodes);
    groups.sort_by_key(|group| group.nodes.last().map(|id| positions[id.index()]));
    runs(graph, groups, budget / 2)
}

/// Joins consecutive groups into about `count` runs, parted where the fewest tensors cross.
fn runs<'a>(graph: &Graph<'a>, groups: Vec<Group<'a>>, count: usize) -> Vec<Group<'a>> {
    let crossing = crossing(graph, &groups);
    let length = groups.len().div_ceil(count.max(1));
    let (total, mut groups) = (groups.len(), groups.into_iter());
    let (mut runs, mut start) = (Vec::new(), 0);
    while let Some(mut run) = groups.next() {
        let ends = (start + length).min(total)..=(start + 2 * length).min(total);
        let end = ends.min_by_key(|&end| crossing[end]).unwrap_or(total);
        for part in groups.by_ref().take(end - start - 1) {
            run.last_name = Some(part.name);
            run.nodes.extend(part.nodes);
        }
        runs.push(run);
        start = end;
    }
    runs
}

/// For each gap between groups, how many nodes before it are read after it, or the reverse.
fn crossing(graph: &Graph, groups: &[Group]) -> Vec<i64> {
    let mut group_of = vec![None; graph.len()];
    for (position, group) in groups.iter().enumerate() {
        group.nodes.iter().for_each(|id| group_of[id.index()] = Some(position));
    }
    let mut changes = vec![0; groups.len() + 1];
    for (position, group) in groups.iter().enumerate() {
        for &id in &group.nodes {
            let readers =
                graph.consumers(id).iter().filter_map(|consumer| group_of[consumer.node.index()]);
            let (first, last) = readers
                .fold((position, position), |(first, last), at| (first.min(at), last.max(at)));
            changes[first + 1] += 1;
            changes[last + 1] -= 1;
        }
    }
    let sums = changes.into_iter().scan(0, |sum, change| {
        *sum += change;
        Some(*sum)
    });
    sums.collect()
}
