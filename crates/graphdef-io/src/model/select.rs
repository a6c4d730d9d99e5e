//! Unwraps the graph from its container.

use std::collections::BTreeSet;

use graphdef_proto::attr_names::OMITTED_ATTRS;
use graphdef_proto::{GraphView, MetaGraphView, NodeView};
use memchr::memmem::Finder;

use super::Model;
use crate::container::Container;
use crate::error::OpenError;
use crate::sniff::is_identifier;

/// One graph of a model.
#[derive(Clone, Copy, Debug)]
pub struct Selection<'a> {
    /// The graph itself.
    pub graph: GraphView<'a>,
    /// What holds the graph in a MetaGraphDef or SavedModel.
    pub meta_graph: Option<MetaGraphView<'a>>,
}

impl Model {
    /// The graph with exactly these tags. Without tags: the only one, else the one tagged `serve`.
    /// A container without a MetaGraphDef has no tags to tell apart, and ignores them.
    pub fn select(&self, tags: Option<&[String]>) -> Result<Selection<'_>, OpenError> {
        if !self.container().has_meta_graph() {
            return Ok(Selection { graph: GraphView::new(self.bytes()), meta_graph: None });
        }
        let all = self.meta_graphs();
        let chosen = match (tags, &all[..]) {
            (_, []) => return Err(OpenError::NoGraph(self.container())),
            (None, [only]) => Some(only),
            (None, _) => with_tags(&all, &["serve".to_owned()]),
            (Some(tags), _) => with_tags(&all, tags),
        };
        let meta_graph = *chosen.ok_or_else(|| OpenError::Tags {
            wanted: tags.map(|tags| tags.join(",")),
            available: all.iter().map(|meta| meta.tags().collect::<Vec<_>>().join(",")).collect(),
        })?;
        let graph = meta_graph.graph().ok_or(OpenError::NoGraph(self.container()))?;
        Ok(Selection { graph, meta_graph: Some(meta_graph) })
    }

    /// All MetaGraphDefs, of which a GraphDef or an event file has none.
    pub fn meta_graphs(&self) -> Vec<MetaGraphView<'_>> {
        match self.container() {
            Container::SavedModel => MetaGraphView::all_in(self.bytes()).collect(),
            Container::MetaGraphDef => vec![MetaGraphView::new(self.bytes())],
            Container::GraphDef | Container::Events => Vec::new(),
        }
    }

    /// A node, in any graph or function, whose weights were left out for TensorBoard.
    pub fn node_without_weights(&self) -> Option<NodeView<'_>> {
        self.graphs().into_iter().find_map(node_without_weights)
    }

    /// The graph of each MetaGraph, or the only one.
    fn graphs(&self) -> Vec<GraphView<'_>> {
        if self.container().has_meta_graph() {
            self.meta_graphs().into_iter().filter_map(MetaGraphView::graph).collect()
        } else {
            vec![GraphView::new(self.bytes())]
        }
    }

    /// Whether any node has what looks like the name of an op.
    pub(super) fn has_ops(&self) -> bool {
        let mut nodes = self.graphs().into_iter().flat_map(GraphView::all_nodes);
        nodes.any(|node| is_identifier(node.op()))
    }
}

/// The first of `all` that has exactly these tags, in any order.
fn with_tags<'m, 'a>(
    all: &'m [MetaGraphView<'a>],
    tags: &[String],
) -> Option<&'m MetaGraphView<'a>> {
    let wanted: BTreeSet<&str> =
        tags.iter().map(String::as_str).filter(|tag| !tag.is_empty()).collect();
    all.iter().find(|meta| meta.tags().collect::<BTreeSet<_>>() == wanted)
}

fn node_without_weights(graph: GraphView<'_>) -> Option<NodeView<'_>> {
    /// Where nodes are this small, searching all bytes is quicker than visiting each node.
    const SEARCHED_BYTES_A_NODE: usize = 1024;
    let small_nodes =
        graph.nodes().take(256).all(|node| node.bytes().len() < SEARCHED_BYTES_A_NODE);
    if small_nodes && Finder::new(OMITTED_ATTRS).find(graph.bytes()).is_none() {
        return None;
    }
    graph.all_nodes().find(|node| node.attr(OMITTED_ATTRS).is_some())
}
