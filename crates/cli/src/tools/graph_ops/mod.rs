mod listing;

use std::collections::HashSet;
use std::io::Write;

use anyhow::{Result, bail};
use glob::Pattern;
use graphdef_analysis::Use;
use graphdef_graph::{Graph, InputName, NodeId, nearest_names};
use graphdef_infer::{Conflict, ConflictKind, Inference, Mode, Options, infer, infer_body};
use graphdef_proto::wording::counted;
use graphdef_proto::wording::suggestion;
use graphdef_proto::{NodeView, Printable};
use rayon::prelude::*;

use self::listing::Listing;
use crate::destination::Destination;
use crate::input::{Input, Opened};
use crate::shape_option::{NamedShape, input_shapes};
use crate::tool::warning;
use crate::view::{View, ViewOptions};
use crate::{Outcome, Tool};

/// Nodes that a thread formats at a time, and runs of them that are held before writing.
const CHUNK_NODES: usize = 2048;
const BATCH_CHUNKS: usize = 16;

/// List each op with its input and output tensors, and their types and shapes
#[derive(clap::Parser, Debug)]
#[command(name = "graph-ops", version, after_help = AFTER_HELP)]
pub struct GraphOps {
    #[command(flatten)]
    input: Input,

    /// List only nodes whose name matches, with their attrs and consumers; * also matches /
    #[arg(long, value_name = "GLOB")]
    name: Vec<Pattern>,

    /// List only nodes with this op type, with their attrs and consumers
    #[arg(long, value_name = "TYPE")]
    op: Vec<String>,

    /// List the body of this function instead of the graph
    #[arg(long, value_name = "NAME")]
    function: Option<String>,

    /// Infer as if this tensor had this shape, such as input=1,224,224,3
    #[arg(long, value_name = "NAME=DIMS")]
    shape: Vec<NamedShape>,

    /// Show only the shapes that import_graph_def infers, which are vaguer in loops and after calls
    #[arg(long)]
    as_imported: bool,

    #[command(flatten)]
    view: ViewOptions,

    /// Print each node as a line of JSON
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    destination: Destination,
}

const AFTER_HELP: &str = "\
Examples:
  graph-ops model.pb
  graph-ops model.pb --name 'conv1/*' --op Conv2D
  graph-ops model.pb --shape input=1,320,320,3
  graph-loops model.pb | graph-ops

Exit codes:
  0  done
  1  no such node or function, or a --shape that the graph cannot take
  2  bad usage, unreadable input or a failed write";

impl Tool for GraphOps {
    fn run(mut self) -> Result<Outcome> {
        let opened = self.input.open()?;
        let may_open = self.function.is_none() && !self.as_imported;
        let view = self.view.view(&opened, may_open, self.shape.iter().map(|it| &it.name))?;
        if self.function.is_none() {
            self.spell_keys(&opened, &view)?;
        }
        let outer = view.graph();
        let body =
            self.function.as_ref().map(|name| opened.function_body(&outer, name)).transpose()?;
        let graph = body.as_ref().unwrap_or(&outer);
        let nodes = self.select(&opened, graph, view.is_opened())?;
        let mode = if self.as_imported { Mode::Import } else { Mode::Sharp };
        let input_shapes = input_shapes(&opened, graph, &self.shape)?;
        let caller =
            self.function.as_ref().filter(|_| mode == Mode::Sharp && input_shapes.is_empty());
        let inference = match caller.and_then(|name| only_caller(&outer, name)) {
            Some(id) => {
                infer_body(graph, &infer(&outer, &Options::default()).call_arguments(&outer, id))
            }
            None => infer(graph, &Options { mode, input_shapes }),
        };

        let listing = Listing { graph, inference: &inference, is_detailed: self.is_lookup() };
        let write_node = if self.json { Listing::write_json } else { Listing::write_text };
        let format = |chunk: &[NodeId]| -> Result<Vec<u8>> {
            let mut text = Vec::new();
            chunk.iter().try_for_each(|&id| write_node(&listing, &mut text, id))?;
            Ok(text)
        };
        let mut out = self.destination.open(&[&opened])?;
        for batch in nodes.chunks(CHUNK_NODES * BATCH_CHUNKS) {
            if out.has_lost_reader() {
                break;
            }
            let texts = match batch.len() {
                ..=CHUNK_NODES => vec![format(batch)],
                _ => {
                    graphdef_proto::threads::start();
                    batch.par_chunks(CHUNK_NODES).map(format).collect()
                }
            };
            for text in texts {
                out.write_all(&text?)?;
            }
        }
        if !self.json {
            writeln!(out, "{}", counted(nodes.len(), "op"))?;
        }
        out.commit()?;
        self.report_conflicts(&opened, graph, &inference, mode)
    }
}

impl GraphOps {
    /// Puts the names of tensors in the place of a signature's keys.
    fn spell_keys(&mut self, opened: &Opened, view: &View) -> Result<()> {
        for NamedShape { name, .. } in &mut self.shape {
            *name = view
                .spell(name, Use::Feed)
                .map_err(|error| opened.refusal(Printable(&error.to_string())))?;
        }
        // A listing can show both a key's tensor and a node of the same name.
        let keyed = view.signature.iter().flat_map(|it| it.inputs.iter().chain(&it.outputs));
        let keyed = keyed.filter(|entry| self.name.iter().any(|glob| glob.as_str() == entry.key));
        let nodes =
            keyed.map(|entry| Pattern::new(&Pattern::escape(InputName::parse(&entry.name).node())));
        self.name.extend(nodes.collect::<Result<Vec<_>, _>>()?);
        Ok(())
    }

