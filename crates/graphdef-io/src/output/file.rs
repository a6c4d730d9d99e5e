//! Writes to stdout, or replaces one file atomically.

use std::fs::{self, File, OpenOptions};
use std::io::{self, IoSlice, Write};
use std::path::{Path, PathBuf};

use super::reads::Reads;
use super::rule::{self, Content, OutputError};
use super::target::{follow_links, is_descriptor, take_over_access};
use super::unfinished::Unfinished;
use crate::paths::folder_of;

/// An unbuffered destination. A file changes only in [`Output::commit`].
#[derive(Debug)]
pub struct Output(Sink);

#[derive(Debug)]
enum Sink {
    Stdout(io::Stdout),
    /// A device, a FIFO or an inherited descriptor, which cannot be replaced.
    Direct(File),
    Replacement {
        file: File,
        unfinished: Unfinished,
        temporary: PathBuf,
        target: PathBuf,
        replaces_input: bool,
    },
}

impl Output {
    /// The standard output of the process.
    pub fn stdout() -> Output {
        // `Stdout` would search all that it is given for the last newline, and write it in two parts.
        #[cfg(unix)]
        if let Ok(descriptor) = std::os::fd::AsFd::as_fd(&io::stdout()).try_clone_to_owned() {
            let file = File::from(descriptor);
            crate::pipe::enlarge(&file);
            return Output(Sink::Direct(file));
        }
        Output(Sink::Stdout(io::stdout()))
    }

    /// Opens `path` for `content`, unless that would destroy something that `content` cannot give
    /// back: what the run `reads`, a checkpoint, a training log, or a richer container.
    ///
    /// It writes through symlinks, and keeps the owner and permissions of a file that exists.
    pub fn file(path: &Path, content: Content, reads: &Reads) -> Result<Output, OutputError> {
        let target = follow_links(path)?;
        let replaces_input = rule::judge(path, &target, content, reads)?;
        if is_descriptor(&target) && target.ends_with("1") {
            return Ok(Output::stdout());
        }
        // Opening first makes a read-only file refuse, as it would a shell's `>`.
        let existing = match OpenOptions::new().append(true).open(&target) {
            Ok(file) if is_descriptor(&target) || !file.metadata()?.is_file() => {
                return Ok(Output(Sink::Direct(file)));
            }
            Ok(file) => Some(file.metadata()?),
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            Err(error) => return Err(error.into()),
        };
        let unfinished = Unfinished::new();
        let (file, temporary) =
            unfinished.make_in(folder_of(&target), |path| File::create_new(path))?;
        if let Some(existing) = existing {
            take_over_access(&file, &existing)?;
        }
        Ok(Output(Sink::Replacement { file, unfinished, temporary, target, replaces_input }))
    }

    /// Whether the commit puts this output in the place of the model that was read.
    pub fn replaces_input(&self) -> bool {
        matches!(self.0, Sink::Replacement { replaces_input: true, .. })
    }

    /// Whether what is written appears on a terminal.
    pub fn is_terminal(&self) -> bool {
        use io::IsTerminal;
        match &self.0 {
            Sink::Stdout(stdout) => stdout.is_terminal(),
            Sink::Direct(file) => file.is_terminal(),
            Sink::Replacement { .. } => false,
        }
    }

    /// Says how long a new file will be, which makes writing it faster. It changes no content.
    #[cfg_attr(not(target_os = "linux"), expect(unused_variables))]
    pub fn reserve(&self, bytes: u64) {
        #[cfg(target_os = "linux")]
        if let Sink::Replacement { file, .. } = &self.0 {
            let _ = rustix::fs::fallocate(file, rustix::fs::FallocateFlags::KEEP_SIZE, 0, bytes);
        }
    }

    /// Puts the new file in place. Dropping an output instead leaves the old file as it was.
    pub fn commit(mut self) -> io::Result<()> {
        self.flush()?;
        if let Sink::Replacement { file, unfinished, temporary, target, replaces_input } = self.0 {
            // After a crash, any other output can be made again from its input.
            if replaces_input {
                file.sync_all()?;
            }
            unfinished.finish(|| fs::rename(temporary, target))?;
        }
        Ok(())
    }

    fn writer(&mut self) -> &mut dyn Write {
        match &mut self.0 {
            Sink::Stdout(stdout) => stdout,
            Sink::Direct(file) | Sink::Replacement { file, .. } => file,
        }
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.writer().write(bytes)
    }

    fn write_vectored(&mut self, slices: &[IoSlice<'_>]) -> io::Result<usize> {
        self.writer().write_vectored(slices)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer().flush()
    }
}
