//! Ties each variable and table by what a saver writes to it, or by its name.

use foldhash::{HashMap, HashSet};
use graphdef_checkpoint::{Entry, Slice};
use graphdef_graph::{Graph, NodeId};
use graphdef_ops::{State, declares, is_restore};
use graphdef_proto::{Attr, DataType, Dim, MetaGraphView, Shape};
use graphdef_tensor::Dims;

use super::declared::Declared;
use super::keys::Keys;
use super::{Mismatch, Tie, TieFault, partitions};
use crate::{Held, Part, Saved, Write, Writes};

/// An entry, the slice of it, and the dimensions that the value is given.
type Found<'c> = (&'c Entry, Option<Slice>, Dims);

pub(super) fn tie_all<'a, 'c>(
    graph: &Graph<'a>,
    writes: &[Write<'a>],
    keys: &Keys<'c>,
) -> Vec<Result<Tie<'a, 'c>, TieFault<'a>>> {
    let mut values: HashMap<(Held, Part), Vec<Option<Saved>>> = HashMap::default();
    for write in writes {
        values.entry((write.target, write.part)).or_default().push(write.saved);
    }
    let mut all: Vec<Declared> = Vec::new();
    for id in graph.nodes_with_op(|op| declares(op).is_some()) {
        let Some(target) = Held::declared_by(graph, None, id) else { continue };
        let parts: &[Part] = match target.state() {
            State::Variable => &[Part::Whole],
            State::Table if writes.is_empty() => &[Part::TableKeys, Part::TableValues],
            _ => &[],
        };
        all.extend(parts.iter().map(|&part| Declared::new(graph, target, Some(id), part)));
    }
    let restored = writes.iter().filter(|write| write.saved.is_some());
    all.extend(restored.map(|write| Declared::new(graph, write.target, write.node, write.part)));
    let mut seen = HashSet::default();
    all.retain(|declared| seen.insert((declared.target, declared.part)));

    let slices = if writes.is_empty() { partitions::infer(&all, keys) } else { HashMap::default() };
    let outcomes = all.iter().filter_map(|declared| {
        let found = match values.get(&(declared.target, declared.part)) {
            Some(values) => declared.by_saver(values, keys),
            None if writes.is_empty() => declared.by_name(slices.get(declared.name), keys)?,
            None => Err(Mismatch::Unrestored),
        };
        let &Declared { target, node, name, part, .. } = declared;
        let checkpoint = keys.checkpoint;
        Some(match found {
            Ok((entry, slice, dims)) => {
                Ok(Tie { target, node, name, part, entry, slice, dims, checkpoint })
            }
            Err(mismatch) => Err(TieFault { target, node, name, part, mismatch }),
        })
    });
    outcomes.collect()
}

/// Nothing if the graph has no saver.
pub(super) fn restoring_writes<'a>(
    graph: &Graph<'a>,
    meta_graph: Option<MetaGraphView>,
) -> Vec<Write<'a>> {
    let saver = meta_graph.and_then(MetaGraphView::saver);
    if let Some(restore) = saver.and_then(|saver| graph.resolve(&saver.restore_op_name).source()) {
        return Writes::by(graph, [restore]).list;
    }
    // An initializer may restore too, from the checkpoint that training began with.
    let is_saver = |&id: &NodeId| graph.name(id).ends_with("/restore_all");
    let savers: Vec<NodeId> = graph.ids().filter(is_saver).collect();
    if !savers.is_empty() {
        return Writes::by(graph, savers).list;
    }
    if !graph.view().all_nodes().any(|node| is_restore(node.op())) {
        return Vec::new();
    }
    let mut writes = Writes::by(graph, graph.ids()).list;
    writes.retain(|write| write.saved.is_some());
    writes
}

impl<'a> Declared<'a> {
    fn new(graph: &Graph<'a>, target: Held<'a>, node: Option<NodeId>, part: Part) -> Self {
        let name = node.map(|id| graph.name(id)).or(shared_name(target)).unwrap_or_default();
        let view = node.map(|id| graph.node(id)).unwrap_or_default();
        let dtype = view.attr(match part {
            Part::Whole => "dtype",
            Part::TableKeys => "key_dtype",
            Part::TableValues => "value_dtype",
        });
        let shape = view.attr("shape").and_then(Attr::shape).map(|shape| shape.to_shape());
        // The oldest op cannot tell a scalar from an unknown shape.
        let shape = shape.filter(|shape| view.op() != "Variable" || shape.rank() != Some(0));
        let dtype = dtype.and_then(Attr::data_type).map(DataType::base);
        Declared { target, node, name, part, dtype, shape: shape.unwrap_or_default() }
    }

