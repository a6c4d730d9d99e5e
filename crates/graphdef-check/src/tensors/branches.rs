//! Which branch of a version 1 conditional each tensor is in.

use graphdef_graph::{Flow, Graph, NodeId, Tensor};

/// A branch is known by an output of a Switch that leads into it.
type Branch = Option<Tensor>;

#[derive(Clone, Copy, Debug, Default)]
struct Placement {
    /// The innermost branch that the node runs in.
    branch: Branch,
    /// How many branches hold it.
    depth: u32,
    /// Whether its outputs each open a branch.
    opens_branches: bool,
}

#[derive(Debug)]
pub(super) struct Branches(Vec<Placement>);

impl Branches {
    pub fn of(graph: &Graph) -> Branches {
        let mut branches = Branches(vec![Placement::default(); graph.len()]);
        for &id in graph.order().nodes() {
            let steers_a_loop =
                || graph.predicate(id).is_some_and(|by| graph.flow(by.node) == Flow::LoopCond);
            let (depth, branch) = match graph.flow(id) {
                Flow::Merge => branches.after_merge(graph, id),
                _ => branches.deepest_input(graph, id),
            };
            let opens_branches = graph.flow(id) == Flow::Switch && !steers_a_loop();
            branches.0[id.index()] = Placement { branch, depth, opens_branches };
        }
        branches
    }

    /// The innermost branch that must be taken for the tensor to have a value.
    pub fn of_tensor(&self, tensor: Tensor) -> Branch {
        self.locate(tensor).1
    }

    fn locate(&self, tensor: Tensor) -> (u32, Branch) {
        match self.0[tensor.node.index()] {
            Placement { depth, opens_branches: true, .. } => (depth + 1, Some(tensor)),
            Placement { depth, branch, .. } => (depth, branch),
        }
    }

    fn of_node(&self, id: NodeId) -> (u32, Branch) {
        (self.0[id.index()].depth, self.0[id.index()].branch)
    }

    fn deepest_input(&self, graph: &Graph, id: NodeId) -> (u32, Branch) {
        let inputs = graph.edges(id).iter().filter_map(|edge| match edge.tensor() {
            Some(tensor) => Some(self.locate(tensor)),
            None => edge.source().map(|source| self.of_node(source)),
        });
        inputs.max().unwrap_or_default()
    }

    /// A Merge has a value if any input has, so it closes the conditional whose branches it joins.
    fn after_merge(&self, graph: &Graph, id: NodeId) -> (u32, Branch) {
        let forward = graph.edges(id).iter().filter(|&&edge| !graph.is_back_edge(edge, id));
        let inputs = forward.filter_map(|edge| edge.tensor()).map(|tensor| self.locate(tensor));
        let Some((depth, Some(branch))) = inputs.clone().min() else { return (0, None) };
        let is_same_side = |(other_depth, other): (u32, Branch)| {
            other_depth == depth && other.is_some_and(|other| other.port == branch.port)
        };
        if inputs.clone().all(is_same_side) {
            (depth, Some(branch))
        } else {
            self.of_node(branch.node)
        }
    }
}
