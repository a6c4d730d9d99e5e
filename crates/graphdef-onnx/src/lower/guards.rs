//! The conditions under which each tensor of a graph with version 1 conditionals has a value.

use std::rc::Rc;

use graphdef_graph::{Flow, Graph, NodeId, Origins, Tensor};
use graphdef_ops::Passing;

use super::DEEPEST;

/// That a predicate has this value.
#[derive(Clone, Copy)]
pub(super) struct Condition {
    origin: Tensor,
    pub holds: bool,
    /// A tensor that has the predicate's value whichever that is.
    pub predicate: Tensor,
}

impl Condition {
    pub fn negated(self) -> Self {
        Condition { holds: !self.holds, ..self }
    }
}

impl PartialEq for Condition {
    fn eq(&self, other: &Self) -> bool {
        (self.origin, self.holds) == (other.origin, other.holds)
    }
}

/// Both lists are empty for a graph without a Switch.
#[derive(Default)]
pub(super) struct Guards {
    of_nodes: Vec<Rc<[Condition]>>,
    /// For each Switch of a conditional, the condition of its output 1.
    switches: Vec<Option<Condition>>,
}

impl Guards {
    pub fn of(graph: &Graph) -> Self {
        if !graph.op_names().iter().any(|op| Flow::of(op) == Flow::Switch) {
            return Guards::default();
        }
        let mut guards = Guards {
            of_nodes: vec![Rc::default(); graph.len()],
            switches: vec![None; graph.len()],
        };
        let mut origins = Origins::new(Passing::Routed);
        for &id in graph.order().nodes() {
            if graph.op(id) == "ControlTrigger" {
                continue;
            }
            let mut all = Vec::new();
            for &edge in graph.edges(id).iter().filter(|&&edge| !graph.is_back_edge(edge, id)) {
                let more = match (edge.tensor(), edge.source()) {
                    (Some(tensor), _) => guards.of_tensor(tensor),
                    (None, Some(source)) if graph.flow(id) != Flow::Merge => {
                        guards.of_node(source).to_vec()
                    }
                    _ => Vec::new(),
                };
                for condition in more {
                    // No walk assumes as many conditions as this, so more need not be kept.
                    if !all.contains(&condition) && all.len() <= 2 * DEEPEST {
                        all.push(condition);
                    }
                }
            }
            if let Some(first) = guards.choice(graph, id) {
                // What both sides have comes from an outer conditional with the same predicate.
                let sides =
                    Vec::from_iter(graph.data_inputs(id).flatten().map(|it| guards.of_tensor(it)));
                all.retain(|it| {
                    it.origin != first.origin || sides.iter().all(|side| side.contains(it))
                });
            }
            guards.of_nodes[id.index()] = all.into();
            let predicate = graph.predicate(id).filter(|it| {
                graph.flow(id) == Flow::Switch && graph.flow(it.node) != Flow::LoopCond
            });
            guards.switches[id.index()] = predicate.map(|predicate| Condition {
                origin: origins.of(graph, predicate),
                holds: true,
                predicate,
            });
        }
        guards
    }

    pub fn of_node(&self, id: NodeId) -> &[Condition] {
        self.of_nodes.get(id.index()).map_or(&[], |it| it)
    }

    pub fn of_tensor(&self, tensor: Tensor) -> Vec<Condition> {
        let own = self.switches.get(tensor.node.index()).copied().flatten();
        let own = own.map(|it| Condition { holds: tensor.port == 1, ..it });
        self.of_node(tensor.node).iter().copied().chain(own).collect()
    }

    /// For a Merge of two branches: the condition under which it takes its first input.
    pub fn choice(&self, graph: &Graph, id: NodeId) -> Option<Condition> {
        let inputs =
            (graph.flow(id) == Flow::Merge).then(|| Vec::from_iter(graph.data_inputs(id)))?;
        let [Some(first), Some(second)] = inputs[..] else { return None };
        let others = self.of_tensor(second);
        self.of_tensor(first).into_iter().find(|it| others.contains(&it.negated()))
    }
}
