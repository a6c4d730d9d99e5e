//! Writes to stdout, or replaces a file atomically.

use std::fs::{self, File, OpenOptions};
use std::io::{self, IoSlice, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::source::Source;
use crate::{Container, sniff};

/// As in Linux.
const SYMLINK_HOPS: usize = 40;

/// An unbuffered destination. A file changes only in [`Output::commit`].
#[derive(Debug)]
pub struct Output(Sink);

#[derive(Debug)]
enum Sink {
    Stdout(io::Stdout),
    /// A device, a FIFO or an inherited descriptor, which cannot be replaced.
    Direct(File),
    Replacement {
        temporary: NamedTempFile,
        target: PathBuf,
    },
}

impl Output {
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

    /// Writes through symlinks, and keeps the permissions of a file that exists.
    pub fn file(path: &Path) -> io::Result<Output> {
        let target = follow_links(path)?;
        if is_descriptor(&target) && target.ends_with("1") {
            return Ok(Output::stdout());
        }
        // Opening first makes a read-only file refuse, as it would a shell's `>`.
        let permissions = match OpenOptions::new().append(true).open(&target) {
            Ok(file) if is_descriptor(&target) || !file.metadata()?.is_file() => {
                return Ok(Output(Sink::Direct(file)));
            }
            Ok(file) => Some(file.metadata()?.permissions()),
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            Err(error) => return Err(error),
        };
        let create = |path: &Path| File::create_new(path);
        let temporary =
            tempfile::Builder::new().prefix(".graphdef-").make_in(folder_of(&target), create)?;
        if let Some(permissions) = permissions {
            temporary.as_file().set_permissions(permissions)?;
        }
        Ok(Output(Sink::Replacement { temporary, target }))
    }

    pub fn is_terminal(&self) -> bool {
        use io::IsTerminal;
        match &self.0 {
            Sink::Stdout(stdout) => stdout.is_terminal(),
            Sink::Direct(file) => file.is_terminal(),
            Sink::Replacement { .. } => false,
        }
    }

    /// Puts the new file in place. Dropping an output instead leaves the old file as it was.
    pub fn commit(mut self) -> io::Result<()> {
        self.flush()?;
        if let Sink::Replacement { temporary, target } = self.0 {
            temporary.persist(target)?;
        }
        Ok(())
    }

    fn writer(&mut self) -> &mut dyn Write {
        match &mut self.0 {
            Sink::Stdout(stdout) => stdout,
            Sink::Direct(file) => file,
            Sink::Replacement { temporary, .. } => temporary.as_file_mut(),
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

/// What the regular file at `path` holds, judged by its beginning.
pub fn existing_container(path: &Path) -> Option<Container> {
    let file = File::open(Some(path).filter(|path| path.is_file())?).ok()?;
    sniff::sniff(&mut Source::of_file(file).ok()?).ok().map(|(container, _)| container)
}

/// Unlike `canonicalize`, this follows a link to a file that does not exist yet.
fn follow_links(path: &Path) -> io::Result<PathBuf> {
    let mut path = path.to_owned();
    for _ in 0..SYMLINK_HOPS {
        if is_descriptor(&path) || !path.is_symlink() {
            break;
        }
        path = folder_of(&path).join(fs::read_link(&path)?);
    }
    Ok(path)
}

/// `/dev/stdout` and `>(...)` lead here. The file behind one is the shell's to replace, not ours.
fn is_descriptor(path: &Path) -> bool {
    let folder = folder_of(path);
    folder.ends_with("fd") && (folder.starts_with("/dev") || folder.starts_with("/proc"))
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}
