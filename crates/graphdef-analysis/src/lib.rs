//! Questions about running a graph that its structure answers: what a name stands for, what can
//! be fed and fetched, and what a fetch needs.
//!
//! ```
//! use graphdef_analysis::{Needs, Run, resolve};
//! use graphdef_graph::Graph;
//! use graphdef_io::Model;
//!
//! let model = Model::from_bytes("
//!     node { name: 'x' op: 'Placeholder' attr { key: 'dtype' value { type: DT_FLOAT } } }
//!     node { name: 'y' op: 'Neg' input: 'x' attr { key: 'T' value { type: DT_FLOAT } } }")?;
//! let graph = Graph::new(model.select(None)?.graph);
//! let needs = Needs::of(&graph, &[], &[resolve(&graph, "y")?], Run::Session);
//! assert_eq!(graph.name(needs.placeholders[0].node), "x");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![warn(missing_docs)]

mod branches;
mod feedable;
mod fillers;
mod handles;
mod keys;
pub mod model;
mod names;
mod needs;
mod outside;
mod purity;
mod restores;
pub mod summary;
mod tensors;
pub mod weights;

pub use branches::Branches;
pub use feedable::{Feedable, Obstacle};
pub use handles::{Handles, Held, Scope, Source};
pub use keys::{SignatureError, Use, choose_signature, resolve_key};
pub use names::{Endpoint, NameError, may_exist, resolve, resolve_tensor};
pub use needs::{Initializer, Needs, Run};
pub use outside::{Side, nearest_outside_loops};
pub use purity::Purities;
pub use restores::{Part, Saved, Write, Writes};
pub use tensors::{Caution, Refusal, Tensors};
