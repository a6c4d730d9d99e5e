//! TensorArrays, and the arrays that gather their gradients.

use foldhash::HashMap;
use graphdef_proto::{Attr, DataType, Shape};
use graphdef_tensor::Array;

use super::sums::sum;
use super::value::{Charge, merged};
use super::{Kernel, Op, Outputs, Value, wrong_handle};
use crate::context::{index_in, size};
use crate::error::{KernelError, Result, require};

pub(super) struct TensorArray<'a> {
    entries: Vec<Entry<'a>>,
    dtype: DataType,
    shape: Shape,
    grows: bool,
    clears_after_read: bool,
    has_identical_shapes: bool,
    /// Writes to one entry add up.
    is_gradient: bool,
    /// By the `source` attr.
    gradients: HashMap<&'a [u8], usize>,
    charge: Charge,
}

#[derive(Clone, Default)]
pub(super) struct Entry<'a> {
    value: Option<Value<'a>>,
    /// It outlasts the value, for the gradient's zeros.
    shape: Shape,
    was_read: bool,
}

pub(super) fn kernel(op: &str) -> Option<Kernel> {
    Some(match op {
        "TensorArrayV3" => |op| {
            let length = size(op.int(0)?)?;
            let array = TensorArray {
                charge: op.state.charge_places(length)?,
                entries: vec![Entry::default(); length],
                dtype: op.attrs.dtype("dtype")?,
                shape: op.attrs.shape("element_shape")?,
                grows: op.attrs.flag("dynamic_size")?,
                clears_after_read: op.attrs.flag("clear_after_read")?,
                has_identical_shapes: op.attrs.flag("identical_element_shapes")?,
                is_gradient: false,
                gradients: HashMap::default(),
            };
            op.state.arrays.push(array);
            Ok(vec![Value::TensorArray(op.state.arrays.len() - 1), flow(op)])
        },
        "TensorArrayGradV3" => gradient,
        "TensorArraySizeV3" => |op| {
            let length = array(op)?.entries.len();
            op.one(Array::scalar(length as i32))
        },
        "TensorArrayCloseV3" => |op| {
            let array = array(op)?;
            (array.entries, array.grows) = (Vec::new(), false);
            Ok(Vec::new())
        },
        "TensorArrayReadV3" => |op| Ok(vec![read(op, op.int(1)?)?]),
        "TensorArrayWriteV3" => |op| {
            write(op, op.int(1)?, op.input(2)?.clone())?;
            Ok(vec![flow(op)])
        },
        "TensorArrayScatterV3" => |op| {
            let (indices, rows) = (op.ints(1)?, op.unstack(2)?);
            require(indices.len() == rows.len(), "the indices do not fit the rows")?;
            indices.into_iter().zip(rows).try_for_each(|(index, row)| write(op, index, row))?;
            Ok(vec![flow(op)])
        },
        "TensorArraySplitV3" => |op| {
            let pieces = op.split(1, 2)?;
            require(pieces.len() >= array(op)?.entries.len(), "the lengths do not fit the array")?;
            (0..).zip(pieces).try_for_each(|(index, piece)| write(op, index, piece))?;
            Ok(vec![flow(op)])
        },
        "TensorArrayConcatV3" => |op| {
            let pieces =
                (0..array(op)?.entries.len() as i64).map(|index| read(op, index).map(Some));
            let pieces = pieces.collect::<Result<Vec<_>>>()?;
            op.concat(&pieces)
        },
        "TensorArrayGatherV3" => |op| {
            let stated = op.attrs.shape("element_shape")?;
            let array = array(op)?;
            array.shape = merged(&array.shape, &stated)?;
            let dtype = array.dtype;
            let rows = op.ints(1)?.into_iter().map(|index| read(op, index));
            let rows = rows.collect::<Result<Vec<_>>>()?;
            op.stack(&rows, dtype, &stated)
        },
        _ => return None,
    })
}

/// It only orders the ops on an array.
fn flow<'a>(op: &Op<'_, 'a>) -> Value<'a> {
    op.state.given(Array::scalar(0f32))
}

fn array<'o, 'a>(op: &'o mut Op<'_, 'a>) -> Result<&'o mut TensorArray<'a>> {
    let Value::TensorArray(index) = *op.input(0)? else { return wrong_handle() };
    op.state.arrays.get_mut(index).map_or_else(wrong_handle, Ok)
}

fn read<'a>(op: &mut Op<'_, 'a>, index: i64) -> Result<Value<'a>> {
    let array = array(op)?;
    let index = index_in(index, array.entries.len())?;
    let (entry, dtype) = (&mut array.entries[index], array.dtype);
    require(!(entry.was_read && array.clears_after_read), "the element was cleared by a read")?;
    entry.was_read = true;
    let value = if array.clears_after_read { entry.value.take() } else { entry.value.clone() };
    if let Some(value) = value {
        return Ok(value);
    }
    let shape = if entry.shape.rank().is_some() { &entry.shape } else { &array.shape }.clone();
    op.state.zeros(dtype, &shape)
}

fn write<'a>(op: &mut Op<'_, 'a>, index: i64, mut value: Value<'a>) -> Result<()> {
    let (index, shape) = (size(index)?, value.array()?.shape());
    let added = (index + 1).saturating_sub(array(op)?.entries.len());
    require(added == 0 || array(op)?.grows, "an index is out of range")?;
    let charge = op.state.charge_places(added)?;
    let target = array(op)?;
    target.charge.absorb(charge);
    target.entries.resize(target.entries.len() + added, Entry::default());
    require(value.dtype() == target.dtype, "the element has another type than the array")?;
    let known = merged(&target.shape, &shape)?;
    if target.has_identical_shapes {
        target.shape = known;
    }
    let entry = &mut target.entries[index];
    require(!entry.was_read, "the element was read already")?;
    if let Some(earlier) = entry.value.take() {
        require(target.is_gradient, "the element was written already")?;
        value = sum(op, &earlier, &value)?;
    }
    array(op)?.entries[index] = Entry { value: Some(value), shape, was_read: false };
    Ok(())
}

fn gradient<'a>(op: &mut Op<'_, 'a>) -> Outputs<'a> {
    let (source, new) = (op.attrs.get("source", Attr::bytes)?, op.state.arrays.len());
    let length = array(op)?.entries.len();
    if let Some(&known) = array(op)?.gradients.get(source) {
        return Ok(vec![Value::TensorArray(known), flow(op)]);
    }
    let charge = op.state.charge_places(length)?;
    let forward = array(op)?;
    if forward.is_gradient {
        return Err(KernelError::Unsupported("it takes the gradient of a gradient"));
    }
    forward.grows = false;
    forward.gradients.insert(source, new);
    let blank = |entry: &Entry| Entry { shape: entry.shape.clone(), ..Entry::default() };
    let gradient = TensorArray {
        entries: forward.entries.iter().map(blank).collect(),
        shape: forward.shape.clone(),
        clears_after_read: true,
        is_gradient: true,
        gradients: HashMap::default(),
        charge,
        ..*forward
    };
    op.state.arrays.push(gradient);
    Ok(vec![Value::TensorArray(new), flow(op)])
}
