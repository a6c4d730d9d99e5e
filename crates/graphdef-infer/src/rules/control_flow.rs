//! Version 1 control flow, and the arguments and results of lowered functions.

use super::array::identity;
use super::prelude::*;
use crate::Facts;

pub(super) fn rule(op: &str) -> Option<Rule> {
    Some(match op {
        "Switch" | "RefSwitch" | "_SwitchN" => |c| {
            c.dims::<0>(1)?;
            (0..c.outputs.len()).for_each(|port| forward(c, port));
            Ok(())
        },
        "Merge" | "RefMerge" | "_XlaMerge" => merge,
        "RefEnter" => pass,
        "Enter" => |c| {
            forward(c, 0);
            // Import cannot know what shapes later iterations give a loop variable.
            if c.sharp || c.flag("is_constant") { Ok(()) } else { c.output(Shape::UNKNOWN) }
        },
        "Exit" | "RefExit" => pass,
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

/// Import never evaluates a constant through control flow.
fn forward(c: &mut Context, port: usize) {
    if c.sharp {
        c.set_facts(port, c.input(0));
    } else {
        c.set(port, c.shape(0).clone());
        c.pass_handle(0, port);
    }
}

fn pass(c: &mut Context) -> Result {
    forward(c, 0);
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
