//! Whether a graph loads and runs, what it can touch, and what can be fed and fetched.
//!
//! Load a graph from bytes, get a node by name, and check it:
//!
//! ```
//! use graphdef_check::{Code, Options, check};
//! use graphdef_graph::Graph;
//! use graphdef_io::Model;
//!
//! let model = Model::from_bytes("node { name: 'done' op: 'NoOp' input: '^missing' }")?;
//! let graph = Graph::new(model.select(None)?.graph);
//! assert_eq!(graph.find("done").map(|node| graph.op(node)), Some("NoOp"));
//! assert_eq!(graph.find("missing"), None);
//!
//! let findings = check(&graph, None, &Options::default());
//! assert_eq!((findings[0].code, findings[0].node), (Code::UnknownInput, Some("done")));
//! # Ok::<(), graphdef_io::OpenError>(())
//! ```
//!
//! Load one from a path, and resolve names to tensors that can be fed or fetched, or learn why not:
//!
//! ```
//! use graphdef_check::Tensors;
//! use graphdef_graph::Graph;
//! use graphdef_io::Model;
//!
//! # let folder = tempfile::tempdir()?;
//! # let path = folder.path().join("model.pbtxt");
//! std::fs::write(&path, "
//!     node { name: 'x' op: 'Placeholder' attr { key: 'dtype' value { type: DT_FLOAT } } }
//!     node { name: 'set' op: 'Unique' input: 'x' attr { key: 'T' value { type: DT_FLOAT } } }")?;
//! let model = Model::open(&path)?;
//! let graph = Graph::new(model.select(None)?.graph);
//! let tensors = Tensors::new(&graph);
//!
//! let feeds = tensors.feedable(["x"])?;
//! assert_eq!(graph.tensor_name(feeds["x"]).to_string(), "x:0");
//! assert_eq!(tensors.facts(feeds["x"]).dtype.to_string(), "float32");
//! assert_eq!(tensors.fetchable(["set:0", "set:1"])?.len(), 2);
//!
//! let refusal = tensors.fetchable(["set"]).unwrap_err();
//! assert_eq!(refusal.to_string(), "'set' has several outputs; choose from set:0, set:1");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![warn(missing_docs)]

mod code;
mod effects;
mod faults;
mod finding;
mod graph;
mod loading;
mod model;
mod options;
mod rules;
mod subject;
mod versions;

pub use code::{Code, Severity};
pub use faults::{Depth, Fault, faults};
pub use finding::Finding;
pub use graph::check;
pub use graphdef_analysis::{Caution, Endpoint, NameError, Refusal, Tensors};
pub use model::{Section, check_model, effects_in_model};
pub use options::Options;
