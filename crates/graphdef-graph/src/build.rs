//! Builds the index.

use std::hash::BuildHasher;
use std::sync::{Arc, OnceLock};

use foldhash::HashMap;
use foldhash::fast::RandomState;
use graphdef_proto::wire::{self, Reader, Value};
use graphdef_proto::{GraphView, NodeView};
use hashbrown::HashTable;
use hashbrown::hash_table::Entry;
use rayon::prelude::*;

use crate::graph::{CHUNK_NODES, Node, map_ranges};
use crate::{Edge, Flow, Graph, InputName, Library, NodeId, OpId};

/// The op of the nodes that stand for a function's arguments.
const ARGUMENT_OP: &str = "_Arg";

impl<'a> Graph<'a> {
    /// Indexes a GraphDef in time linear in its nodes and edges.
    pub fn new(view: GraphView<'a>) -> Self {
        let mut nodes = Vec::new();
        let mut other_fields = Vec::new();
        for field in Reader::new(view.bytes()) {
            match (field.number, field.value) {
                (GraphView::NODE, Value::Bytes(node)) => {
                    nodes.push(Node { view: NodeView::new(node), name: "" })
                }
                _ => other_fields.push(field),
            }
        }
        // A view of that one field spares a second pass over the nodes.
        let only = |number| {
            let field = other_fields
                .iter()
                .find(|field| field.number == number && matches!(field.value, Value::Bytes(_)));
            GraphView::new(field.map_or(&[], |field| field.raw))
        };
        let library = Arc::new(Library::new(only(GraphView::LIBRARY).library()));
        let mut graph = Graph::without_edges(view, library, nodes, 0);
        graph.versions = only(GraphView::VERSIONS).versions();
        graph.other_fields = other_fields.into();
        graph.resolve_edges(Graph::resolve);
        graph
    }

    /// The edge that an input of a top-level node stands for.
    #[inline]
    pub fn resolve(&self, input: &str) -> Edge {
        let name = InputName::parse(input);
        let port = match name {
            InputName::Port(_, port) => Some(port),
            InputName::Control(_) => None,
            InputName::Bare(_) | InputName::Output { .. } => Some(0),
        };
        Edge::new(self.find(name.node()), port)
    }

    /// The first `arguments` of `nodes` have names already, and no bytes.
    pub(crate) fn without_edges(
        view: GraphView<'a>,
        library: Arc<Library<'a>>,
        mut nodes: Vec<Node<'a>>,
        arguments: usize,
    ) -> Self {
        let hasher = RandomState::default();
        let (argument_nodes, real_nodes) = nodes.split_at_mut(arguments);
        let mut chunks = vec![Heads::of_arguments(argument_nodes, &hasher)];
        if real_nodes.len() <= CHUNK_NODES {
            chunks.push(Heads::read(real_nodes, &hasher));
        } else {
            chunks.par_extend(
                real_nodes.par_chunks_mut(CHUNK_NODES).map(|chunk| Heads::read(chunk, &hasher)),
            );
        }

        let mut op_names = OpNames::default();
        let mut ops = Vec::with_capacity(nodes.len());
        let mut edge_starts = Vec::with_capacity(nodes.len() + 1);
        let mut has_device = Vec::with_capacity(nodes.len());
        let mut edge_count = 0;
        let mut names =
            Names { table: HashTable::with_capacity(nodes.len()), hasher, duplicates: Vec::new() };
        for chunk in chunks {
            let op_ids: Vec<OpId> =
                chunk.op_names.names.iter().map(|op| op_names.intern(op.as_bytes())).collect();
            for head in chunk.heads {
                names.insert(&nodes, NodeId(ops.len() as u32), head.name_hash);
                ops.push(op_ids[head.op.index()]);
                has_device.push(head.has_device);
                edge_starts.push(edge_count);
                edge_count += head.input_count;
            }
        }
        edge_starts.push(edge_count);
        Graph {
            view,
            other_fields: Arc::default(),
            function: None,
            library,
            versions: Default::default(),
            nodes,
            names,
            ops,
            has_device,
            flows: op_names.names.iter().map(|op| Flow::of(op)).collect(),
            op_names: op_names.names,
            edge_starts,
            edges: Vec::new(),
            consumers: OnceLock::new(),
            order: OnceLock::new(),
            frames: OnceLock::new(),
        }
    }

