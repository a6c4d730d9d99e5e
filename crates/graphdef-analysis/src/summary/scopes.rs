//! Where in its name scopes a graph's size and cost lie.

use foldhash::HashMap;
use graphdef_graph::{Graph, NodeId, PerKind, Weight};
use graphdef_infer::Cost;
use graphdef_ops::{is_constant, is_variable};

use super::Summary;

/// The nodes whose names begin alike.
#[derive(Debug, Default)]
pub struct Scope<'a> {
    /// Empty for the nodes that are in no scope.
    pub name: &'a str,
    /// How many nodes are in it.
    pub nodes: usize,
    /// Of its constants and variables.
    pub weight: Weight,
    /// What the nodes take up in the binary file.
    pub file_bytes: u64,
    /// The cost of running each of them once.
    pub cost: Cost,
}

impl<'a> Summary<'_, 'a> {
    /// The scopes in `scope`, if it holds most of the graph. One around the whole model, such as
    /// `import/`, says nothing by itself.
    pub fn scopes_in_dominant(&self, scope: &Scope) -> Vec<Scope<'a>> {
        if scope.name.is_empty() || scope.nodes * 10 <= self.graph.len() * 8 {
            return Vec::new();
        }
        let mut inner = self.scopes(&format!("{}/", scope.name));
        inner.retain(|scope| !scope.name.ends_with('/'));
        inner
    }

    /// The scopes just below `parent`, which is empty or ends in a slash; the largest first.
    pub fn scopes(&self, parent: &str) -> Vec<Scope<'a>> {
        let graph = self.graph;
        let holds_weights: Vec<bool> =
            graph.op_names().iter().map(|op| is_constant(op) || is_variable(op)).collect();
        let chunks = graph.map_chunks(|ids| {
            // Neighbours mostly share their scope, so each run of them is added up first.
            let (mut runs, mut weights) = (Vec::<Scope>::new(), PerKind::new(graph));
            for id in ids.filter(|&id| graph.name(id).starts_with(parent)) {
                let (node, name) = (graph.node(id), scope_below(graph, id, parent));
                let weight = match holds_weights[graph.op_id(id).index()] {
                    true => weights.get(id, || Weight::of(node, graph.op(id))),
                    false => Weight::default(),
                };
                let (file_bytes, cost) = (node.bytes().len() as u64, self.inference.cost(id));
                let scope = Scope { name, nodes: 1, weight, file_bytes, cost };
                match runs.last_mut() {
                    Some(run) if run.name == name => run.add(scope),
                    _ => runs.push(scope),
                }
            }
            by_name(runs)
        });
        let mut scopes = by_name(chunks.into_iter().flatten());
        scopes.sort_unstable_by_key(|scope| {
            (std::cmp::Reverse(scope.weight.bytes.max(scope.file_bytes.into())), scope.name)
        });
        scopes
    }
}

/// A variable `w` belongs with its `w/read` and `w/Assign`.
#[inline]
fn scope_below<'a>(graph: &Graph<'a>, id: NodeId, parent: &str) -> &'a str {
    let name = graph.name(id);
    match name.as_bytes()[parent.len()..].iter().position(|&byte| byte == b'/') {
        Some(slash) => &name[..parent.len() + slash],
        None if is_variable(graph.op(id)) => name,
        None => &name[..parent.len()],
    }
}

/// Adds up the parts that have one name.
fn by_name<'a>(parts: impl IntoIterator<Item = Scope<'a>>) -> Vec<Scope<'a>> {
    let mut scopes: HashMap<&str, Scope> = HashMap::default();
    parts.into_iter().for_each(|part| scopes.entry(part.name).or_default().add(part));
    scopes.into_values().collect()
}

impl<'a> Scope<'a> {
    fn add(&mut self, other: Scope<'a>) {
        self.name = other.name;
        self.nodes += other.nodes;
        self.weight += other.weight;
        self.file_bytes += other.file_bytes;
        self.cost = self.cost + other.cost;
    }
}
