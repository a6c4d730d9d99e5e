use anyhow::Result;
use graphdef::Edited;

use crate::destination::Destination;
use crate::editing::{save_graph, with_notes};
use crate::freeze_options::FreezeOptions;
use crate::input::Input;
use crate::{Outcome, Tool};

const AFTER_HELP: &str = "\
Examples:
  graph-freeze saved_model/ -o frozen.pb
  graph-freeze model.ckpt-100 --to logits -o frozen.pb
  graph-freeze saved_model/ --signature step --state -o step.pb

Exit codes:
  0  done
  1  an unknown or unusable name, or a variable that cannot become a constant
  2  bad usage, unreadable input or a failed write";

/// Write one self-contained GraphDef, with variables as constants and function calls inlined
#[derive(clap::Parser, Debug)]
#[command(name = "graph-freeze", version, after_help = AFTER_HELP)]
pub struct GraphFreeze {
    #[command(flatten)]
    input: Input,

    #[command(flatten)]
    freezing: FreezeOptions,

    #[command(flatten)]
    destination: Destination,
}

impl Tool for GraphFreeze {
    fn run(self) -> Result<Outcome> {
        let opened = self.input.open()?;
        let frozen = self.freezing.with(|freeze| opened.model.freeze(&freeze))?;
        save_graph(&opened, with_notes(&opened, frozen, Edited::notes)?, &self.destination)
    }
}
