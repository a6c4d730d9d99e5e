//! What running a graph can touch: files, folders, the network, Python and code of its own.
//!
//! Every op in the table is an effect, whether or not anything runs it. Three kinds are exempt,
//! each only where it is recognised for certain: a saver, a read of the model's own asset, and an
//! op whose constant settings keep it inside the process.

mod assets;
mod attrs;
mod constants;
mod file_names;
mod saver;
mod table;
mod uses;

use std::cell::LazyCell;

use graphdef_analysis::Scope;
use graphdef_graph::{Graph, NodeId, Tensor};
use graphdef_ops::attr_or_default;
use graphdef_proto::Attr;

use crate::finding::Findings;
use crate::subject::Subject;
use crate::{Code, Finding};
use assets::OwnAssets;
use constants::Constants;
use table::{Effect, Place, Unless, deed, effect_of};
use uses::Uses;

/// Paths that one message quotes, and the bytes that it quotes of each.
const SHOWN_PATHS: usize = 3;
const SHOWN_PATH_BYTES: usize = 200;

pub(crate) fn find<'a>(subject: &Subject<'_, 'a>) -> Vec<Finding<'a>> {
    let uses = LazyCell::new(|| Uses::of(subject));
    let savers = LazyCell::new(|| {
        uses.as_ref().map(|uses| saver::ops_of_savers(subject, uses)).unwrap_or_default()
    });
    let mut own_assets = None;
    let mut is_own_asset = |scope, path: Option<Tensor>| {
        let meta_graph = subject.holder.meta_graph.filter(|_| subject.holder.is_saved_model);
        let own_assets = own_assets.get_or_insert_with(|| {
            meta_graph.and_then(|meta| Some(OwnAssets::new(subject, uses.as_ref()?, meta)))
        });
        own_assets.as_mut().zip(path).is_some_and(|(assets, path)| assets.is_own_path(scope, path))
    };
    // Any tensor that the MetaGraph names may be fed, a constant too.
    let is_fixed = |scope: Scope, path: Tensor| {
        uses.as_ref().is_some_and(|uses| match scope {
            None => !uses.after_named.contains(path.node),
            Some(_) => uses.is_plain(subject, scope),
        })
    };

    let mut all = subject.findings_in(None, |findings| foreign_files(subject, findings));
    for scope in subject.scopes() {
        let graph = subject.scope(scope);
        let mut findings = Findings::new(graph, subject.options);
        let mut constants = Constants::new(graph);
        for id in graph.nodes_with_op(|op| effect_of(op).is_some()) {
            let op = graph.op(id);
            let Some(effect) = effect_of(op) else { continue };
            let path = path_input(graph, id, effect.place);
            if saver::is_checkpoint_op(op) && savers.contains(&(scope, id)) {
                findings.at(id, Code::Saver, format!("{op} belongs to the model's own saver"));
            } else if assets::only_reads_its_path(op) && is_own_asset(scope, path) {
                findings.at(
                    id,
                    Code::OwnAsset,
                    format!("{op} reads one of the model's own assets"),
                );
            } else {
                let values = match effect.place {
                    Place::Attr(name) => attr_strings(graph, id, name),
                    _ => path.and_then(|path| constants.strings(path)),
                };
                let is_harmless = effect.unless != Unless::Never
                    && values
                        .as_ref()
                        .is_some_and(|all| all.iter().all(|value| effect.unless.holds_for(value)))
                    && path.is_none_or(|path| is_fixed(scope, path));
                if !is_harmless {
                    report(&mut findings, id, effect, &values.unwrap_or_default());
                }
            }
        }
        attrs::ops_in_attrs(&mut findings);
        all.append(&mut findings.list);
    }
    all
}

/// The assets and checkpoint files that would have a loader read something else than the model.
fn foreign_files(subject: &Subject, findings: &mut Findings) {
    let Some(meta_graph) = subject.holder.meta_graph.filter(|_| subject.holder.is_saved_model)
    else {
        return;
    };
    for asset in meta_graph.assets() {
        if let Some(reason) = assets::foreignness(subject, &asset.filename) {
            findings.overall(Code::ForeignFile, format!("the asset '{}' {reason}", asset.filename));
        }
    }
    for name in subject.holder.folder.iter().flat_map(|folder| folder.foreign_checkpoint_files()) {
        findings.overall(Code::ForeignFile, format!("{name} is a link out of the model's folder"));
    }
}

fn report(findings: &mut Findings, id: NodeId, effect: Effect, values: &[&[u8]]) {
    let code = effect.code_for(values);
    let quote = |value: &&[u8]| {
        let cut = if value.len() > SHOWN_PATH_BYTES { "..." } else { "" };
        format!("'{}{cut}'", String::from_utf8_lossy(&value[..value.len().min(SHOWN_PATH_BYTES)]))
    };
    let mut quoted: Vec<String> = values.iter().take(SHOWN_PATHS).map(quote).collect();
    quoted.extend(
        (values.len() > SHOWN_PATHS).then(|| format!("{} more", values.len() - SHOWN_PATHS)),
    );
    let colon = if quoted.is_empty() { "" } else { ": " };
    let message = format!("{} {}{colon}{}", findings.graph.op(id), deed(code), quoted.join(", "));
    findings.at(id, code, message);
}

/// The tensor that tells a node what to touch, if an input does.
fn path_input(graph: &Graph, id: NodeId, place: Place) -> Option<Tensor> {
    let Place::Input(name) = place else { return None };
    let op = graphdef_ops::lookup(graph.op(id))?.definition();
    // No op has a list before its path, so the argument's position is the input's.
    graph.data_input(id, op.inputs().position(|arg| arg.name() == name)?)
}

fn attr_strings<'a>(graph: &Graph<'a>, id: NodeId, name: &str) -> Option<Vec<&'a [u8]>> {
    match attr_or_default(graphdef_ops::lookup(graph.op(id))?.definition(), graph.node(id), name)? {
        Attr::Bytes(value) => Some(vec![value]),
        Attr::List(values) => Some(values.strings().collect()),
        _ => None,
    }
}
