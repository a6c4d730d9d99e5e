//! Words for a command line that a user will paste into a shell.

use std::fmt::Write;

use graphdef_proto::Printable;

/// The word as it is if no shell would act on it, else quoted. Control characters need `$'...'`.
pub(crate) fn quoted(word: &str) -> String {
    let is_inert = |byte: u8| byte.is_ascii_alphanumeric() || b"_-./:,=@+".contains(&byte);
    if !word.is_empty() && word.bytes().all(is_inert) {
        return word.to_owned();
    }
    if !word.chars().any(Printable::escapes) {
        return format!("'{}'", word.replace('\'', r"'\''"));
    }
    let mut escaped = String::from("$'");
    for byte in word.bytes() {
        if is_inert(byte) {
            escaped.push(byte.into());
        } else {
            let _ = write!(escaped, "\\{byte:03o}");
        }
    }
    escaped + "'"
}

pub(crate) fn command_line(words: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    words.into_iter().map(|word| quoted(word.as_ref())).collect::<Vec<_>>().join(" ")
}
