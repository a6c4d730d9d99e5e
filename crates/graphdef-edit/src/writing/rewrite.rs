//! A plan that removes, renames, rewires and adds nodes, and keeps every reference to them true.

use std::borrow::Cow;

use foldhash::HashMap;
use graphdef_graph::{Edge, Graph, InputName, NodeId, NodeSet, Tensor};
use graphdef_infer::Facts;
use graphdef_proto::wire::{self, Rope};
use graphdef_proto::{Attr, FunctionView, LibraryView, NodeView};

use super::walk::{NodeWriter, put_rest, write_nodes};
use super::{FreshNames, Patch, map_fields, values};

/// Control edges and `_class` entries that name a removed node go with it. The nodes of a function
/// body come out as top-level nodes.
pub(crate) struct Rewrite<'g, 'a> {
    graph: &'g Graph<'a>,
    pub kept: NodeSet,
    pub names: FreshNames<'g, 'a>,
    /// Goes before every name that has no replacement.
    prefix: String,
    renamed: HashMap<NodeId, String>,
    /// The new inputs for edges that are to lead elsewhere.
    redirected: HashMap<Edge, String>,
    patches: HashMap<NodeId, Patch<'a>>,
    /// New nodes, by the old node that they go before; `None` is the end.
    added: HashMap<Option<NodeId>, Vec<Patch<'a>>>,
}

impl<'g, 'a> Rewrite<'g, 'a> {
    pub fn keeping(graph: &'g Graph<'a>, kept: NodeSet) -> Self {
        Rewrite {
            graph,
            kept,
            names: FreshNames::new(graph),
            prefix: String::new(),
            renamed: HashMap::default(),
            redirected: HashMap::default(),
            patches: HashMap::default(),
            added: HashMap::default(),
        }
    }

    pub fn keeping_all(graph: &'g Graph<'a>) -> Self {
        Rewrite::keeping(graph, NodeSet::of(graph, graph.ids()))
    }

    /// `prefix` ends in a slash.
    pub fn with_prefix(self, prefix: String) -> Self {
        Rewrite { prefix, ..self }
    }

    pub fn rename(&mut self, id: NodeId, name: String) {
        self.renamed.insert(id, name);
    }

    /// Makes all that take `edge` take `input` instead.
    pub fn redirect(&mut self, edge: impl Into<Edge>, input: String) {
        self.redirected.insert(edge.into(), input);
    }

    /// A patch's own inputs are final; without any, the node's follow this plan.
    pub fn patch(&mut self, id: NodeId, patch: Patch<'a>) {
        self.patches.insert(id, patch);
    }

    pub fn add(&mut self, before: Option<NodeId>, node: Patch<'a>) {
        self.added.entry(before).or_default().push(node);
    }

    /// Adds a node without inputs in place of `tensor`, and returns its name: that of the tensor's
    /// node if the port is 0 and that node is gone.
    pub fn stand_in(&mut self, tensor: Tensor, facts: &Facts, is_ref: bool) -> String {
        let takes_name = tensor.port == 0
            && (!self.kept.contains(tensor.node) || self.renamed.contains_key(&tensor.node));
        let name = if takes_name {
            self.graph.name(tensor.node).to_owned()
        } else {
            self.names.for_port(tensor)
        };
        self.add(Some(tensor.node), Patch::stand_in(facts, is_ref).named(&name));
        name
    }

