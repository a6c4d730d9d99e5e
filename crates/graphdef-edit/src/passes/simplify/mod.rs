//! The same results from fewer, plainer nodes.
//!
//! A round infers the shapes once, and tries each pass at each node of each body. Rounds repeat until
//! one changes nothing, so that a second run changes nothing either. A node that keeps its name keeps
//! its value, runs when it ran before, and waits for the same effects.

mod affine;
mod arithmetic;
mod conditionals;
mod constants;
mod dilation;
mod duplicates;
mod edges;
mod identities;
mod layouts;
mod linear;
mod lists;
mod loop_state;
mod no_ops;
mod protected;
mod rewriter;
mod round;
mod seen;
mod unroll;
mod unroll_frame;

use std::collections::BTreeMap;

use super::inline::inline_before;
use super::unused_functions::{Spare, drop_unused_functions};
use crate::{EditError, Module, Note};

/// Real models take under ten. A loop that is unrolled takes a few more.
const MOST_ROUNDS: usize = 200;

/// One kind of simplification.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Pass {
    /// Opens calls.
    Calls,
    /// Replaces loops of known length by their iterations. It runs only if asked for.
    Unroll,
    /// Replaces lists and TensorArrays with known positions by plain ops. It runs with `Unroll`.
    Lists,
    /// Resolves conditionals whose predicate is constant.
    Conditionals,
    /// Computes what depends on constants alone.
    Constants,
    /// Makes constants of what follows from known shapes.
    Shapes,
    /// Removes identities.
    Identities,
    /// Removes reshapes, casts, transposes and other ops that leave their input as it is.
    NoOps,
    /// Joins or cancels neighbouring ops.
    Arithmetic,
    /// Merges nodes that compute the same.
    Duplicates,
    /// Folds batch norm, scale and bias into the convolution or product before them.
    BatchNorm,
    /// Turns SpaceToBatch around a convolution into its dilation.
    Dilation,
    /// Drops control edges that order nothing.
    Edges,
    /// Removes nodes that nothing needs.
    Dead,
}

impl Pass {
    /// Every pass, with the name that users know it by.
    pub const NAMED: [(Pass, &str); 14] = [
        (Pass::Calls, "calls"),
        (Pass::Unroll, "unroll"),
        (Pass::Lists, "lists"),
        (Pass::Conditionals, "conditionals"),
        (Pass::Constants, "constants"),
        (Pass::Shapes, "shapes"),
        (Pass::Identities, "identities"),
        (Pass::NoOps, "no-ops"),
        (Pass::Arithmetic, "arithmetic"),
        (Pass::Duplicates, "duplicates"),
        (Pass::BatchNorm, "batch-norm"),
        (Pass::Dilation, "dilation"),
        (Pass::Edges, "edges"),
        (Pass::Dead, "dead"),
    ];
}

/// How to simplify.
#[derive(Clone, Copy, Debug, Default)]
pub struct Simplify<'s> {
    /// The outputs, as `name` or `name:port`. The default is those of the signatures, whose inputs
    /// then stay too, or else the likely ones. Placeholders, and nodes that nothing consumes, always
    /// stay: cut or freeze to drop those.
    pub outputs: &'s [String],
    /// The passes to leave out.
    pub skip: &'s [Pass],
    /// Whether loops of known length become plain ops.
    pub unroll: bool,
    /// Whether depthwise convolutions get their dilation too. TensorFlow's CPU kernel refuses that
    /// attr, so this is only for a graph that is converted to another format.
    pub dilates_depthwise: bool,
}

impl Simplify<'_> {
    fn runs(&self, pass: Pass) -> bool {
        !self.skip.contains(&pass) && (self.unroll || !matches!(pass, Pass::Unroll | Pass::Lists))
    }
}

/// What [`simplify`] did.
#[derive(Debug, Default)]
pub struct Simplified {
    /// The nodes of the graph and its functions, before and after.
    pub nodes: [usize; 2],
    /// How often each pass changed something, if it did.
    pub changes: BTreeMap<Pass, usize>,
    /// The calls and loops that had to stay.
    pub notes: Vec<Note>,
}

impl Simplified {
    fn count(&mut self, pass: Pass, changes: usize) {
        if changes > 0 {
            *self.changes.entry(pass).or_default() += changes;
        }
    }

    fn total(&self) -> usize {
        self.changes.values().sum()
    }
}

/// Rewrites the graph and its functions until no pass finds more to do.
pub fn simplify(module: &mut Module, options: &Simplify) -> Result<Simplified, EditError> {
    let mut report = Simplified { nodes: [node_count(module); 2], ..Simplified::default() };
    let protected = protected::Protected::of(module, options.outputs)?;
    let spare = if module.keeps_container() { Spare::KeepAsStored } else { Spare::Drop };
    let mut budget = super::inline::Budget::new(&module.functions);
    for _ in 0..MOST_ROUNDS {
        let before = report.total();
        if options.runs(Pass::Calls) && !module.functions.is_empty() {
            report.notes.clear();
            let roots = protected.outputs.iter().copied().chain(module.main.ids()).collect();
            for note in inline_before(module, roots)? {
                match note {
                    Note::Inlined { calls } => report.count(Pass::Calls, calls),
                    other => report.notes.push(other),
                }
            }
        }
        if options.runs(Pass::Dead) {
            drop_unused_functions(module, spare);
        }
        let loops = round::run(module, options, &protected, &mut budget, &mut report)?;
        if report.total() == before {
            report.notes.extend((loops > 0).then_some(Note::Rolled { loops }));
            break;
        }
    }
    protected.require_present(&module.main)?;
    module.has_new_values |= report.total() > 0;
    report.nodes[1] = node_count(module);
    Ok(report)
}

fn node_count(module: &Module) -> usize {
    let nodes = module.functions.ids().into_iter().flat_map(|id| module.functions.nodes(id));
    module.main.ids().count() + nodes.filter(|node| !node.op().is_empty()).count()
}
