//! All that the summary's reports draw on.

use foldhash::HashMap;
use graphdef_graph::{
    Census, Graph, Input, Interface, NodeId, Role, SignatureTensor, Tensor, Weight,
};
use graphdef_infer::{Cost, Inference, Options, infer};
use graphdef_ops::{is_branching, is_constant, is_variable};
use graphdef_proto::{DataType, MetaGraphView, Shape};

use crate::input::Opened;

pub(super) struct Summary<'s, 'a> {
    pub opened: &'s Opened,
    pub graph: &'s Graph<'a>,
    pub meta_graph: Option<MetaGraphView<'a>>,
    /// The tensors that `--shape` names.
    pub reshaped: Vec<Tensor>,
    pub inference: Inference,
    pub interface: Interface,
    pub census: Census<'a>,
    /// In functions too.
    pub loops: usize,
    pub conditionals: usize,
    pub invalid_inputs: Vec<(NodeId, &'a str)>,
}

/// The nodes whose names begin alike.
#[derive(Default)]
pub(super) struct Scope<'a> {
    /// Empty for the nodes that are in no scope.
    pub name: &'a str,
    pub nodes: usize,
    pub weight: Weight,
    /// What the nodes take up in the binary file.
    pub file_bytes: u64,
    pub cost: Cost,
}

impl<'s, 'a> Summary<'s, 'a> {
    pub fn new(
        opened: &'s Opened,
        graph: &'s Graph<'a>,
        meta_graph: Option<MetaGraphView<'a>>,
        input_shapes: Vec<(Tensor, Shape)>,
    ) -> Self {
        let reshaped = input_shapes.iter().map(|&(tensor, _)| tensor).collect();
        let infer_shapes = || infer(graph, &Options { input_shapes, ..Options::default() });
        let count = || {
            (
                Interface::of(graph, meta_graph),
                Census::of(graph),
                graph.loops().len(),
                count_conditionals(graph),
            )
        };
        let (inference, (interface, census, loops, conditionals)) = graph.join(infer_shapes, count);
        let conditionals = conditionals
            + census
                .ops_in_functions
                .iter()
                .filter(|(op, _)| is_branching(op))
                .map(|(_, count)| count)
                .sum::<usize>();
        Summary {
            opened,
            graph,
            meta_graph,
            reshaped,
            inference,
            interface,
            census,
            loops,
            conditionals,
            invalid_inputs: graph.dangling_inputs().collect(),
        }
    }

    /// All but the saver's own, unless `all` are wanted.
    pub fn inputs(&self, all: bool) -> impl Iterator<Item = &Input> {
        self.interface.inputs.iter().filter(move |input| all || input.only_for != Some(Role::Saver))
    }

    pub fn type_and_shape(&self, tensor: Tensor) -> (DataType, &Shape) {
        let facts = self.inference.tensor(tensor);
        (facts.dtype, &facts.shape)
    }

    /// What the signature declares, unless inference knows more.
    pub fn declared<'e>(&'e self, entry: &'e SignatureTensor) -> (DataType, &'e Shape) {
        let facts = self.inference.input(entry.tensor);
        let known_dims = |shape: &Shape| {
            shape.dims().map(|dims| dims.iter().filter(|dim| dim.size().is_some()).count())
        };
        let shape = if known_dims(&facts.shape) >= known_dims(&entry.shape) {
            &facts.shape
        } else {
            &entry.shape
        };
        (if facts.dtype.is_valid() { facts.dtype } else { entry.dtype }, shape)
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

/// Version 1 conditionals anywhere, and version 2 ones at the top level.
fn count_conditionals(graph: &Graph) -> usize {
    let count = |graph: &Graph, is_top: bool| -> usize {
        graph
            .conditionals(|id| is_top || !is_branching(graph.op(id)))
            .iter()
            .map(|group| group.conditionals)
            .sum()
    };
    let with_switches = graph
        .library()
        .functions()
        .iter()
        .filter(|function| function.nodes().any(|node| node.op() == "Switch"));
    count(graph, true)
        + with_switches
            .map(|&function| count(&Graph::of_function(graph, function), false))
            .sum::<usize>()
}
