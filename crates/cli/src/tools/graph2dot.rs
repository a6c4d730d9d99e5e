use std::io::Write;
use std::num::NonZeroUsize;

use anyhow::Result;
use graphdef_analysis::Use;
use graphdef_analysis::model::{Profile, own_parameters};
use graphdef_draw::{Options, Part, SMALL_GRAPH_NODES, draw, draw_layers};
use graphdef_edit::{Module, passes};
use graphdef_graph::{Graph, Interface};
use graphdef_infer::infer;
use graphdef_proto::Printable;
use graphdef_proto::wording::counted;

use crate::destination::Destination;
use crate::input::{Input, Opened};
use crate::tool::note;
use crate::view::{ViewOptions, open_or_say};
use crate::{Outcome, Tool};

/// Draw a model's layers or a graph's nodes for Graphviz, folded to a size that a person can read
#[derive(clap::Parser, Debug)]
#[command(name = "graph2dot", version, after_help = AFTER_HELP)]
pub struct Graph2Dot {
    #[command(flatten)]
    input: Input,

    /// Show this many levels of name scopes, or with --around this many edges from the node [default: what fits 150 boxes]
    #[arg(long, value_name = "N")]
    depth: Option<NonZeroUsize>,

    /// Draw only this name scope, and the nodes next to it
    #[arg(long, value_name = "NAME", conflicts_with = "around")]
    scope: Option<String>,

    /// Draw only the nodes near this node, each in a box of its own
    #[arg(long, value_name = "NAME")]
    around: Option<String>,

    /// Draw the body of this function instead of the graph
    #[arg(long, value_name = "NAME")]
    function: Option<String>,

    /// Also draw what no output of a large graph needs, such as its optimizer and saver
    #[arg(long)]
    all: bool,

    #[command(flatten)]
    view: ViewOptions,

    #[command(flatten)]
    destination: Destination,
}

const AFTER_HELP: &str = "\
Examples:
  graph2dot model.pb | dot -Tsvg > model.svg
  graph2dot model.pb --depth 1 | dot -Tpng > overview.png
  graph2dot model.pb --scope encoder/layer_0 | dot -Tsvg > layer.svg
  graph2dot model.pb --around logits --depth 3 | dot -Tsvg > logits.svg

Exit codes:
  0  done
  1  no such node, scope or function
  2  bad usage, unreadable input or a failed write";

impl Tool for Graph2Dot {
    fn run(self) -> Result<Outcome> {
        let opened = self.input.open()?;
        let asks_for_nodes = self.depth.is_some()
            || self.scope.is_some()
            || self.around.is_some()
            || self.function.is_some()
            || self.all
            || self.view.as_stored;
        let layers = if asks_for_nodes { None } else { self.layers(&opened)? };
        let dot = layers.map_or_else(|| self.nodes(&opened), Ok)?;
        let mut out = self.destination.open(&[&opened])?;
        out.write_all(dot.as_bytes())?;
        out.commit()?;
        Ok(Outcome::Done)
    }
}

impl Graph2Dot {
    /// `None` for a graph that shows best as nodes: a small one, or one without weights.
    fn layers(&self, opened: &Opened) -> Result<Option<String>> {
        let selection = opened.select()?;
        let mut module = Module::new(selection.graph, selection.meta_graph);
        let signature = self.view.signature.choose(opened, &module)?;
        let signature = signature.filter(|signature| !signature.outputs.is_empty());
        let stored_nodes = module.main().stored().len();
        let interface = Interface::of(module.main().stored(), selection.meta_graph);
        open_or_say(opened, &mut module, signature.as_ref());
        let outline = module.outline();
        let graph = outline.graph();
        let subject = passes::subject(&module, &graph, signature.as_ref(), &interface);
        let is_wrapped = subject.nodes.iter().any(|id| !module.main().is_stored(id));
        let has_weights = || subject.nodes.iter().any(|id| own_parameters(&graph, id) > 0);
        if !is_wrapped && (stored_nodes <= SMALL_GRAPH_NODES || !has_weights()) {
            return Ok(None);
        }
        let inference = infer(&graph, &Default::default());
        let layers = Profile::of(&graph, &subject, &inference, &[]).layers;
        Ok((!layers.is_empty()).then(|| draw_layers(&graph, &inference, &subject, &layers)))
    }

    fn nodes(&self, opened: &Opened) -> Result<String> {
        let view = self.view.view(opened, self.function.is_none() && !self.all, &self.around)?;
        let mut graph = view.graph();
        let interface = view.interface(&graph);
        let around = self.around.as_ref().map(|name| view.spell(name, Use::Fetch)).transpose();
        let around = around.map_err(|error| opened.refusal(Printable(&error.to_string())))?;
        let part = match (&self.scope, &around) {
            (Some(scope), _) => Part::Scope(scope),
            (_, Some(node)) => Part::Around(node),
            _ => Part::Whole,
        };
        match &self.function {
            Some(name) => graph = opened.function_body(&graph, name)?,
            None if !view.is_opened() => point_to_function(opened, &graph, &interface),
            None => {}
        }
        let options = Options { part, depth: self.depth.map(NonZeroUsize::get), all: self.all };
        draw(&graph, &interface, &options)
            .map_err(|error| opened.refusal(Printable(&error.to_string())))
    }
}

/// A TensorFlow 2 model's top level only calls a function, which is what there is to see.
fn point_to_function(opened: &Opened, graph: &Graph, interface: &Interface) {
    let library = graph.library();
    if library.functions().is_empty() {
        return;
    }
    let needed = graph.upstream(interface.outputs.iter().map(|tensor| tensor.node));
    let is_called = library.needed_by(needed.iter().map(|id| graph.node(id)));
    let called = library.functions().iter().zip(is_called).filter(|(_, is_called)| *is_called);
    let largest = called.map(|(function, _)| (function.nodes().count(), function.name())).max();
    if let Some((size, name)) = largest.filter(|&(size, _)| size > needed.iter().count()) {
        let (name, size) = (Printable(name), counted(size, "node"));
        note(format_args!(
            "{opened}: most of this model is in functions; --function {name} draws {size}"
        ));
    }
}
