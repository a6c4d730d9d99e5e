//! Changes to one node.

use std::borrow::Cow;
use std::collections::BTreeMap;

use graphdef_infer::Facts;
use graphdef_proto::types::TensorProto;
use graphdef_proto::wire::{self, Reader, Rope, Value};
use graphdef_proto::{DataType, NodeView, Shape};

use super::values;

/// What is to change in a node. Applied to an empty node, it makes a new one.
#[derive(Clone, Debug, Default)]
pub(crate) struct Patch<'a> {
    pub name: Option<String>,
    pub op: Option<Cow<'a, str>>,
    pub inputs: Option<Vec<String>>,
    pub drops_device: bool,
    /// Drops all that belongs to the old op: its attrs, except those set here, and its full type.
    drops_attrs: bool,
    attrs: BTreeMap<&'a str, AttrChange<'a>>,
}

#[derive(Clone, Debug)]
enum AttrChange<'a> {
    Remove,
    /// To this serialized `AttrValue`.
    Set(Cow<'a, [u8]>),
    /// To this serialized map entry.
    Restore(&'a [u8]),
}

const FULL_TYPE: u32 = 7;

impl<'a> Patch<'a> {
    /// Turns a node into another op, with the same name, inputs and device.
    pub fn to_op(op: &'a str) -> Self {
        Patch { op: Some(op.into()), drops_attrs: true, ..Patch::default() }
    }

    pub fn identity(dtype: DataType) -> Self {
        Patch::to_op("Identity").with("T", values::dtype(dtype))
    }

    /// An identity in place of a control flow op, which hands on a ref if that op did.
    pub fn forwarding(replaced_op: &str, dtype: DataType) -> Self {
        let op = if replaced_op.starts_with("Ref") { "RefIdentity" } else { "Identity" };
        Patch::to_op(op).with("T", values::dtype(dtype))
    }

    /// A node without inputs that stands for a tensor; a variable if it has to be a ref.
    pub fn stand_in(facts: &Facts, is_ref: bool) -> Self {
        let mut patch = Patch::to_op(if is_ref { "VariableV2" } else { "Placeholder" })
            .with("dtype", values::dtype(facts.dtype))
            .with("shape", values::shape(&facts.shape))
            .with_inputs([]);
        patch.drops_device = true;
        let components = facts.handle.as_ref().map_or(&[][..], |handle| &handle.components);
        if !components.is_empty() && components.iter().all(|(dtype, _)| dtype.is_valid()) {
            patch.set("_handle_dtypes", values::dtypes(components.iter().map(|(dtype, _)| *dtype)));
            patch.set("_handle_shapes", values::shapes(components.iter().map(|(_, shape)| shape)));
        }
        patch
    }

    pub fn constant(tensor: TensorProto) -> Self {
        Patch::to_op("Const")
            .with("dtype", values::dtype(DataType(tensor.dtype)))
            .with("value", values::tensor(tensor))
    }

    pub fn placeholder(dtype: DataType, shape: Shape) -> Self {
        Patch::stand_in(&Facts { dtype, shape, ..Facts::default() }, false)
    }

    pub fn named(self, name: impl Into<String>) -> Self {
        Patch { name: Some(name.into()), ..self }
    }

    pub fn with_inputs(self, inputs: impl IntoIterator<Item = String>) -> Self {
        Patch { inputs: Some(inputs.into_iter().collect()), ..self }
    }

    pub fn with(mut self, attr: &'a str, value: Vec<u8>) -> Self {
        self.set(attr, value);
        self
    }

    pub fn set(&mut self, attr: &'a str, value: impl Into<Cow<'a, [u8]>>) {
        self.attrs.insert(attr, AttrChange::Set(value.into()));
    }

    pub fn restore(&mut self, attr: &'a str, entry: &'a [u8]) {
        self.attrs.insert(attr, AttrChange::Restore(entry));
    }

    pub fn remove(&mut self, attr: &'a str) {
        self.attrs.insert(attr, AttrChange::Remove);
    }

    /// Whether the node's own value of this attr survives.
    pub fn keeps(&self, attr: &str) -> bool {
        !self.drops_attrs && !self.attrs.contains_key(attr)
    }

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        let keeps_head = self.name.is_none() && self.op.is_none() && self.inputs.is_none();
        keeps_head && !self.drops_device && self.attrs.is_empty()
    }

    /// Appends the patched node to `out` as field `number`. `scratch` is an empty rope to reuse.
    pub fn write(
        mut self,
        node: NodeView<'a>,
        number: u32,
        scratch: &mut Rope<'a>,
        out: &mut Rope<'a>,
    ) {
        if self.is_empty() {
            return out.put_bytes(number, node.bytes());
        }
        let name = self.name.as_deref().unwrap_or_else(|| node.name());
        let op = self.op.as_deref().unwrap_or_else(|| node.op());
        for (number, text) in [(NodeView::NAME, name), (NodeView::OP, op)] {
            if !text.is_empty() {
                wire::put_bytes(scratch.tail(), number, text.as_bytes());
            }
        }
        for input in self.inputs.iter().flatten() {
            wire::put_bytes(scratch.tail(), NodeView::INPUT, input.as_bytes());
        }
        let mut trailing = Vec::new();
        for field in Reader::new(node.bytes()) {
            match (field.number, field.value) {
                (NodeView::NAME | NodeView::OP, Value::Bytes(_)) => {}
                (NodeView::INPUT, Value::Bytes(_)) if self.inputs.is_some() => {}
                (NodeView::DEVICE, Value::Bytes(_)) if self.drops_device => {}
                (NodeView::ATTR | FULL_TYPE, Value::Bytes(_)) if self.drops_attrs => {}
                (NodeView::ATTR, Value::Bytes(entry)) => {
                    match self.attrs.remove_entry(wire::string(entry, 1)) {
                        Some((name, change)) => change.write(name, scratch),
                        None => scratch.push(field.raw),
                    }
                }
                (..NodeView::ATTR, _) => scratch.push(field.raw),
                _ => trailing.push(field.raw),
            }
        }
        self.attrs.into_iter().for_each(|(name, change)| change.write(name, scratch));
        trailing.into_iter().for_each(|raw| scratch.push(raw));
        out.put_message(number, scratch);
    }
}

impl<'a> AttrChange<'a> {
    fn write(self, name: &str, node: &mut Rope<'a>) {
        match self {
            AttrChange::Remove => {}
            AttrChange::Restore(entry) => node.put_bytes(NodeView::ATTR, entry),
            AttrChange::Set(value) => {
                let field_len = |length: usize| 1 + wire::varint_len(length as u64) + length;
                wire::put_header(
                    node.tail(),
                    NodeView::ATTR,
                    field_len(name.len()) + field_len(value.len()),
                );
                wire::put_bytes(node.tail(), 1, name.as_bytes());
                wire::put_bytes(node.tail(), 2, &value);
            }
        }
    }
}
