use std::convert::Infallible;
use std::path::PathBuf;

use anyhow::Result;
use graphdef::{Keyed, Serve};

use crate::editing::save_saved_model;
use crate::input::Input;
use crate::{Outcome, Tool, strs};

const AFTER_HELP: &str = "\
Examples:
  graph2savedmodel frozen.pb -o serving/1
  graph2savedmodel frozen.pb --input image=input:0 --output scores=softmax:0 -o serving/1

Exit codes:
  0  done
  1  an unknown or unusable name, or a graph that is not frozen
  2  bad usage, unreadable input or a failed write";

/// Wrap a frozen graph in a SavedModel, for serving
#[derive(clap::Parser, Debug)]
#[command(name = "graph2savedmodel", version, after_help = AFTER_HELP)]
pub struct Graph2SavedModel {
    #[command(flatten)]
    model: Input,

    /// An input of the signature; repeatable [default: the placeholders that the outputs need]
    #[arg(long, value_name = "[KEY=]TENSOR", value_parser = keyed)]
    input: Vec<Keyed>,

    /// An output of the signature; repeatable [default: the likely outputs]
    #[arg(long, value_name = "[KEY=]TENSOR", value_parser = keyed)]
    output: Vec<Keyed>,

    /// The name of the signature
    #[arg(long, value_name = "KEY", default_value = "serving_default")]
    signature: String,

    /// The tags that a loader asks for
    #[arg(long, value_name = "A,B", value_delimiter = ',', default_value = "serve")]
    set_tags: Vec<String>,

    /// The folder to write, which must be new or empty
    #[arg(short = 'o', value_name = "DIR")]
    folder: PathBuf,
}

/// A key may hold anything, and a tensor's name no `=`.
fn keyed(text: &str) -> Result<Keyed, Infallible> {
    let (key, tensor) =
        text.rsplit_once('=').map_or((None, text), |(key, tensor)| (Some(key.into()), tensor));
    Ok(Keyed { key, tensor: tensor.into() })
}

impl Tool for Graph2SavedModel {
    fn run(self) -> Result<Outcome> {
        let opened = self.model.open()?;
        let serve = Serve {
            signature: &self.signature,
            tags: &strs(&self.set_tags),
            inputs: &self.input,
            outputs: &self.output,
        };
        let wrapped = opened.model.edit(&[]).and_then(|graph| graph.into_saved_model(&serve));
        save_saved_model(&opened, opened.explain(wrapped)?, &self.folder)
    }
}
