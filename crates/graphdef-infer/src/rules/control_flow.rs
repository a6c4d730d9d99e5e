//! Version 1 control flow, and the arguments and results of lowered functions.

use super::prelude::*;
use crate::Facts;

pub(super) fn rule(op: &str) -> Option<Rule> {
    Some(match op {
        "Switch" | "RefSwitch" | "_SwitchN" => |c| {
            c.dims::<0>(1)?;
            let taken = c.input(1).value.as_ref().and_then(|predicate| predicate.ints());
            for port in 0..c.outputs.len() {
                forward(c, port, taken.as_deref() == Some(&[port as i64]));
            }
            Ok(())
        },
        "Merge" | "RefMerge" | "_XlaMerge" => merge,

        "Enter" => |c| {
            forward(c, 0, true);
            // Import cannot know what shapes later iterations give a loop variable.
            if c.sharp || c.flag("is_constant") { Ok(()) } else { c.output(Shape::UNKNOWN) }
        },
        "RefEnter" | "Exit" | "RefExit" => opaque_identity,
        "NextIteration" | "RefNextIteration" => identity,
        "LoopCond" => |c| c.signature("[] -> []"),
        "RefSelect" => |c| {
            c.dims::<0>(0)?;
            let first = c.shape(1);
            let agree = c.inputs.iter().skip(1).all(|input| input.shape == *first);
            if agree && first.is_complete() { c.output(first.clone()) } else { Ok(()) }
        },
        "ToBool" | "DeviceIndex" => scalar,
        _ => return None,
    })
}

/// Passes the first input on; its value too, if import can evaluate the op or need not.
fn forward(c: &mut Context, port: usize, import_evaluates: bool) {
    c.set_facts(port, c.input(0));
    if let Some(output) = c.outputs.get_mut(port).filter(|_| !c.sharp && !import_evaluates) {
        output.value = None;
    }
}

pub(super) fn identity(c: &mut Context) -> Result {
    c.set_facts(0, c.input(0));
    Ok(())
}

pub(super) fn opaque_identity(c: &mut Context) -> Result {
    forward(c, 0, false);
    Ok(())
}

fn merge(c: &mut Context) -> Result {
    let rest = c.inputs.iter().skip(1);
    let joined = rest.fold(c.input(0).clone(), |joined: Facts, input| joined.join(input));
    if c.sharp {
        c.set_facts(0, &joined);
    }
    c.output_each([joined.shape, Shape::scalar()])
}
