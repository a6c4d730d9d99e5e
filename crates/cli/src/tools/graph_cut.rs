use anyhow::Result;
use graphdef_edit::passes;

use crate::destination::Destination;
use crate::editing::{Gate, edit_and_write};
use crate::input::Input;
use crate::{Outcome, Tool};

const AFTER_HELP: &str = "\
Examples:
  graph-cut model.pb -o small.pb                          Only what the likely outputs need
  graph-cut model.pb --to logits -o small.pb
  graph-cut model.pb --from decode:0 --to boxes --to scores -o core.pb

Exit codes:
  0  done
  1  an unknown or unusable name, or a cut that would break the graph
  2  bad usage, unreadable input or a failed write";

/// Keep the part of a graph between some tensors
#[derive(clap::Parser, Debug)]
#[command(name = "graph-cut", version, after_help = AFTER_HELP)]
pub struct GraphCut {
    #[command(flatten)]
    input: Input,

    /// Make this tensor a Placeholder; repeatable
    #[arg(long, value_name = "NAME")]
    from: Vec<String>,

    /// Keep what this tensor or target needs; repeatable [default: the likely outputs]
    #[arg(long, value_name = "NAME")]
    to: Vec<String>,

    #[command(flatten)]
    destination: Destination,
}

impl Tool for GraphCut {
    fn run(self) -> Result<Outcome> {
        edit_and_write(&self.input.open()?, &self.destination, Gate::Check, |module, report| {
            *report = passes::cut(module, &self.from, &self.to)?;
            Ok(())
        })
    }
}
