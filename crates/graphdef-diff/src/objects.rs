//! Compares the object graphs from which `tf.saved_model.load` builds a model.

use std::collections::VecDeque;

use graphdef_proto::types::TrackableObjectGraph;
use prost::Message;

use crate::change::matched;
use crate::fields::Part;
use crate::messages::MessageDiff;
use crate::{Change, Detail, Rules, Subject};

/// An object deeper than this goes by its index, so that names stay linear in size.
const LONGEST_PATH: usize = 300;

/// Keras 3 fills this list from a set, in another order each time, and nothing reads it by index.
const UNORDERED: &str = "_all_variables";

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

/// Objects are matched by their path from the root, since one more object renumbers the rest.
pub(crate) fn compare<'a>(pair: [Part<'a>; 2], rules: &Rules) -> Vec<Change<'a>> {
    if pair[0].bytes == pair[1].bytes {
        return Vec::new();
    }
    let objects = pair.map(|graph| Vec::from_iter(graph.parts("nodes")));
    let names = objects.each_ref().map(|objects| paths(objects));
    let named = [0, 1].map(|side| {
        Vec::from_iter(names[side].iter().map(String::as_str).zip(objects[side].iter().copied()))
    });
    let [old, new] = pair.map(|graph| graph.entries("concrete_functions"));
    let functions =
        [old.into_iter().map(|(name, it)| (rules.renames.new_name(name), it)).collect(), new];
    let mut changes = Vec::new();
    for lists in [named, functions] {
        let [old, new] = lists.map(|list| list.into_iter().map(|item| (item.0, item)));
        changes.extend(matched(old, new).into_iter().filter_map(|pair| {
            let describe = |(name, object): (&str, Part)| (name.to_owned(), kind(object));
            Change::of(Subject::Object, pair, describe, |old, new| {
                let rest = MessageDiff::with_objects(rules, [&names[0], &names[1]]);
                if new.0.strip_prefix("root.") != Some(UNORDERED) {
                    return rest.except([old.1, new.1], &[]);
                }
                let [old_items, new_items] =
                    [(old.1, &names[0]), (new.1, &names[1])].map(|(list, names)| {
                        let ids =
                            list.parts("children").map(|child| child.number("node_id") as usize);
                        let mut items =
                            Vec::from_iter(ids.map(|id| names.get(id).map_or("?", String::as_str)));
                        items.sort_unstable();
                        items.join(", ")
                    });
                let mut details = rest.except([old.1, new.1], &["children"]);
                details.extend(Detail::if_differs("children", old_items, new_items));
                details
            })
        }));
    }
    changes
}

/// The member of the oneof that is set.
fn kind(object: Part) -> String {
    let mut choices = object.schema.fields.iter().filter(|field| field.rivals.count_ones() > 1);
    let is_function = choices.clone().next().is_none();
    let chosen = choices.find(|field| object.parts(field.name).next().is_some());
    let otherwise = if is_function { "concrete function" } else { "object" };
    chosen.map_or(otherwise, |field| field.name).replace('_', " ")
}

/// The shortest path to each object, such as `root.layer.kernel`; else its index, such as `#7`.
fn paths(objects: &[Part]) -> Vec<String> {
    let mut paths: Vec<Option<String>> = vec![None; objects.len()];
    let mut pending = VecDeque::from([(0, "root".to_owned())]);
    while let Some((id, path)) = pending.pop_front() {
        let Some(slot @ None) = paths.get_mut(id) else { continue };
        let path = slot.insert(if path.len() > LONGEST_PATH { format!("#{id}") } else { path });
        let children = objects[id].parts("children");
        let mut children =
            Vec::from_iter(children.map(|it| (it.string("local_name"), it.number("node_id"))));
        children.sort_unstable_by_key(|&(name, id)| (name == UNORDERED, name, id));
        pending
            .extend(children.into_iter().map(|(name, id)| (id as usize, format!("{path}.{name}"))));
    }
    paths
        .into_iter()
        .enumerate()
        .map(|(id, path)| path.unwrap_or_else(|| format!("#{id}")))
        .collect()
}
