//! How often a loop's body runs.

use graphdef_graph::{CallSite, Flow, Graph, LoopSite, NodeId, Tensor};
use graphdef_infer::{Inference, infer_body};
use graphdef_ops::Passing;

/// Comparisons that one condition may join.
const MOST_TERMS: usize = 16;

/// The number of iterations, if the condition only compares counters with known limits.
/// `inference` is that of `graph`, which holds the loop.
pub fn trip_count(graph: &Graph, inference: &Inference, site: LoopSite) -> Option<u64> {
    match site {
        LoopSite::Frame(frame) => {
            let condition = graph.data_input(graph.frames()[frame].loop_cond?, 0)?;
            trips(graph, inference, condition, |merge| {
                let is_own = graph.frames().of_node(merge.node) == Some(frame);
                (is_own && merge.port == 0).then(|| merged_counter(graph, inference, merge))?
            })
        }
        LoopSite::While(id) => of_while(graph, inference, id),
    }
}

struct Counter {
    start: i64,
    step: i64,
}

fn merged_counter(graph: &Graph, inference: &Inference, merge: Tensor) -> Option<Counter> {
    let inputs = Vec::from_iter(graph.data_inputs(merge.node).flatten());
    let with_flow = |flow| inputs.iter().copied().find(|it| graph.flow(it.node) == flow);
    if graph.flow(merge.node) != Flow::Merge || inputs.len() != 2 {
        return None;
    }
    Some(Counter {
        start: value(graph, inference, with_flow(Flow::Enter)?)?,
        step: step(graph, inference, with_flow(Flow::NextIteration)?, merge)?,
    })
}

fn of_while(graph: &Graph, inference: &Inference, id: NodeId) -> Option<u64> {
    let Some(CallSite::While { cond, body }) = graph.call_site(id) else { return None };
    let state = inference.call_arguments(graph, id);
    let [cond, body] = [cond, body].map(|callee| {
        let function = Graph::of_function(graph, graph.library().find(callee.name())?);
        Some((infer_body(&function, &state), function))
    });
    let ((in_cond, cond), (in_body, body)) = (cond?, body?);
    trips(&cond, &in_cond, (*cond.returns().first()?)?, |argument| {
        let position = cond.argument_index(argument.node)?;
        let own = body.ids().find(|&id| body.argument_index(id) == Some(position))?;
        Some(Counter {
            start: inference.input(graph.data_input(id, position)).scalar_int()?,
            step: step(&body, &in_body, (*body.returns().get(position)?)?, own.output(0))?,
        })
    })
}

/// How long `condition` holds. `counter` says how a loop variable counts.
fn trips(
    graph: &Graph,
    inference: &Inference,
    condition: Tensor,
    counter: impl Fn(Tensor) -> Option<Counter>,
) -> Option<u64> {
    let (mut pending, mut fewest) = (vec![condition], u64::MAX);
    for _ in 0..MOST_TERMS {
        let Some(term) = pending.pop() else { return Some(fewest) };
        let id = graph.origin(term, Passing::Unchanged).node;
        let (left, right) = (graph.data_input(id, 0)?, graph.data_input(id, 1)?);
        let (low, high, is_inclusive) = match graph.op(id) {
            "LogicalAnd" => {
                pending.extend([left, right]);
                continue;
            }
            "Less" => (left, right, false),
            "LessEqual" => (left, right, true),
            "Greater" => (right, left, false),
            "GreaterEqual" => (right, left, true),
            _ => return None,
        };
        let side = |tensor| match value(graph, inference, tensor) {
            Some(start) => Some(Counter { start, step: 0 }),
            None => counter(graph.origin(tensor, Passing::Unchanged)),
        };
        let (low, high) = (side(low)?, side(high)?);
        let gap = i128::from(high.start) - i128::from(low.start) + i128::from(is_inclusive);
        let pace = u128::try_from(i128::from(low.step) - i128::from(high.step)).ok();
        let count = u128::try_from(gap).unwrap_or(0).div_ceil(pace.filter(|&pace| pace > 0)?);
        fewest = fewest.min(count.try_into().ok()?);
    }
    None
}

/// What `next` adds to `current`.
fn step(graph: &Graph, inference: &Inference, next: Tensor, current: Tensor) -> Option<i64> {
    let id = graph.origin(next, Passing::Routed).node;
    let (left, right) = (graph.data_input(id, 0)?, graph.data_input(id, 1)?);
    let is_current = |tensor| graph.origin(tensor, Passing::Routed) == current;
    match graph.op(id) {
        "Add" | "AddV2" if is_current(left) => value(graph, inference, right),
        "Add" | "AddV2" if is_current(right) => value(graph, inference, left),
        "Sub" if is_current(left) => value(graph, inference, right)?.checked_neg(),
        _ => None,
    }
}

fn value(graph: &Graph, inference: &Inference, tensor: Tensor) -> Option<i64> {
    inference.tensor(graph.origin(tensor, Passing::Routed)).scalar_int()
}
