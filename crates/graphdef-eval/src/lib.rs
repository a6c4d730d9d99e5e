//! Computes values as TensorFlow does on a CPU: [`compute`] for one node, a [`Session`] for a graph.
//!
//! ```
//! use graphdef_eval::{Limits, Session};
//! use graphdef_graph::Graph;
//! use graphdef_proto::{GraphView, schema::GRAPH_DEF};
//! use graphdef_tensor::Array;
//!
//! let text = "node { name: 'x' op: 'Placeholder' attr { key: 'dtype' value { type: DT_INT32 } } }
//!             node { name: 'y' op: 'Neg' input: 'x' attr { key: 'T' value { type: DT_INT32 } } }";
//! let bytes = graphdef_text::parse(text.as_bytes(), &GRAPH_DEF)?;
//! let graph = Graph::new(GraphView::new(&bytes));
//! let [x, y] = ["x", "y"].map(|name| graph.find(name).unwrap().output(0));
//! let mut session = Session::new(&graph, Limits::default());
//! assert_eq!(session.run(&[(x, Array::scalar(3))], &[y], &[])?, [Array::scalar(-3)]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![warn(missing_docs)]

mod assembly;
mod context;
mod error;
mod kernels;
mod lanes;
mod parallel;
mod predicate;
mod session;
mod stateful;
mod vocabulary;
mod walk;

pub use context::Limits;
pub use error::KernelError;
pub use kernels::{compute, has_kernel};
pub use lanes::cast as convert;
pub use predicate::{case_branch, is_finite, truth};
pub use session::{Place, RunError, Session, Watcher};
pub use vocabulary::{VocabularyError, read_vocabulary};
