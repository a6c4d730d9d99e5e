//! What must be fed or run before some fetches can be.

use std::collections::BTreeSet;

use foldhash::HashSet;
use graphdef_graph::{
    Edge, Graph, NodeId, NodeSet, Tensor, is_placeholder, is_table_initializer, is_variable,
};
use graphdef_proto::Attr;

use super::Endpoint;

/// What a run needs beyond its feeds. Each list is in the order of the file.
#[derive(Debug)]
pub struct Needs {
    /// Those without a default, which the fetches or their table initializers read.
    pub placeholders: Vec<Tensor>,
    /// The targets to run once, before the first fetch.
    pub table_initializers: Vec<NodeId>,
    /// Those that must be initialized or restored.
    pub variables: Vec<NodeId>,
    /// The feeds that nothing reads.
    pub unused_feeds: BTreeSet<Tensor>,
}

impl Needs {
    pub fn of(graph: &Graph, feeds: &[Tensor], fetches: &[Endpoint]) -> Needs {
        let fed: HashSet<Tensor> = feeds.iter().copied().collect();
        let mut read: HashSet<Tensor> = HashSet::default();
        // A feed cuts its data edges, and of a placeholder the control edges too.
        let mut uncut = |edge: Edge| {
            let source = edge.source()?;
            let tensor =
                edge.tensor().or(is_placeholder(graph.op(source)).then_some(source.output(0)));
            let cut = tensor.filter(|tensor| fed.contains(tensor));
            read.extend(cut);
            cut.is_none().then_some(source)
        };
        let mut needed = NodeSet::empty(graph);
        let mut grow = |needed: &mut NodeSet, roots: &mut dyn Iterator<Item = Edge>| {
            let roots: Vec<NodeId> = roots.filter_map(&mut uncut).collect();
            needed.grow(roots, |id| {
                graph.edges(id).iter().filter_map(|&edge| uncut(edge)).collect::<Vec<_>>()
            });
        };
        let run = |id| Edge::new(Some(id), None);
        grow(
            &mut needed,
            &mut fetches.iter().map(|fetch| match *fetch {
                Endpoint::Tensor(tensor) => tensor.into(),
                Endpoint::Target(id) => run(id),
            }),
        );
        let table_initializers = table_initializers(graph, &needed);
        grow(&mut needed, &mut table_initializers.iter().copied().map(run));
        let needed_with =
            |test: fn(&str) -> bool| graph.nodes_with_op(test).filter(|&id| needed.contains(id));
        Needs {
            placeholders: needed_with(|op| is_placeholder(op) && op != "PlaceholderWithDefault")
                .map(|id| id.output(0))
                .collect(),
            variables: needed_with(is_variable).collect(),
            unused_feeds: feeds.iter().copied().filter(|feed| !read.contains(feed)).collect(),
            table_initializers,
        }
    }
}

/// The nodes outside `needed` that fill a table in it, themselves or in a function that they call.
fn table_initializers(graph: &Graph, needed: &NodeSet) -> Vec<NodeId> {
    let is_table = |op: &str| op.contains("HashTable");
    let shared_name = |id| {
        graph.node(id).attr("shared_name").and_then(Attr::bytes).filter(|name| !name.is_empty())
    };
    let tables: Vec<NodeId> =
        graph.nodes_with_op(is_table).filter(|&id| needed.contains(id)).collect();
    let shared: HashSet<&[u8]> = tables.iter().filter_map(|&id| shared_name(id)).collect();
    let twins = graph
        .nodes_with_op(is_table)
        .filter(|&id| shared_name(id).is_some_and(|name| shared.contains(name)));
    let handles = NodeSet::of(graph, tables.iter().copied().chain(twins));

    let library = graph.library();
    // A saver restores a mutable table with the same op that fills a constant one.
    let restoring = graph.downstream(graph.nodes_with_op(|op| op.starts_with("Restore")));
    let fills = |id: NodeId| {
        let fills_directly = |position: usize| {
            let ops = library.functions()[position].nodes().map(|node| node.op());
            ops.clone().any(is_table_initializer)
                && !ops.clone().any(|op| op.starts_with("Restore"))
        };
        is_table_initializer(graph.op(id))
            || library.callees(graph.node(id)).into_iter().any(fills_directly)
    };
    let users = NodeSet::of(
        graph,
        handles.iter().flat_map(|id| graph.consumers(id)).map(|consumer| consumer.node),
    );
    users
        .iter()
        .filter(|&id| !needed.contains(id) && !restoring.contains(id) && fills(id))
        .collect()
}
