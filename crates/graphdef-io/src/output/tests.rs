use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::*;
use crate::Container;

const GRAPH: &str = "node { name: 'x' op: 'NoOp' }";

fn names_in(folder: &Path) -> Vec<String> {
    let entries = walkdir::WalkDir::new(folder).min_depth(1).sort_by_file_name().into_iter();
    let name = |path: &Path| path.strip_prefix(folder).unwrap().to_str().unwrap().to_owned();
    entries.map(|entry| name(entry.unwrap().path())).collect()
}

#[test]
fn only_the_model_itself_replaces_an_input() {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("graph");
    fs::write(&path, GRAPH).unwrap();
    let loss = |new, reads: &Reads| match Output::file(&path, new, reads) {
        Err(OutputError::Loss(loss)) => Some(loss),
        other => other.map(|_| None).unwrap(),
    };
    let existing = Container::GraphDef;
    let as_model = Reads::default().model(&path);
    assert_eq!(loss(Content::Model(existing), &as_model), None);
    for new in [Content::Other, Content::Excerpt(existing), Content::Model(Container::Events)] {
        assert_eq!(loss(new, &as_model), Some(Loss::HoldsLess { existing, new }));
        assert_eq!(loss(new, &Reads::default()), None);
    }
    assert_eq!(loss(Content::Model(existing), &Reads::default().file(&path)), Some(Loss::Input));
    assert_eq!(names_in(folder.path()), ["graph"]);
}

#[test]
fn a_folder_appears_whole_or_not_at_all() {
    let parent = TempDir::new().unwrap();
    let target = parent.path().join("model");
    let filled = || {
        let folder = FolderOutput::new(&target).unwrap();
        folder.create_folder(Path::new("assets")).unwrap();
        folder.create_file(Path::new("variables/data")).unwrap().write_all(b"7").unwrap();
        for outside in ["../escape", "assets/../../escape", "/"] {
            let error = folder.create_file(Path::new(outside)).unwrap_err();
            assert_eq!(error.kind(), io::ErrorKind::InvalidInput);
        }
        assert!(!target.exists());
        folder
    };
    drop(filled());
    assert!(names_in(parent.path()).is_empty());
    filled().commit().unwrap();
    assert_eq!(
        names_in(parent.path()),
        ["model", "model/assets", "model/variables", "model/variables/data"]
    );
    assert!(matches!(FolderOutput::new(&target), Err(OutputError::Loss(Loss::FolderInUse))));
}

/// The test runs itself again as the process that gets the signal.
#[cfg(unix)]
#[test]
fn a_signal_leaves_no_file_and_no_folder() {
    use std::os::unix::process::ExitStatusExt;
    use std::process::Command;

    const FOLDER: &str = "GRAPHDEF_TEST_SIGNAL_FOLDER";
    if let Some(parent) = std::env::var_os(FOLDER).map(PathBuf::from) {
        remove_unfinished_on_signals();
        let _file = Output::file(&parent.join("file"), Content::Other, &Reads::default()).unwrap();
        let folder = FolderOutput::new(&parent.join("folder")).unwrap();
        folder.create_file(Path::new("a/b/c")).unwrap();
        assert_eq!(names_in(&parent).len(), 5);
        Command::new("sh").args(["-c", "kill -TERM $PPID"]).status().unwrap();
        return std::thread::sleep(std::time::Duration::from_secs(60));
    }
    let parent = TempDir::new().unwrap();
    let mut child = Command::new(std::env::current_exe().unwrap());
    child.arg("a_signal_leaves_no_file_and_no_folder").env(FOLDER, parent.path());
    assert_eq!(child.output().unwrap().status.signal(), Some(libc::SIGTERM));
    assert!(names_in(parent.path()).is_empty());
}
