//! What belongs to optimizers, by how the objects of a TF2 checkpoint refer to each other.

use foldhash::HashSet;
use graphdef_proto::types::TrackableObjectGraph;
use graphdef_proto::types::trackable_object_graph::TrackableObject;

/// What only an optimizer has: Keras 2, Keras 3 and TF1 in that order.
const COUNTERS: [&str; 4] = ["iter", "_iterations", "iterations", "beta1_power"];

/// The keys of slots, and of all that can be reached only through an optimizer.
pub(super) fn optimizer_keys(graph: &TrackableObjectGraph) -> HashSet<&str> {
    let objects = &graph.nodes;
    let position = |id: i32| usize::try_from(id).ok().filter(|&id| id < objects.len());
    let mut is_optimizer: Vec<bool> = objects.iter().map(has_optimizer_parts).collect();
    let edges = objects.iter().flat_map(|object| &object.children);
    for edge in edges.filter(|edge| edge.local_name == "optimizer") {
        position(edge.node_id).into_iter().for_each(|id| is_optimizer[id] = true);
    }
    let mut is_of_model = vec![false; objects.len()];
    // Keras 3 lets an optimizer list the weights that it trains, and may name them by that path.
    let trained = objects.iter().flat_map(|object| &object.children);
    let trained = trained.filter(|edge| edge.local_name == "_trainable_variables");
    let mut pending: Vec<usize> =
        trained.map(|edge| edge.node_id).chain([0]).filter_map(position).collect();
    while let Some(id) = pending.pop() {
        if !is_optimizer[id] && !std::mem::replace(&mut is_of_model[id], true) {
            pending.extend(objects[id].children.iter().filter_map(|edge| position(edge.node_id)));
        }
    }
    let others = objects.iter().zip(is_of_model).filter(|(_, is_of_model)| !is_of_model);
    others
        .flat_map(|(object, _)| &object.attributes)
        .map(|saved| &saved.checkpoint_key[..])
        .collect()
}

fn has_optimizer_parts(object: &TrackableObject) -> bool {
    let has = |names: &[&str]| object.children.iter().any(|it| names.contains(&&it.local_name[..]));
    !object.slot_variables.is_empty()
        || (has(&COUNTERS) && has(&["learning_rate", "_learning_rate", "beta2_power"]))
}
