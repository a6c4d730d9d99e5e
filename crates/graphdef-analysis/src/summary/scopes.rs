//! Where in its name scopes a graph's size and cost lie.

use foldhash::HashMap;
use graphdef_graph::Weight;
use graphdef_infer::Cost;
use graphdef_ops::{is_constant, is_variable};

use super::Summary;

/// The nodes whose names begin alike.
#[derive(Debug, Default)]
pub struct Scope<'a> {
    /// Empty for the nodes that are in no scope.
    pub name: &'a str,
    pub nodes: usize,
    /// Of its constants and variables.
    pub weight: Weight,
    /// What the nodes take up in the binary file.
    pub file_bytes: u64,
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
            let mut scopes: HashMap<&str, Scope> = HashMap::default();
            for id in ids.filter(|&id| graph.name(id).starts_with(parent)) {
                let (name, node) = (graph.name(id), graph.node(id));
                // A variable `w` belongs with its `w/read` and `w/Assign`.
                let unscoped = if is_variable(graph.op(id)) { name.len() } else { parent.len() };
                let name = &name[..name[parent.len()..]
                    .find('/')
                    .map_or(unscoped, |slash| parent.len() + slash)];
                let weight = if holds_weights[graph.op_id(id).index()] {
                    Weight::of(node, graph.op(id))
                } else {
                    Weight::default()
                };
                scopes.entry(name).or_default().add(Scope {
                    name,
                    nodes: 1,
                    weight,
                    file_bytes: node.bytes().len() as u64,
                    cost: self.inference.cost(id),
                });
            }
            scopes
        });
        let mut scopes: HashMap<&str, Scope> = HashMap::default();
        chunks
            .into_iter()
            .flatten()
            .for_each(|(name, scope)| scopes.entry(name).or_default().add(scope));
        let mut scopes: Vec<Scope> = scopes.into_values().collect();
        scopes.sort_unstable_by_key(|scope| {
            (std::cmp::Reverse(scope.weight.bytes.max(scope.file_bytes.into())), scope.name)
        });
        scopes
    }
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
