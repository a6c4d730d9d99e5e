//! The file names of a saver: a tensor that its caller feeds, and what TensorFlow appends to that.

use foldhash::{HashMap, HashSet};
use graphdef_graph::{Graph, NodeId, Tensor};
use graphdef_proto::{Attr, DataType};

use super::constants::Constants;

/// Steps from a checkpoint op back to the fed name. TensorFlow's savers take about six.
const LONGEST_DERIVATION: usize = 32;

/// Follows the names in one graph or function body back to their root: the node that is fed with
/// the checkpoint's prefix, or the function's first argument.
pub(super) struct FileNames<'g, 'a> {
    graph: &'g Graph<'a>,
    /// The nodes that the MetaGraph's savers feed.
    declared: HashSet<NodeId>,
    constants: Constants<'g, 'a>,
    known: HashMap<NodeId, Option<NodeId>>,
}

impl<'g, 'a> FileNames<'g, 'a> {
    pub fn new(graph: &'g Graph<'a>, declared: HashSet<NodeId>) -> Self {
        FileNames { graph, declared, constants: Constants::new(graph), known: HashMap::default() }
    }

    /// The one root of all the files that a checkpoint op, or the call of a saver, is given.
    pub fn root_of_files(&mut self, id: NodeId) -> Option<NodeId> {
        let count = if self.graph.op(id) == "MergeV2Checkpoints" { 2 } else { 1 };
        self.common_root((0..count).map(|input| self.graph.data_input(id, input)), 0)
    }

    /// `None` if the node computes anything but a saver's file name.
    pub fn root_of(&mut self, id: NodeId) -> Option<NodeId> {
        self.root(Some(id.output(0)), 0)
    }

    fn common_root(
        &mut self,
        mut names: impl Iterator<Item = Option<Tensor>>,
        depth: usize,
    ) -> Option<NodeId> {
        let root = self.root(names.next()?, depth)?;
        names.all(|name| self.root(name, depth) == Some(root)).then_some(root)
    }

    fn root(&mut self, name: Option<Tensor>, depth: usize) -> Option<NodeId> {
        let id = name.filter(|name| name.port == 0 && depth < LONGEST_DERIVATION)?.node;
        if let Some(&root) = self.known.get(&id) {
            return root;
        }
        // This also ends a cycle.
        self.known.insert(id, None);
        let root = self.derive(id, depth + 1);
        self.known.insert(id, root);
        root
    }

    fn derive(&mut self, id: NodeId, depth: usize) -> Option<NodeId> {
        let graph = self.graph;
        if let Some(position) = graph.argument_index(id) {
            return (position == 0).then_some(id);
        }
        let (node, first) = (graph.node(id), graph.data_input(id, 0));
        let is_top_level_string = graph.function().is_none()
            && node.attr("dtype").and_then(Attr::data_type) == Some(DataType::STRING);
        match graph.op(id) {
            "Const" | "PlaceholderWithDefault" if self.declared.contains(&id) => Some(id),
            "Placeholder" | "PlaceholderV2" => is_top_level_string.then_some(id),
            // A saver that was given no name holds one of these, in a node that it then feeds.
            "Const" if is_top_level_string => {
                matches!(self.constants.strings(id.output(0))?[..], [b"model" | b""]).then_some(id)
            }
            "PlaceholderWithDefault" | "Identity" | "ShardedFilename" | "ShardedFilespec" => {
                self.root(first, depth)
            }
            "Pack" => self.common_root(graph.data_inputs(id), depth),
            "StringJoin"
                if graph.data_inputs(id).count() == 2
                    && node.attr("separator").is_none_or(|text| text.bytes() == Some(b""))
                    && self.is_shard_suffix(graph.data_input(id, 1)?) =>
            {
                self.root(first, depth)
            }
            _ => None,
        }
    }

    /// Whether it is what a sharded saver appends for its temporary files, or a choice of two such.
    fn is_shard_suffix(&mut self, tensor: Tensor) -> bool {
        let graph = self.graph;
        let mut is_suffix = |tensor: Option<Tensor>| {
            let suffixes = tensor.and_then(|tensor| self.constants.strings(tensor));
            matches!(suffixes.unwrap_or_default()[..], [suffix] if suffix == b".part"
                || (suffix.starts_with(b"_temp") && !suffix.contains(&b'.')))
        };
        match graph.op(tensor.node) {
            "Select" | "SelectV2" => {
                [1, 2].into_iter().all(|at| is_suffix(graph.data_input(tensor.node, at)))
            }
            _ => is_suffix(Some(tensor)),
        }
    }
}
