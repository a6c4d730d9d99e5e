//! The graphs in an event of a TensorBoard log.

use super::GraphView;
use crate::wire;

/// The plugins whose summaries hold a `RunMetadata` with the graphs of traced functions.
const TRACE_PLUGINS: [&str; 2] = ["graph_run_metadata", "graph_run_metadata_graph"];

view! {
    /// An `Event`.
    EventView
}

impl<'a> EventView<'a> {
    /// The number of the field `graph_def`.
    pub const GRAPH_DEF: u32 = 4;
    /// The number of the field `meta_graph_def`.
    pub const META_GRAPH_DEF: u32 = 9;

    /// What `tf.summary.trace_export` logs: the graph of each function that ran, before any
    /// optimization. They have not been checked.
    pub fn traced_graphs(self) -> impl Iterator<Item = GraphView<'a>> {
        let part = |message, number| wire::bytes(message, number).unwrap_or_default();
        // Event.summary.value, and its metadata.plugin_data.plugin_name
        let traces = wire::all_bytes(part(self.0, 5), 1)
            .filter(move |value| TRACE_PLUGINS.contains(&wire::string(part(part(value, 9), 1), 1)));
        // tensor.string_val, as RunMetadata.function_graphs.pre_optimization_graph
        let functions = traces.flat_map(move |value| wire::all_bytes(part(part(value, 8), 8), 4));
        functions.map(move |graphs| part(graphs, 2)).filter(|it| !it.is_empty()).map(GraphView::new)
    }
}
