//! Numbers, nouns and suggestions, as every message and report words them.

use std::fmt::Display;

/// `1234567` gives `1,234,567`.
pub fn grouped(number: impl Display) -> String {
    let mut digits = number.to_string();
    for position in (1..digits.len().saturating_sub(2)).rev().step_by(3) {
        digits.insert(position, ',');
    }
    digits
}

/// `1 node`, `2,000 nodes`, `3 identities`.
pub fn counted(count: impl Display, noun: &str) -> String {
    let count = grouped(count);
    match noun.strip_suffix("ty") {
        _ if count == "1" => format!("1 {noun}"),
        Some(stem) => format!("{count} {stem}ties"),
        None => format!("{count} {noun}s"),
    }
}

/// `512 B`, `1.5 kB`, `102.4 MB`.
pub fn byte_size(bytes: u64) -> String {
    scaled(bytes as f64, "B")
}

/// A quantity with a decimal prefix before its unit.
pub fn scaled(mut amount: f64, unit: &str) -> String {
    let mut prefix = "";
    for larger in ["k", "M", "G", "T", "P", "E"] {
        if amount >= 999.95 {
            (amount, prefix) = (amount / 1000.0, larger);
        }
    }
    format!("{amount:.*} {prefix}{unit}", usize::from(!prefix.is_empty()))
}

/// `; did you mean 'a' or 'b'?`, or nothing.
pub fn suggestion(names: &[impl AsRef<str>]) -> String {
    let quoted: Vec<String> = names.iter().map(|name| format!("'{}'", name.as_ref())).collect();
    if names.is_empty() {
        String::new()
    } else {
        format!("; did you mean {}?", quoted.join(" or "))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_read_well() {
        assert_eq!(
            [0, 999, 1000, 123_456, 1_234_567].map(grouped),
            ["0", "999", "1,000", "123,456", "1,234,567"]
        );
        assert_eq!([999, 1500, 999_999].map(byte_size), ["999 B", "1.5 kB", "1.0 MB"]);
    }
}
