//! Tells a model's own saver from other ops that read and write checkpoints.
//!
//! A checkpoint op is the saver's if its file name is fed, and nothing but the saver needs it.
//! Names in the file prove neither, so both are found from structure. In doubt the answer is no.

use foldhash::HashMap;
use graphdef_graph::{Graph, InputName, NodeId, NodeSet, Signature, Tensor};
use graphdef_ops::is_call;
use graphdef_proto::{Attr, DataType, MetaGraphView};

use super::constant_strings;

/// Steps from a checkpoint op back to the fed name. TensorFlow's savers take about six.
const LONGEST_DERIVATION: usize = 32;

pub(super) fn is_checkpoint_op(op: &str) -> bool {
    is_save(op) || matches!(op, "Restore" | "RestoreSlice" | "RestoreV2")
}

fn is_save(op: &str) -> bool {
    matches!(op, "Save" | "SaveSlices" | "SaveV2" | "MergeV2Checkpoints")
}

/// A function's position in the library; the top level comes after the last.
type Scope = usize;

pub(super) struct Savers<'g, 'a> {
    names: FedNames<'g, 'a>,
    /// What runs other than when a checkpoint is saved.
    outside_saving: Needed,
    /// What runs other than when a checkpoint is saved or restored.
    outside_saver: Needed,
}

impl<'g, 'a> Savers<'g, 'a> {
    pub fn of(scopes: &'g [&'g Graph<'a>], meta_graph: Option<MetaGraphView>) -> Self {
        let (top, meta_graph) = (scopes.len() - 1, meta_graph.unwrap_or_default());
        let (graph, saver) = (scopes[top], meta_graph.saver().unwrap_or_default());
        let node_named = |name: &str| graph.find(InputName::parse(name).node());
        let mut names = FedNames::new(scopes, node_named(&saver.filename_tensor_name));
        let restore_op = node_named(&saver.restore_op_name);

        // All that a signature or a collection names is run by someone, the init ops by the loader.
        let signatures = Signature::all_in(graph, meta_graph);
        let outputs = signatures.iter().flat_map(|signature| &signature.outputs);
        let named = outputs.map(|output| &output.name[..]).chain(meta_graph.collected_names());
        let named: Vec<NodeId> = named.filter_map(node_named).collect();

        let others: Vec<NodeId> = graph.ids().filter(|&id| !names.serves_saving(id)).collect();
        let is_other_end = |&&id: &&NodeId| {
            graph.consumers(id).is_empty() && !ends_restoring(graph, id, restore_op)
        };
        let other_ends = others.iter().filter(is_other_end).chain(&named).copied();
        // The loader runs the restore op, so that one must not write either.
        let not_saving = others.iter().chain(&named).chain(&restore_op).copied();
        Savers {
            outside_saver: Needed::by(graph, other_ends, meta_graph),
            outside_saving: Needed::by(graph, not_saving, meta_graph),
            names,
        }
    }

    pub fn owns(&mut self, scope: Scope, id: NodeId) -> bool {
        let graph = self.names.scopes[scope];
        let needed = if is_save(graph.op(id)) { &self.outside_saving } else { &self.outside_saver };
        let is_needed = match graph.function() {
            // Of two functions with one name, calls are traced to the first only.
            Some(function) => {
                graph.library().position(function.name()) != Some(scope) || needed.functions[scope]
            }
            None => needed.nodes.contains(id),
        };
        !is_needed && self.names.has_fed_files(scope, id)
    }
}

/// Whether a node that nothing consumes is the saver's restore op, or what pruning left of it.
fn ends_restoring(graph: &Graph, id: NodeId, restore_op: Option<NodeId>) -> bool {
    let leaf = graph.name(id).rsplit('/').next().unwrap_or_default();
    match graph.op(id) {
        "NoOp" => Some(id) == restore_op || leaf.starts_with("restore_"),
        "Assign" => graph.name(id).starts_with("save"),
        // An object-based checkpoint runs these one by one. An initializer is named `Assign`.
        "AssignVariableOp" => leaf.starts_with("AssignVariableOp"),
        _ => false,
    }
}

struct Needed {
    nodes: NodeSet,
    functions: Vec<bool>,
}

impl Needed {
    fn by(graph: &Graph, roots: impl Iterator<Item = NodeId>, meta_graph: MetaGraphView) -> Needed {
        let (library, nodes) = (graph.library(), graph.upstream(roots));
        let exported: Vec<usize> =
            meta_graph.exported_functions().filter_map(|name| library.position(name)).collect();
        let in_exported =
            exported.iter().flat_map(|&position| library.functions()[position].nodes());
        let mut functions =
            library.needed_by(nodes.iter().map(|id| graph.node(id)).chain(in_exported));
        exported.iter().for_each(|&position| functions[position] = true);
        Needed { nodes, functions }
    }
}

/// Finds the tensors that are a fed file name, or one that a saver derives from it.
struct FedNames<'g, 'a> {
    scopes: &'g [&'g Graph<'a>],
    /// The node that the MetaGraph's saver feeds.
    declared: Option<NodeId>,
    /// For each function, the nodes that name it.
    callers: Vec<Vec<(Scope, NodeId)>>,
    known: HashMap<(Scope, Tensor), bool>,
}