    fn by_saver<'c>(
        &self,
        values: &[Option<Saved>],
        keys: &Keys<'c>,
    ) -> Result<Found<'c>, Mismatch> {
        let all: Vec<Saved> =
            values.iter().copied().collect::<Option<_>>().ok_or(Mismatch::Computed)?;
        // Of several savers, one may restore a variable from its moving average.
        let present: Vec<&Saved> = all.iter().filter(|it| !keys.all(it.key).is_empty()).collect();
        let saved = match present[..] {
            [] => &all[0],
            [only] => only,
            _ => match present.iter().find(|saved| saved.key == self.name.as_bytes()) {
                Some(own) => own,
                None => {
                    let keys = present.iter().map(|it| String::from_utf8_lossy(it.key).into());
                    return Err(Mismatch::Ambiguous { keys: keys.collect() });
                }
            },
        };
        let entry = keys.only(saved.key)?;
        let malformed = || Mismatch::Slice {
            key: entry.key().into(),
            slice: String::from_utf8_lossy(saved.slice).into(),
        };
        let slice =
            (!saved.slice.is_empty()).then(|| Slice::parse(saved.slice).ok_or_else(malformed));
        self.fit(entry, slice.transpose()?, Some(saved))
    }

    /// `None` for a table that the checkpoint does not hold, since something else may fill it.
    fn by_name<'c>(
        &self,
        partition: Option<&(&'c Entry, Slice)>,
        keys: &Keys<'c>,
    ) -> Option<Result<Found<'c>, Mismatch>> {
        if let Some((entry, slice)) = partition {
            return Some(self.fit(entry, Some(slice.clone()), None));
        }
        let names = [Some(self.name), shared_name(self.target)].into_iter().flatten();
        let mut candidates = names.map(|name| format!("{name}{}", suffix(self.part)));
        let key = candidates.find(|key| !keys.all(key.as_bytes()).is_empty());
        let key = key.or_else(|| (self.part == Part::Whole).then(|| self.name.into()))?;
        Some(keys.only(key.as_bytes()).and_then(|entry| self.fit(entry, None, None)))
    }

    fn fit<'c>(
        &self,
        entry: &'c Entry,
        slice: Option<Slice>,
        saved: Option<&Saved>,
    ) -> Result<Found<'c>, Mismatch> {
        let (key, found) = (|| entry.key().to_owned(), entry.dtype());
        let types = self.dtype.into_iter().chain(saved.map(|saved| saved.dtype));
        if let Some(wanted) = types.into_iter().find(|&wanted| wanted != found) {
            return Err(Mismatch::Type { key: key(), wanted, found });
        }
        let shape_of = |dims: &[usize]| dims.iter().map(|&size| Dim::new(size as i64)).collect();
        if let Some(slice) = slice.as_ref().filter(|slice| slice.whole() != entry.dims()) {
            let wanted = shape_of(slice.whole());
            return Err(Mismatch::Shape { key: key(), wanted, found: entry.shape() });
        }
        let stored = slice.as_ref().map_or_else(|| entry.dims().into(), Slice::dims);
        let found: Shape = shape_of(&stored);
        let dims = match self.shape.dims() {
            _ if saved.is_some_and(|saved| saved.is_reshaped) => {
                let count = self.shape.element_count().ok_or(Mismatch::Computed)?;
                let own = self.shape.dims().into_iter().flatten().map(|dim| dim.raw() as usize);
                (found.element_count() == Some(count)).then(|| own.collect())
            }
            Some(own) => {
                let agrees =
                    |(dim, &size): (&Dim, &usize)| dim.size().is_none_or(|it| it == size as i64);
                (own.len() == stored.len() && own.iter().zip(&stored).all(agrees)).then_some(stored)
            }
            None => Some(stored),
        };
        let dims =
            dims.ok_or_else(|| Mismatch::Shape { key: key(), wanted: self.shape.clone(), found })?;
        Ok((entry, slice, dims))
    }
}

/// What TF1's saver adds to a table's name.
pub(super) fn suffix(part: Part) -> &'static str {
    match part {
        Part::Whole => "",
        Part::TableKeys => "-keys",
        Part::TableValues => "-values",
    }
}

fn shared_name(target: Held<'_>) -> Option<&str> {
    if let Held::Shared { name, .. } = target { str::from_utf8(name).ok() } else { None }
}
