//! The option `--signature KEY`.

use anyhow::Result;
use graphdef::{Error, Signature, SignatureError, signature_for_names};
use graphdef_analysis::choose_signature;
use graphdef_edit::Module;
use graphdef_proto::Printable;

use crate::input::Opened;
use crate::tool::note;

#[derive(clap::Args, Debug)]
pub(crate) struct SignatureOption {
    /// Use this signature, whose keys then work as tensor names [default: serving_default, else the only one]
    #[arg(long = "signature", value_name = "KEY")]
    pub key: Option<String>,
}

impl SignatureOption {
    /// Runs a job that only reports. If the job needs a signature, and there are several and none
    /// is the default, it takes the first and says so. A tool that writes a model asks instead.
    pub fn or_first<'k, T>(
        &'k self,
        opened: &Opened,
        job: impl Fn(Option<&'k str>) -> graphdef::Result<T>,
    ) -> Result<T> {
        opened.explain(match job(self.key.as_deref()) {
            Err(Error::Signature(SignatureError::Several { mut keys })) => {
                note(format_args!(
                    "{opened}: using '{}', the first of {} signatures; --signature picks another",
                    Printable(&keys[0]),
                    keys.len()
                ));
                job(Some(keys.swap_remove(0).leak()))
            }
            result => result,
        })
    }

    /// The signature that a report is about, or `None` if the model has none.
    pub fn choose(&self, opened: &Opened, module: &Module) -> Result<Option<Signature>> {
        self.or_first(opened, |key| Ok(choose_signature(&module.signatures(), key)?.cloned()))
    }

    /// [`SignatureOption::choose`], for a report that needs a signature only to understand `names`.
    pub fn choose_for<'n>(
        &self,
        opened: &Opened,
        module: &Module,
        names: impl IntoIterator<Item = &'n String>,
    ) -> Result<Option<Signature>> {
        let names = Vec::from_iter(names);
        self.or_first(opened, |key| Ok(signature_for_names(module, key, &names)?))
    }
}
