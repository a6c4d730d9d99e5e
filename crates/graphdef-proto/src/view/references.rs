//! Finds and rewrites the names in a MetaGraphDef. One description of where they lie serves both.

use super::meta_graph::ASSETS_COLLECTION;
use super::{MetaGraphView, Place, Reference, SaverPart};
use crate::limits;
use crate::wire::{self, Reader, Rope, Value};

/// The collections that Python reads as `VariableDef`s.
const VARIABLE_COLLECTIONS: [&str; 7] = [
    "variables",
    "trainable_variables",
    "local_variables",
    "model_variables",
    "moving_average_variables",
    "metric_variables",
    "global_step",
];

impl<'a> MetaGraphView<'a> {
    /// Every name of a node, a tensor or a function outside the graph, in the order of the file.
    pub fn references(self) -> Vec<Reference<'a>> {
        let mut all = Vec::new();
        self.map_names(|reference| {
            all.push(reference);
            None
        });
        all
    }

    /// The MetaGraphDef with each name that `rename` gives a new one for replaced. `rename` gets
    /// the name with its port, and returns it so. All else, the graph too, is borrowed as it is.
    pub fn map_names(self, mut rename: impl FnMut(Reference<'a>) -> Option<String>) -> Rope<'a> {
        let mut walk = Walk { rename: &mut rename, savers: 0 };
        walk.message(self.bytes(), Holder::MetaGraph, 0).unwrap_or_else(|| self.bytes().into())
    }
}

/// A type of message that has names in it or below it.
#[derive(Clone, Copy)]
enum Holder<'a> {
    MetaGraph,
    MetaInfo,
    /// A message whose field 1 is a name: a map's entry, a `NodeList`, a `TensorBinding`.
    FirstField(Place<'a>),
    Saver(usize),
    SignatureEntry,
    Signature(&'a str),
    TensorEntry {
        signature: &'a str,
        is_input: bool,
    },
    TensorInfo(Place<'a>),
    Sparse(Place<'a>),
    Composite(Place<'a>),
    Asset,
    CollectionEntry,
    Collection(&'a str),
    BytesList(&'a str),
    AnyList(&'a str),
    Any(&'a str),
    Variable(&'a str),
    QueueRunner,
    CondContext,
    WhileContext,
    NestedContext,
    ContextValues,
    ExternalValue,
    /// The `Signatures` of a session bundle, the format before SavedModel, and its parts.
    BundleSignatures,
    BundleSignatureEntry,
    BundleSignature,
    BundleBindings,
    BundleBindingMap,
    BundleBindingEntry,
    ObjectGraph,
    Object,
    CapturedTensor,
}

enum Content<'a> {
    Name(Place<'a>),
    Message(Holder<'a>),
}

struct Walk<'r, 'a> {
    rename: &'r mut dyn FnMut(Reference<'a>) -> Option<String>,
    /// How many of the collection's savers have been met.
    savers: usize,
}

impl<'a> Walk<'_, 'a> {
    /// `None` if nothing in the message changes.
    fn message(&mut self, bytes: &'a [u8], holder: Holder<'a>, depth: usize) -> Option<Rope<'a>> {
        // The items of a collection are opaque to `check`, so nothing else bounds their depth.
        if depth > limits::NESTING {
            return None;
        }
        let mut changed: Option<Rope> = None;
        let mut copied = 0;
        for field in Reader::new(bytes) {
            let Value::Bytes(payload) = field.value else { continue };
            let replacement = match self.content(holder, bytes, field.number) {
                Some(Content::Name(place)) => {
                    (self.rename)(Reference { place, name: wire::text(payload) }).map(|name| {
                        let mut rope = Rope::default();
                        rope.tail().extend_from_slice(name.as_bytes());
                        rope
                    })
                }
                Some(Content::Message(inner)) => self.message(payload, inner, depth + 1),
                None => None,
            };
            if let Some(mut replacement) = replacement {
                let (start, rope) =
                    (wire::offset_in(bytes, field.raw), changed.get_or_insert_default());
                rope.push(&bytes[copied..start]);
                rope.put_message(field.number, &mut replacement);
                copied = start + field.raw.len();
            }
        }
        changed.as_mut()?.push(&bytes[copied..]);
        changed
    }

    /// What the field with this number holds, in a message of this type.
    fn content(&mut self, holder: Holder<'a>, bytes: &'a [u8], number: u32) -> Option<Content<'a>> {
        use Holder::*;
        let name = |place| Some(Content::Name(place));
        let key = || wire::string(bytes, 1);
        let bundle_tensor = FirstField(Place::SignatureOutput { signature: "", key: "" });
        Some(Content::Message(match (holder, number) {
            (MetaGraph, 1) => MetaInfo,
            (MetaGraph, 3) => Saver(0),
            (MetaGraph, 4) => CollectionEntry,
            (MetaGraph, 5) => SignatureEntry,
            (MetaGraph, 6) => Asset,
            (MetaGraph, 7) => ObjectGraph,
            (MetaInfo, 8) => FirstField(Place::FunctionAlias),
            (FirstField(place) | TensorInfo(place), 1) | (Sparse(place), 1..=3) => {
                return name(place);
            }
            (Saver(saver), 1..=3) => {
                let parts = [SaverPart::Filename, SaverPart::Save, SaverPart::Restore];
                return name(Place::Saver { number: saver, part: parts[number as usize - 1] });
            }

            (SignatureEntry, 2) => Signature(key()),
            (Signature(signature), 1 | 2) => TensorEntry { signature, is_input: number == 1 },
            (TensorEntry { signature, is_input: true }, 2) => {
                TensorInfo(Place::SignatureInput { signature, key: key() })
            }
            (TensorEntry { signature, is_input: false }, 2) => {
                TensorInfo(Place::SignatureOutput { signature, key: key() })
            }
            (TensorInfo(place), 4) => Sparse(place),
            (TensorInfo(place), 5) => Composite(place),
            (Composite(place), 2) => TensorInfo(place),
            (Asset, 1) => TensorInfo(Place::Asset),

            (CollectionEntry, 2) => Collection(key()),
            (Collection(key), 1) => FirstField(Place::Collection { key }),
            (Collection(key), 2) => BytesList(key),
            (Collection(key), 5) => AnyList(key),
            (BytesList("savers"), 1) => {
                self.savers += 1;
                Saver(self.savers)
            }
            (BytesList("queue_runners"), 1) => QueueRunner,
            (BytesList("cond_context") | NestedContext, 1) => CondContext,
            (BytesList("while_context"), 1) | (NestedContext, 2) => WhileContext,
            (BytesList(key), 1) if VARIABLE_COLLECTIONS.contains(&key) => Variable(key),
            (AnyList(key), 1) => Any(key),
            (Any(ASSETS_COLLECTION | "serving_assets"), 2) => Asset,
            (Any("serving_signatures"), 2) => BundleSignatures,
            (Variable(collection), 1..=3 | 6) => return name(Place::Variable { collection }),
            (QueueRunner, 1..=4) => return name(Place::QueueRunner),
            (CondContext, 5) | (WhileContext, 9) => ContextValues,
            (CondContext, 6) | (WhileContext, 12) => NestedContext,
            (ContextValues, 2) => ExternalValue,
            (CondContext, 2 | 3)
            | (WhileContext, 5..=8 | 10 | 11)
            | (ContextValues, 1)
            | (ExternalValue, 1 | 2) => return name(Place::ControlFlowContext),

            (BundleSignatures, 1) | (BundleSignatureEntry, 2) => BundleSignature,
            (BundleSignatures, 2) => BundleSignatureEntry,
            (BundleSignature, 1 | 2) => BundleBindings,
            (BundleSignature, 3) => BundleBindingMap,
            (BundleBindings, 1) => FirstField(Place::SignatureInput { signature: "", key: "" }),
            (BundleBindingMap, 1) => BundleBindingEntry,
            (BundleBindings, 2 | 3) | (BundleBindingEntry, 2) => bundle_tensor,

            (ObjectGraph, 1) => Object,
            (ObjectGraph, 2) | (Object, 6 | 8) => FirstField(Place::ObjectFunction),
            (Object, 9) => FirstField(Place::ObjectConstant),
            (Object, 12) => CapturedTensor,
            (CapturedTensor, 2) => return name(Place::ObjectFunction),
            _ => return None,
        }))
    }
}
