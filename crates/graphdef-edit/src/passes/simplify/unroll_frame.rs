//! Copies the nodes of a version 1 loop once for each iteration. Its plumbing becomes identities.

use foldhash::HashMap;
use graphdef_graph::{Edge, Flow, FrameId, Graph, NodeId, Tensor};
use graphdef_ops::Purity;
use graphdef_proto::build::attr;
use graphdef_proto::{Attr, DataType};

use super::super::upstream::{forwarding, own_purity};
use super::rewriter::Rewriter;
use crate::{Body, NewNode};

/// What a node is to a version 1 loop.
#[derive(Clone, Copy, PartialEq)]
enum Part {
    Enter,
    /// With the Enter and the NextIteration that it merges.
    Head(Tensor, Tensor),
    /// The Switch that ends the loop.
    Gate,
    /// A LoopCond or a NextIteration.
    Passing,
    Exit,
    Work,
}

/// A version 1 loop as TensorFlow builds them, with its nodes in running order.
pub(super) struct Frame {
    name: String,
    nodes: Vec<NodeId>,
    parts: HashMap<NodeId, Part>,
}

impl Frame {
    /// `None` if the loop is wired in another way.
    pub fn of(r: &Rewriter, graph: &Graph, frame: FrameId, nodes: Vec<NodeId>) -> Option<Frame> {
        let (body, mut parts) = (&*r.body, HashMap::default());
        for &id in &nodes {
            let inputs = r.inputs(id);
            let is_own = graph.frames().of_node(r.shapes.place(id)?) == Some(frame);
            let with_flow =
                |flow| inputs.iter().copied().find(|input| body.flow(input.node) == flow);
            let part = match body.flow(id) {
                _ if !is_own => Part::Work,
                Flow::Enter => Part::Enter,
                Flow::Merge if let Some(next) = with_flow(Flow::NextIteration) => {
                    Part::Head(with_flow(Flow::Enter).filter(|_| body.edges(id).len() == 2)?, next)
                }
                Flow::Switch if body.flow(inputs.get(1)?.node) == Flow::LoopCond => Part::Gate,
                Flow::LoopCond if r.shapes.place(id) != graph.frames()[frame].loop_cond => {
                    return None;
                }
                Flow::LoopCond | Flow::NextIteration => Part::Passing,
                Flow::Exit => Part::Exit,
                _ => Part::Work,
            };
            parts.insert(id, part);
            if part != Part::Work && inputs.is_empty() {
                return None;
            }
        }
        let is_regular = |&id: &NodeId| {
            let own = parts[&id];
            let is_head = matches!(own, Part::Head(..));
            let fits = |edge: &Edge| {
                let Some(source) = edge.source().filter(|&it| body.contains(it)) else {
                    return true;
                };
                let port = edge.tensor().map(|it| it.port);
                match parts.get(&source) {
                    None | Some(Part::Exit) => own == Part::Enter,
                    Some(Part::Gate) if port == Some(0) => own == Part::Exit,
                    _ if own == Part::Exit && port.is_some() => false,
                    Some(Part::Enter) => {
                        is_head
                            != (r.attr(source, "is_constant").and_then(Attr::bool) == Some(true))
                    }
                    Some(Part::Head(..)) => port != Some(1),
                    _ => is_head || body.flow(source) != Flow::NextIteration,
                }
            };
            body.edges(id).iter().all(fits) && !r.protected.fed.contains(&id)
        };
        let name = graph.frames()[frame].name.clone();
        nodes.iter().all(is_regular).then_some(Frame { name, nodes, parts })
    }

