//! The subgraph between tensors.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashSet;
use graphdef_analysis::model::feature_in;
use graphdef_analysis::{
    Branches, Endpoint, Feedable, Initializer, Needs, Run, nearest_outside_loops,
};
use graphdef_graph::{Graph, InputKind, Interface, NodeId, NodeSet, Signature, Tensor};
use graphdef_infer::{Facts, Inference, Options, infer};
use graphdef_ops::is_placeholder;

use super::recorded_shapes::{Shapes, forget_downstream};
use super::resolve::resolve_names;
use super::signature_part::require_outputs;
use super::stand_ins::{add_stand_in, facts_for_readers};
use super::unused_functions::{Spare, drop_unused_functions};
use crate::{EditError, Module, Note, Port, Remark, Report, Side};

/// Keeps what `to` needs, and makes each of `from` a Placeholder. The keys of `signature` are names
/// too. Without `to`, it keeps the outputs of that signature, else of all signatures, else the likely
/// ones. The report has the inputs and outputs of the result.
pub fn cut(
    module: &mut Module,
    signature: Option<&Signature>,
    from: &[String],
    to: &[String],
) -> Result<Report, EditError> {
    let (from, mut to) = resolve_names(module, signature, from, to)?;
    let from = BTreeSet::from_iter(from);
    let outline = module.outline();
    let graph = outline.graph();
    if to.is_empty() {
        require_outputs(signature)?;
        let signatures = signature.map_or_else(|| module.signatures(), |it| vec![it.clone()]);
        let outputs = signatures.iter().flat_map(|it| &it.outputs).filter_map(|it| it.tensor);
        let mut seen = HashSet::default();
        to.extend(outputs.filter(|&tensor| seen.insert(tensor)).map(Endpoint::Tensor));
    }
    if to.is_empty() {
        to.extend(Interface::of(&graph, None).outputs.into_iter().map(Endpoint::Tensor));
    }
    Ok(cut_between(module, &graph, Vec::from_iter(from), to)?.report)
}

/// [`cut`] at tensors of `graph`, which is the module's outline.
pub(super) fn cut_between(
    module: &mut Module,
    graph: &Graph,
    from: Vec<Tensor>,
    to: Vec<Endpoint>,
) -> Result<Part, EditError> {
    if to.is_empty() {
        return Err(EditError::NoOutputs);
    }
    let (inference, needs) =
        graph.join(|| infer(graph, &Options::default()), || Needs::of(graph, &from, &to, Run::Cut));
    let cut = Cut { graph, inference, from, to, needs };
    cut.require_cuttable()?;
    cut.apply(module)
}

/// What a cut left.
pub(super) struct Part {
    pub report: Report,
    /// The Placeholder for each tensor that became an input.
    pub stand_ins: BTreeMap<Tensor, NodeId>,
}

struct Cut<'g, 'a> {
    graph: &'g Graph<'a>,
    inference: Inference,
    from: Vec<Tensor>,
    to: Vec<Endpoint>,
    needs: Needs<'a>,
}

impl Cut<'_, '_> {
    fn name(&self, tensor: Tensor) -> String {
        self.graph.tensor_name(tensor).to_string()
    }

    fn names(&self, tensors: impl IntoIterator<Item = Tensor>) -> Vec<String> {
        tensors.into_iter().map(|tensor| self.name(tensor)).collect()
    }

    fn require_cuttable(&self) -> Result<(), EditError> {
        use graphdef_analysis::Side::{After, Before};
        let (graph, frames) = (self.graph, self.graph.frames());
        let to = self.to.iter().map(|&end| match end {
            Endpoint::Tensor(tensor) => tensor,
            Endpoint::Target(id) => id.output(0),
        });
        for tensor in self.from.iter().copied().chain(to) {
            if let Some(frame) = frames.of_outputs(tensor.node) {
                let [before, after] = [Before, After]
                    .map(|side| self.names(nearest_outside_loops(graph, tensor, side)).into());
                let frame = frames[frames[frame].outermost].name.clone();
                return Err(EditError::InLoop { tensor: self.name(tensor), frame, before, after });
            }
        }
        if self.from.is_empty() {
            return Ok(());
        }
        let feedable = Feedable::new(graph);
        let can_feed = |tensor| feedable.obstacle(graph, &self.inference, tensor).is_none();
        if let Some(&tensor) = self.from.iter().find(|&&tensor| !can_feed(tensor)) {
            let read = graph.consumers(tensor.node).iter().map(|used| used.node.output(0));
            let plain =
                read.filter(|&it| can_feed(it) && self.inference.tensor(it).dtype.is_valid());
            return Err(EditError::Handle {
                tensor: self.name(tensor),
                instead: self.names(plain.take(3)),
            });
        }
        if let Some((tensor, merge)) =
            Branches::merge_forced_by(graph, &self.from, &self.needs.nodes)
        {
            return Err(EditError::InBranch {
                tensor: self.name(tensor),
                merge: self.name(merge.output(0)),
            });
        }
        match self.needs.starved_pops.first() {
            Some(&pop) => Err(EditError::StarvedStack { pop: graph.name(pop).to_owned() }),
            None => Ok(()),
        }
    }

