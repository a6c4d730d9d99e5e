//! A function body as a graph.

use foldhash::HashMap;
use graphdef_proto::{FunctionView, NodeView, OpView};

use crate::graph::Node;
use crate::{Edge, Graph, InputName, NodeId, Tensor};

impl<'a> Graph<'a> {
    /// Indexes the body of one of `outer`'s functions.
    ///
    /// The arguments come first, as nodes with the op `_Arg` and an empty [`Graph::node`]. Inputs
    /// such as `split:output:1` become ports; for an unknown op the port is the index as written.
    pub fn of_function(outer: &Graph<'a>, function: FunctionView<'a>) -> Self {
        let arguments = function.signature().inputs();
        let mut nodes: Vec<Node> =
            arguments.map(|arg| Node { view: NodeView::default(), name: arg.name() }).collect();
        nodes.extend(function.nodes().map(|view| Node { view, name: "" }));
        let (mut body, open_inputs) = Graph::of_nodes(outer.view, outer.library.clone(), nodes);
        body.function = Some(function);
        body.other_fields = outer.other_fields.clone();
        body.versions = outer.versions.clone();
        let outputs = Outputs::of(&body);
        body.resolve_inputs(open_inputs, |body, input| outputs.resolve(body, input));
        body
    }

    /// The body of each function, in the order of the library.
    pub fn bodies(&self) -> impl Iterator<Item = Graph<'a>> {
        self.library.functions().iter().map(|&function| Graph::of_function(self, function))
    }

    /// The function that this is the body of.
    pub fn function(&self) -> Option<FunctionView<'a>> {
        self.function
    }

    /// The position in the signature of the argument that this node stands for.
    pub fn argument_index(&self, id: NodeId) -> Option<usize> {
        let is_argument =
            self.function.is_some() && self.node(id).bytes().is_empty() && !self.op(id).is_empty();
        is_argument.then_some(id.index())
    }

    /// The tensor for each output argument of the function; `None` where `ret` lacks it or names
    /// no node.
    pub fn returns(&self) -> Vec<Option<Tensor>> {
        let Some(function) = self.function else { return Vec::new() };
        let returned: HashMap<&str, &str> = function.returns().collect();
        let outputs = Outputs::of(self);
        let arguments = function.signature().outputs();
        arguments.map(|arg| outputs.resolve(self, returned.get(arg.name())?).tensor()).collect()
    }
}

/// The output arguments of each op type in a body.
struct Outputs<'a> {
    by_op: Vec<Option<OpOutputs<'a>>>,
}

struct OpOutputs<'a> {
    definition: OpView<'a>,
    positions: HashMap<&'a str, u32>,
    /// The arguments before this position are single tensors, so their position is their port.
    first_list: u32,
}

impl<'a> Outputs<'a> {
    fn of(body: &Graph<'a>) -> Self {
        let by_op = body.op_names.iter().map(|op| {
            let definition = body.library.output_definition(op)?;
            let single = definition
                .outputs()
                .take_while(|arg| arg.number_attr().or(arg.type_list_attr()).is_none());
            let positions = definition.outputs().map(|arg| arg.name()).zip(0..).collect();
            Some(OpOutputs { definition, positions, first_list: single.count() as u32 })
        });
        Outputs { by_op: by_op.collect() }
    }

    fn resolve(&self, body: &Graph<'a>, input: &str) -> Edge {
        let InputName::Output { node, argument, index } = InputName::parse_in_function(input)
        else {
            return body.resolve(input);
        };
        let tensor = body.find(node).and_then(|id| {
            let port = self.port(body, id, argument, index)?;
            i32::try_from(port).is_ok().then(|| id.output(port))
        });
        tensor.map_or(Edge::new(None, Some(0)), Edge::from)
    }

    fn port(&self, body: &Graph<'a>, id: NodeId, argument: &str, index: u32) -> Option<u32> {
        let Some(op) = &self.by_op[body.op_id(id).index()] else { return Some(index) };
        let position = *op.positions.get(argument)?;
        if position < op.first_list {
            return (index == 0).then_some(position);
        }
        let outputs = graphdef_ops::output_types(op.definition, body.node(id));
        outputs.take(position as usize).try_fold(index, |port, types| {
            // In a generic function a length may be a placeholder, which only a call decides.
            let length = types.map_or(1, |types| types.count());
            port.checked_add(length.try_into().ok()?)
        })
    }
}
