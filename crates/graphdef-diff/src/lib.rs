//! What changed between two graphs.
//!
//! Nodes are matched by name, functions by name or by their use, and both are compared by meaning.
//! Their order, the order of maps and control inputs, `x` against `x:0`, an explicit default attr
//! and another encoding of the same tensor are not differences.
//!
//! ```
//! use graphdef_diff::{Options, Side, Verdict, diff};
//! use graphdef_graph::Graph;
//! use graphdef_proto::GraphView;
//!
//! let old = Graph::new(GraphView::new(b"\x0a\x09\x0a\x01x\x12\x04NoOp"));
//! let new = Graph::new(GraphView::new(b""));
//! let side = |graph| Side { graph, meta_graph: None };
//! let changes = diff(side(&old), side(&new), &Options::default());
//! assert_eq!((changes[0].verdict, changes[0].name.as_str()), (Verdict::Removed, "x"));
//! ```

#![warn(missing_docs)]

mod attrs;
mod change;
mod checkpoint_objects;
mod collections;
mod functions;
mod interface;
mod messages;
mod meta_graph;
mod nodes;
mod objects;
mod options;
mod reflection;
mod renames;
mod results;
mod variables;
mod weights;

use std::collections::BTreeSet;

use graphdef_graph::Graph;
use graphdef_proto::MetaGraphView;
use graphdef_proto::wording::counted;

pub use change::{Change, Detail, Subject, Value, Verdict};
pub use options::{Options, Side};
pub use results::{Difference, Tolerance};
pub use variables::{CheckpointChanges, diff_assets, diff_checkpoints};
pub use weights::{ValueChange, WeightChange};

use crate::options::Rules;
use crate::renames::Renames;

/// All changes: those of inputs and outputs first, then of what stands beside the graph, then of
/// nodes, then of functions. What stands beside it is compared only if both sides have a MetaGraphDef.
pub fn diff<'a>(old: Side<'_, 'a>, new: Side<'_, 'a>, options: &Options) -> Vec<Change<'a>> {
    let rules = &Rules { options: *options, renames: Renames::between([old.graph, new.graph]) };
    let mut inner = nodes::compare(old.graph, new.graph, rules);
    inner.extend(functions::compare(old.graph, new.graph, rules));
    let only_values =
        inner.iter().all(|change| matches!(change.details[..], [Detail::Weights { .. }]));
    let mut changes = interface::compare(old, new, only_values);
    if let (Some(old), Some(new)) = (old.meta_graph, new.meta_graph) {
        changes.extend(meta_graph::compare([old, new], rules));
    }
    changes.extend(versions(old.graph, new.graph));
    changes.extend(inner);
    changes
}

/// The changes in all MetaGraphs of two SavedModels, which are matched by their tags. If each has
/// only one, those two are compared whatever their tags.
pub fn diff_saved_models<'a>(
    old: &[MetaGraphView<'a>],
    new: &[MetaGraphView<'a>],
    options: &Options,
) -> Vec<Change<'a>> {
    let are_single = old.len() == 1 && new.len() == 1;
    let tagged = [old, new].map(|all| {
        let tags =
            |meta: &MetaGraphView| Vec::from_iter(BTreeSet::from_iter(meta.tags())).join(",");
        Vec::from_iter(all.iter().map(|meta| (tags(meta), *meta)))
    });
    let [old, new] = tagged
        .each_ref()
        .map(|all| all.iter().map(|it| (if are_single { "" } else { &it.0[..] }, it)));
    let mut changes = Vec::new();
    for pair in change::matched(old, new) {
        let describe = |(tags, meta): &(String, MetaGraphView)| {
            (tags.clone(), counted(meta.graph().unwrap_or_default().nodes().count(), "node"))
        };
        changes.extend(Change::of(Subject::MetaGraph, pair, describe, |old, new| {
            Vec::from_iter(Detail::if_differs("tags", &old.0, &new.0))
        }));
        let (Some((tags, old)), Some((_, new))) = pair else { continue };
        let graphs = [old, new].map(|meta| Graph::new(meta.graph().unwrap_or_default()));
        let sides = [(&graphs[0], old), (&graphs[1], new)];
        let [old, new] = sides.map(|(graph, meta)| Side { graph, meta_graph: Some(*meta) });
        let tags = Some(tags).filter(|tags| !are_single && *tags != "serve");
        changes.extend(
            diff(old, new, options)
                .into_iter()
                .map(|change| Change { tags: tags.cloned(), ..change }),
        );
    }
    changes
}

fn versions<'a>(old: &Graph, new: &Graph) -> Option<Change<'a>> {
    /// What TensorFlow asks for in any graph with functions. Every release since 2016 meets it.
    const USUAL_MIN_CONSUMER: i32 = 12;
    let [old, new] = [old, new].map(Graph::versions);
    let [old_bad, new_bad] = [old, new].map(|versions| {
        let bad = BTreeSet::from_iter(&versions.bad_consumers).into_iter().map(i32::to_string);
        Vec::from_iter(bad).join(", ")
    });
    let least = Detail::if_differs(
        "min_consumer",
        old.min_consumer.to_string(),
        new.min_consumer.to_string(),
    )
    .filter(|_| old.min_consumer.max(new.min_consumer) > USUAL_MIN_CONSUMER);
    let details = least.into_iter().chain(Detail::if_differs("bad_consumers", old_bad, new_bad));
    let describe = |()| ("versions".into(), format!("producer {}", new.producer));
    Change::of(Subject::Versions, (Some(()), Some(())), describe, |(), ()| details.collect())
}
