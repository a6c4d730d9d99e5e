//! Version 1 conditionals and loops, which are made of Switch, Merge, Enter and Exit nodes.

use graphdef_graph::{Flow, NodeId, Tensor};
use graphdef_proto::DataType;

use super::flow::{choose, repeat};
use super::{Unit, Walk};
use crate::error::{Reason, Result, require};
use crate::rules::{Value, dims_of};

/// Nodes with their outputs.
type Built<'n> = Result<Vec<(NodeId, Vec<Value<'n>>)>>;

const ODD_LOOP: Reason = Reason::Unsupported("its loop is not built as tf.while_loop builds one");

impl<'n> Walk<'_, 'n> {
    /// Builds one If for this Merge, and for those after it that end the same conditional.
    pub(super) fn merge(&self, id: NodeId) -> Built<'n> {
        let Unit { shared, graph, guards, merges, .. } = self.unit;
        let index =
            |position: usize| Value::Tensor(shared.net.int(position as i64).cast(DataType::INT32));
        if graph.data_inputs(id).count() == 1 {
            return Ok(vec![(id, vec![self.read(graph.data_input(id, 0))?, index(0)])]);
        }
        let condition = guards
            .choice(graph, id)
            .ok_or(Reason::Unsupported("its inputs are not the two sides of one predicate"))?;
        let is_ready = |other: &&NodeId| {
            guards
                .choice(graph, **other)
                .is_some_and(|it| it == condition || it == condition.negated())
                && graph.frames().of_node(**other) == graph.frames().of_node(id)
                && self.assumes(guards.of_node(**other))
                && self.known(**other).is_none()
                && self.needs(**other).iter().all(|&it| self.known(it).is_some())
        };
        let (before, after) = merges.split_at(merges.partition_point(|&it| it < id));
        let others = before
            .iter()
            .rev()
            .take_while(is_ready)
            .chain(after.iter().skip(1).take_while(is_ready));
        let group = Vec::from_iter([id].into_iter().chain(others.copied()));
        let branch = |holds: bool| {
            let taken = if holds == condition.holds { condition } else { condition.negated() };
            let slots = Vec::from_iter(
                group.iter().map(|&it| usize::from(guards.choice(graph, it) != Some(taken))),
            );
            let mut inner = self.inner([])?;
            inner.assumed.push(taken);
            let values = inner.fetch(&Vec::from_iter(
                group.iter().zip(&slots).map(|(&it, &slot)| graph.data_input(it, slot)),
            ))?;
            let is_asked = |it: NodeId| self.unit.used_ports(it).any(|port| port == 1);
            let indices = group
                .iter()
                .zip(slots)
                .map(|(&it, slot)| index(if is_asked(it) { slot } else { 0 }));
            Ok(values.into_iter().zip(indices).flat_map(<[_; 2]>::from).collect())
        };
        // A conditional may lie within another that has the same predicate.
        let results =
            match [condition, condition.negated()].into_iter().find(|it| self.assumed.contains(it))
            {
                Some(settled) => branch(settled.holds)?,
                None => choose(self.read(Some(condition.predicate))?.tensor()?.scalar(), branch)?,
            };
        Ok(group.iter().copied().zip(results.chunks(2).map(<[_]>::to_vec)).collect())
    }

    /// The nodes of one kind in the loop that holds a node.
    pub(super) fn plumbing(&self, id: NodeId, kind: Flow) -> Vec<NodeId> {
        let Unit { graph, plumbing, .. } = self.unit;
        let all = graph.frames().of_node(id).and_then(|frame| plumbing.get(&frame));
        all.into_iter().flatten().copied().filter(|&it| graph.flow(it) == kind).collect()
    }

    /// Builds the loop that an Exit leaves, and so all its Exits.
    pub(super) fn frame(&self, exit: NodeId) -> Built<'n> {
        let Unit { shared, graph, inference, .. } = *self.unit;
        let frame = graph.frames().of_node(exit).ok_or(ODD_LOOP)?;
        let predicate = graph.frames()[frame].loop_cond.ok_or(ODD_LOOP)?.output(0);
        let source = |id: NodeId, kind| {
            graph.data_inputs(id).flatten().find(|it| graph.flow(it.node) == kind).ok_or(ODD_LOOP)
        };
        let mut merges = self.plumbing(exit, Flow::Merge);
        merges.retain(|&id| graph.data_inputs(id).count() > 1);
        let (mut state, mut following) = (Vec::new(), Vec::new());
        for &merge in &merges {
            let first = self.read(graph.data_input(source(merge, Flow::Enter)?.node, 0))?;
            state.push((first, dims_of(inference.tensor(merge.output(0)))));
            following.push(Some(source(merge, Flow::NextIteration)?));
        }
        let run = |state: &[Value<'n>], wanted: &[Option<Tensor>]| {
            self.inner(merges.iter().copied().zip(state.iter().cloned()))?.fetch(wanted)
        };
        let last = repeat(
            shared.net,
            state,
            |state| Ok(run(state, &[Some(predicate)])?[0].tensor()?.scalar()),
            |state| run(state, &following),
        )?;
        let leaving = |id: NodeId| {
            let switch = source(id, Flow::Switch)?;
            require(switch.port == 0 && graph.predicate(switch.node) == Some(predicate), ODD_LOOP)?;
            let merge = source(switch.node, Flow::Merge)?.node;
            Ok((id, vec![last[merges.iter().position(|&it| it == merge).ok_or(ODD_LOOP)?].clone()]))
        };
        self.plumbing(exit, Flow::Exit).into_iter().map(leaving).collect()
    }
}
