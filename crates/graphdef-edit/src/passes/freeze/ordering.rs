//! Drops the control edges that order nothing once variables are constants.

use graphdef_graph::{Edge, NodeId};
use graphdef_ops::{Purity, filled_input};

use super::super::upstream::{Upstream, own_purity};
use crate::module::Functions;
use crate::{Body, Module};

pub(super) fn drop_needless_waits(module: &mut Module) {
    let Module { main, functions, .. } = module;
    drop_in(main, functions);
    for id in functions.ids() {
        if functions.can_rewire(id) {
            let mut body = Body::clone(functions.body(id));
            drop_in(&mut body, functions);
            // Nothing but its caller can ask for a function's nodes.
            let acting = body.ids().filter(|&id| own_purity(&body, functions, id) == Purity::Acts);
            let needed = body.reach(acting.chain(body.caller()), |id| body.sources(id));
            body.retain(|id| needed.contains(id));
            *functions.body_mut(id) = body;
        }
    }
}

fn drop_in(body: &mut Body, functions: &Functions) {
    // A table is filled in a run of its own, before any that reads it.
    let writes =
        |id| own_purity(body, functions, id) == Purity::Acts && filled_input(body.op(id)).is_none();
    let least = if body.ids().any(writes) { Purity::Reads } else { Purity::Acts };
    let mut upstream = Upstream::default();
    for id in Vec::from_iter(body.ids().chain(body.caller())) {
        let mut matters = |body: &Body, source: NodeId| {
            let stake = upstream.of(body, functions, source);
            stake.is_in_flow || stake.purity >= least
        };
        let needless =
            body.control_inputs(id).filter_map(Edge::source).filter(|&it| !matters(body, it));
        let needless: foldhash::HashSet<NodeId> = needless.collect();
        if !needless.is_empty() {
            // A function's control outputs go by position, so the edge stays and leads nowhere.
            let nowhere = body.add_removed().control();
            let is_needless = |edge: &Edge| {
                edge.is_control() && edge.source().is_some_and(|it| needless.contains(&it))
            };
            let edges = Vec::from_iter(
                body.edges(id).iter().map(|edge| if is_needless(edge) { nowhere } else { *edge }),
            );
            body.set_inputs(id, edges);
        }
        // What is left of a call with several results would make each wait for all.
        if body.op(id) == "IdentityN"
            && body.control_inputs(id).next().is_none()
            && body.data_inputs(id).all(|input| !matters(body, input.node))
        {
            let inputs = Vec::from_iter(body.data_inputs(id));
            body.redirect(id, |edge| {
                inputs.get(edge.tensor()?.port as usize).map(|&input| input.into())
            });
        }
    }
}
