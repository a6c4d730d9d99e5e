use anyhow::Result;
use graphdef::{Cut, Edited};

use crate::destination::Destination;
use crate::editing::{save_graph, with_notes};
use crate::input::Input;
use crate::signature_option::SignatureOption;
use crate::{Outcome, Tool, strs};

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

    /// Make this tensor an input, and drop what computed it; repeatable
    #[arg(long, value_name = "NAME")]
    from: Vec<String>,

    /// Keep this tensor or node and all that it needs; repeatable [default: the signatures' outputs, else the likely ones]
    #[arg(long, value_name = "NAME")]
    to: Vec<String>,

    #[command(flatten)]
    signature: SignatureOption,

    #[command(flatten)]
    destination: Destination,
}

impl Tool for GraphCut {
    fn run(self) -> Result<Outcome> {
        let opened = self.input.open()?;
        let cut = opened.model.cut(&Cut {
            signature: self.signature.key.as_deref(),
            from: &strs(&self.from),
            to: &strs(&self.to),
        });
        save_graph(&opened, with_notes(&opened, cut, Edited::notes)?, &self.destination)
    }
}
