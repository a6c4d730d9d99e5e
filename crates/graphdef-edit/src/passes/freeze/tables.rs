//! Puts the contents of tables and assets into the graph, behind one target that fills all tables.

use foldhash::{HashMap, HashSet};
use graphdef_analysis::weights::{Untied, Weights, WeightsError};
use graphdef_analysis::{Held, Part};
use graphdef_eval::read_vocabulary;
use graphdef_graph::{Edge, InputName, NodeId, Tensor};
use graphdef_io::Model;
use graphdef_ops::{Passing, State, declares, is_table_initializer};
use graphdef_proto::build::attr;
use graphdef_proto::{Attr, DataType};
use graphdef_tensor::Array;

use crate::{Body, EditError, Module, NewNode, Note};

/// The name that TensorFlow's own tools look for.
pub(crate) const INIT_ALL_TABLES: &str = "init_all_tables";

/// The notes name the nodes that still read a file, at a path that is no asset's.
pub(super) fn embed<'a>(module: &mut Module<'a>, model: &'a Model) -> Result<Vec<Note>, EditError> {
    let notes = embed_assets(module, model)?;
    embed_restored(module, model)?;
    let body = &mut module.main;
    // A table that a run fills itself has users that wait for it.
    let is_awaited = |id: NodeId, body: &Body| {
        let after = body.reach([id], |id| body.uses(id).into_iter().map(|(used, _)| used.node));
        after.iter().any(|id| {
            !matches!(body.op(id), "NoOp" | "Identity" | "IdentityN" | "Const")
                && !is_table_initializer(body.op(id))
        })
    };
    let fillers = Vec::from_iter(body.ids().filter(|&id| is_table_initializer(body.op(id))));
    let fillers = Vec::from_iter(
        fillers.into_iter().filter(|&id| body.uses(id).is_empty() || !is_awaited(id, body)),
    );
    if !fillers.is_empty() {
        for &filler in &fillers {
            let groups = body
                .uses(filler)
                .into_iter()
                .map(|(used, _)| used.node)
                .filter(|&id| body.op(id) == "NoOp");
            Vec::from_iter(groups).into_iter().for_each(|group| body.remove(group));
        }
        if let Some(other) = body.find(INIT_ALL_TABLES) {
            let aside = body.fresh_name(INIT_ALL_TABLES);
            body.rename(other, &aside);
        }
        body.add(
            INIT_ALL_TABLES,
            NewNode::new("NoOp").reading(fillers.iter().map(|id| id.control())),
            None,
        );
    }
    Ok(notes)
}

fn table_types(body: &Body, table: NodeId) -> [DataType; 2] {
    ["key_dtype", "value_dtype"]
        .map(|name| body.node(table).attr(name).and_then(Attr::data_type).unwrap_or_default())
}

/// Adds constants for a table's contents, and returns the op that imports them.
fn import<'a>(
    body: &mut Body<'a>,
    handle: Tensor,
    scope: &str,
    contents: [Array<'a>; 2],
    before: Option<NodeId>,
) -> NewNode<'a> {
    let table = body.origin(handle, Passing::Routed).node;
    // The oldest tables have a string ref for a handle, and ops of their own.
    let has_ref = graphdef_ops::lookup(body.op(table))
        .is_some_and(|op| op.definition().outputs().any(|it| it.is_ref()));
    let [keys, values] = contents;
    let import = NewNode::new(if has_ref { "LookupTableImport" } else { "LookupTableImportV2" })
        .with("Tin", attr::dtype(keys.dtype()))
        .with("Tout", attr::dtype(values.dtype()));
    let constants = [("keys", keys), ("values", values)].map(|(part, array)| {
        body.add_like(&format!("{scope}/{part}"), NewNode::constant(array), before).output(0)
    });
    import.reading([handle]).reading(constants)
}

