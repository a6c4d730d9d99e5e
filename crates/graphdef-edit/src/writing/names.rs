//! Names for new nodes.

use foldhash::{HashMap, HashSet};
use graphdef_graph::{Graph, Tensor};

/// Hands out names that no node of a graph has.
pub(crate) struct FreshNames<'g, 'a> {
    graph: &'g Graph<'a>,
    taken: HashSet<String>,
    /// The last suffix tried for each wanted name, so that many requests stay linear.
    suffixes: HashMap<String, usize>,
    scopes: Option<HashSet<&'a str>>,
}

impl<'g, 'a> FreshNames<'g, 'a> {
    pub fn new(graph: &'g Graph<'a>) -> Self {
        FreshNames { graph, taken: HashSet::default(), suffixes: HashMap::default(), scopes: None }
    }

    /// `wanted`, or else `wanted_1`, `wanted_2` and so on, as TensorFlow does.
    pub fn fresh(&mut self, wanted: &str) -> String {
        let suffix = self.suffixes.entry(wanted.to_owned()).or_default();
        let mut name = wanted.to_owned();
        while self.graph.find(&name).is_some() || !self.taken.insert(name.clone()) {
            *suffix += 1;
            name = format!("{wanted}_{suffix}");
        }
        name
    }

    /// A name that is also free as a scope for an inlined function.
    pub fn fresh_scope(&mut self, wanted: &str) -> String {
        let graph = self.graph;
        let scopes = self.scopes.get_or_insert_with(|| {
            let names = graph.ids().map(|id| graph.name(id));
            names.flat_map(|name| name.match_indices('/').map(|(end, _)| &name[..end])).collect()
        });
        let mut candidates =
            (0..).map(
                |suffix| if suffix == 0 { wanted.to_owned() } else { format!("{wanted}_{suffix}") },
            );
        let free = candidates.find(|scope| !scopes.contains(scope.as_str()));
        self.fresh(&free.unwrap_or_default())
    }

    /// For a placeholder that stands for `tensor` and cannot have its node's name.
    pub fn for_port(&mut self, tensor: Tensor) -> String {
        self.fresh(&format!("{}/output_{}", self.graph.name(tensor.node), tensor.port))
    }
}
