//! Writes a picture as DOT.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use graphdef_graph::{Flow, FrameId, Graph, NodeId, Tensor};
use graphdef_infer::Inference;
use graphdef_proto::wording::{counted, grouped, scaled};

use crate::picture::{Link, NodeBox, Picture};
use crate::quoting::{LONGEST_LINE, label, tooltip};
use crate::selection::{Mark, Selection};

/// The limits on the layout's passes keep it to seconds, at little cost to its looks.
pub(crate) const HEADER: &str = r##"digraph {
  graph [fontname=Helvetica, fontsize=11, ranksep=0.22, nodesep=0.25, nslimit=8, mclimit=0.6, pad=0.15];
  node [shape=box, style="filled,rounded", fontname=Helvetica, fontsize=10, height=0.3, margin="0.12,0.04", color="#8a94a0", fillcolor=white];
  edge [fontname=Helvetica, fontsize=8, arrowsize=0.6, color="#6b7580", fontcolor="#4a545e"];
"##;
pub(crate) const INPUT_STYLE: &str = r##", fillcolor="#cdeccd", color="#2e7d32", penwidth=2"##;
pub(crate) const OUTPUT_STYLE: &str = r##", fillcolor="#fbd5d0", color="#c0392b", penwidth=2"##;
const LOOP_STYLE: &str = r##"style="rounded,filled"; color="#d9822b"; fillcolor="#fff6ea"; fontcolor="#a15c12"; fontsize=10; labeljust=l;"##;

/// Op types that a box names, and scopes that the note on what is left out names.
const SHOWN_OPS: usize = 3;
const SHOWN_LEFT_OUT: usize = 6;

struct Writer<'w, 'a> {
    graph: &'w Graph<'a>,
    inference: &'w Inference,
    /// The scopes that all plain boxes share, which only the title shows.
    prefix: &'a str,
    text: String,
}

pub(crate) fn write(
    graph: &Graph,
    inference: &Inference,
    selection: &Selection,
    picture: &Picture,
) -> String {
    let mut writer =
        Writer { graph, inference, prefix: shared_scope(picture), text: HEADER.to_owned() };
    let function = graph.function().map(|function| format!("function {}", function.name()));
    let title = [function.unwrap_or_default(), writer.prefix.to_owned()];
    if title.iter().any(|line| !line.is_empty()) {
        writer.line(format!("label={}; labelloc=t;", label(&title)));
    }
    writer.boxes(picture);
    for (&(from, to), link) in &picture.edges {
        writer.edge(from, to, link);
    }
    writer.left_out(&selection.left_out);
    writer.text + "}\n"
}

fn shared_scope<'a>(picture: &Picture<'a>) -> &'a str {
    let plain = picture.boxes.iter().filter(|drawn| drawn.mark.is_none());
    let names: BTreeSet<&str> =
        plain.flat_map(|drawn| [Some(drawn.group.name), drawn.group.last_name]).flatten().collect();
    let mut scope = names.last().filter(|_| names.len() > 1).copied().unwrap_or_default();
    while let Some((outer, _)) = scope.rsplit_once('/') {
        let with_slash = &scope[..outer.len() + 1];
        if names.iter().all(|&name| name.starts_with(with_slash) || name == outer) {
            return with_slash;
        }
        scope = outer;
    }
    ""
}

impl Writer<'_, '_> {
    fn line(&mut self, line: String) {
        self.text.extend(["  ", &line, "\n"]);
    }

    /// Each box inside the clusters of its loops.
    fn boxes(&mut self, picture: &Picture) {
        /// Graphviz recurses over clusters, so deeper loops share the one around them.
        const DEEPEST_CLUSTER: usize = 8;
        let frames = self.graph.frames();
        let path = |drawn: &NodeBox| {
            let mut path: Vec<FrameId> =
                std::iter::successors(drawn.frame, |&frame| frames[frame].parent).collect();
            path.reverse();
            path.truncate(DEEPEST_CLUSTER);
            path
        };
        let mut placed: Vec<(Vec<FrameId>, usize)> =
            picture.boxes.iter().map(path).zip(0..).collect();
        placed.sort();
        let mut open: Vec<FrameId> = Vec::new();
        for (path, position) in placed {
            while !path.starts_with(&open) {
                open.pop();
                self.line("}".into());
            }
            for &frame in &path[open.len()..] {
                self.open_loop(
                    format!("frame{}", frame.index()),
                    format!("loop {}", frames[frame].name),
                );
            }
            open = path;
            self.framed_box(position, &picture.boxes[position]);
        }
        open.iter().for_each(|_| self.line("}".into()));
    }

