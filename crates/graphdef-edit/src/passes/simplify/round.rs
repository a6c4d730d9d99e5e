//! One visit to each body: the top level, and then the functions that it reaches.

use foldhash::{HashMap, HashSet};
use graphdef_graph::{CallSite, Graph, NodeId, Tensor};
use graphdef_infer::{Facts, infer_from_ops};
use graphdef_ops::{Purity, filled_input, is_placeholder, is_ref_variable};
use graphdef_tensor::Array;

use super::super::inline::Budget;
use super::super::upstream::own_purity;
use super::protected::{Protected, malformed_node};
use super::rewriter::{Rewriter, Shapes};
use super::{Pass, Simplified, Simplify};
use super::{affine, arithmetic, conditionals, constants, dilation, duplicates};
use super::{edges, identities, layouts, lists, loop_state, no_ops, shared_memory, unroll};
use crate::module::FunctionId;
use crate::{Body, EditError, Module};

/// Changes the graph at a node, and returns `Some` if it did.
type Rule = fn(&mut Rewriter, NodeId) -> Option<()>;

/// In the order in which they are tried at each node.
const RULES: [(Pass, Rule); 15] = [
    (Pass::Edges, edges::drop_needless),
    (Pass::Duplicates, duplicates::merge),
    (Pass::Lists, lists::lower),
    (Pass::NoOps, no_ops::remove),
    (Pass::Identities, identities::bypass),
    (Pass::Constants, constants::fold),
    (Pass::Shapes, constants::fold_known),
    (Pass::Shapes, constants::fold_filled),
    (Pass::Shapes, constants::fix_reshape),
    (Pass::Dilation, dilation::dilate),
    (Pass::BatchNorm, affine::fold),
    (Pass::Arithmetic, arithmetic::join),
    (Pass::Arithmetic, layouts::join),
    // The rules before may have left one.
    (Pass::Identities, identities::bypass),
    (Pass::Duplicates, duplicates::merge_constant),
];

/// What holds of a function's arguments whenever it runs.
#[derive(Default)]
struct Arguments<'a> {
    facts: Vec<Facts>,
    values: Vec<Option<Array<'a>>>,
}

