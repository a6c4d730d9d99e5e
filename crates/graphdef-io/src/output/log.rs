//! Adds a graph to one of TensorBoard's log folders.

use std::path::{Path, PathBuf};
use std::{fs, io};

use graphdef_proto::wire::Rope;
use tempfile::TempPath;

use super::unfinished::Unfinished;
use crate::events::{event_file, next_event_file};

/// Writes a serialized GraphDef as the newest event file of the folder `run`, which is made if need
/// be, and returns its path. It replaces nothing, even if other processes do the same at once.
pub fn add_to_log(run: &Path, graph: &Rope<'_>, wall_time: f64) -> io::Result<PathBuf> {
    fs::create_dir_all(run)?;
    let mut taken = None;
    loop {
        // The step goes with the name, so whoever loses a name writes the file again.
        let (path, step) = next_event_file(run, wall_time)?;
        let mut borrowed = Rope::default();
        graph.slices().for_each(|slice| borrowed.push(slice));
        let unfinished = Unfinished::new();
        let (mut file, temporary) = unfinished.make_in(run, |path| fs::File::create_new(path))?;
        event_file(borrowed, wall_time, step).write_to(&mut file)?;
        let rename = || Ok(TempPath::try_from_path(temporary)?.persist_noclobber(&path)?);
        match unfinished.finish(rename) {
            Err(error)
                if error.kind() == io::ErrorKind::AlreadyExists
                    && taken.as_ref() != Some(&path) =>
            {
                taken = Some(path);
            }
            outcome => return outcome.map(|()| path),
        }
    }
}
