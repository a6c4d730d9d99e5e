//! What protobuf's parsers for Python and C++ read differently.

use crate::schema::{Kind, Message};
use crate::wire::{Reader, Value};

/// The type of the first map entry that holds more than a key and a value, in a message that
/// [`crate::check`] has passed. C++ keeps such an entry, as the views do, and Python drops it.
pub fn disputed_map_entry(bytes: &[u8], root: &'static Message) -> Option<&'static Message> {
    let mut pending = vec![(bytes, root)];
    while let Some((bytes, message)) = pending.pop() {
        for found in Reader::new(bytes) {
            let known = message.known_field(found.number, found.value.wire_type());
            match (known.map(|field| field.kind), found.value) {
                (None, _) if message.is_map_entry => return Some(message),
                (Some(Kind::Message(inner)), Value::Bytes(payload)) => {
                    pending.push((payload, inner));
                }
                _ => {}
            }
        }
    }
    None
}
