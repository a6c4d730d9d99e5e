//! Merges pure nodes with the same op, attrs and inputs, and constants with the same value.

use graphdef_graph::{Edge, NodeId};
use graphdef_ops::is_constant;
use graphdef_proto::DataType;
use graphdef_proto::attr_names::OUTPUT_SHAPES;
use smallvec::SmallVec;

use super::super::declared::type_attr;
use super::rewriter::Rewriter;
use super::seen::Key;

/// The bytes at each end of a constant by which it is looked up.
const SAMPLE_BYTES: usize = 256;

impl Key {
    fn new(r: &Rewriter, id: NodeId) -> Key {
        let mut edges: SmallVec<[Edge; 4]> = r.body.data_inputs(id).map(Edge::from).collect();
        let (op, data) = (r.body.op(id), edges.len());
        edges.extend(r.body.control_inputs(id));
        // Add joins strings, and the order decides which NaN or zero Maximum gives.
        let commutes =
            matches!(op, "Add" | "AddV2" | "Mul") && type_attr(r.body, id) != DataType::STRING;
        let unordered = if commutes { 0 } else { data };
        edges[unordered..].sort_unstable_by_key(|edge| (edge.source(), edge.tensor()));
        let mut key = Key { description: Vec::new(), edges };
        key.push(op.as_bytes());
        key.push(r.body.node(id).device().as_bytes());
        key
    }

    fn push(&mut self, part: &[u8]) {
        self.description.extend(part.len().to_le_bytes());
        self.description.extend(part);
    }
}

pub(super) fn merge(r: &mut Rewriter, id: NodeId) -> Option<()> {
    let op = r.body.op(id);
    let may_merge = op == "Switch" || r.is_constant_enter(id) || r.is_plain(id);
    if !may_merge || is_constant(op) || r.is_kept(id) {
        return None;
    }
    let (mut key, node) = (Key::new(r, id), r.body.node(id));
    let mut attrs = Vec::from_iter(node.serialized_attrs());
    attrs.retain(|(name, _)| ![OUTPUT_SHAPES, "_class"].contains(name));
    attrs.sort_unstable();
    attrs
        .into_iter()
        .flat_map(|(name, value)| [name.as_bytes(), value])
        .for_each(|it| key.push(it));
    let ports = r.body.uses(id).iter().filter_map(|(_, edge)| Some(edge.tensor()?.port)).max();
    // The first may have been given an op with fewer outputs since.
    let stands_in = |r: &mut Rewriter, first: NodeId| {
        r.body.op(first) == r.body.op(id)
            || (ports <= Some(0) && r.dtype(first.output(0)).is_some())
    };
    merge_into_first(r, id, key, stands_in)
}

pub(super) fn merge_constant(r: &mut Rewriter, id: NodeId) -> Option<()> {
    if !is_constant(r.body.op(id)) || r.is_kept(id) {
        return None;
    }
    let (mut key, value) = (Key::new(r, id), r.value(id.output(0))?);
    key.push(&value.dtype().0.to_le_bytes());
    value.dims().iter().for_each(|size| key.push(&size.to_le_bytes()));
    let stored = value.repeated().unwrap_or(&value);
    let bytes = stored.strings().and_then(<[_]>::first).map_or(stored.bytes(), |text| text);
    key.push(&bytes[..bytes.len().min(SAMPLE_BYTES)]);
    key.push(&bytes[bytes.len().saturating_sub(SAMPLE_BYTES)..]);
    merge_into_first(r, id, key, |r, first| r.value(first.output(0)).is_some_and(|it| it == value))
}

fn merge_into_first<'a>(
    r: &mut Rewriter<'_, 'a>,
    id: NodeId,
    key: Key,
    is_same: impl Fn(&mut Rewriter<'_, 'a>, NodeId) -> bool,
) -> Option<()> {
    let mut earlier = r.seen.nodes.remove(&key).unwrap_or_default();
    earlier.retain(|first| r.body.contains(*first) && !r.seen.forgotten.contains(first));
    let first = earlier.iter().copied().find(|&first| is_same(r, first));
    earlier.extend(first.is_none().then_some(id));
    r.seen.nodes.insert(key, earlier);
    let first = first?;
    r.body.redirect(id, |edge| Some(Edge::new(Some(first), edge.tensor().map(|it| it.port))));
    r.body.remove(id);
    Some(())
}
