//! The interpreter. A run is planned once, in [`plan`], and then stepped through, in [`machine`].

mod activation;
mod error;
mod machine;
mod plan;
mod program;
mod schedule;

use std::ops::ControlFlow;

use graphdef_graph::{Graph, NodeId, Tensor};
use graphdef_ops::{is_placeholder, is_variable};
use graphdef_proto::Attr;
use graphdef_tensor::Array;

pub use error::{Place, RunError};

use crate::context::Attrs;
use crate::stateful::{State, Value};
use crate::{KernelError, Limits};
use program::Program;

/// Sees each tensor that a node computes, in the order of the run, and may end the run. The graph
/// is the top level or the body of a function.
pub type Watcher<'w, 'a> = dyn FnMut(&Graph<'a>, Tensor, &Array<'a>) -> ControlFlow<()> + 'w;

/// Runs parts of a graph, and keeps its variables and tables between runs. It touches no file.
pub struct Session<'g, 'a> {
    graph: &'g Graph<'a>,
    state: State<'a>,
}

impl<'g, 'a> Session<'g, 'a> {
    /// A session whose variables have no values, and whose tables are empty.
    pub fn new(graph: &'g Graph<'a>, limits: Limits) -> Self {
        Session { graph, state: State::new(limits) }
    }

    /// The values of `fetches`. Only what they and `targets` need is run, as in `Session.run`. A
    /// variable's handle gives the value that it has at the end.
    pub fn run(
        &mut self,
        feeds: &[(Tensor, Array<'a>)],
        fetches: &[Tensor],
        targets: &[NodeId],
    ) -> Result<Vec<Array<'a>>, RunError> {
        self.run_watched(feeds, fetches, targets, &mut |_, _, _| ControlFlow::Continue(()))
    }

    /// Fails as [`Self::run`] would before it runs anything.
    pub fn check(
        &self,
        fed: &[Tensor],
        fetches: &[Tensor],
        targets: &[NodeId],
    ) -> Result<(), RunError> {
        Program::new(self.graph, fed, fetches, targets).map(drop)
    }

    /// Replaces the contents of the table that a top-level node declares.
    pub fn set_table(
        &mut self,
        node: NodeId,
        keys: Array<'a>,
        values: Array<'a>,
    ) -> Result<(), RunError> {
        let definition = self.graph.op_definition(node).unwrap_or_default();
        let attrs = Attrs { node: self.graph.node(node), definition, bindings: &[] };
        let result = self.state.set_table_of(attrs, keys, values);
        result.map_err(|error| RunError::Failed(Place::of(self.graph, node), error))
    }

    /// Makes `contents` what a table's initializer reads when it asks for the file `name`.
    pub fn add_file(&mut self, name: &[u8], contents: impl AsRef<[u8]> + 'a) {
        self.state.files.insert(name.to_vec(), Box::new(contents));
    }

    /// As [`Self::run`], under the eyes of `watcher`.
    pub fn run_watched(
        &mut self,
        feeds: &[(Tensor, Array<'a>)],
        fetches: &[Tensor],
        targets: &[NodeId],
        watcher: &mut Watcher<'_, 'a>,
    ) -> Result<Vec<Array<'a>>, RunError> {
        let graph = self.graph;
        feeds.iter().try_for_each(|(tensor, value)| check_feed(graph, *tensor, value))?;
        let fed: Vec<Tensor> = feeds.iter().map(|(tensor, _)| *tensor).collect();
        let program = Program::new(graph, &fed, fetches, targets)?;
        let arguments = feeds.iter().map(|(_, value)| self.state.given(value.clone())).collect();
        let results = machine::run(&program, &mut self.state, arguments, watcher);
        self.state.end_run();
        let arrays = results?.into_iter().zip(fetches).map(|(value, fetch)| {
            let value = if let Value::Variable(index) = value { Value::Ref(index) } else { value };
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
    let refused = |reason| Err(RunError::Malformed(Place::of(graph, tensor.node), reason));
    let node = graph.node(tensor.node);
    let dtype = graph.op_definition(tensor.node).and_then(|op| {
        let types = graphdef_ops::output_types(op, node).map_while(|types| types);
        types.flat_map(|types| types.iter()).nth(tensor.port as usize)
    });
    if dtype.is_some_and(|dtype| dtype.is_valid() && dtype.base() != value.dtype()) {
        return refused("is fed a value of another type");
    }
    let is_legacy = graphdef_ops::hides_scalars(node.op(), graph.versions().producer);
    let shape = node.attr("shape").and_then(Attr::shape).map(|shape| shape.to_shape());
    let shape =
        shape.filter(|shape| is_placeholder(node.op()) && !(is_legacy && shape.rank() == Some(0)));
    if shape.is_some_and(|shape| !shape.admits(value.dims())) {
        return refused("is fed a value of another shape");
    }
    Ok(())
}
