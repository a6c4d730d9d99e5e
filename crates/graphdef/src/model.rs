//! An open model, and the files that it came from.

use std::collections::HashSet;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use bytes::Bytes;
use graphdef_check::check_model;
use graphdef_edit::Module;
use graphdef_graph::InputName;
use graphdef_io::{Encoding, Progress, Reads, Selection};
use graphdef_proto::GraphView;

use crate::{Check, Container, Error, OpenError, Result, Section, WeightsError};

/// A GraphDef, MetaGraphDef, SavedModel, checkpoint with its graph, or event file, in binary, text
/// or JSON. A binary file is mapped, and its weights are not read until a job needs them.
#[derive(Debug)]
pub struct Model {
    stored: graphdef_io::Model,
    name: String,
    tags: Option<Vec<String>>,
    /// The files that no output may destroy.
    pub(crate) reads: Reads,
    /// Whether this is only a part of the model in those files, and so may not replace it.
    pub(crate) is_excerpt: bool,
}

impl Model {
    /// Opens a file, a SavedModel's folder, a log folder with one run, or a checkpoint by its
    /// prefix, its folder or any of its files. The content decides what it is, and not the name.
    pub fn open(path: impl AsRef<Path>) -> Result<Model> {
        Model::open_reporting(path.as_ref(), &|_, _| {})
    }

    /// [`Model::open`], telling `progress` how many bytes of a text file are read, and of how many.
    pub fn open_reporting(path: &Path, progress: Progress) -> Result<Model> {
        let stored = graphdef_io::Model::open_reporting(path, progress);
        Model::new(stored, &path.to_string_lossy(), Some(path.into()))
    }

    /// Reads the standard input to its end. `progress` is as for [`Model::open_reporting`].
    pub fn from_stdin(progress: Progress) -> Result<Model> {
        let file = stdin_file().map_err(OpenError::from);
        let stored = file.and_then(|file| graphdef_io::Model::from_file(file, progress));
        Model::new(stored, "<stdin>", Some(Reads::STDIN.into()))
    }

    /// Takes the contents of a model's file. Variables get values only from
    /// [`Model::with_checkpoint`], since there is no folder to look in.
    pub fn from_bytes(bytes: impl Into<Bytes>) -> Result<Model> {
        Model::new(graphdef_io::Model::from_bytes(bytes), "<bytes>", None)
    }

    fn new(
        stored: Result<graphdef_io::Model, OpenError>,
        name: &str,
        path: Option<PathBuf>,
    ) -> Result<Model> {
        let stored = stored.map_err(|error| Error::Open { file: name.into(), error })?;
        let reads = path.into_iter().fold(Reads::default(), Reads::model);
        Ok(Model { stored, name: name.into(), tags: None, reads, is_excerpt: false })
    }

    /// Picks the MetaGraph with these tags, instead of the only one or the one tagged `serve`.
    #[must_use]
    pub fn with_tags(self, tags: impl IntoIterator<Item = impl Into<String>>) -> Model {
        Model { tags: Some(tags.into_iter().map(Into::into).collect()), ..self }
    }

    /// Takes the variables' values from this checkpoint, instead of the model's own.
    pub fn with_checkpoint(mut self, path: impl AsRef<Path>) -> Result<Model> {
        self.stored.pair_with(path.as_ref()).map_err(WeightsError::from)?;
        self.reads = self.stored.checkpoint_files().into_iter().fold(self.reads, Reads::file);
        Ok(self)
    }

    /// The path as it was given, `<stdin>` or `<bytes>`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What [`Model::with_tags`] gave.
    pub fn tags(&self) -> Option<&[String]> {
        self.tags.as_deref()
    }

    /// The file as it is stored: its kind, its bytes, its MetaGraphs, checkpoint and assets.
    pub fn stored(&self) -> &graphdef_io::Model {
        &self.stored
    }

    /// Views of the graph that the tags pick, and of the MetaGraphDef that holds it.
    pub fn select(&self) -> Result<Selection<'_>> {
        self.stored.select(self.tags()).map_err(|error| self.unreadable(error))
    }

    /// Whether TensorFlow will load and run the model, and what it can touch, as graph-check
    /// reports it. There is one section for each MetaGraph.
    pub fn check(&self, options: &Check) -> Result<Vec<Section<'_>>> {
        check_model(&self.stored, self.tags(), options).map_err(|error| self.unreadable(error))
    }

    /// Fails for a graph whose weights were left out for TensorBoard, which would otherwise pass
    /// for a whole model. Every job that writes or runs a model checks this itself.
    pub fn require_weights(&self) -> Result<()> {
        match self.stored.node_without_weights() {
            Some(node) => Err(Error::WeightsOmitted { node: node.name().into() }),
            None => Ok(()),
        }
    }

    /// Whether this looks like the `.pbtxt` that OpenCV reads beside a frozen `.pb`: a graph in text
    /// with several convolutions, none of which has its filter.
    pub fn is_opencv_config(&self) -> bool {
        if (self.stored.container(), self.stored.encoding())
            != (Container::GraphDef, Encoding::Text)
        {
            return false;
        }
        let nodes = || GraphView::new(self.stored.bytes()).nodes();
        let filters =
            nodes().filter(|node| node.op() == "Conv2D").filter_map(|it| it.inputs().nth(1));
        let filters: HashSet<&str> = filters.map(|name| InputName::parse(name).node()).collect();
        filters.len() > 1 && nodes().all(|node| !filters.contains(node.name()))
    }

    /// The graph in its mutable form, for a job that needs its weights.
    pub(crate) fn module(&self) -> Result<Module<'_>> {
        self.require_weights()?;
        let selection = self.select()?;
        Ok(Module::new(selection.graph, selection.meta_graph))
    }

    fn unreadable(&self, error: OpenError) -> Error {
        Error::Open { file: self.name.clone(), error }
    }
}

/// Stdin as a file, so that a redirected file is mapped like a named one.
fn stdin_file() -> io::Result<File> {
    #[cfg(not(windows))]
    let owned = std::os::fd::AsFd::as_fd(&io::stdin()).try_clone_to_owned()?;
    #[cfg(windows)]
    let owned = std::os::windows::io::AsHandle::as_handle(&io::stdin()).try_clone_to_owned()?;
    Ok(owned.into())
}
