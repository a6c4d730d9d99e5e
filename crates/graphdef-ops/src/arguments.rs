//! What an op's or a function's arguments come to, given a node's attrs.

use graphdef_proto::{ArgView, Attr, DataType, ListView, NodeView, OpView};

/// The node's attr, or else its default. As in import, an attr without a value counts as missing.
#[inline]
pub fn attr_or_default<'a>(op: OpView<'a>, node: NodeView<'a>, name: &str) -> Option<Attr<'a>> {
    match node.attr(name) {
        written @ (None | Some(Attr::Empty)) => {
            op.attr(name).and_then(|attr| attr.default_value()).or(written)
        }
        written => written,
    }
}

/// The types of each input argument; `None` for one whose length the attrs do not give.
pub fn input_types<'a>(
    op: OpView<'a>,
    node: NodeView<'a>,
) -> impl Iterator<Item = Option<ArgTypes<'a>>> {
    op.inputs().map(move |arg| Argument::new(arg).types(op, node))
}

/// The types of each output argument; `None` for one whose length the attrs do not give.
pub fn output_types<'a>(
    op: OpView<'a>,
    node: NodeView<'a>,
) -> impl Iterator<Item = Option<ArgTypes<'a>>> {
    op.outputs().map(move |arg| Argument::new(arg).types(op, node))
}

/// An argument's definition, read once so that it can be applied to many nodes.
#[derive(Clone, Copy, Debug)]
pub struct Argument<'a> {
    fixed_type: DataType,
    type_attr: Option<&'a str>,
    number_attr: Option<&'a str>,
    type_list_attr: Option<&'a str>,
    is_ref: bool,
}

impl<'a> Argument<'a> {
    /// Reads the definition once, for use on many nodes.
    pub fn new(arg: ArgView<'a>) -> Self {
        Argument {
            fixed_type: arg.fixed_type().unwrap_or_default(),
            type_attr: arg.type_attr(),
            number_attr: arg.number_attr(),
            type_list_attr: arg.type_list_attr(),
            is_ref: arg.is_ref(),
        }
    }

    /// The argument's tensors on this node; `None` if the attrs do not say how many there are.
    /// A type that the attrs do not give is [`DataType::INVALID`].
    #[inline]
    pub fn types(&self, op: OpView<'a>, node: NodeView<'a>) -> Option<ArgTypes<'a>> {
        let attr = |name| attr_or_default(op, node, name);
        let (count, types) = if let Some(name) = self.type_list_attr {
            let list = match attr(name)? {
                Attr::Empty => ListView::default(),
                value => value.list()?,
            };
            (list.types().count(), Types::Listed(list))
        } else {
            let count = match self.number_attr {
                Some(name) => usize::try_from(attr(name)?.int()?).ok()?,
                None => 1,
            };
            let named = self.type_attr.and_then(attr).and_then(Attr::data_type);
            (count, Types::Same(named.unwrap_or(self.fixed_type)))
        };
        Some(ArgTypes { count, types, is_ref: self.is_ref })
    }
}

/// The types of the tensors that make up one argument.
#[derive(Clone, Copy, Debug)]
pub struct ArgTypes<'a> {
    count: usize,
    types: Types<'a>,
    is_ref: bool,
}

#[derive(Clone, Copy, Debug)]
enum Types<'a> {
    Same(DataType),
    Listed(ListView<'a>),
}

impl<'a> ArgTypes<'a> {
    /// How many tensors there are. The number comes from the file, and may be absurd.
    #[inline]
    pub fn count(self) -> usize {
        self.count
    }

    /// The type, if the argument is one tensor. It is quicker than [`ArgTypes::iter`].
    #[inline]
    pub fn single(self) -> Option<DataType> {
        match self.types {
            Types::Same(dtype) if self.count == 1 => {
                Some(if self.is_ref { dtype.to_ref() } else { dtype })
            }
            _ => None,
        }
    }

    /// Each tensor's type, with `_ref` if the argument is a ref.
    #[inline]
    pub fn iter(self) -> impl Iterator<Item = DataType> + use<'a> {
        let (mut listed, same) = match self.types {
            Types::Same(dtype) => (None, dtype),
            Types::Listed(list) => (Some(list.types()), DataType::INVALID),
        };
        (0..self.count).map(move |_| {
            let dtype = listed.as_mut().and_then(Iterator::next).unwrap_or(same);
            if self.is_ref { dtype.to_ref() } else { dtype }
        })
    }
}

#[cfg(test)]
mod tests {
    use graphdef_proto::types::{AttrValue, NodeDef, attr_value::Value};
    use prost::Message;

    use super::*;

    fn outputs_of(op: &str, attrs: &[(&str, Value)]) -> Option<Vec<DataType>> {
        let attrs = attrs.iter().cloned();
        let attr = attrs.map(|(name, value)| (name.into(), AttrValue { value: Some(value) }));
        let node = NodeDef { attr: attr.collect(), ..NodeDef::default() }.encode_to_vec();
        let op = crate::lookup(op).unwrap().definition();
        let arguments: Option<Vec<_>> = output_types(op, NodeView::new(&node)).collect();
        Some(arguments?.into_iter().flat_map(ArgTypes::iter).collect())
    }

    #[test]
    fn expands_lists_refs_and_defaults() {
        let float = || Value::Type(DataType::FLOAT.0);
        let split = outputs_of("Split", &[("T", float()), ("num_split", Value::I(2))]);
        assert_eq!(split, Some(vec![DataType::FLOAT; 2]));
        let variable = outputs_of("VariableV2", &[("dtype", float())]);
        assert_eq!(variable, Some(vec![DataType::FLOAT.to_ref()]));
        assert_eq!(outputs_of("Unique", &[]), Some(vec![DataType::INVALID, DataType::INT32]));
    }

    #[test]
    fn a_missing_or_negative_length_is_unknown() {
        assert_eq!(outputs_of("Split", &[]), None);
        assert_eq!(outputs_of("Split", &[("num_split", Value::I(-1))]), None);
    }
}
