//! Names as DOT strings, so that whatever they hold stays text.

use graphdef_proto::Printable;

/// Longer lines lose their middle.
pub(crate) const LONGEST_LINE: usize = 48;
const LONGEST_TOOLTIP: usize = 400;

/// A quoted string with these lines. Empty ones are left out.
pub(crate) fn label(lines: &[impl AsRef<str>]) -> String {
    let lines = lines.iter().map(AsRef::as_ref).filter(|line| !line.is_empty());
    let lines: Vec<String> = lines.map(|line| escaped(&shortened(line, LONGEST_LINE))).collect();
    format!("\"{}\"", lines.join("\\n"))
}

/// Graphviz reads a tooltip's escapes twice, so it gets no backslash at all.
pub(crate) fn tooltip(text: &str) -> String {
    let printable = Printable(&shortened(text, LONGEST_TOOLTIP)).to_string();
    format!("\"{}\"", escaped(&printable.replace(['\\', '&'], "\u{fffd}")))
}

fn shortened(text: &str, longest: usize) -> String {
    let surplus = text.chars().count().saturating_sub(longest);
    if surplus == 0 {
        return text.to_owned();
    }
    let kept = longest / 3;
    text.chars().take(kept).chain(['…']).chain(text.chars().skip(kept + 1 + surplus)).collect()
}

/// Graphviz gives backslashes and entities a meaning, and XML has no place for two characters.
fn escaped(text: &str) -> String {
    let printable = Printable(text).to_string().replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}");
    printable.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_ends_the_string_or_becomes_an_escape() {
        assert_eq!(label(&["a\"];b\\N&lt;\n", "", "c\\"]), r#""a\"];b\\N&amp;lt;\\n\nc\\""#);
    }

    #[test]
    fn a_long_line_keeps_both_ends() {
        assert_eq!(shortened("0123456789abcdef", 9), "012…bcdef");
    }
}
