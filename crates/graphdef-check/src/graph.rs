//! Checks one graph with its functions.

use graphdef_graph::Graph;
use graphdef_proto::MetaGraphView;

use crate::subject::{Holder, Subject};
use crate::{Finding, Options, effects, finding, loading, rules, versions};

/// Every finding in a graph and its functions, the worst first. `meta_graph` is what holds the
/// graph, if anything does. For a SavedModel, [`check_model`](crate::check_model) also knows what its loaders do.
pub fn check<'a>(
    graph: &Graph<'a>,
    meta_graph: Option<MetaGraphView>,
    options: &Options,
) -> Vec<Finding<'a>> {
    finding::arrange(check_graph(graph, Holder { meta_graph, ..Holder::default() }, options))
}

pub(crate) fn check_graph<'a>(
    graph: &Graph<'a>,
    holder: Holder,
    options: &Options,
) -> Vec<Finding<'a>> {
    versions::for_version(options, |options| {
        let subject = Subject::new(graph, holder, options);
        let mut findings = rules::apply(graph, &subject.bodies, options);
        loading::weigh_by_loader(&subject, &mut findings);
        let meta_graph = holder.meta_graph.into_iter();
        findings.extend(meta_graph.flat_map(|meta| rules::signatures(graph, meta, options)));
        findings.extend(loading::check(&subject));
        findings.extend(effects::find(&subject));
        findings
    })
}

/// The part of [`check_graph`] that a gate needs: effects, and ops whose effects are unknown.
pub(crate) fn effects_in_graph<'a>(
    graph: &Graph<'a>,
    holder: Holder,
    options: &Options,
) -> Vec<Finding<'a>> {
    let subject = Subject::new(graph, holder, options);
    let mut findings = effects::find(&subject);
    let scopes = subject.scopes().filter(|_| options.deny_effects);
    findings.extend(scopes.flat_map(|scope| rules::op_types(subject.scope(scope), options)));
    findings
}