    /// The condition runs once more than the body.
    pub fn unroll(&self, r: &mut Rewriter, trips: usize) {
        let with_part = |part| self.nodes.iter().copied().filter(move |id| self.parts[id] == part);
        let awaited = self.effects_by_exit(r);
        let (body, before) = (&mut *r.body, with_part(Part::Exit).next());
        for id in with_part(Part::Enter) {
            self.pass_on(body, id, body.edges(id).to_vec());
        }
        let mut copies: Vec<HashMap<NodeId, NodeId>> = Vec::new();
        for trip in 0..=trips {
            let mut own = HashMap::from_iter(with_part(Part::Enter).map(|id| (id, id)));
            for &id in
                self.nodes.iter().filter(|id| !matches!(self.parts[id], Part::Enter | Part::Exit))
            {
                let mut edges = Vec::from_iter(
                    body.data_inputs(id).map(Edge::from).chain(body.control_inputs(id)),
                );
                let is_gated = |edge: &Edge| {
                    edge.tensor().is_some_and(|it| self.parts[&it.node] == Part::Gate)
                };
                let is_missing = |source| !own.contains_key(&source);
                if trip == trips
                    && (edges.iter().any(is_gated) || body.forward_sources(id).any(is_missing))
                {
                    continue;
                }
                if let Part::Head(enter, next) = self.parts[&id] {
                    edges =
                        vec![copies.last().map_or(enter, |last| last[&next.node].output(0)).into()];
                }
                own.insert(id, self.copy(body, id, trip, edges, before));
            }
            // The back edges of inner loops lead to later nodes, so edges follow when all are there.
            for id in self
                .nodes
                .iter()
                .filter(|id| !matches!(self.parts[id], Part::Enter | Part::Head(..)))
            {
                if let Some(&copy) = own.get(id) {
                    let edges = Vec::from_iter(
                        body.edges(copy).iter().filter_map(|&it| self.moved(it, &own)),
                    );
                    body.set_inputs(copy, edges);
                }
            }
            copies.push(own);
        }
        for (exit, effects) in awaited {
            let edges =
                body.edges(exit).iter().filter_map(|&edge| self.moved(edge, &copies[trips]));
            let effects = copies
                .iter()
                .flat_map(|own| effects.iter().filter_map(|id| Some(own.get(id)?.control())));
            let edges = edges.chain(effects).collect();
            self.pass_on(body, exit, edges);
        }
        self.nodes
            .iter()
            .filter(|id| !matches!(self.parts[id], Part::Enter | Part::Exit))
            .for_each(|&id| body.remove(id));
    }

    /// An Exit has every iteration run all that it depends on, even where no later one uses the
    /// result. For each, the Enters and NextIterations by which effects would else be lost.
    fn effects_by_exit(&self, r: &Rewriter) -> Vec<(NodeId, Vec<NodeId>)> {
        let body = &*r.body;
        let is_inside = |id: &NodeId| self.parts.get(id).is_some_and(|&part| part != Part::Exit);
        // What an array holds is read through its flow.
        let acts = |&id: &NodeId| {
            own_purity(body, r.functions, id) == Purity::Acts
                && !body.op(id).starts_with("TensorArray")
        };
        let users = |id| body.uses(id).into_iter().map(|(used, _)| used.node).filter(is_inside);
        let after_effects = body.reach(self.nodes.iter().copied().filter(acts), users);
        let ends = self.nodes.iter().copied().filter(|&id| match self.parts[&id] {
            Part::Passing => after_effects.contains(id),
            part => part == Part::Enter,
        });
        let ends = Vec::from_iter(ends);
        let effects = |exit| {
            let needed = body.reach([exit], |id| body.sources(id).filter(is_inside));
            (exit, ends.iter().copied().filter(|&id| needed.contains(id)).collect())
        };
        self.nodes.iter().copied().filter(|id| self.parts[id] == Part::Exit).map(effects).collect()
    }

    /// Adds the node for one iteration. `edges` still name the nodes of the loop.
    fn copy(
        &self,
        body: &mut Body,
        id: NodeId,
        trip: usize,
        mut edges: Vec<Edge>,
        before: Option<NodeId>,
    ) -> NodeId {
        let name = body.fresh_name(&format!("{}/{trip}", body.name(id)));
        if self.parts[&id] == Part::Work {
            let copy = body.add_twin(&name, id, edges, before);
            if let Some(frame) = body.node(id).attr("frame_name").and_then(Attr::bytes) {
                let frame =
                    attr::string([format!("{}/{trip}/", self.name).as_bytes(), frame].concat());
                body.change(copy, |_, change| change.set("frame_name", frame));
            }
            return copy;
        }
        if self.parts[&id] == Part::Gate {
            edges[1] = Edge::new(edges[1].source(), None);
        }
        let dtype = body.node(id).attr("T").and_then(Attr::data_type).unwrap_or(DataType::BOOL);
        let dtype = if body.op(id).starts_with("Ref") { dtype.to_ref() } else { dtype };
        body.add(&name, NewNode::identity(dtype).reading(edges), before)
    }

    /// The edge within one iteration. The copy of a Switch has one output.
    fn moved(&self, edge: Edge, copies: &HashMap<NodeId, NodeId>) -> Option<Edge> {
        let source = edge.source()?;
        let is_gate = self.parts.get(&source) == Some(&Part::Gate);
        Some(Edge::new(
            Some(*copies.get(&source)?),
            edge.tensor().map(|it| if is_gate { 0 } else { it.port }),
        ))
    }

    /// Makes an Enter or an Exit an identity.
    fn pass_on(&self, body: &mut Body, id: NodeId, edges: Vec<Edge>) {
        if let Some(input) = edges.first().and_then(|edge| edge.tensor()) {
            let identity = forwarding(body, id, input).reading(edges[1..].to_vec());
            body.replace(id, identity);
        }
    }
}
