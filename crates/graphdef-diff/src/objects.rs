//! Compares the object graphs from which `tf.saved_model.load` builds a model.

use std::collections::VecDeque;

use crate::change::matched;
use crate::checkpoint_objects::UNORDERED;
use crate::messages::MessageDiff;
use crate::reflection::Reflected;
use crate::{Change, Detail, Rules, Subject};

/// An object deeper than this goes by its index, so that names stay linear in size.
const LONGEST_PATH: usize = 300;

/// Objects are matched by their path from the root, since one more object renumbers the rest.
pub(crate) fn compare<'a>(pair: [Reflected<'a>; 2], rules: &Rules) -> Vec<Change<'a>> {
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
            let describe = |(name, object): (&str, Reflected)| (name.to_owned(), kind(object));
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
fn kind(object: Reflected) -> String {
    let mut choices = object.schema.fields.iter().filter(|field| field.rivals.count_ones() > 1);
    let is_function = choices.clone().next().is_none();
    let chosen = choices.find(|field| object.parts(field.name).next().is_some());
    let otherwise = if is_function { "concrete function" } else { "object" };
    chosen.map_or(otherwise, |field| field.name).replace('_', " ")
}

/// The shortest path to each object, such as `root.layer.kernel`; else its index, such as `#7`.
fn paths(objects: &[Reflected]) -> Vec<String> {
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
