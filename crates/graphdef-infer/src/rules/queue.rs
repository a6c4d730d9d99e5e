//! Queues, barriers, staging areas and batching.

use super::list::length_from;
use super::prelude::*;
use crate::Handle;

pub(super) fn rule(op: &str) -> Option<Rule> {
    Some(match op {
        "FIFOQueue" | "PaddingFIFOQueue" | "RandomShuffleQueue" => {
            |c| create(c, shape([Dim::new(2)]))
        }
        "FIFOQueueV2" | "PaddingFIFOQueueV2" | "RandomShuffleQueueV2" => {
            |c| create(c, Shape::scalar())
        }
        "PriorityQueue" | "Barrier" | "FakeQueue" => |c| c.signature("-> [2]"),
        "PriorityQueueV2"
        | "QueueIsClosed"
        | "QueueIsClosedV2"
        | "StageSize"
        | "MapSize"
        | "MapIncompleteSize"
        | "OrderedMapSize"
        | "OrderedMapIncompleteSize" => scalar,
        "QueueSize"
        | "BarrierReadySize"
        | "BarrierIncompleteSize"
        | "QueueClose"
        | "BarrierClose" => |c| c.signature("[2] -> []"),
        "QueueSizeV2" => |c| if c.sharp { scalar(c) } else { unchanged(c) },
        "QueueDequeue" | "QueueDequeueV2" => |c| dequeue(c, Shape::scalar()),
        "QueueDequeueMany" | "QueueDequeueManyV2" => |c| dequeue(c, shape([length_from(c, 1)])),
        "QueueDequeueUpTo" | "QueueDequeueUpToV2" => |c| dequeue(c, shape([Dim::UNKNOWN])),
        "BarrierInsertMany" => |c| c.signature("[2] [n] [n,*]"),
        "Batch" => |c| {
            let batched = c.inputs.iter().map(|input| input.shape.with_dim(0, Dim::UNKNOWN));
            let batched: Vec<Shape> = batched.collect::<Result<_>>()?;
            c.output_each(
                batched.into_iter().chain([shape([Dim::UNKNOWN, Dim::new(3)]), Shape::scalar()]),
            )
        },
        "Unbatch" => |c| c.output(c.shape(0).with_dim(0, Dim::UNKNOWN)?),
        "UnbatchGrad" => |c| c.output(of_rank(c.shape(2).rank())),
        _ => return None,
    })
}

/// The queue enforces its `shapes`, though import does not pass them on.
fn create(c: &mut Context, handle: Shape) -> Result {
    if c.sharp {
        let types = c.attr_list("component_types").types();
        c.set_handle(0, Handle::new(types.zip(c.attr_shapes("shapes")?)));
    }
    c.output(handle)
}

fn dequeue(c: &mut Context, batch: Shape) -> Result {
    match c.handle(0).filter(|queue| queue.components.len() == c.outputs.len()) {
        Some(queue) => c.output_each(queue.components.iter().map(|(_, one)| batch.concat(one))),
        None => Ok(()),
    }
}
