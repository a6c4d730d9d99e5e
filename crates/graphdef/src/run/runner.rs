//! A model that is ready to run.

use std::collections::BTreeSet;
use std::ops::ControlFlow;

use graphdef_analysis::{Endpoint, resolve, resolve_tensor};
use graphdef_edit::passes;
use graphdef_eval::{self as eval, KernelError};
use graphdef_graph::{CallSite, Graph, InputName, Interface, Tensor};
use graphdef_io::Selection;
use graphdef_ops::{is_constant, passing};
use graphdef_proto::GraphView;
use graphdef_run::{Job, JobError};

use super::{Flaw, Results, Run, RunError};
use crate::interface::tensor_of;
use crate::signature::{owned, signature_for_job};
use crate::{Array, EditError, Error, Model, Result, Shape, SignatureTensor};

/// A model with the names of a run resolved, and its function calls inlined so that every tensor
/// has its author's name. Its results may borrow from the model, which those of [`Model::run`] do not.
#[must_use = "nothing is computed until you call `run`"]
pub struct Runner<'r> {
    model: &'r Model,
    pub(super) options: Run<'r>,
    selection: Selection<'r>,
    /// The GraphDef with its calls inlined. `None` if it has no calls.
    inlined: Option<Vec<u8>>,
    pub(super) signature_inputs: Vec<Named>,
    /// What each feed names.
    pub(super) fed: Vec<Named>,
    /// What each shape names.
    pub(super) shaped: Vec<Named>,
    outputs: Vec<Named>,
    pub(super) on_unused_feed: Box<dyn Fn(&str) + 'r>,
}

/// An input or an output of a run.
#[derive(Clone)]
pub(super) struct Named {
    /// Its key, or its name as the user spelled it.
    pub label: String,
    /// Its name in the graph that is run, with a port or, for a node that is only run, a `^`.
    pub name: String,
    /// What the signature says.
    pub shape: Shape,
    pub is_key: bool,
}

impl Named {
    pub fn new(graph: &Graph, label: Option<&str>, endpoint: Endpoint) -> Named {
        let name = match endpoint {
            Endpoint::Tensor(tensor) => InputName::Port(graph.name(tensor.node), tensor.port),
            Endpoint::Target(node) => InputName::Control(graph.name(node)),
        };
        let label = match (label, endpoint) {
            (Some(label), _) => label.to_owned(),
            (None, Endpoint::Tensor(tensor)) => shortest_name(graph, tensor),
            (None, Endpoint::Target(_)) => name.to_string(),
        };
        Named { label, name: name.to_string(), shape: Shape::UNKNOWN, is_key: false }
    }

    fn of_keys(graph: &Graph, entries: &[SignatureTensor]) -> Result<Vec<Named>> {
        let of_key = |entry: &SignatureTensor| {
            let tensor = tensor_of(entry)?;
            let endpoint = match graph.output_count(tensor.node) {
                Some(0) => Endpoint::Target(tensor.node),
                _ => Endpoint::Tensor(tensor),
            };
            Ok(Named {
                shape: entry.shape.clone(),
                is_key: true,
                ..Named::new(graph, Some(&entry.key), endpoint)
            })
        };
        entries.iter().map(of_key).collect()
    }

    pub fn tensor_in(&self, graph: &Graph) -> Result<Tensor> {
        Ok(resolve_tensor(graph, &self.name).map_err(EditError::from)?)
    }
}

pub(super) fn shortest_name(graph: &Graph, tensor: Tensor) -> String {
    match (graph.name(tensor.node), graph.output_count(tensor.node)) {
        (node, Some(1)) => node.to_owned(),
        (node, _) => InputName::Port(node, tensor.port).to_string(),
    }
}

