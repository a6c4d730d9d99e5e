//! Replaces tensor lists and TensorArrays by plain ops, where every position is known.

use std::collections::BTreeMap;

use graphdef_graph::{NodeId, Tensor};
use graphdef_proto::build::attr;
use graphdef_proto::{Attr, DataType};
use graphdef_tensor::Array;

use super::rewriter::Rewriter;
use crate::NewNode;

/// A tensor with more rows is not taken apart, and a longer list not put together.
const MOST_ROWS: i64 = 1 << 16;

#[derive(Clone, Copy)]
enum Item {
    Whole(Tensor),
    /// A tensor, and the position of a row in it.
    Row(Tensor, i64),
}

/// What a list or an array is known to hold.
#[derive(Default)]
struct Contents {
    items: BTreeMap<i64, Item>,
    /// The tensor whose rows are at the other positions.
    rows: Option<Tensor>,
    length: Option<i64>,
}

impl Contents {
    fn get(&self, place: i64) -> Option<Item> {
        let is_inside = place >= 0 && self.length.is_none_or(|length| place < length);
        let row = || Some(Item::Row(self.rows?, place));
        self.items.get(&place).copied().or_else(row).filter(|_| is_inside)
    }

    fn pick(&self, places: impl IntoIterator<Item = i64>) -> Option<Vec<Item>> {
        places
            .into_iter()
            .map(|place| self.get(place))
            .collect::<Option<Vec<_>>>()
            .filter(|it| !it.is_empty())
    }
}

/// What an op takes out.
enum Read {
    One(Item),
    Stacked(Vec<Item>),
    Length(i64),
}

pub(super) fn lower(r: &mut Rewriter, id: NodeId) -> Option<()> {
    let op = graphdef_ops::lookup(r.body.op(id))?.name();
    let inputs = r.inputs(id);
    let read = match (op, &inputs[..]) {
        ("TensorListGetItem", &[list, place, _]) => {
            let place = int(r, place)?;
            Read::One(list_contents(r, list)?.get(place)?)
        }
        ("TensorListGather", &[list, places, _]) => {
            let places = r.ints(places)?;
            Read::Stacked(list_contents(r, list)?.pick(places)?)
        }
        ("TensorListStack", &[list, _]) => {
            let contents = list_contents(r, list)?;
            Read::Stacked(contents.pick(0..contents.length.filter(|&it| it <= MOST_ROWS)?)?)
        }
        ("TensorListLength", &[list]) => Read::Length(list_contents(r, list)?.length?),
        ("TensorArraySizeV3", &[array, flow]) => {
            Read::Length(array_contents(r, array, flow)?.length?)
        }
        ("TensorArrayV3", _) => return lower_array(r, id),
        _ => return None,
    };
    put_read(r, id, read)
}

fn int(r: &mut Rewriter, tensor: Tensor) -> Option<i64> {
    if let [number] = r.ints(tensor)?[..] { Some(number) } else { None }
}

fn row_count(r: &Rewriter, tensor: Tensor) -> Option<i64> {
    r.dims(tensor)?.first()?.size()
}

fn list_contents(r: &mut Rewriter, mut list: Tensor) -> Option<Contents> {
    // From the last write to the first. One without a position is a push.
    let (mut writes, mut contents) = (Vec::new(), Contents::default());
    loop {
        let op =
            graphdef_ops::lookup(r.body.op(list.node)).filter(|_| r.is_plain(list.node))?.name();
        match (op, &r.inputs(list.node)[..]) {
            ("TensorListSetItem", &[_, place, item]) => writes.push((Some(int(r, place)?), item)),
            ("TensorListPushBack", &[_, item]) => writes.push((None, item)),
            ("Identity", _) => {}
            ("TensorListFromTensor", &[rows, _]) => {
                break (contents.rows, contents.length) = (Some(rows), row_count(r, rows));
            }
            ("TensorListReserve", &[_, length]) => break contents.length = int(r, length),
            ("EmptyTensorList", _) => break contents.length = Some(0),
            _ => return None,
        }
        list = r.input(list.node, 0)?;
    }
    for (place, item) in writes.into_iter().rev() {
        let place = place.or(contents.length).filter(|&place| place >= 0 && r.is_value(item))?;
        contents.items.insert(place, Item::Whole(item));
        contents.length = contents.length.map(|length| length.max(place.saturating_add(1)));
    }
    contents.rows.is_none_or(|rows| r.is_value(rows)).then_some(contents)
}

