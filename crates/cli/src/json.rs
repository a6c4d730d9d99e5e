//! How all reports spell types and shapes in JSON, and write a line of it.

use std::io::{self, Write};

use graphdef_proto::{DataType, Printable, Shape};
use serde::{Serialize, Serializer};

/// A tensor's `dtype`, `ref` and `shape`, to flatten into its object.
#[derive(Serialize)]
pub(crate) struct TypeAndShape {
    dtype: Option<&'static str>,
    #[serde(rename = "ref", skip_serializing_if = "std::ops::Not::not")]
    is_ref: bool,
    shape: Option<Vec<Option<i64>>>,
}

impl TypeAndShape {
    pub fn new(dtype: DataType, shape: &Shape) -> Self {
        let shape = shape.dims().map(|dims| dims.iter().map(|dim| dim.size()).collect());
        TypeAndShape { dtype: dtype.name(), is_ref: dtype.is_ref(), shape }
    }
}

/// Serializes as the string that the value displays as.
pub(crate) struct Shown<T>(pub T);

impl<T: std::fmt::Display> Serialize for Shown<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&self.0)
    }
}

/// Writes one value and a newline.
pub(crate) fn write_line(out: &mut impl Write, value: &impl Serialize) -> io::Result<()> {
    value.serialize(&mut serde_json::Serializer::with_formatter(&mut *out, TerminalSafe))?;
    out.write_all(b"\n")
}

/// Also escapes the controls that JSON allows raw, such as DEL and U+009B.
struct TerminalSafe;

impl serde_json::ser::Formatter for TerminalSafe {
    fn write_string_fragment<W: ?Sized + Write>(
        &mut self,
        out: &mut W,
        fragment: &str,
    ) -> io::Result<()> {
        if Printable(fragment).is_plain() {
            return out.write_all(fragment.as_bytes());
        }
        fragment.chars().try_for_each(|letter| {
            if Printable::escapes(letter) {
                write!(out, "\\u{:04x}", u32::from(letter))
            } else {
                write!(out, "{letter}")
            }
        })
    }
}
