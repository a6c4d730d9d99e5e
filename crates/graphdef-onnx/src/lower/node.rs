//! Builds one node that is no part of version 1 control flow.

use std::rc::Rc;

use graphdef_analysis::Held;
use graphdef_eval::{Limits, compute, has_kernel};
use graphdef_graph::{Flow, NodeId};
use graphdef_infer::ConflictKind;
use graphdef_ops::{
    Passing, Purity, State, declares, is_constant, is_immutable_table, is_table_initializer,
    passing, purity,
};
use graphdef_proto::{Attr, DataType as T, NodeView};
use graphdef_tensor::{Array, Element};

use super::{Unit, Walk};
use crate::error::{Reason, Result, require};
use crate::net::Net;
use crate::rules::{self, Call, Outputs, Table, Value, dims_of};

/// A constant of one repeated element is written out up to this size, and broadcast beyond it.
const LARGEST_REPEAT: usize = 64 << 10;

impl<'n> Walk<'_, 'n> {
    pub(super) fn node(&self, id: NodeId) -> Outputs<'n> {
        let Unit { shared, graph, inference, .. } = *self.unit;
        let (net, op) = (shared.net, graph.op(id));
        if is_constant(op) {
            let array = (shared.constants)(graph.function().map(|it| it.name()), graph.name(id));
            return Ok(vec![constant(
                net,
                array.ok_or(Reason::Unsupported("its value cannot be read"))?,
            )]);
        } else if let Some(array) = self.inferred_value(id) {
            return Ok(vec![Value::Tensor(
                net.constant(array).cast(inference.tensor(id.output(0)).dtype.base()),
            )]);
        } else if graph.flow(id) != Flow::Plain {
            require(
                graph.flow(id) != Flow::Enter || graph.is_constant_enter(id),
                Reason::Malformed,
            )?;
            return Ok(vec![
                self.read(graph.data_input(id, 0))?;
                1 + usize::from(graph.flow(id) == Flow::Switch)
            ]);
        } else if declares(op) == Some(State::Table) {
            return self.table(id);
        }
        let values =
            graph.data_inputs(id).map(|input| self.read(input)).collect::<Result<Vec<_>>>()?;
        if let Some(site) = graph.call_site(id) {
            return self.call(id, &site, values);
        } else if passing(op) == Some(Passing::Unchanged) || op == "PlaceholderWithDefault" {
            return Ok(values);
        } else if let Some(folded) = fold(graph.node(id), &values) {
            return Ok(folded.into_iter().map(|array| constant(net, array)).collect());
        }
        let definition =
            graph.op_definition(id).filter(|_| rules::exists(op)).ok_or(Reason::NoRule)?;
        require(!values.iter().any(|it| matches!(it, Value::Refused)), Reason::Follows)?;
        if let Some(conflict) = inference
            .conflict(id)
            .filter(|_| inference.conflict_kind(id) == Some(ConflictKind::Inputs))
        {
            return Err(Reason::Conflict(conflict.to_owned()));
        }
        rules::apply(Call {
            net,
            node: graph.node(id),
            definition,
            values,
            results: inference.outputs(id),
        })
    }

    /// The integers that inference has found a node's only output to be, such as known sizes.
    pub(super) fn inferred_value(&self, id: NodeId) -> Option<Array<'static>> {
        let [facts] = self.unit.inference.outputs(id) else { return None };
        let dims = Vec::from_iter(dims_of(facts)?.into_iter().map(|size| size as usize));
        Array::vector(facts.value.as_ref()?.ints()?).reshape(&dims)
    }

    /// The nodes that fill the table that a node declares, if it declares one.
    pub(super) fn fillers(&self, id: NodeId) -> Vec<NodeId> {
        let graph = self.unit.graph;
        let held = |id| Held::declared_by(graph, None, id);
        let fills = |&filler: &NodeId| {
            graph
                .data_input(filler, 0)
                .is_some_and(|it| held(graph.origin(it, Passing::Routed).node) == held(id))
        };
        if declares(graph.op(id)) == Some(State::Table) {
            self.unit.fillers.iter().copied().filter(fills).collect()
        } else {
            Vec::new()
        }
    }

    fn table(&self, id: NodeId) -> Outputs<'n> {
        let (graph, net) = (self.unit.graph, self.unit.shared.net);
        let changes =
            |op: &str| op.starts_with("LookupTableInsert") || op.starts_with("LookupTableRemove");
        let in_functions = graph.library().functions().iter().flat_map(|it| it.nodes());
        let may_change = graph.op_names().iter().any(|op| changes(op))
            || in_functions.into_iter().any(|it| changes(it.op()) || is_table_initializer(it.op()));
        require(
            is_immutable_table(graph.op(id)) || !may_change,
            Reason::Unsupported("the model changes its tables"),
        )?;
        let mut contents = Vec::new();
        for filler in self.fillers(id) {
            let part = |index| {
                self.read(graph.data_input(filler, index))?
                    .tensor()?
                    .constant()
                    .ok_or(Reason::NotConstant(index))
            };
            contents.push(
                part(1)
                    .and_then(|keys| Ok([keys, part(2)?]))
                    .or(Err(Reason::Unsupported("its contents are not constants")))?,
            );
        }
        contents.dedup();
        if contents.is_empty() && !is_immutable_table(graph.op(id)) {
            let empty = |name| {
                Array::zeros(graph.node(id).attr(name).and_then(Attr::data_type)?, &[0]).ok()
            };
            contents.extend(empty("key_dtype").zip(empty("value_dtype")).map(<[_; 2]>::from));
        }
        let [[keys, values]] = &contents[..] else {
            return Err(Reason::Unsupported("it is not filled exactly once"));
        };
        require(
            !graph.op(id).contains("Dense") && keys.dims() == values.dims(),
            Reason::Unsupported("it is no plain table of scalars"),
        )?;
        let table =
            Table { keys: keys.clone(), values: net.constant(values.clone()).reshape_to(&[-1]) };
        Ok(vec![Value::Table(Rc::new(table))])
    }
}

