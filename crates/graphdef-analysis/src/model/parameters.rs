//! The weights and the ops that a model has.

use std::collections::BTreeMap;

use foldhash::HashSet;
use graphdef_graph::{Graph, NodeId, PerKind, Weight};
use graphdef_ops::{is_constant, is_variable};
use graphdef_proto::{Attr, DataType, NodeView, Shape};

use super::Subject;
use crate::Held;

/// What a subject's nodes hold, themselves or in the functions that they name.
pub(super) struct Holdings<'a> {
    pub ops: BTreeMap<&'a str, usize>,
    /// For each node that has any. A function's go to the first node that names it.
    pub parameters: Vec<(NodeId, u128)>,
    pub in_variables: u128,
}

impl<'a> Holdings<'a> {
    pub fn of(graph: &Graph<'a>, subject: &Subject) -> Self {
        let library = graph.library();
        let mut holdings =
            Holdings { ops: BTreeMap::new(), parameters: Vec::new(), in_variables: 0 };
        let mut is_counted = vec![false; library.functions().len()];
        let mut counts = vec![0; graph.op_names().len()];
        let (mut variables, mut weights) = (HashSet::default(), PerKind::new(graph));
        for id in subject.nodes.iter() {
            counts[graph.op_id(id).index()] += 1;
            let is_variable = is_variable(graph.op(id));
            let is_repeated = subject.copies.contains(&id)
                || (is_variable && !variables.insert(Held::declared_by(graph, None, id)));
            if is_repeated || subject.is_fed(id) {
                continue;
            }
            let holds_none = is_constant(graph.op(id))
                && weights.get(id, || weight_shape(graph.node(id)).is_none());
            let mut parameters = if holds_none { 0 } else { own_parameters(graph, id) };
            if is_variable {
                holdings.in_variables = holdings.in_variables.saturating_add(parameters);
            }
            let mut pending = library.callees(graph.node(id));
            while let Some(position) = pending.pop() {
                if std::mem::replace(&mut is_counted[position], true) {
                    continue;
                }
                for node in library.functions()[position].nodes() {
                    *holdings.ops.entry(node.op()).or_default() += 1;
                    parameters = parameters.saturating_add(in_constant(node, || false));
                    pending.extend(library.callees(node));
                }
            }
            holdings.parameters.extend((parameters > 0).then_some((id, parameters)));
        }
        for (op, count) in graph.op_names().iter().zip(counts).filter(|(_, count)| *count > 0) {
            *holdings.ops.entry(op).or_default() += count;
        }
        holdings
    }
}

/// The elements of a variable, or of a constant that is a weight.
pub fn own_parameters(graph: &Graph, id: NodeId) -> u128 {
    // Freezing leaves a variable's reader behind.
    let was_variable = || {
        let mut readers = graph.consumers(id).iter().map(|used| graph.name(used.node));
        readers.any(|name| name.ends_with("/read") || name.ends_with("/ReadVariableOp"))
    };
    match graph.op(id) {
        op if is_variable(op) && holds_text(graph.node(id)) => 0,
        op if is_variable(op) => Weight::of(graph.node(id), op).parameters,
        op if is_constant(op) => in_constant(graph.node(id), was_variable),
        _ => 0,
    }
}

fn holds_text(variable: NodeView) -> bool {
    variable.attr("dtype").and_then(Attr::data_type).map(DataType::base) == Some(DataType::STRING)
}

/// The shape of a constant whose type a weight may have.
fn weight_shape(node: NodeView) -> Option<Shape> {
    let tensor = is_constant(node.op()).then(|| node.attr("value")?.tensor())??;
    let is_index = matches!(tensor.dtype(), DataType::INT32 | DataType::INT64 | DataType::BOOL);
    (!is_index && tensor.dtype().width().is_some()).then(|| tensor.shape().to_shape())
}

/// Sizes, indices, text, lone numbers such as an epsilon, and blank states are no weights.
fn in_constant(node: NodeView, was_variable: impl FnOnce() -> bool) -> u128 {
    let Some(shape) = weight_shape(node) else { return 0 };
    let leaf = node.name().rsplit('/').next().unwrap_or_default();
    let is_blank = matches!(leaf.split('_').next(), Some("zeros" | "ones"));
    let is_weight = (shape.rank() != Some(0) && !is_blank) || was_variable();
    shape.element_count().filter(|_| is_weight).unwrap_or(0).into()
}
