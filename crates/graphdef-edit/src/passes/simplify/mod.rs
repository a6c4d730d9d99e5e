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
mod options;
mod protected;
mod rewriter;
mod round;
mod seen;
mod shared_memory;
mod unroll;
mod unroll_frame;

pub use self::options::{Pass, Simplified, Simplify};

use super::inline::inline_before;
use super::unused_functions::{Spare, drop_unused_functions};
use crate::{EditError, Module, Note};

/// Real models take under ten. A loop that is unrolled takes a few more.
const MOST_ROUNDS: usize = 200;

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
