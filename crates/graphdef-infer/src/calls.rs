//! Infers function bodies for their callers, once for each set of arguments.

use std::rc::Rc;
use std::sync::Arc;

use foldhash::{HashMap, HashMapExt};
use graphdef_graph::{Graph, Tensor};
use graphdef_proto::{DataType, FunctionView};

use crate::annotations::{declared_arguments, refine_argument};
use crate::conflict::{Reports, Shown};
use crate::context::{Calls, Returned};
use crate::facts::Facts;
use crate::pass::{Pass, Setting};
use crate::plan::{Plan, plans};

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

    fn body(&mut self, position: usize, function: FunctionView<'a>) -> Rc<Body<'a>> {
        let body = self.bodies.entry(position).or_insert_with(|| {
            let graph = Graph::of_function(self.outer, function);
            let (plans, returns) = (plans(&graph), graph.returns());
            Rc::new(Body { graph, plans, declared: declared_arguments(function), returns })
        });
        body.clone()
    }
}

impl Calls for Functions<'_, '_> {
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
        let (arguments, stale) = bind(&body.declared, &question.1, stale || !self.sharp);
        let setting =
            Setting { sharp: self.sharp, arguments: &arguments, stale, input_shapes: &[] };
        self.in_progress.push(position);
        let (inference, found) = Pass::new(&body.graph, &body.plans, setting, self).run();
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
            results: body.returns.iter().map(|&result| inference.input(result).clone()).collect(),
            cost: inference.total_cost(),
            conflict,
            report: self.reports.add(&body.graph, found),
        });
        self.answers.insert(question, answer.clone());
        Some(answer)
    }
}

/// The arguments as the body sees them, and whether the shapes that it records are stale. They are
/// if the call passes a shape that the function was not traced with.
pub(crate) fn bind(declared: &[Facts], passed: &[Facts], stale: bool) -> (Vec<Facts>, bool) {
    let pairs = || passed.iter().zip(declared);
    let refined: Option<Vec<Facts>> =
        pairs().map(|(passed, declared)| refine_argument(passed, declared)).collect();
    let refined = refined.filter(|_| !stale);
    let stale = refined.is_none();
    let mut arguments = refined.unwrap_or_else(|| passed.to_vec());
    for (argument, declared) in arguments.iter_mut().zip(declared) {
        argument.dtype = if declared.dtype == DataType::INVALID {
            argument.dtype.base()
        } else {
            declared.dtype
        };
    }
    (arguments, stale)
}
