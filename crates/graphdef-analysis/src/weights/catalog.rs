//! The tensors of a checkpoint, each with a name of its own and its role.

use foldhash::{HashMap, HashSet};
use graphdef_checkpoint::{Checkpoint, Entry};
use graphdef_graph::Graph;
use graphdef_ops::is_variable;
use graphdef_proto::{DataType, MetaGraphView};

use super::sources::suffix;
use super::{Role, Tie, Weights, objects, roles};
use crate::model::own_parameters;
use crate::{Held, Part};

/// One tensor of a checkpoint.
#[derive(Clone, Debug)]
pub struct Listed<'c> {
    /// The graph's name for it, else its key. No other tensor of the checkpoint has it.
    pub name: String,
    /// Its key, type and shape.
    pub entry: &'c Entry,
    /// What it is for.
    pub role: Role,
}

impl Listed<'_> {
    /// Whether it is the state of one of Keras 3's random generators, which is new after each load.
    pub fn is_seed(&self) -> bool {
        roles::is_seed(&self.name)
            && !self.entry.dtype().is_float()
            && self.entry.shape().element_count() == Some(2)
    }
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
            Part::Whole if roles::is_seed(tie.name) => Some(Role::Other),
            Part::Whole => shown.get(&tie.target).copied(),
            _ => Some(Role::Table),
        });
        let role = role.unwrap_or_else(|| roles::by_key(entry, &optimizer_keys));
        Listed { name: name.unwrap_or_else(|| entry.key().into()), entry, role }
    });
    list.collect()
}

/// The role and the number of elements of each of a model's variables that holds no text. The
/// checkpoint tells if there is one, since a graph may declare variables that are never saved.
pub fn sizes_by_role(
    graph: &Graph,
    meta_graph: Option<MetaGraphView>,
    checkpoint: Option<&Checkpoint>,
) -> Vec<(Role, u128)> {
    if let Some(checkpoint) = checkpoint {
        let listed = catalog(checkpoint, Some((graph, meta_graph))).into_iter();
        let numbers = listed.filter(|it| it.entry.dtype() != DataType::STRING);
        let size = |it: &Listed| it.entry.shape().element_count().unwrap_or(0).into();
        return numbers.map(|it| (it.role, size(&it))).collect();
    }
    let shown: HashMap<Held, Role> = roles::by_graph(graph, meta_graph).into_iter().collect();
    let mut seen = HashSet::default();
    let sizes = graph.nodes_with_op(is_variable).filter_map(|id| {
        let held = Held::declared_by(graph, None, id).filter(|&held| seen.insert(held))?;
        let role = shown.get(&held).copied().unwrap_or_else(|| roles::by_name(graph.name(id)));
        Some((role, own_parameters(graph, id)))
    });
    sizes.collect()
}
