//! Which nodes make up each layer. Name scopes decide, and in a flat graph the flow of data does.

use foldhash::{HashMap, HashSet};
use graphdef_graph::{Graph, NodeId, NodeSet, Origins, Tensor};
use graphdef_ops::{Passing, is_constant, is_variable, is_while, passing, reads_only_shapes};

use super::Subject;

/// Deeper scopes belong to the layer around them.
const MOST_LEVELS: usize = 16;

/// The scopes that TensorFlow's own helpers open inside a layer.
const HELPERS: [&str; 12] = [
    "batchnorm",
    "moments",
    "Tensordot",
    "einsum",
    "while",
    "cond",
    "embedding_lookup",
    "TensorArrayUnstack",
    "TensorArrayStack",
    "TensorArrayV2Stack",
    "Assert",
    "Gelu",
];

/// Whether the op does the main work of a layer.
pub(super) fn is_main_op(op: &str) -> bool {
    let parts = ["Conv", "MatMul", "Einsum", "LSTM", "RNN", "GRU", "Pool", "Softmax", "Resize"];
    is_while(op) || op == "ResourceGather" || parts.iter().any(|part| op.contains(part))
}

/// Whether a node without a scope begins a layer, after one that began with the op `before`.
fn begins_layer(op: &str, before: &str) -> bool {
    let flattens = op == "Reshape" && (before.contains("Pool") || before.contains("Conv"));
    is_main_op(op) || flattens || matches!(op, "ArgMax" | "TopKV2")
}

pub(super) struct Group<'a> {
    pub name: &'a str,
    /// The nodes that compute on the inputs, in running order.
    pub nodes: Vec<NodeId>,
}

pub(super) struct Grouping<'a> {
    pub groups: Vec<Group<'a>>,
    /// For each node, its group. A weight has that of the first node to use it.
    pub group_of: Vec<Option<u32>>,
    /// The nodes that compute on the inputs.
    pub is_active: Vec<bool>,
    origins: Origins,
}

impl<'a> Grouping<'a> {
    pub fn of(graph: &Graph<'a>, subject: &Subject, weights: &[(NodeId, u128)]) -> Self {
        let runs = |id: &NodeId| subject.nodes.contains(*id) && !subject.is_fed(*id);
        let order = Vec::from_iter(graph.order().nodes().iter().copied().filter(runs));
        let mut grouping = Grouping {
            groups: Vec::new(),
            group_of: vec![None; graph.len()],
            is_active: vec![false; graph.len()],
            origins: Origins::new(Passing::Unchanged),
        };
        let holders = NodeSet::of(graph, weights.iter().map(|it| it.0));
        grouping.mark_active(graph, subject, &order, &holders);
        let users = grouping.find_users(graph, subject, &order);
        let active =
            Vec::from_iter(order.iter().copied().filter(|it| grouping.is_active[it.index()]));
        let mut last = ("", "");
        let mut scoped = Vec::from_iter(active.iter().map(|&id| {
            let scope = scope_of(graph, id);
            if scope != last.0 {
                last = (scope, without_helpers(scope));
            }
            (id, last.1)
        }));
        let weighted = weights.iter().filter_map(|(id, _)| users[id.index()]);
        let containers = containers(graph, &scoped, weighted);
        // The last op of a helper such as `clip_by_value` has the name of the helper's scope.
        let scopes: HashSet<&str> = scoped.iter().map(|it| it.1).collect();
        for (id, scope) in &mut scoped {
            *scope = scopes.get(graph.name(*id)).copied().unwrap_or(scope);
        }
        grouping.assign(graph, subject, &scoped, &containers);
        for &id in &order {
            let user = users[id.index()];
            grouping.group_of[id.index()] = user.and_then(|it| grouping.group_of[it.index()]);
        }
        grouping
    }

    /// Where a tensor comes from, before identities but not before an input.
    pub fn origin(&mut self, graph: &Graph, subject: &Subject, tensor: Tensor) -> Tensor {
        if passing(graph.op(tensor.node)) != Some(Passing::Unchanged) || subject.is_fed(tensor.node)
        {
            return tensor;
        }
        let origin = self.origins.of(graph, tensor);
        if subject.nodes.contains(origin.node) {
            return origin;
        }
        let step = |it: &Tensor| graph.passed_input(*it, Passing::Unchanged);
        let mut chain = std::iter::successors(Some(tensor), step).take(graph.len());
        chain.find(|it| subject.is_fed(it.node)).unwrap_or(origin)
    }

