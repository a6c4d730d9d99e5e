//! Random runnable graphs, and a way to see that an edit keeps what they compute.
//!
//! ```
//! use graphdef_testing::RandomGraph;
//!
//! let graph = RandomGraph::new(7);
//! let feeds = graph.feeds(3, 0);
//! let before = graph.run(&graph.bytes, &feeds, str::to_owned).unwrap();
//! assert_eq!(before.results.len(), graph.outputs.len());
//! ```

#![warn(missing_docs)]

mod builder;
mod calls;
mod conditionals;
mod loops;
mod statements;

use graphdef_eval::{Limits, RunError, Session};
use graphdef_graph::{Graph, InputName, Tensor};
use graphdef_proto::{DataType, GraphView, schema::GRAPH_DEF};
use graphdef_tensor::Array;

use builder::{Builder, Kind, Scope};

/// Values by the name of a node, or of a tensor as `node:port`.
pub type Named = Vec<(String, Array<'static>)>;

/// A graph that runs on any of its [`RandomGraph::feeds`], and always to the same results.
pub struct RandomGraph {
    /// The serialized GraphDef.
    pub bytes: Vec<u8>,
    /// The same graph, to show when a test fails.
    pub text: String,
    /// The scalar placeholders, which decide conditionals and loops. The last has a default.
    pub flags: Vec<(String, DataType)>,
    /// The placeholders of type `float32` and shape `[?,2]`.
    pub data: Vec<String>,
    /// Nodes with one output. The last, `effects`, waits for every write to a variable.
    pub outputs: Vec<String>,
    /// The variables' nodes, with values to start from. The graph has no initializer.
    pub variables: Named,
}

/// What a run gave, and what it left in the variables.
#[derive(Debug, PartialEq, Eq)]
pub struct Outcome {
    /// The value of each fetch.
    pub results: Vec<Array<'static>>,
    /// The value of each variable afterwards.
    pub variables: Vec<Array<'static>>,
}

impl RandomGraph {
    /// The same seed always gives the same graph.
    pub fn new(seed: u64) -> RandomGraph {
        let mut builder = Builder::new(seed);
        let mut scope = Scope::default();
        let inputs = builder.inputs(&mut scope);
        let variables = builder.variables(&mut scope);
        builder.block(&mut scope);
        let outputs = builder.outputs(&mut scope);
        let text = builder.finish();
        let bytes = graphdef_text::parse(text.as_bytes(), &GRAPH_DEF).expect("the text is valid");
        let (data, flags): (Vec<_>, Vec<_>) =
            inputs.into_iter().partition(|input| input.kind == Kind::Rows);
        RandomGraph {
            bytes,
            text,
            flags: flags.into_iter().map(|flag| (flag.node, flag.kind.dtype())).collect(),
            data: data.into_iter().map(|input| input.node).collect(),
            outputs,
            variables: variables
                .into_iter()
                .zip(1..)
                .map(|(name, n)| (name, Array::scalar(n)))
                .collect(),
        }
    }

    /// A value for each of the flags and then each of the data, with `batch` rows.
    pub fn feeds(&self, batch: usize, seed: u64) -> Named {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut feeds = Named::new();
        for (name, dtype) in &self.flags {
            let value = match *dtype {
                DataType::BOOL => Array::scalar(random.bool()),
                DataType::INT32 => Array::scalar(random.i32(-1..4)),
                _ => Array::scalar(random.i32(0..3) as f32 / 2.0),
            };
            feeds.push((name.clone(), value));
        }
        for name in &self.data {
            let values = (0..2 * batch).map(|_| random.f32() * 2.0 - 1.0).collect();
            let rows = Array::vector(values).reshape(&[batch, 2]).expect("a row has two elements");
            feeds.push((name.clone(), rows));
        }
        feeds
    }

    /// Runs this graph, or an edit of it in which `rename` gives the new name of each node.
    pub fn run(
        &self,
        bytes: &[u8],
        feeds: &[(String, Array<'static>)],
        rename: impl Fn(&str) -> String,
    ) -> Result<Outcome, RunError> {
        let renamed = |named: &[(String, Array<'static>)]| -> Named {
            named.iter().map(|(name, value)| (rename(name), value.clone())).collect()
        };
        let fetches: Vec<String> = self.outputs.iter().map(|name| rename(name)).collect();
        run(bytes, &renamed(&self.variables), &renamed(feeds), &fetches)
    }
}

/// Sets the variables and runs once. An edit may drop what is not needed, so a feed that the graph
/// lacks is left out, and a variable that it lacks keeps its value.
///
/// # Panics
/// If the graph lacks a fetch.
pub fn run(
    bytes: &[u8],
    variables: &[(String, Array<'static>)],
    feeds: &[(String, Array<'static>)],
    fetches: &[String],
) -> Result<Outcome, RunError> {
    let graph = Graph::new(GraphView::new(bytes));
    let mut session = Session::new(&graph, Limits::default());
    for (name, value) in variables {
        graph
            .find(name)
            .into_iter()
            .try_for_each(|node| session.set_variable(node, value.clone()))?;
    }
    let feeds = feeds.iter().filter_map(|(name, value)| Some((find(&graph, name)?, value.clone())));
    let fetch = |name: &String| find(&graph, name).unwrap_or_else(|| panic!("'{name}' is gone"));
    let fetches: Vec<Tensor> = fetches.iter().map(fetch).collect();
    let results = session.run(&feeds.collect::<Vec<_>>(), &fetches, &[])?;
    let now = |(name, start): &(String, Array<'static>)| {
        let value = graph.find(name).and_then(|node| session.variable(node));
        value.map_or_else(|| start.clone(), Array::into_owned)
    };
    Ok(Outcome {
        results: results.into_iter().map(Array::into_owned).collect(),
        variables: variables.iter().map(now).collect(),
    })
}

fn find(graph: &Graph, name: &str) -> Option<Tensor> {
    let name = InputName::parse(name);
    Some(graph.find(name.node())?.output(if let InputName::Port(_, port) = name {
        port
    } else {
        0
    }))
}
