//! A tensor of a checkpoint or a constant of a graph, alike.

use anyhow::{Result, anyhow};
use graphdef_analysis::weights::{Role, catalog, constants};
use graphdef_checkpoint::{Checkpoint, Entry};
use graphdef_graph::{Graph, Weight};
use graphdef_proto::{DataType, MetaGraphView, Printable, Shape, TensorView, limits};
use graphdef_tensor::files::entry_name;
use graphdef_tensor::{Array, Statistics};
use rayon::prelude::*;

pub(super) struct Stored<'a> {
    /// As in an exported file.
    pub name: String,
    pub role: Role,
    pub dtype: DataType,
    pub shape: Shape,
    source: Source<'a>,
}

enum Source<'a> {
    Saved(&'a Checkpoint, &'a Entry),
    Constant(TensorView<'a>),
}

impl<'a> Stored<'a> {
    pub fn in_checkpoint(
        checkpoint: &'a Checkpoint,
        graph: Option<(&Graph, Option<MetaGraphView>)>,
    ) -> Vec<Self> {
        let all = catalog(checkpoint, graph).into_iter().map(|listed| Stored {
            name: entry_name(&listed.name).into(),
            role: listed.role,
            dtype: listed.entry.dtype(),
            shape: listed.entry.shape(),
            source: Source::Saved(checkpoint, listed.entry),
        });
        all.collect()
    }

    pub fn in_graph(graph: &Graph<'a>) -> Vec<Self> {
        let all = constants(graph).into_iter().map(|constant| Stored {
            name: entry_name(&constant.name).into(),
            role: constant.role,
            dtype: constant.tensor.dtype(),
            shape: constant.tensor.shape().to_shape(),
            source: Source::Constant(constant.tensor),
        });
        all.collect()
    }

    pub fn key(&self) -> Option<&'a str> {
        if let Source::Saved(_, entry) = self.source { Some(entry.key()) } else { None }
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        [&self.name[..]].into_iter().chain(self.key())
    }

    /// Whether it is exported without being named.
    pub fn is_exported(&self) -> bool {
        self.role != Role::Other
    }

    pub fn bytes(&self) -> Option<u64> {
        match self.source {
            // Version 1 does not list the size of its strings.
            Source::Saved(_, entry) => entry.bytes().or_else(|| {
                Some(self.read().ok()?.strings()?.iter().map(|text| text.len() as u64).sum())
            }),
            Source::Constant(tensor) => Weight::of_tensor(tensor)?.bytes.try_into().ok(),
        }
    }

    pub fn read(&self) -> Result<Array<'a>> {
        match self.source {
            Source::Saved(checkpoint, entry) => Ok(checkpoint.read(entry.key())?),
            Source::Constant(tensor) => Array::decode(tensor, limits::INPUT_BYTES as usize)
                .map_err(|error| anyhow!("'{}' {error}", Printable(&self.name))),
        }
    }
}

/// Finds any damage on all cores, before the first byte is written.
pub(super) fn verify(tensors: &[&Stored]) -> Result<()> {
    let (mut entries, mut holder) = (Vec::new(), None);
    for tensor in tensors {
        match tensor.source {
            Source::Saved(checkpoint, entry) => {
                entries.push(entry);
                holder = Some(checkpoint);
            }
            Source::Constant(view) if view.validate().is_err() => drop(tensor.read()?),
            Source::Constant(_) => {}
        }
    }
    let first = holder.and_then(|checkpoint| checkpoint.verify(entries).into_iter().next());
    first.map_or(Ok(()), |error| Err(error.into()))
}

/// `None` for what holds no numbers.
pub(super) fn statistics(tensors: &[Stored]) -> Result<Vec<Option<Statistics>>> {
    let of = |tensor: &Stored| match tensor.dtype.width() {
        Some(_) => Ok(Statistics::of(&tensor.read()?)),
        None => Ok(None),
    };
    graphdef_proto::threads::start();
    // Collected first, so that the error is that of the first tensor on any number of threads.
    let all: Vec<Result<_>> = tensors.par_iter().with_max_len(1).map(of).collect();
    all.into_iter().collect()
}
