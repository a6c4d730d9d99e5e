//! One iteration of a loop as a graph of its own.
//!
//! `state_N` and `captured_N` go in; `condition` and `next_state_N` come out. The condition is that
//! of the state going in, so a host runs `while condition(state): state = next_state(state)`.

use graphdef_graph::{Edge, Flow, FrameId, Graph, InputName, LoopSite, NodeId, NodeSet, Tensor};
use graphdef_infer::{Facts, Inference, Options, infer};
use graphdef_proto::{DataType, Printable, Shape};

use super::dense::with_dense_arrays;
use super::extract::{entry_facts, members};
use crate::opaque::Opaque;
use crate::writing::{Patch, Rewrite, inlined};
use crate::{EditError, Port};

/// The scope of the loop's own nodes, where their names could clash with those of the ports.
const SCOPE: &str = "iteration";

/// A value that goes into an iteration.
pub(super) struct Slot {
    pub name: String,
    pub facts: Facts,
    /// The tensor of the original graph that gives its first value.
    pub source: Option<String>,
    /// For state: the name of the next value, and the tensor of the original that gets the last.
    pub next: Option<(String, Option<String>)>,
    pub is_array: bool,
}

pub(super) fn one_iteration(
    graph: &Graph,
    site: LoopSite,
    notes: &mut Vec<String>,
) -> Result<(Vec<u8>, Vec<Port>), EditError> {
    let inference = infer(graph, &Options::default());
    let mut builder = Builder {
        graph,
        inference: &inference,
        opaque: Opaque::of(graph, &inference),
        slots: Vec::new(),
        states: 0,
    };
    let bytes = match site {
        LoopSite::Frame(frame) => builder.of_frame(frame)?,
        LoopSite::While(id) => builder.of_while(id)?,
    };
    Ok(with_dense_arrays(&bytes, builder.slots, notes))
}

struct Builder<'b, 'a> {
    graph: &'b Graph<'a>,
    inference: &'b Inference,
    opaque: Opaque<'b>,
    slots: Vec<Slot>,
    states: usize,
}

