//! What can be fed and fetched.
//!
//! After an import TensorFlow calls every tensor feedable and fetchable, and fails only in
//! `Session.run`. The verdicts here come from the graph's structure.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use graphdef_graph::{Graph, Tensor};
use graphdef_infer::{Facts, Inference, infer};
use graphdef_proto::DataType;

use crate::names::offer;
use crate::outside::nearest;
use crate::{
    Branches, Endpoint, Feedable, NameError, Obstacle, Side, nearest_outside_loops, resolve,
    resolve_tensor,
};

/// Why a name cannot be fed or fetched. The messages quote the graph's names as they are.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[expect(missing_docs, reason = "each message says what its variant and fields mean")]
pub enum Refusal {
    #[error(transparent)]
    Name(#[from] NameError),

    #[error("'{tensor}' is inside the loop '{frame}', and has a value for each iteration{}", offer(.instead))]
    InLoop { tensor: String, frame: String, instead: Vec<String> },

    #[error("'{tensor}' is a {dtype} handle, which has no value outside TensorFlow{}", offer(.instead))]
    Handle { tensor: String, dtype: DataType, instead: Vec<String> },

    #[error("'{tensor}' is the flow of a TensorArray; feeding it would skip the writes, and reads would give zeros{}", offer(.instead))]
    ArrayFlow { tensor: String, instead: Vec<String> },
}

/// Why a feed or a fetch that TensorFlow accepts may not do what is meant.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[expect(missing_docs, reason = "each message says what its variant and fields mean")]
pub enum Caution {
    #[error("it has a value only when '{predicate}' is {branch}, and a fetch fails otherwise{}", offer(.instead))]
    FetchedBranch { predicate: String, branch: bool, instead: Vec<String> },

    #[error("it is in a conditional's branch, and once fed counts as taken whatever '{predicate}' is{}", offer(.instead))]
    FedBranch { predicate: String, instead: Vec<String> },

    #[error(
        "its value decides the shape of '{node}', and TensorFlow may go on using the old shape"
    )]
    DecidesShape { node: String },

    #[error("it is a variable's ref, so ops that assign to it fail once it is fed")]
    FedRef,
}

/// The tensors of a graph, to be asked about by name.
#[derive(Debug)]
pub struct Tensors<'g, 'a> {
    graph: &'g Graph<'a>,
    inference: Inference,
    feedable: Feedable,
    branches: OnceLock<Branches>,
}

impl<'g, 'a> Tensors<'g, 'a> {
    /// Infers the graph's types and shapes.
    pub fn new(graph: &'g Graph<'a>) -> Self {
        let inference = infer(graph, &Default::default());
        Tensors { graph, inference, feedable: Feedable::new(graph), branches: OnceLock::new() }
    }

    /// A tensor's type and shape.
    pub fn facts(&self, tensor: Tensor) -> &Facts {
        self.inference.tensor(tensor)
    }

