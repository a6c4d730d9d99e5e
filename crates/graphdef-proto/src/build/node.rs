//! A copy of a node with some parts changed.

use std::borrow::Cow;

use smallvec::SmallVec;

use crate::NodeView;
use crate::wire::{self, Reader, Rope, Value};

const FULL_TYPE: u32 = 7;

/// A node's inputs, serialized. One list can serve many nodes in turn.
#[derive(Debug, Default)]
pub struct InputList(Vec<u8>);

impl InputList {
    /// Forgets all changes, so that the next node can use the same memory.
    pub fn clear(&mut self) {
        self.0.clear();
    }

    /// Appends the input that these parts spell together.
    #[inline]
    pub fn push(&mut self, parts: &[&str]) {
        wire::put_header(&mut self.0, NodeView::INPUT, parts.iter().map(|part| part.len()).sum());
        parts.iter().for_each(|part| self.0.extend_from_slice(part.as_bytes()));
    }
}

/// What differs in the copy of a node. Applied to an empty node, it makes a new one.
#[derive(Debug, Default)]
pub struct NodeChange<'c, 'a> {
    /// The new name.
    pub name: Option<&'c str>,
    /// The new op type.
    pub op: Option<Cow<'c, str>>,
    /// All the new inputs.
    pub inputs: Option<&'c InputList>,
    /// The new device; an empty one removes it.
    pub device: Option<Cow<'c, str>>,
    /// Drops all that belongs to the old op: its attrs, except those set here, and its full type.
    pub drops_attrs: bool,
    /// Serialized values; `None` removes the attr.
    attrs: SmallVec<[(&'c str, Option<Rope<'a>>); 1]>,
}

impl<'c, 'a> NodeChange<'c, 'a> {
    /// Gives an attr this serialized `AttrValue`. One that the node has keeps its place.
    pub fn set(&mut self, attr: &'c str, value: impl Into<Rope<'a>>) {
        self.attrs.push((attr, Some(value.into())));
    }

    /// Takes an attr away, if the node has it.
    pub fn remove(&mut self, attr: &'c str) {
        self.attrs.push((attr, None));
    }

    /// Whether the node's own value of this attr survives.
    pub fn keeps(&self, attr: &str) -> bool {
        !self.drops_attrs && self.attrs.iter().all(|(name, _)| *name != attr)
    }

    /// Whether the node would stay as it is.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.attrs.is_empty()
            && !self.drops_attrs
            && self.inputs.is_none()
            && self.name.is_none()
            && self.op.is_none()
            && self.device.is_none()
    }

    /// Appends the fields of the changed node to `out`. Of two changes to an attr, the last holds.
    pub fn write(mut self, node: NodeView<'a>, out: &mut Rope<'a>) {
        let put_text = |number, text: &[u8], out: &mut Rope| {
            if !text.is_empty() {
                wire::put_bytes(out.tail(), number, text);
            }
        };
        for (number, new) in [(NodeView::NAME, self.name), (NodeView::OP, self.op.as_deref())] {
            let text = new.map(str::as_bytes).or_else(|| wire::bytes(node.bytes(), number));
            put_text(number, text.unwrap_or_default(), out);
        }
        out.tail().extend_from_slice(self.inputs.map_or(&[], |inputs| &inputs.0));
        // A node may have any number of attrs to change, so they are searched in order.
        if self.attrs.len() > 1 {
            self.attrs.reverse();
            self.attrs.sort_by_key(|(name, _)| *name);
            self.attrs.dedup_by_key(|(name, _)| *name);
        }
        let mut trailing = SmallVec::<[&[u8]; 2]>::new();
        let mut device = self.device.as_deref().map(str::as_bytes);
        for field in Reader::new(node.bytes()) {
            if field.number > NodeView::INPUT {
                put_text(NodeView::DEVICE, device.take().unwrap_or_default(), out);
            }
            match (field.number, field.value) {
                (NodeView::NAME | NodeView::OP, Value::Bytes(_)) => {}
                (NodeView::INPUT, Value::Bytes(_)) if self.inputs.is_some() => {}
                (NodeView::DEVICE, Value::Bytes(_)) if self.device.is_some() => {}
                (NodeView::ATTR | FULL_TYPE, Value::Bytes(_)) if self.drops_attrs => {}
                (NodeView::ATTR, Value::Bytes(entry)) if !self.attrs.is_empty() => {
                    let key = wire::bytes(entry, 1).unwrap_or_default();
                    match self.attrs.binary_search_by_key(&key, |(name, _)| name.as_bytes()) {
                        Ok(position) => put_attr(&mut self.attrs[position], out),
                        Err(_) => out.push(field.raw),
                    }
                }
                (..=NodeView::ATTR, _) => out.push(field.raw),
                _ => trailing.push(field.raw),
            }
        }
        put_text(NodeView::DEVICE, device.unwrap_or_default(), out);
        self.attrs.iter_mut().for_each(|attr| put_attr(attr, out));
        trailing.into_iter().for_each(|raw| out.push(raw));
    }
}

/// Takes the value, so that no attr is written twice.
fn put_attr<'a>((name, value): &mut (&str, Option<Rope<'a>>), node: &mut Rope<'a>) {
    let Some(mut value) = value.take() else { return };
    let length = wire::field_len(name.len()) + wire::field_len(value.len());
    wire::put_header(node.tail(), NodeView::ATTR, length);
    wire::put_bytes(node.tail(), 1, name.as_bytes());
    node.put_message(2, &mut value);
}