    pub fn new_name(&self, id: NodeId) -> Cow<'_, str> {
        self.renamed.get(&id).map_or_else(|| self.prefixed(self.graph.name(id)), Cow::from)
    }

    fn prefixed<'n>(&self, name: &'n str) -> Cow<'n, str> {
        if self.prefix.is_empty() { name.into() } else { [&self.prefix, name].concat().into() }
    }

    /// How a node of the result refers to `edge`; `None` if the edge is gone or leads nowhere.
    pub fn input(&self, edge: Edge) -> Option<String> {
        if let Some(input) = self.redirected.get(&edge) {
            return Some(input.clone());
        }
        let source = edge.source()?;
        let name = self.new_name(source);
        Some(match edge.tensor() {
            Some(Tensor { port: 0, .. }) => name.into_owned(),
            Some(Tensor { port, .. }) => InputName::Port(&name, port).to_string(),
            None if self.kept.contains(source) => InputName::Control(&name).to_string(),
            None => return None,
        })
    }

    /// The inputs of a node in the result, or `None` if they are as written.
    pub fn changed_inputs(&self, id: NodeId) -> Option<Vec<String>> {
        let respells_all = !self.prefix.is_empty() || self.graph.function().is_some();
        let is_touched = |edge: &Edge| {
            let moves = |source| !self.kept.contains(source) || self.renamed.contains_key(&source);
            respells_all || self.redirected.contains_key(edge) || edge.source().is_some_and(moves)
        };
        let edges = self.graph.edges(id);
        if !edges.iter().any(is_touched) {
            return None;
        }
        let inputs =
            edges.iter().zip(self.graph.node(id).inputs()).filter_map(|(edge, written)| {
                let written = InputName::parse(written);
                match edge.source() {
                    None => Some(written.with_node(&self.prefixed(written.node())).to_string()),
                    Some(_) if is_touched(edge) => self.input(*edge),
                    Some(_) => Some(written.to_string()),
                }
            });
        Some(inputs.collect())
    }

    pub fn inputs(&self, id: NodeId) -> Vec<String> {
        self.changed_inputs(id)
            .unwrap_or_else(|| self.graph.node(id).inputs().map(str::to_owned).collect())
    }

    /// The node's `_class` in the result, or `None` if it is as written.
    fn changed_classes(&self, node: NodeView<'a>) -> Option<Vec<Vec<u8>>> {
        let classes = node.attr("_class").and_then(Attr::list)?.strings();
        let changed = classes.clone().filter_map(|class| {
            let Some(target) =
                class.strip_prefix(NodeView::COLOCATION).and_then(|name| str::from_utf8(name).ok())
            else {
                return Some(class.to_vec());
            };
            let name = match self.graph.find(target) {
                Some(id) if self.kept.contains(id) => self.new_name(id),
                // TensorFlow minds a stale entry at the top level only.
                None if self.graph.function().is_none() => self.prefixed(target),
                _ => return None,
            };
            Some([NodeView::COLOCATION, name.as_bytes()].concat())
        });
        Some(changed.collect::<Vec<_>>()).filter(|changed| !changed.iter().eq(classes))
    }

    /// The nodes of the result. `adjust` has the last word on each old one.
    pub fn nodes(&self, adjust: impl Fn(NodeId, &mut Patch<'a>) + Sync) -> Rope<'a> {
        let put_added = |place, writer: &mut NodeWriter<'a>| {
            self.added
                .get(&place)
                .into_iter()
                .flatten()
                .for_each(|node| writer.put_new(node.clone()));
        };
        let mut out = write_nodes(self.graph, |id, writer| {
            put_added(Some(id), writer);
            if self.kept.contains(id) {
                let mut patch = self.patch_of(id);
                adjust(id, &mut patch);
                writer.put_old(self.graph.node(id), patch);
            }
        });
        let mut last = NodeWriter::new(self.graph);
        put_added(None, &mut last);
        out.append(&mut last.finish());
        out
    }

    fn patch_of(&self, id: NodeId) -> Patch<'a> {
        let node = self.graph.node(id);
        let mut patch = self.patches.get(&id).cloned().unwrap_or_default();
        // An argument has no bytes to take its name from.
        patch.name = Some(self.new_name(id))
            .filter(|name| name != self.graph.name(id) || node.bytes().is_empty())
            .map(Cow::into_owned);
        patch.inputs = patch.inputs.or_else(|| self.changed_inputs(id));
        match patch.keeps("_class").then(|| self.changed_classes(node)).flatten() {
            Some(classes) if classes.is_empty() => patch.remove("_class"),
            Some(classes) => patch.set("_class", values::strings(classes)),
            None => {}
        }
        patch
    }

    /// The whole result, with the library as it is.
    pub fn write(&self) -> Rope<'a> {
        self.complete(self.nodes(|_, _| {}), self.graph.library().view().bytes().into())
    }

    /// Adds a library and the rest of the graph to `nodes`.
    pub fn complete(&self, mut nodes: Rope<'a>, library: Rope<'a>) -> Rope<'a> {
        put_rest(self.graph, library, &mut nodes);
        nodes
    }

    /// The whole result, with only the functions that it needs.
    pub fn write_pruned(&self) -> Rope<'a> {
        let keeps_calls = |id: &NodeId| self.patches.get(id).is_none_or(|patch| patch.op.is_none());
        let needed = self
            .graph
            .library()
            .needed_by(self.kept.iter().filter(keeps_calls).map(|id| self.graph.node(id)));
        self.complete(self.nodes(|_, _| {}), self.library_with(&needed))
    }

    /// The library without the functions that are not `wanted`, by position.
    pub fn library_with(&self, wanted: &[bool]) -> Rope<'a> {
        let library = self.graph.library();
        let is_dropped =
            |name: &str| library.position(name).is_some_and(|position| !wanted[position]);
        map_fields(library.view().bytes(), |number, entry, _| match number {
            LibraryView::FUNCTION => is_dropped(FunctionView::new(entry).name()),
            LibraryView::GRADIENT | LibraryView::REGISTERED_GRADIENT => {
                is_dropped(wire::string(entry, 1))
            }
            _ => false,
        })
    }
}
