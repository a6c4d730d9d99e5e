//! Which tensor of a checkpoint each variable and table of a graph gets, and what each is for.
//!
//! ```
//! use graphdef_analysis::weights::Weights;
//! use graphdef_graph::Graph;
//! use graphdef_io::Model;
//!
//! let model = Model::open("../../tests/fixtures/dense")?;
//! let selection = model.select(None)?;
//! let graph = Graph::new(selection.graph);
//! let weights = Weights::of(&graph, selection.meta_graph, model.checkpoint()?.unwrap());
//! let tie = weights.ties().find(|tie| tie.name == "head/bias").unwrap();
//! assert_eq!(tie.entry.key(), "head/bias/.ATTRIBUTES/VARIABLE_VALUE");
//! assert_eq!(tie.read()?.to_string(), "float32 [2] {-0.5, -0.25}");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod catalog;
mod constants;
mod declared;
mod error;
mod fault;
mod keys;
mod objects;
mod partitions;
mod roles;
mod sources;
#[cfg(test)]
mod tests;

use foldhash::HashMap;
use graphdef_checkpoint::{Checkpoint, CheckpointError, Entry, Slice};
use graphdef_graph::{Graph, NodeId};
use graphdef_proto::MetaGraphView;
use graphdef_tensor::{Array, Dims};

pub use catalog::{Listed, catalog, sizes_by_role};
pub use constants::{Constant, constants, is_setting};
pub use error::WeightsError;
pub use fault::{Mismatch, TieFault, Untied};
pub use roles::Role;

use crate::{Held, Part};

/// A variable, or the keys or values of a table, with the tensor that it is restored from.
#[derive(Clone, Debug)]
pub struct Tie<'a, 'c> {
    /// The variable or table.
    pub target: Held<'a>,
    /// The first top-level node that declares it; `None` if only a function does.
    pub node: Option<NodeId>,
    /// That node's name, else the shared name.
    pub name: &'a str,
    /// What of it the tensor holds.
    pub part: Part,
    /// The tensor in the checkpoint.
    pub entry: &'c Entry,
    /// The part of the entry that one partition of a variable gets.
    pub slice: Option<Slice>,
    /// Those of the value that it gets.
    pub dims: Dims,
    checkpoint: &'c Checkpoint,
}

impl<'c> Tie<'_, 'c> {
    /// Its value. Give the entries of many to [`Checkpoint::verify`] first, which uses all cores.
    pub fn read(&self) -> Result<Array<'c>, CheckpointError> {
        let stored = match &self.slice {
            Some(slice) => self.checkpoint.read_slice(self.entry.key(), slice)?,
            None => self.checkpoint.read(self.entry.key())?,
        };
        Ok(stored.reshape(&self.dims).unwrap_or(stored))
    }
}

/// What a checkpoint gives to each variable and restored table of a graph. Making it reads none of
/// their data.
#[derive(Debug)]
pub struct Weights<'a, 'c> {
    outcomes: Vec<Result<Tie<'a, 'c>, TieFault<'a>>>,
    positions: HashMap<(Held<'a>, Part), usize>,
    follows_saver: bool,
}

impl<'a, 'c> Weights<'a, 'c> {
    /// Follows the MetaGraph's saver, else the savers in the graph. Only a graph without any goes
    /// by the names of its variables. A name that is no key is looked up among the names that a TF2
    /// checkpoint records for its objects, as TensorFlow's saver does.
    pub fn of(
        graph: &Graph<'a>,
        meta_graph: Option<MetaGraphView>,
        checkpoint: &'c Checkpoint,
    ) -> Self {
        let keys = keys::Keys::new(checkpoint);
        let writes = sources::restoring_writes(graph, meta_graph);
        let outcomes = sources::tie_all(graph, &writes, &keys);
        let positions = outcomes.iter().enumerate().map(|(position, outcome)| match outcome {
            Ok(tie) => ((tie.target, tie.part), position),
            Err(fault) => ((fault.target, fault.part), position),
        });
        Weights { positions: positions.collect(), outcomes, follows_saver: !writes.is_empty() }
    }

    /// Whether a saver, and not the names of the variables, made the ties.
    pub fn follows_saver(&self) -> bool {
        self.follows_saver
    }

    /// All that get a value.
    pub fn ties(&self) -> impl Iterator<Item = &Tie<'a, 'c>> {
        self.outcomes.iter().flatten()
    }

    /// All that get none, which includes the variables that the saver leaves out.
    pub fn faults(&self) -> impl Iterator<Item = &TieFault<'a>> {
        self.outcomes.iter().filter_map(|outcome| outcome.as_ref().err())
    }

    /// `None` for a table that is not restored, and for a variable that only a function declares and
    /// nothing restores.
    pub fn get(&self, target: Held<'a>, part: Part) -> Option<Result<&Tie<'a, 'c>, &TieFault<'a>>> {
        self.positions.get(&(target, part)).map(|&position| self.outcomes[position].as_ref())
    }

    /// Fails with every fault of the variables and tables that are needed.
    pub fn require(&self, is_needed: impl Fn(Held<'a>) -> bool) -> Result<(), Untied> {
        let needed = self.faults().filter(|fault| is_needed(fault.target));
        let faults: Vec<_> =
            needed.map(|fault| (fault.name.to_owned(), fault.mismatch.clone())).collect();
        if faults.is_empty() { Ok(()) } else { Err(Untied(faults)) }
    }
}
