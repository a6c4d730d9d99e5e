mod list;

use anyhow::Result;
use graphdef::Edited;
use graphdef_edit::passes::{
    LoopForm, choose_loop, extract_loops, give_loops_weights, keep_signature, open_calls,
};

use crate::destination::Destination;
use crate::editing::{end_with, save_graph, say_saved, with_notes};
use crate::input::{Input, Opened};
use crate::view::{View, ViewOptions};
use crate::{Outcome, Tool};

const AFTER_HELP: &str = "\
Examples:
  graph-loops model.pb                                    On a terminal: the list
  graph-loops model.pb | graph-ops                        The loops' nodes, with shapes
  graph-loops model.pb --frame rnn/while/while_context --body -o step.pb

Exit codes:
  0  done, also if there are no loops
  1  no such loop, or one that cannot be extracted
  2  bad usage, unreadable input or a failed write";

/// List a graph's loops, or write them as a graph of their own
#[derive(clap::Parser, Debug)]
#[command(name = "graph-loops", version, after_help = AFTER_HELP)]
pub struct GraphLoops {
    #[command(flatten)]
    input: Input,

    /// List loops and conditionals, and the largest part without loops [default on a terminal]
    #[arg(long)]
    list: bool,

    /// Print each loop as a line of JSON
    #[arg(long)]
    json: bool,

    /// Take only the loop with this name, and those nested in it
    #[arg(long, value_name = "NAME")]
    frame: Option<String>,

    /// Keep the Enter nodes, with a Placeholder before each, so that the loops can run alone
    #[arg(long, conflicts_with_all = ["list", "json"])]
    runnable: bool,

    /// Write one iteration, with the inputs state_N and captured_N and the outputs condition and next_state_N
    #[arg(long, conflicts_with_all = ["list", "json", "runnable"])]
    body: bool,

    #[command(flatten)]
    view: ViewOptions,

    #[command(flatten)]
    destination: Destination,
}

impl Tool for GraphLoops {
    fn run(self) -> Result<Outcome> {
        let opened = self.input.open()?;
        let view = self.view(&opened)?;
        let form = match (self.runnable, self.body) {
            (true, _) => LoopForm::Runnable,
            (_, true) => LoopForm::Body,
            _ if self.list || self.json || self.destination.is_terminal() => {
                return self.write_list(&opened, &view);
            }
            _ => LoopForm::Nodes,
        };
        let loops = opened.model.rewrite(|module, report| {
            let signature = view.signature.as_ref().filter(|_| view.is_opened());
            if signature.is_some() {
                open_calls(module, signature)?;
            }
            let name = self.frame.as_deref();
            match (form, signature) {
                (LoopForm::Nodes, Some(signature)) => keep_signature(module, signature),
                (LoopForm::Nodes, None) => {}
                _ => report.notes = give_loops_weights(module, opened.stored(), signature, name)?,
            }
            let extracted = extract_loops(module, name, form)?;
            report.notes.extend(extracted.notes);
            report.ports = extracted.ports;
            Ok(())
        });
        let loops = with_notes(&opened, loops, Edited::notes)?;
        if form != LoopForm::Nodes {
            return save_graph(&opened, loops, &self.destination);
        }
        let warnings = opened.explain(loops.save_unchecked(self.destination.target()))?;
        say_saved(&opened, loops.notes(), &warnings, loops.ports());
        Ok(end_with(loops))
    }
}

impl GraphLoops {
    /// The model, unless `--frame` names a loop that only the stored file has.
    fn view<'a>(&self, opened: &'a Opened) -> Result<View<'a>> {
        let view = self.view.view(opened, true, [])?;
        let has_frame =
            |view: &View| choose_loop(&view.graph().loops(), self.frame.as_deref()).is_ok();
        if view.is_opened() && self.frame.is_some() && !has_frame(&view) {
            let stored = self.view.view(opened, false, [])?;
            if has_frame(&stored) {
                return Ok(stored);
            }
        }
        Ok(view)
    }
}
