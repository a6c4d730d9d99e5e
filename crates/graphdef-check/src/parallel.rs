//! Work on each function of a library, on all cores if that pays.

use graphdef_graph::Graph;
use rayon::prelude::*;

/// A smaller library is not worth starting threads for.
const PARALLEL_LIBRARY_BYTES: usize = 256 << 10;

pub(crate) fn has_large_library(graph: &Graph) -> bool {
    graph.library().view().bytes().len() >= PARALLEL_LIBRARY_BYTES
}

/// The body of each function, in the order of the library.
pub(crate) fn bodies<'a>(graph: &Graph<'a>) -> Vec<Graph<'a>> {
    let work = |function| Graph::of_function(graph, function);
    let functions = graph.library().functions();
    if has_large_library(graph) {
        graphdef_proto::threads::start();
        functions.par_iter().map(|&function| work(function)).collect()
    } else {
        functions.iter().map(|&function| work(function)).collect()
    }
}
