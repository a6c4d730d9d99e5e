//! `google.protobuf.Any`, which is a message's bytes and a URL that names its type, and the wrappers
//! of single values that stand beside it in protobuf's own package.

use std::borrow::Cow;

use graphdef_proto::check_nested;
use graphdef_proto::schema::{self, Field, Message};
use graphdef_proto::wire::{self, Reader};

pub(crate) fn type_url_field() -> &'static Field {
    &schema::GOOGLE_ANY.fields[0]
}

pub(crate) fn value_field() -> &'static Field {
    &schema::GOOGLE_ANY.fields[1]
}

/// Whether JSON shows a message as its one bare value, as it does `BoolValue` and the like.
#[inline(always)]
pub(crate) fn is_wrapper(message: &Message) -> bool {
    message.name.starts_with("google.protobuf.") && *message != schema::GOOGLE_ANY
}

/// The type that a URL names, if it is one of the schemas.
pub(crate) fn message_type(url: &str) -> Option<&'static Message> {
    let (_, name) = url.rsplit_once('/')?;
    schema::MESSAGES.iter().copied().find(|message| message.name == name && !message.is_map_entry)
}

/// An `Any` whose content can be shown as a message.
pub(crate) struct Expanded<'a> {
    pub url: &'a str,
    pub message: &'static Message,
    pub payload: Cow<'a, [u8]>,
}

/// Opens up the bytes of an `Any` at this depth, if they could be put together again: its type is
/// known, its URL needs no quotes, it has no unknown fields, and its payload is valid.
pub(crate) fn expand(any: &[u8], depth: usize) -> Option<Expanded<'_>> {
    let url = wire::string(any, type_url_field().number);
    let message = message_type(url)
        .filter(|_| url.len() < 1024 && url.split(['.', '/']).all(is_identifier))?;
    if Reader::new(any).any(|found| {
        schema::GOOGLE_ANY.known_field(found.number, found.value.wire_type()).is_none()
    }) {
        return None;
    }
    let payload = wire::bytes(any, value_field().number).unwrap_or_default();
    Some(Expanded { url, message, payload: check_nested(payload, message, depth + 1).ok()? })
}

fn is_identifier(part: &str) -> bool {
    part.starts_with(|first: char| first.is_ascii_alphabetic())
        && part.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}