impl<'g, 'a> FedNames<'g, 'a> {
    fn new(scopes: &'g [&'g Graph<'a>], declared: Option<NodeId>) -> Self {
        let mut callers = vec![Vec::new(); scopes.len() - 1];
        for (scope, graph) in scopes.iter().enumerate() {
            for id in graph.ids() {
                for callee in graph.library().callees(graph.node(id)) {
                    callers[callee].push((scope, id));
                }
            }
        }
        FedNames { scopes, declared, callers, known: HashMap::default() }
    }

    /// Whether a top-level node is a fed name, or does nothing but take one to a checkpoint.
    fn serves_saving(&mut self, id: NodeId) -> bool {
        let top = self.scopes.len() - 1;
        let graph = self.scopes[top];
        if is_call(graph.op(id)) {
            let results = graph.node(id).attr("Tout").and_then(Attr::list).unwrap_or_default();
            let returns_a_name = results.types().eq([DataType::STRING]) || results.types().eq([]);
            return returns_a_name && self.has_fed_files(top, id);
        }
        if is_checkpoint_op(graph.op(id)) {
            return is_save(graph.op(id)) && self.has_fed_files(top, id);
        }
        self.is_fed(top, Some(id.output(0)), 0)
    }

    fn has_fed_files(&mut self, scope: Scope, id: NodeId) -> bool {
        let graph = self.scopes[scope];
        let file_inputs = if graph.op(id) == "MergeV2Checkpoints" { 2 } else { 1 };
        (0..file_inputs).all(|input| self.is_fed(scope, graph.data_input(id, input), 0))
    }

    fn is_fed(&mut self, scope: Scope, tensor: Option<Tensor>, depth: usize) -> bool {
        let Some(tensor) = tensor.filter(|_| depth < LONGEST_DERIVATION) else { return false };
        if let Some(&is_fed) = self.known.get(&(scope, tensor)) {
            return is_fed;
        }
        // This also ends a cycle.
        self.known.insert((scope, tensor), false);
        let is_fed = self.derive(scope, tensor.node, depth + 1);
        self.known.insert((scope, tensor), is_fed);
        is_fed
    }

    fn derive(&mut self, scope: Scope, id: NodeId, depth: usize) -> bool {
        let graph = self.scopes[scope];
        if let Some(position) = graph.argument_index(id) {
            let callers = self.callers[scope].clone();
            return !callers.is_empty()
                && callers.into_iter().all(|(outer, call)| {
                    let caller = self.scopes[outer];
                    let is_plain_call = is_call(caller.op(call))
                        && caller.function_attr(call, "f").map(|f| f.name())
                            == graph.function().map(|f| f.name());
                    is_plain_call && self.is_fed(outer, caller.data_input(call, position), depth)
                });
        }
        let (node, first) = (graph.node(id), graph.data_input(id, 0));
        let is_top_level = graph.function().is_none();
        let is_string = || node.attr("dtype").and_then(Attr::data_type) == Some(DataType::STRING);
        match graph.op(id) {
            "Placeholder" | "PlaceholderV2" => is_top_level && is_string(),
            "Const" | "PlaceholderWithDefault" if is_top_level && Some(id) == self.declared => true,
            // A saver that was given no name holds one of these, in a node that it then feeds.
            "Const" => {
                let is_default = || {
                    constant_strings(graph, id.output(0))
                        .is_some_and(|names| matches!(names[..], [b"model" | b""]))
                };
                is_top_level && is_string() && is_default()
            }
            "PlaceholderWithDefault" | "Identity" | "ShardedFilename" | "ShardedFilespec" => {
                self.is_fed(scope, first, depth)
            }
            "Pack" => {
                first.is_some()
                    && graph.data_inputs(id).all(|input| self.is_fed(scope, input, depth))
            }
            "StringJoin" => {
                graph.data_inputs(id).count() == 2
                    && node.attr("separator").is_none_or(|text| text.bytes() == Some(b""))
                    && is_shard_suffix(graph, graph.data_input(id, 1))
                    && self.is_fed(scope, first, depth)
            }
            _ => false,
        }
    }
}

/// Whether it is what a sharded saver appends for its temporary files, or a choice of two such.
fn is_shard_suffix(graph: &Graph, tensor: Option<Tensor>) -> bool {
    let is_constant_suffix = |tensor: Option<Tensor>| {
        let suffixes =
            tensor.and_then(|tensor| constant_strings(graph, tensor)).unwrap_or_default();
        matches!(suffixes[..], [suffix] if suffix == b".part"
            || (suffix.starts_with(b"_temp") && !suffix.contains(&b'.')))
    };
    match tensor.map(|tensor| tensor.node) {
        Some(id) if matches!(graph.op(id), "Select" | "SelectV2") => {
            [1, 2].into_iter().all(|input| is_constant_suffix(graph.data_input(id, input)))
        }
        _ => is_constant_suffix(tensor),
    }
}
