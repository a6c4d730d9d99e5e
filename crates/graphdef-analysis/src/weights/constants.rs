//! The constants of a graph, which hold the weights once it is frozen.

use foldhash::HashSet;
use graphdef_graph::{Graph, NodeId, Origins};
use graphdef_ops::{Passing, is_constant, is_table_initializer};
use graphdef_proto::{Attr, DataType, TensorView};

use super::Role;

/// The most elements of a constant that is taken for a setting: paddings for eight axes.
const SETTING_ELEMENTS: u64 = 16;

/// One constant.
#[derive(Clone, Debug)]
pub struct Constant<'a> {
    /// Its node's name, after that of its function and a slash if it is in one.
    pub name: String,
    /// Its value.
    pub tensor: TensorView<'a>,
    /// Whether it is a weight, or a setting such as an axis.
    pub role: Role,
}

/// Whether a constant configures an op, as an axis or a shape does, rather than being learned.
pub fn is_setting(tensor: TensorView) -> bool {
    matches!(tensor.dtype(), DataType::INT32 | DataType::INT64 | DataType::BOOL | DataType::STRING)
        && tensor.element_count().is_some_and(|count| count <= SETTING_ELEMENTS)
}

/// Those of the top level in the order of the file, and then those of each function.
pub fn constants<'a>(graph: &Graph<'a>) -> Vec<Constant<'a>> {
    let mut all = in_scope(graph, "");
    for &function in graph.library().functions() {
        all.extend(in_scope(
            &Graph::of_function(graph, function),
            &format!("{}/", function.name()),
        ));
    }
    all
}

fn in_scope<'a>(graph: &Graph<'a>, scope: &str) -> Vec<Constant<'a>> {
    let mut origins = Origins::new(Passing::Converted);
    let fillers = graph.nodes_with_op(is_table_initializer);
    let contents = fillers.flat_map(|id| graph.data_inputs(id).skip(1)).flatten();
    let of_tables: HashSet<NodeId> =
        contents.map(|tensor| origins.of(graph, tensor).node).collect();
    let constants = graph.nodes_with_op(is_constant).filter_map(|id| {
        let tensor = graph.node(id).attr("value").and_then(Attr::tensor)?;
        let role = match tensor.dtype().width() {
            _ if of_tables.contains(&id) => Role::Table,
            Some(_) if !is_setting(tensor) => Role::Weight,
            _ => Role::Other,
        };
        Some(Constant { name: format!("{scope}{}", graph.name(id)), tensor, role })
    });
    constants.collect()
}
