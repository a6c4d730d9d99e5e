//! Compares two messages of any type, field by field. A field counts unless it is listed here, so
//! one that a later schema adds is not overlooked.

use graphdef_proto::schema::{self, Field, Kind, Label};
use graphdef_proto::wire::{Reader, WireType};
use graphdef_proto::{Attr, ShapeView, TensorView};

use crate::attrs::AttrDiff;
use crate::change::matched;
use crate::reflection::{Reflected, number_text, tensor_text};
use crate::{Detail, Rules};

/// What a field means beyond its type.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Meaning {
    Plain,
    /// Documentation, or a hint that TensorFlow works out again.
    Nothing,
    TensorName,
    FunctionName,
    /// The index of an object in the object graph.
    ObjectId,
    /// A list of messages whose order means nothing, and the field that names each.
    NamedBy(&'static str),
}

fn meaning(message: Reflected, field: &Field) -> Meaning {
    match (message.schema.name.trim_start_matches("tensorflow."), field.name) {
        (_, "summary" | "description" | "explanation" | "experimental_full_type") => {
            Meaning::Nothing
        }
        ("TensorInfo", "name") | ("TensorInfo.CooSparse" | "CollectionDef.NodeList", _) => {
            Meaning::TensorName
        }
        ("SaverDef", name) if name.ends_with("_name") => Meaning::TensorName,
        ("SavedFunction", "concrete_functions")
        | ("SavedBareConcreteFunction", "concrete_function_name")
        | ("CapturedTensor", "concrete_function") => Meaning::FunctionName,
        ("SaveableObject", _) | ("SavedConcreteFunction", "bound_inputs") => Meaning::ObjectId,
        (_, name) if name.ends_with("node_id") => Meaning::ObjectId,
        ("OpDef", "attr") => Meaning::NamedBy("name"),
        ("SavedObject", "children" | "dependencies") => Meaning::NamedBy("local_name"),
        _ if field.label == Label::Map => Meaning::NamedBy("key"),
        _ => Meaning::Plain,
    }
}

/// Gathers the differences, each under the path of its field.
pub(crate) struct MessageDiff<'d, 'a> {
    rules: &'d Rules,
    /// On each side, the name of each object of the object graph.
    objects: [&'d [String]; 2],
    /// Bounds the nesting of `Any`s, which no check of the file has counted.
    depth: usize,
    pub details: Vec<Detail<'a>>,
}

impl<'d, 'a> MessageDiff<'d, 'a> {
    pub fn new(rules: &'d Rules) -> Self {
        Self::with_objects(rules, [&[], &[]])
    }

    pub fn with_objects(rules: &'d Rules, objects: [&'d [String]; 2]) -> Self {
        MessageDiff { rules, objects, depth: 0, details: Vec::new() }
    }

