//! One round of resolving the conditionals that a bound value decides.

use foldhash::HashMap;
use graphdef_graph::{Edge, Flow, Graph, InputName, NodeId, NodeSet, is_pivot};
use graphdef_ops::{is_branching, is_constant, is_variable};
use graphdef_proto::types::TensorProto;
use graphdef_proto::wire::Rope;
use graphdef_proto::{Attr, DataType, FunctionView, NodeView, Printable, Shape};

use super::Report;
use super::liveness::Liveness;
use crate::EditError;
use crate::writing::{Patch, Rewrite, inlined, values};

/// The graph with this round's conditionals resolved, or `None` if there are none.
pub(super) fn round<'a>(
    graph: &Graph<'a>,
    bound: NodeId,
    report: &mut Report,
) -> Result<Option<Rope<'a>>, EditError> {
    let liveness = Liveness::of(graph, bound);
    let live = NodeSet::of(graph, graph.ids().filter(|&id| !liveness.is_dead(id)));
    let is_conditional =
        |node: NodeView| is_branching(node.op()) || Flow::of(node.op()) == Flow::Switch;
    let has_conditional =
        graph.library().referring_to(|function| function.nodes().any(is_conditional));
    let mut round = Round {
        graph,
        has_conditional,
        liveness: &liveness,
        rewrite: Rewrite::keeping(graph, live),
        bodies: Rope::default(),
        kept_edges: HashMap::default(),
    };
    let decided: Vec<NodeId> = round
        .rewrite
        .kept
        .iter()
        .filter(|&id| graph.flow(id) == Flow::Switch && liveness.decision(id).is_some())
        .collect();
    for &id in decided.iter().filter(|&&id| liveness.decision(id) == Some(1)) {
        round.rewrite.redirect(id.output(1), graph.name(id).to_owned());
    }
    let merges: Vec<NodeId> =
        round.rewrite.kept.iter().filter(|&id| round.loses_input(id)).collect();
    merges.iter().try_for_each(|&id| round.replace_value_index(id))?;
    merges.iter().for_each(|&id| round.resolve_merge(id));
    decided.iter().for_each(|&id| round.resolve_switch(id));
    let calls: Vec<NodeId> = round
        .rewrite
        .kept
        .iter()
        .filter(|&id| !graph.library().functions().is_empty() && liveness.reads_bound_value(id))
        .collect();
    let inlined: Vec<NodeId> =
        calls.into_iter().filter(|&id| round.inline_call(id).is_some()).collect();
    if decided.is_empty() && inlined.is_empty() {
        return Ok(None);
    }
    round.prune(bound, &decided);
    report.switches += decided.len();
    report.merges += merges.len();
    report.branchings += inlined.iter().filter(|&&id| is_branching(graph.op(id))).count();
    report.record_removed(graph, &round.rewrite.kept);
    let mut nodes = round.rewrite.nodes(|_, _| {});
    nodes.append(&mut round.bodies);
    Ok(Some(round.rewrite.complete(nodes, graph.library().view().bytes().into())))
}

struct Round<'r, 'g, 'a> {
    graph: &'g Graph<'a>,
    liveness: &'r Liveness<'g, 'a>,
    rewrite: Rewrite<'g, 'a>,
    /// For each function, whether it or one that it calls has a conditional.
    has_conditional: Vec<bool>,
    /// The nodes of the functions that were inlined.
    bodies: Rope<'a>,
    /// The edges that each resolved Switch still has.
    kept_edges: HashMap<NodeId, Vec<Edge>>,
}

impl<'a> Round<'_, '_, 'a> {
    fn dtype(&self, id: NodeId) -> DataType {
        self.graph.node(id).attr("T").and_then(Attr::data_type).unwrap_or_default()
    }

    fn loses_input(&self, id: NodeId) -> bool {
        let is_dead_data = |&edge: &Edge| !edge.is_control() && self.liveness.is_dead_edge(edge);
        self.graph.flow(id) == Flow::Merge && self.graph.edges(id).iter().any(is_dead_data)
    }

