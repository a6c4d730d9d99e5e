//! A summary's inputs and outputs, each with its type and shape.

use std::collections::BTreeMap;

use graphdef_graph::{Input, InputKind, Role, SignatureTensor, Tensor};
use graphdef_proto::{DataType, Shape};

use super::Summary;

/// A tensor that goes into a model or comes out of it.
#[derive(Clone, Copy, Debug)]
pub struct Port<'s> {
    /// The tensor that is fed or fetched.
    pub tensor: Tensor,
    /// The type of its elements.
    pub dtype: DataType,
    /// Its shape, as far as that is known.
    pub shape: &'s Shape,
    /// Its key in a signature.
    pub key: Option<&'s str>,
    /// Where an input's value comes from. `None` for an output.
    pub kind: Option<InputKind>,
    /// What it serves, if it is no likely output or none needs it.
    pub role: Option<Role>,
}

impl Summary<'_, '_> {
    /// Whether a signature says what the inputs and outputs are. Otherwise they are a guess.
    pub fn is_declared(&self) -> bool {
        self.interface.signatures.iter().any(|signature| !signature.outputs.is_empty())
    }

    /// The inputs, with those that the outputs need first. The saver's own are left out unless
    /// `all` are wanted.
    pub fn inputs(&self, all: bool) -> Vec<Port<'_>> {
        let entries = by_tensor(self.interface.signatures.iter().flat_map(|it| &it.inputs));
        let is_wanted = |input: &&Input| all || input.only_for != Some(Role::Saver);
        let ports = self.interface.inputs.iter().filter(is_wanted).map(|input| Port {
            kind: Some(input.kind),
            role: input.only_for,
            ..self.port(input.tensor, entries.get(&input.tensor).copied())
        });
        ports.collect()
    }

    /// The outputs, best first. With `all`, the other nodes that nothing consumes follow.
    pub fn outputs(&self, all: bool) -> Vec<Port<'_>> {
        let interface = &self.interface;
        let entries = by_tensor(interface.signatures.iter().flat_map(|it| &it.outputs));
        let likely = interface.outputs.iter().map(|it| self.port(*it, entries.get(it).copied()));
        let others = interface.other_ends.iter().filter(|_| all);
        let others =
            others.map(|&(id, role)| Port { role: Some(role), ..self.port(id.output(0), None) });
        likely.chain(others).collect()
    }

    /// How many nodes that nothing consumes, and that are no outputs, have each role.
    pub fn other_ends(&self) -> BTreeMap<Role, usize> {
        let mut counts = BTreeMap::new();
        self.interface
            .other_ends
            .iter()
            .for_each(|&(_, role)| *counts.entry(role).or_default() += 1);
        counts
    }

    /// Whether the size of some input is unknown, which may be why a cost is.
    pub fn has_open_input(&self) -> bool {
        let is_open =
            |port: &Port| self.inference.tensor(port.tensor).shape.element_count().is_none();
        self.inputs(false).iter().any(is_open)
    }

    /// The type and shape of a signature's entry: what it declares, unless inference knows more.
    pub fn declared<'s>(&'s self, entry: &'s SignatureTensor) -> (DataType, &'s Shape) {
        let facts = self.inference.input(entry.tensor);
        let known_dims = |shape: &Shape| {
            shape.dims().map(|dims| dims.iter().filter(|dim| dim.size().is_some()).count())
        };
        let knows_more = known_dims(&facts.shape) >= known_dims(&entry.shape);
        let shape = if knows_more { &facts.shape } else { &entry.shape };
        (if facts.dtype.is_valid() { facts.dtype } else { entry.dtype }, shape)
    }

    /// A tensor as inferred, or as the signature's `entry` for it has it.
    pub fn port<'s>(&'s self, tensor: Tensor, entry: Option<&'s SignatureTensor>) -> Port<'s> {
        let facts = self.inference.tensor(tensor);
        let (dtype, shape) =
            entry.map_or((facts.dtype, &facts.shape), |entry| self.declared(entry));
        let key = entry.map(|entry| entry.key.as_str());
        Port { tensor, dtype, shape, key, kind: None, role: None }
    }
}

/// The first entry that names each tensor.
fn by_tensor<'s>(
    entries: impl DoubleEndedIterator<Item = &'s SignatureTensor>,
) -> BTreeMap<Tensor, &'s SignatureTensor> {
    entries.rev().filter_map(|entry| Some((entry.tensor?, entry))).collect()
}
