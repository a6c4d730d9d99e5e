//! The subgraph between tensors.

use std::collections::{BTreeMap, BTreeSet};

use graphdef_analysis::{Endpoint, Side, nearest_outside_loops, resolve, resolve_tensor};
use graphdef_graph::{Edge, Graph, InputName, Interface, NodeId, NodeSet, Tensor};
use graphdef_infer::{Facts, Inference, Options, infer};
use graphdef_ops::{is_placeholder, is_variable};
use graphdef_proto::{DataType, GraphView, MetaGraphView, Printable, Shape};

use crate::boundary::{branch_merged_later, input_type, table_initializers};
use crate::opaque::Opaque;
use crate::writing::Rewrite;
use crate::{EditError, Editor, Port, verify};

impl Editor<'_> {
    /// Keeps what `to` needs, and makes each of `from` a Placeholder. Without `to`, keeps the
    /// likely outputs, which are those of `meta_graph`'s signatures if it has any. Returns the
    /// inputs and outputs of the result.
    pub fn cut(
        &mut self,
        from: &[String],
        to: &[String],
        meta_graph: Option<MetaGraphView>,
    ) -> Result<Vec<Port>, EditError> {
        let graph = Graph::new(GraphView::new(&self.bytes));
        let from: BTreeSet<Tensor> =
            from.iter().map(|name| resolve_tensor(&graph, name)).collect::<Result<_, _>>()?;
        let mut to: Vec<Endpoint> =
            to.iter().map(|name| resolve(&graph, name)).collect::<Result<_, _>>()?;
        if to.is_empty() {
            to.extend(Interface::of(&graph, meta_graph).outputs.into_iter().map(Endpoint::Tensor));
        }
        if to.is_empty() {
            return Err(EditError::Refused(
                "this graph has no likely outputs; name what to keep with --to".into(),
            ));
        }
        let cut = Cut { graph: &graph, inference: infer(&graph, &Options::default()), from, to };
        let (bytes, ports) = cut.write(&mut self.notes)?;
        self.bytes = bytes.into();
        Ok(ports)
    }
}

struct Cut<'g, 'a> {
    graph: &'g Graph<'a>,
    inference: Inference,
    from: BTreeSet<Tensor>,
    to: Vec<Endpoint>,
}

impl Cut<'_, '_> {
    fn write(&self, notes: &mut Vec<String>) -> Result<(Vec<u8>, Vec<Port>), EditError> {
        let graph = self.graph;
        let (kept, initializers) = self.needed();
        self.refuse_illegal_ends(&kept)?;
        let mut rewrite = Rewrite::keeping(graph, kept);
        let mut stand_ins = BTreeMap::new();
        for &tensor in &self.from {
            let (node, is_kept) = (tensor.node, rewrite.kept.contains(tensor.node));
            if is_kept && tensor.port == 0 {
                let name = rewrite.names.fresh(&format!("{}/uncut", graph.name(node)));
                rewrite.rename(node, name);
            }
            let name = rewrite.stand_in(tensor, &self.facts(tensor)?, false);
            rewrite.redirect(tensor, name.clone());
            if !is_kept {
                rewrite
                    .redirect(Edge::new(Some(node), None), InputName::Control(&name).to_string());
            }
            stand_ins.insert(tensor, name);
        }
        let bytes = rewrite.write_pruned().to_vec();
        verify::adds_no_error(graph, &bytes, |name| {
            graph.find(name).map_or(name.into(), |id| rewrite.new_name(id)).into_owned()
        })?;

        let is_read = |&tensor: &Tensor| {
            let mut uses = graph
                .consumers(tensor.node)
                .iter()
                .filter(|consumer| rewrite.kept.contains(consumer.node));
            self.to.contains(&Endpoint::Tensor(tensor))
                || uses.any(|&consumer| graph.edge_of(consumer) == tensor.into())
        };
        let unused = self.from.iter().filter(|tensor| !is_read(tensor));
        notes.extend(unused.map(|&tensor| format!("no output needs {}", self.quoted(&[tensor]))));
        let variables = rewrite.kept.iter().filter(|&id| is_variable(graph.op(id))).count();
        notes.extend((variables > 0).then(|| {
            format!("the result reads variables ({variables}), whose values are not in it")
        }));
        Ok((bytes, self.ports(&rewrite, &stand_ins, &initializers)?))
    }

    /// The nodes to keep, and those of them that are run to fill the tables.
    fn needed(&self) -> (NodeSet, Vec<NodeId>) {
        let graph = self.graph;
        let cut_nodes = NodeSet::of(graph, self.from.iter().map(|tensor| tensor.node));
        let is_cut = |edge: Edge| match edge.tensor() {
            Some(tensor) => cut_nodes.contains(tensor.node) && self.from.contains(&tensor),
            None => edge.source().is_some_and(|source| cut_nodes.contains(source)),
        };
        let sources = |id| {
            graph.edges(id).iter().filter(|&&edge| !is_cut(edge)).filter_map(|edge| edge.source())
        };
        let roots = self
            .to
            .iter()
            .filter(|end| !matches!(end, Endpoint::Tensor(tensor) if self.from.contains(tensor)));
        let mut kept = NodeSet::empty(graph);
        kept.grow(roots.map(|end| end.node()), sources);
        let mut initializers = Vec::new();
        // A table may be filled with the help of another.
        loop {
            let more = table_initializers(graph, &kept);
            if more.is_empty() {
                break;
            }
            kept.grow(more.iter().copied(), sources);
            initializers.extend(more);
        }
        // `init_all_tables` stays, for the tables that do.
        let groups =
            initializers.iter().flat_map(|&id| graph.consumers(id)).map(|consumer| consumer.node);
        let groups: BTreeSet<NodeId> = groups.filter(|&id| graph.op(id) == "NoOp").collect();
        initializers.retain(|&id| {
            !graph.consumers(id).iter().any(|consumer| groups.contains(&consumer.node))
        });
        kept.grow(groups.iter().copied(), |_| []);
        initializers.extend(groups);
        (kept, initializers)
    }

