//! Builds the ONNX model of a prepared module, or says what stands in the way.

use foldhash::HashSet;
use graphdef_edit::{Module, Port, Side};
use graphdef_graph::{NodeId, Tensor};
use graphdef_infer::infer;

use crate::detour::detour;
use crate::ends::{self, End, Named};
use crate::lower::{Lowering, Unit, Walk};
use crate::net::{Net, Subgraph, Val, types};
use crate::rules::{Value, dims_of};
use crate::tidy::tidy;
use crate::{ConvertError, MOST_BYTES, OPSETS, Obstacle, Onnx, Options, Prepared, Reason};

/// Builds the ONNX model and lends it to `deliver`. Returns what that gives, and the model's inputs
/// and outputs.
pub fn convert<T>(
    module: &Module,
    prepared: &Prepared,
    options: &Options,
    deliver: impl FnOnce(&Onnx) -> T,
) -> Result<(T, Vec<Port>), ConvertError> {
    if !OPSETS.contains(&options.opset) {
        return Err(ConvertError::Opset(options.opset));
    }
    let outline = module.outline();
    let graph = outline.graph();
    let inference = infer(&graph, &Default::default());
    let ends = ends::of(&graph, &inference, prepared, options)?;
    let (inputs, outputs): (Vec<End>, Vec<End>) =
        ends.into_iter().partition(|it| it.port.side == Side::Input);
    let constants = |function: Option<&str>, name: &str| {
        let body = function.map_or(Some(module.main()), |it| module.function(it))?;
        body.constant(body.find(name)?, MOST_BYTES)
    };
    let net = Net::new(options.opset);
    let shared = Lowering {
        net: &net,
        constants: &constants,
        obstacles: Default::default(),
        top_node: NodeId::at(0).into(),
        node_count: 0.into(),
    };
    let results = Vec::from_iter(outputs.iter().map(|it| it.tensor));
    let unit = Unit::new(&shared, &graph, &inference, results.clone());
    let (nodes, named) = net.apart(Vec::new(), || lower_ends(&net, &unit, inputs, outputs));

    let obstacles = shared.obstacles.take();
    if !obstacles.is_empty() {
        let can_cut = |it: Tensor| {
            unit.is_plain(it)
                && types::in_onnx(inference.tensor(it).dtype.base()).is_some()
                && prepared.nameable.contains(graph.name(it.node))
        };
        let (causes, obstacles) = first_causes(obstacles);
        return Err(ConvertError::Obstacles {
            obstacles,
            detour: detour(&graph, &causes, &results, can_cut),
        });
    }

    let on = |side| {
        named.iter().filter(|(end, _)| end.port.side == side).map(|(_, val)| val.id).collect()
    };
    let main = Subgraph { nodes, inputs: on(Side::Input), outputs: on(Side::Output) };
    let needed = net.state.borrow().needed(main.outputs.clone(), 0);
    tidy(&net, &needed, &main.outputs);
    let names = named.iter().map(|(end, val)| (val.id, end.port.tensor.clone())).collect();
    let delivered = deliver(&Onnx::new(&net.state.borrow(), &main, names, options.opset));
    Ok((delivered, named.into_iter().map(|(end, val)| end.described(val)).collect()))
}

/// Builds all between the inputs and the outputs, and returns those with their values. An end that
/// is refused is left out.
fn lower_ends<'n>(
    net: &'n Net<'n>,
    unit: &Unit<'_, 'n>,
    inputs: Vec<End>,
    outputs: Vec<End>,
) -> Vec<(End, Val<'n>)> {
    let (mut given, mut named) = (Vec::new(), Named::default());
    for end in inputs {
        let (id, facts) = (end.tensor.node, unit.inference.tensor(end.tensor));
        if types::in_onnx(facts.dtype.base()).is_none() {
            unit.refuse(id, Reason::Type(facts.dtype.base()));
            given.push((id, Value::Refused));
            continue;
        }
        let (input, seen) = end.input(net, facts.dtype.base(), dims_of(facts));
        given.push((id, Value::Tensor(seen)));
        named.add(end, input);
    }
    let mut walk = Walk::new(unit, given, 0);
    for mut end in outputs {
        let values = walk.fetch(&[Some(end.tensor)]);
        match values.and_then(|values| end.output(values[0].tensor()?, &named)) {
            Ok(output) => named.add(end, output),
            Err(reason) => unit.refuse(end.tensor.node, reason),
        }
    }
    named.ends
}

/// Leaves out the obstacles that only follow from others. Returns the top-level node of each too.
fn first_causes(all: Vec<(NodeId, Obstacle)>) -> (Vec<NodeId>, Vec<Obstacle>) {
    let is_cause = |obstacle: &Obstacle| obstacle.reason != Reason::Follows;
    let causes = Vec::from_iter(all.iter().filter(|(_, it)| is_cause(it)).map(|&(id, _)| id));
    let mut seen = HashSet::default();
    let obstacles = all.into_iter().map(|(_, obstacle)| obstacle);
    let obstacles = obstacles
        .filter(|it| (causes.is_empty() || is_cause(it)) && seen.insert(it.node.clone()))
        .collect();
    (causes, obstacles)
}
