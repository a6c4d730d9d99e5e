//! All that inference needs to know of an op type, looked up once a graph.

use graphdef_graph::Graph;
use graphdef_ops::Argument;
use graphdef_proto::OpView;

use crate::flops::{self, Formula};
use crate::fold::Fold;
use crate::rules::{self, Rule};

pub(crate) struct Plan<'a> {
    pub definition: OpView<'a>,
    pub outputs: Vec<Argument<'a>>,
    pub rule: Option<Rule>,
    pub fold: Option<Fold>,
    pub formula: Formula,
}

/// A plan for each of the graph's op types; `None` for a custom op.
pub(crate) fn plans<'a>(graph: &Graph<'a>) -> Vec<Option<Plan<'a>>> {
    let plan = |&op: &&str| {
        let definition = graph.library().op_definition(op)?;
        let outputs = definition.outputs().map(Argument::new).collect();
        Some(if graph.library().position(op).is_some() {
            let rule = Some(rules::functional::function_as_op as Rule);
            Plan { definition, outputs, rule, fold: None, formula: |_| None }
        } else {
            let (rule, fold) = (rules::find(op), Fold::find(op));
            Plan { definition, outputs, rule, fold, formula: flops::formula(op) }
        })
    };
    graph.op_names().iter().map(plan).collect()
}
