//! Compares two checkpoints, and the files in the assets of two models.

use graphdef_analysis::weights::{Listed, catalog};
use graphdef_checkpoint::{Checkpoint, CheckpointError};
use graphdef_proto::DataType;
use graphdef_proto::wording::counted;

use crate::change::matched;
use crate::checkpoint_objects::restore_alike;
use crate::{Change, Detail, Options, Side, Subject, ValueChange};

/// What differs in two checkpoints.
#[derive(Debug, Default)]
pub struct CheckpointChanges {
    /// The tensors that were added, removed or changed.
    pub changes: Vec<Change<'static>>,
    /// The names of tensors that only TensorFlow can decode, such as the state of an iterator.
    pub not_compared: Vec<String>,
    /// How many of Keras 3's random generators have another state, as they do after each load.
    pub reseeded: usize,
}

/// Tensors are matched by their keys. A checkpoint's graph, if it has one, only names them.
pub fn diff_checkpoints(
    sides: [(&Checkpoint, Option<Side>); 2],
    options: &Options,
) -> Result<CheckpointChanges, CheckpointError> {
    let checkpoints = sides.map(|(checkpoint, _)| checkpoint);
    let lists = sides
        .map(|(checkpoint, side)| catalog(checkpoint, side.map(|it| (it.graph, it.meta_graph))));
    let [old, new] = lists.each_ref().map(|list| list.iter().map(|it| (it.entry.key(), it)));
    let pairs = matched(old, new);
    let kind = |it: &Listed| format!("{} {}", it.entry.dtype(), it.entry.shape());
    if !options.ignore_weights {
        let shared = pairs.iter().filter_map(|&(old, new)| Some([old?.entry, new?.entry]));
        for (side, checkpoint) in checkpoints.iter().enumerate() {
            let faults = checkpoint.verify(shared.clone().map(|entries| entries[side]));
            faults.into_iter().next().map_or(Ok(()), Err)?;
        }
    }
    let mut found = CheckpointChanges::default();
    let has_same_keys = pairs.iter().all(|(old, new)| old.is_some() && new.is_some());
    for pair in pairs {
        let details = match pair {
            (Some(old), Some(new)) if kind(old) != kind(new) => {
                Detail::if_differs("type and shape", kind(old), kind(new))
            }
            (Some(old), Some(new)) if old.is_seed() && new.is_seed() && !options.ignore_weights => {
                let key = new.entry.key();
                found.reseeded +=
                    usize::from(checkpoints[0].read(key)? != checkpoints[1].read(key)?);
                None
            }
            (Some(_), Some(new)) if !options.ignore_weights => {
                let (key, dtype) = (new.entry.key(), new.entry.dtype());
                if dtype.width().is_none() && dtype != DataType::STRING {
                    found.not_compared.push(new.name.clone());
                    continue;
                }
                let [old, new] = [checkpoints[0].read(key)?, checkpoints[1].read(key)?];
                // Other keys already say that the objects changed.
                if let (Checkpoint::OBJECT_GRAPH_KEY, Some([old]), Some([new])) =
                    (key, old.strings(), new.strings())
                    && (!has_same_keys || restore_alike([old, new]))
                {
                    continue;
                }
                ValueChange::between(&old, &new, options.tolerance).map(Detail::Values)
            }
            _ => None,
        };
        let describe = |it: &Listed| (it.name.clone(), kind(it));
        found
            .changes
            .extend(Change::of(Subject::Variable, pair, describe, |_, _| Vec::from_iter(details)));
    }
    Ok(found)
}

/// Each side is the files of a folder `assets`, as names and contents.
pub fn diff_assets(sides: [&[(String, impl AsRef<[u8]>)]; 2]) -> Vec<Change<'static>> {
    let [old, new] =
        sides.map(|files| files.iter().map(|(name, bytes)| (&name[..], (name, bytes.as_ref()))));
    let describe =
        |(name, bytes): (&String, &[u8])| (format!("assets/{name}"), counted(bytes.len(), "byte"));
    let changes = matched(old, new).into_iter().filter_map(|pair| {
        Change::of(Subject::Asset, pair, describe, |(_, old), (_, new)| {
            let size = Detail::if_differs("bytes", old.len().to_string(), new.len().to_string());
            size.into_iter().chain((old != new).then(|| first_other_line(old, new))).collect()
        })
    });
    changes.collect()
}

fn first_other_line(old: &[u8], new: &[u8]) -> Detail<'static> {
    /// What is shown of a long line, before and after the difference.
    const SHOWN_BYTES: usize = 100;
    let same = old.iter().zip(new).take_while(|(old, new)| old == new).count();
    let start = old[..same].iter().rposition(|&byte| byte == b'\n').map_or(0, |end| end + 1);
    let number = old[..start].iter().filter(|&&byte| byte == b'\n').count() + 1;
    let [old, new] = [old, new].map(|file| {
        let around =
            &file[start.max(same.saturating_sub(SHOWN_BYTES))..file.len().min(same + SHOWN_BYTES)];
        let line = around.split_inclusive(|&byte| byte == b'\n').next().unwrap_or_default();
        str::from_utf8(line)
            .map_or_else(|_| format!("\"{}\"", line.escape_ascii()), |it| format!("{it:?}"))
    });
    Detail::Field { name: format!("line {number}"), old, new }
}
