//! Temporary files and folders, which are removed unless they are finished, even after a signal.
//!
//! A signal handler may not wait for a lock or allocate. So it removes the listed paths only if the
//! list is free, and otherwise leaves that to the thread that holds the list. No thread is started,
//! and a signal never falls between making a path and listing it.
#![allow(unsafe_code)]

use std::ffi::CString;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicI32, AtomicU64, Ordering};
use std::sync::{Mutex, PoisonError};
use std::{fs, io};

struct Entry {
    owner: u64,
    path: PathBuf,
    /// Ready for the handler.
    #[cfg_attr(not(unix), expect(dead_code))]
    c_path: CString,
}

/// In the order of their making, so a folder comes before its content.
static ENTRIES: Mutex<Vec<Entry>> = Mutex::new(Vec::new());

/// The signal that is to end the process, or zero.
static PENDING: AtomicI32 = AtomicI32::new(0);

/// The paths that one output has made. Dropping it removes them.
#[derive(Debug)]
pub(super) struct Unfinished(u64);

impl Unfinished {
    pub fn new() -> Unfinished {
        static OWNERS: AtomicU64 = AtomicU64::new(0);
        Unfinished(OWNERS.fetch_add(1, Ordering::Relaxed))
    }

    /// Lists `path` if `create` makes it.
    pub fn make<T>(
        &self,
        path: &Path,
        create: impl FnOnce(&Path) -> io::Result<T>,
    ) -> io::Result<T> {
        let c_path = CString::new(path.as_os_str().as_encoded_bytes())?;
        with_entries(|entries| {
            let made = create(path)?;
            entries.push(Entry { owner: self.0, path: path.to_owned(), c_path });
            Ok(made)
        })
    }

    /// The same, under an unused hidden name in `folder`.
    pub fn make_in<T>(
        &self,
        folder: &Path,
        create: impl Fn(&Path) -> io::Result<T>,
    ) -> io::Result<(T, PathBuf)> {
        let mut names = tempfile::Builder::new();
        names.prefix(".graphdef-").disable_cleanup(true);
        let (made, path) = names.make_in(folder, |path| self.make(path, &create))?.into_parts();
        Ok((made, path.to_path_buf()))
    }

    /// Forgets the paths if `rename` puts them in place.
    pub fn finish(self, rename: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
        with_entries(|entries| rename().map(|()| entries.retain(|entry| entry.owner != self.0)))
    }
}

impl Drop for Unfinished {
    fn drop(&mut self) {
        with_entries(|entries| {
            for Entry { path, .. } in entries.iter().rev().filter(|entry| entry.owner == self.0) {
                let _ = fs::remove_file(path).or_else(|_| fs::remove_dir(path));
            }
            entries.retain(|entry| entry.owner != self.0);
        });
    }
}

fn with_entries<T>(change: impl FnOnce(&mut Vec<Entry>) -> T) -> T {
    let result = change(&mut ENTRIES.lock().unwrap_or_else(PoisonError::into_inner));
    #[cfg(unix)]
    if let signal @ 1.. = PENDING.load(Ordering::SeqCst) {
        end_by(signal, &ENTRIES.lock().unwrap_or_else(PoisonError::into_inner));
    }
    result
}

/// Makes SIGINT, SIGTERM and SIGHUP remove unfinished outputs before they end the process.
///
/// It is for a program's `main`. A signal that is ignored or handled already is left alone.
pub fn remove_unfinished_on_signals() {
    #[cfg(unix)]
    for signal in [libc::SIGINT, libc::SIGTERM, libc::SIGHUP] {
        // SAFETY: all zeros are a valid `sigaction`, and the handler is safe to run at any moment.
        unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            libc::sigaction(signal, std::ptr::null(), &mut action);
            if action.sa_sigaction == libc::SIG_DFL {
                action.sa_sigaction = on_signal as extern "C" fn(i32) as libc::sighandler_t;
                action.sa_flags = libc::SA_RESTART | libc::SA_NODEFER;
                libc::sigaction(signal, &action, std::ptr::null_mut());
            }
        }
    }
}

#[cfg(unix)]
extern "C" fn on_signal(signal: i32) {
    PENDING.store(signal, Ordering::SeqCst);
    match ENTRIES.try_lock() {
        Ok(entries) => end_by(signal, &entries),
        Err(std::sync::TryLockError::Poisoned(entries)) => end_by(signal, &entries.into_inner()),
        Err(std::sync::TryLockError::WouldBlock) => {}
    }
}

#[cfg(unix)]
fn end_by(signal: i32, entries: &[Entry]) -> ! {
    // SAFETY: the paths are C strings, and POSIX allows each of these calls in a signal handler.
    unsafe {
        for entry in entries.iter().rev() {
            if libc::unlink(entry.c_path.as_ptr()) != 0 {
                libc::rmdir(entry.c_path.as_ptr());
            }
        }
        libc::signal(signal, libc::SIG_DFL);
        libc::raise(signal);
        // The first process of a container outlives its own signal.
        libc::_exit(128 + signal)
    }
}
