//! TensorLists and TensorMaps.
//!
//! Beyond the declared shape of a list's elements, sharp mode follows its length and the shapes
//! that were written to it. An element that was never written reads as zeros. They take their shape
//! from the list and the reader, and from the written elements only if both leave a dimension open.

use super::array::rank_of;
use super::prelude::*;
use super::variable::held_shape;
use crate::Handle;
use crate::facts::OpenDims;

pub(super) fn rule(op: &str) -> Option<Rule> {
    Some(match op {
        "EmptyTensorList" => |c| output_list(c, blank(c, 0, Dim::new(0))?),
        "TensorListReserve" => |c| output_list(c, with_gaps(blank(c, 0, length_from(c, 1))?)),
        "TensorListFromTensor" => |c| {
            let row = c.shape(0).part(1..);
            let list = blank(c, 1, c.shape(0).dim(0))?;
            let row = list.first_shape().merge(&row)?;
            output_list(c, list.after_writing(&row))
        },
        "TensorListScatter" | "TensorListScatterV2" => |c| {
            let list = with_gaps(blank(c, 2, Dim::UNKNOWN)?);
            output_list(c, after_checked_write(&list, c.shape(0).part(1..)))
        },
        "TensorListSplit" => |c| {
            let row = c.matches("[?,S] _ [?]")?.run('S').clone();
            let (list, piece) =
                (blank(c, 1, c.shape(2).dim(0))?, shape([Dim::UNKNOWN]).concat(&row));
            list.first_shape().merge(&piece)?;
            output_list(c, list.after_writing(&piece))
        },
        "TensorListPushBack" => |c| {
            declared_element(c)?;
            let list = after_checked_write(&incoming(c)?, c.shape(1).clone());
            output_list(c, Handle { length: list.length.plus(ONE), ..list })
        },
        "TensorListSetItem" => |c| {
            c.handle(0).map_or(Ok(Shape::UNKNOWN), |list| list.first_shape().merge(c.shape(2)))?;
            let list = after_checked_write(&incoming(c)?, c.shape(2).clone());
            let may_grow = c.flag("resize_if_index_out_of_bounds");
            output_list(c, if may_grow { grown(list, Dim::UNKNOWN) } else { list })
        },
        "TensorListScatterIntoExistingList" => |c| {
            c.matches("_ [?,*] [?]")?;
            declared_element(c)?;
            let list = incoming(c)?.after_writing(&c.shape(1).part(1..));
            output_list(c, grown(list, Dim::UNKNOWN))
        },
        "TensorListResize" => |c| {
            c.dims::<0>(1)?;
            if let Some(list) = c.handle(0) {
                c.set_handle(0, grown(list.clone(), length_from(c, 1)));
            }
            scalar(c)
        },
        "TensorListPushBackBatch" => |c| {
            let batch = c.matches("[n] [n,S]")?;
            declared_element(c)?.merge(batch.run('S'))?;
            c.set_handle(0, Handle::new(incoming(c)?.components));
            c.output(shape([batch.dim('n')]))
        },
        "TensorListConcatLists" => |c| {
            if let Some(list) = c.handle(0).or(c.handle(1)) {
                let element =
                    list.first_shape().merge(c.handle(1).unwrap_or(list).first_shape())?;
                c.set_handle(0, Handle::new([(c.attr_type("element_dtype")?, element)]));
            }
            c.output(c.merged(0..2)?)
        },
        "TensorListPopBack" => |c| {
            let list = incoming(c)?;
            let expected = if c.sharp { c.partial_shape_from(1)? } else { Shape::UNKNOWN };
            let popped = single(c, expected, 1)?;
            c.set(1, popped);
            output_list(
                c,
                Handle { length: list.length.minus(ONE).unwrap_or(Dim::UNKNOWN), ..list },
            )
        },
        "TensorListGetItem" => |c| {
            let item = single(c, c.partial_shape_from(2)?, 2)?;
            c.output(item)
        },
        "TensorListGather" => |c| {
            let rows = if c.sharp { c.shape(1).with_rank(1)? } else { c.shape(1).clone() };
            c.output(rows.concat(&element(c, c.partial_shape_from(2)?, open_dims(c, 2))?))
        },
        "TensorListStack" => |c| {
            let rows = Some(c.attr_dim("num_elements")?).filter(|rows| rows.is_known());
            let rows = rows.unwrap_or_else(|| known_length(c));
            c.output(shape([rows]).concat(&element(c, c.partial_shape_from(1)?, open_dims(c, 1))?))
        },
        "TensorListConcat" => |c| {
            let expected = c.attr_shape("element_shape")?;
            let is_open = |dims: &[Dim]| bits(dims.iter().map(|dim| !dim.is_known()));
            let open = expected.dims().map_or(OpenDims::MAX, is_open);
            concat(c, expected, open)
        },
        "TensorListConcatV2" => |c| concat(c, c.partial_shape_from(1)?, open_dims(c, 1)),
        "TensorListLength" => |c| {
            c.set_count(known_length(c));
            scalar(c)
        },
        "TensorListElementShape" => |c| match c.handle(0).map(|list| rank_of(list.first_shape())) {
            Some(rank) if rank.is_known() => c.output(shape([rank])),
            _ => Ok(()),
        },
        "EmptyTensorMap" | "TensorMapSize" | "TensorMapInsert" | "TensorMapErase"
        | "TensorMapHasKey" => scalar,
        _ => return None,
    })
}

