//! Findings, and how they are collected.

use std::collections::hash_map::Entry;

use foldhash::HashMap;
use graphdef_graph::{Graph, NodeId};
use graphdef_ops::Release;

use crate::code::Class;
use crate::{Code, Options, Severity};

/// One thing to know about a graph. Names and the message may hold any text from the graph.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding<'a> {
    /// How bad it is.
    pub severity: Severity,
    /// Its kind.
    pub code: Code,
    /// The function that it is in; `None` at the top level.
    pub function: Option<&'a str>,
    /// `None` if it is about a whole graph or function.
    pub node: Option<&'a str>,
    /// What was found, without the place.
    pub message: String,
    /// How many nodes it stands for. `node` is the first of them.
    pub count: usize,
}

impl Finding<'_> {
    /// One that is about no graph in particular.
    pub(crate) fn of_file(severity: Severity, code: Code, message: String) -> Self {
        Finding { severity, code, function: None, node: None, message, count: 1 }
    }
}

/// Collects the findings in one graph or function body.
pub(crate) struct Findings<'g, 'a> {
    pub graph: &'g Graph<'a>,
    pub options: &'g Options,
    pub list: Vec<Finding<'a>>,
}

impl<'g, 'a> Findings<'g, 'a> {
    pub fn new(graph: &'g Graph<'a>, options: &'g Options) -> Self {
        Findings { graph, options, list: Vec::new() }
    }

    #[cold]
    pub fn at(&mut self, id: NodeId, code: Code, message: impl Into<String>) {
        let is_allowed = self.options.allowed_ops.contains(self.graph.op(id));
        self.add(Some(id), is_allowed, code, message.into());
    }

    pub fn overall(&mut self, code: Code, message: impl Into<String>) {
        self.add(None, false, code, message.into());
    }

    /// `is_allowed` says that the options accept the op to blame.
    pub fn add(&mut self, id: Option<NodeId>, is_allowed: bool, code: Code, message: String) {
        self.list.push(Finding {
            severity: self.severity(code, is_allowed),
            code,
            function: self.graph.function().map(|function| function.name()),
            node: id.map(|id| self.graph.name(id)),
            message,
            count: 1,
        });
    }

    fn severity(&self, code: Code, is_allowed: bool) -> Severity {
        let Options { deny_effects, cpu_only, .. } = self.options;
        match code.class() {
            Class::Import if code == Code::UnknownOp && *deny_effects => Severity::Error,
            Class::Import if self.graph.function().is_some() => Severity::Warning,
            Class::Import | Class::Fatal => Severity::Error,
            Class::Run => Severity::Warning,
            Class::Effect if *deny_effects && !is_allowed => Severity::Error,
            Class::Device if *cpu_only && !is_allowed => Severity::Error,
            Class::Effect | Class::Device | Class::Remark => Severity::Note,
        }
    }
}

/// Whether the release only logs an attr that it does not know. Earlier ones refuse the graph.
pub(crate) fn ignores_unknown_attrs(release: Release) -> bool {
    release > Release::V2_3
}

/// Puts the worst first, then sorts by code, and merges what is reported once.
pub(crate) fn arrange(mut findings: Vec<Finding>) -> Vec<Finding> {
    findings.sort_by_key(|finding| (finding.severity, finding.code));
    let mut arranged: Vec<Finding> = Vec::new();
    let mut firsts: HashMap<(Code, String), usize> = HashMap::default();
    for finding in findings {
        if finding.code.is_reported_once() {
            match firsts.entry((finding.code, finding.message.clone())) {
                Entry::Occupied(first) => {
                    arranged[*first.get()].count += 1;
                    continue;
                }
                Entry::Vacant(slot) => drop(slot.insert(arranged.len())),
            }
        }
        arranged.push(finding);
    }
    arranged
}
