//! Checks a whole model: each of its graphs, its file and its folder.

use graphdef_graph::Graph;
use graphdef_io::{Container, Model, OpenError};
use graphdef_proto::{MetaGraphView, disputed_map_entry};

use crate::finding::arrange;
use crate::graph::{check_graph, effects_in_graph};
use crate::subject::Holder;
use crate::{Code, Finding, Options, Severity};

/// The findings in one graph of a model, the worst first.
#[derive(Debug)]
pub struct Section<'a> {
    /// The graph's tags, joined by commas, if the model has several graphs.
    pub tags: Option<String>,
    /// What was found there.
    pub findings: Vec<Finding<'a>>,
}

/// Checks the graph that `tags` picks in full, and the file and folder with it. Without `tags` the
/// other graphs are searched for effects, since whoever loads the model may pick any of them.
pub fn check_model<'a>(
    model: &'a Model,
    tags: Option<&[String]>,
    options: &Options,
) -> Result<Vec<Section<'a>>, OpenError> {
    let all = model.meta_graphs();
    let mut of_file = file_findings(model, options);
    let is_served = |meta: &MetaGraphView| {
        meta.tags().next().is_some() && meta.tags().all(|tag| tag == "serve")
    };
    if model.container() == Container::SavedModel && tags.is_none() && !all.iter().any(is_served) {
        let shown: Vec<String> =
            all.iter().map(|&meta| format!("'{}'", joined_tags(meta))).collect();
        let message =
            format!("servers ask for the tag 'serve', and this model has {}", shown.join(" and "));
        of_file.push(Finding::of_file(Severity::Warning, Code::NoServeTag, message));
    }
    let mut sections = match model.select(tags) {
        Err(OpenError::Tags { .. }) if options.deny_effects && tags.is_none() => {
            all.iter().map(|&meta| section(model, Some(meta), options, check_graph)).collect()
        }
        chosen => {
            let chosen = chosen?.meta_graph;
            let mut sections = vec![section(model, chosen, options, check_graph)];
            let is_other = |meta: &&MetaGraphView| {
                tags.is_none() && !chosen.is_some_and(|own| std::ptr::eq(own.bytes(), meta.bytes()))
            };
            let others = all.iter().filter(is_other);
            sections.extend(
                others
                    .map(|&meta| section(model, Some(meta), options, effects_in_graph))
                    .filter(is_of_note),
            );
            sections
        }
    };
    of_file.append(&mut sections[0].findings);
    sections[0].findings = of_file;
    Ok(arranged(sections))
}

/// The part of [`check_model`] that a gate needs of a file that a loader may take in the place of
/// the one that was checked. A graph without effects has no section.
pub fn effects_in_model<'a>(model: &'a Model, options: &Options) -> Vec<Section<'a>> {
    let mut graphs: Vec<_> = model.meta_graphs().into_iter().map(Some).collect();
    graphs.extend((!model.container().has_meta_graph()).then_some(None));
    let of_file = Section { tags: None, findings: ambiguities(model, options) };
    let sections = graphs.into_iter().map(|meta| section(model, meta, options, effects_in_graph));
    arranged([of_file].into_iter().chain(sections).filter(is_of_note).collect())
}

fn section<'a>(
    model: &'a Model,
    meta_graph: Option<MetaGraphView<'a>>,
    options: &Options,
    check: fn(&Graph<'a>, Holder, &Options) -> Vec<Finding<'a>>,
) -> Section<'a> {
    let view = meta_graph.map_or(graphdef_proto::GraphView::new(model.bytes()), |meta| {
        meta.graph().unwrap_or_default()
    });
    let is_saved_model = model.container() == Container::SavedModel;
    let holder = Holder { meta_graph, is_saved_model, folder: model.folder(), model: Some(model) };
    let has_several = is_saved_model && MetaGraphView::all_in(model.bytes()).nth(1).is_some();
    Section {
        tags: meta_graph.filter(|_| has_several).map(joined_tags),
        findings: check(&Graph::new(view), holder, options),
    }
}

fn joined_tags(meta_graph: MetaGraphView) -> String {
    meta_graph.tags().collect::<Vec<_>>().join(",")
}

fn is_of_note(section: &Section) -> bool {
    section.findings.iter().any(|finding| !finding.code.is_remark())
}

fn arranged(sections: Vec<Section>) -> Vec<Section> {
    let sections = sections.into_iter();
    sections
        .map(|Section { tags, findings }| Section { tags, findings: arrange(findings) })
        .collect()
}

fn file_findings(model: &Model, options: &Options) -> Vec<Finding<'static>> {
    let mut findings = ambiguities(model, options);
    let (container, encoding) = (model.container(), model.encoding());
    if let Some(folder) = model.folder()
        && (container, encoding) != (Container::SavedModel, folder.expected_encoding())
    {
        let (name, expected) = (folder.file_name(), folder.expected_encoding());
        let message = format!(
            "{name} holds a {encoding} {container}, and loaders read it as a {expected} SavedModel"
        );
        findings.push(Finding::of_file(Severity::Error, Code::MisnamedFile, message));
    } else if let Some(folder) = model.folder().filter(|_| model.has_byte_order_mark()) {
        let message = format!(
            "{} has a byte order mark, and loaders read only plain UTF-8",
            folder.file_name()
        );
        findings.push(Finding::of_file(Severity::Error, Code::UnusableFile, message));
    }
    findings
}

/// The ways in which a loader may see another model in the file than we do. Only a gate asks.
fn ambiguities(model: &Model, options: &Options) -> Vec<Finding<'static>> {
    if !options.deny_effects {
        return Vec::new();
    }
    let reading = |other: &Model| {
        format!(
            "the file is also a {} {} with nodes of its own",
            other.encoding(),
            other.container()
        )
    };
    let mut messages: Vec<String> = model.other_readings().iter().map(reading).collect();
    if let Some(entry) = disputed_map_entry(model.bytes(), model.container().schema()) {
        messages.push(format!(
            "one {} has an unknown field, so Python drops the entry and C++ keeps it",
            entry.name
        ));
    }
    if model.has_disputed_escape() {
        messages.push(
            r"a string has \?, \X or \u005c, which Python and C++ read differently".to_owned(),
        );
    }
    if model.folder().is_some_and(|folder| folder.has_chunked_model()) {
        messages.push("the folder also has a saved_model.cpb, which is not checked".to_owned());
    }
    messages
        .into_iter()
        .map(|message| Finding::of_file(Severity::Error, Code::AmbiguousFile, message))
        .collect()
}
