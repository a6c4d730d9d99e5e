//! Finds the Reshapes whose constant shape was made for an input's old size.

use graphdef_graph::{Graph, NodeId, NodeSet, Tensor};
use graphdef_infer::{Options, infer};
use graphdef_ops::{Passing, is_constant};
use graphdef_proto::{Attr, Shape};
use graphdef_tensor::Array;

use crate::{FixedReshape, Module, Reach};

/// More sizes than any shape has.
const MOST_SHAPE_BYTES: usize = 4096;

/// An input whose shape changes.
pub(super) struct Resized {
    pub id: NodeId,
    pub old: Shape,
    pub new: Shape,
}

impl Resized {
    /// The first size that was known and changes, which is mostly the batch size, and its new value.
    fn lost_size(&self) -> Option<(i64, Option<i64>)> {
        let new = self.new.dims().unwrap_or_default();
        self.old.dims()?.iter().enumerate().find_map(|(axis, old)| {
            let new = new.get(axis).and_then(|dim| dim.size());
            Some((old.size().filter(|&old| Some(old) != new)?, new))
        })
    }
}

/// A Reshape with a constant shape, or one that begins with a constant.
struct Candidate {
    reshape: NodeId,
    constant: NodeId,
    sizes: Vec<i64>,
    is_whole: bool,
}

pub(super) fn fixed_reshapes(module: &Module, inputs: &[Resized]) -> Vec<FixedReshape> {
    let changed: Vec<&Resized> = inputs.iter().filter(|input| input.old != input.new).collect();
    if changed.is_empty() {
        return Vec::new();
    }
    // The names in calls are those that opening them gives.
    let mut opened = None;
    if !module.functions.is_empty() {
        let mut copy = module.clone();
        opened = super::inline(&mut copy).ok().map(|_| copy);
    }
    let outline = opened.as_ref().unwrap_or(module).outline();
    let graph = outline.graph();
    let lost = changed.iter().find_map(|input| input.lost_size());
    let affected = sized_by(&graph, changed.iter().map(|input| input.id));
    let mut found = candidates(&graph, |id| affected.contains(id));
    if !found.is_empty() {
        let input_shapes = changed.iter().map(|it| (it.id.output(0), it.new.clone())).collect();
        let inference = infer(&graph, &Options { input_shapes, ..Options::default() });
        let fits = |it: &Candidate| {
            let count = inference.input(graph.data_input(it.reshape, 0)).shape.element_count();
            let wanted =
                it.sizes.iter().try_fold(1u64, |all, &size| all.checked_mul(size.try_into().ok()?));
            count.zip(wanted.filter(|_| it.is_whole)).map(|(count, wanted)| count == wanted)
        };
        // A fixed Reshape gives its users the old size, so that they still seem to fit.
        let misfits = found.iter().filter(|it| fits(it) != Some(true) && it.depends_on(lost));
        let hidden = sized_by(&graph, misfits.map(|it| it.reshape));
        found.retain(|it| match fits(it) {
            Some(false) => true,
            Some(true) => hidden.contains(it.reshape) && it.depends_on(lost),
            None => it.depends_on(lost),
        });
    }
    let reach = |it: &Candidate| match it.constant.index() < module.main.id_count() {
        true => Reach::TopLevel,
        false => Reach::InCall,
    };
    let mut all = describe(&graph, found, lost, reach);
    let called = graph.library().needed_by(affected.iter().map(|id| graph.node(id)));
    for (&function, _) in graph.library().functions().iter().zip(called).filter(|(_, is)| *is) {
        let body = Graph::of_function(&graph, function);
        let mut found = candidates(&body, |_| true);
        found.retain(|it| lost.is_some_and(|(old, _)| it.sizes.first() == Some(&old)));
        all.extend(describe(&body, found, lost, |_| Reach::InFunction(function.name().to_owned())));
    }
    all
}

/// The nodes whose size may follow that of `roots`.
fn sized_by(graph: &Graph, roots: impl Iterator<Item = NodeId>) -> NodeSet {
    let mut sized = NodeSet::empty(graph);
    sized.grow(roots, |id| {
        let uses = graph.consumers(id).iter().filter(|&&used| !graph.edge_of(used).is_control());
        uses.map(|used| used.node)
    });
    sized
}

fn candidates(graph: &Graph, is_affected: impl Fn(NodeId) -> bool) -> Vec<Candidate> {
    let candidate = |reshape| {
        let origin = |tensor: Tensor| graph.origin(tensor, Passing::Routed).node;
        let shape = origin(graph.data_input(reshape, 1)?);
        let is_whole = !matches!(graph.op(shape), "Pack" | "ConcatV2");
        let constant = if is_whole { shape } else { origin(graph.data_input(shape, 0)?) };
        let value = graph.node(constant).attr("value").filter(|_| is_constant(graph.op(constant)));
        let array = Array::decode(value.and_then(Attr::tensor)?, MOST_SHAPE_BYTES).ok()?;
        let sizes = (array.byte_size() <= MOST_SHAPE_BYTES).then(|| array.ints())??;
        (!sizes.is_empty()).then_some(Candidate { reshape, constant, sizes, is_whole })
    };
    graph
        .nodes_with_op(|op| op == "Reshape")
        .filter(|&id| is_affected(id))
        .filter_map(candidate)
        .collect()
}

impl Candidate {
    /// Whether its sizes look as if the lost one went into them.
    fn depends_on(&self, lost: Option<(i64, Option<i64>)>) -> bool {
        let Some((old, _)) = lost else { return false };
        let is_fixed = self.is_whole && !self.sizes.contains(&-1);
        self.sizes[0] == old || (is_fixed && self.axis_of(old).is_some())
    }

    fn axis_of(&self, old: i64) -> Option<usize> {
        let equal = self.sizes.iter().position(|&size| size == old);
        equal.or_else(|| {
            self.sizes.iter().position(|&size| size > 0 && size.checked_rem(old) == Some(0))
        })
    }
}

fn describe(
    graph: &Graph,
    found: Vec<Candidate>,
    lost: Option<(i64, Option<i64>)>,
    reach: impl Fn(&Candidate) -> Reach,
) -> Vec<FixedReshape> {
    let mut seen = NodeSet::empty(graph);
    let distinct = found.into_iter().filter(|it| seen.insert(it.constant));
    let described = distinct.map(|it| {
        let mut remedy: Vec<Option<i64>> = it.sizes.iter().copied().map(Some).collect();
        let axis = lost.and_then(|(old, _)| it.axis_of(old)).unwrap_or(0);
        // A shape may leave only one size open.
        remedy[axis] =
            if it.sizes.contains(&-1) { lost.and_then(|(_, new)| new) } else { Some(-1) };
        FixedReshape {
            reshape: graph.name(it.reshape).to_owned(),
            constant: graph.name(it.constant).to_owned(),
            reach: reach(&it),
            sizes: it.sizes,
            remedy,
        }
    });
    described.collect()
}
