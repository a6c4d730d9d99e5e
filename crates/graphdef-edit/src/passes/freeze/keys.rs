//! Names the inputs and outputs of a graph by the keys of its signature.

use foldhash::HashSet;
use graphdef_analysis::Endpoint;
use graphdef_graph::{NodeId, Tensor};
use graphdef_proto::DataType;

use super::super::naming::keep_state_name;
use crate::{Body, NewNode, Note};

/// A key of a signature, with its tensor and that tensor's type.
pub(super) type Keyed<'k> = (&'k str, Tensor, DataType);

pub(super) struct InputsAndOutputs<'k> {
    /// Those of the signature, by key.
    pub inputs: Vec<(&'k str, Tensor)>,
    /// Whether they stay even if no output needs them.
    pub keeps_all_inputs: bool,
    pub outputs: Vec<Endpoint>,
    pub output_keys: Vec<Keyed<'k>>,
    /// The inputs that stand for a parser's outputs, each with the name of its feature.
    pub features: Vec<(Tensor, String)>,
}

impl InputsAndOutputs<'_> {
    /// An inner node that has one of the names gives way. The notes say which keys cannot be names.
    pub fn name_by_keys(&mut self, body: &mut Body) -> Vec<Note> {
        let mut namer = Namer { body, named: HashSet::default(), notes: Vec::new() };
        for (key, input) in &self.inputs {
            if namer.body.contains(input.node) && !namer.named.contains(&input.node) {
                namer.give(input.node, key);
            }
        }
        // Several keys may stand for one tensor.
        let mut unused = self.output_keys.clone();
        for end in &mut self.outputs {
            let position =
                unused.iter().position(|(_, tensor, _)| *end == Endpoint::Tensor(*tensor));
            let Some((key, tensor, dtype)) = position.map(|position| unused.remove(position))
            else {
                continue;
            };
            let has_the_name = tensor.port == 0 && namer.body.name(tensor.node) == key;
            let is_spare =
                namer.body.op(tensor.node) == "Identity" && !namer.named.contains(&tensor.node);
            let id = match has_the_name || is_spare {
                true => tensor.node,
                false => namer.body.add_like(
                    "output",
                    NewNode::identity(dtype.base()).reading([tensor]),
                    None,
                ),
            };
            namer.give(id, key);
            *end = Endpoint::Tensor(id.output(0));
        }
        namer.move_twins_aside();
        namer.notes
    }
}

struct Namer<'n, 'a> {
    body: &'n mut Body<'a>,
    named: HashSet<NodeId>,
    notes: Vec<Note>,
}

impl Namer<'_, '_> {
    fn give(&mut self, id: NodeId, key: &str) {
        let mut name = as_node_name(key);
        match self.body.find(&name).filter(|&other| other != id) {
            Some(other) if self.named.contains(&other) => name = self.body.fresh_name(&name),
            Some(other) => self.move_aside(other),
            None => {}
        }
        self.body.rename(id, &name);
        self.named.insert(id);
        self.notes.extend((name != key).then(|| Note::KeyRenamed { key: key.to_owned(), name }));
    }

    fn move_aside(&mut self, id: NodeId) {
        let name = self.body.name(id).into_owned();
        let aside = self.body.fresh_name(&name);
        keep_state_name(self.body, id, None);
        self.body.rename(id, &aside);
    }

    /// Python's `wrap_function` and `tf.saved_model.load` rename a node if an earlier one differs
    /// from it only in case, so `softmax` would be lost after `Softmax`.
    fn move_twins_aside(&mut self) {
        let folded = |id| self.body.name(id).to_ascii_lowercase();
        let taken: HashSet<String> = self.named.iter().map(|&id| folded(id)).collect();
        let twins = self.body.ids().filter(|id| !self.named.contains(id));
        let twins = Vec::from_iter(twins.filter(|&id| taken.contains(&folded(id))));
        twins.into_iter().for_each(|id| self.move_aside(id));
    }
}

/// The name that freezing gives the node of a key, which may be any text, unless that name is taken.
pub fn as_node_name(key: &str) -> String {
    let name = key
        .replace(|letter: char| !letter.is_ascii_alphanumeric() && !"._/-".contains(letter), "_");
    if name.starts_with(|first: char| first.is_ascii_alphanumeric()) {
        name
    } else {
        format!("key{name}")
    }
}
