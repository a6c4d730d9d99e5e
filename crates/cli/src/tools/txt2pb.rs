use anyhow::Result;

use crate::conversion::Extent;
use crate::destination::Destination;
use crate::input::Input;
use crate::tool::warning;
use crate::{Outcome, Tool};

const AFTER_HELP: &str = "\
Examples:
  txt2pb model.pbtxt -o model.pb
  txt2pb --graph saved_model.pbtxt -o graph.pb      Only the graph of a SavedModel
  pb2txt model.pb | sed s/NCHW/NHWC/ | txt2pb -o new.pb

Exit codes:
  0  done
  2  bad usage, a fault in the text or a failed write";

/// Turn text or JSON into the binary GraphDef, MetaGraphDef or SavedModel that it describes
#[derive(clap::Parser, Debug)]
#[command(name = "txt2pb", version, after_help = AFTER_HELP)]
pub struct Txt2Pb {
    #[command(flatten)]
    input: Input,

    #[command(flatten)]
    extent: Extent,

    #[command(flatten)]
    destination: Destination,
}

impl Tool for Txt2Pb {
    fn run(self) -> Result<Outcome> {
        let opened = self.input.open()?;
        opened.explain(opened.model.require_weights())?;
        let (container, bytes) = self.extent.of(&opened)?;
        let content = self.extent.content(&opened, container);
        let saved = opened.model.save_message(content, bytes[..].into(), self.destination.target());
        opened.explain(saved)?.into_iter().for_each(warning);
        Ok(Outcome::Done)
    }
}
