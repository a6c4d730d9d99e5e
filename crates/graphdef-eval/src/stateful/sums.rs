//! Sums and zeros of values of any kind, which gradients need.

use std::rc::Rc;

use graphdef_tensor::Array;

use super::value::{List, merged, optional};
use super::{Op, Value};
use crate::error::{Result, require};
use crate::kernels;

pub(super) fn sum<'a>(op: &Op<'_, 'a>, left: &Value<'a>, right: &Value<'a>) -> Result<Value<'a>> {
    match (left, right) {
        (Value::List(left), Value::List(right)) => left.sum(op, right),
        (Value::Optional(None, _), Value::Optional(None, _)) => Ok(left.clone()),
        (Value::Optional(Some(left), _), Value::Optional(Some(right), _)) => {
            require(left.len() == right.len(), "the optionals differ in length")?;
            optional(left.iter().zip(&**right).map(|(a, b)| sum(op, a, b)).collect::<Result<_>>()?)
        }
        _ => {
            require(left.dims() == right.dims(), "the terms differ in shape")?;
            op.state.hold(kernels::add(&op.context(&[]), left.array()?, right.array()?)?)
        }
    }
}

pub(super) fn zeros_like<'a>(op: &Op<'_, 'a>, value: &Value<'a>) -> Result<Value<'a>> {
    match value {
        Value::List(list) => list.zeros_like(op),
        Value::Optional(None, _) => Ok(value.clone()),
        Value::Optional(Some(values), _) => {
            optional(values.iter().map(|value| zeros_like(op, value)).collect::<Result<_>>()?)
        }
        _ => op.state.hold(Array::zeros(value.dtype(), value.dims())?),
    }
}

impl<'a> List<'a> {
    fn sum(&self, op: &Op<'_, 'a>, other: &List<'a>) -> Result<Value<'a>> {
        require(self.items.len() == other.items.len(), "the lists differ in length")?;
        let mut list = List { shape: merged(&self.shape, &other.shape)?, ..self.clone() };
        list.depth = self.depth.max(other.depth);
        for (item, term) in list.items.iter_mut().zip(&other.items) {
            *item = match (item.take(), term) {
                (Some(item), Some(term)) => Some(sum(op, &item, term)?),
                (item, term) => item.or(term.clone()),
            };
        }
        Ok(Value::List(Rc::new(list)))
    }

    fn zeros_like(&self, op: &Op<'_, 'a>) -> Result<Value<'a>> {
        let mut list = self.clone();
        for item in list.items.iter_mut().flatten() {
            *item = zeros_like(op, item)?;
        }
        Ok(Value::List(Rc::new(list)))
    }
}
