//! Reports on many files in one run.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Result;
use graphdef_io::Reads;
use rayon::prelude::*;

use crate::destination::Destination;
use crate::input::{Opened, Tags};
use crate::tool::{NoInput, report};
use crate::{Outcome, progress};

/// Files that are worked on before their reports are written. It bounds the memory for reports.
const BATCH_FILES: usize = 256;

/// Any number of inputs.
#[derive(clap::Args, Debug)]
pub(crate) struct Inputs {
    /// GraphDefs, MetaGraphDefs, SavedModels, checkpoints or event files, binary or text [default: stdin]
    #[arg(value_name = "FILE")]
    pub files: Vec<PathBuf>,

    #[command(flatten)]
    pub tags: Tags,
}

impl Inputs {
    fn paths(&self) -> Vec<&Path> {
        let is_stdin = |path: &&Path| *path == Path::new("-");
        let named = self.files.iter().map(PathBuf::as_path);
        let reads_stdin = self.files.is_empty() || named.clone().any(|path| is_stdin(&path));
        let stdin = reads_stdin.then_some(Path::new(Reads::STDIN));
        named.filter(|path| !is_stdin(path)).chain(stdin).collect()
    }

    /// Renders each file's report in parallel and writes them in argument order, `separator`
    /// between them. It goes on past a bad file, and the worst outcome counts.
    pub fn report_each(
        &self,
        destination: &Destination,
        separator: &str,
        render: impl Fn(&Opened, &mut Vec<u8>) -> Result<Outcome> + Sync,
    ) -> Result<Outcome> {
        let render_file = |path: Option<&PathBuf>| {
            let mut text = Vec::new();
            let outcome = self
                .tags
                .open(path.map(PathBuf::as_path))
                .and_then(|opened| render(&opened, &mut text));
            progress::advance(1);
            (text, outcome)
        };
        let mut out = destination.open(&self.paths())?;
        let (mut worst, mut has_written) = (Outcome::Done, false);
        let mut write = |(text, outcome): (Vec<u8>, Result<Outcome>)| -> Result<()> {
            if !text.is_empty() {
                let separator =
                    if std::mem::replace(&mut has_written, true) { separator } else { "" };
                out.write_all(separator.as_bytes())?;
                out.write_all(&text)?;
            }
            worst = worst.max(match outcome {
                Ok(outcome) => outcome,
                Err(error) if error.is::<NoInput>() => return Err(error),
                Err(error) => {
                    out.flush()?;
                    report(&error)
                }
            });
            Ok(())
        };
        if self.files.len() <= 1 {
            write(render_file(self.files.first()))?;
        } else {
            progress::stage("files", self.files.len() as u64);
            graphdef_proto::threads::start();
            for batch in self.files.chunks(BATCH_FILES) {
                let reports: Vec<_> =
                    batch.par_iter().with_max_len(1).map(|path| render_file(Some(path))).collect();
                reports.into_iter().try_for_each(&mut write)?;
            }
        }
        // A failed run leaves the file of `-o` as it was.
        if worst == Outcome::Trouble {
            out.flush()?
        } else {
            out.commit()?
        }
        Ok(worst)
    }
}