struct Round<'r, 'a> {
    options: &'r Simplify<'r>,
    budget: &'r mut Budget,
    report: &'r mut Simplified,
    /// How many nodes name each function.
    mentions: HashMap<FunctionId, usize>,
    pending: Vec<(FunctionId, Arguments<'a>)>,
    /// The least purity of a node that is worth waiting for.
    least: Purity,
    /// Whether a ref variable may be written.
    writes_refs: bool,
    rolled: usize,
}

/// Returns how many loops were to be unrolled and stay.
pub(super) fn run(
    module: &mut Module,
    options: &Simplify,
    protected: &Protected,
    budget: &mut Budget,
    report: &mut Simplified,
) -> Result<usize, EditError> {
    let outline = module.outline();
    let graph = outline.graph();
    module.functions.refresh_purities(graph.library());
    let (mentions, least) = survey(module);
    let writes_refs =
        least == Purity::Reads && module.main.ids().any(|id| is_ref_variable(module.main.op(id)));
    let mut round = Round {
        options,
        budget,
        report,
        mentions,
        pending: Vec::new(),
        least,
        writes_refs,
        rolled: 0,
    };
    let Module { main, functions, .. } = module;
    let fed = protected.fed.iter().filter(|&&id| !is_placeholder(graph.op(id)));
    let fed =
        fed.filter(|&&id| main.contains(id) && functions.purity(main.node(id)) == Purity::Pure);
    let fed: Vec<Tensor> = fed.flat_map(|&id| graph.outputs(id)).collect();
    let shapes = Shapes::new(infer_from_ops(&graph, &[], &fed), graph.ids().map(Some).collect());
    round
        .visit(Rewriter::new(main, functions, options, shapes, protected.clone(), least), &graph)?;

    let mut seen = HashSet::default();
    while let Some((id, arguments)) = round.pending.pop() {
        let function = graph.library().find(&functions[id].name).filter(|_| seen.insert(id));
        let Some(function) = function else { continue };
        if !functions.can_rewire(id) || malformed_node(functions.body(id)).is_some() {
            continue;
        }
        let (inner, mut body) =
            (Graph::of_function(&graph, function), Body::clone(functions.body(id)));
        let places = (0..body.id_count()).map(NodeId::at).map(|id| {
            if body.is_argument(id) {
                Some(id)
            } else {
                inner.find(&body.name(id)).filter(|_| body.contains(id))
            }
        });
        let shapes = Shapes::new(infer_from_ops(&inner, &arguments.facts, &[]), places.collect());
        let before = round.report.total();
        let mut rewriter =
            Rewriter::new(&mut body, functions, options, shapes, Protected::default(), round.least);
        rewriter.arguments = arguments.values;
        round.visit(rewriter, &inner)?;
        if round.report.total() > before {
            *functions.body_mut(id) = body;
        }
    }
    Ok(round.rolled)
}

/// Counts the mentions of each function. Reads need their order only if something writes.
fn survey(module: &Module) -> (HashMap<FunctionId, usize>, Purity) {
    let (main, functions) = (&module.main, &module.functions);
    let mut mentions = HashMap::from_iter(module.pinned_functions().into_iter().map(|id| (id, 1)));
    let inner = functions.ids().into_iter().flat_map(|id| functions.nodes(id));
    for node in main.ids().map(|id| main.node(id)).chain(inner).filter(|_| !functions.is_empty()) {
        functions.named_by(node).into_iter().for_each(|id| *mentions.entry(id).or_default() += 1);
    }
    let writes = |id| {
        let op = main.op(id);
        // A table is filled in a run of its own, before any that reads it.
        own_purity(main, functions, id) == Purity::Acts
            && filled_input(op).is_none()
            && op != "Assert"
    };
    (mentions, if main.ids().any(writes) { Purity::Reads } else { Purity::Acts })
}

impl<'a> Round<'_, 'a> {
    /// `graph` is the body as it was when the round began.
    fn visit(&mut self, mut r: Rewriter<'_, 'a>, graph: &Graph) -> Result<(), EditError> {
        self.queue_functions(&mut r, graph);
        // What these ops of TensorFlow's runtime leave dead is not followed.
        if r.body.ids().any(|id| matches!(r.body.op(id), "_SwitchN" | "_XlaMerge" | "_Recv")) {
            return Ok(());
        }
        if self.options.runs(Pass::Unroll) {
            let [unrolled, rolled] = unroll::unroll(&mut r, graph, self.budget)?;
            self.report.count(Pass::Unroll, unrolled);
            self.rolled += rolled;
            if unrolled > 0 {
                return Ok(());
            }
        }
        if self.writes_refs {
            r.memory_readers = shared_memory::readers(r.body);
        }
        let rules = Vec::from_iter(RULES.into_iter().filter(|(pass, _)| self.options.runs(*pass)));
        for id in r.order() {
            for &(pass, rule) in &rules {
                if r.body.contains(id) && r.may_change(id) && rule(&mut r, id).is_some() {
                    self.report.count(pass, 1);
                }
            }
        }
        if self.options.runs(Pass::Conditionals) {
            self.report.count(Pass::Conditionals, conditionals::resolve(&mut r, self.budget)?);
        }
        if self.options.runs(Pass::Dead) {
            let is_private = |function| self.mentions.get(&function) == Some(&1);
            let idle = loop_state::drop_unused(&mut r, is_private);
            self.report.count(Pass::Dead, idle + r.remove_dead());
        }
        if self.options.runs(Pass::Edges) {
            self.report.count(Pass::Edges, edges::drop_go_betweens(&mut r));
        }
        Ok(())
    }

    /// A function that only one node runs is simplified for what that node passes.
    fn queue_functions(&mut self, r: &mut Rewriter<'_, 'a>, graph: &Graph) {
        for id in Vec::from_iter(r.body.ids().filter(|_| !r.functions.is_empty())) {
            let named = r.functions.named_by(r.body.node(id));
            let place = r.shapes.place(id).filter(|_| !named.is_empty());
            let site = place.and_then(|place| Some((place, graph.call_site(place)?)));
            for function in named {
                let mut arguments = Arguments::default();
                if let Some((place, site)) =
                    site.as_ref().filter(|_| self.mentions.get(&function) == Some(&1))
                {
                    arguments.facts = r.shapes.inference.call_arguments(graph, *place);
                    let passed = Vec::from_iter(r.body.data_inputs(id).skip(site.first_argument()));
                    arguments.values.extend(passed.into_iter().map(|tensor| r.value(tensor)));
                    if let CallSite::While { body, .. } = site {
                        let body = graph.library().find(body.name());
                        let is_same =
                            body.map(|it| Graph::of_function(graph, it).unchanged_arguments());
                        let is_same = is_same.unwrap_or_default();
                        for (position, value) in arguments.values.iter_mut().enumerate() {
                            value.take_if(|_| is_same.get(position) != Some(&true));
                        }
                    }
                }
                self.pending.push((function, arguments));
            }
        }
    }
}
