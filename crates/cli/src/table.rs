//! Aligned columns and counted nouns, for reports that people read.

use std::fmt::Display;
use std::io::{self, Write};

use graphdef_proto::Printable;

/// A longer cell pushes the rest of its own row aside, instead of widening every row.
const WIDEST_COLUMN: usize = 64;

/// Rows of cells. Each cell is escaped for the terminal.
#[derive(Default)]
pub(crate) struct Table {
    rows: Vec<Vec<String>>,
}

impl Table {
    pub fn row(&mut self, cells: &[&dyn Display]) {
        self.rows.push(cells.iter().map(|cell| Printable(&cell.to_string()).to_string()).collect());
    }

    pub fn write(&self, out: &mut impl Write, indent: &str) -> io::Result<()> {
        out.write_all(self.text(indent).as_bytes())
    }

    pub fn text(&self, indent: &str) -> String {
        let mut text = String::new();
        let mut widths = vec![0; self.rows.iter().map(Vec::len).max().unwrap_or(0)];
        for row in &self.rows {
            for (width, cell) in widths.iter_mut().zip(row) {
                *width = cell.chars().count().min(WIDEST_COLUMN).max(*width);
            }
        }
        for row in &self.rows {
            let cells = row.iter().zip(&widths).filter(|(_, width)| **width > 0);
            let line: String = cells.map(|(cell, width)| format!("{cell:width$}  ")).collect();
            text.extend([indent, line.trim_end(), "\n"]);
        }
        text
    }
}

/// `1234567` gives `1,234,567`.
pub(crate) fn grouped(number: impl Display) -> String {
    let mut digits = number.to_string();
    for position in (1..digits.len().saturating_sub(2)).rev().step_by(3) {
        digits.insert(position, ',');
    }
    digits
}

/// `1 node`, `2,000 nodes`, `3 identities`.
pub(crate) fn counted(count: usize, noun: &str) -> String {
    match noun.strip_suffix("ty") {
        _ if count == 1 => format!("1 {noun}"),
        Some(stem) => format!("{} {stem}ties", grouped(count)),
        None => format!("{} {noun}s", grouped(count)),
    }
}

/// `512 B`, `1.5 kB`, `102.4 MB`.
pub(crate) fn byte_size(bytes: u64) -> String {
    scaled(bytes as f64, "B")
}

/// A quantity with a decimal prefix before its unit.
pub(crate) fn scaled(mut amount: f64, unit: &str) -> String {
    let mut prefix = "";
    for larger in ["k", "M", "G", "T", "P", "E"] {
        if amount >= 999.95 {
            (amount, prefix) = (amount / 1000.0, larger);
        }
    }
    format!("{amount:.*} {prefix}{unit}", usize::from(!prefix.is_empty()))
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
