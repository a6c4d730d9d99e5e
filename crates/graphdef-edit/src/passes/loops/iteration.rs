//! One iteration of a loop as a graph of its own.
//!
//! `state_N` and `captured_N` go in; `condition` and `next_state_N` come out. The condition is that
//! of the state going in, so a host runs `while condition(state): state = next_state(state)`.

use graphdef_analysis::Feedable;
use graphdef_graph::{CallSite, Edge, Flow, FrameId, Graph, LoopSite, NodeId, Tensor};
use graphdef_infer::{Facts, Options, infer};
use graphdef_proto::{DataType, Shape};

use super::super::inline::{Budget, Graft, with_callee};
use super::super::unused_functions::{Spare, drop_unused_functions};
use super::super::upstream::forwarding;
use super::captured::constant_values;
use super::plain_tensors::with_plain_tensors;
use super::slots::{Carried, Original, Slot};
use super::{entry_facts, members};
use crate::{EditError, Module, NewNode, Port, Remark, Report, Side, Unopened};

/// The scope of the loop's own nodes, where their names could clash with those of the ports.
const SCOPE: &str = "iteration";

/// `graph` is the module's outline.
pub(super) fn one_iteration(
    module: &mut Module,
    graph: &Graph,
    site: LoopSite,
) -> Result<Report, EditError> {
    let inference = infer(graph, &Options::default());
    let original = Original { graph, inference, feedable: Feedable::new(graph) };
    let entering = match site {
        LoopSite::Frame(frame) => Vec::from_iter(
            graph
                .nodes_with_op(|op| Flow::of(op) == Flow::Enter)
                .filter(|&id| graph.frames().of_node(id) == Some(frame)),
        ),
        LoopSite::While(id) => vec![id],
    };
    let sources =
        Vec::from_iter(entering.into_iter().flat_map(|id| graph.data_inputs(id).flatten()));
    let constants = constant_values(&module.main, graph, &sources);
    let mut builder = Builder { module, original: &original, slots: Vec::new(), states: 0 };
    let condition = match site {
        LoopSite::Frame(frame) => builder.of_frame(frame)?,
        LoopSite::While(id) => builder.of_while(id)?,
    };
    let mut slots = builder.slots;
    let body = &mut module.main;
    slots.retain(|slot| {
        let value =
            slot.source.filter(|_| slot.carried.is_none()).and_then(|it| constants.get(&it));
        value.inspect(|&value| body.replace(slot.id, NewNode::constant(value.clone()))).is_none()
    });
    let mut report = with_plain_tensors(body, &original, slots);
    let condition_port = Port::new(
        Side::Output,
        body.tensor_name(condition.output(0)),
        DataType::BOOL,
        Shape::scalar(),
    );
    report.ports.insert(0, condition_port.with(Remark::IsCondition));
    report.ports.sort_by_key(|port| port.side);
    let ends = report.ports.iter().filter_map(|port| body.find(port.tensor.strip_suffix(":0")?));
    let needed = body.reach(ends, |id| body.sources(id));
    body.retain(|id| needed.contains(id));
    drop_unused_functions(module, Spare::Drop);
    Ok(report)
}

struct Builder<'b, 'a, 'g> {
    module: &'b mut Module<'a>,
    original: &'b Original<'g, 'g>,
    slots: Vec<Slot>,
    states: usize,
}

