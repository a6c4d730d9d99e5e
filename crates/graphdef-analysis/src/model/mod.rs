//! What one inference needs: its nodes, parameters, cost and layers.
//!
//! Calls should be open, as `graphdef_edit::passes::open_calls` leaves them. One that is not counts
//! as a single layer.
//!
//! ```
//! use graphdef_analysis::model::{Profile, Subject};
//! use graphdef_graph::{Graph, Interface};
//! use graphdef_infer::infer;
//! use graphdef_io::Model;
//!
//! let model = Model::open("../../tests/fixtures/linear")?;
//! let graph = Graph::new(model.select(None)?.graph);
//! let subject = Subject::likely(&graph, &Interface::of(&graph, None));
//! let profile = Profile::of(&graph, &subject, &infer(&graph, &Default::default()), &[]);
//! // One row times a matrix of 2 by 3.
//! assert_eq!((profile.parameters, profile.work.flops), (6, 12));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod features;
mod folding;
mod grouping;
mod layers;
mod parameters;
mod subject;
mod trips;
mod work;

use std::collections::BTreeMap;

use graphdef_graph::{Graph, NodeId, NodeSet, Tensor};
use graphdef_infer::{Inference, infer_part};
use graphdef_ops::reads_only_shapes;
use graphdef_proto::{Attr, Dim, Shape};

pub use features::{Feature, FeatureKind, feature_in, features};
pub use folding::{fold_layers, shared_scope};
pub use layers::Layer;
pub use parameters::own_parameters;
pub use subject::{End, Subject};
pub use trips::trip_count;
pub use work::Work;

use grouping::Grouping;
use parameters::Holdings;
use work::Meter;

/// The size and the cost of a [`Subject`].
#[derive(Debug)]
pub struct Profile<'a> {
    /// With those in the functions of its loops and conditionals, each function once.
    pub nodes: usize,
    /// Of the same nodes.
    pub ops: BTreeMap<&'a str, usize>,
    /// The elements of the variables and weight constants that it reads, each once.
    pub parameters: u128,
    /// Those of the parameters that are in top-level variables.
    pub variable_parameters: u128,
    /// Of one run.
    pub work: Work,
    /// Whether the cost takes an input's unknown first dimension to be 1.
    pub assumes_batch: bool,
    /// In running order.
    pub layers: Vec<Layer<'a>>,
}

impl<'a> Profile<'a> {
    /// `inference` is that of `graph` under `input_shapes`. No weights are read.
    pub fn of(
        graph: &Graph<'a>,
        subject: &Subject,
        inference: &Inference,
        input_shapes: &[(Tensor, Shape)],
    ) -> Self {
        Self::new(graph, subject, inference, input_shapes, true)
    }

    /// [`Profile::of`], with the choice to leave out the layers, which take the most time.
    pub fn new(
        graph: &Graph<'a>,
        subject: &Subject,
        inference: &Inference,
        input_shapes: &[(Tensor, Shape)],
        has_layers: bool,
    ) -> Self {
        let group = || {
            let holdings = Holdings::of(graph, subject);
            (has_layers.then(|| Grouping::of(graph, subject, &holdings.parameters)), holdings)
        };
        let measure = || {
            let single = one_example(graph, subject, inference, input_shapes);
            let running = subject.nodes.iter().filter(|&id| !subject.is_fed(id));
            (
                Meter::new(graph).of_nodes(graph, single.as_ref().unwrap_or(inference), running),
                single,
            )
        };
        let ((works, single), (grouping, holdings)) = graph.join(measure, group);
        let costed = single.as_ref().unwrap_or(inference);
        let layers = grouping.map_or_else(Vec::new, |grouping| {
            layers::of(graph, subject, grouping, (inference, costed), &holdings, &works)
        });
        Profile {
            nodes: holdings.ops.values().sum(),
            parameters: holdings.parameters.iter().fold(0, |sum, it| it.1.saturating_add(sum)),
            variable_parameters: holdings.in_variables,
            ops: holdings.ops,
            work: works.iter().fold(Work::default(), |sum, it| sum + it.1),
            assumes_batch: single.is_some(),
            layers,
        }
    }
}

/// Inference with 1 for each input's unknown batch size. `None` if there is no such size, or the
/// model cannot take it.
fn one_example(
    graph: &Graph,
    subject: &Subject,
    inference: &Inference,
    input_shapes: &[(Tensor, Shape)],
) -> Option<Inference> {
    let mut shapes = single_shapes(graph, subject, inference);
    if shapes.is_empty() {
        return None;
    }
    let others = input_shapes.iter().filter(|given| shapes.iter().all(|it| it.0 != given.0));
    shapes.extend(Vec::from_iter(others.cloned()));
    let single = infer_part(graph, &subject.nodes, &shapes);
    let is_new = |(id, _)| subject.nodes.contains(id) && inference.conflict(id).is_none();
    let fits = !single.conflicts().any(is_new);
    fits.then_some(single)
}

/// The inputs with 1 for an unknown first dimension. An input of unknown rank has that done to the
/// first tensors after it whose other sizes show, as in `reshape(x, [-1, 28, 28, 1])` or `x @ w`.
fn single_shapes(graph: &Graph, subject: &Subject, inference: &Inference) -> Vec<(Tensor, Shape)> {
    let dims = |tensor: Tensor| inference.tensor(tensor).shape.dims();
    let single = |tensor: Tensor| {
        let (batch, rest) = dims(tensor)?.split_first()?;
        let dims = [Dim::new(1)].into_iter().chain(rest.iter().copied());
        batch.size().is_none().then(|| (tensor, Shape::from_iter(dims)))
    };
    let row_of_product = |id: NodeId| {
        let flag = |name| graph.node(id).attr(name).and_then(Attr::bool) == Some(true);
        let is_plain = graph.op(id) == "MatMul" && !flag("transpose_a");
        let row = graph.data_input(id, 0).filter(|&it| is_plain && dims(it).is_none())?;
        let width = dims(graph.data_input(id, 1)?)?.get(usize::from(flag("transpose_b")))?;
        Some((row, Shape::from_iter([Dim::new(1), *width])))
    };
    let inputs = subject.inputs.iter().map(|input| input.tensor);
    let mut shapes = BTreeMap::from_iter(inputs.clone().filter_map(single));
    let open = inputs.filter(|&input| dims(input).is_none());
    NodeSet::empty(graph).grow(open.map(|input| input.node), |id| {
        if !subject.is_fed(id) && !reads_only_shapes(graph.op(id)) {
            let found = row_of_product(id).into_iter().chain(graph.outputs(id).filter_map(single));
            shapes.extend(found.filter(|(_, shape)| shape.element_count().is_some()));
        }
        let is_open = graph.outputs(id).any(|output| dims(output).is_none());
        let users = graph.consumers(id).iter().map(|consumer| consumer.node);
        users.filter(move |&user| is_open && subject.nodes.contains(user))
    });
    shapes.into_iter().collect()
}
