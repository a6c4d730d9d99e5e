//! Which signature a job is about.

use graphdef_analysis::choose_signature;
use graphdef_edit::Module;
use graphdef_graph::InputName;

use crate::{Signature, SignatureError};

/// The signature with this key, else `serving_default`, else the only one.
pub(crate) fn signature(
    module: &Module,
    key: Option<&str>,
) -> Result<Option<Signature>, SignatureError> {
    Ok(choose_signature(&module.signatures(), key)?.cloned())
}

/// The signature whose keys may be among `names`: the one with this key, else `serving_default`,
/// else the only one. If all the names are nodes, it does not matter that none is the default.
pub fn signature_for_names(
    module: &Module,
    key: Option<&str>,
    names: impl IntoIterator<Item = impl AsRef<str>>,
) -> Result<Option<Signature>, SignatureError> {
    match signature(module, key) {
        Err(SignatureError::Several { .. }) if are_nodes(module, names) => Ok(None),
        chosen => chosen,
    }
}

/// The signature for a job whose outputs are `outputs` or, without any, the signature's.
pub(crate) fn signature_for_job(
    module: &Module,
    key: Option<&str>,
    inputs: &[&str],
    outputs: &[&str],
) -> Result<Option<Signature>, SignatureError> {
    match outputs {
        [] => require_signature(module).and_then(|()| signature(module, key)),
        _ => signature_for_names(module, key, inputs.iter().chain(outputs)),
    }
}

/// Other models have likely outputs if they have no signature.
pub(crate) fn require_signature(module: &Module) -> Result<(), SignatureError> {
    let has_objects = module.meta_graph().is_some_and(|meta| meta.has_object_graph());
    if has_objects && module.signatures().is_empty() {
        Err(SignatureError::NoneSaved)
    } else {
        Ok(())
    }
}

pub(crate) fn are_nodes(module: &Module, names: impl IntoIterator<Item = impl AsRef<str>>) -> bool {
    let is_node = |name: &str| module.main().find(InputName::parse(name).node()).is_some();
    names.into_iter().all(|name| is_node(name.as_ref()))
}

/// Names in the form that the passes take.
pub(crate) fn owned(names: &[&str]) -> Vec<String> {
    names.iter().map(|&name| name.to_owned()).collect()
}
