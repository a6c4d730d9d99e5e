//! TensorArrays and stacks.
//!
//! A TensorArray's handle holds what was declared. In sharp mode its flow, the scalar that orders
//! writes before reads, holds what has been written. `arrays.rs` checks that no write is missed.

use super::list::{known_length, length_from};
use super::prelude::*;
use crate::Handle;

pub(super) fn rule(op: &str) -> Option<Rule> {
    Some(match op {
        "TensorArrayV3" => create,
        "TensorArrayGradV3" => |c| {
            // This array is written by others than the flows that its readers get.
            if let Some(array) = c.handle(0) {
                c.set_handle(0, array.with_any_content());
            }
            c.signature("[2] -> [2] []")
        },
        "TensorArrayGradWithShape" => |c| {
            if let Some((dtype, element)) = c.handle(0).and_then(|array| array.components.first()) {
                c.set_handle(0, Handle::new([(*dtype, c.shape_from(2)?.concat(element))]));
            }
            c.signature("[2] -> [2] []")
        },
        "TensorArrayWriteV3" => |c| {
            c.matches("[2] [] _ []")?;
            write(c, c.shape(2).clone())
        },
        "TensorArrayScatterV3" => |c| {
            let row = c.matches("[2] [n] [n,S] []")?.run('S').clone();
            write(c, row)
        },
        "TensorArraySplitV3" => |c| c.signature("[2] _ [?] [] -> []"),
        "TensorArrayReadV3" => |c| {
            c.matches("[2] [] []")?;
            c.output(read(c, declared_element(c)))
        },
        "TensorArrayGatherV3" => |c| {
            let rows = c.matches("[2] [n] []")?.dim('n');
            let element = match c.handle(0) {
                Some(_) if !c.sharp => declared_element(c),
                _ => c.attr_shape("element_shape")?.merge(&declared_element(c))?,
            };
            c.output(shape([rows]).concat(&read(c, element)))
        },
        "TensorArraySizeV3" => |c| {
            c.set_count(known_length(c));
            c.signature("[2] -> []")
        },
        "TensorArrayConcatV3" | "TensorArrayConcatV2" => |c| c.signature("[2] [] -> _ [?]"),
        "TensorArrayCloseV3" | "TensorArrayCloseV2" | "StackClose" | "StackCloseV2" => {
            |c| c.signature("[2]")
        }
        "TensorArrayV2" => |c| c.signature("[] -> [2]"),
        "TensorArrayGradV2" => |c| c.signature("[2] -> [2]"),
        "TensorArrayWriteV2" => |c| c.signature("[2] [] _ [] -> []"),
        "TensorArrayReadV2" => |c| c.signature("[2] [] [] -> _"),
        "TensorArrayGatherV2" => |c| c.signature("[2] [?] [] -> _"),
        "TensorArrayScatterV2" => |c| c.signature("[2] [?] _ [] -> []"),
        "TensorArraySplitV2" => |c| c.signature("[2] _ [?] [] -> []"),
        "TensorArraySizeV2" => |c| c.signature("[2] -> []"),
        "Stack" | "StackV2" => |c| c.signature("-> [2]"),
        "StackPush" | "StackPushV2" => |c| c.signature("-> &1"),
        _ => return None,
    })
}

fn create(c: &mut Context) -> Result {
    let (dtype, element) = (c.attr_type("dtype")?, c.attr_shape("element_shape")?);
    if c.sharp {
        let length = if c.flag("dynamic_size") { Dim::UNKNOWN } else { length_from(c, 0) };
        c.set_handle(1, Handle::blank_list(dtype, Shape::UNKNOWN, Dim::UNKNOWN));
        c.set_handle(0, Handle::blank_list(dtype, element, length));
    } else if element.is_complete() || c.flag("identical_element_shapes") {
        c.set_handle(0, Handle::new([(dtype, element)]));
    }
    c.signature("[] -> [2] []")
}

fn declared_element(c: &Context) -> Shape {
    c.handle(0).map_or(Shape::UNKNOWN, |array| array.first_shape().clone())
}

/// The flow is the last input.
fn write(c: &mut Context, element: Shape) -> Result {
    declared_element(c).merge(&element)?;
    if let Some(flow) = c.handle(c.last_input()).filter(|_| c.sharp) {
        c.set_handle(0, flow.after_writing(&element));
    }
    scalar(c)
}

fn read(c: &Context, declared: Shape) -> Shape {
    match c.handle(c.last_input()) {
        Some(flow) if c.sharp && c.handle(0).is_some_and(Handle::is_blank) => flow.refine(declared),
        _ => declared,
    }
}
