//! Computes the small tensors that predicates are made from.

use graphdef_eval::{Limits, compute, has_kernel};
use graphdef_graph::{Flow, NodeId, Tensor};
use graphdef_ops::{Passing, is_constant, is_placeholder, passing};
use graphdef_proto::Attr;
use graphdef_tensor::Array;

use super::Walk;

/// The most bytes of a value that a cause went into, and of any other. The latter are many.
const MOST_CAUSED_BYTES: usize = 1 << 20;
const MOST_OTHER_BYTES: usize = 4 << 10;

/// The value that a tensor has whenever it has one.
#[derive(Clone)]
pub(super) struct Known<'a> {
    pub array: Array<'a>,
    /// The last of the causes that went into it.
    pub cause: Option<usize>,
}

fn most_bytes(cause: Option<usize>) -> usize {
    if cause.is_some() { MOST_CAUSED_BYTES } else { MOST_OTHER_BYTES }
}

impl<'a> Walk<'_, '_, 'a> {
    /// A value that a cause went into, and that cause.
    pub(super) fn caused(&self, tensor: Tensor) -> Option<(&Array<'a>, usize)> {
        let known = self.values.get(&tensor)?;
        Some((&known.array, known.cause?))
    }

    pub(super) fn pass_value(&mut self, from: Tensor, to: Tensor) {
        if let Some(known) = self.values.get(&from).cloned() {
            self.values.insert(to, known);
        }
    }

    /// Notes the values of a live node's outputs, as far as they are known.
    pub(super) fn evaluate(&mut self, id: NodeId) {
        let (op, inputs) = (self.body.op(id), self.body.data_inputs(id));
        if is_constant(op) {
            let cause = self.causes.get(&id).copied();
            let stored_bytes = self.body.node(id).bytes().len();
            let array = (stored_bytes <= 2 * most_bytes(cause))
                .then(|| self.body.constant(id, most_bytes(cause)));
            let small = array.flatten().filter(|array| array.byte_size() <= most_bytes(cause));
            self.values.extend(small.map(|array| (id.output(0), Known { array, cause })));
            return;
        }
        if inputs.clone().all(|input| !self.values.contains_key(&input)) || is_placeholder(op) {
            return;
        }
        let inputs: Vec<Tensor> = inputs.collect();
        let is_constant_enter =
            || self.body.node(id).attr("is_constant").and_then(Attr::bool) == Some(true);
        match (self.body.flow(id), passing(op)) {
            (Flow::Switch, _) => {
                (0..2).for_each(|port| self.pass_value(inputs[0], id.output(port)))
            }
            (Flow::Enter, _) if is_constant_enter() => self.pass_value(inputs[0], id.output(0)),
            (Flow::Plain, Some(Passing::Unchanged)) => {
                (0..).zip(inputs).for_each(|(port, input)| self.pass_value(input, id.output(port)))
            }
            (Flow::Plain, _) if has_kernel(op) => {
                let known = inputs.iter().map(|input| self.values.get(input));
                let Some(known) = known.collect::<Option<Vec<&Known>>>() else { return };
                let cause = known.iter().filter_map(|known| known.cause).max();
                let arrays: Vec<Array> = known.iter().map(|known| known.array.clone()).collect();
                let limits = Limits::of_bytes(most_bytes(cause));
                // A kernel that fails here fails in a run too, and is left to do so.
                let outputs = compute(self.body.node(id), &arrays, limits).unwrap_or_default();
                let outputs = (0..).zip(outputs);
                self.values
                    .extend(outputs.map(|(port, array)| (id.output(port), Known { array, cause })));
            }
            _ => {}
        }
    }
}
