//! Lists in messages.

use std::fmt::Display;

use graphdef_proto::Printable;

/// The start of a list, an item a line, to follow a message.
pub(crate) fn first_lines(items: impl IntoIterator<Item = impl Display>) -> String {
    const MOST_LINES: usize = 8;
    let lines = items.into_iter().take(MOST_LINES);
    lines.map(|item| format!("\n  {}", Printable(&item.to_string()))).collect()
}
