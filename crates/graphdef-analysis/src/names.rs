//! From a name that a user gives to a tensor or a target.

use graphdef_graph::{Graph, InputName, NodeId, Tensor};
use graphdef_proto::wording::suggestion;

/// What a name stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Endpoint {
    /// A tensor whose value is wanted.
    Tensor(Tensor),
    /// A node without outputs, which is run for its effect.
    Target(NodeId),
}

impl Endpoint {
    /// The node that must run for it.
    pub fn node(self) -> NodeId {
        match self {
            Endpoint::Tensor(tensor) => tensor.node,
            Endpoint::Target(node) => node,
        }
    }
}

/// Why a name stands for no tensor. The messages quote the graph's names as they are.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[expect(missing_docs, reason = "each message says what its variant and fields mean")]
pub enum NameError {
    #[error("no node is named '{name}'{}", suggestion(.nearest))]
    UnknownNode { name: String, nearest: Vec<String> },

    #[error("'{node}' is inside the function '{function}', where no name reaches it{}", offer(.instead))]
    InFunction { node: String, function: String, instead: Vec<String> },

    /// `key` and `node` are the spellings that leave no doubt.
    #[error(
        "'{name}' is both a key of the signature and another node; write '{key}' for the key's tensor, or '{node}' for the node"
    )]
    Ambiguous { name: String, key: String, node: String },

    #[error("the signature's key '{key}' stands for '{tensor}', which is not in the graph")]
    BrokenKey { key: String, tensor: String },

    #[error("'{node}' has several outputs; choose from {}", ports(.node, *.count))]
    SeveralOutputs { node: String, count: usize },

    #[error("'{node}' has no output {port}, only {}", ports(.node, *.count))]
    NoSuchPort { node: String, port: u32, count: usize },

    #[error("'{node}' has no outputs; it can only be run, as a target, by its bare name")]
    NoOutputs { node: String },
}

fn ports(node: &str, count: usize) -> String {
    const LISTED: usize = 8;
    let name = |port: usize| InputName::Port(node, port as u32).to_string();
    if count > LISTED {
        return format!("{} to {}", name(0), name(count - 1));
    }
    (0..count).map(name).collect::<Vec<_>>().join(", ")
}

/// Whether the node has this output, or may have it because its op is unknown.
pub fn may_exist(graph: &Graph, tensor: Tensor) -> bool {
    graph.output_count(tensor.node).is_none_or(|count| (tensor.port as usize) < count)
}

/// Resolves `node:1`, or a bare `node`: its only output, or a target if it has none. `^node` is
/// always a target. A node of an unknown op has the outputs that the graph reads, or one.
pub fn resolve(graph: &Graph, name: &str) -> Result<Endpoint, NameError> {
    let parsed = InputName::parse(name);
    let Some(id) = graph.find(parsed.node()) else {
        return Err(unknown(graph, parsed.node()));
    };
    let node = parsed.node().to_owned();
    let count = graph.output_count(id).unwrap_or_else(|| {
        let read =
            graph.consumers(id).iter().filter_map(|&consumer| graph.edge_of(consumer).tensor());
        read.map(|tensor| tensor.port as usize + 1).max().unwrap_or(1)
    });
    match (parsed, count) {
        (InputName::Port(_, port), _) if may_exist(graph, id.output(port)) => {
            Ok(Endpoint::Tensor(id.output(port)))
        }
        (InputName::Port(..), 0) => Err(NameError::NoOutputs { node }),
        (InputName::Port(_, port), _) => Err(NameError::NoSuchPort { node, port, count }),
        (InputName::Control(_), _) | (_, 0) => Ok(Endpoint::Target(id)),
        (_, 1) => Ok(Endpoint::Tensor(id.output(0))),
        _ => Err(NameError::SeveralOutputs { node, count }),
    }
}

fn unknown(graph: &Graph, name: &str) -> NameError {
    let library = graph.library();
    let Some(position) = graph.function_holding(name).filter(|_| graph.function().is_none()) else {
        let nearest = graph.nearest_names(name).into_iter().map(str::to_owned).collect();
        return NameError::UnknownNode { name: name.to_owned(), nearest };
    };
    let caller = graph.first_caller(position);
    NameError::InFunction {
        node: name.to_owned(),
        function: library.functions()[position].name().to_owned(),
        instead: Vec::from_iter(caller.map(|id| format!("an output of '{}'", graph.name(id)))),
    }
}

/// [`resolve`], where a target will not do.
pub fn resolve_tensor(graph: &Graph, name: &str) -> Result<Tensor, NameError> {
    match resolve(graph, name)? {
        Endpoint::Tensor(tensor) => Ok(tensor),
        Endpoint::Target(id) if graph.output_count(id) == Some(0) => {
            Err(NameError::NoOutputs { node: graph.name(id).to_owned() })
        }
        Endpoint::Target(id) => Err(NameError::UnknownNode {
            name: name.to_owned(),
            nearest: vec![graph.name(id).to_owned()],
        }),
    }
}

pub(crate) fn offer(instead: &[String]) -> String {
    if instead.is_empty() {
        String::new()
    } else {
        format!("; use {} instead", instead.join(" or "))
    }
}
