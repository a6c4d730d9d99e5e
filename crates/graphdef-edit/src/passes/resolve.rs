//! What the names that users give stand for.

use graphdef_analysis::model::{Profile, Subject};
use graphdef_analysis::{Endpoint, NameError, Use, resolve, resolve_key, resolve_tensor};
use graphdef_graph::{Graph, InputName, Interface, Signature, Tensor, nearest_names};
use graphdef_infer::infer;

use super::inline::inline_before;
use super::signature_part::{open_calls, output_nodes};
use crate::{EditError, Module};

/// The one resolver of the names that users give: a key of the signature, a node, or a node inside
/// a call under the name that inlining gives it. Only for the last kind are calls opened.
///
/// The results have the ids of the module, and so of its [`Module::outline`].
pub fn resolve_names(
    module: &mut Module,
    signature: Option<&Signature>,
    feeds: &[String],
    fetches: &[String],
) -> Result<(Vec<Tensor>, Vec<Endpoint>), EditError> {
    let keyed = |names: &[String], purpose| -> Result<Vec<Option<Tensor>>, NameError> {
        let graph = module.main.stored();
        let key = |name| signature.map_or(Ok(None), |it| resolve_key(graph, it, name, purpose));
        names.iter().map(|name| key(name)).collect()
    };
    let (fed, fetched) = (keyed(feeds, Use::Feed)?, keyed(fetches, Use::Fetch)?);
    let all = feeds.iter().zip(&fed).chain(fetches.iter().zip(&fetched));
    let plain = Vec::from_iter(all.filter(|(_, key)| key.is_none()).map(|(name, _)| name.as_str()));
    open_calls_for(module, signature, &plain)?;
    let outline = module.outline();
    let graph = outline.graph();
    let feeds = feeds.iter().zip(fed).map(|(name, key)| match key {
        Some(tensor) => Ok(tensor),
        None => resolve_tensor(&graph, name),
    });
    let fetches = fetches.iter().zip(fetched).map(|(name, key)| match key {
        Some(tensor) => Ok(Endpoint::Tensor(tensor)),
        None => resolve(&graph, name),
    });
    let explain = |error| EditError::Name(with_likely_names(error, &graph, signature));
    Ok((
        feeds.collect::<Result<_, _>>().map_err(explain)?,
        fetches.collect::<Result<_, _>>().map_err(explain)?,
    ))
}

/// The name of the tensor that a key of the signature stands for. Any other name stays as it is.
pub fn spell_key(
    module: &Module,
    signature: Option<&Signature>,
    name: &str,
    purpose: Use,
) -> Result<String, NameError> {
    let graph = module.main.stored();
    let keyed = signature.map_or(Ok(None), |it| resolve_key(graph, it, name, purpose))?;
    Ok(keyed.map_or_else(|| name.to_owned(), |tensor| graph.tensor_name(tensor).to_string()))
}

/// Opens calls until each name is a node's: those of the signature, and then the others.
pub fn open_calls_for(
    module: &mut Module,
    signature: Option<&Signature>,
    names: &[&str],
) -> Result<(), EditError> {
    let lacks_one = |module: &Module| {
        let is_missing = |name: &&str| module.main.find(InputName::parse(name).node()).is_none();
        !module.functions.is_empty() && names.iter().any(is_missing)
    };
    if lacks_one(module) && signature.is_some() {
        open_calls(module, signature)?;
    }
    if lacks_one(module) {
        let roots = output_nodes(&module.signatures()).into_iter().chain(module.main.ids());
        inline_before(module, roots.collect())?;
    }
    Ok(())
}

/// Puts first what an unknown name may have been meant as: the result of a layer, or a key.
fn with_likely_names(
    mut error: NameError,
    graph: &Graph,
    signature: Option<&Signature>,
) -> NameError {
    if let NameError::UnknownNode { name, nearest } = &mut error {
        let entries = signature.into_iter().flat_map(|it| it.inputs.iter().chain(&it.outputs));
        let keys = nearest_names(name, entries.map(|entry| entry.key.as_str()));
        let likely =
            Vec::from_iter(result_of_layer(graph, signature, name).into_iter().chain(keys));
        nearest.retain(|node| !node.is_empty() && !likely.contains(&node.as_str()));
        nearest.splice(0..0, likely.into_iter().map(str::to_owned));
        nearest.truncate(3);
    }
    error
}

/// The node that gives the result of the layer with this name, with or without its outer scopes.
fn result_of_layer<'a>(
    graph: &Graph<'a>,
    signature: Option<&Signature>,
    name: &str,
) -> Option<&'a str> {
    let scope = format!("{name}/");
    graph.ids().find(|&id| graph.name(id).contains(&scope))?;
    let subject = match signature {
        Some(signature) => Subject::of_signature(graph, signature),
        None => Subject::likely(graph, &Interface::of(graph, None)),
    };
    let layers = Profile::of(graph, &subject, &infer(graph, &Default::default()), &[]).layers;
    let is_meant = |outer: &str| outer.is_empty() || outer.ends_with('/');
    let layer = layers.iter().find(|layer| layer.name.strip_suffix(name).is_some_and(is_meant))?;
    Some(graph.name(layer.result.filter(|result| result.port == 0)?.node))
}
