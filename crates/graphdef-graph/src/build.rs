//! Builds the index.

use std::hash::{BuildHasher, Hasher};
use std::sync::{Arc, OnceLock};

use foldhash::HashMap;
use foldhash::fast::RandomState;
use graphdef_proto::wire::{self, Reader, Value};
use graphdef_proto::{GraphView, MetaGraphView, NodeView, pages};
use hashbrown::HashTable;
use hashbrown::hash_table::Entry;
use rayon::prelude::*;

use crate::graph::{CHUNK_NODES, NODES_AHEAD, Node, join, map_ranges};
use crate::name::split_input;
use crate::{Edge, Flow, Graph, Library, NodeId, OpId};

/// The op of the nodes that stand for a function's arguments.
const ARGUMENT_OP: &[u8] = b"_Arg";

/// Slots for the latest names, which are what most inputs name.
const RECENT_NAMES: usize = 4096;

/// The inputs that are still to be resolved, each with its position among the edges.
pub(crate) type OpenInputs<'a> = Vec<(usize, &'a str)>;

impl<'a> Graph<'a> {
    /// Indexes a GraphDef in time linear in its nodes and edges.
    pub fn new(view: GraphView<'a>) -> Self {
        Graph::in_container(view, None)
    }

    /// [`Graph::new`] for the graph of a MetaGraphDef, which says what outputs its custom ops have.
    pub fn in_container(view: GraphView<'a>, meta_graph: Option<MetaGraphView<'a>>) -> Self {
        let mut nodes = Vec::new();
        let mut other_fields = Vec::new();
        for field in wire::LongReader::new(view.bytes()) {
            match (field.number, field.value) {
                (GraphView::NODE, Value::Bytes(node)) => {
                    pages::push(&mut nodes, Node { view: NodeView::new(node), name: "" })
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
        let library = Arc::new(Library::new(
            only(GraphView::LIBRARY).library(),
            meta_graph.unwrap_or_default().op_definitions(),
        ));
        let (mut graph, open_inputs) = Graph::of_nodes(view, library, nodes);
        graph.versions = only(GraphView::VERSIONS).versions();
        graph.other_fields = other_fields.into();
        graph.resolve_inputs(open_inputs, Graph::resolve);
        graph
    }

    /// The edge that an input of a top-level node stands for.
    #[inline]
    pub fn resolve(&self, input: &str) -> Edge {
        let (name, port) = split_input(input.as_bytes());
        Edge::new(self.names.find(&self.nodes, name), port)
    }

    /// A node that has a name already is a function's argument.
    pub(crate) fn of_nodes(
        view: GraphView<'a>,
        library: Arc<Library<'a>>,
        mut nodes: Vec<Node<'a>>,
    ) -> (Self, OpenInputs<'a>) {
        let hasher = RandomState::default();
        let chunks = if nodes.len() <= CHUNK_NODES {
            vec![Chunk::read(&mut nodes, 0, &hasher)]
        } else {
            graphdef_proto::threads::start();
            let runs = nodes.par_chunks_mut(CHUNK_NODES).enumerate();
            runs.map(|(index, run)| Chunk::read(run, index * CHUNK_NODES, &hasher)).collect()
        };
        let hashes = chunks.iter().flat_map(|chunk| &chunk.heads).map(|head| head.name_hash);
        let (names, joined) = join(
            nodes.len(),
            || Names::of(&nodes, hashes, hasher),
            || Joined::of(&chunks, nodes.len()),
        );
        let Joined { op_names, ops, has_device, edge_starts, edges, open_inputs } = joined;
        let mut graph = Graph {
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
            edges,
            consumers: OnceLock::new(),
            order: OnceLock::new(),
            frames: OnceLock::new(),
            kinds: OnceLock::new(),
            unknown_names: Default::default(),
        };
        // Of two nodes with one name, an input means the first and not the latest.
        if !graph.duplicates().is_empty() {
            let first = |edge: &Edge| {
                Edge::new(
                    edge.source().and_then(|id| graph.find(graph.name(id))),
                    edge.tensor().map(|tensor| tensor.port),
                )
            };
            graph.edges = graph.edges.iter().map(first).collect();
        }
        (graph, open_inputs)
    }

    pub(crate) fn resolve_inputs(
        &mut self,
        open: OpenInputs<'a>,
        resolve: impl Fn(&Self, &'a str) -> Edge + Sync,
    ) {
        let resolved = map_ranges(open.len(), |range| {
            Vec::from_iter(range.map(|at| {
                open.get(at + NODES_AHEAD).inspect(|(_, later)| pages::prefetch(later.as_bytes()));
                resolve(self, open[at].1)
            }))
        });
        for (&(position, _), edge) in open.iter().zip(resolved.into_iter().flatten()) {
            self.edges[position] = edge;
        }
    }
}

/// What one scan of a node yields besides its name and edges.
struct Head {
    name_hash: u64,
    op: OpId,
    input_count: u32,
}

/// What one scan of a run of nodes yields. Op numbers and positions hold within that run only.
#[derive(Default)]
struct Chunk<'a> {
    heads: Vec<Head>,
    has_device: Vec<bool>,
    op_names: OpNames<'a>,
    edges: Vec<Edge>,
    open_inputs: OpenInputs<'a>,
}

impl<'a> Chunk<'a> {
    /// `first` is the id of the first of `nodes`.
    fn read(nodes: &mut [Node<'a>], first: usize, hasher: &RandomState) -> Self {
        let mut chunk = Chunk {
            heads: Vec::with_capacity(nodes.len()),
            edges: Vec::with_capacity(2 * nodes.len()),
            ..Chunk::default()
        };
        let mut recent = vec![u16::MAX; (4 * nodes.len()).next_power_of_two().min(RECENT_NAMES)];
        let mask = recent.len() - 1;
        let slot = |hash: u64| hash as usize & mask;
        for index in 0..nodes.len() {
            nodes.get(index + NODES_AHEAD).inspect(|later| pages::prefetch(later.view.bytes()));
            let Node { view, mut name } = nodes[index];
            let mut op = if name.is_empty() { &[][..] } else { ARGUMENT_OP };
            let (first_edge, mut has_device) = (chunk.edges.len(), false);
            for field in Reader::new(view.bytes()) {
                match (field.number, field.value) {
                    (NodeView::NAME, Value::Bytes(text)) => name = wire::text(text),
                    (NodeView::OP, Value::Bytes(text)) => op = text,
                    (NodeView::DEVICE, Value::Bytes([_, ..])) => has_device = true,
                    (NodeView::INPUT, Value::Bytes(text)) => {
                        let (source, port) = split_input(text);
                        let candidate = usize::from(recent[slot(hash(hasher, source))]);
                        let is_found =
                            nodes.get(candidate).is_some_and(|node| node.name.as_bytes() == source);
                        if !is_found {
                            chunk.open_inputs.push((chunk.edges.len(), wire::text(text)));
                        }
                        chunk.edges.push(Edge::new(
                            is_found.then(|| NodeId((first + candidate) as u32)),
                            port,
                        ));
                    }
                    _ => {}
                }
            }
            let name_hash = hash(hasher, name.as_bytes());
            nodes[index].name = name;
            recent[slot(name_hash)] = index as u16;
            chunk.has_device.push(has_device);
            let input_count = (chunk.edges.len() - first_edge) as u32;
            chunk.heads.push(Head { name_hash, op: chunk.op_names.intern(op), input_count });
        }
        chunk
    }
}

/// The chunks as one.
#[derive(Default)]
struct Joined<'a> {
    op_names: OpNames<'a>,
    ops: Vec<OpId>,
    has_device: Vec<bool>,
    edge_starts: Vec<u32>,
    edges: Vec<Edge>,
    open_inputs: OpenInputs<'a>,
}

impl<'a> Joined<'a> {
    fn of(chunks: &[Chunk<'a>], node_count: usize) -> Self {
        let mut joined = Joined {
            ops: Vec::with_capacity(node_count),
            edge_starts: Vec::with_capacity(node_count + 1),
            edges: pages::with_capacity(chunks.iter().map(|chunk| chunk.edges.len()).sum()),
            ..Joined::default()
        };
        for chunk in chunks {
            let op_ids: Vec<OpId> = chunk
                .op_names
                .names
                .iter()
                .map(|op| joined.op_names.intern(op.as_bytes()))
                .collect();
            let first_edge = joined.edges.len();
            let mut edge_start = first_edge as u32;
            for head in &chunk.heads {
                joined.ops.push(op_ids[head.op.index()]);
                joined.edge_starts.push(edge_start);
                edge_start += head.input_count;
            }
            joined.has_device.extend(&chunk.has_device);
            joined.edges.extend(&chunk.edges);
            joined.open_inputs.extend(
                chunk.open_inputs.iter().map(|&(position, input)| (first_edge + position, input)),
            );
        }
        joined.edge_starts.push(joined.edges.len() as u32);
        joined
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
        if let Some(&id) = self.ids.get(op) {
            return id;
        }
        let id = OpId(self.names.len() as u32);
        self.names.push(wire::text(op));
        self.ids.insert(op, id);
        id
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
    fn of(nodes: &[Node], hashes: impl Iterator<Item = u64>, hasher: RandomState) -> Names {
        let (mut table, mut duplicates) = (HashTable::with_capacity(nodes.len()), Vec::new());
        let name = |id: &NodeId| nodes[id.index()].name;
        for (name_hash, id) in hashes.zip((0..).map(NodeId)) {
            match table.entry(
                name_hash,
                |other| name(other) == name(&id),
                |other| hash(&hasher, name(other).as_bytes()),
            ) {
                Entry::Vacant(slot) => drop(slot.insert(id)),
                Entry::Occupied(_) => duplicates.push(id),
            }
        }
        Names { table, hasher, duplicates }
    }

    #[inline]
    pub fn find(&self, nodes: &[Node], name: &[u8]) -> Option<NodeId> {
        self.table
            .find(hash(&self.hasher, name), |id| nodes[id.index()].name.as_bytes() == name)
            .copied()
    }
}

#[inline]
fn hash(hasher: &RandomState, name: &[u8]) -> u64 {
    let mut state = hasher.build_hasher();
    state.write(name);
    state.finish()
}
