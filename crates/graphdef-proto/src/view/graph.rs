//! Graphs, nodes and functions.

use prost::Message;

use super::attr::{attr_in, attrs_in, serialized_attrs_in};
use super::{Attr, OpView};
use crate::types::VersionDef;
use crate::wire::{self, Value};

view! {
    /// A `GraphDef`.
    GraphView
}

impl<'a> GraphView<'a> {
    /// The number of the field `node`.
    pub const NODE: u32 = 1;
    /// The number of the field `library`.
    pub const LIBRARY: u32 = 2;
    /// The number of the field `versions`.
    pub const VERSIONS: u32 = 4;

    /// The top-level nodes, in the order of the file.
    #[inline]
    pub fn nodes(self) -> impl Iterator<Item = NodeView<'a>> + Clone {
        let mut fields = wire::LongReader::new(self.0);
        std::iter::from_fn(move || wire::next_bytes(&mut fields, Self::NODE).map(NodeView))
    }

    /// The top-level nodes and those of each function, in one pass.
    #[inline]
    pub fn all_nodes(self) -> impl Iterator<Item = NodeView<'a>> {
        let mut fields = wire::LongReader::new(self.0);
        let in_library = |library| LibraryView(library).functions().flat_map(FunctionView::nodes);
        let mut in_functions = in_library(&[]);
        std::iter::from_fn(move || {
            loop {
                if let Some(node) = in_functions.next() {
                    return Some(node);
                }
                match fields.next()? {
                    wire::Field { number: Self::NODE, value: Value::Bytes(node), .. } => {
                        return Some(NodeView(node));
                    }
                    wire::Field { number: Self::LIBRARY, value: Value::Bytes(library), .. } => {
                        in_functions = in_library(library)
                    }
                    _ => {}
                }
            }
        })
    }

    /// Finding it takes a pass over the nodes.
    pub fn library(self) -> LibraryView<'a> {
        LibraryView(self.field(Self::LIBRARY))
    }

    /// All zero if absent. Finding them takes a pass over the nodes.
    pub fn versions(self) -> VersionDef {
        VersionDef::decode(self.field(Self::VERSIONS)).unwrap_or_default()
    }

    fn field(self, number: u32) -> &'a [u8] {
        wire::next_bytes(&mut wire::LongReader::new(self.0), number).unwrap_or_default()
    }
}

view! {
    /// A `FunctionDefLibrary`.
    LibraryView
}

impl<'a> LibraryView<'a> {
    /// The number of the field `function`.
    pub const FUNCTION: u32 = 1;
    /// The number of the field `gradient`.
    pub const GRADIENT: u32 = 2;
    /// The number of the field `registered_gradients`.
    pub const REGISTERED_GRADIENT: u32 = 3;

    /// The functions, in the order of the file.
    pub fn functions(self) -> impl Iterator<Item = FunctionView<'a>> + Clone {
        wire::all_bytes(self.0, Self::FUNCTION).map(FunctionView)
    }

    /// The names of a function and of its gradient function.
    pub fn gradients(self) -> impl Iterator<Item = (&'a str, &'a str)> {
        wire::all_bytes(self.0, Self::GRADIENT).map(string_pair)
    }

    /// The functions that Python takes as the gradients of nodes with a `_gradient_op_type`.
    pub fn registered_gradient_functions(self) -> impl Iterator<Item = &'a str> {
        wire::all_bytes(self.0, Self::REGISTERED_GRADIENT).map(|entry| wire::string(entry, 1))
    }
}

view! {
    /// A `NodeDef`.
    NodeView
}

impl<'a> NodeView<'a> {
    /// The number of the field `name`.
    pub const NAME: u32 = 1;
    /// The number of the field `op`.
    pub const OP: u32 = 2;
    /// The number of the field `input`.
    pub const INPUT: u32 = 3;
    /// The number of the field `device`.
    pub const DEVICE: u32 = 4;
    /// The number of the field `attr`.
    pub const ATTR: u32 = 5;

    /// Goes before a node's name in `_class`.
    pub const COLOCATION: &'static [u8] = b"loc:@";

