//! Walks a graph from its outputs, and builds each node that they need.

mod flow;
mod frames;
mod functions;
mod guards;
mod node;
mod recurrent;
mod round;

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};
use graphdef_graph::{Flow, FrameId, Graph, NodeId, Tensor};
use graphdef_infer::{Facts, Inference};
use graphdef_ops::is_table_initializer;
use graphdef_tensor::Array;

use self::guards::{Condition, Guards};
use crate::error::{Obstacle, Reason, Result, require};
use crate::net::{Id, Net, Val, inverse, types};
use crate::rules::{Value, dims_of};

/// Of branches and loops within each other. Protobuf's readers stop a little deeper.
const DEEPEST: usize = 24;
/// Functions that run one another twice can multiply without end.
const MOST_NODES: usize = 1 << 23;

/// The value of a Const, by the name of its function and its own.
pub(crate) type Constants<'n> = dyn Fn(Option<&str>, &str) -> Option<Array<'n>> + 'n;

/// What all walks of one conversion share.
pub(crate) struct Lowering<'n> {
    pub net: &'n Net<'n>,
    pub constants: &'n Constants<'n>,
    /// Each with the top-level node that it is, or runs in.
    pub obstacles: RefCell<Vec<(NodeId, Obstacle)>>,
    pub top_node: Cell<NodeId>,
    pub node_count: Cell<usize>,
}

/// A graph or a function body, with what is known of it.
pub(crate) struct Unit<'u, 'n> {
    shared: &'u Lowering<'n>,
    graph: &'u Graph<'n>,
    pub inference: &'u Inference,
    guards: Guards,
    /// The Enters, Merges and Exits of each version 1 loop.
    plumbing: HashMap<FrameId, Vec<NodeId>>,
    /// The Merges of conditionals, in the order of the graph.
    merges: Vec<NodeId>,
    /// The nodes that fill tables.
    fillers: Vec<NodeId>,
    results: BTreeSet<Tensor>,
}

impl<'u, 'n> Unit<'u, 'n> {
    pub fn new(
        shared: &'u Lowering<'n>,
        graph: &'u Graph<'n>,
        inference: &'u Inference,
        results: Vec<Tensor>,
    ) -> Self {
        let (guards, mut plumbing, mut merges) =
            (Guards::of(graph), HashMap::<_, Vec<_>>::default(), Vec::new());
        for id in
            graph.nodes_with_op(|op| matches!(Flow::of(op), Flow::Enter | Flow::Merge | Flow::Exit))
        {
            match graph.frames().of_node(id) {
                _ if guards.choice(graph, id).is_some() => merges.push(id),
                Some(frame) => plumbing.entry(frame).or_default().push(id),
                None => {}
            }
        }
        let fillers = graph.nodes_with_op(is_table_initializer).collect();
        let results = BTreeSet::from_iter(results);
        let unit = Unit { shared, graph, inference, guards, plumbing, merges, fillers, results };
        let writes = |op: &str| {
            ["TensorArrayWrite", "TensorArrayScatter"].iter().any(|it| op.starts_with(it))
        };
        for id in graph.nodes_with_op(writes).filter(|&id| unit.used_ports(id).next().is_none()) {
            unit.refuse(id, Reason::Unsupported("nothing takes its flow"));
        }
        unit
    }

    /// The port of each use of a node's outputs.
    fn used_ports(&self, id: NodeId) -> impl Iterator<Item = usize> {
        let read =
            self.graph.consumers(id).iter().filter_map(|&it| self.graph.edge_of(it).tensor());
        read.chain(self.results.range(id.output(0)..=id.output(u32::MAX)).copied())
            .map(|it| it.port as usize)
    }

    /// Whether a tensor has a value in every run, and just one.
    pub fn is_plain(&self, tensor: Tensor) -> bool {
        self.guards.of_tensor(tensor).is_empty()
            && self.graph.frames().of_outputs(tensor.node).is_none()
    }