/// A loader feeds each asset's tensor with its path. What reads the file gets its content instead.
fn embed_assets<'a>(module: &mut Module<'a>, model: &Model) -> Result<Vec<Note>, EditError> {
    let (assets, body) = (asset_nodes(module), &mut module.main);
    let mut notes = Vec::new();
    for id in Vec::from_iter(body.ids()) {
        let is_vocabulary = body.op(id).starts_with("InitializeTableFromTextFile");
        let inputs = Vec::from_iter(body.data_inputs(id).take(2));
        let path = inputs
            .get(usize::from(is_vocabulary))
            .filter(|_| is_vocabulary || body.op(id) == "ReadFile");
        let Some(source) = path.map(|&path| body.origin(path, Passing::Routed).node) else {
            continue;
        };
        let Some(asset) = assets.get(&source) else {
            notes.extend(is_vocabulary.then(|| Note::ReadsFile { node: body.name(id).into() }));
            continue;
        };
        let content = model.asset(asset).map_err(WeightsError::from)?;
        let mut waits: Vec<Edge> = body.control_inputs(id).collect();
        let new = if is_vocabulary {
            let [key_type, value_type] =
                table_types(body, body.origin(inputs[0], Passing::Routed).node);
            let contents = read_vocabulary(body.node(id), &content, key_type, value_type);
            let contents = contents
                .map_err(|reason| EditError::BadVocabulary { asset: asset.to_owned(), reason })?;
            let scope = body.name(id).into_owned();
            import(body, inputs[0], &scope, contents, Some(id))
        } else {
            // It stays in the branch or the loop that the path went into.
            let is_routed = body.origin(inputs[0], Passing::Unchanged).node != source;
            waits.extend(
                is_routed.then(|| super::super::upstream::witness(body, inputs[0], id).control()),
            );
            NewNode::constant(Array::string(&content))
        };
        body.replace(id, new.reading(waits));
    }
    Ok(notes)
}

/// The file name of the asset whose path each of these nodes is fed with.
pub(super) fn asset_nodes(module: &Module) -> HashMap<NodeId, String> {
    let declared = module.meta_graph().map(|meta| meta.assets()).unwrap_or_default();
    let node_of = |tensor: &str| module.main.stored().find(InputName::parse(tensor).node());
    declared
        .into_iter()
        .filter_map(|asset| Some((node_of(&asset.tensor)?, asset.filename)))
        .collect()
}

/// An asset whose path the graph still needs, and so cannot run without.
pub(super) fn asset_in_use(module: &Module) -> Option<String> {
    asset_nodes(module)
        .into_iter()
        .filter(|(id, _)| module.main.contains(*id))
        .map(|(_, file)| file)
        .min()
}

fn embed_restored<'a>(module: &mut Module<'a>, model: &'a Model) -> Result<(), WeightsError> {
    let is_table = |op: &str| declares(op) == Some(State::Table);
    let tables = Vec::from_iter(module.main.ids().filter(|&id| is_table(module.main.op(id))));
    let checkpoint = if tables.is_empty() { None } else { model.checkpoint()? };
    let Some(checkpoint) = checkpoint else { return Ok(()) };
    let (stored, mut restored, mut faults) = (module.main.stored(), Vec::new(), Vec::new());
    let weights = Weights::of(stored, module.meta_graph(), checkpoint);
    let mut seen = HashSet::default();
    for table in tables {
        let Some(held) =
            Held::of_node(module.main.node(table), None, table).filter(|&held| seen.insert(held))
        else {
            continue;
        };
        match [Part::TableKeys, Part::TableValues].map(|part| weights.get(held, part)) {
            [Some(Ok(keys)), Some(Ok(values))] => {
                restored.push((table, [keys.read()?, values.read()?]))
            }
            parts => faults.extend(
                parts
                    .into_iter()
                    .flatten()
                    .filter_map(Result::err)
                    .map(|it| (it.name.to_owned(), it.mismatch.clone())),
            ),
        }
    }
    if !faults.is_empty() {
        return Err(Untied(faults).into());
    }
    drop(seen);
    drop(weights);
    let body = &mut module.main;
    for (table, contents) in restored {
        let scope = body.name(table).into_owned();
        let users = body.uses(table).into_iter().map(|(used, _)| used.node);
        let later = Vec::from_iter(users.filter(|&id| is_table_initializer(body.op(id))));
        let node = import(body, table.output(0), &scope, contents, None);
        let id = body.add_like(&format!("{scope}/import"), node, None);
        // A loader restores first, and then runs the init op.
        later.into_iter().for_each(|filler| body.add_control_input(filler, id));
    }
    Ok(())
}
