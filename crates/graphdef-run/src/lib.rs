//! Runs a model as a loader would: it restores the variables and tables that the fetches need, runs
//! their initializers on the model's assets, and then computes the fetches.
//!
//! ```
//! use graphdef_analysis::resolve;
//! use graphdef_graph::Graph;
//! use graphdef_io::Model;
//! use graphdef_run::Job;
//!
//! let model = Model::open("../../tests/fixtures/trained")?;
//! let selection = model.select(None)?;
//! let graph = Graph::new(selection.graph);
//! let fetches = vec![resolve(&graph, "b")?];
//! let job = Job { fetches, ..Job::new(&model, selection, &graph) };
//! assert_eq!(job.run()?[0].dims(), [3]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![warn(missing_docs)]

mod detour;
mod inputs;
mod job;
mod restore;

pub use detour::Detour;
pub use inputs::{InputError, Random, fitted, literal};
pub use job::{Job, JobError};