    pub fn refuse(&self, id: NodeId, reason: Reason) {
        let (name, op) = (self.graph.name(id), self.graph.op(id).to_owned());
        let (top, node) = match self.graph.function() {
            Some(function) => (self.shared.top_node.get(), format!("{name}@{}", function.name())),
            None => (id, name.to_owned()),
        };
        self.shared.obstacles.borrow_mut().push((top, Obstacle { node, op, reason }));
    }
}

/// The values of one graph, branch or iteration.
pub(crate) struct Walk<'w, 'n> {
    unit: &'w Unit<'w, 'n>,
    outer: Option<&'w Walk<'w, 'n>>,
    values: HashMap<NodeId, Vec<Value<'n>>>,
    assumed: Vec<Condition>,
    depth: usize,
}

impl<'w, 'n> Walk<'w, 'n> {
    /// `given` has the inputs or the arguments.
    pub fn new(
        unit: &'w Unit<'w, 'n>,
        given: impl IntoIterator<Item = (NodeId, Value<'n>)>,
        depth: usize,
    ) -> Self {
        let values = given.into_iter().map(|(id, value)| (id, vec![value])).collect();
        Walk { unit, outer: None, values, assumed: Vec::new(), depth }
    }

    fn inner(&self, given: impl IntoIterator<Item = (NodeId, Value<'n>)>) -> Result<Walk<'_, 'n>> {
        let depth = deeper(self.depth)?;
        Ok(Walk {
            outer: Some(self),
            assumed: self.assumed.clone(),
            ..Walk::new(self.unit, given, depth)
        })
    }

    fn known(&self, id: NodeId) -> Option<&[Value<'n>]> {
        std::iter::successors(Some(self), |walk| walk.outer)
            .find_map(|walk| walk.values.get(&id))
            .map(|it| &it[..])
    }

    fn assumes(&self, conditions: &[Condition]) -> bool {
        conditions.iter().all(|it| self.assumed.contains(it))
    }

    /// The value of a tensor whose node is built.
    fn read(&self, tensor: Option<Tensor>) -> Result<Value<'n>> {
        let tensor = tensor.ok_or(Reason::Malformed)?;
        require(
            self.assumes(&self.unit.guards.of_tensor(tensor)),
            Reason::Unsupported("it runs only if a branch is taken"),
        )?;
        let value = self.known(tensor.node).ok_or(Reason::Malformed)?.get(tensor.port as usize);
        value.cloned().ok_or(Reason::Unsupported("it reads an output that is only scratch space"))
    }

    /// Builds what the tensors need, and returns their values.
    pub fn fetch(&mut self, tensors: &[Option<Tensor>]) -> Result<Vec<Value<'n>>> {
        let mut pending = Vec::from_iter(tensors.iter().rev().flatten().map(|it| (it.node, false)));
        let mut entered = HashSet::default();
        while let Some((id, is_ready)) = pending.pop() {
            if self.known(id).is_some() {
                continue;
            } else if is_ready {
                self.build(id);
            } else if entered.insert(id) {
                pending.push((id, true));
                pending.extend(self.needs(id).into_iter().rev().map(|source| (source, false)));
            }
        }
        tensors.iter().map(|&tensor| self.read(tensor)).collect()
    }

    /// The nodes to build before this one. Those inside a conditional are left to its branches.
    fn needs(&self, id: NodeId) -> Vec<NodeId> {
        let mut pending = self.sources(id);
        if self.unit.graph.flow(id) != Flow::Merge {
            return pending;
        }
        let (mut seen, mut outside) = (HashSet::default(), Vec::new());
        while let Some(source) = pending.pop() {
            if !seen.insert(source) {
                continue;
            } else if self.assumes(self.unit.guards.of_node(source)) {
                outside.push(source);
            } else {
                pending.extend(self.sources(source));
            }
        }
        outside
    }

