//! Signatures of ops and functions.

use super::{Attr, ListView, ShapeView};
use crate::{DataType, wire};

view! {
    /// An `OpDef`.
    OpView
}

impl<'a> OpView<'a> {
    /// The op's name.
    pub fn name(self) -> &'a str {
        wire::string(self.0, 1)
    }

    /// Its input arguments, each of which may stand for several tensors.
    pub fn inputs(self) -> impl Iterator<Item = ArgView<'a>> + Clone {
        wire::all_bytes(self.0, 2).map(ArgView)
    }

    /// Its output arguments, each of which may stand for several tensors.
    pub fn outputs(self) -> impl Iterator<Item = ArgView<'a>> + Clone {
        wire::all_bytes(self.0, 3).map(ArgView)
    }

    /// The attrs that it declares.
    pub fn attrs(self) -> impl Iterator<Item = AttrDefView<'a>> + Clone {
        wire::all_bytes(self.0, 4).map(AttrDefView)
    }

    /// The attr that it declares under this name.
    pub fn attr(self, name: &str) -> Option<AttrDefView<'a>> {
        self.attrs().find(|attr| wire::bytes(attr.0, 1) == Some(name.as_bytes()))
    }

    /// The first producer version that may not use the op.
    pub fn removed_in(self) -> Option<i32> {
        wire::bytes(self.0, 8).map(|deprecation| wire::varint(deprecation, 1) as i32)
    }

    /// As an owned message, to be changed.
    pub fn decode(self) -> crate::types::OpDef {
        prost::Message::decode(self.0).unwrap_or_default()
    }

    /// Whether it may give other results for the same inputs, or have an effect.
    pub fn is_stateful(self) -> bool {
        wire::varint(self.0, 17) != 0
    }
}

view! {
    /// An `OpDef.ArgDef`: one tensor or a list of them.
    ArgView
}

impl<'a> ArgView<'a> {
    /// The argument's name.
    pub fn name(self) -> &'a str {
        wire::string(self.0, 1)
    }

    /// The type, if no attr decides it.
    pub fn fixed_type(self) -> Option<DataType> {
        Some(DataType(wire::varint(self.0, 3) as i32)).filter(|&dtype| dtype != DataType::INVALID)
    }

    /// The attr that holds the type.
    pub fn type_attr(self) -> Option<&'a str> {
        self.attr_name(4)
    }

    /// The attr that holds the length of a list of one type.
    pub fn number_attr(self) -> Option<&'a str> {
        self.attr_name(5)
    }

    /// The attr that holds the types of a mixed list.
    pub fn type_list_attr(self) -> Option<&'a str> {
        self.attr_name(6)
    }

    /// Whether it takes or gives a ref variable itself.
    pub fn is_ref(self) -> bool {
        wire::varint(self.0, 16) != 0
    }

    /// The type and shape of each thing that a resource or variant argument holds.
    pub fn handle_data(self) -> impl Iterator<Item = (DataType, ShapeView<'a>)> {
        wire::all_bytes(self.0, 7).map(|held| {
            let shape = ShapeView::new(wire::bytes(held, 2).unwrap_or_default());
            (DataType(wire::varint(held, 1) as i32), shape)
        })
    }

    fn attr_name(self, number: u32) -> Option<&'a str> {
        Some(wire::string(self.0, number)).filter(|name| !name.is_empty())
    }
}

view! {
    /// An `OpDef.AttrDef`.
    AttrDefView
}

impl<'a> AttrDefView<'a> {
    /// The attr's name.
    pub fn name(self) -> &'a str {
        wire::string(self.0, 1)
    }

    /// Such as `int` or `list(type)`.
    pub fn type_name(self) -> &'a str {
        wire::string(self.0, 2)
    }

    /// The default as a serialized `AttrValue`.
    pub fn default_bytes(self) -> Option<&'a [u8]> {
        wire::bytes(self.0, 3)
    }

    /// `None` if every node must state the attr.
    pub fn default_value(self) -> Option<Attr<'a>> {
        self.default_bytes().map(Attr::new)
    }

    /// The least value of an int, or the least length of a list.
    pub fn minimum(self) -> Option<i64> {
        (wire::varint(self.0, 5) != 0).then(|| wire::varint(self.0, 6) as i64)
    }

    /// `None` if any value of its kind is allowed.
    pub fn allowed_values(self) -> Option<ListView<'a>> {
        Attr::new(wire::bytes(self.0, 7)?).list()
    }
}
