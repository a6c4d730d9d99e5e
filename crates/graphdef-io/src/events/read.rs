//! TensorBoard's event files: records of a length, its checksum, an `Event` and its checksum.

use byteorder::{ByteOrder, LittleEndian};
use graphdef_proto::types::{Event, SourceMetadata, event};
use graphdef_proto::wire::{self, Reader, Rope};
use graphdef_proto::{EventView, Fault, GraphView, MetaGraphView, WireError, schema};
use prost::Message;
use rayon::prelude::*;

use crate::{Container, OpenError, trace};

const HEADER_BYTES: usize = 12;
const FOOTER_BYTES: usize = 4;
const WRITER: &str = "graph2events";
const GRAPH_DEF: u32 = EventView::GRAPH_DEF;

/// The share of a large record that one thread checksums.
const CHECKSUM_CHUNK_BYTES: usize = 4 << 20;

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
    event.put_message(GRAPH_DEF, &mut graph);
    put_record(&mut file, &mut event);
    file
}

fn put_record<'a>(file: &mut Rope<'a>, payload: &mut Rope<'a>) {
    let length = (payload.len() as u64).to_le_bytes();
    let checksum = masked_crc(payload.slices());
    file.tail().extend(length);
    file.tail().extend(masked_crc([&length[..]]).to_le_bytes());
    file.append(payload);
    file.tail().extend(checksum.to_le_bytes());
}

fn masked_crc<'a>(slices: impl IntoIterator<Item = &'a [u8]>) -> u32 {
    // Combining checksums is slow, so slices are grouped into few large shares.
    let mut shares = vec![(Vec::new(), 0)];
    for piece in slices.into_iter().flat_map(|slice| slice.chunks(CHECKSUM_CHUNK_BYTES)) {
        match shares.last_mut() {
            Some((pieces, length)) if *length < CHECKSUM_CHUNK_BYTES => {
                pieces.push(piece);
                *length += piece.len();
            }
            _ => shares.push((vec![piece], piece.len())),
        }
    }
    let checksum = |(pieces, length): &(Vec<&[u8]>, usize)| {
        (pieces.iter().fold(0, |crc, piece| crc32c::crc32c_append(crc, piece)), *length)
    };
    let (crc, _) = match &shares[..] {
        [only] => checksum(only),
        _ => {
            graphdef_proto::threads::start();
            shares.par_iter().map(checksum).reduce(
                || (0, 0),
                |left, right| (crc32c::crc32c_combine(left.0, right.0, right.1), left.1 + right.1),
            )
        }
    };
    mask(crc)
}

fn mask(crc: u32) -> u32 {
    crc.rotate_right(15).wrapping_add(0xa282_ead8)
}

/// The payload's length, if `bytes` begin with a sound header.
fn record_length(bytes: &[u8]) -> Option<u64> {
    let (length, checksum) = bytes.get(..HEADER_BYTES)?.split_at(8);
    (mask(crc32c::crc32c(length)) == LittleEndian::read_u32(checksum))
        .then(|| LittleEndian::read_u64(length))
}

pub(crate) fn starts_with_record(bytes: &[u8]) -> bool {
    record_length(bytes).is_some()
}

/// Whether [`event_file`] wrote this file, and nothing was added since.
pub(crate) fn is_only_our_graph(mut file: &[u8]) -> bool {
    let mut next_event = || {
        let length = usize::try_from(record_length(file)?).ok()?;
        let record = file.split_off(..length.checked_add(HEADER_BYTES + FOOTER_BYTES)?)?;
        Some(&record[HEADER_BYTES..][..length])
    };
    let source = next_event().and_then(|event| Event::decode(event).ok()?.source_metadata);
    source.is_some_and(|source| source.writer == WRITER)
        && next_event().is_some()
        && file.is_empty()
}

/// The last whole graph of an event file.
pub(crate) struct LastGraph<'a> {
    pub bytes: &'a [u8],
    /// In place of that, the graphs of a trace that has several, checked and joined.
    pub joined: Option<Vec<u8>>,
    /// Why a later graph, if there is one, could not be read.
    pub obstacle: Option<WireError>,
}

