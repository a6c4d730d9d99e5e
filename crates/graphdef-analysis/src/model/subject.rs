//! The part of a graph that one inference runs.

use foldhash::HashSet;
use graphdef_graph::{
    Graph, InputKind, Interface, NodeId, NodeSet, Signature, SignatureTensor, Tensor,
};

/// An input or an output of a [`Subject`].
#[derive(Clone, Debug)]
pub struct End {
    /// The tensor that is fed or fetched.
    pub tensor: Tensor,
    /// Its key in the signature.
    pub key: Option<String>,
}

/// One signature or the likely results, and what they need.
#[derive(Debug)]
pub struct Subject {
    /// What is fed.
    pub inputs: Vec<End>,
    /// What is computed.
    pub outputs: Vec<End>,
    /// The nodes that run, and those of the inputs. No initializer is among them.
    pub nodes: NodeSet,
    /// Constants that are copies of another, because their function was opened twice.
    pub copies: HashSet<NodeId>,
    fed: NodeSet,
}

impl Subject {
    /// Entries that name no node are left out.
    pub fn of_signature(graph: &Graph, signature: &Signature) -> Subject {
        let ends = |entries: &[SignatureTensor]| {
            let end =
                |it: &SignatureTensor| Some(End { tensor: it.tensor?, key: Some(it.key.clone()) });
            entries.iter().filter_map(end).collect()
        };
        Subject::between(graph, ends(&signature.inputs), ends(&signature.outputs))
    }

    /// The interface's results, which leave out losses and metrics, and the inputs that they need.
    pub fn likely(graph: &Graph, interface: &Interface) -> Subject {
        let end = |tensor| End { tensor, key: None };
        let inputs = interface.inputs.iter().map(|input| end(input.tensor)).collect();
        let outputs = interface.results.iter().copied().map(end).collect();
        let mut subject = Subject::between(graph, inputs, outputs);
        let read = subject.nodes.iter().flat_map(|id| graph.data_inputs(id).flatten());
        let is_of_several = |it: &Tensor| {
            matches!(InputKind::of(graph.op(it.node)), Some(InputKind::Queue | InputKind::Iterator))
        };
        let read: HashSet<Tensor> = read.filter(|it| subject.fed.contains(it.node)).collect();
        subject.inputs.retain(|End { tensor, .. }| {
            subject.nodes.contains(tensor.node) && (!is_of_several(tensor) || read.contains(tensor))
        });
        subject
    }

    fn between(graph: &Graph, inputs: Vec<End>, outputs: Vec<End>) -> Subject {
        let feeds: HashSet<Tensor> = inputs.iter().map(|input| input.tensor).collect();
        // A node still runs if something reads an output of it that is not fed.
        let is_whole = |&id: &NodeId| {
            let read = graph.consumers(id).iter().filter_map(|&it| graph.edge_of(it).tensor());
            let fetched = outputs.iter().map(|output| output.tensor).filter(|it| it.node == id);
            graph.output_count(id) == Some(1) || read.chain(fetched).all(|it| feeds.contains(&it))
        };
        let fed_nodes = NodeSet::of(graph, feeds.iter().map(|feed| feed.node));
        let fed = NodeSet::of(graph, fed_nodes.iter().filter(is_whole));
        let mut nodes = NodeSet::empty(graph);
        nodes.grow(outputs.iter().map(|output| output.tensor.node), |id| {
            let runs = !fed.contains(id);
            graph.sources(id).take_while(move |_| runs)
        });
        Subject { inputs, outputs, nodes, copies: HashSet::default(), fed }
    }

    /// Whether the caller gives the node's value, so that it does not run.
    pub fn is_fed(&self, id: NodeId) -> bool {
        self.fed.contains(id)
    }
}
