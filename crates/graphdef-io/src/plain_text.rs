//! Recognises text and JSON by their first field.

use crate::{Container, Encoding};

/// The container that has the text's first field.
pub(super) fn format_of(text: &[u8]) -> Option<(Container, Encoding)> {
    let (name, encoding) = first_field(text)?;
    // JSON spells `graph_def` as `graphDef`.
    let letters = |name: &str| name.replace('_', "").to_ascii_lowercase();
    let wanted = letters(name);
    let has_field = |container: &Container| {
        container.schema().fields.iter().any(|field| letters(field.name) == wanted)
    };
    Container::MESSAGES.into_iter().find(has_field).map(|container| (container, encoding))
}

/// The name before the first `{`, `<` or `:`, after any comments; or a JSON object's first key.
pub(crate) fn first_field(text: &[u8]) -> Option<(&str, Encoding)> {
    let text = skip_blanks(text);
    let (text, encoding, followers): (_, _, &[u8]) = match text.strip_prefix(b"{") {
        Some(object) => (object.trim_ascii_start().strip_prefix(b"\"")?, Encoding::Json, b"\""),
        None => (text, Encoding::Text, b"{<:["),
    };
    let length = text.iter().position(|byte| !byte.is_ascii_alphanumeric() && *byte != b'_')?;
    let (name, rest) = text.split_at(length);
    followers.contains(skip_blanks(rest).first()?).then_some((str::from_utf8(name).ok()?, encoding))
}

fn skip_blanks(mut text: &[u8]) -> &[u8] {
    loop {
        text = text.trim_ascii_start();
        if !text.starts_with(b"#") {
            return text;
        }
        text = &text[memchr::memchr(b'\n', text).unwrap_or(text.len())..];
    }
}

/// Only a line feed ends a comment, and text from classic Mac OS has none.
pub(super) fn comments_never_end(text: &[u8]) -> bool {
    let comment = memchr::memchr(b'#', text).map_or(&[][..], |start| &text[start..]);
    memchr::memchr(b'\n', text).is_none()
        && comment.trim_ascii_end().contains(&b'\r')
        && is_plain_text(text)
}

/// Whether the only control characters are blanks and terminal colours.
pub(crate) fn is_plain_text(bytes: &[u8]) -> bool {
    bytes.iter().all(|byte| matches!(byte, b'\t'..=b'\r' | 0x1b | b' '..))
}
