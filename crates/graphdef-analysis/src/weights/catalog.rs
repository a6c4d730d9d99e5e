//! The tensors of a checkpoint, each with a name of its own and its role.

use foldhash::{HashMap, HashSet};
use graphdef_checkpoint::{Checkpoint, Entry};
use graphdef_graph::Graph;
use graphdef_proto::MetaGraphView;

use super::sources::suffix;
use super::{Role, Tie, Weights, objects, roles};
use crate::{Held, Part};

/// One tensor of a checkpoint.
#[derive(Clone, Debug)]
pub struct Listed<'c> {
    /// The graph's name for it, else its key. No other tensor of the checkpoint has it.
    pub name: String,
    pub entry: &'c Entry,
    pub role: Role,
}

/// Every tensor, in the order of the keys. Of the data, only a TF2 checkpoint's object graph is
/// read; if that cannot be, names decide the roles.
pub fn catalog<'c>(
    checkpoint: &'c Checkpoint,
    graph: Option<(&Graph, Option<MetaGraphView>)>,
) -> Vec<Listed<'c>> {
    let weights = graph.map(|(graph, meta_graph)| Weights::of(graph, meta_graph, checkpoint));
    let mut ties: HashMap<&str, &Tie> = HashMap::default();
    for tie in weights.iter().flat_map(Weights::ties) {
        ties.entry(tie.entry.key()).or_insert(tie);
    }
    let shown: HashMap<Held, Role> = graph
        .into_iter()
        .flat_map(|(graph, meta_graph)| roles::by_graph(graph, meta_graph))
        .collect();
    let objects = checkpoint.object_graph().ok().flatten().unwrap_or_default();
    let optimizer_keys = objects::optimizer_keys(&objects);

    let mut taken = HashSet::default();
    let list = checkpoint.entries().iter().map(|entry| {
        let tie = ties.get(entry.key());
        let whole = tie.filter(|tie| tie.slice.is_none() && !tie.name.is_empty());
        let name = whole.map(|tie| format!("{}{}", tie.name, suffix(tie.part)));
        let name =
            name.filter(|name| checkpoint.entry(name).is_err() && taken.insert(name.clone()));
        let role = tie.and_then(|tie| match tie.part {
            Part::Whole => shown.get(&tie.target).copied(),
            _ => Some(Role::Table),
        });
        let role = role.unwrap_or_else(|| roles::by_key(entry, &optimizer_keys));
        Listed { name: name.unwrap_or_else(|| entry.key().into()), entry, role }
    });
    list.collect()
}
