//! The one rule on what an output may replace: nothing that it cannot give back.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::{fmt, io};

use graphdef_checkpoint::locate;

use super::reads::{Reads, Use};
use crate::container::Container;
use crate::paths::{name_of, shown};
use crate::saved_model::SavedModelFolder;
use crate::source::Source;
use crate::{events, sniff};

/// What an output holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Content {
    /// The model that was read, in any encoding, with only the changes that were asked for.
    Model(Container),
    /// Something taken from a model that cannot stand in for it, such as its loops.
    Excerpt(Container),
    /// A report, a picture, an array: anything that is no model.
    Other,
}

impl Content {
    fn container(self) -> Option<Container> {
        match self {
            Content::Model(container) | Content::Excerpt(container) => Some(container),
            Content::Other => None,
        }
    }

    /// Whether it has room for all that an `existing` container holds.
    fn holds_as_much_as(self, existing: Container) -> bool {
        self.container().is_some_and(|new| match existing {
            Container::SavedModel | Container::Events => new == existing,
            Container::MetaGraphDef => new.has_meta_graph(),
            Container::GraphDef => new != Container::Events,
        })
    }
}

impl fmt::Display for Content {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Content::Model(Container::GraphDef) => f.write_str("a bare GraphDef"),
            Content::Model(Container::Events) => f.write_str("an event file"),
            Content::Model(container) => write!(f, "a {container}"),
            Content::Excerpt(_) => f.write_str("only a part of a model"),
            Content::Other => f.write_str("output that is not a model"),
        }
    }
}

/// Why an output is refused. No message names the output: the caller knows it best.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Loss {
    /// The file holds more than the output would.
    #[error("will not replace this {existing} with {new}; choose another name, or remove it first")]
    HoldsLess {
        /// What the file holds.
        existing: Container,
        /// What the output holds.
        new: Content,
    },

    /// The file is an event file that may hold a training run.
    #[error(
        "will not replace this event file, which may hold more than a graph; choose another name, or remove it first"
    )]
    Log,

    /// The file belongs to a checkpoint.
    #[error("will not replace this file of a checkpoint; choose another name, or remove it first")]
    Checkpoint,

    /// The file is one of the inputs.
    #[error("will not replace this file, which the run reads; choose another name")]
    Input,

    /// The file goes with an input, as its assets do.
    #[error(
        "will not replace this file, which belongs to the input in {}; choose another name, or remove it first",
        shown(.folder)
    )]
    PartOfInput {
        /// The input's folder.
        folder: PathBuf,
    },

    /// The name is that of a SavedModel's file, and the output is none.
    #[error(
        "will not write {new} under this name, where loaders expect a SavedModel; choose another"
    )]
    NameOfSavedModel {
        /// What the output holds.
        new: Content,
    },

    /// The output is a folder, and one with files is there.
    #[error(
        "will not replace this folder, which is not empty; choose another name, or remove it first"
    )]
    FolderInUse,
}

/// Why an output cannot be opened.
#[derive(Debug, thiserror::Error)]
pub enum OutputError {
    /// Writing would destroy something.
    #[error(transparent)]
    Loss(#[from] Loss),

    /// The system refused.
    #[error("cannot write: {0}")]
    Io(io::Error),
}

impl From<io::Error> for OutputError {
    fn from(error: io::Error) -> Self {
        OutputError::Io(error)
    }
}

/// Whether writing `new` to `path`, which leads to `target`, replaces an input; or what it would lose.
pub(super) fn judge(path: &Path, target: &Path, new: Content, reads: &Reads) -> Result<bool, Loss> {
    let replaces_input = target.is_file() && judge_existing(target, new, reads)?;
    let is_reserved = [path, target].iter().any(|path| SavedModelFolder::around(path).is_some());
    if is_reserved && new.container() != Some(Container::SavedModel) {
        return Err(Loss::NameOfSavedModel { new });
    }
    Ok(replaces_input)
}

fn judge_existing(target: &Path, new: Content, reads: &Reads) -> Result<bool, Loss> {
    let is_input = match reads.use_of(target) {
        Some(Use::Other) => return Err(Loss::Input),
        Some(Use::PartOf(folder)) => return Err(Loss::PartOfInput { folder }),
        Some(Use::Model) => true,
        None => false,
    };
    if fs::canonicalize(target).is_ok_and(|file| is_of_checkpoint(&file)) {
        return Err(Loss::Checkpoint);
    }
    let Some((existing, source)) = container_at(target) else {
        return if is_input { Err(Loss::Input) } else { Ok(false) };
    };
    if existing == Container::Events
        && (is_input || !source.into_bytes().is_ok_and(|file| events::is_only_our_graph(&file)))
    {
        return Err(Loss::Log);
    }
    let is_whole = matches!(new, Content::Model(_)) && new.holds_as_much_as(existing);
    if !is_whole && (is_input || existing.has_meta_graph()) {
        return Err(Loss::HoldsLess { existing, new });
    }
    Ok(is_input)
}

fn container_at(path: &Path) -> Option<(Container, Source<'static>)> {
    let mut source = Source::of_file(File::open(path).ok()?).ok()?;
    Some((sniff::sniff(&mut source).ok()?.0, source))
}

/// A damaged file counts too, if its name and the files beside it say what it is.
fn is_of_checkpoint(file: &Path) -> bool {
    let has_shard = |prefix: &str| {
        let files = locate::files_of(&file.with_file_name(prefix));
        files.iter().any(|file| locate::is_checkpoint_file(file))
    };
    locate::is_checkpoint_file(file)
        || name_of(file).strip_suffix(".index").is_some_and(has_shard)
        || (file.with_added_extension("meta").is_file() && container_at(file).is_none())
}
