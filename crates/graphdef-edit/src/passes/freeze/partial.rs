//! Freezes as much of a part of a model as can be frozen, and refuses nothing.

use graphdef_analysis::weights::WeightsError;
use graphdef_graph::{InputName, NodeId};
use graphdef_io::Model;
use graphdef_ops::State;

use super::super::inline::inline_before;
use super::super::unused_functions::{Spare, drop_unused_functions};
use super::init_op::InitOp;
use super::tables::{self, INIT_ALL_TABLES};
use super::values::{self, Written};
use crate::{EditError, Module, Note, Port, Remark, Report};

/// Runs a pass that keeps a part of a model, and gives that part the values of its variables and
/// tables. A variable stays one if the part writes it, or if no checkpoint can give it a value.
pub fn with_weights<'a>(
    module: &mut Module<'a>,
    model: &'a Model,
    keep_part: impl FnOnce(&mut Module<'a>) -> Result<Report, EditError>,
) -> Result<Report, EditError> {
    if !model.may_have_weights() {
        return keep_part(module);
    }
    let init_op = InitOp::take_from(module);
    let mut report = keep_part(module)?;
    let mut whole = module.clone();
    let notes = match embed(&mut whole, model, &init_op, &report.ports) {
        Ok(notes) => notes,
        Err(EditError::Weights(WeightsError::NoCheckpoint { .. })) => return Ok(report),
        Err(error) => {
            report.notes.push(Note::WithoutWeights { reason: error.to_string() });
            return Ok(report);
        }
    };
    *module = whole;
    report.notes.retain(|note| !matches!(note, Note::ReadsCheckpoint { .. }));
    report.notes.extend(notes);
    if module.main.find(INIT_ALL_TABLES).is_some() && !report.ports.is_empty() {
        use_one_initializer(module, &mut report.ports);
    }
    drop_unused_functions(module, Spare::Drop);
    Ok(report)
}

/// Puts in the values of the tables, and of the variables that are only read.
fn embed<'a>(
    module: &mut Module<'a>,
    model: &'a Model,
    init_op: &InitOp,
    ports: &[Port],
) -> Result<Vec<Note>, EditError> {
    let initializers = ports.iter().filter(|port| fills_table(port));
    let initializers = initializers.filter_map(|port| node_of(module, port)).collect();
    inline_before(module, initializers)?;
    let variables = values::freeze(module, model, init_op, Written::Keep)?.kept;
    let mut notes = tables::embed(module, model)?;
    notes.extend((variables > 0).then_some(Note::ReadsCheckpoint { variables, tables: 0 }));
    Ok(notes)
}

/// Lists the node that now fills all tables in place of those that filled each, and drops the
/// paths of the assets, which are of no use any more.
fn use_one_initializer(module: &mut Module, ports: &mut Vec<Port>) {
    ports.retain(|port| !fills_table(port));
    ports.push(Port::target(INIT_ALL_TABLES.into()).with(Remark::Initializes(State::Table)));
    let assets = tables::asset_nodes(module);
    let roots = ports.iter().filter_map(|port| node_of(module, port));
    let roots = roots.filter(|id| !assets.contains_key(id));
    let needed = module.main.reach(roots, |id| module.main.sources(id));
    module.main.retain(|id| needed.contains(id));
    ports.retain(|port| node_of(module, port).is_some());
}

fn fills_table(port: &Port) -> bool {
    port.remark == Some(Remark::Initializes(State::Table))
}

fn node_of(module: &Module, port: &Port) -> Option<NodeId> {
    module.main.find(InputName::parse(&port.tensor).node())
}
