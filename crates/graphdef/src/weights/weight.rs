//! A tensor of a checkpoint or a constant of a graph, alike.

use graphdef_analysis::weights::{catalog, constants};
use graphdef_checkpoint::Entry;
use graphdef_graph::Graph;
use graphdef_proto::{MetaGraphView, TensorView, limits};
use graphdef_tensor::files::entry_name;

use crate::{Array, Checkpoint, DataType, Error, Result, Role, Shape, WeightsError};

/// A tensor of a checkpoint, or a constant of a graph.
#[derive(Debug)]
pub struct Weight<'m> {
    /// Its name, as in an exported file.
    pub name: String,
    /// Whether it is a parameter, an optimizer's state or something else.
    pub role: Role,
    /// The type of its elements.
    pub dtype: DataType,
    /// Its shape.
    pub shape: Shape,
    source: Source<'m>,
}

#[derive(Debug)]
enum Source<'m> {
    Saved(&'m Checkpoint, &'m Entry),
    Constant(TensorView<'m>),
}

impl<'m> Weight<'m> {
    /// Its key in the checkpoint. `None` for a constant.
    pub fn key(&self) -> Option<&'m str> {
        if let Source::Saved(_, entry) = self.source { Some(entry.key()) } else { None }
    }

    /// The size of its value, if that is known.
    pub fn bytes(&self) -> Option<u64> {
        match self.source {
            // Version 1 does not list the size of its strings.
            Source::Saved(_, entry) => entry.bytes().or_else(|| {
                Some(self.read().ok()?.strings()?.iter().map(|text| text.len() as u64).sum())
            }),
            Source::Constant(tensor) => {
                graphdef_graph::Weight::of_tensor(tensor)?.bytes.try_into().ok()
            }
        }
    }

    /// Its value, which borrows from the file where it can.
    pub fn read(&self) -> Result<Array<'m>> {
        match self.source {
            Source::Saved(checkpoint, entry) => {
                Ok(checkpoint.read(entry.key()).map_err(WeightsError::from)?)
            }
            Source::Constant(tensor) => Array::decode(tensor, limits::INPUT_BYTES as usize)
                .map_err(|error| Error::BadConstant { name: self.name.clone(), error }),
        }
    }

    pub(super) fn in_checkpoint(
        checkpoint: &'m Checkpoint,
        graph: Option<(&Graph, Option<MetaGraphView>)>,
    ) -> Vec<Self> {
        let all = catalog(checkpoint, graph).into_iter().map(|listed| Weight {
            name: entry_name(&listed.name).into(),
            role: listed.role,
            dtype: listed.entry.dtype(),
            shape: listed.entry.shape(),
            source: Source::Saved(checkpoint, listed.entry),
        });
        all.collect()
    }

    pub(super) fn in_graph(graph: &Graph<'m>) -> Vec<Self> {
        let all = constants(graph).into_iter().map(|constant| Weight {
            name: entry_name(&constant.name).into(),
            role: constant.role,
            dtype: constant.tensor.dtype(),
            shape: constant.tensor.shape().to_shape(),
            source: Source::Constant(constant.tensor),
        });
        all.collect()
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &str> {
        [self.name.as_str()].into_iter().chain(self.key())
    }

    /// Whether it is exported without being named.
    pub(super) fn is_exported(&self) -> bool {
        self.role != Role::Other
    }

    /// Finds any damage, on all cores, so that none turns up after the first byte is written.
    pub(super) fn verify(weights: &[&Weight]) -> Result<()> {
        let (mut entries, mut holder) = (Vec::new(), None);
        for weight in weights {
            match weight.source {
                Source::Saved(checkpoint, entry) => {
                    entries.push(entry);
                    holder = Some(checkpoint);
                }
                Source::Constant(view) if view.validate().is_err() => drop(weight.read()?),
                Source::Constant(_) => {}
            }
        }
        let first = holder.and_then(|checkpoint| checkpoint.verify(entries).into_iter().next());
        first.map_or(Ok(()), |damage| Err(WeightsError::from(damage).into()))
    }
}
