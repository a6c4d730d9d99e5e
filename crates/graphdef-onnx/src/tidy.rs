//! Last touches, which need to know how often each value is used.

use foldhash::{HashMap, HashSet};

use crate::net::{Id, Net, Node, Source, UNKNOWN, Val};

/// `needed` has the values that will be written.
pub(crate) fn tidy<'n>(net: &'n Net<'n>, needed: &HashSet<Id>, outputs: &[Id]) {
    let (mut uses, mut results) = (HashMap::<Id, usize>::default(), Vec::new());
    let state = net.state.borrow();
    for node in state.nodes.iter().filter(|node| node.outputs.iter().any(|it| needed.contains(it)))
    {
        node.inputs.iter().flatten().for_each(|&id| *uses.entry(id).or_default() += 1);
        results.push(net.val(node.outputs[0]));
    }
    drop(state);
    outputs.iter().for_each(|&id| *uses.entry(id).or_default() += 1);
    for result in results {
        let _ = as_reshape(result).or_else(|| with_bias(result, |it| uses.get(&it.id) == Some(&1)));
    }
}

/// Gives the node that makes `result` another op and other inputs.
fn redefine(result: Val, change: impl FnOnce(&mut Node)) {
    let state = &mut *result.net.state.borrow_mut();
    if let Source::Node(position) = state.values[result.id].source {
        change(&mut state.nodes[position]);
    }
}

/// A transpose that moves only axes of size one moves no element.
fn as_reshape(result: Val) -> Option<()> {
    let ((_, order), dims) = (result.untransposed()?, result.dims()?);
    let is_sized = !dims.contains(&0) && dims.iter().filter(|&&size| size == UNKNOWN).count() < 2;
    let keeps_order =
        order.iter().zip(&dims).filter(|(_, size)| **size != 1).is_sorted_by_key(|(axis, _)| axis);
    let shape = (is_sized && keeps_order).then(|| result.net.ints(&dims))?;
    redefine(result, |node| {
        (node.op, node.inputs, node.attributes) =
            ("Reshape", vec![node.inputs[0], Some(shape.id)], vec![])
    });
    Some(())
}

/// Moves a constant that is added to each channel of a convolution into it.
fn with_bias(result: Val, is_used_once: impl Fn(Val) -> bool) -> Option<()> {
    let [planes, bias] = result.operands("Add")?[..] else { return None };
    let mut convolution = planes
        .made_by("Conv")
        .or(planes.made_by("ConvTranspose"))
        .filter(|it| it.inputs.len() == 2)?;
    let (channels, spatial) = (planes.size(1)?, planes.rank()?.checked_sub(2)?);
    let dims = bias.constant().and(bias.dims()).filter(|_| is_used_once(planes))?;
    let wanted = [vec![1, channels], vec![1; spatial]].concat();
    let bias = (dims == wanted || dims == wanted[1..]).then(|| bias.reshape_to(&[channels]))?;
    convolution.inputs.push(Some(bias.id));
    redefine(result, |node| {
        (node.op, node.inputs, node.attributes) =
            (convolution.op, convolution.inputs, convolution.attributes)
    });
    Some(())
}
