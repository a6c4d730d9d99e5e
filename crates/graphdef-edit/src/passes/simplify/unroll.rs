//! Replaces a loop of known length by its iterations.

use graphdef_analysis::model::trip_count;
use graphdef_graph::{CallSite, Graph, LoopSite, NodeId};
use graphdef_ops::{Purity, is_while};
use graphdef_proto::build::attr;
use graphdef_proto::{Attr, DataType};

use super::super::inline::{Budget, Opener, with_callee};
use super::super::upstream::own_purity;
use super::rewriter::Rewriter;
use super::unroll_frame::Frame;
use crate::{EditError, NewNode};

/// A loop stays if its iterations would have more nodes.
const MOST_NODES: u64 = 200_000;

/// Returns how many loops went and how many stay. `graph` is the body as it was inferred.
pub(super) fn unroll(
    r: &mut Rewriter,
    graph: &Graph,
    budget: &mut Budget,
) -> Result<[usize; 2], EditError> {
    let frames = graph.frames();
    // For each frame: its own nodes with their places in the running order, its children, and how
    // many nodes it holds with theirs.
    let count = frames.ids().len();
    let (mut own, mut children, mut sizes) =
        (vec![Vec::new(); count], vec![Vec::new(); count], vec![0u64; count]);
    let mut whiles = Vec::new();
    for (turn, id) in r.order().into_iter().enumerate() {
        let Some(place) = r.shapes.place(id) else { continue };
        whiles.extend(is_while(r.body.op(id)).then_some((id, place)));
        frames.of_node(place).into_iter().for_each(|frame| own[frame.index()].push((turn, id)));
    }
    let mut pending = Vec::new();
    for frame in frames.ids().rev().filter(|_| frames.faults().is_empty()) {
        sizes[frame.index()] += own[frame.index()].len() as u64;
        if let Some(parent) = frames[frame].parent {
            sizes[parent.index()] += sizes[frame.index()];
            children[parent.index()].push(frame);
        } else {
            pending.push(frame);
        }
    }
    let mut unrolled = 0;
    while let Some(frame) = pending.pop() {
        let trips = trip_count(graph, &r.shapes.inference, LoopSite::Frame(frame));
        let plan = trips
            .filter(|trips| trips.saturating_mul(sizes[frame.index()]) <= MOST_NODES)
            .and_then(|trips| {
                let (mut inside, mut nodes) = (vec![frame], Vec::new());
                while let Some(frame) = inside.pop() {
                    nodes.extend(&own[frame.index()]);
                    inside.extend(&children[frame.index()]);
                }
                nodes.sort_unstable();
                Some((
                    trips as usize,
                    Frame::of(r, graph, frame, nodes.into_iter().map(|(_, id)| id).collect())?,
                ))
            });
        // What is inside an unrolled loop waits for the next round.
        let Some((trips, plan)) = plan else {
            pending.extend(&children[frame.index()]);
            continue;
        };
        budget.spend(trips * sizes[frame.index()] as usize, 0)?;
        plan.unroll(r, trips);
        unrolled += 1;
    }
    for &(id, place) in &whiles {
        let trips = trip_count(graph, &r.shapes.inference, LoopSite::While(place));
        if let Some(trips) = trips.filter(|_| r.body.contains(id)) {
            unrolled += usize::from(unroll_while(r, id, trips, budget)?);
        }
    }
    Ok([unrolled, count + whiles.len() - unrolled])
}

/// Each iteration becomes a call of the body, which is opened at once.
fn unroll_while(
    r: &mut Rewriter,
    id: NodeId,
    trips: u64,
    budget: &mut Budget,
) -> Result<bool, EditError> {
    let Some(CallSite::While { cond, body }) = r.functions.call_site(r.body, id) else {
        return Ok(false);
    };
    let is_in_function = r.body.caller().is_some();
    let is_pure = with_callee(r.functions, cond, is_in_function, |cond| {
        cond.body.ids().all(|id| own_purity(cond.body, r.functions, id) < Purity::Acts)
    });
    let size =
        with_callee(r.functions, body, is_in_function, |body| body.body.ids().count() as u64 + 1);
    if is_pure != Ok(true) || !size.is_ok_and(|size| size.saturating_mul(trips) <= MOST_NODES) {
        return Ok(false);
    }
    let node = r.body.node(id);
    let function =
        node.serialized_attrs().find(|(name, _)| *name == "body").unwrap_or_default().1.to_vec();
    let types: Vec<DataType> =
        node.attr("T").and_then(Attr::list).unwrap_or_default().types().collect();
    let (name, listed, mut opener) =
        (r.body.name(id).into_owned(), attr::dtypes(types), Opener::default());
    let (mut edges, count) = (r.body.edges(id).to_vec(), r.inputs(id).len() as u32);
    for trip in 0..trips {
        let call = NewNode::new("StatefulPartitionedCall").with("f", function.clone());
        let call = call.with("Tin", listed.clone()).with("Tout", listed.clone()).reading(edges);
        let call = r.body.add_like(&format!("{name}/{trip}"), call, Some(id));
        opener.open(r.body, r.functions, call, 0, budget)?;
        edges = (0..count).map(|port| call.output(port).into()).collect();
    }
    r.body.replace(id, NewNode::new("IdentityN").with("T", listed).reading(edges));
    Ok(true)
}
