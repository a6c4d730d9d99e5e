//! Serialized attr values.

use graphdef_proto::types::attr_value::{ListValue, Value};
use graphdef_proto::types::{AttrValue, TensorProto};
use graphdef_proto::{DataType, Shape};
use prost::Message;
use prost::bytes::Bytes;

fn encoded(value: Value) -> Vec<u8> {
    AttrValue { value: Some(value) }.encode_to_vec()
}

pub(crate) fn string(text: impl Into<Bytes>) -> Vec<u8> {
    encoded(Value::S(text.into()))
}

pub(crate) fn int(number: i64) -> Vec<u8> {
    encoded(Value::I(number))
}

pub(crate) fn dtype(dtype: DataType) -> Vec<u8> {
    encoded(Value::Type(dtype.base().0))
}

pub(crate) fn shape(shape: &Shape) -> Vec<u8> {
    encoded(Value::Shape(shape.to_proto()))
}

pub(crate) fn tensor(tensor: TensorProto) -> Vec<u8> {
    encoded(Value::Tensor(tensor))
}

pub(crate) fn strings<S: Into<Bytes>>(items: impl IntoIterator<Item = S>) -> Vec<u8> {
    encoded(Value::List(ListValue {
        s: items.into_iter().map(Into::into).collect(),
        ..ListValue::default()
    }))
}

pub(crate) fn dtypes(items: impl IntoIterator<Item = DataType>) -> Vec<u8> {
    encoded(Value::List(ListValue {
        r#type: items.into_iter().map(|dtype| dtype.0).collect(),
        ..ListValue::default()
    }))
}

pub(crate) fn shapes<'s>(items: impl IntoIterator<Item = &'s Shape>) -> Vec<u8> {
    encoded(Value::List(ListValue {
        shape: items.into_iter().map(Shape::to_proto).collect(),
        ..ListValue::default()
    }))
}
