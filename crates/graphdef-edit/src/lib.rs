//! Edits that keep what a graph computes.
//!
//! Open a [`Module`], run [`passes`] on it, and write it. Writing checks the result once, and
//! refuses it if it has a fault that the input did not have. Nodes that no pass touched keep their
//! bytes, and weights are borrowed from the input until they reach the output.
//!
//! ```
//! use graphdef_edit::{Module, passes};
//! use graphdef_io::Model;
//! use graphdef_proto::GraphView;
//!
//! let model = Model::from_bytes("node { name: 'a' op: 'NoOp' } node { name: 'b' op: 'NoOp' input: '^a' }")?;
//! let mut module = Module::new(model.select(None)?.graph, None);
//! passes::prefix(&mut module, "import");
//! let bytes = module.write()?.graph.to_vec();
//! let b = GraphView::new(&bytes).nodes().last().unwrap();
//! assert_eq!((b.name(), b.inputs().next()), ("import/b", Some("^import/a")));
//!
//! passes::rename(&mut module, "import/a", "_a")?;
//! assert!(module.write().is_err());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![warn(missing_docs)]

mod error;
mod gate;
mod module;
pub mod passes;
mod report;
mod wording;

pub use error::{EditError, Unopened};
pub use gate::Written;
pub use graphdef_check::Fault;
pub use module::{Body, Module, NewNode, Outline};
pub use passes::simplify::{Pass, Simplified, Simplify, simplify};
pub use report::{FixedReshape, Note, Port, Reach, Remark, Report, Resolved, Side};