    fn is_lookup(&self) -> bool {
        !self.name.is_empty() || !self.op.is_empty()
    }

    /// A node's own name, or one of its tensors', finds it even if it has a glob's signs.
    fn wants_name(&self, name: &str) -> bool {
        let matches =
            |glob: &Pattern| glob.matches(name) || InputName::parse(glob.as_str()).node() == name;
        self.name.is_empty() || self.name.iter().any(matches)
    }

    fn wants_op(&self, op: &str) -> bool {
        self.op.is_empty() || self.op.iter().any(|wanted| wanted == op)
    }

    fn select(&self, opened: &Opened, graph: &Graph, is_opened: bool) -> Result<Vec<NodeId>> {
        let with_op = graph.nodes_with_op(|op| self.wants_op(op));
        let nodes: Vec<NodeId> = with_op.filter(|&id| self.wants_name(graph.name(id))).collect();
        if nodes.is_empty() && self.is_lookup() {
            let hint = if is_opened { " (--as-stored searches the whole file)" } else { "" };
            bail!(opened.refusal(format_args!("{}{hint}", Printable(&self.why_no_match(graph)))));
        }
        Ok(nodes)
    }

    fn why_no_match(&self, graph: &Graph) -> String {
        const LISTED_FUNCTIONS: usize = 5;
        let is_wanted = |node: NodeView| self.wants_name(node.name()) && self.wants_op(node.op());
        let holders =
            graph.library().functions().iter().filter(|function| function.nodes().any(is_wanted));
        let names: Vec<&str> =
            holders.map(|function| function.name()).take(LISTED_FUNCTIONS).collect();
        match (self.name.first(), self.op.first()) {
            _ if !names.is_empty() => {
                format!("only nodes in functions match; add --function with {}", names.join(" or "))
            }
            (Some(name), _) if !graph.ids().any(|id| self.wants_name(graph.name(id))) => {
                format!(
                    "no node matches '{name}'{}",
                    suggestion(&graph.nearest_names(name.as_str()))
                )
            }
            (_, Some(op)) if !graph.op_names().iter().any(|op| self.wants_op(op)) => {
                let nearest = nearest_names(op, graph.op_names().iter().copied());
                format!("no node has the op '{op}'{}", suggestion(&nearest))
            }
            _ => "no node has both such a name and such an op".into(),
        }
    }

    /// A conflict is a warning, unless the shapes that are being tried bring it about.
    fn report_conflicts(
        &self,
        opened: &Opened,
        graph: &Graph,
        inference: &Inference,
        mode: Mode,
    ) -> Result<Outcome> {
        let describe = |(id, why): (NodeId, &str)| {
            format!("'{}': {}", Printable(graph.name(id)), Printable(why))
        };
        if !self.shape.is_empty() && !inference.all_conflicts().is_empty() {
            let before = infer(graph, &Options { mode, ..Options::default() });
            let at_a_node = inference.conflicts().find(|&(id, _)| before.conflict(id).is_none());
            let new = at_a_node.map(describe).or_else(|| new_in_a_body(&before, inference));
            if let Some(new) = new {
                bail!(opened.refusal(format_args!("the graph cannot take this --shape; at {new}")));
            }
        }
        let Some(first) = inference.conflicts().next() else { return Ok(Outcome::Done) };
        let nodes = counted(inference.conflicts().count(), "node");
        warning(format_args!(
            "{opened}: shapes conflict at {nodes}; the first is {}",
            describe(first)
        ));
        Ok(Outcome::Done)
    }
}

/// The first op in a loop or a branch whose inputs fitted before, and no longer do.
fn new_in_a_body(before: &Inference, after: &Inference) -> Option<String> {
    let old: HashSet<_> = before.all_conflicts().iter().map(Conflict::key).collect();
    let is_new = |one: &&Conflict| one.kind == ConflictKind::Inputs && !old.contains(&one.key());
    let Conflict { function, node, reason, .. } = after.all_conflicts().iter().find(is_new)?;
    let place = function.as_ref().map(|name| format!(" in function {}", Printable(name)));
    Some(format!("'{}'{}: {}", Printable(node), place.unwrap_or_default(), Printable(reason)))
}

/// The one node of the whole file that runs a function, if it is in the top-level graph.
fn only_caller(graph: &Graph, function: &str) -> Option<NodeId> {
    let library = graph.library();
    let position = library.position(function)?;
    let calls_it = |node| library.callees(node).contains(&position);
    let callers: Vec<NodeId> = graph.ids().filter(|&id| calls_it(graph.node(id))).collect();
    let [caller] = callers[..] else { return None };
    let passes_inputs = graph.call_site(caller)?.callees().iter().any(|one| one.name() == function);
    let mut bodies = library.functions().iter().flat_map(|function| function.nodes());
    (passes_inputs && !bodies.any(calls_it)).then_some(caller)
}
