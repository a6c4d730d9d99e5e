use anyhow::Result;
use graphdef_edit::{Module, passes};
use graphdef_graph::{InputName, Signature};

use crate::destination::Destination;
use crate::editing::{Gate, edit_and_write};
use crate::input::{Input, Opened};
use crate::signature_option::{Doubt, SignatureOption};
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
    signature: SignatureOption,

    #[command(flatten)]
    destination: Destination,
}

impl Tool for GraphCut {
    fn run(self) -> Result<Outcome> {
        let opened = self.input.open()?;
        let signature = self.signature(&opened)?;
        edit_and_write(&opened, &self.destination, Gate::Check, |module, report| {
            *report = passes::with_weights(module, &opened.model, |module| {
                passes::cut_in(module, signature.as_ref(), &self.from, &self.to)
            })?;
            Ok(())
        })
    }
}

impl GraphCut {
    /// `None` keeps the outputs of all signatures, as a cut does that names no key and no output.
    fn signature(&self, opened: &Opened) -> Result<Option<Signature>> {
        let selection = opened.select()?;
        if selection.meta_graph.is_none() && self.signature.key.is_none() {
            return Ok(None);
        }
        let module = Module::new(selection.graph, selection.meta_graph);
        let names = self.from.iter().chain(&self.to);
        let signature = self.signature.choose_for(opened, &module, Doubt::Ask, names)?;
        let is_node = |name: &String| module.main().find(InputName::parse(name).node()).is_some();
        let is_for_all =
            self.signature.key.is_none() && self.to.is_empty() && self.from.iter().all(is_node);
        Ok(signature.filter(|_| !is_for_all))
    }
}
