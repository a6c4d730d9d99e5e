//! Tensor lists. A list is a value: an op that changes one copies it, unless nothing else holds it.

use std::mem::replace;
use std::rc::Rc;

use graphdef_proto::{Dim, Shape};
use graphdef_tensor::Array;

use super::value::{List, merged};
use super::{Kernel, Op, Outputs, Value, wrong_handle};
use crate::context::{index_in, size};
use crate::error::{KernelError, Result, require};
use crate::lanes::store;

pub(super) fn kernel(op: &str) -> Option<Kernel> {
    Some(match op {
        "EmptyTensorList" => |op| List { most: op.int(1)?, ..List::new(op, 0, 0)? }.output(),
        "TensorListReserve" => |op| List::new(op, 0, size(op.int(1)?)?)?.output(),
        "TensorListFromTensor" => |op| List::of(op, op.unstack(0)?),
        "TensorListScatterV2" => |op| scatter(op, List::new(op, 2, op.int(3)?.max(0) as usize)?, 0),
        "TensorListScatterIntoExistingList" => |op| taken(op).and_then(|list| scatter(op, list, 1)),
        "TensorListLength" => |op| op.one(Array::scalar(list(op)?.items.len() as i32)),
        "TensorListElementShape" => |op| {
            let dtype = op.attrs.dtype("shape_type")?;
            op.one(match list(op)?.shape.dims() {
                Some(dims) => {
                    store(dims.iter().map(|dim| dim.raw()).collect(), dtype, &[dims.len()])
                }
                None => store(vec![-1i64], dtype, &[]),
            }?)
        },
        "TensorListResize" => |op| {
            let mut list = taken(op)?;
            list.resize(op, size(op.int(1)?)?)?;
            list.output()
        },
        "TensorListPushBack" => |op| {
            let mut list = taken(op)?;
            let length = list.items.len();
            require(length as i64 != list.most, "the list is full")?;
            list.resize(op, length + 1)?;
            list.set(length, op.input(1)?.clone())?;
            list.output()
        },
        "TensorListPopBack" => |op| {
            let mut list = taken(op)?;
            let last =
                list.items.len().checked_sub(1).ok_or(KernelError::Invalid("the list is empty"))?;
            let item = list.get(op, last, 1)?;
            list.items.pop();
            Ok(vec![Value::List(Rc::new(list)), item])
        },
        "TensorListGetItem" => |op| {
            let list = list(op)?;
            Ok(vec![list.get(op, index_in(op.int(1)?, list.items.len())?, 2)?])
        },
        "TensorListSetItem" => |op| {
            let (mut list, index) = (taken(op)?, op.int(1)?);
            if op.attrs.flag("resize_if_index_out_of_bounds")? {
                list.resize(op, list.items.len().max(size(index)? + 1))?;
            }
            list.set(index_in(index, list.items.len())?, op.input(2)?.clone())?;
            list.output()
        },
        "TensorListStack" => |op| {
            let length = list(op)?.items.len() as i64;
            let stated = op.attrs.int("num_elements")?;
            require(stated == -1 || stated == length, "the list has another length than stated")?;
            gather(op, (0..length).collect(), 1)
        },
        "TensorListConcat" | "TensorListConcatV2" => |op| op.concat(&list(op)?.items),
        "TensorListSplit" => |op| List::of(op, op.split(0, 2)?),
        "TensorListScatter" => |op| scatter(op, List::new(op, 2, 0)?, 0),
        "TensorListGather" => |op| gather(op, op.ints(1)?, 2),
        _ => return None,
    })
}

fn list<'o, 'a>(op: &'o Op<'_, 'a>) -> Result<&'o List<'a>> {
    if let Value::List(list) = op.input(0)? { Ok(list) } else { wrong_handle() }
}

fn taken<'a>(op: &mut Op<'_, 'a>) -> Result<List<'a>> {
    match op.inputs.first_mut().map(|input| replace(input, Value::Optional(None, 0))) {
        Some(Value::List(list)) if Rc::strong_count(&list) == 1 => Ok(Rc::unwrap_or_clone(list)),
        Some(Value::List(list)) => {
            op.state.charge_places(list.items.len()).map(|_| (*list).clone())
        }
        _ => wrong_handle(),
    }
}

