//! Variables that nothing restores, and tables that nothing fills.

use foldhash::HashSet;
use graphdef_analysis::{Endpoint, Held, Needs, Run, Writes};
use graphdef_graph::{Graph, NodeId};
use graphdef_ops::{declares, is_immutable_table, is_variable};
use graphdef_proto::{MetaGraphView, Place, SaverPart};

use crate::Code;
use crate::finding::Findings;
use crate::subject::Subject;

pub(super) fn check<'a>(subject: &Subject<'_, 'a>, findings: &mut Findings<'_, 'a>) {
    let graph = subject.graph;
    let has = |graph: &Graph, test: fn(&str) -> bool| graph.op_names().iter().any(|op| test(op));
    let has_tables = subject.scopes().any(|scope| has(subject.scope(scope), is_immutable_table));
    if !(has_tables || (subject.holder.is_saved_model && has(graph, is_variable))) {
        return;
    }
    let is_served = |place: Place| matches!(place, Place::SignatureOutput { signature, .. } if !signature.starts_with("__saved_model_"));
    let outputs: Vec<NodeId> = subject.nodes_in(is_served).collect();
    let mut empty = HashSet::default();
    if has_tables {
        // Without signatures any node may be fetched, but a table that nothing uses harms no one.
        let any_node = graph.ids().filter(|&id| declares(graph.op(id)).is_none());
        let fetched = if outputs.is_empty() { any_node.collect() } else { outputs.clone() };
        let fetches: Vec<Endpoint> = fetched.into_iter().map(Endpoint::Target).collect();
        for table in Needs::of(graph, &[], &fetches, Run::Session).empty_tables {
            empty.insert(table);
            match graph.find(table).filter(|&id| is_immutable_table(graph.op(id))) {
                Some(id) => findings.at(
                    id,
                    Code::EmptyTable,
                    "nothing fills this table, so every look-up fails",
                ),
                None => findings.overall(
                    Code::EmptyTable,
                    format!("nothing fills the table '{table}' of a function"),
                ),
            }
        }
    }
    if is_for_servers(subject) {
        left_empty_by_loaders(subject, &outputs, &empty, findings);
    }
}

/// A TF1 Hub module has neither a saver nor the tag `serve`. Its loader sets it up from collections.
pub(super) fn is_for_servers(subject: &Subject) -> bool {
    let is_served =
        |meta: MetaGraphView| meta.saver().is_some() || meta.tags().any(|tag| tag == "serve");
    subject.holder.is_saved_model && subject.holder.meta_graph.is_some_and(is_served)
}

/// A server runs the saver's restore op and the init op, and then only signatures.
fn left_empty_by_loaders(
    subject: &Subject,
    outputs: &[NodeId],
    empty: &HashSet<&str>,
    findings: &mut Findings,
) {
    let graph = subject.graph;
    let is_restore_op =
        |place: Place| place == Place::Saver { number: 0, part: SaverPart::Restore };
    let loading: Vec<NodeId> =
        subject.nodes_in(|place| is_restore_op(place) || place.is_init_op()).collect();
    let writes = Writes::by(graph, loading.iter().chain(outputs).copied());
    if writes.has_unknown_target {
        return;
    }
    let mut set: HashSet<Held> = writes.list.iter().map(|write| write.target).collect();
    // A custom op, or one that changes a part, may set whatever it is given.
    let loaded = graph.upstream(loading);
    let is_state = |op: &str| is_variable(op) || is_immutable_table(op);
    let state = graph
        .nodes_with_op(is_state)
        .filter_map(|id| Some((id, Held::declared_by(graph, None, id)?)));
    let state: Vec<(NodeId, Held)> = state.collect();
    set.extend(state.iter().filter(|&&(id, _)| loaded.contains(id)).map(|&(_, held)| held));

    let is_input = |place: Place| matches!(place, Place::SignatureInput { .. });
    let inputs = subject.references.iter().filter(|named| is_input(named.place));
    let feeds: Vec<_> = inputs.filter_map(|named| graph.resolve(named.name).tensor()).collect();
    let fetches: Vec<Endpoint> = outputs.iter().map(|&id| Endpoint::Target(id)).collect();
    let served = Needs::of(graph, &feeds, &fetches, Run::Session).nodes;
    let has_saver = subject.nodes_in(is_restore_op).next().is_some();
    for (id, held) in state {
        if !served.contains(id) || empty.contains(graph.name(id)) || !set.insert(held) {
            continue;
        }
        if !is_variable(graph.op(id)) {
            let message = "a signature needs this table, and no init op fills it, so a server's look-ups fail";
            findings.at(id, Code::EmptyTable, message);
        } else if has_saver {
            findings.at(
                id,
                Code::UnrestoredVariable,
                "a signature reads this variable, and nothing restores it",
            );
        } else {
            let message = "a signature reads this variable, and the model has no saver, so no server restores it";
            findings.at(id, Code::UnrestoredVariable, message);
        }
    }
}