    fn open_loop(&mut self, id: String, title: String) {
        self.line(format!("subgraph cluster_{id} {{ label={}; {LOOP_STYLE}", label(&[title])));
    }

    fn framed_box(&mut self, position: usize, drawn: &NodeBox) {
        if let Some(name) = drawn.loops.first() {
            let title = match drawn.loops.len() {
                1 if name.starts_with(drawn.group.name) => "loop".to_owned(),
                1 => format!("loop {}", self.short(name)),
                count => counted(count, "loop"),
            };
            self.open_loop(format!("box{position}"), title);
        }
        let (text, style) = (label(&self.box_lines(drawn)), self.style(drawn));
        self.line(format!(
            "n{position} [label={text}, tooltip={}{style}];",
            tooltip(drawn.group.name)
        ));
        if !drawn.loops.is_empty() {
            self.line("}".into());
        }
    }

    fn short<'n>(&self, name: &'n str) -> &'n str {
        name.strip_prefix(self.prefix).filter(|rest| !rest.is_empty()).unwrap_or(name)
    }

    fn box_lines(&self, drawn: &NodeBox) -> Vec<String> {
        let (graph, group) = (self.graph, &drawn.group);
        let parameters = (drawn.parameters > 0).then(|| parameter_count(drawn.parameters));
        let mut lines = Vec::new();
        if let [id] = group.nodes[..] {
            lines.push(
                if drawn.mark.is_some() { graph.name(id) } else { self.short(graph.name(id)) }
                    .to_owned(),
            );
            let leaf = graph.name(id).rsplit('/').next().unwrap_or_default();
            let stem =
                leaf.trim_end_matches(|letter: char| letter.is_ascii_digit()).strip_suffix('_');
            let is_named_after_op = stem.unwrap_or(leaf).eq_ignore_ascii_case(graph.op(id));
            lines.extend((!is_named_after_op).then(|| graph.op(id).to_owned()));
            lines.extend(self.called(id));
            if matches!(drawn.mark, Some(Mark::Input | Mark::Output)) {
                lines.extend(self.type_and_shape(id));
            }
            // A node's few numbers are axes and shapes, which nobody thinks of as parameters.
            lines.extend(parameters.filter(|_| drawn.parameters > 9));
        } else {
            lines.push(self.short(group.name).to_owned());
            lines.extend(group.last_name.map(|name| format!("to {}", self.short(name))));
            lines.push(self.main_ops(&group.nodes));
            let nodes = counted(group.nodes.len() + drawn.weights.len(), "node");
            lines.push([nodes].into_iter().chain(parameters).collect::<Vec<_>>().join(", "));
        }
        lines.extend(
            (drawn.undrawn_edges > 0)
                .then(|| format!("also feeds {} more", grouped(drawn.undrawn_edges))),
        );
        lines
    }

    /// The functions that a node runs, for `--function`.
    fn called(&self, id: NodeId) -> Vec<String> {
        let library = self.graph.library();
        let callees = BTreeSet::from_iter(library.callees(self.graph.node(id)));
        callees
            .into_iter()
            .take(2)
            .map(|position| format!("{}()", library.functions()[position].name()))
            .collect()
    }

    fn type_and_shape(&self, id: NodeId) -> Option<String> {
        let [facts] = self.inference.outputs(id) else { return None };
        let shape = facts.shape.rank().map(|_| format!(" {}", facts.shape));
        facts.dtype.is_valid().then(|| format!("{}{}", facts.dtype, shape.unwrap_or_default()))
    }

    /// The op types that say most about a box: those that do the work, and then the commonest.
    fn main_ops(&self, nodes: &[NodeId]) -> String {
        let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
        nodes.iter().for_each(|&id| *counts.entry(self.graph.op(id)).or_default() += 1);
        let rank = |op: &str| {
            let has = |words: &str| words.split(' ').any(|word| op.contains(word));
            if has("Conv MatMul Einsum LSTM RNN Pool Softmax Suppression Resize") {
                0
            } else if has("Norm Relu Tanh Sigmoid Gather Concat") {
                1
            } else if Flow::of(op) != Flow::Plain || has("Identity Shape Pack StridedSlice NoOp") {
                3
            } else {
                2
            }
        };
        let mut ranked = Vec::from_iter(counts);
        ranked.sort_by_key(|&(op, count)| (rank(op), Reverse(count)));
        let mut ops: Vec<&str> = ranked.into_iter().take(SHOWN_OPS).map(|(op, _)| op).collect();
        while ops.len() > 1 && ops.join(", ").len() > LONGEST_LINE {
            ops.pop();
        }
        ops.join(", ")
    }

    fn style(&self, drawn: &NodeBox) -> &'static str {
        match drawn.mark {
            Some(Mark::Input) => INPUT_STYLE,
            Some(Mark::Output) => OUTPUT_STYLE,
            Some(Mark::Focus) => r##", fillcolor="#fff0a8", color="#b8860b", penwidth=2"##,
            Some(Mark::Neighbour) => r##", style="dotted,rounded", fontcolor="#6b7580""##,
            None if drawn.group.nodes.len() > 1 => {
                r##", style=filled, fillcolor="#dde8f6", color="#4a76a8""##
            }
            None => "",
        }
    }

    fn edge(&mut self, from: usize, to: usize, link: &Link) {
        let shape = |&tensor: &Tensor| {
            let shape = &self.inference.tensor(tensor).shape;
            shape.rank().map(|_| format!(" {shape}"))
        };
        let shapes: BTreeSet<String> = link.tensors.iter().filter_map(shape).collect();
        let lines = match link.tensors.len() {
            count @ 3.. if shapes.len() != 1 => vec![format!(" {}", counted(count, "tensor"))],
            _ => Vec::from_iter(shapes),
        };
        let attributes = [
            link.tensors.is_empty().then(|| r##"style=dashed, color="#a5adb5""##.to_owned()),
            (!lines.is_empty()).then(|| format!("label={}", label(&lines))),
            link.closes_loop.then(|| r##"dir=back, color="#d9822b""##.to_owned()),
        ];
        let attributes: Vec<String> = attributes.into_iter().flatten().collect();
        // Written backwards, a loop's closing edge leaves the layout running from top to bottom.
        let (from, to) = if link.closes_loop { (to, from) } else { (from, to) };
        self.line(format!("n{from} -> n{to} [{}];", attributes.join(", ")));
    }

    fn left_out(&mut self, counts: &BTreeMap<&str, usize>) {
        let mut ranked = Vec::from_iter(counts);
        ranked.sort_by_key(|&(_, count)| Reverse(count));
        let total = counted(counts.values().sum::<usize>(), "node");
        let mut lines = vec![format!("{total} that no output needs")];
        let listed = ranked.iter().take(SHOWN_LEFT_OUT);
        lines.extend(listed.map(|(scope, count)| format!("{scope}: {}", grouped(count))));
        lines.extend((ranked.len() > SHOWN_LEFT_OUT).then(|| "…".to_owned()));
        lines.push("--all draws them".to_owned());
        if !counts.is_empty() {
            let style = r##"shape=note, style=filled, fillcolor="#f3f4f6", fontcolor="#6b7580""##;
            self.line(format!("left_out [label={}, {style}];", label(&lines)));
        }
    }
}

/// `12 parameters`, `3.4M parameters`.
pub(crate) fn parameter_count(count: u128) -> String {
    match count {
        ..1000 => counted(count as usize, "parameter"),
        _ => format!("{} parameters", scaled(count as f64, "").replace(' ', "")),
    }
}
