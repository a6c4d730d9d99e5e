//! A scratch folder in which shell commands find the built tools.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use tempfile::TempDir;

pub struct Scratch(TempDir);

impl Scratch {
    /// It starts with a copy of `tests/fixtures`, where a checkout has it.
    pub fn new() -> Scratch {
        let scratch = Scratch(TempDir::new().unwrap());
        for entry in walkdir::WalkDir::new("tests/fixtures") {
            let source = entry.unwrap().into_path();
            let copy = scratch.path(&source);
            if source.is_dir() {
                fs::create_dir_all(copy)
            } else {
                fs::copy(source, copy).map(drop)
            }
            .unwrap();
        }
        scratch
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    /// The exit code of a bash command, with `pipefail`, and its stdout and stderr together.
    pub fn run(&self, command: &str) -> (i32, String) {
        let tools = Path::new(env!("CARGO_BIN_EXE_graph2events")).parent().unwrap().to_owned();
        let inherited = env::var_os("PATH").unwrap_or_default();
        let path =
            env::join_paths([tools].into_iter().chain(env::split_paths(&inherited))).unwrap();
        let output = Command::new("bash")
            .args(["-o", "pipefail", "-c", &format!("exec 2>&1\n{command}")])
            .current_dir(&self.0)
            .env("PATH", path)
            .env("LC_ALL", "C")
            .stdin(Stdio::null())
            .output()
            .unwrap();
        (output.status.code().unwrap_or(-1), String::from_utf8_lossy(&output.stdout).into_owned())
    }
}
