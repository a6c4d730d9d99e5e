//! Version 2 conditionals and loops, whose branches and bodies are functions.

use graphdef_graph::{CallSite, Callee, Graph, NodeId, NodeSet};
use graphdef_infer::{Inference, infer_body};

use super::flow::{choose, repeat};
use super::{Unit, Walk, deeper};
use crate::error::{Reason, Result, require};
use crate::net::Val;
use crate::rules::{Outputs, Value, dims_of, truth};

struct Function<'n> {
    graph: Graph<'n>,
    inference: Inference,
}

impl Function<'_> {
    /// The positions of the arguments that these results need.
    fn arguments_of(&self, results: &[usize]) -> Vec<usize> {
        let (graph, returns) = (&self.graph, self.graph.returns());
        let mut needed = NodeSet::empty(graph);
        let roots = results.iter().filter_map(|&it| *returns.get(it)?).map(|it| it.node);
        needed.grow(roots, |id| graph.data_inputs(id).flatten().map(|it| it.node));
        needed.iter().filter_map(|id| graph.argument_index(id)).collect()
    }
}

impl<'n> Walk<'_, 'n> {
    /// Only the outputs that something uses are built: others may serve gradients alone.
    pub(super) fn call(
        &self,
        id: NodeId,
        site: &CallSite<'n>,
        mut values: Vec<Value<'n>>,
    ) -> Outputs<'n> {
        let Unit { graph, inference, .. } = *self.unit;
        let facts = inference.call_arguments(graph, id);
        let open = |callee: Callee<'n>| {
            let graph = Graph::of_function(
                graph,
                graph.library().find(callee.name()).ok_or(Reason::Malformed)?,
            );
            Ok(Function { inference: infer_body(&graph, &facts), graph })
        };
        let functions = site.callees().into_iter().map(open).collect::<Result<Vec<_>>>()?;
        let count = inference.outputs(id).len();
        let mut used = Vec::from_iter(self.unit.used_ports(id).filter(|&port| port < count));
        used.sort_unstable();
        used.dedup();
        require(!functions.is_empty() && values.len() >= site.first_argument(), Reason::Malformed)?;
        let arguments = values.split_off(site.first_argument());
        let run = |branch: usize, depth| self.run(&functions[branch], &arguments, &used, depth);
        let results = match site {
            CallSite::While { .. } => return self.run_loop(id, &functions, arguments, used),
            CallSite::Direct(_) => run(0, self.depth)?,
            CallSite::If { .. } => {
                choose(truth(values[0].tensor()?)?, |holds| run(usize::from(!holds), self.depth))?
            }
            CallSite::Case(_) => {
                switch(values[0].tensor()?.scalar(), 0..functions.len(), self.depth, &run)?
            }
        };
        Ok(placed(vec![Value::Refused; count], &used, &results))
    }

    /// The results at these positions.
    fn run(
        &self,
        function: &Function<'n>,
        arguments: &[Value<'n>],
        results: &[usize],
        depth: usize,
    ) -> Outputs<'n> {
        let (graph, returns) = (&function.graph, function.graph.returns());
        let unit = Unit::new(
            self.unit.shared,
            graph,
            &function.inference,
            returns.iter().flatten().copied().collect(),
        );
        let given = graph
            .ids()
            .map_while(|id| Some((id, arguments.get(graph.argument_index(id)?)?.clone())));
        let wanted = Vec::from_iter(results.iter().map(|&it| *returns.get(it)?));
        Walk::new(&unit, given, deeper(depth)?).fetch(&wanted)
    }

    /// What the body returns unchanged is not carried, and so a constant stays one.
    fn run_loop(
        &self,
        id: NodeId,
        functions: &[Function<'n>],
        initial: Vec<Value<'n>>,
        mut live: Vec<usize>,
    ) -> Outputs<'n> {
        let [test, body] = functions else { return Err(Reason::Malformed) };
        let is_unchanged = body.graph.unchanged_arguments();
        require(is_unchanged.len() == initial.len(), Reason::Malformed)?;
        live.extend(test.arguments_of(&[0]));
        let mut count = usize::MAX;
        while std::mem::replace(&mut count, live.len()) != live.len() {
            live.extend(body.arguments_of(&live));
            live.sort_unstable();
            live.dedup();
        }
        live.retain(|&position| is_unchanged.get(position) == Some(&false));
        let facts = |position: usize| self.unit.inference.tensor(id.output(position as u32));
        let state =
            live.iter().map(|&position| (initial[position].clone(), dims_of(facts(position))));
        let all = |state: &[Value<'n>]| placed(initial.clone(), &live, state);
        let last = repeat(
            self.unit.shared.net,
            state.collect(),
            |state| truth(self.run(test, &all(state), &[0], self.depth)?[0].tensor()?),
            |state| self.run(body, &all(state), &live, self.depth),
        )?;
        Ok(all(&last))
    }
}

fn placed<'n>(
    mut all: Vec<Value<'n>>,
    positions: &[usize],
    values: &[Value<'n>],
) -> Vec<Value<'n>> {
    positions.iter().zip(values).for_each(|(&position, value)| all[position] = value.clone());
    all
}

/// An index that is out of range picks the last branch.
fn switch<'n>(
    index: Val<'n>,
    branches: std::ops::Range<usize>,
    depth: usize,
    run: &dyn Fn(usize, usize) -> Outputs<'n>,
) -> Outputs<'n> {
    if branches.len() == 1 {
        return run(branches.start, depth);
    }
    let middle = branches.start.midpoint(branches.end);
    choose(!index.less(0) & index.less(middle as i64), |holds| {
        switch(
            index,
            if holds { branches.start..middle } else { middle..branches.end },
            deeper(depth)?,
            run,
        )
    })
}
