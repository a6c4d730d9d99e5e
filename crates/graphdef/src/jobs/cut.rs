//! The part of a model between some tensors.

use graphdef_edit::passes;

use crate::signature::{are_nodes, owned, require_signature, signature_for_names};
use crate::{Edited, Model, Result};

/// Where to cut. A name is a signature's key, `node:port`, or a node with one output.
#[derive(Clone, Copy, Debug, Default)]
pub struct Cut<'o> {
    /// The signature whose keys are names, instead of `serving_default` or the only one.
    pub signature: Option<&'o str>,
    /// The tensors that become placeholders.
    pub from: &'o [&'o str],
    /// The tensors and nodes to keep. Without any, the signatures' outputs or the likely ones.
    pub to: &'o [&'o str],
}

impl Model {
    /// Keeps what some tensors need, as graph-cut does. The variables that this part only reads
    /// become constants, if the model has a checkpoint.
    pub fn cut(&self, options: &Cut) -> Result<Edited<'_>> {
        let Cut { signature: key, from, to } = *options;
        let module = self.module()?;
        if to.is_empty() {
            require_signature(&module)?;
        }
        let signature = signature_for_names(&module, key, from.iter().chain(to))?;
        // A cut that names no key and no output keeps the outputs of all signatures.
        let is_for_all = key.is_none() && to.is_empty() && are_nodes(&module, from);
        let signature = signature.filter(|_| !is_for_all);
        let mut edited = Edited::new(self, module);
        edited.report = edited.run(|module, _| {
            passes::with_weights(module, self.stored(), |module| {
                passes::cut(module, signature.as_ref(), &owned(from), &owned(to))
            })
        })?;
        Ok(edited)
    }
}
