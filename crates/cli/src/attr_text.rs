//! Attr values in one short line, for people.

use std::fmt::{self, Display};

use graphdef_proto::Attr;
use graphdef_tensor::{Abridged, Scalar};

/// Displays an attr value. Long lists, strings and tensors are cut short.
pub(crate) struct AttrText<'a>(pub Attr<'a>);

impl Display for AttrText<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Attr::Empty => f.write_str("<empty>"),
            Attr::Bytes(bytes) => Scalar::String(bytes).fmt(f),
            Attr::Int(value) => value.fmt(f),
            Attr::Float(value) => Scalar::Float(value).fmt(f),
            Attr::Bool(value) => value.fmt(f),
            Attr::Type(dtype) => dtype.fmt(f),
            Attr::Shape(shape) => shape.to_shape().fmt(f),
            Attr::Tensor(tensor) => {
                write!(f, "{} {}", tensor.dtype(), tensor.shape().to_shape())?;
                Scalar::all_in(tensor)
                    .map_or(Ok(()), |elements| write!(f, " {{{}}}", Abridged::new(elements)))
            }
            Attr::List(list) => write!(f, "[{}]", Abridged::new(list.items().map(AttrText))),
            Attr::Func(func) => write!(f, "{}()", func.name()),
            Attr::Placeholder(name) => write!(f, "${name}"),
        }
    }
}
