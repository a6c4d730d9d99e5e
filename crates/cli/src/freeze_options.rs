//! The options of the tools that freeze a model.

use anyhow::Result;
use graphdef_edit::passes::{self, Freeze};
use graphdef_edit::{EditError, Module, Report};
use graphdef_graph::Signature;

use crate::editing::{Editing, binding, name_and_value};
use crate::input::Opened;
use crate::signature_option::SignatureOption;

#[derive(clap::Args, Debug)]
pub(crate) struct FreezeOptions {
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
}

impl FreezeOptions {
    /// Freezes the module. `then` gets it, the report to fill, freezing's own, and the signature.
    pub fn freeze<'a, T>(
        &self,
        opened: &'a Opened,
        editing: &mut Editing<'a>,
        then: impl FnOnce(
            &mut Module<'a>,
            &mut Report,
            Report,
            Option<&Signature>,
        ) -> Result<T, EditError>,
    ) -> Result<T> {
        let signature =
            self.signature.choose_between(opened, &editing.module, &self.from, &self.to)?;
        let binds = self.bind.iter().map(|(name, value)| binding(name.clone(), value.clone()));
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
            let frozen = passes::freeze(module, &opened.model, &options)?;
            then(module, report, frozen, signature.as_ref())
        })
    }
}