    fn quoted(&self, tensors: &[Tensor]) -> String {
        let names = tensors
            .iter()
            .map(|&tensor| format!("'{}'", Printable(&self.graph.tensor_name(tensor).to_string())));
        names.collect::<Vec<_>>().join(" or ")
    }

    fn refuse_illegal_ends(&self, kept: &NodeSet) -> Result<(), EditError> {
        let (graph, frames) = (self.graph, self.graph.frames());
        let to = self.to.iter().map(|end| {
            if let Endpoint::Tensor(tensor) = end { *tensor } else { end.node().output(0) }
        });
        for tensor in self.from.iter().copied().chain(to) {
            let Some(frame) = frames.of_outputs(tensor.node) else { continue };
            let [before, after] =
                [Side::Before, Side::After].map(|side| nearest_outside_loops(graph, tensor, side));
            let legal = if before.is_empty() {
                "a tensor before or after it".to_owned()
            } else if before == after {
                self.quoted(&before)
            } else {
                format!("{} before it, or {} after it", self.quoted(&before), self.quoted(&after))
            };
            return Err(EditError::Refused(format!(
                "{} is inside the loop '{}', and half a loop cannot run; cut at {legal}, or use `graph-loops --body`",
                self.quoted(&[tensor]),
                Printable(&frames[frames[frame].outermost].name),
            )));
        }
        if self.from.is_empty() {
            return Ok(());
        }
        let opaque = Opaque::of(graph, &self.inference);
        if let Some(&tensor) = self.from.iter().find(|&&tensor| opaque.contains(tensor)) {
            let readers =
                graph.consumers(tensor.node).iter().map(|consumer| consumer.node.output(0));
            let plain: Vec<Tensor> = readers
                .filter(|&read| {
                    !opaque.contains(read) && self.inference.tensor(read).dtype.is_valid()
                })
                .take(3)
                .collect();
            let advice =
                if plain.is_empty() { "what is read from it".into() } else { self.quoted(&plain) };
            return Err(EditError::Refused(format!(
                "{} is a handle, which cannot be fed; cut at {advice}",
                self.quoted(&[tensor])
            )));
        }
        let from: Vec<Tensor> = self.from.iter().copied().collect();
        match branch_merged_later(graph, &from, kept) {
            None => Ok(()),
            Some((tensor, merge)) => Err(EditError::Refused(format!(
                "{} is in a branch of a conditional, which would then run whatever the predicate; \
                 cut at {}, or first remove the conditional with `graph-edit --bind`",
                self.quoted(&[tensor]),
                self.quoted(&[merge.output(0)]),
            ))),
        }
    }

    /// What the Placeholder for a tensor declares.
    fn facts(&self, tensor: Tensor) -> Result<Facts, EditError> {
        let facts = self.inference.tensor(tensor);
        let uses = self
            .graph
            .consumers(tensor.node)
            .iter()
            .filter(|&&consumer| self.graph.edge_of(consumer) == tensor.into());
        let expected = uses.map(|consumer| {
            input_type(self.graph, &self.inference, consumer.node, consumer.slot as usize, tensor)
        });
        match [facts.dtype].into_iter().chain(expected).find(|dtype| dtype.is_valid()) {
            Some(dtype) => Ok(Facts { dtype: dtype.base(), ..facts.clone() }),
            None => Err(EditError::Refused(format!(
                "the type of {} is unknown, since only custom ops touch it",
                self.quoted(&[tensor])
            ))),
        }
    }

    fn ports(
        &self,
        rewrite: &Rewrite,
        stand_ins: &BTreeMap<Tensor, String>,
        initializers: &[NodeId],
    ) -> Result<Vec<Port>, EditError> {
        let graph = self.graph;
        let port = |tensor: Tensor, is_input| {
            let (name, facts) = match stand_ins.get(&tensor) {
                Some(name) => (InputName::Port(name, 0).to_string(), self.facts(tensor)?),
                None => (
                    InputName::Port(&rewrite.new_name(tensor.node), tensor.port).to_string(),
                    self.inference.tensor(tensor).clone(),
                ),
            };
            let old = graph.tensor_name(tensor).to_string();
            let is_optional = is_input
                && graph.op(tensor.node) == "PlaceholderWithDefault"
                && !stand_ins.contains_key(&tensor);
            let remark = (name != old)
                .then(|| format!("was {old}"))
                .or(is_optional.then(|| "optional".into()));
            Ok(Port::new(name, is_input, facts.dtype, facts.shape, remark))
        };
        let target = |id, remark: &str| {
            Ok(Port::new(
                rewrite.new_name(id).into(),
                false,
                DataType::INVALID,
                Shape::UNKNOWN,
                Some(remark.into()),
            ))
        };
        let placeholders = graph
            .nodes_with_op(is_placeholder)
            .filter(|&id| rewrite.kept.contains(id))
            .map(|id| id.output(0));
        let inputs = self.from.iter().copied().chain(placeholders).map(|tensor| port(tensor, true));
        let outputs = self.to.iter().map(|&end| match end {
            Endpoint::Tensor(tensor) => port(tensor, false),
            Endpoint::Target(id) => target(id, "a target"),
        });
        inputs
            .chain(outputs)
            .chain(
                initializers.iter().map(|&id| target(id, "run it once first, to fill the tables")),
            )
            .collect()
    }
}
