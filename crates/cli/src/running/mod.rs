//! What graph-run and `graph-diff --run` share: their options, and a model that is ready to run.

mod feeds;
mod wording;

use anyhow::Result;
use graphdef_analysis::Endpoint;
use graphdef_edit::{Module, passes};
use graphdef_eval::Limits;
use graphdef_graph::{CallSite, Graph, InputName, Interface, SignatureTensor, Tensor};
use graphdef_io::Selection;
use graphdef_proto::{GraphView, Printable, Shape};
use graphdef_run::Job;
use graphdef_tensor::Array;

pub(crate) use wording::failure;

use crate::editing;
use crate::input::Opened;
use crate::shape_option::NamedShape;
use crate::signature_option::{Doubt, SignatureOption};

#[derive(clap::Args, Debug)]
#[group(id = "running", multiple = true)]
#[group(args = ["feed", "fetch", "random", "seed", "shape", "max_memory", "max_iterations", "key"])]
pub(crate) struct RunOptions {
    /// Give a tensor a value: 0.5, 1,2,3, [[1,2],[3,4]] or @file.npy; repeatable
    #[arg(long, value_name = "NAME=VALUE", value_parser = named_value)]
    feed: Vec<(String, String)>,

    /// Compute this tensor; repeatable [default: the outputs]
    #[arg(long, value_name = "NAME")]
    pub fetch: Vec<String>,

    /// Give random values to the inputs that are not fed
    #[arg(long)]
    pub random: bool,

    /// The seed of the random values; it implies --random [default: 0]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,

    /// The shape of an input's random or written-out value; repeatable
    #[arg(long, value_name = "NAME=DIMS")]
    shape: Vec<NamedShape>,

    /// Refuse a run whose tensors would take more memory than this [default: 4096]
    #[arg(long, value_name = "MIB")]
    max_memory: Option<usize>,

    /// Refuse a run with more loop iterations and calls than this [default: 1000000]
    #[arg(long, value_name = "N")]
    max_iterations: Option<u64>,

    #[command(flatten)]
    signature: SignatureOption,
}

fn named_value(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("write NAME=VALUE, as in x=@x.npy")?;
    Ok((name.into(), value.into()))
}

impl RunOptions {
    pub fn limits(&self) -> Limits {
        let default = Limits::default();
        Limits {
            bytes: self.max_memory.unwrap_or(4096).saturating_mul(1 << 20),
            iterations: self.max_iterations.unwrap_or(default.iterations),
            ..default
        }
    }
}

/// An input or an output.
#[derive(Clone)]
pub(crate) struct Port {
    /// Its key, or its name as the user spelled it.
    pub label: String,
    /// Its name in the graph that is run, with a port or, for a target, a `^`.
    name: String,
    /// What the signature says.
    shape: Shape,
}

impl Port {
    fn new(graph: &Graph, label: Option<&str>, end: Endpoint) -> Port {
        let name = match end {
            Endpoint::Tensor(tensor) => InputName::Port(graph.name(tensor.node), tensor.port),
            Endpoint::Target(node) => InputName::Control(graph.name(node)),
        };
        let label = match (label, end) {
            (Some(label), _) => label.to_owned(),
            (None, Endpoint::Tensor(tensor)) => spelled(graph, tensor),
            (None, Endpoint::Target(_)) => name.to_string(),
        };
        Port { label, name: name.to_string(), shape: Shape::UNKNOWN }
    }

    /// The one of `others` that stands for this one in another model.
    pub fn counterpart<'p>(&self, others: impl Iterator<Item = &'p Port> + Clone) -> Option<usize> {
        let by = |field: fn(&Port) -> &str| others.clone().position(|it| field(it) == field(self));
        by(|port| &port.label).or_else(|| by(|port| &port.name))
    }

    pub fn is_tensor(&self) -> bool {
        !self.name.starts_with('^')
    }
}

/// The shortest name that stands for a tensor.
fn spelled(graph: &Graph, tensor: Tensor) -> String {
    match (graph.name(tensor.node), graph.output_count(tensor.node)) {
        (node, Some(1)) => node.to_owned(),
        (node, _) => InputName::Port(node, tensor.port).to_string(),
    }
}

/// A model with its calls opened, so that every tensor has its author's name.
pub(crate) struct Subject<'a> {
    pub opened: &'a Opened,
    options: &'a RunOptions,
    selection: Selection<'a>,
    /// `None` if there was no call to open.
    rewritten: Option<Vec<u8>>,
    /// Those of the signature.
    inputs: Vec<Port>,
    /// What each `--feed` names, and then each `--shape`.
    named: Vec<Port>,
    pub outputs: Vec<Port>,
}

