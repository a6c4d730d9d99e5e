//! Recognises the paths that can only be those of the model's own assets.

use std::cell::OnceCell;

use foldhash::{HashMap, HashSet};
use graphdef_analysis::{Held, Scope};
use graphdef_graph::{Flow, Graph, NodeId, NodeSet, Tensor};
use graphdef_io::stays_in_assets;
use graphdef_ops::{Passing, output_types, passing};
use graphdef_proto::{DataType, MetaGraphView, Place, SaverPart};

use super::uses::Uses;
use crate::subject::Subject;

/// The tensors that are followed for one path. TensorFlow's exports take about ten.
const MOST_STEPS: usize = 2048;

/// Whether the op does nothing with its one path but read that file.
pub(super) fn only_reads_its_path(op: &str) -> bool {
    let op = op.strip_prefix("Experimental").unwrap_or(op);
    matches!(
        op.strip_suffix("V2").unwrap_or(op),
        "ReadFile"
            | "InitializeTableFromTextFile"
            | "TextLineDataset"
            | "TFRecordDataset"
            | "CSVDataset"
            | "FixedLengthRecordDataset"
    )
}

/// Why an asset with this file name is not the model's own, if it is not.
pub(super) fn foreignness(subject: &Subject, filename: &str) -> Option<&'static str> {
    if !stays_in_assets(filename) {
        return Some("leads out of assets/");
    }
    let folder = subject.holder.folder?;
    folder.asset_leads_elsewhere(filename).then_some("is a link or a device, or lies behind one")
}

/// Every VarHandleOp, by the name that the runtime knows it by.
type Variables<'a> = HashMap<&'a [u8], Vec<(Scope, NodeId)>>;

pub(super) struct OwnAssets<'s, 'g, 'a> {
    subject: &'s Subject<'g, 'a>,
    uses: &'s Uses,
    /// The tensors that loaders feed with assets, and whether all of those are the model's own.
    fed_assets: HashMap<Tensor, bool>,
    /// For each exported function, whether each argument that Python binds is an own asset.
    bound: HashMap<&'g str, Vec<bool>>,
    /// What is fed with something else than an asset.
    fed_otherwise: NodeSet,
    /// What can run while no asset is fed, so that a constant gives its own value.
    without_assets: NodeSet,
    variables: OnceCell<Option<Variables<'a>>>,
    proven: HashSet<(Scope, Tensor)>,
}

impl<'s, 'g, 'a> OwnAssets<'s, 'g, 'a> {
    pub fn new(
        subject: &'s Subject<'g, 'a>,
        uses: &'s Uses,
        meta_graph: MetaGraphView<'g>,
    ) -> Self {
        let (graph, assets) = (subject.graph, meta_graph.assets());
        let is_own: Vec<bool> =
            assets.iter().map(|asset| foreignness(subject, &asset.filename).is_none()).collect();
        let mut fed_assets = HashMap::default();
        for (asset, &is_own) in assets.iter().zip(&is_own) {
            if let Some(tensor) = graph.resolve(&asset.tensor).tensor() {
                *fed_assets.entry(tensor).or_insert(true) &= is_own;
            }
        }
        let holds = |list: &[bool], index: i32| {
            usize::try_from(index).ok().and_then(|at| list.get(at)) == Some(&true)
        };
        let objects: Vec<bool> = meta_graph
            .asset_objects()
            .map(|index| index.is_some_and(|index| holds(&is_own, index)))
            .collect();
        let bound = meta_graph.bound_inputs().map(|(function, inputs)| {
            (function, inputs.into_iter().map(|object| holds(&objects, object)).collect())
        });
        let is_fed = |place: Place| {
            matches!(
                place,
                Place::SignatureInput { .. } | Place::Saver { part: SaverPart::Filename, .. }
            )
        };
        let runs_without_assets = |place: Place| {
            matches!(
                place,
                Place::SignatureOutput { .. } | Place::Saver { .. } | Place::QueueRunner
            ) && !place.is_init_op()
        };
        OwnAssets {
            subject,
            uses,
            fed_assets,
            bound: bound.collect(),
            fed_otherwise: NodeSet::of(graph, subject.nodes_in(is_fed)),
            without_assets: graph.upstream(subject.nodes_in(runs_without_assets)),
            variables: OnceCell::new(),
            proven: HashSet::default(),
        }
    }

    /// Whether the tensor is an own asset's path under every loader, and in every call.
    pub fn is_own_path(&mut self, scope: Scope, path: Tensor) -> bool {
        let (mut pending, mut seen) = (vec![(scope, path)], HashSet::default());
        while let Some(step @ (scope, tensor)) = pending.pop() {
            if !self.proven.contains(&step) && seen.insert(step) {
                match self.sources(scope, tensor) {
                    Some(sources) if seen.len() + pending.len() < MOST_STEPS => {
                        pending.extend(sources)
                    }
                    _ => return false,
                }
            }
        }
        self.proven.extend(seen);
        true
    }

