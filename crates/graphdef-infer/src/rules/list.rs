//! TensorLists and TensorMaps.
//!
//! Beyond the declared shape of a list's elements, sharp mode follows its length and the shapes
//! that were written to it.

use super::array::rank_of;
use super::prelude::*;
use super::variable::held_shape;
use crate::Handle;

pub(super) fn rule(op: &str) -> Option<Rule> {
    Some(match op {
        "EmptyTensorList" => |c| output_list(c, blank(c, 0, Dim::new(0))?),
        "TensorListReserve" => |c| output_list(c, blank(c, 0, length_from(c, 1))?),
        "TensorListFromTensor" => |c| {
            let row = c.shape(0).part(1..);
            let list = blank(c, 1, c.shape(0).dim(0))?;
            list.first_shape().merge(&row)?;
            output_list(c, list.after_writing(&row))
        },
        "TensorListScatter" | "TensorListScatterV2" => {
            |c| output_list(c, blank(c, 2, Dim::UNKNOWN)?.after_writing(&c.shape(0).part(1..)))
        }
        "TensorListSplit" => |c| {
            let row = c.matches("[?,S] _ [?]")?.run('S').clone();
            let (list, piece) =
                (blank(c, 1, c.shape(2).dim(0))?, shape([Dim::UNKNOWN]).concat(&row));
            list.first_shape().merge(&piece)?;
            output_list(c, list.after_writing(&piece))
        },
        "TensorListPushBack" => |c| {
            declared_element(c)?;
            let list = incoming(c)?.after_writing(c.shape(1));
            output_list(c, Handle { length: list.length.plus(ONE), ..list })
        },
        "TensorListSetItem" => |c| {
            c.handle(0).map_or(Ok(Shape::UNKNOWN), |list| list.first_shape().merge(c.shape(2)))?;
            let list = incoming(c)?.after_writing(c.shape(2));
            let may_grow = c.flag("resize_if_index_out_of_bounds");
            output_list(
                c,
                Handle { length: if may_grow { Dim::UNKNOWN } else { list.length }, ..list },
            )
        },
        "TensorListScatterIntoExistingList" => |c| {
            c.matches("_ [?,*] [?]")?;
            declared_element(c)?;
            let list = incoming(c)?.after_writing(&c.shape(1).part(1..));
            output_list(c, Handle { length: Dim::UNKNOWN, ..list })
        },
        "TensorListResize" => |c| {
            c.dims::<0>(1)?;
            if let Some(list) = c.handle(0) {
                c.set_handle(0, Handle { length: length_from(c, 1), ..list.clone() });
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
            c.set(1, element(c, expected)?);
            output_list(
                c,
                Handle { length: list.length.minus(ONE).unwrap_or(Dim::UNKNOWN), ..list },
            )
        },
        "TensorListGetItem" => |c| c.output(element(c, c.partial_shape_from(2)?)?),
        "TensorListGather" => |c| {
            let rows = if c.sharp { c.shape(1).with_rank(1)? } else { c.shape(1).clone() };
            c.output(rows.concat(&element(c, c.partial_shape_from(2)?)?))
        },
        "TensorListStack" => |c| {
            let rows = Some(c.attr_dim("num_elements")?).filter(|rows| rows.is_known());
            let rows = rows.unwrap_or_else(|| known_length(c));
            c.output(shape([rows]).concat(&element(c, c.partial_shape_from(1)?)?))
        },
        "TensorListConcat" => |c| concat(c, c.attr_shape("element_shape")?),
        "TensorListConcatV2" => |c| concat(c, c.partial_shape_from(1)?),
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
    Ok(Handle::blank_list(
        c.attr_type("element_dtype")?,
        c.partial_shape_from(shape_input)?,
        length,
    ))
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

/// The shape of an element that is read, given what the reader says of it.
fn element(c: &Context, expected: Shape) -> Result<Shape> {
    let declared = declared_element(c)?.merge(&expected)?;
    Ok(match c.handle(0) {
        Some(list) if c.sharp => list.refine(declared),
        _ => declared,
    })
}

fn concat(c: &mut Context, expected: Shape) -> Result {
    let rows = shape([Dim::UNKNOWN]);
    c.output_each([rows.concat(&element(c, expected)?.part(1..)), rows])
}
