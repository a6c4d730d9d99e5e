//! What goes into a model and what comes out.
//!
//! A signature says so outright. Without one the answer is a guess from structure and names.

mod ends;
mod find_inputs;
mod find_outputs;
mod heads;
mod hints;
mod input;
mod role;
mod signatures;

use foldhash::HashSet;
use graphdef_proto::MetaGraphView;

pub use hints::is_pivot;
pub use input::{Input, InputKind};
pub use role::Role;
pub use signatures::{Signature, SignatureTensor};

use crate::{Graph, NodeId, Tensor};

/// The inputs and outputs of a graph.
#[derive(Debug)]
pub struct Interface {
    /// Those of the signatures. Without any: all, with those that the outputs need first.
    pub inputs: Vec<Input>,
    /// Those of the signatures. Without any: the likely ones, best first.
    pub outputs: Vec<Tensor>,
    /// The outputs that are the model's answers, and no losses or metrics. If none is, all of them.
    pub results: Vec<Tensor>,
    /// The other nodes that nothing consumes, in the order of the file.
    pub other_ends: Vec<(NodeId, Role)>,
    /// `serving_default` first, then by key.
    pub signatures: Vec<Signature>,
}

impl Interface {
    /// `meta_graph` is what holds the graph, if anything does.
    pub fn of(graph: &Graph, meta_graph: Option<MetaGraphView>) -> Interface {
        let mut signatures = Signature::all_in(graph, meta_graph.unwrap_or_default());
        signatures.retain(|signature| !signature.is_for_loader());
        let candidates = find_inputs::candidates(graph);
        let ends = ends::Ends::of(graph, &candidates);
        let mut outputs = distinct(signatures.iter().flat_map(|signature| &signature.outputs));
        let mut results = outputs.clone();
        // The top level of a TF2 model has only its saver besides its signatures.
        let is_declared = !outputs.is_empty() || meta_graph.is_some_and(|it| it.has_object_graph());
        let inputs = if !is_declared {
            (outputs, results) = find_outputs::likely(graph, &ends);
            find_inputs::rank(graph, candidates, &outputs, &ends)
        } else {
            let fed = distinct(signatures.iter().flat_map(|signature| &signature.inputs));
            fed.into_iter().map(|tensor| Input::in_signature(graph, tensor)).collect()
        };
        let listed: HashSet<NodeId> = outputs.iter().map(|tensor| tensor.node).collect();
        let other_ends = ends.list.into_iter().filter(|(id, _)| !listed.contains(id));
        let other_ends = other_ends.map(|(id, role)| (id, role.unwrap_or(Role::Unused))).collect();
        Interface { inputs, outputs, results, other_ends, signatures }
    }

    /// Makes the signature with this key the first, and its tensors the only inputs and outputs.
    pub fn put_first(&mut self, graph: &Graph, key: &str) {
        self.signatures.sort_by_key(|signature| signature.key != key);
        if let Some(first) = self.signatures.first().filter(|first| first.key == key) {
            let fed = distinct(first.inputs.iter()).into_iter();
            self.inputs = fed.map(|tensor| Input::in_signature(graph, tensor)).collect();
            self.outputs = distinct(first.outputs.iter());
            self.results = self.outputs.clone();
        }
    }
}

fn distinct<'s>(entries: impl Iterator<Item = &'s SignatureTensor>) -> Vec<Tensor> {
    let mut seen = HashSet::default();
    entries.filter_map(|entry| entry.tensor).filter(|&tensor| seen.insert(tensor)).collect()
}