    fn identity_for(&self, id: NodeId, edges: &[Edge]) -> Patch<'a> {
        // Freezing leaves a RefSwitch on what is now a constant.
        let is_frozen = edges
            .first()
            .and_then(|edge| edge.source())
            .is_some_and(|source| is_constant(self.graph.op(source)));
        let identity = if is_frozen {
            Patch::identity(self.dtype(id))
        } else {
            Patch::forwarding(self.graph.op(id), self.dtype(id))
        };
        identity.with_inputs(edges.iter().filter_map(|&edge| self.rewrite.input(edge)))
    }

    fn resolve_switch(&mut self, id: NodeId) {
        let mut edges = self.graph.edges(id).to_vec();
        // A predicate from an undecided branch still keeps the node inside that branch.
        match edges[1].source().filter(|&predicate| self.liveness.is_conditional(predicate)) {
            Some(predicate) => edges[1] = Edge::new(Some(predicate), None),
            None => drop(edges.remove(1)),
        }
        self.rewrite.patch(id, self.identity_for(id, &edges));
        self.kept_edges.insert(id, edges);
    }

    fn live_edges(&self, id: NodeId) -> Vec<Edge> {
        self.graph
            .edges(id)
            .iter()
            .copied()
            .filter(|&edge| !self.liveness.is_dead_edge(edge))
            .collect()
    }

    fn resolve_merge(&mut self, id: NodeId) {
        let edges = self.live_edges(id);
        let patch = match edges.iter().filter(|edge| !edge.is_control()).count() {
            1 => self.identity_for(id, &edges),
            count => Patch::default()
                .with("N", values::int(count as i64))
                .with_inputs(edges.iter().filter_map(|&edge| self.rewrite.input(edge))),
        };
        self.rewrite.patch(id, patch);
    }

    /// A Merge's second output tells which input arrived, and so becomes a constant.
    fn replace_value_index(&mut self, id: NodeId) -> Result<(), EditError> {
        let graph = self.graph;
        if !graph
            .consumers(id)
            .iter()
            .any(|&consumer| graph.edge_of(consumer).tensor() == Some(id.output(1)))
        {
            return Ok(());
        }
        let mut live = (0..)
            .zip(graph.edges(id))
            .filter(|(_, edge)| !edge.is_control() && !self.liveness.is_dead_edge(**edge));
        let (Some((index, _)), None) = (live.next(), live.next()) else {
            let name = Printable(graph.name(id));
            return Err(EditError::Refused(format!(
                "the Merge '{name}' would lose an input, which changes its second output"
            )));
        };
        let name = self.rewrite.names.for_port(id.output(1));
        let tensor = TensorProto {
            dtype: DataType::INT32.0,
            tensor_shape: Some(Shape::scalar().to_proto()),
            int_val: vec![index],
            ..TensorProto::default()
        };
        let after_merge = InputName::Control(graph.name(id)).to_string();
        self.rewrite.add(None, Patch::constant(tensor).named(&name).with_inputs([after_merge]));
        self.rewrite.redirect(id.output(1), name);
        Ok(())
    }

    /// The branch that a decided If or Case takes, or a called function that has a conditional.
    fn function_to_inline(&self, id: NodeId) -> Option<FunctionView<'a>> {
        let (graph, library) = (self.graph, self.graph.library());
        let called = match (graph.op(id), self.liveness.decision(id)) {
            ("If" | "StatelessIf", Some(truth)) => {
                return graph
                    .function_attr(id, if truth != 0 { "then_branch" } else { "else_branch" });
            }
            ("Case" | "StatelessCase", Some(index)) => {
                let branches = || graph.node(id).attr("branches").into_iter().flat_map(Attr::funcs);
                let taken = usize::try_from(index).ok().and_then(|index| branches().nth(index));
                return library.find(taken.or_else(|| branches().last())?.name());
            }
            ("PartitionedCall" | "StatefulPartitionedCall", _) => graph.function_attr(id, "f")?,
            (op, _) => library.find(op)?,
        };
        self.has_conditional[library.position(called.name())?].then_some(called)
    }

    /// Replaces a call by the function's nodes, and an IdentityN that keeps its name and ports.
    fn inline_call(&mut self, id: NodeId) -> Option<()> {
        let (graph, function) = (self.graph, self.function_to_inline(id)?);
        let mut inputs = self.rewrite.inputs(id);
        let mut gates = inputs.split_off(graph.data_inputs(id).count());
        let steering = usize::from(is_branching(graph.op(id)));
        let is_guarded = |&source: &NodeId| {
            self.liveness.is_conditional(source) || graph.frames().of_outputs(source).is_some()
        };
        gates.extend(
            graph
                .data_inputs(id)
                .flatten()
                .map(|tensor| tensor.node)
                .filter(is_guarded)
                .filter_map(|source| self.rewrite.input(Edge::new(Some(source), None))),
        );
        let types =
            function.signature().inputs().map(|argument| argument.fixed_type().unwrap_or_default());
        let arguments = inputs.into_iter().skip(steering).zip(types).collect();

        let scope = self.rewrite.names.fresh_scope(&format!("{}/inlined", graph.name(id)));
        let gate = (!gates.is_empty()).then(|| InputName::Control(&scope).to_string());
        let mut body = inlined(&Graph::of_function(graph, function), &scope, arguments, gate)?;
        self.bodies.append(&mut body.nodes);
        if !gates.is_empty() {
            self.rewrite.add(Some(id), Patch::to_op("NoOp").named(scope).with_inputs(gates));
        }
        let results: Vec<DataType> = function
            .signature()
            .outputs()
            .map(|result| result.fixed_type().unwrap_or_default())
            .collect();
        let patch = if results.is_empty() {
            Patch::to_op("NoOp")
        } else {
            Patch::to_op("IdentityN").with("T", values::dtypes(results))
        };
        self.rewrite.patch(id, patch.with_inputs(body.outputs));
        Some(())
    }

    /// Removes what only the dead branches used. What is computed from an input stays, since it
    /// may be fetched, unless it is the conditional's own plumbing.
    fn prune(&mut self, bound: NodeId, switches: &[NodeId]) {
        let graph = self.graph;
        let is_source = |&id: &NodeId| {
            graph.edges(id).is_empty() && !is_constant(graph.op(id)) && !is_variable(graph.op(id))
        };
        let from_input = graph.downstream(graph.ids().filter(is_source));
        let mut plumbing = NodeSet::of(graph, switches.iter().copied());
        plumbing.grow(
            switches
                .iter()
                .flat_map(|&id| graph.consumers(id))
                .map(|consumer| consumer.node)
                .filter(|&id| is_pivot(graph.name(id))),
            |_| [],
        );
        let stays = |&id: &NodeId| {
            id == bound
                || (!plumbing.contains(id)
                    && (from_input.contains(id) || graph.consumers(id).is_empty()))
        };
        let roots: Vec<NodeId> = self.rewrite.kept.iter().filter(stays).collect();
        self.rewrite.kept = NodeSet::empty(graph);
        self.rewrite.kept.grow(roots, |id| {
            let edges = self.kept_edges.get(&id).map_or(graph.edges(id), Vec::as_slice);
            edges
                .iter()
                .filter(|&&edge| !self.liveness.is_dead_edge(edge))
                .filter_map(|edge| edge.source())
        });
    }
}
