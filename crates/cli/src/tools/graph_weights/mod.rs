mod listing;

use anyhow::{Result, bail, ensure};
use graphdef::{Container, Error, ExportError, Format, LeftOut, Weights, WeightsError};
use graphdef_proto::Printable;

use crate::arrays::ArrayDestination;
use crate::input::{Input, ModelOrCheckpoint, Opened};
use crate::tool::warning;
use crate::{Outcome, Tool, strs, wording};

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

    /// Take only the tensors whose name or checkpoint key matches; repeatable
    #[arg(long, value_name = "GLOB")]
    name: Vec<String>,

    /// Take the graph's constants, even if it has variables
    #[arg(long)]
    constants: bool,

    /// Read the data, and add its range, mean, zeros, NaNs and infinities
    #[arg(long)]
    stats: bool,

    /// Print each tensor as a line of JSON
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
        let input = self.input.open_model_or_checkpoint()?;
        let all = match &input {
            ModelOrCheckpoint::Model(opened) => self.of_model(opened)?,
            ModelOrCheckpoint::Checkpoint(_) if self.constants => {
                bail!("{input}: it has no graph, and so no constants")
            }
            ModelOrCheckpoint::Checkpoint(checkpoint) => Weights::in_checkpoint(checkpoint),
        };
        let explain = |error| wording::failure(&input, error);
        let chosen = all.matching(&strs(&self.name)).map_err(explain)?;
        if let Some(format) = format {
            self.export(&input, &chosen, format).map_err(explain)?;
            return Ok(Outcome::Done);
        }
        let statistics = self.stats.then(|| chosen.statistics()).transpose().map_err(explain)?;
        let mut out = self.output.destination.open(&[&input])?;
        let write = if self.json { listing::write_json } else { listing::write_text };
        write(&mut out, chosen.list(), statistics.as_deref())?;
        out.commit().map(|()| Outcome::Done)
    }
}

impl GraphWeights {
    fn of_model<'a>(&self, opened: &'a Opened) -> Result<Weights<'a>> {
        if !self.constants {
            let advice = "name one with --checkpoint";
            match opened.model.weights() {
                Err(Error::Weights(WeightsError::NoCheckpoint { .. })) => ensure!(
                    opened.stored().container() == Container::GraphDef,
                    "{opened}: its variables have no checkpoint; {advice}, or list its constants with --constants"
                ),
                weights => return opened.explain(weights),
            }
            warning(format_args!(
                "{opened}: these are only its constants; its variables need a checkpoint, so {advice}"
            ));
        }
        opened.explain(opened.model.constants())
    }

    fn export(
        &self,
        input: &ModelOrCheckpoint,
        weights: &Weights,
        format: Format,
    ) -> graphdef::Result<()> {
        let saved = weights.save(format, self.output.destination.target());
        if let Ok(left_out) | Err(Error::Export(ExportError::Nothing { left_out })) = &saved {
            for LeftOut { name, obstacle } in left_out {
                warning(format_args!("{input}: '{}' is left out: {obstacle}", Printable(name)));
            }
        }
        saved.map(drop)
    }
}
