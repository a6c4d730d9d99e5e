//! What the start of a text shows, before any of it is parsed.

use crate::container::Encoding;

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
pub(crate) fn comments_never_end(text: &[u8]) -> bool {
    let comment = memchr::memchr(b'#', text).map_or(&[][..], |start| &text[start..]);
    memchr::memchr(b'\n', text).is_none()
        && comment.trim_ascii_end().contains(&b'\r')
        && is_plain_text(text)
}

/// Whether the only control characters are blanks and terminal colours.
pub(crate) fn is_plain_text(bytes: &[u8]) -> bool {
    bytes.iter().all(|byte| matches!(byte, b'\t'..=b'\r' | 0x1b | b' '..))
}
