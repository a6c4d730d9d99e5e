//! What a checkpoint's tensor is for.

use std::fmt;

use foldhash::HashSet;
use graphdef_checkpoint::{Checkpoint, Entry};
use graphdef_graph::{Graph, Origins};
use graphdef_ops::{Passing, is_optimizer_step};
use graphdef_proto::{DataType, MetaGraphView, Place};

use crate::Held;

/// What a tensor is for. It displays in lower case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    /// A variable or constant of the model, trained or not.
    Weight,
    /// A slot, a setting or a step counter that only training needs.
    Optimizer,
    /// The keys or the values of a lookup table.
    Table,
    /// The object graph, metrics, the state of iterators and random generators, and the like.
    Other,
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Role::Weight => "weight",
            Role::Optimizer => "optimizer",
            Role::Table => "table",
            Role::Other => "other",
        })
    }
}

/// The names that optimizers give to their slots and scopes.
const OPTIMIZERS: [&str; 17] = [
    "Adadelta",
    "Adafactor",
    "Adagrad",
    "AdagradDA",
    "Adam",
    "Adamax",
    "AdaMax",
    "AdamW",
    "Ftrl",
    "LAMB",
    "Lion",
    "Momentum",
    "Nadam",
    "ProximalAdagrad",
    "RMSProp",
    "RMSprop",
    "SGD",
];

/// Slots and counters that have names of their own.
const TRAINING_STATE: [&str; 5] = ["global_step", "beta1_power", "beta2_power", "adam_m", "adam_v"];

/// The variables whose role the graph or its collections show, with the surest last.
pub(super) fn by_graph<'a>(
    graph: &Graph<'a>,
    meta_graph: Option<MetaGraphView>,
) -> Vec<(Held<'a>, Role)> {
    let mut roles = Vec::new();
    for reference in meta_graph.unwrap_or_default().references() {
        let role = match reference.place {
            Place::Variable { collection: "global_step" }
            | Place::Collection { key: "global_step" } => Role::Optimizer,
            Place::Variable { collection: "metric_variables" }
            | Place::Collection { key: "metric_variables" } => Role::Other,
            _ => continue,
        };
        let node = graph.resolve(reference.name).source();
        roles.extend(
            node.and_then(|id| Held::declared_by(graph, None, id)).map(|held| (held, role)),
        );
    }
    let mut origins = Origins::new(Passing::Converted);
    let mut trained = Vec::new();
    for step in graph.nodes_with_op(is_optimizer_step) {
        for (position, input) in graph.data_inputs(step).enumerate() {
            let held =
                input.and_then(|it| Held::declared_by(graph, None, origins.of(graph, it).node));
            let (list, role) = if position == 0 {
                (&mut trained, Role::Weight)
            } else {
                (&mut roles, Role::Optimizer)
            };
            list.extend(held.map(|held| (held, role)));
        }
    }
    roles.extend(trained);
    roles
}

/// `optimizer_keys` are those that the checkpoint's object graph gives to optimizers.
pub(super) fn by_key(entry: &Entry, optimizer_keys: &HashSet<&str>) -> Role {
    let key = entry.key();
    let (path, attribute) = key.rsplit_once(".ATTRIBUTES/").unwrap_or((key, ""));
    let is_table = ["-keys", "-values"].iter().any(|ending| key.ends_with(ending));
    let is_opaque = entry.dtype().width().is_none() && entry.dtype() != DataType::STRING;
    let has = |names: &[&str]| has_part(path, names);
    if is_opaque || key == Checkpoint::OBJECT_GRAPH_KEY {
        Role::Other
    } else if is_table {
        Role::Table
    } else if attribute.is_empty() {
        by_name(path)
    } else if attribute != "VARIABLE_VALUE" && entry.dtype() == DataType::STRING {
        Role::Other
    } else if optimizer_keys.contains(key) || has(&[".OPTIMIZER_SLOT", "global_step"]) {
        Role::Optimizer
    } else if has(&[
        "save_counter",
        "metrics",
        "_metrics",
        "_loss_tracker",
        "seed_generator",
        "_random_generator",
    ]) {
        Role::Other
    } else {
        Role::Weight
    }
}

/// By the name of a variable.
pub(super) fn by_name(name: &str) -> Role {
    // Keras 3 spells its optimizers in lower case, but a batch norm has a `momentum` too.
    let scope = without_number(name.split_once('/').map_or("", |(scope, _)| scope));
    let is_scope = OPTIMIZERS.iter().any(|known| known.eq_ignore_ascii_case(scope));
    if is_scope || has_part(name, &OPTIMIZERS) || has_part(name, &TRAINING_STATE) {
        Role::Optimizer
    } else if is_seed(name) {
        Role::Other
    } else {
        Role::Weight
    }
}

pub(super) fn is_seed(name: &str) -> bool {
    has_part(name, &["seed_generator_state"])
}

fn has_part(path: &str, names: &[&str]) -> bool {
    path.split('/').any(|part| names.contains(&without_number(part)))
}

/// `Adam` for `Adam_1`.
fn without_number(name: &str) -> &str {
    name.rsplit_once('_')
        .filter(|(_, number)| number.parse::<u32>().is_ok())
        .map_or(name, |it| it.0)
}