/// What a node gives for constant inputs, unless that is much larger than they are.
fn fold<'n>(node: NodeView, values: &[Value<'n>]) -> Option<Vec<Array<'n>>> {
    let arrays =
        values.iter().map(|it| it.tensor().ok()?.constant()).collect::<Option<Vec<_>>>()?;
    let bytes = arrays.iter().map(Array::byte_size).sum::<usize>() * 8 + LARGEST_REPEAT;
    (has_kernel(node.op()) && purity(node.op()) == Purity::Pure)
        .then(|| compute(node, &arrays, Limits::of_bytes(bytes)).ok())?
}

fn constant<'n>(net: &'n Net<'n>, array: Array<'n>) -> Value<'n> {
    fn parts<E: Element>(array: &Array) -> Option<[Array<'static>; 2]>
    where
        [E; 2]: Element,
    {
        let pairs = array.values::<[E; 2]>()?;
        let [re, im] = [0, 1].map(|side| {
            Array::vector(pairs.iter().map(|pair| pair[side]).collect()).reshape(array.dims())
        });
        Some([re?, im?])
    }
    if let Some(element) = array.repeated().filter(|_| array.byte_size() > LARGEST_REPEAT) {
        let shape = net.ints(&Vec::from_iter(array.dims().iter().map(|&size| size as i64)));
        return match constant(net, element.clone()) {
            Value::Complex(parts) => Value::Complex(parts.map(|part| part.expand(shape))),
            _ => Value::Tensor(net.constant(element.clone()).expand(shape)),
        };
    }
    let complex =
        if array.dtype() == T::COMPLEX64 { parts::<f32>(&array) } else { parts::<f64>(&array) };
    complex.map_or_else(
        || Value::Tensor(net.constant(array)),
        |parts| Value::Complex(parts.map(|it| net.constant(it))),
    )
}