    /// The node's name.
    #[inline]
    pub fn name(self) -> &'a str {
        wire::string(self.0, Self::NAME)
    }

    /// The name of an op, or of a function that the node calls.
    #[inline]
    pub fn op(self) -> &'a str {
        wire::string(self.0, Self::OP)
    }

    /// Data and control inputs, as written.
    #[inline]
    pub fn inputs(self) -> impl Iterator<Item = &'a str> + Clone {
        wire::all_strings(self.0, Self::INPUT)
    }

    /// The device that it asks for; empty if it asks for none.
    #[inline]
    pub fn device(self) -> &'a str {
        wire::string(self.0, Self::DEVICE)
    }

    /// In the order of the file.
    #[inline]
    pub fn attrs(self) -> impl Iterator<Item = (&'a str, Attr<'a>)> + Clone {
        attrs_in(self.0, Self::ATTR)
    }

    /// An attr that the node states itself. Defaults are not filled in.
    #[inline]
    pub fn attr(self, name: &str) -> Option<Attr<'a>> {
        attr_in(self.0, Self::ATTR, name)
    }

    /// Each attr's name and its serialized `AttrValue`.
    #[inline]
    pub fn serialized_attrs(self) -> impl Iterator<Item = (&'a str, &'a [u8])> {
        serialized_attrs_in(self.0, Self::ATTR)
    }

    /// The nodes that `_class` colocates this one with.
    pub fn colocations(self) -> impl Iterator<Item = &'a [u8]> {
        let classes = self.attr("_class").and_then(Attr::list).unwrap_or_default();
        classes.strings().filter_map(|class| class.strip_prefix(Self::COLOCATION))
    }
}

view! {
    /// A `FunctionDef`.
    FunctionView
}

impl<'a> FunctionView<'a> {
    /// The number of the field `signature`.
    pub const SIGNATURE: u32 = 1;
    /// The number of the field `node_def`.
    pub const NODE: u32 = 3;
    /// The number of the field `attr`.
    pub const ATTR: u32 = 5;
    /// The number of the field `arg_attr`.
    pub const ARG_ATTR: u32 = 7;

    /// The function's name.
    pub fn name(self) -> &'a str {
        self.signature().name()
    }

    /// Its arguments, results and attrs, in the form of an op's definition.
    pub fn signature(self) -> OpView<'a> {
        OpView::new(wire::bytes(self.0, Self::SIGNATURE).unwrap_or_default())
    }

    /// The nodes of its body.
    #[inline]
    pub fn nodes(self) -> impl Iterator<Item = NodeView<'a>> + Clone {
        wire::all_bytes(self.0, Self::NODE).map(NodeView)
    }

    /// Each output argument's name and the tensor that it returns.
    pub fn returns(self) -> impl Iterator<Item = (&'a str, &'a str)> {
        wire::all_bytes(self.0, 4).map(string_pair)
    }

    /// Each control output's name and the node that must run for it.
    pub fn control_returns(self) -> impl Iterator<Item = (&'a str, &'a str)> {
        wire::all_bytes(self.0, 6).map(string_pair)
    }

    /// The function's own attrs, such as `_noinline`.
    pub fn attrs(self) -> impl Iterator<Item = (&'a str, Attr<'a>)> {
        attrs_in(self.0, Self::ATTR)
    }

    /// One of the function's own attrs.
    pub fn attr(self, name: &str) -> Option<Attr<'a>> {
        attr_in(self.0, Self::ATTR, name)
    }

    /// The attrs of the arguments, each with its argument's position.
    pub fn arg_attrs(self) -> impl Iterator<Item = (u32, &'a str, Attr<'a>)> {
        wire::all_bytes(self.0, Self::ARG_ATTR).flat_map(|entry| {
            let position = wire::varint(entry, 1) as u32;
            let attrs = attrs_in(wire::bytes(entry, 2).unwrap_or_default(), 1);
            attrs.map(move |(name, value)| (position, name, value))
        })
    }
}

fn string_pair(message: &[u8]) -> (&str, &str) {
    (wire::string(message, 1), wire::string(message, 2))
}
