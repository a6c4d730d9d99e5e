//! Attr values in one short line, for people.

use std::fmt::{self, Display};

use graphdef_proto::{Attr, DataType, TensorView};

const MAX_ITEMS: usize = 8;
const MAX_STRING_BYTES: usize = 200;

/// Displays an attr value. Long lists, strings and tensors are cut short.
pub(crate) struct AttrText<'a>(pub Attr<'a>);

impl Display for AttrText<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Attr::Empty => f.write_str("<empty>"),
            Attr::Bytes(bytes) => {
                let shown = String::from_utf8_lossy(&bytes[..bytes.len().min(MAX_STRING_BYTES)]);
                write!(f, "{shown:?}{}", if bytes.len() > MAX_STRING_BYTES { "..." } else { "" })
            }
            Attr::Int(value) => value.fmt(f),
            Attr::Float(value) => write!(f, "{value:?}"),
            Attr::Bool(value) => value.fmt(f),
            Attr::Type(dtype) => dtype.fmt(f),
            Attr::Shape(shape) => shape.to_shape().fmt(f),
            Attr::Tensor(tensor) => write_tensor(f, tensor),
            Attr::List(list) => write_items(f, list.items().map(AttrText), ["[", "]"]),
            Attr::Func(func) => write!(f, "{}()", func.name()),
            Attr::Placeholder(name) => write!(f, "${name}"),
        }
    }
}

fn write_items(
    f: &mut fmt::Formatter<'_>,
    items: impl Iterator<Item = impl Display>,
    [open, close]: [&str; 2],
) -> fmt::Result {
    f.write_str(open)?;
    for (position, item) in items.take(MAX_ITEMS + 1).enumerate() {
        match position {
            0 => write!(f, "{item}")?,
            MAX_ITEMS => f.write_str(", ...")?,
            _ => write!(f, ", {item}")?,
        }
    }
    f.write_str(close)
}

fn write_tensor(f: &mut fmt::Formatter<'_>, tensor: TensorView) -> fmt::Result {
    const BRACES: [&str; 2] = [" {", "}"];
    let dtype = tensor.dtype();
    write!(f, "{dtype} {}", tensor.shape().to_shape())?;
    match (tensor.ints(), tensor.floats(), tensor.strings()) {
        (Some(ints), ..) if dtype == DataType::BOOL => {
            write_items(f, ints.map(|int| int != 0), BRACES)
        }
        (Some(ints), ..) if dtype == DataType::UINT64 => {
            write_items(f, ints.map(|int| int as u64), BRACES)
        }
        (Some(ints), ..) => write_items(f, ints, BRACES),
        (_, Some(floats), _) if dtype == DataType::DOUBLE => {
            write_items(f, floats.map(|float| format!("{float:?}")), BRACES)
        }
        (_, Some(floats), _) if !dtype.is_complex() => {
            write_items(f, floats.map(|float| AttrText(Attr::Float(float as f32))), BRACES)
        }
        (.., Some(strings)) => write_items(f, strings.map(Attr::Bytes).map(AttrText), BRACES),
        _ => Ok(()),
    }
}
