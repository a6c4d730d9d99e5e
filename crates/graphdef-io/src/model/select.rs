//! Unwraps the graph from its container.

use std::collections::BTreeSet;

use graphdef_proto::attr_names::OMITTED_ATTRS;
use graphdef_proto::{GraphView, MetaGraphView, NodeView, Printable};
use memchr::memmem::Finder;

use crate::{Container, Model, OpenError};

/// One graph of a model.
#[derive(Clone, Copy, Debug)]
pub struct Selection<'a> {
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
        let no_graph = || OpenError::NoGraph(self.container());
        let all = self.meta_graphs();
        let with_tags = |wanted: BTreeSet<&str>| {
            all.iter().find(|meta| meta.tags().collect::<BTreeSet<_>>() == wanted)
        };
        let chosen =
            match (tags, &all[..]) {
                (_, []) => return Err(no_graph()),
                (None, [only]) => Ok(only),
                (None, _) => with_tags(["serve"].into())
                    .ok_or_else(|| "several graphs, none tagged just 'serve'".to_owned()),
                (Some(tags), _) => with_tags(
                    tags.iter().map(String::as_str).filter(|tag| !tag.is_empty()).collect(),
                )
                .ok_or_else(|| format!("no graph has the tags '{}'", Printable(&tags.join(",")))),
            };
        let shown = |meta: &MetaGraphView| {
            format!("'{}'", Printable(&meta.tags().collect::<Vec<_>>().join(",")))
        };
        let meta_graph = *chosen.map_err(|problem| OpenError::Tags {
            problem,
            available: all.iter().map(shown).collect(),
        })?;
        Ok(Selection {
            graph: meta_graph.graph().ok_or_else(no_graph)?,
            meta_graph: Some(meta_graph),
        })
    }

    /// None for a GraphDef or an event file.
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