    pub(crate) fn resolve_edges(&mut self, resolve: impl Fn(&Self, &'a str) -> Edge + Sync) {
        let starts = &self.edge_starts;
        let chunks = map_ranges(self.len(), |range| {
            let mut edges = Vec::with_capacity((starts[range.end] - starts[range.start]) as usize);
            for index in range {
                let inputs = self.nodes[index]
                    .view
                    .inputs()
                    .take((starts[index + 1] - starts[index]) as usize);
                edges.extend(inputs.map(|input| resolve(self, input)));
            }
            edges
        });
        self.edges = chunks.concat();
    }
}

/// What one scan of a node yields besides its name.
struct Head {
    name_hash: u64,
    op: OpId,
    input_count: u32,
    has_device: bool,
}

/// The heads of a run of nodes, with op numbers that hold within that run only.
struct Heads<'a> {
    heads: Vec<Head>,
    op_names: OpNames<'a>,
}

impl<'a> Heads<'a> {
    fn read(nodes: &mut [Node<'a>], hasher: &RandomState) -> Self {
        let mut op_names = OpNames::default();
        let heads = nodes.iter_mut().map(|node| {
            let (mut op, mut input_count, mut has_device) = (&[][..], 0, false);
            for field in Reader::new(node.view.bytes()) {
                match (field.number, field.value) {
                    (NodeView::NAME, Value::Bytes(name)) => node.name = wire::text(name),
                    (NodeView::OP, Value::Bytes(name)) => op = name,
                    (NodeView::INPUT, Value::Bytes(_)) => input_count += 1,
                    (NodeView::DEVICE, Value::Bytes([_, ..])) => has_device = true,
                    _ => {}
                }
            }
            Head {
                name_hash: hasher.hash_one(node.name),
                op: op_names.intern(op),
                input_count,
                has_device,
            }
        });
        Heads { heads: heads.collect(), op_names }
    }

    fn of_arguments(nodes: &[Node<'a>], hasher: &RandomState) -> Self {
        let mut op_names = OpNames::default();
        let heads = nodes.iter().map(|node| Head {
            name_hash: hasher.hash_one(node.name),
            op: op_names.intern(ARGUMENT_OP.as_bytes()),
            input_count: 0,
            has_device: false,
        });
        Heads { heads: heads.collect(), op_names }
    }
}

#[derive(Default)]
struct OpNames<'a> {
    names: Vec<&'a str>,
    ids: HashMap<&'a [u8], OpId>,
}

impl<'a> OpNames<'a> {
    #[inline]
    fn intern(&mut self, op: &'a [u8]) -> OpId {
        *self.ids.entry(op).or_insert_with(|| {
            self.names.push(wire::text(op));
            OpId(self.names.len() as u32 - 1)
        })
    }
}

/// Nodes by name. The table holds only numbers, so that it stays in the cache.
#[derive(Debug)]
pub(crate) struct Names {
    table: HashTable<NodeId>,
    hasher: RandomState,
    pub duplicates: Vec<NodeId>,
}

impl Names {
    #[inline]
    fn insert(&mut self, nodes: &[Node], id: NodeId, hash: u64) {
        let name = |id: &NodeId| nodes[id.index()].name;
        match self.table.entry(
            hash,
            |other| name(other) == name(&id),
            |other| self.hasher.hash_one(name(other)),
        ) {
            Entry::Vacant(slot) => drop(slot.insert(id)),
            Entry::Occupied(_) => self.duplicates.push(id),
        }
    }

    #[inline]
    pub fn find(&self, nodes: &[Node], name: &str) -> Option<NodeId> {
        self.table.find(self.hasher.hash_one(name), |id| nodes[id.index()].name == name).copied()
    }
}
