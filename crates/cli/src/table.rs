//! Aligned columns, for reports that people read.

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
