//! Attr values.

use super::{ShapeView, TensorView};
use crate::DataType;
use crate::wire::{self, Reader, Value, WireType};

/// An `AttrValue`. Two are equal when they mean the same, however they are encoded.
#[derive(Clone, Copy, Debug)]
pub enum Attr<'a> {
    /// No member of the oneof is set.
    Empty,
    /// The field `s`, which need not be UTF-8.
    Bytes(&'a [u8]),
    /// The field `i`.
    Int(i64),
    /// The field `f`.
    Float(f32),
    /// The field `b`.
    Bool(bool),
    /// The field `type`.
    Type(DataType),
    /// The field `shape`.
    Shape(ShapeView<'a>),
    /// The field `tensor`.
    Tensor(TensorView<'a>),
    /// The field `list`.
    List(ListView<'a>),
    /// The field `func`.
    Func(FuncView<'a>),
    /// In a function body: the value of the function's attr with this name.
    Placeholder(&'a str),
}

macro_rules! accessors {
    ($($method:ident: $variant:ident -> $value:ty;)*) => {$(
        /// The value, if it is of this kind.
        #[inline]
        pub fn $method(self) -> Option<$value> {
            if let Attr::$variant(value) = self { Some(value) } else { None }
        }
    )*};
}

impl<'a> Attr<'a> {
    /// Reads a serialized `AttrValue`.
    #[inline]
    pub fn new(bytes: &'a [u8]) -> Self {
        let member = Reader::new(bytes).find_map(|field| match (field.number, field.value) {
            (1, Value::Bytes(list)) => Some(Attr::List(ListView(list))),
            (2, Value::Bytes(bytes)) => Some(Attr::Bytes(bytes)),
            (3, Value::Varint(value)) => Some(Attr::Int(value as i64)),
            (4, Value::Fixed32(bits)) => Some(Attr::Float(f32::from_bits(bits))),
            (5, Value::Varint(value)) => Some(Attr::Bool(value != 0)),
            (6, Value::Varint(value)) => Some(Attr::Type(DataType(value as i32))),
            (7, Value::Bytes(shape)) => Some(Attr::Shape(ShapeView::new(shape))),
            (8, Value::Bytes(tensor)) => Some(Attr::Tensor(TensorView::new(tensor))),
            (9, Value::Bytes(name)) => Some(Attr::Placeholder(wire::text(name))),
            (10, Value::Bytes(func)) => Some(Attr::Func(FuncView(func))),
            _ => None,
        });
        member.unwrap_or(Attr::Empty)
    }

    accessors! {
        bytes: Bytes -> &'a [u8];
        int: Int -> i64;
        float: Float -> f32;
        bool: Bool -> bool;
        data_type: Type -> DataType;
        shape: Shape -> ShapeView<'a>;
        tensor: Tensor -> TensorView<'a>;
        list: List -> ListView<'a>;
        func: Func -> FuncView<'a>;
    }

    /// An `s` value that is UTF-8.
    #[inline]
    pub fn str(self) -> Option<&'a str> {
        str::from_utf8(self.bytes()?).ok()
    }

    /// The functions that this value names itself: one for a `func`, any number for a list.
    pub fn funcs(self) -> impl Iterator<Item = FuncView<'a>> {
        self.func().into_iter().chain(self.list().unwrap_or_default().funcs())
    }
}

/// The key of a map entry, and bytes that hold its value.
#[inline(always)]
fn split_entry(entry: &[u8]) -> (&[u8], &[u8]) {
    match *entry {
        [0x0a, length @ ..0x80, ref rest @ ..]
            if let Some(parts) = rest.split_at_checked(length.into()) =>
        {
            parts
        }
        _ => (wire::bytes(entry, 1).unwrap_or_default(), entry),
    }
}

#[inline]
fn value_in(entry: &[u8]) -> Attr<'_> {
    Attr::new(wire::bytes(entry, 2).unwrap_or_default())
}

#[inline]
pub(super) fn attrs_in(message: &[u8], map: u32) -> impl Iterator<Item = (&str, Attr<'_>)> + Clone {
    wire::all_bytes(message, map)
        .map(split_entry)
        .map(|(key, rest)| (wire::text(key), value_in(rest)))
}

#[inline]
pub(super) fn serialized_attrs_in(message: &[u8], map: u32) -> impl Iterator<Item = (&str, &[u8])> {
    let entries = wire::all_bytes(message, map).map(split_entry);
    entries.map(|(key, rest)| (wire::text(key), wire::bytes(rest, 2).unwrap_or_default()))
}

#[inline]
pub(super) fn attr_in<'a>(message: &'a [u8], map: u32, name: &str) -> Option<Attr<'a>> {
    let mut fields = wire::Reader::new(message);
    loop {
        let (key, rest) = split_entry(wire::next_bytes(&mut fields, map)?);
        if key == name.as_bytes() {
            return Some(value_in(rest));
        }
    }
}

