//! A model's layers, as a person would list them.

use std::collections::BTreeSet;

use foldhash::HashSet;
use graphdef_graph::{Flow, Graph, LoopSite, NodeId, Tensor};
use graphdef_infer::Inference;
use graphdef_ops::{Passing, is_constant, is_while, passing};
use graphdef_proto::{DataType, Shape};

use super::grouping::{Grouping, is_main_op};
use super::parameters::Holdings;
use super::{Subject, Work, trip_count};

/// One layer, or a run of them that is folded into one.
#[derive(Clone, Debug)]
pub struct Layer<'a> {
    /// Its scope, or the name of its first node.
    pub name: String,
    /// How many layers it stands for.
    pub count: usize,
    /// The types of the ops that do its work, the main ones first.
    pub ops: Vec<&'a str>,
    /// For each loop in it, the trip count if that is known.
    pub loops: Vec<Option<u64>>,
    /// The tensor that it gives to later layers, or as an output.
    pub result: Option<Tensor>,
    /// Of its result.
    pub shape: Shape,
    /// The elements of its weights.
    pub parameters: u128,
    /// Its cost.
    pub work: Work,
    /// The positions of the layers that it reads.
    pub sources: BTreeSet<usize>,
    /// The positions of the subject's inputs that it reads, and of the outputs that it gives.
    pub inputs: BTreeSet<usize>,
    /// The positions of the model's outputs that it gives.
    pub outputs: BTreeSet<usize>,
}

impl Layer<'_> {
    /// What it does, in a few words: `Conv2D, BiasAdd, Relu`.
    pub fn kind(&self) -> String {
        const SHOWN_OPS: usize = 3;
        let ops = self.ops[..self.ops.len().min(SHOWN_OPS)].join(", ");
        match self.loops[..] {
            _ if self.count > 1 => format!("{} layers: {ops}", self.count),
            [] => ops,
            [Some(trips)] => format!("loop of {trips}: {ops}"),
            [None] => format!("loop: {ops}"),
            _ => format!("{} loops: {ops}", self.loops.len()),
        }
    }
}

/// Shapes come from the first inference, and trip counts from the second.
pub(super) fn of<'a>(
    graph: &Graph<'a>,
    subject: &Subject,
    mut grouping: Grouping<'a>,
    (inference, costed): (&Inference, &Inference),
    holdings: &Holdings,
    works: &[(NodeId, Work)],
) -> Vec<Layer<'a>> {
    let mut ranks = vec![0; graph.len()];
    graph.order().nodes().iter().zip(0u32..).for_each(|(id, rank)| ranks[id.index()] = rank);
    let mut groups = Vec::from_iter(std::mem::take(&mut grouping.groups).into_iter().enumerate());
    groups.sort_by_key(|(_, group)| group.nodes.last().map(|id| ranks[id.index()]));
    let mut positions = vec![0; groups.len()];
    groups.iter().enumerate().for_each(|(position, (old, _))| positions[*old] = position);
    let group_of = std::mem::take(&mut grouping.group_of);
    let layer_of = |id: NodeId| group_of[id.index()].map(|group| positions[group as usize]);
    let mut layers = Vec::from_iter(groups.iter().map(|(_, group)| Layer {
        name: group.name.to_owned(),
        count: 1,
        ops: working_ops(graph, inference, &group.nodes),
        loops: loops(graph, costed, &group.nodes),
        result: None,
        shape: Shape::UNKNOWN,
        parameters: 0,
        work: Work::default(),
        sources: BTreeSet::new(),
        inputs: BTreeSet::new(),
        outputs: BTreeSet::new(),
    }));
    for (at, count) in holdings.parameters.iter().filter_map(|it| Some((layer_of(it.0)?, it.1))) {
        layers[at].parameters = layers[at].parameters.saturating_add(count);
    }
    for (at, work) in works.iter().filter_map(|it| Some((layer_of(it.0)?, it.1))) {
        layers[at].work = layers[at].work + work;
    }

    let input_at: foldhash::HashMap<Tensor, usize> =
        subject.inputs.iter().map(|input| input.tensor).zip(0..).collect();
    // A layer's result is the last tensor to leave it, and data rather than a size.
    let mut results: Vec<Option<(bool, u32, Tensor)>> = vec![None; layers.len()];
    let mut leave = |from: usize, tensor: Tensor| {
        let is_data = inference.tensor(tensor).dtype != DataType::INT32;
        let offer = (is_data, ranks[tensor.node.index()], tensor);
        if results[from].is_none_or(|old| (old.0, old.1) < (offer.0, offer.1)) {
            results[from] = Some(offer);
        }
    };
    for (at, (_, group)) in groups.iter().enumerate() {
        for input in group.nodes.iter().flat_map(|&id| graph.data_inputs(id).flatten()) {
            let origin = grouping.origin(graph, subject, input);
            layers[at].inputs.extend(input_at.get(&origin));
            let from = layer_of(origin.node).filter(|_| grouping.is_active[origin.node.index()]);
            if let Some(from) = from.filter(|&from| from != at) {
                layers[at].sources.insert(from);
                leave(from, origin);
            }
        }
    }
    for (position, output) in subject.outputs.iter().enumerate() {
        let origin = grouping.origin(graph, subject, output.tensor);
        if let Some(from) = layer_of(origin.node) {
            layers[from].outputs.insert(position);
            leave(from, origin);
        }
    }
    for (layer, result) in layers.iter_mut().zip(results) {
        layer.result = result.map(|it| it.2);
        layer.shape = layer.result.map(|it| inference.tensor(it).shape.clone()).unwrap_or_default();
    }
    layers
}

