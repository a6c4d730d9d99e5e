//! One self-contained graph.

use graphdef_edit::passes;

use crate::signature::{owned, signature_for_job};
use crate::{Edit, Edited, Model, Result, Signature};

/// What to freeze. A name is a signature's key, `node:port`, or a node with one output.
#[derive(Clone, Copy, Debug, Default)]
pub struct Freeze<'o> {
    /// The signature to freeze, instead of `serving_default` or the only one.
    pub signature: Option<&'o str>,
    /// The tensors that become inputs.
    pub from: &'o [&'o str],
    /// The outputs. Without any, the signature's or the likely ones.
    pub to: &'o [&'o str],
    /// [`Edit::Bind`] and [`Edit::BindArray`], for the inputs that become constants first.
    pub binds: &'o [Edit],
    /// Whether inputs and outputs keep their names, instead of taking the signature's keys.
    pub keep_names: bool,
    /// Whether a variable that the model writes becomes the input `NAME` and the output
    /// `NAME/next`. Otherwise such a model is refused.
    pub state: bool,
}

impl Model {
    /// Turns variables into constants, puts the contents of tables into the graph and inlines
    /// function calls, as graph-freeze does.
    pub fn freeze(&self, options: &Freeze) -> Result<Edited<'_>> {
        Ok(self.freeze_signature(options)?.0)
    }

    /// [`Model::freeze`], with the signature that was frozen.
    pub(super) fn freeze_signature(
        &self,
        options: &Freeze,
    ) -> Result<(Edited<'_>, Option<Signature>)> {
        let module = self.module()?;
        let signature = signature_for_job(&module, options.signature, options.from, options.to)?;
        let how = passes::Freeze {
            signature: signature.as_ref(),
            from: &owned(options.from),
            to: &owned(options.to),
            binds: options.binds,
            keeps_names: options.keep_names,
            exposes_state: options.state,
        };
        let mut edited = Edited::new(self, module).into_excerpt();
        edited.report = edited.run(|module, _| passes::freeze(module, self.stored(), &how))?;
        Ok((edited, signature))
    }
}
