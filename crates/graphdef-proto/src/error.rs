//! What is wrong with a binary message, and where.

use std::fmt;

use crate::schema::{self, Kind, Message};
use crate::wire::{self, Reader, Value};
use crate::{Fault, Printable};

/// A [`Fault`] and its place.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct WireError {
    /// What is wrong.
    pub fault: Fault,
    /// The offset of the malformed field or, if the input is truncated, of its end.
    pub offset: usize,
    /// The node that holds that offset, if its name is legible.
    pub node: Option<String>,
}

impl WireError {
    pub(crate) fn new(fault: Fault, offset: usize, input: &[u8], root: &Message) -> Self {
        let offset = if matches!(fault, Fault::Truncated { .. }) { input.len() } else { offset };
        WireError { fault, offset, node: node_at(input, root, offset).map(str::to_owned) }
    }
}

impl fmt::Display for WireError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let what = match self.fault {
            Fault::Truncated { .. } => "truncated",
            Fault::TooDeep => "too deep",
            _ => "damaged",
        };
        write!(f, "{what} at byte {}", self.offset)?;
        if let Some(node) = &self.node {
            write!(f, ", in node '{}'", Printable(node))?;
        }
        write!(f, ": {}", self.fault)
    }
}

fn node_at<'a>(input: &'a [u8], root: &Message, offset: usize) -> Option<&'a str> {
    let (mut bytes, mut message) = (input, root);
    while *message != schema::NODE_DEF {
        let mut fields = Reader::new(bytes);
        let holder =
            fields.find(|field| offset < wire::offset_in(input, field.raw) + field.raw.len());
        let (number, payload) = match holder {
            Some(wire::Field { number, value: Value::Bytes(payload), .. }) => (number, payload),
            Some(_) => return None,
            None => fields.truncated_field()?,
        };
        let Kind::Message(inner) = message.field(number)?.kind else { return None };
        (bytes, message) = (payload, inner);
    }
    Some(wire::string(bytes, 1)).filter(|name| !name.is_empty())
}