/// Each position of an array is written once, so a write along the flow is the only one.
fn array_contents(r: &mut Rewriter, array: Tensor, mut flow: Tensor) -> Option<Contents> {
    let mut contents = Contents::default();
    while flow != array.node.output(1) {
        let op = graphdef_ops::lookup(r.body.op(flow.node))?.name();
        flow = match (op, &r.inputs(flow.node)[..]) {
            ("Identity", &[earlier]) => earlier,
            ("TensorArrayWriteV3", &[own, place, item, earlier])
                if own == array && r.is_value(item) =>
            {
                contents.items.insert(int(r, place)?, Item::Whole(item));
                earlier
            }
            ("TensorArrayScatterV3", &[own, places, rows, earlier])
                if own == array && r.is_value(rows) =>
            {
                contents
                    .items
                    .extend(r.ints(places)?.into_iter().zip((0..).map(|row| Item::Row(rows, row))));
                earlier
            }
            _ => return None,
        };
    }
    let written = contents.items.last_key_value().map_or(0, |(last, _)| last.saturating_add(1));
    let length = r.input(array.node, 0).filter(|_| r.body.op(array.node) == "TensorArrayV3")?;
    contents.length = int(r, length).map(|length| length.max(written));
    Some(contents)
}

/// An array goes as a whole or not at all. Its flow stays until the other passes find it unused.
fn lower_array(r: &mut Rewriter, id: NodeId) -> Option<()> {
    let (array, mut reads, mut writes) = (id.output(0), Vec::new(), Vec::new());
    let mut by_flow = foldhash::HashMap::default();
    for (used, _) in r.body.uses(id).into_iter().filter(|(_, edge)| *edge == array.into()) {
        let op = graphdef_ops::lookup(r.body.op(used.node)).filter(|_| used.slot == 0)?.name();
        match (op, &r.inputs(used.node)[..]) {
            ("TensorArrayWriteV3" | "TensorArrayScatterV3", &[_, _, _, flow]) => {
                writes.push((used.node, flow))
            }
            ("TensorArrayReadV3" | "TensorArrayGatherV3", &[_, places, flow]) => {
                let places = r.ints(places)?;
                let contents =
                    by_flow.entry(flow).or_insert_with(|| array_contents(r, array, flow));
                let items = contents.as_ref()?.pick(places)?;
                reads.push((
                    used.node,
                    if op == "TensorArrayReadV3" {
                        Read::One(items[0])
                    } else {
                        Read::Stacked(items)
                    },
                ));
            }
            _ => return None,
        }
    }
    if r.is_kept(id) {
        return None;
    }
    for (reader, read) in reads {
        put_read(r, reader, read);
    }
    for (writer, flow) in writes {
        r.forward(writer, flow);
    }
    r.body.redirect(id, |edge| edge.tensor().map(|_| array.into()));
    r.rewrite(id, NewNode::constant(Array::scalar(0f32)), &[]);
    r.forget_shapes(id);
    Some(())
}

fn put_read(r: &mut Rewriter, id: NodeId, read: Read) -> Option<()> {
    let dtype = r.dtype(id.output(0))?;
    match read {
        Read::Length(length) => {
            r.rewrite(id, NewNode::constant(Array::scalar(i32::try_from(length).ok()?)), &[])
        }
        Read::One(item) => {
            let tensor = tensor_of(r, id, item, dtype);
            r.forward(id, tensor)?;
        }
        Read::Stacked(items) => {
            let parts = Vec::from_iter(items.into_iter().map(|item| tensor_of(r, id, item, dtype)));
            let pack =
                NewNode::new("Pack").with("T", attr::dtype(dtype)).with("axis", attr::int(0));
            r.rewrite(id, pack.with("N", attr::int(parts.len() as i64)), &parts);
        }
    }
    Some(())
}

/// All rows of a tensor come from one Unpack, if their number is known.
fn tensor_of(r: &mut Rewriter, reader: NodeId, item: Item, dtype: DataType) -> Tensor {
    let (rows, place) = match item {
        Item::Whole(tensor) => return tensor,
        Item::Row(rows, place) => (rows, place),
    };
    let (name, dtype) = (format!("{}/rows", r.body.name(rows.node)), attr::dtype(dtype));
    let Some(count) = row_count(r, rows).filter(|&count| place < count && count <= MOST_ROWS)
    else {
        let place = r.add_constant(reader, "row", Array::scalar(place), rows);
        let gather = NewNode::new("Gather")
            .with("Tparams", dtype)
            .with("Tindices", attr::dtype(DataType::INT64));
        return r.body.add_like(&name, gather.reading([rows, place]), Some(reader)).output(0);
    };
    let unpacks = |&id: &NodeId| {
        r.body.op(id) == "Unpack"
            && r.body.edges(id) == [rows.into()]
            && r.attr(id, "axis").and_then(Attr::int) == Some(0)
    };
    let earlier = r.body.uses(rows.node).into_iter().map(|(used, _)| used.node).find(unpacks);
    let unpack = NewNode::new("Unpack")
        .with("T", dtype)
        .with("num", attr::int(count))
        .with("axis", attr::int(0));
    earlier
        .unwrap_or_else(|| r.body.add_like(&name, unpack.reading([rows]), Some(reader)))
        .output(place as u32)
}
