//! Nodes, tensors and edges as numbers.

/// A node's position in its graph.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct NodeId(pub(crate) u32);

impl NodeId {
    /// The node at this position in its graph.
    #[inline]
    pub fn at(index: usize) -> NodeId {
        NodeId(index as u32)
    }

    /// An edge that waits for the node.
    #[inline]
    pub fn control(self) -> Edge {
        Edge::new(Some(self), None)
    }

    /// Its position in its graph.
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }

    /// The node's output at `port`, whether or not it has one.
    #[inline]
    pub fn output(self, port: u32) -> Tensor {
        Tensor { node: self, port }
    }
}

/// One output of a node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Tensor {
    /// The node that computes it.
    pub node: NodeId,
    /// Its position among that node's outputs.
    pub port: u32,
}

/// One input of a node, resolved. Ports are not checked against the source's op.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Edge {
    node: u32,
    port: u32,
}

const NO_NODE: u32 = u32::MAX;
const CONTROL: u32 = u32::MAX;

impl Edge {
    /// An edge without a port is a control edge.
    #[inline]
    pub fn new(source: Option<NodeId>, port: Option<u32>) -> Edge {
        Edge { node: source.map_or(NO_NODE, |node| node.0), port: port.unwrap_or(CONTROL) }
    }

    /// `None` if the input names no node.
    #[inline]
    pub fn source(self) -> Option<NodeId> {
        (self.node != NO_NODE).then_some(NodeId(self.node))
    }

    /// Whether it only orders two nodes, and carries no tensor.
    #[inline]
    pub fn is_control(self) -> bool {
        self.port == CONTROL
    }

    /// `None` for a control edge and for an input that names no node.
    #[inline]
    pub fn tensor(self) -> Option<Tensor> {
        self.source().filter(|_| !self.is_control()).map(|node| node.output(self.port))
    }
}

impl From<Tensor> for Edge {
    fn from(tensor: Tensor) -> Edge {
        Edge::new(Some(tensor.node), Some(tensor.port))
    }
}
