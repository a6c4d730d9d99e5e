//! The parts of a path, and paths as messages show them.

use std::path::Path;

use graphdef_proto::Printable;

/// The folder around a file, which is `.` for a bare name.
pub(crate) fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// The last part of a path, or nothing if that is not UTF-8.
pub(crate) fn name_of(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

/// A path that is safe to show on a terminal.
pub(crate) fn shown(path: &Path) -> String {
    Printable(&path.to_string_lossy()).to_string()
}

/// Asks the user to choose among these paths.
pub(crate) fn name_one(paths: &[String]) -> String {
    const SHOWN: usize = 6;
    match paths {
        [] => "name the model's file".to_owned(),
        [only] => format!("did you mean {only}?"),
        _ if paths.len() <= SHOWN => format!("name one of {}", paths.join(", ")),
        _ => format!("name one of {} or {} more", paths[..SHOWN].join(", "), paths.len() - SHOWN),
    }
}
