//! Every fault of a graph, one by one, for comparing it before and after an edit.

use std::fmt;

use foldhash::HashSet;
use graphdef_graph::Graph;
use graphdef_infer::{Conflict, ConflictKind, infer};

use crate::code::Class;
use crate::{Code, Options, Severity, rules};

/// Something that keeps a graph from loading or running. It may hold any text from the graph.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    /// Its kind.
    pub code: Code,
    /// The function that it is in; `None` at the top level.
    pub function: Option<String>,
    /// `None` if it is about a whole graph or function.
    pub node: Option<String>,
    /// What is wrong, without the place.
    pub message: String,
    /// Whether TensorFlow refuses the graph for it, and does not only fail in a run.
    pub stops_import: bool,
}

/// How far [`faults`] follows shapes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Depth {
    /// As far as TensorFlow's import does.
    Import,
    /// Also through loops and conditionals, which takes a second inference.
    Run,
}

/// The faults at the top level and in every function, with none merged or hidden as the
/// consequence of another. No weights are read, and none are judged.
pub fn faults(graph: &Graph, depth: Depth) -> Vec<Fault> {
    let at_import = || {
        let bodies = graph.library().map_all(|function| Graph::of_function(graph, function));
        let (findings, inference) = rules::all_but_shapes(graph, &bodies, &Options::default());
        (findings, inference.all_conflicts().to_vec())
    };
    // One after the other, since two inferences at once would take twice the memory.
    let (findings, conflicts) = at_import();
    let in_a_run = (depth == Depth::Run).then(|| infer(graph, &Default::default()));

    let breaks = findings.into_iter().filter(|finding| match finding.code {
        Code::BrokenFrame | Code::MissingFunction | Code::CallMismatch => true,
        Code::FunctionResult | Code::UnboundAttr => true,
        code => code.class() == Class::Import || finding.severity == Severity::Error,
    });
    let mut all = Vec::from_iter(breaks.map(|finding| Fault {
        code: finding.code,
        function: finding.function.map(str::to_owned),
        node: finding.node.map(str::to_owned),
        stops_import: finding.severity == Severity::Error,
        message: finding.message,
    }));
    all.extend(conflicts.iter().map(|conflict| of_conflict(conflict, true)));
    let seen: HashSet<_> = conflicts.iter().map(Conflict::key).collect();
    // A run does not mind what a body records.
    let later = in_a_run.iter().flat_map(|inference| inference.all_conflicts());
    let later = later.filter(|it| it.kind == ConflictKind::Inputs && !seen.contains(&it.key()));
    all.extend(later.map(|conflict| of_conflict(conflict, false)));
    all
}

fn of_conflict(conflict: &Conflict, stops_import: bool) -> Fault {
    Fault {
        code: rules::code_of(conflict.kind),
        function: conflict.function.clone(),
        node: Some(conflict.node.clone()),
        message: conflict.reason.clone(),
        stops_import,
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.code)?;
        if let Some(node) = &self.node {
            write!(f, " at '{node}'")?;
        }
        if let Some(function) = &self.function {
            write!(f, " in function '{function}'")?;
        }
        write!(f, ": {}", self.message)
    }
}