impl Builder<'_, '_, '_> {
    /// Adds the Placeholder for a value that no iteration changes.
    fn add_captured(&mut self, facts: Facts, source: Option<Tensor>) -> NodeId {
        self.add_slot(&format!("captured_{}", self.slots.len() - self.states), facts, source)
    }

    /// Adds the Placeholder for a carried value, and the node for its next value without an input.
    fn add_state(
        &mut self,
        facts: Facts,
        source: Option<Tensor>,
        result: Option<Tensor>,
    ) -> (NodeId, NodeId) {
        let name = format!("state_{}", self.states);
        self.states += 1;
        let next = self.module.main.add(
            &format!("next_{name}"),
            NewNode::identity(facts.dtype.base()),
            None,
        );
        let id = self.add_slot(&name, facts, source);
        self.slots
            .last_mut()
            .into_iter()
            .for_each(|slot| slot.carried = Some(Carried { next, result }));
        (id, next)
    }

    fn add_slot(&mut self, name: &str, facts: Facts, source: Option<Tensor>) -> NodeId {
        let Original { graph, inference, feedable } = self.original;
        let id = self.module.main.add(name, NewNode::stand_in(&facts), graph.ids().next());
        let is_array = source.is_some_and(|source| feedable.is_array(graph, inference, source));
        self.slots.push(Slot { id, facts, source, is_array, carried: None });
        id
    }

    /// Removes a node, and points its data and control edges at another.
    fn substitute(&mut self, old: NodeId, new: NodeId) {
        let body = &mut self.module.main;
        body.redirect(old, |edge| {
            Some(Edge::new(Some(new), edge.tensor().map(|tensor| tensor.port)))
        });
        body.remove(old);
    }

    /// Makes a control flow op an identity of its first input.
    fn pass_through(&mut self, id: NodeId) {
        let body = &mut self.module.main;
        let first = body.data_inputs(id).next();
        if let Some(input) = first {
            let identity = match body.flow(id) {
                Flow::LoopCond => NewNode::identity(DataType::BOOL).reading([input]),
                _ => forwarding(body, id, input),
            };
            body.replace(id, identity.reading(Vec::from_iter(body.control_inputs(id))));
        }
    }

    /// Returns the node `condition`.
    fn of_frame(&mut self, frame: FrameId) -> Result<NodeId, EditError> {
        let Original { graph, inference, .. } = self.original;
        let frames = graph.frames();
        let loop_cond = frames[frame]
            .loop_cond
            .ok_or_else(|| EditError::NoLoopCond { name: frames[frame].name.clone() })?;
        let kept = members(graph, Some(LoopSite::Frame(frame)));
        self.module.main.retain(|id| kept.contains(id));
        let ports = ["state_", "next_state_", "captured_", "written_", "condition"];
        if kept.iter().any(|id| ports.iter().any(|port| graph.name(id).starts_with(port))) {
            self.module.main.add_prefix(&format!("{SCOPE}/"));
        }
        let own: Vec<NodeId> =
            kept.iter().filter(|&id| frames.of_node(id) == Some(frame)).collect();
        let with_flow = |flow| own.iter().copied().filter(move |&id| graph.flow(id) == flow);
        let is_own_switch = |&id: &NodeId| {
            graph.flow(id) == Flow::Switch && graph.predicate(id) == Some(loop_cond.output(0))
        };
        let users = |id| graph.consumers(id).iter().map(|used| used.node);

        for merge in with_flow(Flow::Merge) {
            let input_with = |flow| {
                graph
                    .data_inputs(merge)
                    .flatten()
                    .map(|it| it.node)
                    .find(|&id| graph.flow(id) == flow)
            };
            let (Some(enter), Some(back)) =
                (input_with(Flow::Enter), input_with(Flow::NextIteration))
            else {
                continue;
            };
            let exit = users(merge)
                .filter(is_own_switch)
                .flat_map(users)
                .find(|&id| graph.flow(id) == Flow::Exit);
            let facts = Facts {
                dtype: entry_facts(graph, inference, enter).dtype,
                ..inference.tensor(merge.output(0)).clone()
            };
            let (state, next) =
                self.add_state(facts, graph.data_input(enter, 0), exit.map(|exit| exit.output(0)));
            self.substitute(enter, state);
            self.substitute(merge, state);
            self.module.main.set_inputs(next, [back.output(0).into()]);
        }
        for enter in with_flow(Flow::Enter) {
            if self.module.main.contains(enter) {
                let captured = self
                    .add_captured(entry_facts(graph, inference, enter), graph.data_input(enter, 0));
                self.substitute(enter, captured);
            }
        }
        with_flow(Flow::Exit).for_each(|exit| self.module.main.remove(exit));
        for switch in with_flow(Flow::Switch).filter(is_own_switch) {
            self.module
                .main
                .redirect(switch, |edge| edge.tensor().map(|_| switch.output(0).into()));
            self.pass_through(switch);
        }
        with_flow(Flow::NextIteration).chain([loop_cond]).for_each(|id| self.pass_through(id));
        let condition = NewNode::identity(DataType::BOOL).reading([loop_cond.output(0)]);
        Ok(self.module.main.add("condition", condition, None))
    }

    fn of_while(&mut self, id: NodeId) -> Result<NodeId, EditError> {
        let Original { graph, inference, .. } = self.original;
        let closed = |reason| EditError::ClosedLoop { name: graph.name(id).to_owned(), reason };
        let unfit = |function: &str| closed(Unopened::Unfit { function: function.to_owned() });
        let Some(CallSite::While { cond, body }) = graph.call_site(id) else {
            return Err(unfit(""));
        };
        let functions = &self.module.functions;
        let unchanged = with_callee(functions, body, false, |callable| {
            callable.body.stored().unchanged_arguments()
        });
        let unchanged = unchanged.map_err(closed)?;
        if unchanged.len() != graph.data_inputs(id).count() {
            return Err(unfit(body.name()));
        }
        self.module.main.clear();
        for ((port, source), is_unchanged) in (0..).zip(graph.data_inputs(id)).zip(unchanged) {
            let facts = inference.tensor(id.output(port)).clone();
            match is_unchanged {
                true => drop(self.add_captured(facts, source)),
                false => drop(self.add_state(facts, source, Some(id.output(port)))),
            }
        }
        let arguments: Vec<Tensor> = self.slots.iter().map(|slot| slot.id.output(0)).collect();
        let before = self.slots.iter().find_map(|slot| Some(slot.carried.as_ref()?.next));
        let Module { main, functions, .. } = &mut *self.module;
        let mut budget = Budget::new(functions);
        let [cond_ends, body_ends] = [(cond, "cond"), (body, "body")].map(|(callee, part)| {
            let unique = format!("{SCOPE}/{part}");
            let scope = format!("{unique}/");
            let graft = Graft {
                scope: &scope,
                unique: &unique,
                arguments: &arguments,
                before,
                keeps_recorded_shapes: true,
                ..Graft::default()
            };
            let copied = with_callee(functions, callee, false, |callable| {
                if callable.signature().inputs().count() != arguments.len() {
                    return Err(unfit(callee.name()));
                }
                let result_type =
                    callable.signature().outputs().next().and_then(|it| it.fixed_type());
                Ok((graft.copy(callable, main, &mut budget)?, result_type.unwrap_or_default()))
            });
            copied.map_err(closed)?
        });
        let ((cond_ends, cond_type), (body_ends, _)) = (cond_ends?, body_ends?);
        for (slot, &result) in self.slots.iter().zip(&body_ends.results) {
            if let Some(carried) = &slot.carried {
                main.set_inputs(
                    carried.next,
                    [result.into()].into_iter().chain(body_ends.effects.clone()),
                );
            }
        }
        // A While takes any tensor for its truth.
        let truth = match cond_type {
            DataType::BOOL => NewNode::identity(cond_type),
            _ => NewNode::new("ToBool").with("T", graphdef_proto::build::attr::dtype(cond_type)),
        };
        Ok(main.add("condition", truth.reading(cond_ends.results).reading(cond_ends.effects), None))
    }
}
