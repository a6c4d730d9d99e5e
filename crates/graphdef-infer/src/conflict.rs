//! Conflicts with their kind and place, gathered from a graph and the bodies that it runs.

use foldhash::{HashSet, HashSetExt};
use graphdef_graph::{Graph, NodeId};
use smallvec::SmallVec;

/// What disagrees at a node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum ConflictKind {
    /// The inputs or attrs do not fit the op, so the node fails if it runs.
    Inputs,
    /// A shape in `_output_shapes` or `output_shapes` contradicts what the op gives.
    Recorded,
}

/// A conflict at the node where it arises.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Conflict {
    /// What disagrees.
    pub kind: ConflictKind,
    /// How it disagrees, for a reader. It may quote the graph.
    pub reason: String,
    /// The function that holds the node; `None` in the top-level graph.
    pub function: Option<String>,
    /// The node's name.
    pub node: String,
}

impl Conflict {
    /// What identifies the conflict before and after an edit, which may change the reason.
    pub fn key(&self) -> (Option<&str>, &str, ConflictKind) {
        (self.function.as_deref(), &self.node, self.kind)
    }
}

/// What is shown for a node: its own first conflict, or else the first in the function it calls.
#[derive(Clone, Debug)]
pub(crate) struct Shown {
    pub kind: ConflictKind,
    pub message: String,
    /// Whether the message already names a function and a node in it.
    pub is_in_callee: bool,
}

/// A place in [`Reports`].
#[derive(Clone, Copy, Debug)]
pub(crate) struct ReportId(usize);

/// The conflicts that one visit of a node found.
#[derive(Debug, Default)]
pub(crate) struct Found {
    pub own: Vec<(ConflictKind, String)>,
    pub in_bodies: SmallVec<[ReportId; 2]>,
}

impl Found {
    pub fn is_empty(&self) -> bool {
        self.own.is_empty() && self.in_bodies.is_empty()
    }
}

#[derive(Default)]
struct Report {
    own: Vec<Conflict>,
    in_bodies: Vec<ReportId>,
}

/// The conflicts of each pass. Callers share a body's report, so that the work stays linear.
#[derive(Default)]
pub(crate) struct Reports(Vec<Report>);

impl Reports {
    /// Files what a pass found, if it found anything.
    pub fn add(&mut self, graph: &Graph, found: Vec<(NodeId, Found)>) -> Option<ReportId> {
        if found.is_empty() {
            return None;
        }
        let function = graph.function().map(|function| function.name());
        let mut report = Report::default();
        for (id, found) in found {
            report.own.extend(found.own.into_iter().map(|(kind, reason)| Conflict {
                kind,
                reason,
                function: function.map(str::to_owned),
                node: graph.name(id).to_owned(),
            }));
            report.in_bodies.extend(found.in_bodies);
        }
        self.0.push(report);
        Some(ReportId(self.0.len() - 1))
    }

    /// The conflicts of a report and of all below it, each once.
    pub fn gather(mut self, top: Option<ReportId>) -> Vec<Conflict> {
        let (mut all, mut pending) = (Vec::new(), Vec::from_iter(top));
        while let Some(ReportId(position)) = pending.pop() {
            let report = std::mem::take(&mut self.0[position]);
            all.extend(report.own);
            pending.extend(report.in_bodies.into_iter().rev());
        }
        let mut seen = HashSet::new();
        let is_first: Vec<bool> = all.iter().map(|conflict| seen.insert(conflict.key())).collect();
        all.into_iter()
            .zip(is_first)
            .filter_map(|(one, is_first)| is_first.then_some(one))
            .collect()
    }
}
