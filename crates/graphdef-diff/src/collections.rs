//! Compares the collections of two MetaGraphDefs, which hold the init ops and the variables.

use graphdef_proto::schema::{self, Message};
use graphdef_proto::wire::{self, Reader, Value};
use graphdef_proto::wording::counted;

use crate::change::matched;
use crate::messages::MessageDiff;
use crate::reflection::Reflected;
use crate::{Change, Rules, Subject};

/// Serialized items of these hold maps, whose order differs from one export to the next.
const CONTEXTS: [&str; 2] = ["cond_context", "while_context"];
const CONTEXT_DEPTH: usize = 64;

pub(crate) fn compare<'a>(meta_graphs: [Reflected<'a>; 2], rules: &Rules) -> Vec<Change<'a>> {
    let [old, new] = meta_graphs.map(|meta_graph| {
        // Assets are compared as such, and an empty collection is none.
        let entries = meta_graph.entries("collection_def").into_iter();
        let entries =
            entries.filter(|&(key, it)| key != "saved_model_assets" && !values(it).is_empty());
        entries.map(|entry| (entry.0, entry))
    });
    let describe = |(key, collection): (&str, Reflected)| {
        let names = collection.part("node_list");
        let description = match &names.texts(names.field("value"))[..] {
            [only] => only.clone(),
            _ => counted(values(collection).len(), "item"),
        };
        (key.to_owned(), description)
    };
    let changes = matched(old, new).into_iter().filter_map(|pair| {
        Change::of(Subject::Collection, pair, describe, |(key, old), (_, new)| {
            let mut diff = MessageDiff::new(rules);
            match [old, new].map(|collection| decoded(key, collection)) {
                _ if old.bytes == new.bytes => {}
                [Some(old), Some(new)] => {
                    let [old, new] = [old, new].map(|items| items.into_iter().map(|it| (it.0, it)));
                    for (old, new) in matched(old, new) {
                        let name = old.or(new).map_or("", |(name, _)| name);
                        diff.values(name, [old, new].map(|item| Some(item?.1)), &[]);
                    }
                }
                _ if CONTEXTS.contains(&key) && sorted(old.bytes, 0) == sorted(new.bytes, 0) => {}
                _ => diff.fields("", [old, new], &[]),
            }
            diff.details
        })
    });
    changes.collect()
}

/// One value for each item, of whatever kind the list is.
fn values(collection: Reflected<'_>) -> Vec<Value<'_>> {
    let mut values = Vec::new();
    for list in collection.schema.fields.iter().flat_map(|kind| collection.parts(kind.name)) {
        let field = list.field("value");
        match field.wire_type {
            wire::WireType::Bytes => {
                values.extend(wire::all_bytes(list.bytes, field.number).map(Value::Bytes))
            }
            other => {
                values.extend(wire::scalars(list.bytes, field.number, other).map(Value::Varint))
            }
        }
    }
    values
}

/// The serialized variables or savers of a collection, each with its name.
fn decoded<'a>(key: &str, collection: Reflected<'a>) -> Option<Vec<(&'a str, Reflected<'a>)>> {
    let (schema, name): (&'static Message, _) = match key {
        "savers" => (&schema::SAVER_DEF, "restore_op_name"),
        _ if key.ends_with("variables") || key == "global_step" => {
            (&schema::VARIABLE_DEF, "variable_name")
        }
        _ => return None,
    };
    let list = collection.parts("bytes_list").next()?;
    let items = wire::all_bytes(list.bytes, list.field("value").number).map(|bytes| {
        let item = Reflected::checked(bytes, schema, 0)?;
        Some((item.string(name), item))
    });
    items.collect()
}

/// The message with its fields sorted at every level. What does not parse as one stays as it is.
fn sorted(message: &[u8], depth: usize) -> Vec<u8> {
    let (mut reader, mut fields) = (Reader::new(message), Vec::new());
    while depth < CONTEXT_DEPTH
        && let Ok(field) = reader.try_next()
    {
        let Some(field) = field else {
            fields.sort_unstable();
            return fields.concat();
        };
        let mut bytes = Vec::new();
        match field.value {
            Value::Bytes(inner) => {
                wire::put_bytes(&mut bytes, field.number, &sorted(inner, depth + 1))
            }
            _ => bytes.extend(field.raw),
        }
        fields.push(bytes);
    }
    message.to_vec()
}