pub(crate) fn last_graph(file: &[u8]) -> Result<LastGraph<'_>, OpenError> {
    let (mut graph, mut meta_graph, mut traced, mut obstacle) = (None, None, None, None);
    let mut rest = file;
    // A writer that is still running, or was killed, leaves part of a record at the end.
    while rest.len() >= HEADER_BYTES {
        let Some(length) = record_length(rest) else {
            obstacle = Some(WireError {
                fault: Fault::BadTag,
                offset: wire::offset_in(file, rest),
                node: None,
            });
            break;
        };
        rest = &rest[HEADER_BYTES..];
        let needed = length.saturating_add(FOOTER_BYTES as u64);
        let Some(record) = usize::try_from(needed).ok().and_then(|needed| rest.split_off(..needed))
        else {
            obstacle = cut_graph(rest).map(|graph| WireError {
                fault: Fault::Truncated { missing: needed - rest.len() as u64 },
                offset: file.len(),
                node: graphdef_proto::check(graph, &schema::GRAPH_DEF)
                    .err()
                    .and_then(|error| error.node),
            });
            break;
        };
        let event = &record[..record.len() - FOOTER_BYTES];
        if let Some(bytes) = wire::bytes(event, GRAPH_DEF) {
            graph = Some((record, bytes));
        } else if let Some(bytes) = wire::bytes(event, EventView::META_GRAPH_DEF) {
            meta_graph = MetaGraphView::new(bytes)
                .graph()
                .map(|graph| (record, graph.bytes()))
                .or(meta_graph);
        } else if graph.is_none()
            && let Some(first) = EventView::new(event).traced_graphs().next()
        {
            traced = Some((record, first.bytes()));
        }
    }
    let Some((record, bytes)) = graph.or(meta_graph).or(traced) else {
        let container = Container::Events;
        return Err(
            obstacle.map_or(OpenError::NoGraphEvent, |error| OpenError::Wire { container, error })
        );
    };
    let (event, checksum) = record.split_at(record.len() - FOOTER_BYTES);
    if masked_crc([event]) != LittleEndian::read_u32(checksum) {
        return Err(OpenError::BadChecksum {
            offset: wire::offset_in(file, record) - HEADER_BYTES,
        });
    }
    let traced: Vec<GraphView> = EventView::new(event).traced_graphs().collect();
    let joined = (traced.len() > 1).then(|| join_traced(file, &traced)).transpose()?;
    Ok(LastGraph { bytes, joined, obstacle })
}

fn join_traced(file: &[u8], graphs: &[GraphView]) -> Result<Vec<u8>, OpenError> {
    let checked = graphs.iter().map(|graph| {
        graphdef_proto::check(graph.bytes(), &schema::GRAPH_DEF).map_err(|mut error| {
            error.offset += wire::offset_in(file, graph.bytes());
            OpenError::Wire { container: Container::Events, error }
        })
    });
    let checked = checked.collect::<Result<Vec<_>, _>>()?;
    Ok(trace::joined(checked.iter().map(|bytes| GraphView::new(bytes))))
}

/// What there is of the graph in an event that was cut short, if it is a graph's event.
fn cut_graph(event: &[u8]) -> Option<&[u8]> {
    let mut fields = Reader::new(event);
    fields.by_ref().for_each(drop);
    let cut = fields.truncated_field().filter(|(number, _)| *number == GRAPH_DEF);
    cut.map(|(_, graph)| graph).or_else(|| wire::bytes(event, GRAPH_DEF))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// An event as `tf.summary.trace_export` writes it.
    fn trace_record(plugin: &str, graphs: &[&str]) -> Vec<u8> {
        let within = |path: &[u32], payload: &[u8]| {
            path.iter().rev().fold(payload.to_vec(), |inner, &number| {
                let mut outer = Vec::new();
                wire::put_bytes(&mut outer, number, &inner);
                outer
            })
        };
        let run: Vec<u8> = graphs.iter().flat_map(|text| within(&[4, 2], &binary(text))).collect();
        let value = [within(&[8, 8], &run), within(&[9, 1, 1], plugin.as_bytes())].concat();
        let (event, mut file) = (within(&[5, 1], &value), Rope::default());
        put_record(&mut file, &mut event[..].into());
        file.to_vec()
    }

    fn binary(text: &str) -> Vec<u8> {
        graphdef_text::parse(text.as_bytes(), &schema::GRAPH_DEF).unwrap()
    }

    #[test]
    fn a_trace_opens_as_its_graphs_side_by_side() {
        let graph = |scope: &str| {
            format!(
                "node {{ name: '{scope}x' op: 'Enter' attr {{ key: 'frame_name' value {{ s: '{scope}loop' }} }} }}
                 node {{ name: '{scope}y' op: 'f' input: ['{scope}x:0', '^{scope}x']
                   attr {{ key: '_class' value {{ list {{ s: 'loc:@{scope}x' }} }} }} }}"
            )
        };
        let rest = "library { function { signature { name: 'f' } } } versions { producer: 7 }";
        let one = graph("") + rest;
        let opened = |file: Vec<u8>| crate::Model::from_bytes(file).map(|it| it.bytes().to_vec());
        let trace = trace_record("graph_run_metadata_graph", &[&one, &one]);
        let both = graph("graph_1/") + &graph("graph_2/") + rest;
        assert_eq!(opened(trace.clone()).unwrap(), binary(&both));
        let later = trace_record("graph_run_metadata", &[&one]);
        assert_eq!(opened([trace.clone(), later].concat()).unwrap(), binary(&one));
        let logged = event_file(binary(rest)[..].into(), 1.0, 0).to_vec();
        assert_eq!(opened([logged, trace].concat()).unwrap(), binary(rest));
        assert!(matches!(opened(trace_record("text", &[&one])), Err(OpenError::NoGraphEvent)));
    }

    #[test]
    fn checksum_is_tensorflows() {
        assert_eq!(masked_crc([&b"1234"[..], b"56789"]), 0xc78a_b0e5);
    }

    #[test]
    fn checksum_in_shares_equals_checksum_in_one() {
        let bytes: Vec<u8> = (0..9 << 20).map(|index: u32| (index % 251) as u8).collect();
        assert_eq!(masked_crc([&bytes[..5], &bytes[5..]]), mask(crc32c::crc32c(&bytes)));
    }
}
