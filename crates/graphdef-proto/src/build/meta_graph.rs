//! A copy of a MetaGraphDef with some parts changed, and a SavedModel around it.

use std::collections::BTreeMap;

use prost::Message;

use super::map_fields;
use crate::MetaGraphView;
use crate::types::{CollectionDef, SavedObjectGraph, SignatureDef};
use crate::wire::{self, Rope};

const INFO: u32 = 1;
const GRAPH: u32 = 2;
const COLLECTION: u32 = 4;
const SIGNATURE: u32 = 5;
const OBJECT_GRAPH: u32 = 7;
const TAG: u32 = 4;

/// What differs in the copy of a MetaGraphDef. Applied to an empty one, it makes a new one.
#[derive(Clone, Debug, Default)]
pub struct MetaGraphChange {
    /// The new tags.
    pub tags: Option<Vec<String>>,
    /// By key. The others stay.
    pub signatures: BTreeMap<String, SignatureDef>,
    /// By key; `None` removes one. The others stay.
    pub collections: BTreeMap<String, Option<CollectionDef>>,
    /// The new object graph.
    pub object_graph: Option<SavedObjectGraph>,
}

impl MetaGraphChange {
    /// The changed MetaGraphDef without a graph, which [`saved_model`] adds.
    pub fn write(&self, meta_graph: MetaGraphView) -> Vec<u8> {
        let mut info = map_fields(
            wire::bytes(meta_graph.bytes(), INFO).unwrap_or_default(),
            |number, _, _| number == TAG && self.tags.is_some(),
        );
        self.tags
            .iter()
            .flatten()
            .for_each(|tag| wire::put_bytes(info.tail(), TAG, tag.as_bytes()));
        let mut out = Rope::default();
        out.put_message(INFO, &mut info);
        out.append(&mut map_fields(meta_graph.bytes(), |number, entry, _| match number {
            INFO | GRAPH => true,
            COLLECTION => self.collections.contains_key(wire::string(entry, 1)),
            SIGNATURE => self.signatures.contains_key(wire::string(entry, 1)),
            OBJECT_GRAPH => self.object_graph.is_some(),
            _ => false,
        }));
        let collections = self
            .collections
            .iter()
            .filter_map(|(key, it)| Some((COLLECTION, key, it.as_ref()?.encode_to_vec())));
        let signatures =
            self.signatures.iter().map(|(key, it)| (SIGNATURE, key, it.encode_to_vec()));
        for (number, key, value) in collections.chain(signatures) {
            wire::put_header(
                out.tail(),
                number,
                wire::field_len(key.len()) + wire::field_len(value.len()),
            );
            wire::put_bytes(out.tail(), 1, key.as_bytes());
            wire::put_bytes(out.tail(), 2, &value);
        }
        if let Some(objects) = &self.object_graph {
            wire::put_bytes(out.tail(), OBJECT_GRAPH, &objects.encode_to_vec());
        }
        out.into_vec()
    }
}

/// A serialized SavedModel: one MetaGraphDef from its graph and the rest of it, and `others`.
pub fn saved_model<'a>(
    rest: Vec<u8>,
    mut graph: Rope<'a>,
    others: &[MetaGraphView<'a>],
) -> Rope<'a> {
    const SCHEMA_VERSION: u32 = 1;
    const META_GRAPH: u32 = 2;
    // Readers that tell containers apart expect the fields in order.
    let info_length = wire::Reader::new(&rest)
        .take_while(|field| field.number == INFO)
        .map(|it| it.raw.len())
        .sum();
    let mut meta_graph = Rope::from(rest[..info_length].to_vec());
    meta_graph.put_message(GRAPH, &mut graph);
    meta_graph.tail().extend_from_slice(&rest[info_length..]);
    let mut out = Rope::default();
    wire::put_varint_field(out.tail(), SCHEMA_VERSION, 1);
    out.put_message(META_GRAPH, &mut meta_graph);
    others.iter().for_each(|other| out.put_bytes(META_GRAPH, other.bytes()));
    out
}

impl MetaGraphView<'_> {
    /// The object graph as an owned message, to be changed.
    pub fn decode_object_graph(self) -> Option<SavedObjectGraph> {
        SavedObjectGraph::decode(wire::bytes(self.bytes(), OBJECT_GRAPH)?).ok()
    }
}
