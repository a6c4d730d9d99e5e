//! Compares all that stands beside the graph in two MetaGraphDefs.

use graphdef_proto::{AssetFile, MetaGraphView, schema};

use crate::change::matched;
use crate::messages::MessageDiff;
use crate::reflection::{Reflected, tensor_text};
use crate::{Change, Detail, Rules, Subject, collections, objects};

/// Of `MetaInfoDef`: who wrote the file, and what follows from its graph. Tags are compared apart.
const PROVENANCE: [&str; 7] = [
    "meta_graph_version",
    "stripped_op_list",
    "any_info",
    "tags",
    "tensorflow_version",
    "tensorflow_git_version",
    "stripped_default_attrs",
];

pub(crate) fn compare<'a>(views: [MetaGraphView<'a>; 2], rules: &Rules) -> Vec<Change<'a>> {
    let pair = views.map(|view| Reflected { bytes: view.bytes(), schema: &schema::META_GRAPH_DEF });
    let mut changes = signatures(pair, rules);
    changes.extend(assets(views));
    let savers = pair.map(|it| it.parts("saver_def").next());
    changes.extend(Change::of(
        Subject::Saver,
        savers.into(),
        |saver| ("saver_def".into(), saver.string("restore_op_name").into()),
        |old, new| MessageDiff::new(rules).except([old, new], &[]),
    ));
    changes.extend(collections::compare(pair, rules));
    changes.extend(objects::compare(pair.map(|it| it.part("object_graph_def")), rules));
    changes.extend(Change::of(
        Subject::MetaGraph,
        pair.map(|it| Some(it.part("meta_info_def"))).into(),
        |_| ("meta_info_def".into(), "MetaInfoDef".into()),
        |old, new| MessageDiff::new(rules).except([old, new], &PROVENANCE),
    ));
    changes
}

/// What the changes of inputs and outputs do not tell.
fn signatures<'a>(pair: [Reflected<'a>; 2], rules: &Rules) -> Vec<Change<'a>> {
    const SIDES: [&str; 2] = ["inputs", "outputs"];
    let is_for_loader = |key: &str| key.starts_with("__saved_model_");
    let [old, new] = pair.map(|it| it.entries("signature_def").into_iter().map(|it| (it.0, it)));
    let describe = |(key, signature): (&str, Reflected)| {
        let op = signature.entries("outputs").pop().filter(|_| is_for_loader(key));
        let method = Some(signature.string("method_name")).filter(|name| !name.is_empty());
        let description = op.map(|(_, op)| op.string("name")).or(method);
        (key.to_owned(), description.unwrap_or("no method").to_owned())
    };
    let is_told = |(key, signature): (&str, Reflected)| {
        !is_for_loader(key) && SIDES.iter().any(|side| signature.parts(side).next().is_some())
    };
    let pairs =
        matched(old, new).into_iter().filter(|&(old, new)| !old.xor(new).is_some_and(is_told));
    let changes = pairs.filter_map(|pair| {
        Change::of(Subject::Signature, pair, describe, |(key, old), (_, new)| {
            let mut diff = MessageDiff::new(rules);
            if is_for_loader(key) {
                return diff.except([old, new], &[]);
            }
            for side in SIDES {
                let [old, new] =
                    [old, new].map(|it| it.entries(side).into_iter().map(|it| (it.0, it)));
                // A sparse or composite value has a shape and a type beyond those of its tensors.
                for pair in matched(old, new) {
                    if let (Some((key, old)), Some((_, new))) = pair
                        && [old, new].iter().all(|info| info.string("name").is_empty())
                    {
                        diff.fields(&format!("{side}[{key}]"), [old, new], &[]);
                    }
                }
            }
            diff.except([old, new], &SIDES)
        })
    });
    changes.collect()
}

/// By the tensor that each is fed to, whether the file lists them in a field or in a collection.
fn assets<'a>(views: [MetaGraphView; 2]) -> Vec<Change<'a>> {
    let lists = views.map(|view| {
        Vec::from_iter(view.assets().into_iter().map(|asset| (tensor_text(&asset.tensor), asset)))
    });
    let [old, new] = lists.each_ref().map(|list| {
        list.iter().enumerate().map(|(index, (tensor, asset))| (tensor.as_str(), (index, asset)))
    });
    // The object graph refers to assets by their index.
    let is_ordered = views.iter().all(|view| view.has_object_graph());
    let describe = |(_, asset): (usize, &AssetFile)| (asset.tensor.clone(), asset.filename.clone());
    let changes = matched(old, new).into_iter().filter_map(|pair| {
        Change::of(Subject::Asset, pair, describe, |(old_index, old), (new_index, new)| {
            let index = Detail::if_differs("index", old_index.to_string(), new_index.to_string());
            let file = Detail::if_differs("filename", &old.filename, &new.filename);
            file.into_iter().chain(index.filter(|_| is_ordered)).collect()
        })
    });
    changes.collect()
}
