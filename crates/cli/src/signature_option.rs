//! The option `--signature KEY`.

use anyhow::Result;
use graphdef_analysis::{SignatureError, choose_signature};
use graphdef_edit::Module;
use graphdef_graph::{InputName, Signature};
use graphdef_proto::Printable;

use crate::input::Opened;
use crate::run::note;

#[derive(clap::Args, Debug)]
pub(crate) struct SignatureOption {
    /// Pick this signature, whose keys are then names [default: serving_default, else the only one]
    #[arg(long = "signature", value_name = "KEY")]
    pub key: Option<String>,
}

/// What a tool does when there are several signatures and none is the default.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Doubt {
    /// A report takes the first, and says so.
    TakeFirst,
    /// A tool that writes a model asks.
    Ask,
}

impl SignatureOption {
    /// The signature that is meant, or `None` if the model has none.
    pub fn choose(
        &self,
        opened: &Opened,
        module: &Module,
        doubt: Doubt,
    ) -> Result<Option<Signature>> {
        let signatures = module.signatures();
        match choose_signature(&signatures, self.key.as_deref()) {
            Ok(signature) => Ok(signature.cloned()),
            Err(SignatureError::Several { keys }) if doubt == Doubt::TakeFirst => {
                note(format_args!(
                    "{opened}: using '{}', the first of {} signatures; --signature picks another",
                    Printable(&keys[0]),
                    keys.len()
                ));
                Ok(signatures.into_iter().next())
            }
            Err(error @ SignatureError::Several { .. }) => {
                Err(opened.refusal(Printable(&format!("{error}; pick one with --signature"))))
            }
            Err(error) => Err(opened.refusal(Printable(&error.to_string()))),
        }
    }

    /// [`SignatureOption::choose`], for a tool that needs a signature only to understand `names`.
    /// If they are all nodes, it does not matter that none is the default.
    pub fn choose_for<'n>(
        &self,
        opened: &Opened,
        module: &Module,
        doubt: Doubt,
        names: impl IntoIterator<Item = &'n String>,
    ) -> Result<Option<Signature>> {
        let is_node = |name: &String| module.main().find(InputName::parse(name).node()).is_some();
        let is_in_doubt =
            self.key.is_none() && choose_signature(&module.signatures(), None).is_err();
        if is_in_doubt && names.into_iter().all(is_node) {
            return Ok(None);
        }
        self.choose(opened, module, doubt)
    }

    /// For a tool that writes the part between `from` and `to`, by default the signature's outputs.
    pub fn choose_between(
        &self,
        opened: &Opened,
        module: &Module,
        from: &[String],
        to: &[String],
    ) -> Result<Option<Signature>> {
        match to.is_empty() {
            true => self.choose(opened, module, Doubt::Ask),
            false => self.choose_for(opened, module, Doubt::Ask, from.iter().chain(to)),
        }
    }
}
