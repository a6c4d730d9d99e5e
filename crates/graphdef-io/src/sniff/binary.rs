//! Recognises a binary container by how well its first fields fit each schema.
//!
//! That a message parses proves little, since unknown fields are legal; that it does not parse
//! proves little too, since a damaged graph should be reported as such. So evidence is weighed.

use graphdef_proto::schema::{self, Kind, Label, Message};
use graphdef_proto::wire::{self, Reader, Value};

use crate::container::Container;

/// Bounds on the sample, which keep sniffing independent of the input's size.
const FIELDS_A_MESSAGE: usize = 12;
const FIELDS_IN_ALL: u32 = 2000;
const DEPTH: usize = 7;
const STRING_BYTES: usize = 64;

/// The container that the bytes are, or were before they were damaged.
pub(super) fn container_of(bytes: &[u8]) -> Option<Container> {
    let fits = Container::MESSAGES.map(|container| (container, Fit::of(bytes, container.schema())));
    let plausible = fits.into_iter().rev().filter(|(_, fit)| fit.is_plausible());
    plausible.max_by_key(|(_, fit)| fit.score()).map(|(container, _)| container)
}

/// A graph of nodes that have only names is all printable.
pub(super) fn is_flawless_graph(bytes: &[u8]) -> bool {
    let fit = Fit::of(bytes, &schema::GRAPH_DEF);
    fit.known > 1
        && fit.unknown + fit.wrong == 0
        && graphdef_proto::check(bytes, &schema::GRAPH_DEF).is_ok()
}

#[derive(Default)]
struct Fit {
    /// Op names where op names belong: the best evidence.
    ops: u32,
    known: u32,
    unknown: u32,
    /// Fields that no writer of this schema would produce.
    wrong: u32,
}

impl Fit {
    fn of(bytes: &[u8], root: &Message) -> Fit {
        let mut fit = Fit::default();
        fit.sample(bytes, root, 0, true);
        fit
    }

    fn score(&self) -> i64 {
        let [ops, known, unknown, wrong] =
            [self.ops, self.known, self.unknown, self.wrong].map(i64::from);
        12 * ops + known - unknown - 4 * wrong
    }

    fn is_plausible(&self) -> bool {
        if self.ops > 0 {
            self.score() > 0
        } else {
            self.wrong == 0 && self.known > 0 && self.known >= self.unknown
        }
    }

    /// `may_be_cut` holds for the messages that reach to the end of the input.
    fn sample(&mut self, bytes: &[u8], message: &Message, depth: usize, may_be_cut: bool) {
        let mut reader = Reader::new(bytes);
        let mut claimed = 0;
        for _ in 0..FIELDS_A_MESSAGE {
            let (number, value, is_cut) = match (reader.try_next(), reader.truncated_field()) {
                (Ok(Some(field)), _) => (field.number, field.value, false),
                (Err(_), Some((number, payload))) if may_be_cut => {
                    (number, Value::Bytes(payload), true)
                }
                (Ok(None), _) => return,
                (Err(_), _) => {
                    self.wrong += u32::from(!may_be_cut || reader.rest().len() > 4);
                    return;
                }
            };
            match message.known_field(number, value.wire_type()) {
                // Concatenated graphs repeat their `versions`, but nothing deeper repeats.
                Some(field) if claimed & field.rivals != 0 && *message != schema::GRAPH_DEF => {
                    self.wrong += 1
                }
                Some(field) => {
                    claimed |= field.rivals;
                    self.weigh(message, field, value, depth, is_cut);
                }
                // In a node, a field of the wrong wire type is as legal as any unknown one.
                None if is_cut
                    || (message.field(number).is_some() && *message != schema::NODE_DEF) =>
                {
                    self.wrong += 1
                }
                None => self.unknown += 1,
            }
            if is_cut || self.known + self.unknown + self.wrong > FIELDS_IN_ALL {
                return;
            }
        }
    }

    fn weigh(
        &mut self,
        message: &Message,
        field: &schema::Field,
        value: Value,
        depth: usize,
        is_cut: bool,
    ) {
        self.known += 1;
        let Value::Bytes(payload) = value else { return };
        match field.kind {
            // Attr values look the same in every container.
            Kind::Message(_) if *message == schema::NODE_DEF && field.label == Label::Map => {
                self.wrong += u32::from(!matches!(payload, [] | [0x0a | 0x12, ..]));
            }
            Kind::Message(inner) if depth < DEPTH => self.sample(payload, inner, depth + 1, is_cut),
            Kind::String => {
                let text = &payload[..payload.len().min(STRING_BYTES)];
                let names_an_op = (*message == schema::NODE_DEF && field.name == "op")
                    || (*message == schema::OP_DEF && field.name == "name");
                self.ops += u32::from(names_an_op && is_identifier(wire::text(text)));
                // A message read as a string nearly always begins with a control character.
                self.wrong += u32::from(text.first().is_some_and(u8::is_ascii_control));
            }
            _ => {}
        }
    }
}

pub(crate) fn is_identifier(text: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_>.-".contains(&byte))
}