/// An input that lists sizes, with -1 for unknown. A scalar stands for an unknown rank.
fn shape_input(op: &Op, index: usize) -> Result<Shape> {
    match op.array(index)?.rank() {
        0 => Ok(Shape::UNKNOWN),
        _ => Ok(op.ints(index)?.into_iter().map(Dim::new).collect()),
    }
}

fn gather<'a>(op: &Op<'_, 'a>, indices: Vec<i64>, shape_index: usize) -> Outputs<'a> {
    let list = list(op)?;
    let items =
        indices.into_iter().map(|index| Ok(&list.items[index_in(index, list.items.len())?]));
    let items = items.collect::<Result<Vec<_>>>()?;
    let shape = list.shape_among(op, items.iter().copied(), shape_index)?;
    let filled =
        |item: &Option<_>| item.clone().map_or_else(|| op.state.zeros(list.dtype, &shape), Ok);
    op.stack(&items.into_iter().map(filled).collect::<Result<Vec<_>>>()?, list.dtype, &shape)
}

/// The indices are the input after the rows.
fn scatter<'a>(op: &Op<'_, 'a>, mut list: List<'a>, rows_index: usize) -> Outputs<'a> {
    let (rows, indices) = (op.unstack(rows_index)?, op.ints(rows_index + 1)?);
    require(rows.len() == indices.len(), "the indices do not fit the rows")?;
    for (index, row) in indices.into_iter().zip(rows) {
        list.resize(op, list.items.len().max(size(index)? + 1))?;
        list.set(size(index)?, row)?;
    }
    list.output()
}

impl<'a> List<'a> {
    fn new(op: &Op, shape_index: usize, length: usize) -> Result<Self> {
        let (dtype, shape) = (op.attrs.dtype("element_dtype")?, shape_input(op, shape_index)?);
        let charge = op.state.charge_places(length)?;
        Ok(List { items: vec![None; length], dtype, shape, most: -1, depth: 0, charge })
    }

    /// Input 1 is the shape of the items.
    fn of(op: &Op, items: Vec<Value<'a>>) -> Outputs<'a> {
        let mut list = List::new(op, 1, items.len())?;
        items.into_iter().enumerate().try_for_each(|(index, item)| list.set(index, item))?;
        list.output()
    }

    fn output(self) -> Outputs<'a> {
        Ok(vec![Value::List(Rc::new(self))])
    }

    fn resize(&mut self, op: &Op, length: usize) -> Result<()> {
        self.charge.absorb(op.state.charge_places(length.saturating_sub(self.items.len()))?);
        self.items.resize(length, None);
        Ok(())
    }

    fn set(&mut self, index: usize, item: Value<'a>) -> Result<()> {
        let is_allowed = item.dtype() == self.dtype && self.shape.admits(item.dims());
        require(is_allowed, "the item has another type or shape than the list's")?;
        self.depth = self.depth.max(item.depth()?);
        self.items[index] = Some(item);
        Ok(())
    }

    fn get(&self, op: &Op<'_, 'a>, index: usize, shape_index: usize) -> Result<Value<'a>> {
        match &self.items[index] {
            Some(item) => Ok(item.clone()),
            None => op.state.zeros(self.dtype, &self.shape_among(op, &self.items, shape_index)?),
        }
    }

    /// What the list, an input and, if need be, some items say of an item's shape.
    fn shape_among<'i>(
        &'i self,
        op: &Op,
        items: impl IntoIterator<Item = &'i Option<Value<'a>>>,
        shape_index: usize,
    ) -> Result<Shape> {
        let stated = merged(&self.shape, &shape_input(op, shape_index)?)?;
        if stated.element_count().is_some() {
            return Ok(stated);
        }
        items
            .into_iter()
            .flatten()
            .try_fold(stated, |shape, item| merged(&shape, &item.array()?.shape()))
    }
}
