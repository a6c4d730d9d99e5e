//! Where a tensor comes from, before the ops that only hand it on.

use foldhash::HashMap;
use graphdef_ops::{Passing, passed_slot};

use crate::{Graph, Tensor};

impl Graph<'_> {
    /// The input that this output hands on, if its op changes no more of it than `most` says.
    #[inline]
    pub fn passed_input(&self, tensor: Tensor, most: Passing) -> Option<Tensor> {
        self.data_input(tensor.node, passed_slot(self.op(tensor.node), tensor.port, most)?)
    }

    /// The end of the chain of [`Graph::passed_input`]. For many tensors, use [`Origins`].
    pub fn origin(&self, mut tensor: Tensor, most: Passing) -> Tensor {
        /// Most chains are shorter, and need no guard against a cycle.
        const SHORT: usize = 16;

        for _ in 0..SHORT {
            match self.passed_input(tensor, most) {
                Some(earlier) => tensor = earlier,
                None => return tensor,
            }
        }
        Origins::new(most).of(self, tensor)
    }
}

/// Finds [`Graph::origin`] for many tensors of one graph, walking each chain once.
#[derive(Debug)]
pub struct Origins {
    most: Passing,
    known: HashMap<Tensor, Tensor>,
}

impl Origins {
    /// Follows tensors back through the ops that pass them on in at most this way.
    pub fn new(most: Passing) -> Self {
        Origins { most, known: HashMap::default() }
    }

    /// The tensor that this one is passed on from.
    pub fn of(&mut self, graph: &Graph, mut tensor: Tensor) -> Tensor {
        let mut path = Vec::new();
        // Marking each step at once also ends a cycle.
        while !self.known.contains_key(&tensor) {
            self.known.insert(tensor, tensor);
            path.push(tensor);
            tensor = graph.passed_input(tensor, self.most).unwrap_or(tensor);
        }
        let origin = self.known[&tensor];
        self.known.extend(path.into_iter().map(|step| (step, origin)));
        origin
    }
}
