//! Which branch of a version 1 conditional each tensor is in.

use foldhash::HashSet;
use graphdef_graph::{Edge, Flow, Graph, NodeId, NodeSet, Tensor};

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

/// The branch that holds each node and tensor of a graph.
#[derive(Debug)]
pub struct Branches {
    placements: Vec<Placement>,
    /// What is fed has a value whichever branch is taken.
    fed: HashSet<Tensor>,
    fed_nodes: NodeSet,
}

impl Branches {
    /// Finds the version 1 branch that each node is in.
    pub fn of(graph: &Graph) -> Branches {
        Branches::with_feeds(graph, &[])
    }

    /// One of `feeds` that is in a branch, and the Merge among `kept` that ends that branch, if the
    /// Merge would then get a value from it even when the branch is not taken.
    pub fn merge_forced_by(
        graph: &Graph,
        feeds: &[Tensor],
        kept: &NodeSet,
    ) -> Option<(Tensor, NodeId)> {
        let mut merges = graph.nodes_with_op(|op| Flow::of(op) == Flow::Merge).peekable();
        merges.peek()?;
        let (before, after) = (Branches::of(graph), Branches::with_feeds(graph, feeds));
        let has_left = |edge: &&Edge| after.locate_edge(**edge).0 < before.locate_edge(**edge).0;
        let ends_a_branch = |id| graph.edges(id).iter().all(|&edge| !graph.is_back_edge(edge, id));
        let (mut edge, merge) = merges
            .filter(|&id| kept.contains(id) && ends_a_branch(id))
            .find_map(|id| Some((*graph.edges(id).iter().find(has_left)?, id)))?;
        // Bounded, since a broken graph may have a cycle.
        for _ in graph.ids() {
            let source = edge.source()?;
            if after.is_fed(edge) {
                let feed = edge.tensor().or(feeds.iter().copied().find(|feed| feed.node == source));
                return Some((feed?, merge));
            }
            edge = *graph.edges(source).iter().find(has_left)?;
        }
        None
    }

    fn with_feeds(graph: &Graph, feeds: &[Tensor]) -> Branches {
        let mut branches = Branches {
            placements: vec![Placement::default(); graph.len()],
            fed: feeds.iter().copied().collect(),
            fed_nodes: NodeSet::of(graph, feeds.iter().map(|feed| feed.node)),
        };
        for &id in graph.order().nodes() {
            let ends_a_loop =
                || graph.predicate(id).is_some_and(|by| graph.flow(by.node) == Flow::LoopCond);
            let (depth, branch) = match graph.flow(id) {
                Flow::Merge => branches.after_merge(graph, id),
                _ => branches.deepest_input(graph, id),
            };
            let opens_branches = graph.flow(id) == Flow::Switch && !ends_a_loop();
            branches.placements[id.index()] = Placement { branch, depth, opens_branches };
        }
        branches
    }

    /// The innermost branch that must be taken for the tensor to have a value, as an output of a
    /// Switch that leads into it.
    pub fn of_tensor(&self, tensor: Tensor) -> Option<Tensor> {
        self.locate(tensor).1
    }

    /// Whether the node runs only if some branch is taken. A Switch runs for both of its own.
    pub fn holds(&self, id: NodeId) -> bool {
        self.placements[id.index()].depth > 0
    }

    fn is_fed(&self, edge: Edge) -> bool {
        edge.source().is_some_and(|source| self.fed_nodes.contains(source))
            && edge.tensor().is_none_or(|tensor| self.fed.contains(&tensor))
    }

    fn locate_edge(&self, edge: Edge) -> (u32, Branch) {
        match (edge.tensor(), edge.source()) {
            _ if self.is_fed(edge) => (0, None),
            (Some(tensor), _) => self.locate(tensor),
            (None, source) => source.map_or((0, None), |source| self.of_node(source)),
        }
    }

    fn locate(&self, tensor: Tensor) -> (u32, Branch) {
        match self.placements[tensor.node.index()] {
            Placement { depth, opens_branches: true, .. } => (depth + 1, Some(tensor)),
            Placement { depth, branch, .. } => (depth, branch),
        }
    }

    fn of_node(&self, id: NodeId) -> (u32, Branch) {
        (self.placements[id.index()].depth, self.placements[id.index()].branch)
    }

    fn deepest_input(&self, graph: &Graph, id: NodeId) -> (u32, Branch) {
        let inputs = graph.edges(id).iter().map(|&edge| self.locate_edge(edge));
        inputs.max().unwrap_or_default()
    }

    /// A Merge has a value if any input has, so it closes the conditional whose branches it joins.
    fn after_merge(&self, graph: &Graph, id: NodeId) -> (u32, Branch) {
        let forward = graph.edges(id).iter().filter(|&&edge| !graph.is_back_edge(edge, id));
        let inputs = forward.filter(|edge| !edge.is_control()).map(|&edge| self.locate_edge(edge));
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
