//! Works out which branches a bound value decides, and which nodes can then never run.

use graphdef_graph::{Edge, Flow, Graph, NodeId};
use graphdef_ops::{is_branching, is_constant};
use graphdef_proto::{Attr, DataType};

/// A tensor of one element whose value is known.
#[derive(Clone, Copy, Debug)]
struct Scalar {
    value: f64,
    /// Whether the bound value went into it. Other constant predicates are not this edit's to judge.
    is_bound: bool,
}

#[derive(Clone, Copy, Debug, Default)]
struct State {
    is_dead: bool,
    /// Whether a Switch that stays undecided may keep the node from running.
    is_conditional: bool,
    /// The value of output 0; of a Switch, that of both.
    scalar: Option<Scalar>,
    /// For a Switch the live port, and for an If or Case the value of its predicate.
    decision: Option<i64>,
}

pub(super) struct Liveness<'g, 'a> {
    graph: &'g Graph<'a>,
    states: Vec<State>,
}

impl<'g, 'a> Liveness<'g, 'a> {
    /// `bound` is a Const already.
    pub fn of(graph: &'g Graph<'a>, bound: NodeId) -> Self {
        let mut liveness = Liveness { graph, states: vec![State::default(); graph.len()] };
        for &id in graph.order().nodes() {
            liveness.states[id.index()] = liveness.state_of(id, id == bound);
        }
        liveness
    }

    pub fn is_dead(&self, id: NodeId) -> bool {
        self.states[id.index()].is_dead
    }

    pub fn is_conditional(&self, id: NodeId) -> bool {
        self.states[id.index()].is_conditional
    }

    pub fn decision(&self, id: NodeId) -> Option<i64> {
        self.states[id.index()].decision
    }

    pub fn is_dead_edge(&self, edge: Edge) -> bool {
        let Some(source) = edge.source() else { return false };
        let live_port = self.decision(source).filter(|_| self.graph.flow(source) == Flow::Switch);
        self.is_dead(source)
            || live_port
                .zip(edge.tensor())
                .is_some_and(|(port, tensor)| port != i64::from(tensor.port))
    }

    /// Whether the node reads the bound value, or one computed from it.
    pub fn reads_bound_value(&self, id: NodeId) -> bool {
        self.graph
            .edges(id)
            .iter()
            .any(|&edge| self.scalar(edge).is_some_and(|scalar| scalar.is_bound))
    }

    fn scalar(&self, edge: Edge) -> Option<Scalar> {
        let tensor = edge
            .tensor()
            .filter(|tensor| tensor.port == 0 || self.graph.flow(tensor.node) == Flow::Switch)?;
        self.states[tensor.node.index()].scalar
    }

    fn state_of(&self, id: NodeId, is_bound: bool) -> State {
        let (graph, edges) = (self.graph, self.graph.edges(id));
        let is_conditional = graph.sources(id).any(|source| self.is_conditional(source));
        if graph.flow(id) == Flow::Merge {
            let mut live =
                edges.iter().filter(|&&edge| !edge.is_control() && !self.is_dead_edge(edge));
            let is_dead = live.clone().all(|&edge| graph.is_back_edge(edge, id));
            let scalar =
                live.next().filter(|_| live.next().is_none()).and_then(|&only| self.scalar(only));
            return State { is_dead, is_conditional, scalar, decision: None };
        }
        let is_switch = graph.flow(id) == Flow::Switch;
        let predicate = (is_switch || is_branching(graph.op(id)))
            .then(|| self.scalar(graph.predicate(id)?.into()))
            .flatten();
        let decision =
            predicate.filter(|scalar| scalar.is_bound).map(|scalar| match graph.op(id) {
                "Case" | "StatelessCase" => scalar.value as i64,
                _ => (scalar.value != 0.0).into(),
            });
        State {
            is_dead: graph.op(id) != "ControlTrigger"
                && edges.iter().any(|&edge| self.is_dead_edge(edge)),
            is_conditional: is_conditional || (is_switch && decision.is_none()),
            scalar: self.evaluate(id, is_bound),
            decision,
        }
    }

    fn evaluate(&self, id: NodeId, is_bound: bool) -> Option<Scalar> {
        let (node, op) = (self.graph.node(id), self.graph.op(id));
        if is_constant(op) {
            let tensor = node
                .attr("value")
                .and_then(Attr::tensor)
                .filter(|tensor| tensor.element_count() == Some(1))?;
            let int = tensor
                .ints()
                .and_then(|mut ints| ints.next())
                .filter(|int| int.unsigned_abs() < 1 << 24);
            let value = int
                .map(|int| int as f64)
                .or_else(|| tensor.floats().filter(|_| tensor.dtype().is_float())?.next())?;
            return Some(Scalar { value, is_bound });
        }
        let operand = |index: usize| self.scalar(*self.graph.edges(id).get(index)?);
        let first = operand(0)?;
        let unary = |value: f64| Some(Scalar { value, ..first });
        let binary = |holds: fn(f64, f64) -> bool| {
            let second = operand(1)?;
            Some(Scalar {
                value: holds(first.value, second.value).into(),
                is_bound: first.is_bound || second.is_bound,
            })
        };
        match op {
            "Identity" | "StopGradient" | "Snapshot" | "Squeeze" | "Reshape" | "Switch"
            | "Enter" => Some(first),
            "Cast" => match node.attr("DstT").and_then(Attr::data_type)? {
                DataType::BOOL => unary((first.value != 0.0).into()),
                // Small whole numbers are the same in every type.
                _ => Some(first)
                    .filter(|_| first.value.fract() == 0.0 && (0.0..128.0).contains(&first.value)),
            },
            "LogicalNot" => unary((first.value == 0.0).into()),
            "LogicalAnd" => binary(|left, right| left != 0.0 && right != 0.0),
            "LogicalOr" => binary(|left, right| left != 0.0 || right != 0.0),
            "Equal" => binary(|left, right| left == right),
            "NotEqual" => binary(|left, right| left != right),
            "Less" => binary(|left, right| left < right),
            "LessEqual" => binary(|left, right| left <= right),
            "Greater" => binary(|left, right| left > right),
            "GreaterEqual" => binary(|left, right| left >= right),
            _ => None,
        }
    }
}