view! {
    /// An `AttrValue.ListValue`.
    ListView
}

impl<'a> ListView<'a> {
    /// The `s` values.
    pub fn strings(self) -> impl Iterator<Item = &'a [u8]> + Clone {
        wire::all_bytes(self.0, 2)
    }

    /// The `i` values.
    pub fn ints(self) -> impl Iterator<Item = i64> + Clone + use<'a> {
        wire::scalars(self.0, 3, WireType::Varint).map(|value| value as i64)
    }

    /// The `f` values.
    pub fn floats(self) -> impl Iterator<Item = f32> + Clone + use<'a> {
        wire::scalars(self.0, 4, WireType::Fixed32).map(|bits| f32::from_bits(bits as u32))
    }

    /// The `b` values.
    pub fn bools(self) -> impl Iterator<Item = bool> + Clone + use<'a> {
        wire::scalars(self.0, 5, WireType::Varint).map(|value| value != 0)
    }

    /// The `type` values.
    pub fn types(self) -> impl Iterator<Item = DataType> + Clone + use<'a> {
        wire::scalars(self.0, 6, WireType::Varint).map(|value| DataType(value as i32))
    }

    /// The `shape` values.
    pub fn shapes(self) -> impl Iterator<Item = ShapeView<'a>> + Clone {
        wire::all_bytes(self.0, 7).map(ShapeView::new)
    }

    /// The `tensor` values.
    pub fn tensors(self) -> impl Iterator<Item = TensorView<'a>> + Clone {
        wire::all_bytes(self.0, 8).map(TensorView::new)
    }

    /// The `func` values.
    pub fn funcs(self) -> impl Iterator<Item = FuncView<'a>> + Clone {
        wire::all_bytes(self.0, 9).map(FuncView)
    }

    /// The items of all kinds. A valid list has only one kind.
    pub fn items(self) -> impl Iterator<Item = Attr<'a>> {
        (self.strings().map(Attr::Bytes))
            .chain(self.ints().map(Attr::Int))
            .chain(self.floats().map(Attr::Float))
            .chain(self.bools().map(Attr::Bool))
            .chain(self.types().map(Attr::Type))
            .chain(self.shapes().map(Attr::Shape))
            .chain(self.tensors().map(Attr::Tensor))
            .chain(self.funcs().map(Attr::Func))
    }
}

view! {
    /// A `NameAttrList`: a function's name, and values for its attrs.
    FuncView
}

impl<'a> FuncView<'a> {
    /// The function's name.
    pub fn name(self) -> &'a str {
        wire::string(self.0, 1)
    }

    /// Each attr's name and value.
    pub fn attrs(self) -> impl Iterator<Item = (&'a str, Attr<'a>)> + Clone {
        attrs_in(self.0, 2)
    }

    /// The value that it gives to one attr.
    pub fn attr(self, name: &str) -> Option<Attr<'a>> {
        attr_in(self.0, 2, name)
    }

    /// Each attr's name and its serialized `AttrValue`.
    pub fn serialized_attrs(self) -> impl Iterator<Item = (&'a str, &'a [u8])> {
        serialized_attrs_in(self.0, 2)
    }
}
