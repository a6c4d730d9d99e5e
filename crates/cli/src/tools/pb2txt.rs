use anyhow::{Result, ensure};
use graphdef_io::Content;
use graphdef_text::{JsonLosses, PrintOptions};

use crate::conversion::Extent;
use crate::destination::Destination;
use crate::input::Input;
use crate::tool::warning;
use crate::{Outcome, Tool, progress};

const AFTER_HELP: &str = "\
Examples:
  pb2txt model.pb | less                            The text that tf.io.write_graph writes
  pb2txt saved_model/ -o saved_model.pbtxt          A whole SavedModel
  pb2txt --brief model.pb                           For reading: no walls of weights
  pb2txt --json model.pb | jq -r '.node[].op'       For scripts

Exit codes:
  0  done
  2  bad usage, unreadable input or a failed write";

/// Print a GraphDef, MetaGraphDef or SavedModel as text or JSON
#[derive(clap::Parser, Debug)]
#[command(name = "pb2txt", version, after_help = AFTER_HELP)]
pub struct Pb2Txt {
    #[command(flatten)]
    input: Input,

    #[command(flatten)]
    extent: Extent,

    /// Keep map entries in the file's order, so that txt2pb gives back the same bytes
    #[arg(long)]
    keep_order: bool,

    /// Show small constants as numbers and large ones as a hash; txt2pb refuses the result
    #[arg(long, conflicts_with = "json")]
    brief: bool,

    /// Print protobuf's JSON mapping
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    destination: Destination,
}

impl Tool for Pb2Txt {
    fn run(self) -> Result<Outcome> {
        let opened = self.input.open()?;
        let (container, bytes) = self.extent.of(&opened)?;
        let content =
            if self.brief { Content::Other } else { self.extent.content(&opened, container) };
        let mut out = self.destination.open_for(content, &[&opened])?;
        let options = PrintOptions {
            keep_order: self.keep_order,
            brief: self.brief,
            for_terminal: out.is_terminal(),
        };
        progress::stage("printing", bytes.len() as u64);
        let advance = |bytes| progress::advance(bytes as u64);
        if self.json {
            let losses =
                graphdef_text::print_json(&bytes, container.schema(), options, &mut out, &advance)?;
            if losses != JsonLosses::default() {
                ensure!(
                    !out.replaces_input(),
                    "{opened}: will not replace this file with JSON that leaves out {losses}; choose another name"
                );
                warning(format_args!(
                    "{opened}: the JSON leaves out {losses}; the text format keeps all"
                ));
            }
        } else {
            graphdef_text::print(&bytes, container.schema(), options, &mut out, &advance)?;
        }
        out.commit()?;
        Ok(Outcome::Done)
    }
}