    /// The tensors whose value this one may have; `None` if it may have any other.
    fn sources(&self, scope: Scope, tensor: Tensor) -> Option<Vec<(Scope, Tensor)>> {
        let (graph, id) = (self.subject.scope(scope), tensor.node);
        if !self.uses.is_plain(self.subject, scope) {
            return None;
        }
        match (scope, graph.argument_index(id)) {
            (Some(function), Some(position)) => return self.arguments(function, position),
            (None, _) if self.fed_otherwise.contains(id) => return None,
            (None, _) if let Some(&is_own) = self.fed_assets.get(&tensor) => {
                let is_always_fed = matches!(graph.op(id), "Placeholder" | "PlaceholderV2")
                    || !self.without_assets.contains(id);
                return (is_own && is_always_fed).then(Vec::new);
            }
            (None, _) if graph.op(id) == "ReadVariableOp" => {
                return self.assigned(graph.data_input(id, 0)?.node);
            }
            _ => {}
        }
        Some(vec![(scope, graph.passed_input(tensor, Passing::Reshaped)?)])
    }

    fn arguments(&self, function: usize, position: usize) -> Option<Vec<(Scope, Tensor)>> {
        let calls = self.uses.calls_of(self.subject, function)?;
        if self.uses.is_exported[function] {
            let signature = self.subject.graph.library().functions()[function].signature();
            let bound = self.bound.get(signature.name())?;
            let first_bound = signature.inputs().count().checked_sub(bound.len())?;
            bound[position.checked_sub(first_bound)?].then_some(())?;
        } else {
            calls.first()?;
        }
        let passed = |(scope, id, first): (Scope, NodeId, usize)| {
            Some((scope, self.subject.scope(scope).data_input(id, first + position)?))
        };
        calls.into_iter().map(passed).collect()
    }

    /// All that is assigned to a variable whose handles go nowhere else. An export keeps each
    /// asset's path in one, since signatures are not fed the assets.
    fn assigned(&self, handle: NodeId) -> Option<Vec<(Scope, Tensor)>> {
        let graph = self.subject.graph;
        let name =
            Held::shared_name(graph.node(handle)).filter(|_| graph.op(handle) == "VarHandleOp")?;
        let variables = self.variables.get_or_init(|| variables_by_name(self.subject)).as_ref()?;
        let mut values = Vec::new();
        for &(scope, twin) in variables.get(name)? {
            if scope.is_some() || self.fed_otherwise.contains(twin) {
                return None;
            }
            for user in graph.consumers(twin).iter().map(|consumer| consumer.node) {
                match graph.op(user) {
                    "ReadVariableOp" | "VarIsInitializedOp" => {}
                    "AssignVariableOp" => values.push((None, graph.data_input(user, 1)?)),
                    _ => return None,
                }
            }
        }
        Some(values)
    }
}

/// `None` if the model can get at a variable without a VarHandleOp.
fn variables_by_name<'a>(subject: &Subject<'_, 'a>) -> Option<Variables<'a>> {
    let mut variables = Variables::default();
    for scope in subject.scopes() {
        let graph = subject.scope(scope);
        if graph.ids().any(|id| may_forge_handle(graph, id)) {
            return None;
        }
        for id in graph.nodes_with_op(|op| op == "VarHandleOp") {
            let name =
                graph.node(id).attr("shared_name").map_or(Some(&[][..]), |name| name.bytes())?;
            let name = if name.is_empty() { graph.name(id).as_bytes() } else { name };
            variables.entry(name).or_default().push((scope, id));
        }
    }
    Some(variables)
}

/// Whether the node can make a handle from data, as a Const or a ParseTensor of that type does.
fn may_forge_handle(graph: &Graph, id: NodeId) -> bool {
    let (op, node) = (graph.op(id), graph.node(id));
    let hands_on = passing(op).is_some_and(|passing| passing < Passing::Converted)
        || graph.flow(id) == Flow::Merge
        || graph.call_site(id).is_some()
        || graph.argument_index(id).is_some();
    let Some(definition) = graph.op_definition(id).filter(|_| !hands_on) else { return false };
    let mut outputs = definition.outputs().zip(output_types(definition, node));
    op == "_VarHandlesOp"
        || outputs.any(|(output, types)| {
            let may_be_handle = |types: graphdef_ops::ArgTypes| {
                types
                    .iter()
                    .take(MOST_STEPS)
                    .any(|dtype| dtype == DataType::RESOURCE || !dtype.is_valid())
                    || types.count() > MOST_STEPS
            };
            output.fixed_type().is_none() && types.is_none_or(may_be_handle)
        })
}
