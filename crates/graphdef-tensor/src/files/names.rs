//! Names from a model, as the entries of an archive.

use std::borrow::Cow;
use std::fmt::Write;

use graphdef_proto::Printable;

/// The name under which an array is written. It is the name itself, but with `%2E` and the like
/// where that would lead out of the folder that an archive is unpacked in, would act on a terminal,
/// or is reserved by safetensors.
pub fn entry_name(name: &str) -> Cow<'_, str> {
    let is_odd = |(at, letter): (usize, char)| match letter {
        '\\' => true,
        '/' => at == 0,
        ':' => at == 1 && name[2..].starts_with(['/', '.']),
        '.' => name[at..].starts_with("../") && (at == 0 || name[..at].ends_with('/')),
        '_' => at == 0 && name == "__metadata__",
        _ => Printable::escapes(letter),
    };
    if !name.char_indices().any(is_odd) {
        return name.into();
    }
    let mut escaped = String::new();
    for (at, letter) in name.char_indices() {
        if is_odd((at, letter)) {
            letter.to_string().bytes().for_each(|byte| _ = write!(escaped, "%{byte:02X}"));
        } else {
            escaped.push(letter);
        }
    }
    escaped.into()
}
