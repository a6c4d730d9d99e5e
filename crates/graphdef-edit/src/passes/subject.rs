//! The model that a file wraps: the names of its tensors, and what one inference needs.

use foldhash::HashSet;
use graphdef_analysis::model::{Profile, Subject};
use graphdef_analysis::{Endpoint, NameError, Use, resolve, resolve_key, resolve_tensor};
use graphdef_graph::{
    CallSite, Graph, InputName, Interface, NodeId, Signature, Tensor, nearest_names,
};
use graphdef_infer::infer;

use super::inline::inline_before;
use super::unused_functions::{Spare, drop_unused_functions};
use crate::{EditError, Module, Note};

/// Opens the calls that the signature's outputs need, or all calls if there is no signature. The
/// nodes get the names that [`inline`](super::inline) gives them when that signature comes first.
/// Every node keeps its id, and a module without calls stays untouched.
pub fn open_calls(
    module: &mut Module,
    signature: Option<&Signature>,
) -> Result<Vec<Note>, EditError> {
    if module.functions.is_empty() {
        return Ok(Vec::new());
    }
    let mut roots = output_nodes(signature);
    if roots.is_empty() {
        roots.extend(module.main.ids());
    }
    inline_before(module, roots)
}

fn output_nodes<'s>(signatures: impl IntoIterator<Item = &'s Signature>) -> Vec<NodeId> {
    let outputs = signatures.into_iter().flat_map(|signature| &signature.outputs);
    outputs.filter_map(|output| Some(output.tensor?.node)).collect()
}

/// The likely outputs of a file are no answer for a signature that has none.
pub(super) fn require_outputs(signature: Option<&Signature>) -> Result<(), EditError> {
    let empty = signature.filter(|signature| signature.outputs.is_empty());
    empty.map_or(Ok(()), |it| Err(EditError::EmptySignature { signature: it.key.clone() }))
}

/// Whether the outputs of the signature come from a call, so that the file hides the model.
pub fn is_wrapped(module: &Module, signature: &Signature) -> bool {
    let graph = module.main.stored();
    let is_call = |id| matches!(graph.call_site(id), Some(CallSite::Direct(_)));
    let calls = Vec::from_iter(graph.calling_nodes().filter(|&id| is_call(id)));
    !calls.is_empty() && {
        let needed = graph.upstream(output_nodes([signature]));
        calls.into_iter().any(|id| needed.contains(id))
    }
}

/// Keeps only the signature's inputs and what its outputs need, for a view. Unlike a cut, this
/// keeps no initializer.
pub fn keep_signature(module: &mut Module, signature: &Signature) {
    let inputs = signature.inputs.iter().filter_map(|input| Some(input.tensor?.node));
    let roots = output_nodes([signature]).into_iter().chain(inputs);
    let kept = module.main.reach(roots, |id| module.main.sources(id));
    module.main.retain(|id| kept.contains(id));
    drop_unused_functions(module, Spare::Drop);
}

/// What one inference needs of the module as it stands: the signature, or else the likely results
/// in `interface`, which is that of the stored graph. `graph` is the module's outline.
pub fn subject(
    module: &Module,
    graph: &Graph,
    signature: Option<&Signature>,
    interface: &Interface,
) -> Subject {
    let mut subject = match signature {
        Some(signature) => Subject::of_signature(graph, signature),
        None => Subject::likely(graph, interface),
    };
    let mut seen = HashSet::default();
    let is_copy =
        |id: &NodeId| module.main.copied_constants.get(id).is_some_and(|it| !seen.insert(it));
    subject.copies = subject.nodes.iter().filter(is_copy).collect();
    subject
}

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
