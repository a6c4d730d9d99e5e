//! Infers function bodies for their callers, once for each set of arguments.

use std::rc::Rc;
use std::sync::Arc;

use foldhash::{HashMap, HashMapExt};
use graphdef_graph::{Graph, Tensor};
use graphdef_proto::{DataType, FunctionView};

use crate::annotations::{declared_arguments, is_as_traced};
use crate::conflict::{Reports, Shown};
use crate::context::{Calls, Returned};
use crate::facts::Facts;
use crate::pass::{Pass, Setting, prepare_for_pass};
use crate::plan::{Plan, plans};
use crate::sweep::Outcome;

/// How deep calls are followed.
const MAX_DEPTH: usize = 48;
/// Calls with ever new arguments can multiply, so the bytes of all bodies that are inferred may
/// come to this many times the library's, plus the allowance.
const MAX_REPEATS: usize = 16;
const BYTE_ALLOWANCE: usize = 16 << 20;

struct Body<'a> {
    graph: Graph<'a>,
    plans: Vec<Option<Plan<'a>>>,
    declared: Vec<Facts>,
    returns: Vec<Option<Tensor>>,
}

impl<'a> Body<'a> {
    fn new(outer: &Graph<'a>, function: FunctionView<'a>) -> Self {
        let graph = Graph::of_function(outer, function);
        prepare_for_pass(&graph);
        let (plans, returns) = (plans(&graph), graph.returns());
        Body { graph, plans, declared: declared_arguments(function), returns }
    }
}

/// The positions of the functions that a graph's calls, conditionals and loops run.
fn callees(graph: &Graph) -> Vec<usize> {
    graph.calling_nodes().flat_map(|id| graph.called_functions(id)).collect()
}

pub(crate) struct Functions<'g, 'a> {
    outer: &'g Graph<'a>,
    sharp: bool,
    /// By position in the library.
    bodies: HashMap<usize, Rc<Body<'a>>>,
    answers: HashMap<(usize, Vec<Facts>, bool), Arc<Returned>>,
    in_progress: Vec<usize>,
    byte_budget: usize,
    pub reports: Reports,
}

impl<'g, 'a> Functions<'g, 'a> {
    pub fn new(outer: &'g Graph<'a>, sharp: bool) -> Self {
        Functions {
            outer,
            sharp,
            bodies: HashMap::new(),
            answers: HashMap::new(),
            in_progress: Vec::new(),
            reports: Reports::default(),
            byte_budget: outer
                .library()
                .view()
                .bytes()
                .len()
                .saturating_mul(MAX_REPEATS)
                .saturating_add(BYTE_ALLOWANCE),
        }
    }

    /// Indexes the functions that the graph runs ahead of their inference, which takes one core.
    pub fn prepare(&mut self) {
        let (outer, library) = (self.outer, self.outer.library());
        let mut pending = callees(outer);
        for _ in 0..MAX_DEPTH {
            pending.sort_unstable();
            pending.dedup();
            pending.retain(|position| !self.bodies.contains_key(position));
            let bodies = library.map_functions(&pending, |function| {
                let body = Body::new(outer, function);
                (callees(&body.graph), body)
            });
            for (position, (called, body)) in std::mem::take(&mut pending).into_iter().zip(bodies) {
                self.bodies.insert(position, Rc::new(body));
                pending.extend(called);
            }
        }
    }

    fn body(&mut self, position: usize, function: FunctionView<'a>) -> Rc<Body<'a>> {
        let body = self.bodies.entry(position);
        body.or_insert_with(|| Rc::new(Body::new(self.outer, function))).clone()
    }
}

impl Calls for Functions<'_, '_> {
    fn exists(&self, name: &str) -> bool {
        self.outer.library().position(name).is_some()
    }

    fn call(&mut self, name: &str, arguments: Vec<Facts>, stale: bool) -> Option<Arc<Returned>> {
        let position = self.outer.library().position(name)?;
        self.byte_budget = self.byte_budget.checked_sub(arguments.len())?;
        let question = (position, arguments, stale);
        if let Some(answer) = self.answers.get(&question) {
            return Some(answer.clone());
        }
        if self.in_progress.len() >= MAX_DEPTH || self.in_progress.contains(&position) {
            return None;
        }
        let function = self.outer.library().functions()[position];
        self.byte_budget = self.byte_budget.checked_sub(function.bytes().len())?;
        let body = self.body(position, function);
        if question.1.len() != body.declared.len() {
            return None;
        }
        // Import reads none of the shapes that a function records.
        let stale = stale || !self.sharp;
        let (arguments, untraced) = bind(&body.declared, &question.1, stale);
        let setting = Setting {
            sharp: self.sharp,
            arguments: &arguments,
            untraced: &untraced,
            stale,
            ..Setting::default()
        };
        self.in_progress.push(position);
        let Outcome { inference, found, assignments } =
            Pass::new(&body.graph, &body.plans, setting, self).run();
        self.in_progress.pop();
        let conflict = inference.conflicts.first_key_value().map(|(&node, shown)| {
            if shown.is_in_callee {
                return shown.clone();
            }
            let (node, reason) = (body.graph.name(node), &shown.message);
            let message = format!("in function {name}, node {node}: {reason}");
            Shown { kind: shown.kind, message, is_in_callee: true }
        });
        let answer = Arc::new(Returned {
            results: body.returns.iter().map(|&result| leaving(inference.input(result))).collect(),
            is_stale: body
                .returns
                .iter()
                .flatten()
                .any(|result| inference.record(result.node).is_stale),
            assignments,
            cost: inference.total_cost(),
            nodes: inference.called_nodes(body.graph.ids()).saturating_add(body.graph.len() as u32),
            conflict,
            report: self.reports.add(&body.graph, found),
        });
        self.answers.insert(question, answer.clone());
        Some(answer)
    }
}

/// A result as the caller sees it. Nobody checks the writes to an array that leaves its function.
fn leaving(result: &Facts) -> Facts {
    match result.handle.as_deref() {
        Some(array) if result.dtype == DataType::RESOURCE && array.is_blank() => {
            Facts { handle: Some(Arc::new(array.with_any_content())), ..result.clone() }
        }
        _ => result.clone(),
    }
}

/// The arguments as the body sees them, and for each whether it may differ from the one that the
/// function was traced with. Nothing checks a declared shape at run time, so it adds nothing. Only
/// of a variable that comes from outside the graph is the function's word taken.
pub(crate) fn bind(declared: &[Facts], passed: &[Facts], stale: bool) -> (Vec<Facts>, Vec<bool>) {
    let bound = passed.iter().zip(declared).map(|(passed, declared)| {
        let mut argument = passed.clone();
        argument.dtype = match declared.dtype {
            DataType::INVALID => passed.dtype.base(),
            dtype => dtype,
        };
        if !stale && argument.dtype == DataType::RESOURCE && argument.handle.is_none() {
            argument.handle.clone_from(&declared.handle);
        }
        (argument, !is_as_traced(passed, declared))
    });
    bound.unzip()
}
