//! Which version 1 loop each node runs in, found by propagating frames as TensorFlow does.

use foldhash::HashMap;
use graphdef_proto::Attr;

use crate::{Flow, Graph, NodeId};

/// A frame's position in [`Frames::ids`]. A parent comes before its children.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FrameId(std::num::NonZeroU32);

impl FrameId {
    /// Its position among the frames.
    #[inline]
    pub fn index(self) -> usize {
        self.0.get() as usize - 1
    }

    fn from_index(index: usize) -> FrameId {
        FrameId(std::num::NonZeroU32::MIN.saturating_add(index as u32))
    }
}

/// One version 1 loop.
#[derive(Debug)]
pub struct Frame {
    /// The `frame_name` of its Enters.
    pub name: String,
    /// The loop that it runs in.
    pub parent: Option<FrameId>,
    /// The top-level loop that holds it, or itself.
    pub outermost: FrameId,
    /// Zero for a top-level loop.
    pub depth: usize,
    /// The node that decides whether it goes on.
    pub loop_cond: Option<NodeId>,
}

/// What TensorFlow imports without complaint, and then cannot run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FrameFault {
    /// The node's inputs come from different frames; it is counted in the deepest.
    MixedInputs,
    /// The Enter has no `frame_name`.
    EmptyName,
    /// The Enter's `frame_name` is also entered from another parent frame.
    TwoParents,
    /// The frame has another LoopCond, as when one loop is imported twice.
    SecondLoopCond,
    /// The Exit, NextIteration or LoopCond is in no loop.
    OutsideLoop,
}

/// The frames of a graph.
#[derive(Debug, Default)]
pub struct Frames {
    frames: Vec<Frame>,
    /// For each node, its own frame and that of its outputs. Empty if there is no loop plumbing.
    placements: Vec<(Option<FrameId>, Option<FrameId>)>,
    faults: Vec<(NodeId, FrameFault)>,
}

impl Graph<'_> {
    /// The version 1 loops, which are found on first use.
    pub fn frames(&self) -> &Frames {
        self.frames.get_or_init(|| Frames::of(self))
    }
}

impl Frames {
    /// Every frame.
    pub fn ids(&self) -> impl DoubleEndedIterator<Item = FrameId> + ExactSizeIterator + use<> {
        (0..self.frames.len()).map(FrameId::from_index)
    }

    /// The innermost loop that holds the node. Enters and Exits are inside.
    #[inline]
    pub fn of_node(&self, id: NodeId) -> Option<FrameId> {
        self.placements.get(id.index())?.0
    }

    /// The innermost loop that holds the node's outputs. An Exit's output is outside.
    #[inline]
    pub fn of_outputs(&self, id: NodeId) -> Option<FrameId> {
        self.placements.get(id.index())?.1
    }

    /// The nodes that do not fit the frame that their inputs put them in.
    pub fn faults(&self) -> &[(NodeId, FrameFault)] {
        &self.faults
    }

    fn of(graph: &Graph) -> Frames {
        let mut frames = Frames::default();
        if graph.flows.iter().all(|flow| matches!(flow, Flow::Plain | Flow::Switch | Flow::Merge)) {
            return frames;
        }
        frames.placements = vec![(None, None); graph.len()];
        let mut entered = Entered::default();
        for &id in graph.order().nodes() {
            graph.read_ahead(id);
            let inherited = frames.inherit(graph, id);
            let flow = graph.flow(id);
            frames.placements[id.index()] = match (flow, inherited) {
                (Flow::Enter, parent) => {
                    let frame = Some(frames.enter(graph, id, parent, &mut entered));
                    (frame, frame)
                }
                (Flow::Exit, Some(frame)) => (inherited, frames[frame].parent),
                _ => (inherited, inherited),
            };
            match (flow, inherited) {
                (Flow::Exit | Flow::NextIteration | Flow::LoopCond, None) => {
                    frames.faults.push((id, FrameFault::OutsideLoop));
                }
                // Gradient loops add a counter with a LoopCond of its own.
                (Flow::LoopCond, Some(frame)) if !graph.name(id).contains("LoopCounter") => {
                    let first = *frames.frames[frame.index()].loop_cond.get_or_insert(id);
                    if first != id {
                        frames.faults.push((id, FrameFault::SecondLoopCond));
                    }
                }
                _ => {}
            }
        }
        frames
    }

    #[inline]
    fn inherit(&mut self, graph: &Graph, id: NodeId) -> Option<FrameId> {
        let forward = graph.edges(id).iter().filter(|&&edge| !graph.is_back_edge(edge, id));
        let mut sources =
            forward.filter_map(|edge| edge.source()).map(|source| self.of_outputs(source));
        let first = sources.next()?;
        let Some(other) = sources.find(|&frame| frame != first) else { return first };
        let deepest =
            sources.chain([first, other]).flatten().max_by_key(|&frame| self[frame].depth);
        self.faults.push((id, FrameFault::MixedInputs));
        deepest
    }

    fn enter<'a>(
        &mut self,
        graph: &Graph<'a>,
        id: NodeId,
        parent: Option<FrameId>,
        entered: &mut Entered<'a>,
    ) -> FrameId {
        let name = graph.node(id).attr("frame_name").and_then(Attr::bytes).unwrap_or_default();
        if name.is_empty() {
            self.faults.push((id, FrameFault::EmptyName));
        }
        let new = FrameId::from_index(self.frames.len());
        let frame = *entered.entry(name).or_insert(new);
        if frame == new {
            self.frames.push(Frame {
                name: String::from_utf8_lossy(name).into_owned(),
                parent,
                outermost: parent.map_or(new, |parent| self[parent].outermost),
                depth: parent.map_or(0, |parent| self[parent].depth + 1),
                loop_cond: None,
            });
        } else if self[frame].parent != parent {
            self.faults.push((id, FrameFault::TwoParents));
        }
        frame
    }
}

/// Frames by `frame_name`.
type Entered<'a> = HashMap<&'a [u8], FrameId>;

impl std::ops::Index<FrameId> for Frames {
    type Output = Frame;

    #[inline]
    fn index(&self, id: FrameId) -> &Frame {
        &self.frames[id.index()]
    }
}
