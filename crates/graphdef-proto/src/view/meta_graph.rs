//! What a MetaGraphDef says about its graph.

use prost::Message;

use super::GraphView;
use super::{INIT_OP_COLLECTIONS, INIT_OP_SIGNATURE};
use crate::types::tensor_info::Encoding;
use crate::types::{SaverDef, SignatureDef};
use crate::wire::{self, WireType};
use crate::{check, schema};

/// Where models kept their assets before `asset_file_def`.
pub(super) const ASSETS_COLLECTION: &str = "saved_model_assets";

/// A file that comes with a SavedModel.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct AssetFile {
    /// The tensor that a loader feeds with the file's path.
    pub tensor: String,
    /// Its path from the folder `assets`, as the model gives it.
    pub filename: String,
}

view! {
    /// A `MetaGraphDef`.
    MetaGraphView
}

impl<'a> MetaGraphView<'a> {
    /// Those of a serialized `SavedModel`.
    pub fn all_in(saved_model: &'a [u8]) -> impl Iterator<Item = Self> {
        wire::all_bytes(saved_model, 2).map(MetaGraphView)
    }

    /// `None` if it holds no graph.
    pub fn graph(self) -> Option<GraphView<'a>> {
        wire::bytes(self.0, 2).map(GraphView::new)
    }

    /// The tags by which a loader picks it.
    pub fn tags(self) -> impl Iterator<Item = &'a str> + Clone {
        wire::all_strings(self.info(), 4)
    }

    /// The definitions that it carries of the ops that its graph uses, custom ones too.
    pub fn op_definitions(self) -> impl Iterator<Item = super::OpView<'a>> {
        wire::all_bytes(wire::bytes(self.info(), 2).unwrap_or_default(), 1).map(super::OpView::new)
    }

    /// The release that wrote it; empty if not recorded.
    pub fn tensorflow_version(self) -> &'a str {
        wire::string(self.info(), 5)
    }

    /// Whether TF2 wrote it, with the Python objects that its functions belong to.
    pub fn has_object_graph(self) -> bool {
        wire::bytes(self.0, 7).is_some()
    }

    /// The nodes that save and restore its variables.
    pub fn saver(self) -> Option<SaverDef> {
        SaverDef::decode(wire::bytes(self.0, 3)?).ok()
    }

    /// Keys and signatures, in the order of the file.
    pub fn signatures(self) -> impl Iterator<Item = (&'a str, SignatureDef)> {
        wire::all_bytes(self.0, 5).filter_map(|entry| {
            let signature = SignatureDef::decode(wire::bytes(entry, 2).unwrap_or_default());
            Some((wire::string(entry, 1), signature.ok()?))
        })
    }

    /// The names of nodes or tensors in a collection such as `train_op`.
    pub fn collection(self, key: &str) -> impl Iterator<Item = &'a str> + use<'a> {
        let entry = wire::all_bytes(self.0, 4).find(|entry| wire::string(entry, 1) == key);
        let node_list = entry.and_then(|entry| wire::bytes(wire::bytes(entry, 2)?, 1));
        wire::all_strings(node_list.unwrap_or_default(), 1)
    }

    /// The name of the node that a loader runs after restoring the variables.
    pub fn init_op(self) -> Option<String> {
        let Some((_, signature)) = self.signatures().find(|(key, _)| *key == INIT_OP_SIGNATURE)
        else {
            let key = INIT_OP_COLLECTIONS.into_iter().find(|key| self.has_collection(key))?;
            return self.collection(key).next().map(str::to_owned);
        };
        match signature.outputs.get(INIT_OP_SIGNATURE)?.encoding.clone()? {
            Encoding::Name(name) => Some(name),
            _ => None,
        }
    }

    /// The assets that loaders use: `asset_file_def`, or without any the collection that came
    /// before it. One that cannot be read has empty names.
    pub fn assets(self) -> Vec<AssetFile> {
        let mut encoded: Vec<&[u8]> = wire::all_bytes(self.0, 6).collect();
        if encoded.is_empty() {
            let mut entries = wire::all_bytes(self.0, 4);
            let entry = entries.find(|entry| wire::string(entry, 1) == ASSETS_COLLECTION);
            let list = entry.and_then(|entry| wire::bytes(wire::bytes(entry, 2)?, 5));
            let payload = |any| match wire::string(any, 1).ends_with("/tensorflow.AssetFileDef") {
                true => wire::bytes(any, 2).unwrap_or_default(),
                false => &[],
            };
            encoded.extend(wire::all_bytes(list.unwrap_or_default(), 1).map(payload));
        }
        let read = |bytes| {
            // What an `Any` holds has not been checked, nor its repeated fields merged.
            let asset = check(bytes, &schema::ASSET_FILE_DEF).ok()?;
            let tensor = wire::string(wire::bytes(&asset, 1).unwrap_or_default(), 1).to_owned();
            Some(AssetFile { tensor, filename: wire::string(&asset, 2).to_owned() })
        };
        encoded.into_iter().map(|bytes| read(bytes).unwrap_or_default()).collect()
    }

    /// For each object of the object graph that Python loads as an asset, its index in
    /// `asset_file_def`. A `registered_name` makes it an object of that class instead.
    pub fn asset_objects(self) -> impl Iterator<Item = Option<i32>> + use<'a> {
        wire::all_bytes(wire::bytes(self.0, 7).unwrap_or_default(), 1).map(|object| {
            let asset = wire::bytes(object, 5).filter(|_| wire::string(object, 13).is_empty())?;
            Some(wire::varint(asset, 1) as i32)
        })
    }

    /// The items of collections of bytes that are text, each with its collection's key. Nothing
    /// says that they are names, but Python's sessions run a name as readily as an op.
    pub fn collected_texts(self) -> impl Iterator<Item = (&'a str, &'a str)> {
        wire::all_bytes(self.0, 4).flat_map(|entry| {
            let list = wire::bytes(entry, 2).and_then(|collection| wire::bytes(collection, 2));
            let items = wire::all_strings(list.unwrap_or_default(), 1);
            items.map(|text| (wire::string(entry, 1), text))
        })
    }

    /// Each function of the object graph, with the objects that `tf.saved_model.load` passes as
    /// its last arguments.
    pub fn bound_inputs(self) -> impl Iterator<Item = (&'a str, Vec<i32>)> {
        wire::all_bytes(wire::bytes(self.0, 7).unwrap_or_default(), 2).map(|entry| {
            let objects =
                wire::scalars(wire::bytes(entry, 2).unwrap_or_default(), 2, WireType::Varint);
            (wire::string(entry, 1), objects.map(|object| object as i32).collect())
        })
    }

    /// Whether there is a collection with this key, of any kind, even an empty one.
    pub fn has_collection(self, key: &str) -> bool {
        wire::all_bytes(self.0, 4).any(|entry| wire::string(entry, 1) == key)
    }

    fn info(self) -> &'a [u8] {
        wire::bytes(self.0, 1).unwrap_or_default()
    }
}
