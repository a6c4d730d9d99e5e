//! Makes the event file that shows a graph in TensorBoard.

use std::path::{Path, PathBuf};
use std::{fs, io};

use graphdef_proto::EventView;
use graphdef_proto::types::{Event, SourceMetadata, event};
use graphdef_proto::wire::Rope;
use prost::Message;

use super::records::{next_record, put_record};
use crate::paths::name_of;

const WRITER: &str = "graph2events";

/// An event file that holds a serialized GraphDef, stamped with seconds since 1970.
pub fn event_file(mut graph: Rope<'_>, wall_time: f64, step: i64) -> Rope<'_> {
    let version = Event {
        wall_time,
        what: Some(event::What::FileVersion("brain.Event:2".into())),
        source_metadata: Some(SourceMetadata { writer: WRITER.into() }),
        ..Event::default()
    };
    let mut file = Rope::default();
    let mut event = Rope::default();
    *event.tail() = version.encode_to_vec();
    put_record(&mut file, &mut event);
    *event.tail() = Event { wall_time, step, ..Event::default() }.encode_to_vec();
    event.put_message(EventView::GRAPH_DEF, &mut graph);
    put_record(&mut file, &mut event);
    file
}

/// Whether [`event_file`] wrote this file, and nothing was added since.
pub(crate) fn is_only_our_graph(file: &[u8]) -> bool {
    let mut rest = file;
    let mut next_event = || Some(next_record(file, &mut rest).ok()??.event);
    let source = next_event().and_then(|event| Event::decode(event).ok()?.source_metadata);
    source.is_some_and(|source| source.writer == WRITER)
        && next_event().is_some()
        && rest.is_empty()
}

/// The path and the step that make a new graph the one that TensorBoard shows for `run`.
///
/// At one step its Rust loader shows the last graph and its Python loader the first, so a graph
/// that joins others needs a later step as well as a later name.
pub(crate) fn next_event_file(run: &Path, wall_time: f64) -> io::Result<(PathBuf, i64)> {
    let mut latest = None;
    for entry in fs::read_dir(run)? {
        if let Some((_, after)) = name_of(&entry?.path()).split_once("tfevents") {
            let seconds = after.split('.').nth(1).and_then(|seconds| seconds.parse::<u32>().ok());
            latest = latest.max(Some(i64::from(seconds.unwrap_or(0))));
        }
    }
    let seconds = latest.map_or(0, |latest| latest + 1).max(wall_time as i64);
    Ok((
        run.join(format!("events.out.tfevents.{seconds:010}.{WRITER}")),
        latest.map_or(0, |_| seconds),
    ))
}
