//! The interpreter. A run is planned once, in [`plan`], and then stepped through, in [`machine`].

mod activation;
mod error;
mod machine;
mod plan;
mod program;
mod schedule;

use graphdef_graph::{Graph, NodeId, Tensor};
use graphdef_ops::{is_placeholder, is_variable};
use graphdef_proto::Attr;
use graphdef_tensor::Array;

pub use error::{Place, RunError};

use crate::context::fits;
use crate::stateful::State;
use crate::{KernelError, Limits};
use program::Program;

/// Runs parts of a graph, and keeps its variables and tables between runs. It touches no file.
pub struct Session<'g, 'a> {
    graph: &'g Graph<'a>,
    state: State<'a>,
}

impl<'g, 'a> Session<'g, 'a> {
    pub fn new(graph: &'g Graph<'a>, limits: Limits) -> Self {
        Session { graph, state: State::new(limits) }
    }

    /// The values of `fetches`. Only what they and `targets` need is run, as in `Session.run`.
    pub fn run(
        &mut self,
        feeds: &[(Tensor, Array<'a>)],
        fetches: &[Tensor],
        targets: &[NodeId],
    ) -> Result<Vec<Array<'a>>, RunError> {
        let graph = self.graph;
        feeds.iter().try_for_each(|(tensor, value)| check_feed(graph, *tensor, value))?;
        let fed: Vec<Tensor> = feeds.iter().map(|(tensor, _)| *tensor).collect();
        let program = Program::new(graph, &fed, fetches, targets)?;
        let arguments = feeds.iter().map(|(_, value)| self.state.given(value.clone())).collect();
        let results = machine::run(&program, &mut self.state, arguments);
        self.state.end_run();
        let arrays = results?.into_iter().zip(fetches).map(|(value, fetch)| {
            let array = self.state.read(value).and_then(|value| value.array().cloned());
            array.map_err(|error| RunError::Failed(Place::of(graph, fetch.node), error))
        });
        arrays.collect()
    }

    /// The value of the variable that a top-level node declares; `None` until it has one.
    pub fn variable(&self, node: NodeId) -> Option<Array<'a>> {
        self.state.variable_of(self.graph.node(node))
    }

    /// Gives a value to the variable that a top-level node declares, and to all that share it.
    pub fn set_variable(&mut self, node: NodeId, value: Array<'a>) -> Result<(), RunError> {
        let view = self.graph.node(node);
        let result = match is_variable(view.op()) {
            true => self.state.set_variable_of(view, value),
            false => Err(KernelError::Invalid("it is not a variable")),
        };
        result.map_err(|error| RunError::Failed(Place::of(self.graph, node), error))
    }
}

fn check_feed(graph: &Graph, tensor: Tensor, value: &Array) -> Result<(), RunError> {
    /// Up to this version a Placeholder's empty shape stood for any shape.
    const LAST_WITHOUT_SCALARS: i32 = 21;
    let refused = |reason| Err(RunError::Malformed(Place::of(graph, tensor.node), reason));
    let node = graph.node(tensor.node);
    let dtype = graph.op_definition(tensor.node).and_then(|op| {
        let types = graphdef_ops::output_types(op, node).map_while(|types| types);
        types.flat_map(|types| types.iter()).nth(tensor.port as usize)
    });
    if dtype.is_some_and(|dtype| dtype.is_valid() && dtype.base() != value.dtype()) {
        return refused("is fed a value of another type");
    }
    let is_legacy = node.op() == "Placeholder" && graph.versions().producer <= LAST_WITHOUT_SCALARS;
    let shape = node.attr("shape").and_then(Attr::shape).map(|shape| shape.to_shape());
    let shape =
        shape.filter(|shape| is_placeholder(node.op()) && !(is_legacy && shape.rank() == Some(0)));
    if shape.is_some_and(|shape| !fits(&shape, value.dims())) {
        return refused("is fed a value of another shape");
    }
    Ok(())
}