    /// The nodes whose values a node is computed from. For an Exit they are outside its loop.
    fn sources(&self, id: NodeId) -> Vec<NodeId> {
        let graph = self.unit.graph;
        let data = |id| graph.data_inputs(id).flatten().map(|it| it.node);
        match graph.flow(id) {
            Flow::Exit => self.plumbing(id, Flow::Enter).into_iter().flat_map(data).collect(),
            // A walk reaches the Switch of a loop only in its body, which runs if the test has passed.
            Flow::Switch
                if graph.predicate(id).is_some_and(|it| graph.flow(it.node) == Flow::LoopCond) =>
            {
                data(id).take(1).collect()
            }
            _ if self.inferred_value(id).is_some() => Vec::new(),
            _ => data(id)
                .chain(self.fillers(id).into_iter().flat_map(|it| data(it).skip(1)))
                .collect(),
        }
    }

    fn build(&mut self, id: NodeId) {
        let Unit { shared, graph, inference, .. } = *self.unit;
        if graph.function().is_none() {
            shared.top_node.set(id);
        }
        shared.node_count.set(shared.node_count.get() + 1);
        let first_new = shared.net.next_id();
        let (built, fault) = shared.net.labelled(graph.name(id), || {
            require(
                shared.node_count.get() <= MOST_NODES,
                Reason::Unsupported("the model has over 8 million nodes"),
            )?;
            match graph.flow(id) {
                Flow::Exit => self.frame(id),
                Flow::Merge => self.merge(id),
                _ => Ok(vec![(id, self.node(id)?)]),
            }
        });
        match built.and_then(|built| fault.map_or(Ok(built), Err)) {
            Ok(built) => {
                for (id, values) in built {
                    let described = values
                        .into_iter()
                        .zip(0..)
                        .map(|(value, port)| self.describe(value, id.output(port), first_new));
                    let described = described.collect();
                    self.values.insert(id, described);
                }
            }
            Err(reason) => {
                self.unit.refuse(id, reason);
                // Stand-ins let the walk go on, and so find the other obstacles.
                let stand_in =
                    |facts: &Facts| match (types::in_onnx(facts.dtype.base()), dims_of(facts)) {
                        (Some(_), Some(dims)) => {
                            Value::Tensor(shared.net.input(facts.dtype.base(), Some(dims)))
                        }
                        _ => Value::Refused,
                    };
                let count =
                    self.unit.used_ports(id).max().map_or(0, |port| port.min(1 << 16) as u32 + 1);
                self.values.insert(
                    id,
                    (0..count).map(|port| stand_in(inference.tensor(id.output(port)))).collect(),
                );
            }
        }
    }

    /// Gives a new value the name and the sizes of the tensor that it stands for.
    fn describe(&self, value: Value<'n>, tensor: Tensor, first_new: Id) -> Value<'n> {
        let dims = dims_of(self.unit.inference.tensor(tensor));
        let sized = |val: Val<'n>| match val.untransposed() {
            // What is known of an older value here may hold only in this branch.
            _ if val.id < first_new => {
                if val.rank().is_none() && dims.is_some() {
                    val.copy().with_dims(dims.clone())
                } else {
                    val
                }
            }
            Some((base, order))
                if base.id >= first_new && val.rank() == dims.as_ref().map(Vec::len) =>
            {
                base.with_dims(
                    dims.as_ref()
                        .map(|dims| inverse(&order).iter().map(|&axis| dims[axis]).collect()),
                );
                val.with_dims(dims.clone())
            }
            _ => val.with_dims(dims.clone()),
        };
        match value {
            Value::Tensor(val) => {
                if val.id >= first_new {
                    val.name(|| {
                        crate::write::value_name(&self.unit.graph.tensor_name(tensor).to_string())
                            .to_owned()
                    });
                }
                Value::Tensor(sized(val))
            }
            Value::Complex(parts) => Value::Complex(parts.map(sized)),
            other => other,
        }
    }
}

fn deeper(depth: usize) -> Result<usize> {
    require(depth < DEEPEST, Reason::Unsupported("branches and loops nest over 24 deep"))
        .map(|()| depth + 1)
}
