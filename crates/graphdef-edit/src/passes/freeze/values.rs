//! Gives each variable its value.

use foldhash::{HashMap, HashSet};
use graphdef_analysis::Part;
use graphdef_analysis::weights::{Mismatch, Tie, Untied, Weights, WeightsError};
use graphdef_graph::NodeId;
use graphdef_io::Model;
use graphdef_ops::is_variable;
use graphdef_proto::Shape;
use graphdef_tensor::Array;

use super::super::declared::declared_type;
use super::handles::{Plain, make_plain};
use super::init_op::{Assigned, InitOp};
use super::state::{Exposed, expose};
use super::variable::{Variable, written_variables};
use crate::module::FunctionId;
use crate::{EditError, Module, NewNode};

/// What is to become of a variable that the graph writes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Written {
    Refuse,
    Expose,
    Keep,
}

/// A node that declares a variable.
struct Declaration {
    scope: Option<FunctionId>,
    id: NodeId,
    variable: Variable,
    name: String,
}

/// What freezing the variables left.
#[derive(Default)]
pub(super) struct Frozen {
    pub states: Vec<Exposed>,
    /// How many variables stay, because they are written.
    pub kept: usize,
}

/// Makes every variable of the module a constant, and every use of its handle a plain op.
pub(super) fn freeze<'a>(
    module: &mut Module<'a>,
    model: &'a Model,
    init_op: &InitOp,
    policy: Written,
) -> Result<Frozen, EditError> {
    let mut declarations = declarations(module);
    let mut frozen = Frozen::default();
    if declarations.is_empty() {
        return Ok(frozen);
    }
    let written: HashSet<Variable> = written_variables(module);
    let mut names = Vec::new();
    let mut changing: HashMap<Variable, Vec<NodeId>> = HashMap::default();
    for it in declarations.extract_if(.., |it| written.contains(&it.variable)) {
        // A branch or a loop that opens the variable by its shared name has no edge for its value.
        if let Some(function) = it.scope.filter(|_| policy == Written::Expose) {
            let node = module.functions[function].name.to_string();
            return Err(EditError::TangledState { variable: it.name, node });
        }
        let nodes = changing.entry(it.variable.clone()).or_default();
        names.extend(nodes.is_empty().then_some((it.name, it.variable)));
        nodes.push(it.id);
    }
    match policy {
        Written::Refuse if !names.is_empty() => {
            return Err(EditError::WrittenVariables {
                names: names.into_iter().map(|(name, _)| name).collect(),
            });
        }
        Written::Expose => {
            for (name, variable) in names {
                frozen.states.push(expose(module, &name, &changing[&variable])?);
            }
        }
        _ => frozen.kept = names.len(),
    }

    let values = restored_values(module, model, init_op, &declarations)?;
    let mut plain: HashMap<Option<FunctionId>, Vec<(NodeId, Plain)>> = HashMap::default();
    let mut first: HashMap<&Variable, NodeId> = HashMap::default();
    for Declaration { scope, id, variable, name } in &declarations {
        let body = match scope {
            Some(function) => module.functions.body_mut(*function),
            None => &mut module.main,
        };
        let dtype = declared_type(body, *id);
        let twin = first.get(variable).filter(|_| scope.is_none());
        let (node, shape) = match (init_op.value_of(variable), twin) {
            (Some(Assigned::Fixed(value)), _) if scope.is_none() && body.contains(value.node) => {
                (NewNode::identity(dtype).reading([value]), Shape::UNKNOWN)
            }
            (Some(_), _) => return Err(EditError::AssignedAtLoad { name: name.clone() }),
            // The weights are written once, however many nodes declare them.
            (None, Some(twin)) => {
                (NewNode::identity(dtype).reading([twin.output(0)]), values[variable].shape())
            }
            (None, None) => (NewNode::constant(values[variable].clone()), values[variable].shape()),
        };
        let is_ref = body.op(*id) != "VarHandleOp";
        body.replace(*id, node.reading(Vec::from_iter(body.control_inputs(*id))));
        if scope.is_none() {
            first.entry(variable).or_insert(*id);
        }
        plain
            .entry(*scope)
            .or_default()
            .push((*id, Plain { name: name.as_str().into(), dtype, shape, is_ref }));
    }
    make_plain(module, plain)?;
    Ok(frozen)
}

fn declarations(module: &Module) -> Vec<Declaration> {
    let functions = &module.functions;
    let declaring = functions
        .ids()
        .into_iter()
        .filter(|&id| functions.nodes(id).iter().any(|it| is_variable(it.op())));
    let bodies = [(None, &module.main)]
        .into_iter()
        .chain(declaring.map(|id| (Some(id), &**functions.body(id))));
    let mut all = Vec::new();
    for (scope, body) in bodies {
        all.extend(body.ids().filter(|&id| is_variable(body.op(id))).map(|id| Declaration {
            scope,
            id,
            variable: Variable::declared_by(body, id),
            name: body.name(id).into(),
        }));
    }
    all
}

/// The checkpoint's tensor for each variable that the init op leaves alone, with its checksum verified.
fn restored_values<'a>(
    module: &Module<'a>,
    model: &'a Model,
    init_op: &InitOp,
    declarations: &[Declaration],
) -> Result<HashMap<Variable, Array<'a>>, WeightsError> {
    let mut seen = HashSet::default();
    let needed = declarations
        .iter()
        .filter(|it| init_op.value_of(&it.variable).is_none() && seen.insert(&it.variable));
    let needed = Vec::from_iter(needed);
    let Some(example) = needed.first() else { return Ok(HashMap::default()) };
    let checkpoint = model
        .checkpoint()?
        .ok_or_else(|| WeightsError::NoCheckpoint { variable: example.name.clone() })?;
    let weights = Weights::of(module.main.stored(), module.meta_graph(), checkpoint);
    let (mut ties, mut faults): (Vec<(&Variable, &Tie)>, _) = (Vec::new(), Vec::new());
    for Declaration { variable, name, .. } in needed {
        match weights.get(variable.as_held(), Part::Whole) {
            Some(Ok(tie)) => ties.push((variable, tie)),
            Some(Err(fault)) => faults.push((name.clone(), fault.mismatch.clone())),
            None => faults.push((name.clone(), Mismatch::Unrestored)),
        }
    }
    if !faults.is_empty() {
        return Err(Untied(faults).into());
    }
    if let Some(error) = checkpoint.verify(ties.iter().map(|(_, tie)| tie.entry)).into_iter().next()
    {
        return Err(error.into());
    }
    ties.into_iter().map(|(variable, tie)| Ok((variable.clone(), tie.read()?))).collect()
}