impl<'a> Builder<'_, 'a> {
    /// Adds the Placeholder for a value, and returns its slot. State has a `result`, even if none.
    fn add_slot(
        &mut self,
        rewrite: &mut Rewrite,
        facts: Facts,
        source: Option<Tensor>,
        result: Option<Option<Tensor>>,
    ) -> &Slot {
        let shown = |tensor: Option<Tensor>| {
            tensor.map(|tensor| self.graph.tensor_name(tensor).to_string())
        };
        let name = match result {
            Some(_) => format!("state_{}", self.states),
            None => format!("captured_{}", self.slots.len() - self.states),
        };
        self.states += usize::from(result.is_some());
        rewrite.add(
            self.graph.ids().next(),
            Patch::stand_in(&facts, facts.dtype.is_ref()).named(&name),
        );
        let next = result.map(|result| (format!("next_{name}"), shown(result)));
        let is_array = source.is_some_and(|source| self.opaque.is_array(source));
        self.slots.push(Slot { name, facts, source: shown(source), next, is_array });
        &self.slots[self.slots.len() - 1]
    }

    fn of_frame(&mut self, frame: FrameId) -> Result<Vec<u8>, EditError> {
        let (graph, frames) = (self.graph, self.graph.frames());
        let Some(loop_cond) = frames[frame].loop_cond else {
            return Err(EditError::Refused(format!(
                "the loop '{}' has no LoopCond",
                Printable(&frames[frame].name)
            )));
        };
        let mut rewrite = Rewrite::keeping(graph, members(graph, Some(LoopSite::Frame(frame))));
        let is_port_name = |name: &str| {
            ["state_", "next_state_", "captured_", "written_", "condition"]
                .iter()
                .any(|port| name.starts_with(port))
        };
        if rewrite.kept.iter().any(|id| is_port_name(graph.name(id))) {
            rewrite = rewrite.with_prefix(format!("{SCOPE}/"));
        }
        let own: Vec<NodeId> =
            graph.ids().filter(|&id| frames.of_node(id) == Some(frame)).collect();
        let with_flow = |flow| own.iter().copied().filter(move |&id| graph.flow(id) == flow);
        let is_own_switch =
            |id| graph.flow(id) == Flow::Switch && graph.predicate(id) == Some(loop_cond.output(0));
        let consumers = |id| graph.consumers(id).iter().map(|consumer| consumer.node);

        let mut identities: Vec<(NodeId, Vec<Edge>)> =
            vec![(loop_cond, graph.edges(loop_cond).to_vec())];
        let mut next_states = Vec::new();
        for merge in with_flow(Flow::Merge) {
            let (back, forward): (Vec<Edge>, Vec<Edge>) =
                graph.edges(merge).iter().partition(|&&edge| graph.is_back_edge(edge, merge));
            let enter = forward
                .first()
                .and_then(|edge| edge.source())
                .filter(|&id| graph.flow(id) == Flow::Enter);
            let (Some(enter), Some(next)) = (enter, back.first().and_then(|edge| edge.source()))
            else {
                continue;
            };
            let exit = consumers(merge)
                .filter(|&id| is_own_switch(id))
                .flat_map(consumers)
                .find(|&id| graph.flow(id) == Flow::Exit);
            let facts = Facts {
                dtype: entry_facts(graph, self.inference, enter).dtype,
                ..self.inference.tensor(merge.output(0)).clone()
            };
            let slot = self.add_slot(
                &mut rewrite,
                facts,
                graph.data_input(enter, 0),
                Some(exit.map(|exit| exit.output(0))),
            );
            next_states.extend(slot.next.clone().map(|(name, _)| (name, next, slot.facts.dtype)));
            replace(&mut rewrite, enter, &slot.name);
            replace(&mut rewrite, merge, &slot.name);
            identities.push((next, graph.edges(next).to_vec()));
        }
        for enter in with_flow(Flow::Enter) {
            if rewrite.kept.contains(enter) {
                let facts = entry_facts(graph, self.inference, enter);
                let facts = if graph.op(enter) == "RefEnter" {
                    Facts { dtype: facts.dtype.to_ref(), ..facts }
                } else {
                    facts
                };
                let slot = self.add_slot(&mut rewrite, facts, graph.data_input(enter, 0), None);
                replace(&mut rewrite, enter, &slot.name);
            }
        }
        with_flow(Flow::Exit).for_each(|exit| rewrite.kept.remove(exit));
        for switch in with_flow(Flow::Switch).filter(|&id| is_own_switch(id)) {
            rewrite.redirect(switch.output(1), rewrite.new_name(switch).into_owned());
            identities.push((switch, graph.edges(switch)[..1].to_vec()));
        }
        for (id, edges) in identities {
            let inputs = edges.into_iter().filter_map(|edge| rewrite.input(edge));
            rewrite.patch(
                id,
                Patch::forwarding(graph.op(id), self.inference.tensor(id.output(0)).dtype)
                    .with_inputs(inputs),
            );
        }
        for (name, source, dtype) in
            next_states.into_iter().chain([("condition".to_owned(), loop_cond, DataType::BOOL)])
        {
            rewrite.add(
                None,
                Patch::identity(dtype)
                    .named(name)
                    .with_inputs(rewrite.input(source.output(0).into())),
            );
        }
        Ok(rewrite.write().to_vec())
    }

    fn of_while(&mut self, id: NodeId) -> Result<Vec<u8>, EditError> {
        let graph = self.graph;
        let unfit = || {
            EditError::Refused(format!(
                "the functions of '{}' are missing, generic or broken; graph-check says more",
                Printable(graph.name(id))
            ))
        };
        let [cond, body] = ["cond", "body"].map(|attr| {
            graph.function_attr(id, attr).map(|function| Graph::of_function(graph, function))
        });
        let (cond, body) = cond.zip(body).ok_or_else(unfit)?;
        let mut rewrite = Rewrite::keeping(graph, NodeSet::empty(graph));
        for ((port, source), is_unchanged) in
            (0..).zip(graph.data_inputs(id)).zip(body.unchanged_arguments())
        {
            let facts = self.inference.tensor(id.output(port)).clone();
            self.add_slot(
                &mut rewrite,
                facts,
                source,
                (!is_unchanged).then_some(Some(id.output(port))),
            );
        }
        let arguments: Vec<(String, DataType)> =
            self.slots.iter().map(|slot| (slot.name.clone(), slot.facts.dtype)).collect();
        let mut cond_nodes =
            inlined(&cond, &format!("{SCOPE}/cond"), arguments.clone(), None).ok_or_else(unfit)?;
        let mut body_nodes =
            inlined(&body, &format!("{SCOPE}/body"), arguments, None).ok_or_else(unfit)?;
        let mut nodes = rewrite.nodes(|_, _| {});
        nodes.append(&mut cond_nodes.nodes);
        nodes.append(&mut body_nodes.nodes);

        let mut ends = Rewrite::keeping(graph, NodeSet::empty(graph));
        let effects = body_nodes.outputs.iter().skip(self.slots.len());
        for (slot, result) in self.slots.iter().zip(&body_nodes.outputs) {
            if let Some((name, _)) = &slot.next {
                let inputs = [result].into_iter().chain(effects.clone()).cloned();
                ends.add(None, Patch::identity(slot.facts.dtype).named(name).with_inputs(inputs));
            }
        }
        let result_type = cond
            .function()
            .and_then(|function| function.signature().outputs().next()?.fixed_type());
        ends.add(
            None,
            Patch::identity(result_type.ok_or_else(unfit)?)
                .named("condition")
                .with_inputs(cond_nodes.outputs),
        );
        nodes.append(&mut ends.nodes(|_, _| {}));
        Ok(rewrite.complete(nodes, graph.library().view().bytes().into()).to_vec())
    }
}

/// Removes a node, and points its data and control edges at `name`.
fn replace(rewrite: &mut Rewrite, id: NodeId, name: &str) {
    rewrite.kept.remove(id);
    rewrite.redirect(id.output(0), name.to_owned());
    rewrite.redirect(Edge::new(Some(id), None), InputName::Control(name).to_string());
}

impl Slot {
    /// The ports of this slot: its input and, for state, its next value.
    pub fn ports(&self) -> Vec<Port> {
        let port = |name: &str, is_input, origin| {
            Port::new(
                format!("{name}:0"),
                is_input,
                self.facts.dtype,
                self.facts.shape.clone(),
                origin,
            )
        };
        let next = self.next.as_ref().map(|(name, result)| {
            port(name, false, result.as_ref().map(|result| format!("ends as {result}")))
        });
        let verb = if next.is_some() { "starts as" } else { "is" };
        [port(&self.name, true, self.source.as_ref().map(|source| format!("{verb} {source}")))]
            .into_iter()
            .chain(next)
            .collect()
    }
}

pub(super) fn condition_port() -> Port {
    Port::new(
        "condition:0".into(),
        false,
        DataType::BOOL,
        Shape::scalar(),
        Some("whether to run this iteration".into()),
    )
}
