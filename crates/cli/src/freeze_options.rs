//! The options of the tools that freeze a model.

use anyhow::Result;
use graphdef::Freeze;

use crate::editing::{binding, name_and_value};
use crate::signature_option::SignatureOption;
use crate::strs;

#[derive(clap::Args, Debug)]
pub(crate) struct FreezeOptions {
    #[command(flatten)]
    signature: SignatureOption,

    /// Make this tensor an input, and drop what computed it; repeatable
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

    /// Turn each variable that the model writes into the input NAME and the output NAME/next
    #[arg(long)]
    state: bool,
}

impl FreezeOptions {
    /// Reads the files of `--bind`, and lends `job` the options as the library takes them.
    pub fn with<T>(&self, job: impl FnOnce(Freeze) -> T) -> Result<T> {
        let binds = self.bind.iter().map(|(name, value)| binding(name, value));
        Ok(job(Freeze {
            signature: self.signature.key.as_deref(),
            from: &strs(&self.from),
            to: &strs(&self.to),
            binds: &binds.collect::<Result<Vec<_>>>()?,
            keep_names: self.keep_names,
            state: self.state,
        }))
    }
}