    /// Compares all fields but those that the caller has `handled`. It recurses only as deep as
    /// messages nest.
    pub fn except(mut self, pair: [Reflected<'a>; 2], handled: &[&str]) -> Vec<Detail<'a>> {
        self.fields("", pair, handled);
        self.details
    }

    pub fn fields(&mut self, path: &str, pair: [Reflected<'a>; 2], handled: &[&str]) {
        // Equal indices may stand for different objects.
        if pair[0].bytes == pair[1].bytes && self.objects.iter().all(|names| names.is_empty()) {
            return;
        }
        let joined =
            |name: &str| if path.is_empty() { name.into() } else { format!("{path}.{name}") };
        for field in pair[0].schema.fields.iter().filter(|field| !handled.contains(&field.name)) {
            match (meaning(pair[0], field), field.kind) {
                (Meaning::Nothing, _) => {}
                (meaning, Kind::Message(_)) => {
                    self.messages(&joined(field.name), pair, field, meaning)
                }
                (meaning, _) => {
                    let [old, new] = [0, 1].map(|side| self.text(side, pair[side], field, meaning));
                    self.details.extend(Detail::if_differs(joined(field.name), old, new));
                }
            }
        }
        let [old, new] = pair.map(|part| {
            let fields = Reader::new(part.bytes);
            let unknown = fields
                .filter(|it| part.schema.known_field(it.number, it.value.wire_type()).is_none());
            unknown.map(|field| field.raw.escape_ascii().to_string()).collect::<String>()
        });
        self.details.extend(Detail::if_differs(joined("unknown fields"), old, new));
    }

    fn text(&self, side: usize, message: Reflected, field: &Field, meaning: Meaning) -> String {
        let mut texts = message.texts(field);
        if texts.is_empty() && field.label == Label::Implicit && field.wire_type != WireType::Bytes
        {
            texts.push(number_text(field.kind, 0));
        }
        for text in &mut texts {
            let object = || self.objects[side].get(text.parse::<usize>().ok()?);
            match meaning {
                Meaning::TensorName => *text = tensor_text(text),
                Meaning::FunctionName if side == 0 => {
                    *text = self.rules.renames.new_name(text).into()
                }
                Meaning::ObjectId if let Some(name) = object() => *text = name.clone(),
                _ => {}
            }
            // In quotes, no two lists read alike.
            if (text.is_empty() && field.label != Label::Implicit)
                || (field.is_repeated() && text.contains([',', '"']))
            {
                *text = format!("{text:?}");
            }
        }
        texts.join(", ")
    }

    fn messages(&mut self, path: &str, pair: [Reflected<'a>; 2], field: &Field, meaning: Meaning) {
        if !field.is_repeated() {
            let is_choice = field.rivals.count_ones() > 1;
            let values = pair.map(|holder| holder.parts(field.name).next());
            // Outside a oneof, an absent message is an empty one. A default value is not.
            let means_presence = is_choice || field.name == "default_value";
            let or_empty = pair.map(|holder| Some(holder.part(field.name)));
            if values.iter().any(Option::is_some) {
                self.values(path, if means_presence { values } else { or_empty }, &[]);
            }
            return;
        }
        let key_field = if let Meaning::NamedBy(name) = meaning { Some(name) } else { None };
        let key_meaning =
            if field.name == "function_aliases" { Meaning::FunctionName } else { Meaning::Plain };
        let keyed = [0, 1].map(|side| {
            let items =
                pair[side].parts(field.name).enumerate().map(|(index, item)| match key_field {
                    Some(name) => (self.text(side, item, item.field(name), key_meaning), item),
                    None => (index.to_string(), item),
                });
            Vec::from_iter(items)
        });
        let [old, new] = keyed.each_ref().map(|items| items.iter().map(|item| (&item.0[..], item)));
        for (old, new) in matched(old, new) {
            let Some((key, item)) = old.or(new) else { continue };
            let (path, items) = (format!("{path}[{key}]"), [old, new].map(|it| it.map(|it| it.1)));
            if field.label != Label::Map {
                self.values(&path, items, key_field.as_slice());
            } else if let Kind::Message(_) = item.field("value").kind {
                self.values(&path, items.map(|entry| Some(entry?.part("value"))), &[]);
            } else {
                let text =
                    |entry: Reflected| self.text(0, entry, entry.field("value"), Meaning::Plain);
                let [old, new] = items.map(|entry| entry.map(text).unwrap_or_default());
                self.details.extend(Detail::if_differs(path, old, new));
            }
        }
    }

    /// Either may be absent.
    pub fn values(&mut self, path: &str, pair: [Option<Reflected<'a>>; 2], handled: &[&str]) {
        let as_attr = |part: Reflected<'a>| match part.schema {
            it if *it == schema::ATTR_VALUE => Some(Attr::new(part.bytes)),
            it if *it == schema::TENSOR_PROTO => Some(Attr::Tensor(TensorView::new(part.bytes))),
            it if *it == schema::TENSOR_SHAPE_PROTO => {
                Some(Attr::Shape(ShapeView::new(part.bytes)))
            }
            _ => None,
        };
        let attrs = pair.map(|part| part.and_then(as_attr));
        if attrs.iter().any(Option::is_some) {
            let MessageDiff { rules, details, .. } = self;
            return AttrDiff { name: path, rules, details }.values("", attrs);
        }
        let pair = match pair.map(|part| part?.unpacked(self.depth + 1)) {
            [Some(old), Some(new)] if old.schema == new.schema => [Some(old), Some(new)],
            _ => pair,
        };
        let Some(Reflected { schema, .. }) = pair[0].or(pair[1]) else { return };
        let before = self.details.len();
        self.depth += 1;
        self.fields(
            path,
            pair.map(|part| part.unwrap_or(Reflected { bytes: &[], schema })),
            handled,
        );
        self.depth -= 1;
        if self.details.len() == before {
            let [old, new] = pair.map(|part| if part.is_some() { "{}" } else { "" });
            self.details.extend(Detail::if_differs(path, old, new));
        }
    }
}
