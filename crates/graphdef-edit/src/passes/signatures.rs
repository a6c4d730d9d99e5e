//! Edits of the MetaGraphDef around a graph.

use graphdef_graph::nearest_names;
use graphdef_proto::types::saved_object::Kind as ObjectKind;
use graphdef_proto::types::structured_value::Kind as ValueKind;
use graphdef_proto::types::{SavedObjectGraph, SignatureDef};

use crate::{EditError, Module};

/// Gives the MetaGraphDef these tags instead of its own.
pub(super) fn set_tags(module: &mut Module, tags: &[String]) -> Result<(), EditError> {
    if !module.keeps_container() {
        return Err(EditError::NoContainer);
    }
    module.container.tags = Some(tags.to_vec());
    Ok(())
}

/// Renames an input or an output in every signature that has it.
pub(super) fn rename_key(module: &mut Module, old: &str, new: &str) -> Result<(), EditError> {
    let meta_graph =
        module.meta_graph().filter(|_| module.keeps_container()).ok_or(EditError::NoContainer)?;
    let current = meta_graph.signatures().map(|(name, stored)| {
        (name.to_owned(), module.container.signatures.get(name).cloned().unwrap_or(stored))
    });
    let current: Vec<(String, SignatureDef)> = current.collect();
    let has = |it: &SignatureDef| it.inputs.contains_key(old) || it.outputs.contains_key(old);
    if !current.iter().any(|(_, signature)| has(signature)) {
        let keys = current.iter().flat_map(|(_, it)| it.inputs.keys().chain(it.outputs.keys()));
        let nearest =
            nearest_names(old, keys.map(String::as_str)).into_iter().map(str::to_owned).collect();
        return Err(EditError::UnknownKey { key: old.to_owned(), nearest });
    }
    let mut objects =
        module.container.object_graph.clone().or_else(|| meta_graph.decode_object_graph());
    for (name, mut signature) in current.into_iter().filter(|(_, signature)| has(signature)) {
        if let Some(objects) = &mut objects {
            let is_input = signature.inputs.contains_key(old);
            let followed = if is_input { None } else { rename_result(objects, &name, old, new) };
            followed.ok_or_else(|| EditError::ObjectGraph { name: old.to_owned() })?;
        }
        for side in [&mut signature.inputs, &mut signature.outputs] {
            if let Some(info) = side.remove(old)
                && side.insert(new.to_owned(), info).is_some()
            {
                return Err(EditError::KeyTaken { key: new.to_owned(), signature: name });
            }
        }
        let default = signature.defaults.remove(old);
        signature.defaults.extend(default.map(|value| (new.to_owned(), value)));
        module.container.signatures.insert(name, signature);
    }
    module.container.object_graph = objects;
    Ok(())
}

/// Python pairs a function's results with the keys in sorted order, so `None` if that would change.
fn rename_result(
    objects: &mut SavedObjectGraph,
    signature: &str,
    old: &str,
    new: &str,
) -> Option<()> {
    let child = |parent: usize, name: &str| {
        let reference =
            objects.nodes.get(parent)?.children.iter().find(|it| it.local_name == name)?;
        usize::try_from(reference.node_id).ok()
    };
    let object = objects.nodes.get(child(child(0, "signatures")?, signature)?)?;
    let Some(ObjectKind::BareConcreteFunction(function)) = &object.kind else { return None };
    let function = objects.concrete_functions.get_mut(&function.concrete_function_name)?;
    let Some(ValueKind::DictValue(results)) = &mut function.output_signature.as_mut()?.kind else {
        return None;
    };
    // Two signatures may share the function.
    let Some(mut value) = results.fields.remove(old) else {
        return results.fields.contains_key(new).then_some(());
    };
    if let Some(ValueKind::TensorSpecValue(spec)) = &mut value.kind {
        spec.name = new.to_owned();
    }
    let keeps_order = results.fields.keys().all(|key| (key.as_str() < old) == (key.as_str() < new));
    results.fields.insert(new.to_owned(), value);
    keeps_order.then_some(())
}