/// The values that a run starts from.
pub(crate) type Fed = Vec<(Port, Array<'static>)>;

impl<'a> Subject<'a> {
    pub fn new(opened: &'a Opened, options: &'a RunOptions) -> Result<Self> {
        opened.require_weights()?;
        let selection = opened.select()?;
        let mut module = Module::new(selection.graph, selection.meta_graph);
        let fed = options.feed.iter().map(|(name, _)| name);
        let named = Vec::from_iter(fed.chain(options.shape.iter().map(|it| &it.name)).cloned());
        let chosen = match &options.fetch[..] {
            [] => options.signature.choose(opened, &module, Doubt::TakeFirst),
            fetches => options.signature.choose_for(
                opened,
                &module,
                Doubt::TakeFirst,
                named.iter().chain(fetches),
            ),
        }?;
        let refused = |error| editing::refusal(opened, &error, &[]);
        let (named_tensors, mut fetched) =
            passes::resolve_names(&mut module, chosen.as_ref(), &named, &options.fetch)
                .map_err(refused)?;
        let stored = module.main().stored();
        let has_calls = stored
            .calling_nodes()
            .any(|id| matches!(stored.call_site(id), Some(CallSite::Direct(_))));
        if chosen.is_none() && fetched.is_empty() {
            fetched.extend(Interface::of(stored, None).outputs.into_iter().map(Endpoint::Tensor));
        }
        let keyed = |entries: &[SignatureTensor]| -> Result<Vec<Port>> {
            let ports = entries.iter().map(|entry| {
                let absent = || {
                    opened.refusal(Printable(&format!(
                        "the key '{}' names '{}', which the graph lacks",
                        entry.key, entry.name
                    )))
                };
                let tensor = entry.tensor.ok_or_else(absent)?;
                let is_target = stored.output_count(tensor.node) == Some(0);
                let end = if is_target {
                    Endpoint::Target(tensor.node)
                } else {
                    Endpoint::Tensor(tensor)
                };
                Ok(Port { shape: entry.shape.clone(), ..Port::new(stored, Some(&entry.key), end) })
            });
            ports.collect()
        };
        let (inputs, mut outputs) = match &chosen {
            Some(signature) if fetched.is_empty() => {
                (keyed(&signature.inputs)?, keyed(&signature.outputs)?)
            }
            Some(signature) => (keyed(&signature.inputs)?, Vec::new()),
            None => Default::default(),
        };
        if has_calls {
            passes::open_calls(&mut module, chosen.as_ref()).map_err(refused)?;
        }
        let outline = module.outline();
        let graph = outline.graph();
        let label = |position| options.fetch.get(position).map(String::as_str);
        outputs.extend(
            fetched.into_iter().enumerate().map(|(at, end)| Port::new(&graph, label(at), end)),
        );
        if outputs.is_empty() {
            return Err(opened.refusal("no tensor looks like an output; name one with --fetch"));
        }
        let named = named
            .iter()
            .zip(named_tensors)
            .map(|(label, tensor)| Port::new(&graph, Some(label), Endpoint::Tensor(tensor)));
        let rewritten = has_calls.then(|| module.write_unchecked().to_vec());
        Ok(Subject {
            opened,
            options,
            selection,
            rewritten,
            inputs,
            named: named.collect(),
            outputs,
        })
    }

    /// The graph to run.
    pub fn graph(&self) -> Graph<'_> {
        Graph::new(self.rewritten.as_deref().map_or(self.selection.graph, GraphView::new))
    }

    fn end(&self, graph: &Graph, port: &Port) -> Result<Endpoint> {
        let end = graphdef_analysis::resolve(graph, &port.name);
        end.map_err(|error| self.opened.refusal(Printable(&error.to_string())))
    }

    fn tensor(&self, graph: &Graph, port: &Port) -> Result<Tensor> {
        let tensor = graphdef_analysis::resolve_tensor(graph, &port.name);
        tensor.map_err(|error| self.opened.refusal(Printable(&error.to_string())))
    }

    /// The run of the outputs. Inputs that have a counterpart in `other` get its value.
    pub fn job<'j, 'g>(
        &'g self,
        graph: &'j Graph<'g>,
        other: Option<&Fed>,
    ) -> Result<(Job<'j, 'g>, Fed)> {
        let fetches =
            self.outputs.iter().map(|port| self.end(graph, port)).collect::<Result<_>>()?;
        let limits = self.options.limits();
        let mut job =
            Job { fetches, limits, ..Job::new(&self.opened.model, self.selection, graph) };
        let fed = self.feed(&mut job, other)?;
        Ok((job, fed))
    }
}