    /// The tensor for each name, or why the first unusable one cannot be fed.
    pub fn feedable<'n>(
        &self,
        names: impl IntoIterator<Item = &'n str>,
    ) -> Result<BTreeMap<&'n str, Tensor>, Refusal> {
        names.into_iter().map(|name| Ok((name, self.feed(name)?))).collect()
    }

    /// The tensor or target for each name, or why the first unusable one cannot be fetched.
    pub fn fetchable<'n>(
        &self,
        names: impl IntoIterator<Item = &'n str>,
    ) -> Result<BTreeMap<&'n str, Endpoint>, Refusal> {
        names.into_iter().map(|name| Ok((name, self.fetch(name)?))).collect()
    }

    /// The tensor that a name stands for, if TensorFlow lets it be fed.
    pub fn feed(&self, name: &str) -> Result<Tensor, Refusal> {
        self.vet(resolve_tensor(self.graph, name)?, Side::Before)
    }

    /// The tensor or the target that a name stands for, if TensorFlow lets it be fetched.
    pub fn fetch(&self, name: &str) -> Result<Endpoint, Refusal> {
        match resolve(self.graph, name)? {
            Endpoint::Tensor(tensor) => self.vet(tensor, Side::After).map(Endpoint::Tensor),
            target => Ok(target),
        }
    }

    /// What may surprise someone who feeds this tensor.
    pub fn feed_cautions(&self, tensor: Tensor) -> Vec<Caution> {
        let branch = self.branch(tensor, Side::Before);
        let branch =
            branch.map(|(predicate, _, instead)| Caution::FedBranch { predicate, instead });
        let decided = self.inference.shape_decided_by(self.graph, tensor);
        let decided =
            decided.map(|id| Caution::DecidesShape { node: self.graph.name(id).to_owned() });
        let fed_ref = self.facts(tensor).dtype.is_ref().then_some(Caution::FedRef);
        [branch, decided, fed_ref].into_iter().flatten().collect()
    }

    /// What may surprise someone who fetches this tensor.
    pub fn fetch_cautions(&self, tensor: Tensor) -> Vec<Caution> {
        let branch = self.branch(tensor, Side::After).into_iter();
        branch
            .map(|(predicate, branch, instead)| Caution::FetchedBranch {
                predicate,
                branch,
                instead,
            })
            .collect()
    }

    /// The predicate and the value that a tensor's branch needs, and tensors outside any branch.
    fn branch(&self, tensor: Tensor, side: Side) -> Option<(String, bool, Vec<String>)> {
        let branches = self.branches.get_or_init(|| Branches::of(self.graph));
        let branch = branches.of_tensor(tensor)?;
        let predicate = self.graph.deciding_input(branch.node)?;
        let is_safe = |other| self.is_usable(other) && branches.of_tensor(other).is_none();
        let instead = self.names(nearest(self.graph, tensor, side, is_safe));
        Some((self.graph.tensor_name(predicate).to_string(), branch.port == 1, instead))
    }

    fn vet(&self, tensor: Tensor, side: Side) -> Result<Tensor, Refusal> {
        let graph = self.graph;
        let name = || graph.tensor_name(tensor).to_string();
        let usable_after = || nearest(graph, tensor, Side::After, |other| self.is_usable(other));
        Err(match (self.feedable.obstacle(graph, &self.inference, tensor), side) {
            (None, _) | (Some(Obstacle::ArrayFlow), Side::After) => return Ok(tensor),
            (Some(Obstacle::ArrayFlow), Side::Before) => {
                Refusal::ArrayFlow { tensor: name(), instead: self.names(usable_after()) }
            }
            (Some(Obstacle::Handle), _) => {
                let dtype = self.facts(tensor).dtype.base();
                // An old graph's handle is a string, which can be fetched.
                if dtype == DataType::STRING && side == Side::After {
                    return Ok(tensor);
                }
                Refusal::Handle { tensor: name(), dtype, instead: self.names(usable_after()) }
            }
            (Some(Obstacle::InLoop(frame)), _) => {
                let mut outside = nearest_outside_loops(graph, tensor, side);
                outside.retain(|&other| self.is_usable(other));
                let instead = self.names(if outside.is_empty() { usable_after() } else { outside });
                Refusal::InLoop {
                    tensor: name(),
                    frame: graph.frames()[frame].name.clone(),
                    instead,
                }
            }
        })
    }

    /// Whether a session can feed and fetch it.
    pub fn is_usable(&self, tensor: Tensor) -> bool {
        let count = self.inference.output_count(tensor.node);
        self.feedable.obstacle(self.graph, &self.inference, tensor).is_none()
            && count.is_none_or(|count| (tensor.port as usize) < count)
    }

    fn names(&self, tensors: Vec<Tensor>) -> Vec<String> {
        tensors.into_iter().map(|tensor| self.graph.tensor_name(tensor).to_string()).collect()
    }
}