impl Model {
    /// Resolves the names of a run. Nothing is read or computed yet.
    pub fn runner<'r>(&'r self, options: &Run<'r>) -> Result<Runner<'r>> {
        let mut module = self.module()?;
        let fed = options.feeds.iter().map(|&(name, _)| name);
        let names = Vec::from_iter(fed.chain(options.shapes.iter().map(|&(name, _)| name)));
        let signature = signature_for_job(&module, options.signature, &names, options.fetches)?;
        let signature = signature.as_ref();
        let (tensors, mut fetches) =
            passes::resolve_names(&mut module, signature, &owned(&names), &owned(options.fetches))?;

        let stored = module.main().stored();
        let (mut signature_inputs, mut outputs) = (Vec::new(), Vec::new());
        if let Some(signature) = signature {
            signature_inputs = Named::of_keys(stored, &signature.inputs)?;
            if fetches.is_empty() {
                outputs = Named::of_keys(stored, &signature.outputs)?;
            }
        } else if fetches.is_empty() {
            fetches.extend(
                Interface::of(stored, module.meta_graph())
                    .outputs
                    .into_iter()
                    .map(Endpoint::Tensor),
            );
        }
        let is_call = |id| matches!(stored.call_site(id), Some(CallSite::Direct(_)));
        let has_calls = stored.calling_nodes().any(is_call);
        if has_calls {
            passes::open_calls(&mut module, signature)?;
        }

        let outline = module.outline();
        let graph = outline.graph();
        for (position, fetch) in fetches.into_iter().enumerate() {
            outputs.push(Named::new(&graph, options.fetches.get(position).copied(), fetch));
        }
        if outputs.is_empty() {
            return Err(RunError::NoOutputs.into());
        }
        let named = |(&name, tensor)| Named::new(&graph, Some(name), Endpoint::Tensor(tensor));
        let mut fed = Vec::from_iter(names.iter().zip(tensors).map(named));
        Ok(Runner {
            model: self,
            options: *options,
            selection: self.select()?,
            inlined: has_calls.then(|| module.write_unchecked().to_vec()),
            signature_inputs,
            shaped: fed.split_off(options.feeds.len()),
            fed,
            outputs,
            on_unused_feed: Box::new(|_| {}),
        })
    }
}

impl<'r> Runner<'r> {
    /// Before a run, `tell` gets the name of each feed that makes no difference.
    pub fn on_unused_feed(self, tell: impl Fn(&str) + 'r) -> Self {
        Runner { on_unused_feed: Box::new(tell), ..self }
    }

    /// The keys or names of the results, in their order.
    pub fn result_names(&self) -> impl Iterator<Item = &str> {
        self.results().map(|output| output.label.as_str())
    }

    /// Computes the results.
    pub fn run(&self) -> Result<Results<'_>> {
        let graph = self.graph();
        let mut job = self.job(&graph)?;
        let fed = self.feed(&mut job, None)?;
        let values = if self.options.check_numerics {
            if let Some((input, flaw)) =
                fed.iter().find_map(|(it, value)| Some((it, Flaw::of(value)?)))
            {
                return Err(RunError::FlawedInput { input: input.label.clone(), flaw }.into());
            }
            run_to_first_flaw(&job)?
        } else {
            job.run().map_err(|error| failure(&job, error))?
        };
        let list = self.result_names().map(str::to_owned).zip(values).collect();
        Ok(Results { list, reads: self.model.reads.clone() })
    }

    /// The outputs that are tensors.
    pub(super) fn results(&self) -> impl Iterator<Item = &Named> {
        self.outputs.iter().filter(|output| !output.name.starts_with('^'))
    }

    pub(super) fn graph(&self) -> Graph<'_> {
        Graph::new(self.inlined.as_deref().map_or(self.selection.graph, GraphView::new))
    }

    /// The run of the outputs, without its feeds.
    pub(super) fn job<'j, 'g>(&'g self, graph: &'j Graph<'g>) -> Result<Job<'j, 'g>> {
        let fetches = self.outputs.iter().map(|output| resolve(graph, &output.name));
        let fetches = fetches.collect::<Result<_, _>>().map_err(EditError::from)?;
        let job = Job::new(self.model.stored(), self.selection, graph);
        Ok(Job { fetches, limits: self.options.limits, ..job })
    }
}

/// A constant that is one infinity is a bound or a mask, and no fault until it gets into a result.
fn run_to_first_flaw<'g>(job: &Job<'_, 'g>) -> Result<Vec<Array<'g>>> {
    let mut found = None;
    let results = job.run_watched(&mut |graph, tensor, array| {
        let op = graph.op(tensor.node);
        let is_bound = array.len() == 1 && (is_constant(op) || passing(op).is_some());
        found = Flaw::of(array).filter(|&flaw| !(is_bound && flaw == Flaw::Infinity));
        if found.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    });
    results.map_err(|error| match (error, found) {
        (JobError::Run(eval::RunError::Stopped(node)), Some(flaw)) => {
            RunError::FlawedResult { node, flaw }.into()
        }
        (error, _) => failure(job, error),
    })
}

/// Adds to an error what only the job knows.
pub(super) fn failure(job: &Job, error: JobError) -> Error {
    let names = |tensors: BTreeSet<Tensor>| {
        tensors.into_iter().map(|tensor| shortest_name(job.graph, tensor)).collect()
    };
    Error::Run(match error {
        JobError::Run(eval::RunError::MissingOps(nodes)) => {
            let detour = job.detour(&nodes);
            let (feeds_after, fetches_before) = (names(detour.feeds), names(detour.fetches));
            RunError::MissingOps { nodes, feeds_after, fetches_before }
        }
        JobError::Run(eval::RunError::Failed(node, KernelError::TooLarge { .. })) => {
            RunError::OutOfMemory { node, limit: job.limits.bytes }
        }
        other => RunError::Failed(other),
    })
}
