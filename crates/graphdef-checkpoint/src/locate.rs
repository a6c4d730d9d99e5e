//! Finds a checkpoint's prefix from one of its files, its folder or its graph.
//!
//! The `checkpoint` list often holds paths of another machine, so only the base name of what it
//! names counts. No path in it can lead to another folder.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use crate::files::with_suffix;
use crate::table::MAGIC;
use crate::{CheckpointError, Fault};

/// The file in which a saver names its latest checkpoint.
const LIST: &str = "checkpoint";
/// The graph that Estimators and Supervisors write beside their checkpoints.
const TRAINING_GRAPH: &str = "graph.pbtxt";

/// The prefixes that a path may stand for: none, one, or several that nothing chooses between.
/// The path is a prefix, an index, a shard, the `checkpoint` list, or the folder of these.
pub fn prefixes_at(path: &Path) -> Vec<PathBuf> {
    let name = name_of(path);
    if exists(path) {
        let whole = shard_of(name, "-").map(|(prefix, _)| path.with_file_name(prefix));
        let index = name.strip_suffix(".index").map(|prefix| path.with_file_name(prefix));
        return vec![index.or(whole).filter(|_| is_table(path)).unwrap_or_else(|| path.into())];
    }
    if path.is_dir() {
        return in_folder(path, |_| true);
    }
    if !path.is_file() {
        return Vec::new();
    }
    if name == LIST && latest_in(folder_of(path)).is_some() {
        return in_folder(folder_of(path), |_| true);
    }
    prefix_by_name(name).map(|prefix| path.with_file_name(prefix)).into_iter().collect()
}

/// The prefixes that go with `model.ckpt-100.meta`, `model.meta` or `graph.pbtxt`.
pub fn prefixes_beside(graph: &Path) -> Vec<PathBuf> {
    match name_of(graph).strip_suffix(".meta") {
        Some(prefix) if exists(&graph.with_file_name(prefix)) => vec![graph.with_file_name(prefix)],
        // A graph that names a step does not go with the weights of another.
        Some(prefix) => in_folder(folder_of(graph), |other| without_step(other) == prefix),
        None if name_of(graph) == TRAINING_GRAPH => in_folder(folder_of(graph), |_| true),
        None => Vec::new(),
    }
}

/// The graph that was saved with a checkpoint: its own `.meta`, that of all steps, or `graph.pbtxt`.
pub fn graph_beside(prefix: &Path) -> Option<PathBuf> {
    let name = name_of(prefix);
    let names =
        [format!("{name}.meta"), format!("{}.meta", without_step(name)), TRAINING_GRAPH.into()];
    names.into_iter().map(|name| prefix.with_file_name(name)).find(|file| file.is_file())
}

/// The files that are there of this checkpoint, stale shards too, and the list of its folder.
pub fn files_of(prefix: &Path) -> Vec<PathBuf> {
    let own = name_of(prefix);
    let is_own = |name: &&String| {
        [own, LIST].contains(&name.as_str())
            || prefix_by_name(name) == Some(own)
            || shard_of(name, "-").is_some_and(|(prefix, _)| prefix == own)
    };
    names_in(folder_of(prefix))
        .iter()
        .filter(is_own)
        .map(|name| prefix.with_file_name(name))
        .collect()
}

/// Whether a file is an index, a data file or a checkpoint of version 1. Data has no header, so its
/// name decides.
pub fn is_checkpoint_file(file: &Path) -> bool {
    shard_of(name_of(file), ".data-").is_some() || is_table(file)
}

/// The files of version 1, up to the first that is missing; none if it is not of that version.
pub(crate) fn legacy_files(prefix: &Path) -> Result<Vec<PathBuf>, CheckpointError> {
    if prefix.is_file() {
        return Ok(vec![prefix.into()]);
    }
    let mut found: BTreeMap<usize, usize> = BTreeMap::new();
    for name in names_in(folder_of(prefix)) {
        if let Some((_, count)) = shard_of(&name, "-").filter(|(it, _)| *it == name_of(prefix)) {
            *found.entry(count).or_default() += 1;
        }
    }
    if found.iter().filter(|(count, found)| count == found).count() > 1 {
        return Err(Fault::SeveralSets.in_file(prefix));
    }
    let nearest = found.into_iter().min_by_key(|&(count, found)| count.saturating_sub(found));
    let (count, found) = nearest.unwrap_or_default();
    let shard = |number| with_suffix(prefix, &format!("-{number:05}-of-{count:05}"));
    Ok((0..count.min(found + 1)).map(shard).collect())
}

