//! Serialized `AttrValue`s.

use prost::Message;

use super::map_fields;
use crate::types::AttrValue;
use crate::types::attr_value::{ListValue, Value};
use crate::wire::{self, Rope};
use crate::{Attr, DataType, Shape};

const LIST: u32 = 1;
const TENSOR: u32 = 8;
const FUNC: u32 = 10;
const LISTED_SHAPE: u32 = 7;
const LISTED_FUNC: u32 = 9;
const FUNC_NAME: u32 = 1;
const FUNC_ATTR: u32 = 2;
const ENTRY_VALUE: u32 = 2;

fn encoded(value: Value) -> Vec<u8> {
    AttrValue { value: Some(value) }.encode_to_vec()
}

/// An `s` value.
pub fn string(text: impl AsRef<[u8]>) -> Vec<u8> {
    encoded(Value::S(text.as_ref().to_vec().into()))
}

/// An `i` value.
pub fn int(number: i64) -> Vec<u8> {
    encoded(Value::I(number))
}

/// A `b` value.
pub fn flag(truth: bool) -> Vec<u8> {
    encoded(Value::B(truth))
}

/// A list of `i` values.
pub fn ints(items: impl IntoIterator<Item = i64>) -> Vec<u8> {
    encoded(Value::List(ListValue { i: items.into_iter().collect(), ..ListValue::default() }))
}

/// Without `_ref`, which no attr may have.
pub fn dtype(dtype: DataType) -> Vec<u8> {
    encoded(Value::Type(dtype.base().0))
}

/// A `shape` value.
pub fn shape(shape: &Shape) -> Vec<u8> {
    encoded(Value::Shape(shape.to_proto()))
}

/// From a serialized `TensorProto`.
pub fn tensor(mut tensor: Rope<'_>) -> Rope<'_> {
    let mut value = Rope::default();
    value.put_message(TENSOR, &mut tensor);
    value
}

/// A list of `s` values.
pub fn strings(items: impl IntoIterator<Item = Vec<u8>>) -> Vec<u8> {
    let s = items.into_iter().map(Into::into).collect();
    encoded(Value::List(ListValue { s, ..ListValue::default() }))
}

/// A list of `type` values.
pub fn dtypes(items: impl IntoIterator<Item = DataType>) -> Vec<u8> {
    let types = items.into_iter().map(|dtype| dtype.base().0).collect();
    encoded(Value::List(ListValue { r#type: types, ..ListValue::default() }))
}

/// Written without prost, since a viewer wants one for every node.
pub fn shapes<'s>(items: impl IntoIterator<Item = &'s Shape, IntoIter: Clone>) -> Vec<u8> {
    const DIM: u32 = 2;
    const DIM_SIZE: u32 = 1;
    const UNKNOWN_RANK: u32 = 3;
    let dim_len = |size: i64| if size == 0 { 0 } else { 1 + wire::varint_len(size as u64) };
    let shape_len = |shape: &Shape| match shape.dims() {
        Some(dims) => dims.iter().map(|dim| 2 + dim_len(dim.raw())).sum(),
        None => 2,
    };
    let items = items.into_iter();
    let length: usize = items.clone().map(|shape| wire::field_len(shape_len(shape))).sum();
    let mut value = Vec::with_capacity(wire::field_len(length));
    wire::put_header(&mut value, LIST, length);
    for shape in items {
        wire::put_header(&mut value, LISTED_SHAPE, shape_len(shape));
        for dim in shape.dims().unwrap_or_default() {
            wire::put_header(&mut value, DIM, dim_len(dim.raw()));
            if dim.raw() != 0 {
                wire::put_varint_field(&mut value, DIM_SIZE, dim.raw() as u64);
            }
        }
        if shape.dims().is_none() {
            wire::put_varint_field(&mut value, UNKNOWN_RANK, 1);
        }
    }
    value
}

/// The value with new names for the functions in it; `None` if it names no function.
pub fn with_function_names(
    value: &[u8],
    rename: &dyn Fn(&str) -> Option<String>,
) -> Option<Vec<u8>> {
    Attr::new(value).funcs().next()?;
    Some(Substitution { rename, bound: &|_| None }.value(value).to_vec())
}

/// The value with what `bound` gives in the place of each `$name`; `None` if it can hold none.
pub fn with_bound_placeholders<'a>(
    value: &'a [u8],
    bound: &dyn Fn(&str) -> Option<&'a [u8]>,
) -> Option<Vec<u8>> {
    let attr = Attr::new(value);
    (matches!(attr, Attr::Placeholder(_)) || attr.funcs().next().is_some())
        .then(|| Substitution { rename: &|_| None, bound }.value(value).to_vec())
}

/// Its recursion is bounded by the limit on nesting.
struct Substitution<'s, 'a> {
    rename: &'s dyn Fn(&str) -> Option<String>,
    bound: &'s dyn Fn(&str) -> Option<&'a [u8]>,
}

impl<'a> Substitution<'_, 'a> {
    fn value(&self, value: &'a [u8]) -> Rope<'a> {
        if let Attr::Placeholder(name) = Attr::new(value) {
            return (self.bound)(name).unwrap_or(value).into();
        }
        map_fields(value, |number, payload, out| {
            let mut changed = match number {
                FUNC => self.func(payload),
                LIST => self.within(payload, LISTED_FUNC, Self::func),
                _ => return false,
            };
            out.put_message(number, &mut changed);
            true
        })
    }

    fn func(&self, func: &'a [u8]) -> Rope<'a> {
        map_fields(func, |number, payload, out| {
            match number {
                FUNC_NAME if let Some(name) = (self.rename)(wire::text(payload)) => {
                    wire::put_bytes(out.tail(), number, name.as_bytes())
                }
                FUNC_ATTR => {
                    out.put_message(number, &mut self.within(payload, ENTRY_VALUE, Self::value))
                }
                _ => return false,
            }
            true
        })
    }

    fn within(
        &self,
        message: &'a [u8],
        field: u32,
        change: fn(&Self, &'a [u8]) -> Rope<'a>,
    ) -> Rope<'a> {
        map_fields(message, |number, payload, out| {
            if number == field {
                out.put_message(number, &mut change(self, payload));
            }
            number == field
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shapes_are_what_prost_writes() {
        let all = [Shape::UNKNOWN, Shape::scalar(), "?,0,300".parse().unwrap()];
        let shape = all.iter().map(Shape::to_proto).collect();
        assert_eq!(shapes(&all), encoded(Value::List(ListValue { shape, ..Default::default() })));
    }
}
