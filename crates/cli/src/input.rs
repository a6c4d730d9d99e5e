//! The options that name an input, and an input once it is open.

use std::fmt::Display;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use graphdef::{Checkpoint, Container, Error, Model, OpenError};
use graphdef_graph::{Graph, nearest_names};
use graphdef_io::{Progress, Reads, Selection};
use graphdef_proto::Printable;
use graphdef_proto::wording::suggestion;

use crate::destination::option_file;
use crate::tool::{NoInput, note, refusal, warning};
use crate::{progress, wording};

const STDIN: &str = Reads::STDIN;

/// One input.
#[derive(clap::Args, Debug)]
pub(crate) struct Input {
    /// GraphDef, MetaGraphDef, SavedModel, checkpoint or event file, binary or text [default: stdin]
    #[arg(value_name = "FILE")]
    pub file: Option<PathBuf>,

    #[command(flatten)]
    pub tags: Tags,
}

impl Input {
    pub fn open(&self) -> Result<Opened> {
        self.tags.open_reporting(self.file.as_deref(), &progress::reading)
    }

    /// [`Input::open`], for a tool that can do without a graph.
    pub fn open_model_or_checkpoint(&self) -> Result<ModelOrCheckpoint> {
        ModelOrCheckpoint::of(self.open())
    }
}

#[derive(clap::Args, Clone, Debug)]
pub(crate) struct Tags {
    /// Pick the MetaGraph with these tags [default: the only one, else serve]
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    tags: Option<Vec<String>>,

    /// Take the variables' values from this checkpoint [default: the model's own]
    #[arg(long, value_name = "PREFIX")]
    pub checkpoint: Option<PathBuf>,
}

impl Tags {
    /// No path, or `-`, is stdin.
    pub fn open(&self, path: Option<&Path>) -> Result<Opened> {
        self.open_reporting(path, &|_, _| {})
    }

    fn open_reporting(&self, path: Option<&Path>, progress: Progress) -> Result<Opened> {
        if path.is_none() && io::stdin().is_terminal() {
            bail!(NoInput);
        }
        let path = path.filter(|path| *path != Path::new("-"));
        let mut model = match path {
            Some(path) => Model::open_reporting(path, progress)?,
            None => Model::from_stdin(progress)?,
        };
        if let Some(tags) = &self.tags {
            model = model.with_tags(tags);
        }
        if let Some(checkpoint) = &self.checkpoint {
            model = model.with_checkpoint(checkpoint).context("--checkpoint")?;
            model.stored().checkpoint_files().iter().for_each(|file| _ = option_file(file));
        }
        let opened = Opened {
            name: model.name().into(),
            path: path.unwrap_or(Path::new(STDIN)).into(),
            model,
            given_checkpoint: self.checkpoint.clone(),
        };
        if let Some(damage) = opened.stored().unread_events() {
            warning(format_args!("{opened}: using the last whole graph; the file is {damage}"));
        }
        if opened.model.is_opencv_config() {
            warning(format_args!(
                "{opened}: this looks like a configuration for OpenCV's readNetFromTensorflow, which \
                 has no weights and is no complete graph; use the .pb file that it accompanies instead"
            ));
        }
        Ok(opened)
    }
}

/// A model, or a checkpoint that has no graph. It displays as its name, safe for a terminal.
pub(crate) enum ModelOrCheckpoint {
    Model(Box<Opened>),
    Checkpoint(Checkpoint),
}

impl ModelOrCheckpoint {
    pub fn of(opened: Result<Opened>) -> Result<ModelOrCheckpoint> {
        opened.map(|opened| ModelOrCheckpoint::Model(opened.into())).or_else(|error| {
            match error.downcast_ref() {
                Some(Error::Open { error: OpenError::BareCheckpoint { prefix }, .. }) => {
                    Ok(ModelOrCheckpoint::Checkpoint(Checkpoint::open(prefix)?))
                }
                _ => Err(error),
            }
        })
    }
}

impl Display for ModelOrCheckpoint {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            ModelOrCheckpoint::Model(opened) => opened.fmt(f),
            ModelOrCheckpoint::Checkpoint(it) => Printable(&it.prefix().to_string_lossy()).fmt(f),
        }
    }
}

impl AsRef<Path> for ModelOrCheckpoint {
    fn as_ref(&self) -> &Path {
        match self {
            ModelOrCheckpoint::Model(opened) => &opened.path,
            ModelOrCheckpoint::Checkpoint(checkpoint) => checkpoint.prefix(),
        }
    }
}

/// An open input. It displays as its name, safe for a terminal.
pub(crate) struct Opened {
    /// The path as given, or `<stdin>`.
    pub name: String,
    path: PathBuf,
    pub model: Model,
    given_checkpoint: Option<PathBuf>,
}

impl Opened {
    /// What `--tags` gave.
    pub fn tags(&self) -> Option<&[String]> {
        self.model.tags()
    }

    /// The file as it is stored.
    pub fn stored(&self) -> &graphdef_io::Model {
        self.model.stored()
    }

    /// Words the error of a job on this input.
    pub fn explain<T>(&self, result: graphdef::Result<T>) -> Result<T> {
        result.map_err(|error| wording::failure(self, error))
    }

    /// The graph that `--tags` picks.
    pub fn select(&self) -> Result<Selection<'_>> {
        Ok(self.model.select()?)
    }

    /// [`Opened::select`], for a tool whose output is that graph without its container.
    pub fn bare_graph(&self) -> Result<Selection<'_>> {
        let selection = self.select()?;
        if selection.meta_graph.is_some()
            && selection.graph.nodes().any(|node| graphdef_ops::is_variable(node.op()))
        {
            self.note_missing_weights();
        }
        Ok(selection)
    }

    /// Says that the output has variables without their values.
    pub fn note_missing_weights(&self) {
        let place = self.place_of_weights();
        note(format_args!(
            "{self}: this model's weights are in {place}, and are not in the output; graph-freeze puts them into the graph, with --state if the model writes some"
        ));
    }

    /// Where the values of the graph's variables are.
    pub fn place_of_weights(&self) -> &'static str {
        if self.stored().container() == Container::SavedModel {
            "variables/"
        } else {
            "its checkpoint"
        }
    }

    /// The arguments that name this graph to another tool.
    pub fn arguments(&self) -> Vec<String> {
        let file = (self.path != Path::new(STDIN))
            .then(|| Path::new(if self.name.starts_with('-') { "." } else { "" }).join(&self.path));
        let tags = self.tags().into_iter().map(|tags| format!("--tags={}", tags.join(",")));
        let checkpoint = self.given_checkpoint.iter();
        let options = tags.chain(checkpoint.map(|path| format!("--checkpoint={}", path.display())));
        file.map(|file| file.to_string_lossy().into_owned()).into_iter().chain(options).collect()
    }

    /// The body of the function that `--function` names.
    pub fn function_body<'a>(&self, graph: &Graph<'a>, name: &str) -> Result<Graph<'a>> {
        let Some(function) = graph.library().find(name) else {
            let names = graph.library().functions().iter().map(|function| function.name());
            let nearest = suggestion(&nearest_names(name, names));
            bail!(self.refusal(Printable(&format!("no function is named '{name}'{nearest}"))));
        };
        Ok(Graph::of_function(graph, function))
    }

    /// An error about this input that exits with 1.
    pub fn refusal(&self, reason: impl Display) -> anyhow::Error {
        refusal(format_args!("{self}: {reason}"))
    }
}

impl Display for Opened {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        Printable(&self.name).fmt(f)
    }
}

impl AsRef<Path> for Opened {
    fn as_ref(&self) -> &Path {
        &self.path
    }
}
