mod export;
mod listing;
mod stored;

use anyhow::{Context, Result, bail, ensure};
use glob::Pattern;
use graphdef_graph::{Graph, nearest_names};
use graphdef_io::Container;
use graphdef_ops::is_variable;
use graphdef_proto::Printable;
use graphdef_proto::wording::suggestion;

use self::stored::Stored;
use crate::arrays::ArrayDestination;
use crate::input::{Input, Opened, Weighted};
use crate::run::{refusal, warning};
use crate::{Outcome, Tool};

const AFTER_HELP: &str = "\
Examples:
  graph-weights saved_model_folder
  graph-weights model.ckpt-100 --stats --name 'conv*'
  graph-weights model.ckpt-100 -o weights.npz
  graph-weights frozen.pb --name dense/kernel -o kernel.npy

Exit codes:
  0  done
  1  a name that no tensor has, or a tensor that the format cannot hold
  2  bad usage, unreadable input or a failed write";

/// List or export the tensors of a checkpoint, a SavedModel or a frozen graph
#[derive(clap::Parser, Debug)]
#[command(name = "graph-weights", version, after_help = AFTER_HELP)]
pub struct GraphWeights {
    #[command(flatten)]
    input: Input,

    /// Only the tensors whose name or key matches; repeatable
    #[arg(long, value_name = "GLOB")]
    name: Vec<String>,

    /// The graph's constants, even if it has variables
    #[arg(long)]
    constants: bool,

    /// Read the data, and add its range, mean, zeros, NaNs and infinities
    #[arg(long)]
    stats: bool,

    /// One line of JSON a tensor
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    output: ArrayDestination,
}

impl Tool for GraphWeights {
    fn run(self) -> Result<Outcome> {
        let format = self.output.format();
        ensure!(
            format.is_none() || !(self.json || self.stats),
            "--json and --stats are for the list; leave them out to write arrays"
        );
        let input = self.input.open_weighted()?;
        let all = match &input {
            Weighted::Model(opened) => self.of_model(opened)?,
            Weighted::Checkpoint(_) if self.constants => {
                bail!("{input}: it has no graph, and so no constants")
            }
            Weighted::Checkpoint(checkpoint) => Stored::in_checkpoint(checkpoint, None),
        };
        let chosen =
            self.choose(all).map_err(|problem| refusal(format_args!("{input}: {problem}")))?;
        match format {
            Some(format) => export::write(&chosen, format, &self.name, &input, &self.output)?,
            None => {
                let statistics = self.stats.then(|| stored::statistics(&chosen)).transpose()?;
                let mut out = self.output.destination.open(&[&input])?;
                let write = if self.json { listing::write_json } else { listing::write_text };
                write(&mut out, &chosen, statistics.as_deref())?;
                out.commit()?;
            }
        }
        Ok(Outcome::Done)
    }
}

impl GraphWeights {
    fn of_model<'a>(&self, opened: &'a Opened) -> Result<Vec<Stored<'a>>> {
        let selection = opened.select()?;
        let graph = Graph::new(selection.graph);
        if !self.constants {
            let has_variables = graph.op_names().iter().any(|op| is_variable(op));
            if let Some(checkpoint) =
                opened.model.checkpoint().with_context(|| opened.to_string())?
            {
                let mut all =
                    Stored::in_checkpoint(checkpoint, Some((&graph, selection.meta_graph)));
                // TF2 saves a checkpoint even for a model whose weights are all constants.
                if !has_variables && !all.iter().any(Stored::is_exported) {
                    all.extend(Stored::in_graph(&graph));
                }
                return Ok(all);
            }
            let advice = "name one with --checkpoint";
            if has_variables && opened.model.container() == Container::GraphDef {
                warning(format_args!(
                    "{opened}: these are only its constants; its variables need a checkpoint, so {advice}"
                ));
            } else if has_variables {
                bail!(
                    "{opened}: its variables have no checkpoint; {advice}, or take its --constants"
                );
            }
        }
        opened.require_weights()?;
        Ok(Stored::in_graph(&graph))
    }

    /// A tensor's own name or key finds it even if that has a glob's signs.
    fn choose<'a>(&self, mut all: Vec<Stored<'a>>) -> Result<Vec<Stored<'a>>, String> {
        let globs: Vec<_> = self.name.iter().map(|text| (text, Pattern::new(text).ok())).collect();
        let matches = |(text, glob): &(&String, Option<Pattern>), tensor: &Stored| {
            tensor
                .names()
                .any(|name| name == *text || glob.as_ref().is_some_and(|it| it.matches(name)))
        };
        if let Some((text, _)) = globs.iter().find(|glob| !all.iter().any(|it| matches(glob, it))) {
            let nearest = suggestion(&nearest_names(text, all.iter().map(|it| &it.name[..])));
            return Err(Printable(&format!("no tensor matches '{text}'{nearest}")).to_string());
        }
        all.retain(|tensor| globs.is_empty() || globs.iter().any(|glob| matches(glob, tensor)));
        Ok(all)
    }
}
