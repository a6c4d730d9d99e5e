use std::env;
use std::io::Write;
use std::path::PathBuf;
use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::{Context, Result};
use graphdef::Warning;
use graphdef_edit::Module;
use graphdef_edit::passes::{self, LARGEST_VIEWED_ATTR, Omitted};
use graphdef_io::{Container, Content, add_to_log, event_file};
use graphdef_proto::wording::{byte_size, counted, grouped};

use crate::destination::Destination;
use crate::input::Input;
use crate::tool::{note, warning};
use crate::view::ViewOptions;
use crate::{Outcome, Tool, shell};

const AFTER_HELP: &str = "\
Examples:
  graph2events model.pb --logdir logs                     Then: tensorboard --logdir logs
  graph2events model.pb > events.out.tfevents.model

Exit codes:
  0  done
  2  bad usage, unreadable input or a failed write";

/// Write a graph as a TensorBoard event file
#[derive(clap::Parser, Debug)]
#[command(name = "graph2events", version, after_help = AFTER_HELP)]
pub struct Graph2Events {
    #[command(flatten)]
    input: Input,

    /// The same as FILE, for scripts written for import_pb_to_tensorboard
    #[arg(long = "model_path", alias = "model_dir", value_name = "FILE", conflicts_with = "file")]
    model_path: Option<PathBuf>,

    /// Write a new event file into this folder, and print the command that shows it
    #[arg(long, visible_alias = "log_dir", value_name = "DIR", conflicts_with = "output")]
    logdir: Option<PathBuf>,

    #[command(flatten)]
    view: ViewOptions,

    /// Keep attr values over 1,024 bytes, which slow the browser down
    #[arg(long)]
    keep_weights: bool,

    /// Do not label the edges with inferred shapes
    #[arg(long)]
    no_shapes: bool,

    #[command(flatten)]
    destination: Destination,
}

impl Tool for Graph2Events {
    fn run(self) -> Result<Outcome> {
        let wall_time = wall_time()?;
        let opened =
            self.input.tags.open(self.model_path.as_deref().or(self.input.file.as_deref()))?;
        opened.bare_graph()?;
        let view = self.view.view(&opened, true, [])?;
        let mut module = Module::new(view.graph_def(), None);
        let omitted = match (self.keep_weights, self.no_shapes) {
            (true, true) => Omitted::default(),
            (true, false) => {
                passes::add_shapes(&mut module);
                Omitted::default()
            }
            (false, no_shapes) => passes::prepare_for_viewing(&mut module, !no_shapes),
        };
        let viewed = module.write_unchecked();
        if let Some(folder) = &self.logdir {
            Warning::of_size(&viewed).into_iter().for_each(warning);
            add_to_log(folder, &viewed, wall_time)
                .with_context(|| format!("{}: cannot write there", folder.display()))?;
        } else {
            let file = event_file(viewed, wall_time, 0);
            let content = Content::Model(Container::Events);
            let saved = opened.model.save_message(content, file, self.destination.target());
            opened.explain(saved)?.into_iter().for_each(warning);
        }
        if omitted.values > 0 {
            note(format_args!(
                "{opened}: left out {} over {} bytes ({} in all); --keep-weights keeps them",
                counted(omitted.values, "attr value"),
                grouped(LARGEST_VIEWED_ATTR),
                byte_size(omitted.bytes),
            ));
        }
        if let Some(folder) = &self.logdir {
            let mut out = Destination::default().open(&[&opened])?;
            writeln!(
                out,
                "{}",
                shell::command_line(["tensorboard", "--logdir", &folder.to_string_lossy()])
            )?;
            out.commit()?;
        }
        Ok(Outcome::Done)
    }
}

fn wall_time() -> Result<f64> {
    match env::var("SOURCE_DATE_EPOCH").ok().filter(|seconds| !seconds.is_empty()) {
        Some(seconds) => {
            Ok(seconds.parse::<u64>().context("SOURCE_DATE_EPOCH is not a number of seconds")?
                as f64)
        }
        None => Ok(SystemTime::now().duration_since(UNIX_EPOCH)?.as_secs_f64()),
    }
}
