//! The kinds of simplification, the choice among them, and the count of what each did.

use std::collections::BTreeMap;

use crate::Note;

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
    pub(super) fn runs(&self, pass: Pass) -> bool {
        !self.skip.contains(&pass) && (self.unroll || !matches!(pass, Pass::Unroll | Pass::Lists))
    }
}

/// What [`simplify`](super::simplify) did.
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
    pub(super) fn count(&mut self, pass: Pass, changes: usize) {
        if changes > 0 {
            *self.changes.entry(pass).or_default() += changes;
        }
    }

    pub(super) fn total(&self) -> usize {
        self.changes.values().sum()
    }
}
