//! The strings that a graph holds as constants.

use graphdef_graph::{Graph, Origins, Tensor};
use graphdef_ops::{Passing, is_constant};

/// Reads string constants through the nodes that pass them on.
pub(super) struct Constants<'g, 'a> {
    graph: &'g Graph<'a>,
    origins: Origins,
}

impl<'g, 'a> Constants<'g, 'a> {
    pub fn new(graph: &'g Graph<'a>) -> Self {
        Constants { graph, origins: Origins::new(Passing::Reshaped) }
    }

    /// Without repetitions.
    pub fn strings(&mut self, tensor: Tensor) -> Option<Vec<&'a [u8]>> {
        const MOST_STRINGS: usize = 1 << 10;
        let node = self.graph.node(self.origins.of(self.graph, tensor).node);
        let value = node.attr("value").filter(|_| is_constant(node.op()))?.tensor()?;
        let mut strings: Vec<&[u8]> = value.strings()?.take(MOST_STRINGS).collect();
        let is_whole = strings.len() < MOST_STRINGS;
        strings.dedup();
        // Of a longer list only the beginning was seen, which proves nothing harmless.
        (is_whole || strings.len() > 1).then_some(strings)
    }
}