/// Whether a checkpoint has this prefix.
fn exists(prefix: &Path) -> bool {
    let has_shards =
        || legacy_files(prefix).map_or(true, |files| files.iter().any(|it| is_table(it)));
    !name_of(prefix).is_empty()
        && (with_suffix(prefix, ".index").is_file()
            || is_table(prefix)
            || (!prefix.exists() && has_shards()))
}

/// The one that the folder's list names, if it is there; else all.
fn in_folder(folder: &Path, is_wanted: impl Fn(&str) -> bool) -> Vec<PathBuf> {
    let names = names_in(folder);
    let prefixes = names.iter().filter_map(|name| {
        prefix_by_name(name).or_else(|| {
            is_table(&folder.join(name)).then(|| shard_of(name, "-").map_or(&name[..], |it| it.0))
        })
    });
    let mut prefixes: BTreeSet<&str> = prefixes.filter(|prefix| is_wanted(prefix)).collect();
    let latest = latest_in(folder);
    if let Some(latest) = latest.as_deref().filter(|latest| prefixes.contains(latest)) {
        prefixes = [latest].into();
    }
    prefixes.into_iter().map(|prefix| folder.join(prefix)).collect()
}

/// The base name of the checkpoint that a folder's list calls the latest.
fn latest_in(folder: &Path) -> Option<String> {
    const HEAD_BYTES: u64 = 16 << 10;
    let (list, mut head) = (folder.join(LIST), Vec::new());
    File::open(list.is_file().then_some(list)?)
        .ok()?
        .take(HEAD_BYTES)
        .read_to_end(&mut head)
        .ok()?;
    let text = String::from_utf8_lossy(&head);
    let path = text.lines().find_map(|line| line.trim().strip_prefix("model_checkpoint_path:"))?;
    let name = path.trim().trim_matches(['"', '\'']).rsplit(['/', '\\']).next()?;
    Some(name.split_once("-?????-of-").map_or(name, |(prefix, _)| prefix).to_owned())
}

/// For the files of version 2.
fn prefix_by_name(name: &str) -> Option<&str> {
    let prefix = name.strip_suffix(".index").or_else(|| Some(shard_of(name, ".data-")?.0));
    prefix.filter(|prefix| !["", ".", ".."].contains(prefix))
}

/// `model` and 2 for `model.data-00000-of-00002` and the separator `.data-`.
fn shard_of<'n>(name: &'n str, separator: &str) -> Option<(&'n str, usize)> {
    let (rest, count) = name.rsplit_once("-of-")?;
    let (prefix, number) = rest.rsplit_once(separator)?;
    let is_shard = is_number(number) && is_number(count) && !["", ".", ".."].contains(&prefix);
    Some((prefix, count.parse().ok().filter(|&count| is_shard && count > 0)?))
}

fn without_step(prefix: &str) -> &str {
    prefix.rsplit_once('-').filter(|(_, step)| is_number(step)).map_or(prefix, |(stem, _)| stem)
}

fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

fn is_table(file: &Path) -> bool {
    let read_end = |mut file: File| {
        let mut end = [0; MAGIC.len()];
        file.seek(SeekFrom::End(-(end.len() as i64)))?;
        file.read_exact(&mut end).map(|()| end)
    };
    file.is_file() && File::open(file).and_then(read_end).is_ok_and(|end| end == MAGIC)
}

fn names_in(folder: &Path) -> BTreeSet<String> {
    let folder = if folder == Path::new("") { Path::new(".") } else { folder };
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().into_string().ok()).collect()
}

fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(Path::new(""))
}

fn name_of(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}
