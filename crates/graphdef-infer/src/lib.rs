//! The type and shape of every tensor in a graph, the values of small constants, and the cost of
//! each node.
//!
//! Inference works on any graph and goes on after a fault. What it cannot know is unknown, never
//! a guess. `docs/inference.md` says what it knows and how to add a shape rule.
//!
//! ```
//! use graphdef_graph::Graph;
//! use graphdef_infer::{Options, infer};
//! use graphdef_proto::{GraphView, schema};
//!
//! let text = r#"
//!     node { name: "x" op: "Placeholder"
//!            attr { key: "dtype" value { type: DT_FLOAT } }
//!            attr { key: "shape" value { shape { dim { size: -1 } dim { size: 3 } } } } }
//!     node { name: "pair" op: "Pack" input: ["x", "x"]
//!            attr { key: "T" value { type: DT_FLOAT } } attr { key: "N" value { i: 2 } } }"#;
//! let bytes = graphdef_text::parse(text.as_bytes(), &schema::GRAPH_DEF).unwrap();
//! let graph = Graph::new(GraphView::new(&bytes));
//! let inference = infer(&graph, &Options::default());
//! let pair = inference.tensor(graph.find("pair").unwrap().output(0));
//! assert_eq!(format!("{} {}", pair.dtype, pair.shape), "float32 [2,?,3]");
//! ```

#![warn(missing_docs)]

#[macro_use]
mod failure;

mod algebra;
mod annotations;
mod arrays;
mod calls;
mod conflict;
mod context;
mod cost;
mod facts;
mod flops;
mod fold;
mod inference;
mod pass;
mod plan;
mod rules;
mod shared;
mod signature;
mod sweep;
mod value;
mod variables;

use graphdef_graph::{Graph, NodeSet, Tensor};
use graphdef_proto::Shape;

pub use annotations::declared_arguments;
pub use conflict::{Conflict, ConflictKind};
pub use cost::Cost;
pub use facts::{Facts, Handle};
pub use inference::Inference;
pub use value::Value;

use calls::Functions;
use pass::{Pass, Setting};
use sweep::Outcome;

/// How much inference may know.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Mode {
    /// All that holds whenever the graph runs: through loops, branches, lists and queues.
    /// A conflict may lie in a part that never runs, in a graph that TensorFlow accepts.
    #[default]
    Sharp,
    /// What TensorFlow's `import_graph_def` knows. Any conflict makes it fail.
    Import,
}

/// How to infer, and what is known beforehand.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// How much may be known.
    pub mode: Mode,
    /// Shapes that these tensors are to have instead of their own. Where one does more than fill
    /// in unknown dimensions, the shapes that the graph records downstream are ignored.
    pub input_shapes: Vec<(Tensor, Shape)>,
}

/// Infers a graph, or a function body from what the function declares of its arguments.
pub fn infer(graph: &Graph, options: &Options) -> Inference {
    let arguments = graph.function().map(annotations::declared_arguments).unwrap_or_default();
    let sharp = options.mode == Mode::Sharp;
    run(
        graph,
        Setting {
            sharp,
            arguments: &arguments,
            input_shapes: &options.input_shapes,
            ..Setting::default()
        },
    )
}

/// Infers only `nodes` and what they need, with these shapes in place of some tensors' own. Nothing is
/// known of the other nodes, and what they assign to variables does not count.
pub fn infer_part(graph: &Graph, nodes: &NodeSet, input_shapes: &[(Tensor, Shape)]) -> Inference {
    let part = Some(&graph.upstream(nodes.iter()));
    run(graph, Setting { sharp: true, input_shapes, part, ..Setting::default() })
}

/// Infers a function body as a caller sees it. See [`Inference::call_arguments`].
pub fn infer_body(body: &Graph, arguments: &[Facts]) -> Inference {
    let declared = body.function().map(annotations::declared_arguments).unwrap_or_default();
    let passed = if arguments.len() == declared.len() { arguments } else { &declared };
    let (arguments, untraced) = calls::bind(&declared, passed, false);
    run(
        body,
        Setting { sharp: true, arguments: &arguments, untraced: &untraced, ..Setting::default() },
    )
}

/// Infers a graph, or a function body for these `arguments`, from the ops alone. No op checks the
/// shapes that a graph records, so a rewrite must not rest on them. The values of `fed` are unknown.
pub fn infer_from_ops(graph: &Graph, arguments: &[Facts], fed: &[Tensor]) -> Inference {
    let declared = graph.function().map(annotations::declared_arguments).unwrap_or_default();
    let unknown = vec![Facts::default(); declared.len()];
    let passed = if arguments.len() == declared.len() { arguments } else { &unknown };
    let (arguments, _) = calls::bind(&declared, passed, true);
    let input_shapes = &Vec::from_iter(fed.iter().map(|&tensor| (tensor, Shape::UNKNOWN)));
    let arguments = &arguments;
    run(graph, Setting { sharp: true, stale: true, arguments, input_shapes, ..Setting::default() })
}

fn run(graph: &Graph, setting: Setting) -> Inference {
    let mut functions = Functions::new(graph, setting.sharp);
    functions.prepare();
    pass::prepare_for_pass(graph);
    let Outcome { mut inference, found, .. } =
        Pass::new(graph, &plan::plans(graph), setting, &mut functions).run();
    let report = functions.reports.add(graph, found);
    inference.all_conflicts = functions.reports.gather(report);
    inference
}
