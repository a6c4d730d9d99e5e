//! The values that go into one iteration of a loop.

use graphdef_analysis::Feedable;
use graphdef_graph::{Graph, NodeId, Tensor};
use graphdef_infer::{Facts, Inference};

use crate::{Body, Port, Remark, Side};

/// A value that goes into an iteration.
pub(super) struct Slot {
    /// Its Placeholder.
    pub id: NodeId,
    pub facts: Facts,
    /// The tensor of the original graph that gives its first value.
    pub source: Option<Tensor>,
    pub is_array: bool,
    /// `None` if no iteration changes it.
    pub carried: Option<Carried>,
}

pub(super) struct Carried {
    /// The node that gives its next value.
    pub next: NodeId,
    /// The tensor of the original graph that gets its last value, if any does.
    pub result: Option<Tensor>,
}

/// The graph that the loop is taken from.
pub(super) struct Original<'g, 'a> {
    pub graph: &'g Graph<'a>,
    pub inference: Inference,
    pub feedable: Feedable,
}

impl Original<'_, '_> {
    pub fn name(&self, tensor: Tensor) -> String {
        self.graph.tensor_name(tensor).to_string()
    }
}

impl Slot {
    /// The ports of this slot as it is: its input and, for state, its next value.
    pub fn ports(&self, body: &Body, original: &Original) -> Vec<Port> {
        let port = |side, id: NodeId| {
            Port::new(
                side,
                body.tensor_name(id.output(0)),
                self.facts.dtype,
                self.facts.shape.clone(),
            )
        };
        let source = self.source.map(|source| original.name(source));
        match &self.carried {
            None => vec![port(Side::Input, self.id).with(source.map(Remark::Is))],
            Some(Carried { next, result }) => vec![
                port(Side::Input, self.id).with(source.map(Remark::StartsAs)),
                port(Side::Output, *next).with(result.map(|it| Remark::EndsAs(original.name(it)))),
            ],
        }
    }
}
