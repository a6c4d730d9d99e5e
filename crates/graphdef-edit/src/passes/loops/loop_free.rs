//! Finds the largest part of a model that a converter without loops can take.

use std::collections::BTreeSet;

use graphdef_analysis::model::own_parameters;
use graphdef_analysis::{Branches, Endpoint, Feedable, Needs, Run};
use graphdef_graph::{Graph, Interface, NodeId, NodeSet, Origins, Tensor, holds_loop};
use graphdef_infer::{Inference, Options, infer};
use graphdef_ops::{Passing, is_placeholder};

use super::members;

/// The arguments of a cut that leaves out every loop.
#[derive(Debug)]
pub struct LoopFreePart {
    /// The tensors that become inputs.
    pub from: Vec<Tensor>,
    /// The outputs.
    pub to: Vec<Tensor>,
    /// How many of the graph's nodes it has.
    pub nodes: usize,
    /// The elements of its variables and weight constants.
    pub parameters: u128,
}

/// Stages that are tried, largest first. One may lie in a conditional and allow no cut.
const TRIED_STAGES: usize = 4;

/// The loops split what the outputs need into stages: before any loop, after one, and so on. This
/// is the stage with the most parameters and then the most nodes, if the outputs need a loop at all.
pub fn largest_loop_free_part(graph: &Graph, interface: &Interface) -> Option<LoopFreePart> {
    let needed = graph.upstream(interface.results.iter().map(|tensor| tensor.node));
    let mut barred = members(graph, None);
    barred.grow(callers_of_loops(graph), |_| []);
    if !barred.iter().any(|id| needed.contains(id)) {
        let whole = LoopFreePart {
            from: Vec::new(),
            to: interface.results.clone(),
            nodes: needed.iter().count(),
            parameters: parameters_behind(graph, &interface.results, &needed),
        };
        return Some(whole).filter(|part| part.nodes > 0);
    }
    let stages = Stages::new(graph, interface, needed, barred);
    let parts = stages
        .largest_first()
        .into_iter()
        .take(TRIED_STAGES)
        .filter_map(|stage| stages.part(stage));
    let size = |part: &LoopFreePart| (part.parameters, part.nodes);
    parts.reduce(|best, part| if size(&part) > size(&best) { part } else { best })
}

/// Those that `results` are computed from, within `part`. A weight that is only waited for is none.
fn parameters_behind(graph: &Graph, results: &[Tensor], part: &NodeSet) -> u128 {
    let (mut origins, mut nodes) = (Origins::new(Passing::Unchanged), NodeSet::empty(graph));
    let roots = Vec::from_iter(results.iter().map(|&result| origins.of(graph, result).node));
    nodes.grow(roots, |id| {
        let sources = graph.data_inputs(id).flatten().map(|input| origins.of(graph, input).node);
        Vec::from_iter(sources.filter(|&source| part.contains(source)))
    });
    nodes.iter().fold(0, |sum, id| own_parameters(graph, id).saturating_add(sum))
}

struct Stages<'s, 'a> {
    graph: &'s Graph<'a>,
    interface: &'s Interface,
    inference: Inference,
    feedable: Feedable,
    needed: NodeSet,
    /// The loops, and the nodes that touch their arrays.
    barred: NodeSet,
    /// What follows an input or a loop.
    varying: NodeSet,
    /// For each needed node, how many loops lie before it.
    of_node: Vec<usize>,
}

impl<'s, 'a> Stages<'s, 'a> {
    fn new(
        graph: &'s Graph<'a>,
        interface: &'s Interface,
        needed: NodeSet,
        mut barred: NodeSet,
    ) -> Self {
        let (inference, feedable) = (infer(graph, &Options::default()), Feedable::new(graph));
        let touches_array = |&id: &NodeId| {
            let mut tensors = graph.data_inputs(id).flatten().chain([id.output(0)]);
            tensors.any(|tensor| feedable.is_array(graph, &inference, tensor))
        };
        barred.grow(graph.ids().filter(touches_array), |_| []);
        let mut of_node = vec![0; graph.len()];
        for &id in graph.order().nodes().iter().filter(|&&id| needed.contains(id)) {
            let leaves_loop = |source| barred.contains(source) && !barred.contains(id);
            let after = |source: NodeId| of_node[source.index()] + usize::from(leaves_loop(source));
            of_node[id.index()] = graph.sources(id).map(after).max().unwrap_or(0);
        }
        let fed = interface.inputs.iter().map(|input| input.tensor.node);
        let varying = graph.downstream(fed.chain(barred.iter()));
        Stages { graph, interface, inference, feedable, needed, barred, varying, of_node }
    }