    /// What is computed from shapes alone, such as a blank state, serves a layer and is none.
    fn mark_active(
        &mut self,
        graph: &Graph,
        subject: &Subject,
        order: &[NodeId],
        holders: &NodeSet,
    ) {
        let results = subject.outputs.iter().map(|it| self.origin(graph, subject, it.tensor).node);
        let results = NodeSet::of(graph, Vec::from_iter(results));
        for &id in order {
            let op = graph.op(id);
            if op == "NoOp" || passing(op) == Some(Passing::Unchanged) || is_constant(op) {
                continue;
            }
            let is_in_loop = is_while(op) || graph.frames().of_node(id).is_some();
            let computes = !is_variable(op) && passing(op).is_none();
            let stands_alone = computes && (subject.inputs.is_empty() || results.contains(id));
            let is_table = |it: Tensor| holders.contains(graph.origin(it, Passing::Converted).node);
            let is_embedding =
                op.contains("Gather") && graph.data_input(id, 0).is_some_and(is_table);
            let reads_data = |input| {
                let source = self.origin(graph, subject, input).node;
                subject.is_fed(source) || self.is_active[source.index()]
            };
            self.is_active[id.index()] = is_in_loop
                || stands_alone
                || is_embedding
                || op.starts_with("Random")
                || (!reads_only_shapes(op) && graph.data_inputs(id).flatten().any(reads_data));
        }
    }

    /// For each node, the first active one that it serves.
    fn find_users(
        &mut self,
        graph: &Graph,
        subject: &Subject,
        order: &[NodeId],
    ) -> Vec<Option<NodeId>> {
        let mut users = vec![None; graph.len()];
        for &id in order.iter().rev() {
            if self.is_active[id.index()] {
                users[id.index()] = Some(id);
            }
            let Some(user) = users[id.index()] else { continue };
            for input in graph.data_inputs(id).flatten() {
                let source = self.origin(graph, subject, input).node;
                if !self.is_active[source.index()] {
                    users[source.index()] = Some(user);
                }
            }
        }
        users
    }

    fn assign(
        &mut self,
        graph: &Graph<'a>,
        subject: &Subject,
        active: &[(NodeId, &'a str)],
        containers: &HashSet<&str>,
    ) {
        let mut by_scope: HashMap<&str, u32> = HashMap::default();
        // For each group of nodes that lie directly in a container, that container.
        let mut loose: HashMap<u32, &str> = HashMap::default();
        for &(id, scope) in active {
            let new = self.groups.len() as u32;
            let layer = prefixes(scope).find(|prefix| !containers.contains(prefix));
            let group = match layer {
                Some(layer) => *by_scope.entry(layer).or_insert(new),
                None => {
                    let only = self.only_source(graph, subject, id);
                    let joined = only.filter(|group| loose.get(group) == Some(&scope));
                    let continues = |&group: &u32| {
                        let first = self.groups[group as usize].nodes[0];
                        !begins_layer(graph.op(id), graph.op(first))
                    };
                    let group = joined.filter(continues).unwrap_or(new);
                    loose.insert(group, scope);
                    group
                }
            };
            if group == new {
                self.groups
                    .push(Group { name: layer.unwrap_or(graph.name(id)), nodes: Vec::new() });
            }
            self.groups[group as usize].nodes.push(id);
            self.group_of[id.index()] = Some(group);
        }
    }

    /// The one group that a node reads from. Inputs of the model do not count.
    fn only_source(&mut self, graph: &Graph, subject: &Subject, id: NodeId) -> Option<u32> {
        let mut groups = graph.data_inputs(id).flatten().filter_map(|input| {
            let source = self.origin(graph, subject, input).node;
            self.group_of[source.index()]
        });
        let first = groups.next()?;
        groups.all(|other| other == first).then_some(first)
    }
}

/// `a`, `a/b` and `a/b/c` for `a/b/c`.
fn prefixes(scope: &str) -> impl Iterator<Item = &str> {
    let slashes = scope.bytes().enumerate().filter(|&(_, byte)| byte == b'/');
    let ends = slashes.map(|(slash, _)| slash).chain([scope.len()]);
    ends.filter(|&end| end > 0).map(|end| &scope[..end])
}

fn parent(name: &str) -> &str {
    &name[..name.bytes().rposition(|byte| byte == b'/').unwrap_or(0)]
}

fn leaf(name: &str) -> &str {
    &name[name.bytes().rposition(|byte| byte == b'/').map_or(0, |slash| slash + 1)..]
}

/// All of a version 1 loop has the scope of the loop.
fn scope_of<'a>(graph: &Graph<'a>, id: NodeId) -> &'a str {
    let frames = graph.frames();
    let head = frames.of_node(id).and_then(|frame| frames[frames[frame].outermost].loop_cond);
    parent(graph.name(head.unwrap_or(id)))
}

