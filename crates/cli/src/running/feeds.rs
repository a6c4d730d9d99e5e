//! Where each input's value comes from: `--feed`, the other model's input, or `--random`.

use std::path::Path;

use anyhow::{Context, Result, bail};
use graphdef_analysis::Endpoint;
use graphdef_graph::{Graph, Tensor};
use graphdef_infer::{Inference, infer};
use graphdef_proto::{DataType, Printable, Shape};
use graphdef_run::{InputError, Job, Random, fitted, literal};
use graphdef_tensor::Array;
use graphdef_tensor::files::Format;

use super::{Fed, Port, Subject, failure};
use crate::arrays::value_in_file;
use crate::destination::option_file;
use crate::run::warning;

impl Subject<'_> {
    /// Gives the job a value for every input that it needs, once its ops are known to be there.
    pub(super) fn feed(&self, job: &mut Job, other: Option<&Fed>) -> Result<Fed> {
        let (graph, options) = (job.graph, self.options);
        let inference = infer(graph, &Default::default());
        let mut fed = Fed::new();
        for (port, (_, text)) in self.named.iter().zip(&options.feed) {
            if fed.iter().any(|(earlier, _)| earlier.name == port.name) {
                bail!("--feed gives '{}' two values", Printable(&port.label));
            }
            let tensor = self.tensor(graph, port)?;
            let (dtype, shape) = self.declared(&inference, port, tensor);
            let value = match read(&port.label, text, dtype, &shape)? {
                Some(array) => fitted(array, dtype, &shape),
                None => literal(text, dtype, &shape),
            };
            let value = value.map_err(|error| self.misfit(port, error))?;
            job.feeds.push((tensor, value.clone()));
            fed.push((port.clone(), value));
        }
        let open = self.open_inputs(job)?;
        let mut checked = Job { feeds: job.feeds.clone(), fetches: job.fetches.clone(), ..*job };
        checked.feeds.extend(open.iter().map(|(_, tensor)| (*tensor, Array::scalar(false))));
        checked.check().map_err(|error| failure(self.opened, &checked, error.into()))?;
        for tensor in checked.unused_feeds() {
            let name = Printable(&super::spelled(graph, tensor)).to_string();
            warning(format_args!("{}: nothing that is computed reads '{name}'", self.opened));
        }

        let mut random = Random::new(options.seed.unwrap_or(0));
        for (port, tensor) in &open {
            let (dtype, shape) = self.declared(&inference, port, *tensor);
            let value = match other.map(|all| &all[options.feed.len()..]) {
                Some(others) => {
                    let only = ([others.len(), open.len()] == [1, 1]).then_some(0);
                    let Some(at) = port.counterpart(others.iter().map(|(port, _)| port)).or(only)
                    else {
                        let label = Printable(&port.label);
                        bail!(
                            self.opened.refusal(format_args!(
                                "the other model has no input like '{label}'"
                            ))
                        );
                    };
                    fitted(others[at].1.clone(), dtype, &shape)
                }
                None if options.random || options.seed.is_some() => {
                    random.array(dtype, &shape, job.limits.bytes)
                }
                None => bail!(self.unfed(&inference, &open)),
            };
            let value = value.map_err(|error| self.misfit(port, error))?;
            job.feeds.push((*tensor, value.clone()));
            fed.push((port.clone(), value));
        }
        Ok(fed)
    }

    /// The inputs that the outputs need, and that have neither a feed nor a default.
    fn open_inputs(&self, job: &Job) -> Result<Vec<(Port, Tensor)>> {
        let graph: &Graph = job.graph;
        let keyed =
            self.inputs.iter().map(|port| self.tensor(graph, port)).collect::<Result<Vec<_>>>()?;
        let mut required = keyed.clone();
        required.retain(|tensor| graph.op(tensor.node) != "PlaceholderWithDefault");
        required.sort();
        required.dedup();
        let port = |tensor| match keyed.iter().position(|&keyed| keyed == tensor) {
            Some(position) => self.inputs[position].clone(),
            None => Port::new(graph, None, Endpoint::Tensor(tensor)),
        };
        let mut open =
            Vec::from_iter(job.open_inputs(&required).into_iter().map(|it| (port(it), it)));
        open.sort_by(|a, b| a.0.label.cmp(&b.0.label));
        Ok(open)
    }

    /// An input's type, and its shape by `--shape`, else by the graph, else by the signature.
    fn declared(&self, inference: &Inference, port: &Port, tensor: Tensor) -> (DataType, Shape) {
        let facts = inference.tensor(tensor);
        let mut options = self.named[self.options.feed.len()..].iter().zip(&self.options.shape);
        let given = options.rfind(|(named, _)| named.name == port.name).map(|(_, it)| &it.shape);
        let own = Some(&facts.shape).filter(|shape| shape.rank().is_some());
        let keyed = self.inputs.iter().find(|input| input.name == port.name).map(|it| &it.shape);
        (facts.dtype.base(), given.or(own).or(keyed).cloned().unwrap_or(Shape::UNKNOWN))
    }

    fn misfit(&self, port: &Port, error: InputError) -> anyhow::Error {
        let advice = match error {
            InputError::UnknownShape => format!("; give it with --shape {}=DIMS", port.label),
            InputError::TooLarge(_) => "; raise that with --max-memory".into(),
            _ => String::new(),
        };
        self.opened.refusal(Printable(&format!("cannot feed '{}': {error}{advice}", port.label)))
    }

    fn unfed(&self, inference: &Inference, open: &[(Port, Tensor)]) -> anyhow::Error {
        let mut table = crate::table::Table::default();
        for (port, tensor) in open {
            let (dtype, shape) = self.declared(inference, port, *tensor);
            table.row(&[&port.label, &dtype, &shape]);
        }
        self.opened.refusal(format_args!(
            "these inputs need values; give them with --feed NAME=VALUE, or use --random\n{}",
            table.text("  ").trim_end()
        ))
    }
}

/// The value of `@FILE`. For a string, a file that is not named like an array is the string.
fn read(name: &str, text: &str, dtype: DataType, shape: &Shape) -> Result<Option<Array<'static>>> {
    match text.strip_prefix('@').map(Path::new) {
        Some(path) if dtype == DataType::STRING && Format::of_path(path).is_none() => {
            let bytes = std::fs::read(option_file(path));
            let string = Array::string(bytes.with_context(|| Printable(&text[1..]).to_string())?);
            Ok(string.reshape(&vec![1; shape.rank().unwrap_or(0)]))
        }
        _ => value_in_file(name, text),
    }
}