    fn largest_first(&self) -> Vec<usize> {
        let mut origins = Origins::new(Passing::Converted);
        let mut sizes = vec![(0u128, 0usize); self.of_node.iter().max().map_or(1, |last| last + 1)];
        for id in self
            .needed
            .iter()
            .filter(|&id| !self.barred.contains(id) && !self.graph.edges(id).is_empty())
        {
            let (parameters, nodes) = &mut sizes[self.of_node[id.index()]];
            *nodes += 1;
            for input in self.graph.data_inputs(id).flatten().filter(|_| self.varying.contains(id))
            {
                let weight = own_parameters(self.graph, origins.of(self.graph, input).node);
                *parameters = parameters.saturating_add(weight);
            }
        }
        let mut ranked: Vec<usize> = (0..sizes.len()).collect();
        ranked.sort_by_key(|&stage| std::cmp::Reverse(sizes[stage]));
        ranked
    }

    fn is_plain(&self, tensor: Tensor) -> bool {
        self.feedable.obstacle_of_kind(self.graph, &self.inference, tensor).is_none()
    }

    /// What later stages and the caller take from a stage.
    fn results(&self, stage: usize) -> BTreeSet<Tensor> {
        let is_member = |id: NodeId| {
            self.needed.contains(id)
                && !self.barred.contains(id)
                && self.of_node[id.index()] == stage
        };
        let is_result = |tensor: &Tensor| {
            is_member(tensor.node)
                && (self.interface.inputs.is_empty() || self.varying.contains(tensor.node))
                && self.is_plain(*tensor)
                && !is_placeholder(
                    self.graph.op(self.graph.origin(*tensor, Passing::Unchanged).node),
                )
                && self.inference.tensor(*tensor).value.is_none()
        };
        let others = self.needed.iter().filter(|&id| !is_member(id));
        let taken = others.flat_map(|id| self.graph.data_inputs(id).flatten());
        taken.chain(self.interface.results.iter().copied()).filter(is_result).collect()
    }

    /// `None` if no cut gives the stage alone.
    fn part(&self, stage: usize) -> Option<LoopFreePart> {
        let (graph, to) = (self.graph, self.results(stage));
        let mut read = NodeSet::empty(graph);
        read.grow(to.iter().map(|tensor| tensor.node), |id| {
            let sources = graph.data_inputs(id).flatten().map(|input| input.node);
            sources.filter(|&it| !self.barred.contains(it))
        });
        let inputs = read.iter().flat_map(|id| graph.data_inputs(id).flatten());
        let from = BTreeSet::from_iter(inputs.filter(|input| self.barred.contains(input.node)));
        let from = Vec::from_iter(from);
        // A cut drops a control edge that only waits for a loop, as the end of an opened call does.
        let ends = Vec::from_iter(to.iter().copied().map(Endpoint::Tensor));
        let kept = Needs::of(graph, &from, &ends, Run::Cut).nodes;
        let is_clean = !kept.iter().any(|id| self.barred.contains(id))
            && from.iter().all(|&tensor| self.is_plain(tensor))
            && Branches::merge_forced_by(graph, &from, &kept).is_none();
        (is_clean && !to.is_empty()).then(|| LoopFreePart {
            from,
            nodes: kept.iter().count(),
            parameters: parameters_behind(graph, &Vec::from_iter(to.clone()), &kept),
            to: Vec::from_iter(to),
        })
    }
}

/// The top-level nodes that run a function with a loop in it, however indirectly.
fn callers_of_loops(graph: &Graph) -> Vec<NodeId> {
    let library = graph.library();
    let has_loop = library.referring_to(holds_loop);
    graph
        .ids()
        .filter(|&id| library.callees(graph.node(id)).into_iter().any(|callee| has_loop[callee]))
        .collect()
}