fn without_helpers(scope: &str) -> &str {
    let is_helper = |prefix: &str| {
        HELPERS
            .contains(&leaf(prefix).trim_end_matches(|it: char| it.is_ascii_digit() || it == '_'))
    };
    let mut levels = prefixes(scope).enumerate().skip(1);
    let inner = levels.find(|&(level, prefix)| level >= MOST_LEVELS || is_helper(prefix));
    inner.map_or(scope, |(_, prefix)| parent(prefix))
}

/// The scopes that hold layers and are none themselves: those with weights in several inner scopes
/// or at several main ops, the scopes around these, and those with weights but no nodes of their own.
fn containers<'a>(
    graph: &Graph<'a>,
    active: &[(NodeId, &'a str)],
    weighted: impl Iterator<Item = NodeId>,
) -> HashSet<&'a str> {
    const MOST_CONVOLUTIONS: usize = 3;
    let weighted = NodeSet::of(graph, weighted);
    let weighted = Vec::from_iter(active.iter().filter(|it| weighted.contains(it.0)));
    let with_nodes: HashSet<&str> = active.iter().map(|&(_, scope)| scope).collect();
    let with_weights: HashSet<&str> = weighted.iter().flat_map(|it| prefixes(it.1)).collect();
    let mut inner: HashMap<&str, Vec<&str>> = HashMap::default();
    with_weights.iter().for_each(|scope| inner.entry(parent(scope)).or_default().push(leaf(scope)));
    let mut convolutions: HashMap<&str, usize> = HashMap::default();
    for (_, scope) in weighted.iter().filter(|it| graph.op(it.0).contains("Conv")) {
        *convolutions.entry(scope).or_default() += 1;
    }
    let is_compound = |scope: &str| inner.get(scope).is_some_and(|parts| are_one_layer(parts));
    let crowded = inner.iter().filter(|(scope, parts)| parts.len() > 1 && !is_compound(scope));
    let crowded = crowded.map(|(&scope, _)| scope);
    let deep = convolutions.into_iter().filter(|it| it.1 > MOST_CONVOLUTIONS).map(|it| it.0);
    // One scope around all the weights is the model's, if they are those of several products.
    let products = weighted.iter().filter(|it| is_main_op(graph.op(it.0)));
    let mut products = products.filter(|it| graph.frames().of_node(it.0).is_none());
    let whole = inner.get("").filter(|roots| roots.len() == 1 && products.nth(1).is_some());
    let whole = whole
        .map(|roots| roots[0])
        .filter(|root| !is_compound(root) && weighted.iter().all(|it| !it.1.is_empty()));
    let is_hollow = |scope: &&str| {
        !with_nodes.contains(scope)
            && !is_compound(scope)
            && (with_weights.contains(scope) || !scope.contains('/'))
    };
    let hollow = with_nodes.iter().flat_map(|scope| prefixes(scope)).filter(is_hollow);
    crowded.chain(deep).chain(whole).flat_map(prefixes).chain(hollow).collect()
}

/// Whether the scopes are the projections of attention, or the two directions of an RNN.
fn are_one_layer(parts: &[&str]) -> bool {
    let has =
        |starts: &[&str]| starts.iter().all(|it| parts.iter().any(|part| part.starts_with(it)));
    match parts.len() {
        2 => has(&["forward", "backward"]) || has(&["fw", "bw"]),
        3 | 4 => has(&["query", "key", "value"]),
        _ => false,
    }
}