fn loops(graph: &Graph, inference: &Inference, nodes: &[NodeId]) -> Vec<Option<u64>> {
    let frames = graph.frames();
    let site = |&id: &NodeId| match frames.of_node(id) {
        Some(frame) => (frames[frame].parent.is_none() && frames[frame].loop_cond == Some(id))
            .then_some(LoopSite::Frame(frame)),
        None => is_while(graph.op(id)).then_some(LoopSite::While(id)),
    };
    nodes.iter().filter_map(site).map(|site| trip_count(graph, inference, site)).collect()
}

/// How much an op says about its layer; the least for the most.
pub(super) fn obscurity(op: &str) -> u8 {
    let has = |parts: &[&str]| parts.iter().any(|part| op.contains(part));
    match passing(op) {
        _ if is_while(op) || is_constant(op) || Flow::of(op) != Flow::Plain => 5,
        Some(Passing::Reshaped) => 3,
        Some(_) => 4,
        None if has(&["TensorList", "TensorArray", "NoOp", "Placeholder"]) => 5,
        None if op == "Transpose" || op.contains("ToBatch") || op.contains("ToSpace") => 3,
        None if op.ends_with("Softmax") => 1,
        None if is_main_op(op) => 0,
        None if has(&["Norm", "elu", "Elu", "Tanh", "Sigmoid", "Gather", "Erf", "BiasAdd"]) => 1,
        None if has(&["Shape", "Fill", "Range"]) => 4,
        None => 2,
    }
}

/// The ops that compute on data. Only a layer without any is known by the ops that move it.
fn working_ops<'a>(graph: &Graph<'a>, inference: &Inference, nodes: &[NodeId]) -> Vec<&'a str> {
    const WORKING: u8 = 2;
    let library = graph.library();
    let (mut ranked, mut seen, mut functions) =
        (Vec::new(), HashSet::default(), HashSet::default());
    for &id in nodes {
        let dtype = inference.tensor(id.output(0)).dtype;
        let is_on_sizes = matches!(dtype, DataType::INT32 | DataType::BOOL);
        let callees =
            library.callees(graph.node(id)).into_iter().filter(|&it| functions.insert(it));
        let inside = callees.flat_map(|position| library.functions()[position].nodes());
        let inside =
            inside.map(|node| (node.op(), false)).filter(|(op, _)| obscurity(op) < WORKING);
        for (op, is_on_sizes) in inside.chain([(graph.op(id), is_on_sizes)]) {
            if seen.insert((op, is_on_sizes)) {
                ranked.push((obscurity(op).max(if is_on_sizes { 4 } else { 0 }), op));
            }
        }
    }
    ranked.sort_by_key(|&(rank, _)| rank);
    let worst = ranked.first().map_or(0, |best| best.0).max(WORKING);
    let mut listed = HashSet::default();
    ranked
        .into_iter()
        .filter(|&(rank, op)| rank <= worst && listed.insert(op))
        .map(|it| it.1)
        .collect()
}
