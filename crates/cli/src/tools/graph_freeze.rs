use anyhow::Result;
use graphdef_edit::passes::{self, Freeze};

use crate::destination::Destination;
use crate::editing::{Editing, Gate, binding, name_and_value};
use crate::input::Input;
use crate::signature_option::{Doubt, SignatureOption};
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

/// Write one self-contained GraphDef, with variables as constants and calls opened
#[derive(clap::Parser, Debug)]
#[command(name = "graph-freeze", version, after_help = AFTER_HELP)]
pub struct GraphFreeze {
    #[command(flatten)]
    input: Input,

    #[command(flatten)]
    signature: SignatureOption,

    /// Make this tensor an input; repeatable
    #[arg(long, value_name = "NAME")]
    from: Vec<String>,

    /// Make this tensor an output; repeatable [default: the signature's, else the likely outputs]
    #[arg(long, value_name = "NAME")]
    to: Vec<String>,

    /// Make an input a constant, and remove the branches that this rules out; repeatable
    #[arg(long, value_name = "NAME=VALUE", value_parser = name_and_value)]
    bind: Vec<(String, String)>,

    /// Keep the names of the inputs and outputs, instead of using the signature's keys
    #[arg(long)]
    keep_names: bool,

    /// Make each variable that the model writes an input, and NAME/next an output
    #[arg(long)]
    state: bool,

    #[command(flatten)]
    destination: Destination,
}

impl Tool for GraphFreeze {
    fn run(self) -> Result<Outcome> {
        let opened = self.input.open()?;
        let mut editing = Editing::of_graph(&opened)?;
        let signature = match self.to.is_empty() {
            true => self.signature.choose(&opened, &editing.module, Doubt::Ask)?,
            false => self.signature.choose_for(
                &opened,
                &editing.module,
                Doubt::Ask,
                self.from.iter().chain(&self.to),
            )?,
        };
        let binds = self.bind.into_iter().map(|(name, value)| binding(name, value));
        let binds = binds.collect::<Result<Vec<_>>>()?;
        let options = Freeze {
            binds: &binds,
            signature: signature.as_ref(),
            from: &self.from,
            to: &self.to,
            keeps_names: self.keep_names,
            exposes_state: self.state,
        };
        editing.run(|module, report| {
            *report = passes::freeze(module, &opened.model, &options)?;
            Ok(())
        })?;
        editing.write_graph(&self.destination.for_excerpt(), Gate::Check)
    }
}
