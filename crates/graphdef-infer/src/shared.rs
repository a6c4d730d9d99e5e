//! Stores equal facts once, and works out equal nodes once. Most tensors and nodes of a large graph
//! are like one that was just seen.

use std::hash::{BuildHasher, Hash, Hasher};

use foldhash::HashMap;
use foldhash::fast::FixedState;
use graphdef_graph::{Flow, Graph, Kinds, NodeId};

use crate::facts::Facts;
use crate::inference::Inference;

/// More would not stay in the processor's cache.
const MOST_REMEMBERED: usize = 14_000;

/// Where some recent facts lie, by their hash.
pub(crate) struct Recent(Vec<u32>);

impl Recent {
    pub fn for_nodes(count: usize) -> Recent {
        Recent(vec![u32::MAX; count.min(MOST_REMEMBERED).next_power_of_two()])
    }

    /// The position in `stored` of facts like these, which must never be changed there.
    pub fn place(&mut self, facts: Facts, stored: &mut Vec<Facts>) -> u32 {
        let slot = FixedState::default().hash_one(&facts) as usize & (self.0.len() - 1);
        let place = &mut self.0[slot];
        if stored.get(*place as usize) != Some(&facts) {
            *place = stored.len() as u32;
            stored.push(facts);
        }
        *place
    }
}

/// A run of up to this many outputs never changes, so its position stands for its facts.
pub(crate) const MOST_SHARED_OUTPUTS: usize = 8;
const MOST_INPUTS: usize = 7;
/// In a smaller graph, sorting the nodes into kinds costs more than it saves.
const FEWEST_NODES: usize = 32;
const NO_PLACE: u32 = u32::MAX;

/// All that the outputs of a node depend on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Question {
    kind: NodeId,
    /// Four bits for each input, and the state of the pass.
    flags: u32,
    /// Where the facts lie of each input, and last of what a Merge had at its earlier visit.
    places: [u32; MOST_INPUTS + 1],
}

impl Hash for Question {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        let words = self.places.as_chunks().0.iter();
        state.write_u64((self.kind.index() as u64) << 32 | u64::from(self.flags));
        words.for_each(|&[low, high]| state.write_u64(u64::from(high) << 32 | u64::from(low)));
    }
}

/// The records of recent nodes, by their questions.
pub(crate) struct Answers<'g> {
    kinds: Option<&'g Kinds>,
    records: HashMap<Question, u32>,
}

impl<'g> Answers<'g> {
    pub fn new(graph: &'g Graph) -> Self {
        Answers { kinds: kinds(graph), records: HashMap::default() }
    }

    /// `None` if no other node can have the same. `loops` is a number below 4.
    #[inline]
    pub fn question(
        &self,
        graph: &Graph,
        inference: &Inference,
        id: NodeId,
        loops: u32,
    ) -> Option<Question> {
        let kind = self.kinds?.of(id)?;
        let mut question =
            Question { kind, flags: loops << 28, places: [NO_PLACE; MOST_INPUTS + 1] };
        let is_merge = graph.flow(id) == Flow::Merge;
        for (slot, &edge) in graph.edges(id).iter().filter(|edge| !edge.is_control()).enumerate() {
            let tensor = edge.tensor().filter(|_| slot < MOST_INPUTS)?;
            let source = inference.record(tensor.node);
            if source.listed as usize > MOST_SHARED_OUTPUTS {
                return None;
            } else if tensor.port < source.listed {
                question.places[slot] = source.start + tensor.port;
            }
            let is_back_edge = is_merge && graph.is_back_edge(edge, id);
            let bits = [true, source.is_stale, source.is_visited, is_back_edge];
            question.flags |=
                bits.iter().fold(0, |all, &bit| all << 1 | u32::from(bit)) << (4 * slot);
        }
        let own = inference.record(id);
        if is_merge && own.listed > 0 {
            question.places[MOST_INPUTS] = own.start;
        }
        Some(question)
    }

    #[inline]
    pub fn get(&self, question: &Question) -> Option<u32> {
        self.records.get(question).copied()
    }

    pub fn insert(&mut self, question: Question, record: u32) {
        if self.records.len() == MOST_REMEMBERED {
            self.records.clear();
        }
        self.records.insert(question, record);
    }
}

/// The kinds of a graph's nodes, if it is large enough for them to pay.
pub(crate) fn kinds<'g>(graph: &'g Graph) -> Option<&'g Kinds> {
    (graph.len() >= FEWEST_NODES).then(|| graph.kinds())
}
