//! Names from a graph, made safe to show.

use std::fmt::{self, Display, Write};

/// Displays text with escapes for the characters that a terminal would act on.
#[derive(Clone, Copy, Debug)]
pub struct Printable<'a>(pub &'a str);

impl Printable<'_> {
    /// Whether a terminal would act on this character.
    pub fn escapes(letter: char) -> bool {
        let reorders_text = matches!(letter, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        letter.is_control() || reorders_text || matches!(letter, '\u{2028}' | '\u{2029}')
    }

    /// Whether the text is all printable ASCII.
    #[inline]
    pub fn is_plain(self) -> bool {
        self.0.bytes().fold(true, |plain, byte| plain & matches!(byte, b' '..=b'~'))
    }
}

impl Display for Printable<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_plain() {
            return f.pad(self.0);
        }
        let mut escaped = String::new();
        for letter in self.0.chars() {
            if Printable::escapes(letter) {
                write!(escaped, "{}", letter.escape_default())?;
            } else {
                escaped.push(letter);
            }
        }
        f.pad(&escaped)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_controls_and_keeps_letters() {
        let shown = Printable("é\x1b[2J\n\u{9b}\u{202e}").to_string();
        assert_eq!(shown, r"é\u{1b}[2J\n\u{9b}\u{202e}");
    }
}