    fn apply(&self, module: &mut Module) -> Result<Part, EditError> {
        let (graph, body) = (self.graph, &mut module.main);
        let (kept, initializers) = self.with_groups();
        let facts = self.from.iter().map(|&tensor| {
            facts_for_readers(graph, &self.inference, tensor)
                .ok_or_else(|| EditError::UnknownType { tensor: self.name(tensor) })
        });
        let facts: Vec<Facts> = facts.collect::<Result<_, _>>()?;
        body.retain(|id| kept.contains(id));
        let (mut stand_ins, mut stale) = (BTreeMap::new(), Vec::new());
        for (&tensor, facts) in self.from.iter().zip(&facts) {
            if tensor.port == 0 && kept.contains(tensor.node) {
                let name = body.fresh_name(&format!("{}/uncut", graph.name(tensor.node)));
                body.rename(tensor.node, &name);
            }
            let id = add_stand_in(
                body,
                graph,
                tensor,
                &Facts { dtype: facts.dtype.base(), ..facts.clone() },
            );
            stand_ins.insert(tensor, id);
            // Shapes may have been worked out from a value that the caller can now change.
            stale.extend(facts.value.is_some().then_some(id));
        }
        for node in BTreeSet::from_iter(self.from.iter().map(|tensor| tensor.node)) {
            let last = stand_ins.range(node.output(0)..=node.output(u32::MAX)).next_back();
            let awaited = last.filter(|_| !kept.contains(node)).map(|(_, id)| id.control());
            body.redirect(node, |edge| match edge.tensor() {
                Some(tensor) => stand_ins.get(&tensor).map(|id| id.output(0).into()),
                None => awaited,
            });
        }
        drop_unused_functions(module, Spare::Drop);
        let fresh = (!stale.is_empty()).then(|| {
            forget_downstream(module, stale, Shapes::Changed);
            infer(&module.outline().graph(), &Options::default())
        });
        let port = |side, tensor: Tensor| {
            let new = stand_ins.get(&tensor).map_or(tensor, |id| id.output(0));
            let facts = match self.from.iter().position(|&other| new != tensor && other == tensor) {
                Some(position) => &facts[position],
                None => fresh.as_ref().unwrap_or(&self.inference).tensor(tensor),
            };
            let name = module.main.tensor_name(new);
            let was = Some(self.name(tensor)).filter(|old| *old != name).map(Remark::Was);
            let feature = feature_in(self.graph, tensor).map(Remark::IsFeature);
            let dtype = if new == tensor { facts.dtype } else { facts.dtype.base() };
            Port::new(side, name, dtype, facts.shape.clone()).with(feature.or(was))
        };
        let mut ports = Vec::from_iter(self.from.iter().map(|&tensor| port(Side::Input, tensor)));
        for (tensor, remark) in self.own_inputs(&kept) {
            let port = port(Side::Input, tensor);
            ports.push(Port { remark: port.remark.clone().or(remark), ..port });
        }
        let target = |id| Port::target(module.main.name(id).into());
        ports.extend(self.to.iter().map(|&end| match end {
            Endpoint::Tensor(tensor) => port(Side::Output, tensor),
            Endpoint::Target(id) => target(id),
        }));
        ports.extend(
            initializers.iter().map(|it| target(it.node).with(Remark::Initializes(it.fills))),
        );
        Ok(Part { report: Report { notes: self.notes(), ports }, stand_ins })
    }

    /// The needed nodes, and what to run first. A NoOp that groups initializers, such as
    /// `init_all_tables`, stays and stands for those that do. So does one that waits only for nodes
    /// that stay, so that its users keep their bytes.
    fn with_groups(&self) -> (NodeSet, Vec<Initializer>) {
        let (graph, mut kept) = (self.graph, self.needs.nodes.clone());
        let (mut alone, mut groups) = (Vec::new(), BTreeMap::new());
        for &initializer in &self.needs.initializers {
            let users = graph.consumers(initializer.node).iter().map(|used| used.node);
            let own: Vec<NodeId> = users.filter(|&id| graph.op(id) == "NoOp").collect();
            alone.extend(own.is_empty().then_some(initializer));
            groups.extend(own.into_iter().map(|node| (node, Initializer { node, ..initializer })));
        }
        let is_harmless = |&id: &NodeId| {
            graph.consumers(id).iter().any(|used| self.needs.nodes.contains(used.node))
                && graph.sources(id).all(|source| self.needs.nodes.contains(source))
        };
        let harmless = graph.nodes_with_op(|op| op == "NoOp").filter(is_harmless);
        kept.grow(groups.keys().copied().chain(harmless), |_| []);
        alone.extend(groups.into_values());
        (kept, alone)
    }

    /// The inputs that the graph had before, as far as they stay.
    fn own_inputs(&self, kept: &NodeSet) -> Vec<(Tensor, Option<Remark>)> {
        let graph = self.graph;
        let is_input = |op: &str| is_placeholder(op) || InputKind::of(op) == Some(InputKind::Queue);
        let inputs = graph.nodes_with_op(is_input).filter(|&id| kept.contains(id));
        let tensors = inputs
            .filter(|&id| graph.frames().of_outputs(id).is_none())
            .flat_map(|id| graph.outputs(id));
        let remark = |tensor: Tensor| match InputKind::of(graph.op(tensor.node)) {
            Some(InputKind::Optional) => Some(Remark::Optional),
            Some(InputKind::Queue) => Some(Remark::Dequeued),
            _ => None,
        };
        tensors
            .filter(|it| self.from.binary_search(it).is_err())
            .map(|it| (it, remark(it)))
            .collect()
    }

    fn notes(&self) -> Vec<Note> {
        let needs = &self.needs;
        let unused =
            needs.unused_feeds.iter().map(|&it| Note::UnusedInput { tensor: self.name(it) });
        let empty =
            needs.empty_tables.iter().map(|&table| Note::EmptyTable { table: table.to_owned() });
        let (variables, tables) = (needs.variables.len(), needs.restored_tables.len());
        let reads = (variables + tables > 0).then_some(Note::ReadsCheckpoint { variables, tables });
        unused.chain(empty).chain(reads).collect()
    }
}
