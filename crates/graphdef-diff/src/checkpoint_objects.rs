//! Compares the object graphs that checkpoints hold as a string.

use graphdef_proto::types::TrackableObjectGraph;
use prost::Message;

/// Keras 3 fills this list from a set, in another order each time, and nothing reads it by index.
pub(crate) const UNORDERED: &str = "_all_variables";

/// Whether two serialized object graphs of checkpoints restore alike. What the variables were called
/// in Python has no bearing on that.
pub(crate) fn restore_alike(pair: [&[u8]; 2]) -> bool {
    let [old, new] = pair.map(|bytes| {
        let mut objects = TrackableObjectGraph::decode(bytes).ok()?.nodes;
        let saved = Vec::from_iter(objects.iter_mut().flat_map(|it| &mut it.attributes));
        // Many other strings are valid messages too.
        saved.iter().any(|it| it.checkpoint_key.contains(".ATTRIBUTES/")).then_some(())?;
        saved.into_iter().for_each(|it| it.full_name.clear());
        let list = objects[0].children.iter().find(|child| child.local_name == UNORDERED);
        if let Some(list) = list.map(|it| it.node_id as usize).and_then(|id| objects.get_mut(id)) {
            list.children.iter_mut().for_each(|child| child.local_name.clear());
            list.children.sort_by_key(|child| child.node_id);
        }
        Some(objects)
    });
    old.is_some() && old == new
}
