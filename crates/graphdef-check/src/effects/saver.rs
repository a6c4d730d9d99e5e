//! Recognises the savers that TensorFlow writes. Every other checkpoint op is an effect.
//!
//! A saver is a set of *sites* in the top-level graph: checkpoint ops, or calls of functions that
//! hold them. Their files derive from one *root*, the tensor that the saver's caller feeds. After
//! the sites come only the nodes that a saver has there, and only its `SaverDef` names any of them.

use foldhash::{HashMap, HashSet};
use graphdef_analysis::Scope;
use graphdef_graph::{Graph, NodeId};
use graphdef_ops::{is_call, is_restore};
use graphdef_proto::{Place, SaverPart};

use super::file_names::FileNames;
use super::uses::Uses;
use crate::subject::Subject;

pub(super) fn is_checkpoint_op(op: &str) -> bool {
    is_save(op) || is_restore(op)
}

fn is_save(op: &str) -> bool {
    matches!(op, "Save" | "SaveSlices" | "SaveV2" | "MergeV2Checkpoints")
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Job {
    Saving,
    Restoring,
}

/// One half of a saver: its job and its root.
type Half = (Job, NodeId);

/// Checkpoint ops that stand or fall together, with the sites that run them.
struct Candidate {
    scope: Scope,
    ops: Vec<NodeId>,
    sites: Vec<(NodeId, Half)>,
}

/// The checkpoint ops that belong to a saver.
pub(super) fn ops_of_savers(subject: &Subject, uses: &Uses) -> HashSet<(Scope, NodeId)> {
    let graph = subject.graph;
    let feeds_filename =
        |place: Place| matches!(place, Place::Saver { part: SaverPart::Filename, .. });
    let mut names = FileNames::new(graph, subject.nodes_in(feeds_filename).collect());
    let is_fed = |place: Place| matches!(place, Place::SignatureInput { .. } | Place::Asset);
    let after_feeds = graph.downstream(subject.nodes_in(is_fed));
    let mut half_of =
        |job, site| Some((job, names.root_of_files(site).filter(|_| !after_feeds.contains(site))?));

    let mut candidates = Vec::new();
    for id in graph.nodes_with_op(is_checkpoint_op) {
        let job = if is_save(graph.op(id)) { Job::Saving } else { Job::Restoring };
        candidates.extend(half_of(job, id).map(|half| Candidate {
            scope: None,
            ops: vec![id],
            sites: vec![(id, half)],
        }));
    }
    for (position, body) in subject.bodies.iter().enumerate() {
        let ops: Vec<NodeId> = body.nodes_with_op(is_checkpoint_op).collect();
        let Some(job) = job_of_function(body, &ops).filter(|_| !uses.is_exported[position]) else {
            continue;
        };
        let site = |(scope, id, _): (Scope, NodeId, usize)| {
            (scope.is_none() && is_call(graph.op(id))).then(|| Some((id, half_of(job, id)?)))?
        };
        let calls = uses.calls_of(subject, position).filter(|calls| !calls.is_empty());
        let sites = calls.and_then(|calls| calls.into_iter().map(site).collect());
        candidates.extend(sites.map(|sites| Candidate { scope: Some(position), ops, sites }));
    }

    let sites = candidates.iter().flat_map(|candidate| candidate.sites.iter().copied()).collect();
    let strays = stray_halves(subject, &sites, &mut names);
    candidates.retain(|candidate| candidate.sites.iter().all(|(_, half)| !strays.contains(half)));
    candidates
        .into_iter()
        .flat_map(|Candidate { scope, ops, .. }| ops.into_iter().map(move |id| (scope, id)))
        .collect()
}

/// `None` unless the function uses only files that its first argument names, and returns that name.
fn job_of_function(body: &Graph, ops: &[NodeId]) -> Option<Job> {
    ops.first()?;
    let mut names = FileNames::new(body, HashSet::default());
    let is_saver = ops.iter().all(|&id| names.root_of_files(id).is_some())
        && body
            .returns()
            .into_iter()
            .all(|name| name.is_some_and(|name| names.root_of(name.node).is_some()));
    let saves = ops.iter().any(|&id| is_save(body.op(id)));
    is_saver.then_some(if saves { Job::Saving } else { Job::Restoring })
}

/// The halves after whose sites comes anything that TensorFlow's savers do not have there.
fn stray_halves(
    subject: &Subject,
    sites: &HashMap<NodeId, Half>,
    names: &mut FileNames,
) -> HashSet<Half> {
    let graph = subject.graph;
    let mut places: HashMap<NodeId, Vec<Place>> = HashMap::default();
    let mut filenames: HashMap<usize, Vec<NodeId>> = HashMap::default();
    for (place, id) in subject.named_nodes() {
        match place {
            Place::ControlFlowContext => continue,
            Place::Saver { number, part: SaverPart::Filename } => {
                filenames.entry(number).or_default().push(id)
            }
            _ => {}
        }
        places.entry(id).or_default().push(place);
    }
    // Whoever runs a saver's op feeds that saver's file name, and no other.
    let is_own_place = |(job, root): Half, place: &Place| match *place {
        Place::Saver { number, part } => {
            (part == SaverPart::Save || (part, job) == (SaverPart::Restore, Job::Restoring))
                && filenames.get(&number).is_some_and(|fed| fed == &[root])
        }
        _ => false,
    };

    let mut strays = HashSet::default();
    let mut owners: HashMap<(Job, NodeId), Half> = HashMap::default();
    let mut pending: Vec<(NodeId, Half)> = sites.iter().map(|(&id, &half)| (id, half)).collect();
    pending.sort_unstable_by_key(|&(id, _)| id);
    while let Some((id, half @ (job, root))) = pending.pop() {
        if let Some(&owner) = owners.get(&(job, id)) {
            strays.extend([owner, half].into_iter().filter(|_| owner != half));
            continue;
        }
        owners.insert((job, id), half);
        let places = places.get(&id).map_or(&[][..], Vec::as_slice);
        let is_site = sites.get(&id) == Some(&half);
        let fits = match job {
            Job::Saving => is_site || names.root_of(id) == Some(root),
            Job::Restoring => {
                let is_end = graph.consumers(id).is_empty();
                !is_end
                    || !places.is_empty()
                    || (is_site && is_call(graph.op(id)))
                    || ends_restoring(graph, id)
            }
        };
        if !fits || !places.iter().all(|place| is_own_place(half, place)) {
            strays.insert(half);
        }
        pending.extend(graph.consumers(id).iter().map(|consumer| (consumer.node, half)));
    }
    // A half that met another's nodes was not followed past them, and both are strays already.
    strays
}

/// Whether a node that nothing consumes or names is a restore op, or what pruning left of one.
fn ends_restoring(graph: &Graph, id: NodeId) -> bool {
    let leaf = graph.name(id).rsplit('/').next().unwrap_or_default();
    match graph.op(id) {
        "NoOp" => leaf.starts_with("restore_"),
        "Assign" => graph.name(id).starts_with("save"),
        // An object-based checkpoint runs these one by one. An initializer is named `Assign`.
        "AssignVariableOp" => leaf.starts_with("AssignVariableOp"),
        _ => false,
    }
}
