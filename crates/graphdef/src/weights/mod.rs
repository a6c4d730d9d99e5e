//! The tensors of a checkpoint or the constants of a graph.

mod error;
mod export;
mod weight;

use std::path::Path;

use glob::Pattern;
use graphdef_graph::{Graph, nearest_names};
use graphdef_io::{Reads, checkpoint_at};
use graphdef_ops::is_variable;
use rayon::prelude::*;

pub use self::error::{ExportError, LeftOut};
pub use self::weight::Weight;
use crate::{Checkpoint, Model, Result, Statistics, WeightsError};

/// A list of weights. Listing reads no values.
#[derive(Debug)]
pub struct Weights<'m> {
    list: Vec<Weight<'m>>,
    /// What [`Weights::matching`] was given.
    patterns: Vec<String>,
    reads: Reads,
}

impl Model {
    /// The tensors of the model's checkpoint or, for a frozen graph, its constants. It fails for a
    /// graph that has variables and no checkpoint.
    pub fn weights(&self) -> Result<Weights<'_>> {
        let selection = self.select()?;
        let graph = Graph::new(selection.graph);
        let variable = graph.nodes_with_op(is_variable).next();
        let Some(checkpoint) = self.stored().checkpoint().map_err(WeightsError::from)? else {
            return match variable {
                Some(id) => {
                    Err(WeightsError::NoCheckpoint { variable: graph.name(id).into() }.into())
                }
                None => self.constants_of(&graph),
            };
        };
        let mut list = Weight::in_checkpoint(checkpoint, Some((&graph, selection.meta_graph)));
        // TF2 saves a checkpoint even for a model whose weights are all constants.
        if variable.is_none() && !list.iter().any(Weight::is_exported) {
            list.extend(Weight::in_graph(&graph));
        }
        Ok(Weights::new(list, self.reads.clone()))
    }

    /// The graph's constants, even if it has variables.
    pub fn constants(&self) -> Result<Weights<'_>> {
        self.constants_of(&Graph::new(self.select()?.graph))
    }

    fn constants_of<'m>(&self, graph: &Graph<'m>) -> Result<Weights<'m>> {
        self.require_weights()?;
        Ok(Weights::new(Weight::in_graph(graph), self.reads.clone()))
    }
}

impl<'m> Weights<'m> {
    /// Opens a checkpoint that may have no graph, by its prefix, its folder or any of its files.
    pub fn open_checkpoint(path: impl AsRef<Path>) -> Result<Checkpoint> {
        let prefix = checkpoint_at(path.as_ref()).map_err(WeightsError::from)?;
        Ok(Checkpoint::open(prefix).map_err(WeightsError::from)?)
    }

    /// The tensors of a checkpoint alone. With its graph, [`Model::weights`] tells more of their roles.
    pub fn in_checkpoint(checkpoint: &'m Checkpoint) -> Self {
        let reads = Reads::default().model(checkpoint.prefix());
        Weights::new(Weight::in_checkpoint(checkpoint, None), reads)
    }

    fn new(list: Vec<Weight<'m>>, reads: Reads) -> Self {
        Weights { list, patterns: Vec::new(), reads }
    }

    /// Each weight.
    pub fn list(&self) -> &[Weight<'m>] {
        &self.list
    }

    /// Keeps the weights whose name or key is one of `patterns`, or matches one as a glob. Without
    /// patterns all stay. A pattern that matches nothing is an error.
    pub fn matching(mut self, patterns: &[&str]) -> Result<Self> {
        let globs = Vec::from_iter(patterns.iter().map(|&text| (text, Pattern::new(text).ok())));
        let matches = |(text, glob): &(&str, Option<Pattern>), weight: &Weight| {
            let is_match = |name| name == *text || glob.as_ref().is_some_and(|it| it.matches(name));
            weight.names().any(is_match)
        };
        let is_idle = |glob: &&_| !self.list.iter().any(|weight| matches(glob, weight));
        if let Some(&(text, _)) = globs.iter().find(is_idle) {
            let nearest = nearest_names(text, self.list.iter().map(|it| it.name.as_str()));
            let nearest = nearest.into_iter().map(str::to_owned).collect();
            return Err(ExportError::NoMatch { pattern: text.into(), nearest }.into());
        }
        self.list.retain(|it| globs.is_empty() || globs.iter().any(|glob| matches(glob, it)));
        self.patterns.extend(patterns.iter().map(|&text| text.to_owned()));
        Ok(self)
    }

    /// Reads each weight, on all cores. `None` stands for one that holds no numbers.
    pub fn statistics(&self) -> Result<Vec<Option<Statistics>>> {
        let of = |weight: &Weight| match weight.dtype.width() {
            Some(_) => Ok(Statistics::of(&weight.read()?)),
            None => Ok(None),
        };
        graphdef_proto::threads::start();
        // Collected first, so that the error is that of the first weight on any number of threads.
        let all: Vec<Result<_>> = self.list.par_iter().with_max_len(1).map(of).collect();
        all.into_iter().collect()
    }
}