/// A length that only sharp mode follows, so that a bad one is no conflict.
pub(super) fn length_from(c: &Context, input: usize) -> Dim {
    c.int(input).map_or(Dim::UNKNOWN, Dim::new)
}

pub(super) fn known_length(c: &Context) -> Dim {
    c.handle(0).filter(|_| c.sharp).map_or(Dim::UNKNOWN, |list| list.length)
}

fn blank(c: &Context, shape_input: usize, length: Dim) -> Result<Handle> {
    let (dtype, element) = (c.attr_type("element_dtype")?, c.partial_shape_from(shape_input)?);
    Ok(Handle {
        open_dims: open_dims(c, shape_input),
        ..Handle::blank_list(dtype, element, length)
    })
}

fn with_gaps(list: Handle) -> Handle {
    Handle { has_gaps: true, ..list }
}

fn grown(list: Handle, length: Dim) -> Handle {
    Handle { length, ..with_gaps(list) }
}

/// For an op that fails if the element does not have the declared shape.
fn after_checked_write(list: &Handle, element: Shape) -> Handle {
    list.after_writing(&list.first_shape().merge(&element).unwrap_or(element))
}

fn bits(flags: impl Iterator<Item = bool>) -> OpenDims {
    flags.zip(0..OpenDims::BITS).map(|(flag, bit)| OpenDims::from(flag) << bit).sum()
}

/// The dimensions that a shape input leaves open. A scalar leaves all open.
fn open_dims(c: &Context, input: usize) -> OpenDims {
    if c.shape(input).rank() == Some(0) {
        return OpenDims::MAX;
    }
    bits(c.numbers(input).unwrap_or_default().iter().map(|size| size.int() == Some(-1)))
}

/// The list in the first input.
fn incoming(c: &Context) -> Result<Handle> {
    let dtype = c.attr_type("element_dtype")?;
    Ok(c.handle(0).cloned().unwrap_or_else(|| Handle::new([(dtype, Shape::UNKNOWN)])))
}

fn output_list(c: &mut Context, list: Handle) -> Result {
    c.set_handle(0, list);
    c.output(Shape::scalar())
}

fn declared_element(c: &Context) -> Result<Shape> {
    held_shape(c, c.attr_type("element_dtype")?)
}

/// The shape of an element that is read alone. One that was written comes back as it is, whatever
/// the reader expects, although TensorFlow states the expected shape.
fn single(c: &mut Context, expected: Shape, shape_input: usize) -> Result<Shape> {
    let stated = declared_element(c)?.merge(&expected)?;
    if !c.sharp {
        return Ok(stated);
    }
    let list = incoming(c)?;
    let gaps_may_differ = list.has_gaps && list.open_dims & open_dims(c, shape_input) == 0;
    let read = match list.written {
        Some(written) if gaps_may_differ => written.join(&stated),
        Some(written) => written,
        None => return Ok(stated),
    };
    c.doubts_records |= !read.implies(&stated);
    Ok(read)
}

/// The shape of elements that are read together, which the op checks against what it expects.
/// Unless a dimension stays `open`, it can do without any written element.
fn element(c: &Context, expected: Shape, open: OpenDims) -> Result<Shape> {
    let stated = declared_element(c)?.merge(&expected)?;
    let is_filled = |list: &Handle| !list.has_gaps && list.length.raw() > 0;
    Ok(match c.handle(0).filter(|_| c.sharp) {
        Some(list) if list.open_dims & open != 0 => list.refine(stated),
        Some(list) if is_filled(list) && c.op.name() == "TensorListStack" => list.refine(stated),
        _ => stated,
    })
}

/// The first dimension plays no part, since the pieces may differ in it.
fn concat(c: &mut Context, expected: Shape, open: OpenDims) -> Result {
    let rows = shape([Dim::UNKNOWN]);
    c.output_each([rows.concat(&element(c, expected, open & !1)?.part(1..)), rows])
}
