//! What goes into a graph, what comes out and what is in it.
//!
//! ```
//! use graphdef_analysis::summary::Summary;
//! use graphdef_graph::Graph;
//! use graphdef_io::Model;
//!
//! let model = Model::from_bytes("
//!     node { name: 'x' op: 'Placeholder' attr { key: 'dtype' value { type: DT_FLOAT } } }
//!     node { name: 'head/y' op: 'Neg' input: 'x' attr { key: 'T' value { type: DT_FLOAT } } }")?;
//! let selection = model.select(None)?;
//! let graph = Graph::new(selection.graph);
//! let x = graph.find("x").unwrap().output(0);
//! let summary = Summary::new(&graph, selection.meta_graph, vec![(x, "2,3".parse()?)]);
//!
//! let output = summary.outputs(false)[0];
//! assert_eq!(graph.name(output.tensor.node), "head/y");
//! assert_eq!(output.shape.to_string(), "[2,3]");
//! assert_eq!((summary.counts.nodes, summary.cost().flops), (2, 6));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod converters;
mod ports;
mod scopes;

use graphdef_graph::{Census, Flow, Graph, Interface, NodeId, Tensor, is_loop_op};
use graphdef_infer::{Cost, Inference, Options, infer};
use graphdef_ops::{is_branching, is_constant, is_variable, is_while};
use graphdef_proto::{MetaGraphView, Shape};

pub use self::converters::{Converter, Ends, Unconvertible};
pub use self::ports::Port;
pub use self::scopes::Scope;

/// The facts about one graph. Those that not every reader needs are methods.
pub struct Summary<'g, 'a> {
    /// The graph that it is about.
    pub graph: &'g Graph<'a>,
    /// What holds the graph, if anything does.
    pub meta_graph: Option<MetaGraphView<'a>>,
    /// The tensors that were given a shape.
    pub reshaped: Vec<Tensor>,
    /// The type, shape and cost of everything, under those shapes.
    pub inference: Inference,
    /// The signatures, and the ends of the graph.
    pub interface: Interface,
    /// Ops, devices and weights.
    pub census: Census<'a>,
    /// Nodes, loops and the like.
    pub counts: Counts,
    /// Each input that names no node, with the node that has it.
    pub invalid_inputs: Vec<(NodeId, &'a str)>,
}

/// How many there are of each kind of thing. Unless it says otherwise, a count is of the top level.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Counts {
    /// Nodes of any op.
    pub nodes: usize,
    /// The functions of the library.
    pub functions: usize,
    /// In the bodies of all functions.
    pub function_nodes: usize,
    /// Const nodes.
    pub constants: usize,
    /// Nodes that declare a variable.
    pub variables: usize,
    /// Identity nodes.
    pub identities: usize,
    /// Inputs that begin with `^`.
    pub control_edges: usize,
    /// In functions too.
    pub loops: usize,
    /// In functions too.
    pub conditionals: usize,
}

impl<'g, 'a> Summary<'g, 'a> {
    /// Shapes and costs are inferred as if the tensors of `input_shapes` had those shapes.
    pub fn new(
        graph: &'g Graph<'a>,
        meta_graph: Option<MetaGraphView<'a>>,
        input_shapes: Vec<(Tensor, Shape)>,
    ) -> Self {
        let reshaped = input_shapes.iter().map(|&(tensor, _)| tensor).collect();
        let infer_shapes = || infer(graph, &Options { input_shapes, ..Options::default() });
        let count = || {
            let census = Census::of(graph);
            (Interface::of(graph, meta_graph), Counts::of(graph, &census), census)
        };
        let (inference, (interface, counts, census)) = graph.join(infer_shapes, count);
        let invalid_inputs = graph.dangling_inputs().collect();
        Summary {
            graph,
            meta_graph,
            reshaped,
            inference,
            interface,
            census,
            counts,
            invalid_inputs,
        }
    }

    /// The cost of running each node once.
    pub fn cost(&self) -> Cost {
        self.inference.total_cost()
    }
}

impl Counts {
    fn of(graph: &Graph, census: &Census) -> Counts {
        let branching = census.ops_in_functions.iter().filter(|(op, _)| is_branching(op));
        // Most graphs need no second look at their functions.
        let in_functions =
            |test: fn(&str) -> bool| census.ops_in_functions.keys().any(|op| test(op));

        let switching = in_functions(|op| Flow::of(op) == Flow::Switch).then(|| graph.bodies());
        let in_bodies = switching.into_iter().flatten().map(|body| count_conditionals(&body));
        Counts {
            nodes: graph.len(),
            functions: graph.library().functions().len(),
            function_nodes: census.ops_in_functions.values().sum(),
            constants: census.count(is_constant),
            variables: census.count(is_variable),
            identities: census.count(|op| op == "Identity"),
            control_edges: census.control_edges,
            loops: match in_functions(is_loop_op) {
                true => graph.loops().len(),
                false => graph.frames().ids().len() + census.count(is_while),
            },
            conditionals: count_conditionals(graph)
                + in_bodies.sum::<usize>()
                + branching.map(|(_, count)| count).sum::<usize>(),
        }
    }
}

/// Those of version 1 and, at the top level, those of version 2.
fn count_conditionals(graph: &Graph) -> usize {
    let groups = graph.conditionals(|id| graph.function().is_none() || !is_branching(graph.op(id)));
    groups.iter().map(|group| group.conditionals).sum()
}
