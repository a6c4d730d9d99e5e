//! Counts of what is in a graph. No weights are read, and no sum wraps.

use std::collections::BTreeMap;
use std::ops::AddAssign;

use foldhash::HashMap;
use graphdef_ops::{is_constant, is_variable};
use graphdef_proto::{Attr, DataType, FunctionView, NodeView, ShapeView, TensorView, wire};

use crate::{Graph, NodeId};

/// The size of some tensors, as they would be in memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Weight {
    /// The number of elements.
    pub parameters: u128,
    /// The size of those elements.
    pub bytes: u128,
}

impl AddAssign for Weight {
    fn add_assign(&mut self, other: Weight) {
        self.parameters = self.parameters.saturating_add(other.parameters);
        self.bytes = self.bytes.saturating_add(other.bytes);
    }
}

impl Weight {
    /// Of the tensor that a constant holds or a variable declares; zero for any other node, for an
    /// unknown shape and for a tensor that TensorFlow could not decode.
    pub fn of(node: NodeView, op: &str) -> Weight {
        let weight = if is_constant(op) {
            node.attr("value").and_then(Attr::tensor).and_then(Weight::of_tensor)
        } else if is_variable(op) {
            let dtype = node.attr("dtype").and_then(Attr::data_type).unwrap_or_default();
            node.attr("shape")
                .and_then(Attr::shape)
                .and_then(|shape| Weight::of_shape(shape, dtype))
        } else {
            None
        };
        weight.unwrap_or_default()
    }

    fn of_shape(shape: ShapeView, dtype: DataType) -> Option<Weight> {
        let product = |count: u128, size: i64| Some(count.saturating_mul(size.try_into().ok()?));
        let parameters = shape.sizes().try_fold(1, product).filter(|_| !shape.unknown_rank())?;
        Some(Weight {
            parameters,
            bytes: parameters.saturating_mul(dtype.width().unwrap_or(0) as u128),
        })
    }

    /// `None` if TensorFlow could not decode it.
    pub fn of_tensor(tensor: TensorView) -> Option<Weight> {
        let dtype = Some(tensor.dtype()).filter(|dtype| dtype.is_valid())?;
        let weight = Weight::of_shape(tensor.shape(), dtype)?;
        match (dtype.width(), tensor.content().len() as u128) {
            (None, _) => Some(Weight { bytes: tensor.bytes().len() as u128, ..weight }),
            (Some(_), stored) => Some(weight).filter(|_| stored == 0 || stored == weight.bytes),
        }
    }
}

/// Counts over the top-level nodes and, where it says so, the function bodies.
#[derive(Debug, Default)]
pub struct Census<'a> {
    /// How many top-level nodes have each op.
    pub ops: BTreeMap<&'a str, usize>,
    /// The same for the nodes of all functions.
    pub ops_in_functions: BTreeMap<&'a str, usize>,
    /// Nodes without a device are not here.
    pub devices: BTreeMap<&'a str, usize>,
    /// Inputs that begin with `^`.
    pub control_edges: usize,
    /// The top-level constants.
    pub constants: Weight,
    /// The constants of all functions.
    pub constants_in_functions: Weight,
    /// What the variables declare.
    pub variables: Weight,
}

impl<'a> Census<'a> {
    /// Counts the nodes of the graph and of its functions.
    pub fn of(graph: &Graph<'a>) -> Self {
        let mut census = Census::default();
        for chunk in graph.map_chunks(|ids| Census::of_nodes(graph, ids)) {
            add_counts(&mut census.ops, chunk.ops);
            add_counts(&mut census.devices, chunk.devices);
            census.control_edges += chunk.control_edges;
            census.constants += chunk.constants;
            census.variables += chunk.variables;
        }
        for (ops, constants) in graph.library().map_all(count_in_function) {
            add_counts(&mut census.ops_in_functions, ops);
            census.constants_in_functions += constants;
        }
        census
    }

    fn of_nodes(graph: &Graph<'a>, ids: impl Iterator<Item = NodeId>) -> Self {
        let mut census = Census::default();
        let mut op_counts = vec![0; graph.op_names().len()];
        let mut devices: HashMap<&str, usize> = HashMap::default();
        for id in ids {
            graph.read_ahead(id);
            let (node, op) = (graph.node(id), graph.op(id));
            op_counts[graph.op_id(id).index()] += 1;
            census.control_edges += graph.edges(id).iter().filter(|edge| edge.is_control()).count();
            if graph.has_device[id.index()] {
                *devices.entry(node.device()).or_default() += 1;
            }
            if is_constant(op) {
                census.constants += Weight::of(node, op);
            } else if is_variable(op) {
                census.variables += Weight::of(node, op);
            }
        }
        census.ops.extend(
            graph.op_names().iter().copied().zip(op_counts).filter(|&(_, count)| count > 0),
        );
        census.devices.extend(devices);
        census
    }

    /// Those in functions too.
    pub fn all_constants(&self) -> Weight {
        let mut all = self.constants;
        all += self.constants_in_functions;
        all
    }

    /// The top-level nodes whose op passes `test`.
    pub fn count(&self, test: impl Fn(&str) -> bool) -> usize {
        self.ops.iter().filter(|(op, _)| test(op)).map(|(_, count)| count).sum()
    }

    /// The commonest op first, and ties in name order.
    pub fn ranked_ops(&self, with_functions: bool) -> Vec<(&'a str, usize)> {
        let mut ops = self.ops.clone();
        if with_functions {
            add_counts(&mut ops, self.ops_in_functions.clone());
        }
        let mut ranked = Vec::from_iter(ops);
        ranked.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
        ranked
    }
}

/// The ops of a function's nodes, and the weight of its constants.
fn count_in_function(function: FunctionView<'_>) -> (Vec<(&str, usize)>, Weight) {
    let (mut ops, mut constants) = (HashMap::<&[u8], usize>::default(), Weight::default());
    for node in function.nodes() {
        let op = wire::bytes(node.bytes(), NodeView::OP).unwrap_or_default();
        *ops.entry(op).or_default() += 1;
        if op.ends_with(b"Const") {
            constants += Weight::of(node, wire::text(op));
        }
    }
    (ops.into_iter().map(|(op, count)| (wire::text(op), count)).collect(), constants)
}

fn add_counts<'a>(
    total: &mut BTreeMap<&'a str, usize>,
    more: impl IntoIterator<Item = (&'a str, usize)>,
) {
    more.into_iter().for_each(|(key, count)| *total.entry(key).or_default() += count);
}
