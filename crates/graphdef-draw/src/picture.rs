//! The boxes of a picture and the edges between them.

use std::collections::{BTreeMap, BTreeSet};

use graphdef_graph::{FrameId, Frames, Graph, NodeId, Tensor, Weight};
use graphdef_ops::is_while;

use crate::grouping::Group;
use crate::selection::{Mark, Selection};

/// A box that feeds more boxes than this, such as a training flag, would bury the picture in edges.
const MOST_EDGES_OF_A_BOX: usize = 20;

pub(crate) struct NodeBox<'a> {
    pub group: Group<'a>,
    pub mark: Option<Mark>,
    /// The constants and variables that are folded into it.
    pub weights: Vec<NodeId>,
    pub parameters: u128,
    /// The innermost version 1 loop that holds all its nodes.
    pub frame: Option<FrameId>,
    /// The names of the loops that are folded into it, whole or in part.
    pub loops: BTreeSet<String>,
    /// The boxes that it feeds without an edge being drawn.
    pub undrawn_edges: usize,
}

/// All that passes from one box to another. Without tensors it is a control edge.
#[derive(Default)]
pub(crate) struct Link {
    pub tensors: BTreeSet<Tensor>,
    /// Whether it carries a loop's values to the next iteration.
    pub closes_loop: bool,
}

pub(crate) struct Picture<'a> {
    pub boxes: Vec<NodeBox<'a>>,
    /// By the positions of the two boxes.
    pub edges: BTreeMap<(usize, usize), Link>,
}

impl<'a> Picture<'a> {
    pub fn of(graph: &Graph<'a>, selection: &Selection, groups: Vec<Group<'a>>) -> Self {
        let mut box_of = vec![None; graph.len()];
        for (position, group) in groups.iter().enumerate() {
            group.nodes.iter().for_each(|id| box_of[id.index()] = Some(position));
        }
        let mut boxes: Vec<NodeBox> =
            groups.into_iter().map(|group| NodeBox::of(graph, selection, group)).collect();
        for &(weight, owner) in &selection.owned {
            if let Some(position) = box_of[owner.index()] {
                boxes[position].weights.push(weight);
            }
        }
        for drawn in &mut boxes {
            let nodes = drawn.group.nodes.iter().chain(&drawn.weights);
            let weights = nodes.map(|&id| Weight::of(graph.node(id), graph.op(id)).parameters);
            drawn.parameters = weights.fold(0, u128::saturating_add);
        }
        let mut picture = Picture { edges: links(graph, selection, &box_of), boxes };
        picture.drop_fans();
        picture
    }

    fn drop_fans(&mut self) {
        let mut counts = vec![0; self.boxes.len()];
        self.edges.keys().for_each(|&(from, _)| counts[from] += 1);
        let mut has_edge = vec![false; self.boxes.len()];
        self.edges.retain(|&(from, _), _| {
            let is_first = !std::mem::replace(&mut has_edge[from], true);
            let is_kept = is_first
                || counts[from] <= MOST_EDGES_OF_A_BOX
                || self.boxes[from].mark == Some(Mark::Focus);
            self.boxes[from].undrawn_edges += usize::from(!is_kept);
            is_kept
        });
    }
}

fn links(
    graph: &Graph,
    selection: &Selection,
    box_of: &[Option<usize>],
) -> BTreeMap<(usize, usize), Link> {
    let mut links: BTreeMap<(usize, usize), Link> = BTreeMap::new();
    let is_neighbour = |id| selection.marks.get(&id) == Some(&Mark::Neighbour);
    for &id in &selection.drawn {
        for &edge in graph.edges(id) {
            let Some(source) = edge.source() else { continue };
            let Some((from, to)) = box_of[source.index()].zip(box_of[id.index()]) else { continue };
            if (from != to || source == id) && !(is_neighbour(source) && is_neighbour(id)) {
                let link = links.entry((from, to)).or_default();
                link.tensors.extend(edge.tensor());
                link.closes_loop |= graph.is_back_edge(edge, id);
            }
        }
    }
    links
}

impl<'a> NodeBox<'a> {
    fn of(graph: &Graph<'a>, selection: &Selection, group: Group<'a>) -> Self {
        let frames = graph.frames();
        let own: BTreeSet<Option<FrameId>> =
            group.nodes.iter().map(|&id| frames.of_node(id)).collect();
        let frame = own.iter().copied().reduce(|a, b| common_frame(frames, a, b)).flatten();
        let inner = own.into_iter().flatten().filter(|&other| Some(other) != frame);
        let whiles = group.nodes.iter().filter(|&&id| is_while(graph.op(id)));
        let loops = inner
            .map(|inner| frames[inner].name.clone())
            .chain(whiles.map(|&id| graph.name(id).to_owned()));
        NodeBox {
            mark: selection.marks.get(&group.nodes[0]).copied(),
            loops: loops.collect(),
            group,
            weights: Vec::new(),
            parameters: 0,
            frame,
            undrawn_edges: 0,
        }
    }
}

fn common_frame(
    frames: &Frames,
    mut a: Option<FrameId>,
    mut b: Option<FrameId>,
) -> Option<FrameId> {
    while a != b {
        // A parent comes before its children.
        (a, b) = (frames[a.max(b)?].parent, Some(a.min(b)?));
    }
    a
}
