//! Finds the graph in an event file.

use std::borrow::Cow;

use graphdef_proto::wire::{self, Reader};
use graphdef_proto::{EventView, Fault, GraphView, MetaGraphView, WireError, schema};

use super::records::{Break, next_record};
use super::trace;
use crate::container::Container;
use crate::error::OpenError;

const GRAPH_DEF: u32 = EventView::GRAPH_DEF;

/// The last whole graph of an event file.
pub(crate) struct LastGraph<'a> {
    /// A checked GraphDef. The graphs of a trace that has several are joined into one.
    pub bytes: Cow<'a, [u8]>,
    /// Why a later graph, if there is one, could not be read.
    pub obstacle: Option<WireError>,
}

/// A logged GraphDef goes before that of a MetaGraphDef, and that before a trace.
pub(crate) fn last_graph(file: &[u8]) -> Result<LastGraph<'_>, OpenError> {
    let (mut graph, mut meta_graph, mut traced) = (None, None, None);
    let mut rest = file;
    let obstacle = loop {
        let record = match next_record(file, &mut rest) {
            Ok(Some(record)) => record,
            Ok(None) => break None,
            Err(end) => break obstacle_at(file, end),
        };
        if let Some(bytes) = wire::bytes(record.event, GRAPH_DEF) {
            graph = Some((record, bytes));
        } else if let Some(bytes) = wire::bytes(record.event, EventView::META_GRAPH_DEF) {
            let inner = MetaGraphView::new(bytes).graph();
            meta_graph = inner.map(|graph| (record, graph.bytes())).or(meta_graph);
        } else if graph.is_none()
            && let Some(first) = EventView::new(record.event).traced_graphs().next()
        {
            traced = Some((record, first.bytes()));
        }
    };
    let Some((record, bytes)) = graph.or(meta_graph).or(traced) else {
        return Err(obstacle.map_or(OpenError::NoGraphEvent, damaged));
    };
    if !record.is_intact() {
        return Err(OpenError::BadChecksum { offset: record.offset });
    }
    let traced: Vec<GraphView> = EventView::new(record.event).traced_graphs().collect();
    let bytes =
        if traced.len() > 1 { joined(file, &traced)?.into() } else { checked(file, bytes)? };
    Ok(LastGraph { bytes, obstacle })
}

/// A writer that is still running, or was killed, leaves part of a record at the end. That matters
/// only if it is part of a graph.
fn obstacle_at(file: &[u8], end: Break) -> Option<WireError> {
    match end {
        Break::BadHeader(offset) => Some(WireError { fault: Fault::BadTag, offset, node: None }),
        Break::Cut { event, missing } => {
            let inner = graphdef_proto::check(cut_graph(event)?, &schema::GRAPH_DEF).err();
            let node = inner.and_then(|error| error.node);
            Some(WireError { fault: Fault::Truncated { missing }, offset: file.len(), node })
        }
    }
}

/// What there is of the graph in an event that was cut short, if it is a graph's event.
fn cut_graph(event: &[u8]) -> Option<&[u8]> {
    let mut fields = Reader::new(event);
    fields.by_ref().for_each(drop);
    let cut = fields.truncated_field().filter(|(number, _)| *number == GRAPH_DEF);
    cut.map(|(_, graph)| graph).or_else(|| wire::bytes(event, GRAPH_DEF))
}

fn joined(file: &[u8], graphs: &[GraphView]) -> Result<Vec<u8>, OpenError> {
    let graphs = graphs.iter().map(|graph| checked(file, graph.bytes()));
    let graphs = graphs.collect::<Result<Vec<_>, _>>()?;
    Ok(trace::joined(graphs.iter().map(|bytes| GraphView::new(bytes))))
}

/// Checks a graph that lies in `file`.
fn checked<'a>(file: &[u8], graph: &'a [u8]) -> Result<Cow<'a, [u8]>, OpenError> {
    graphdef_proto::check(graph, &schema::GRAPH_DEF).map_err(|error| {
        damaged(WireError { offset: error.offset + wire::offset_in(file, graph), ..error })
    })
}

fn damaged(error: WireError) -> OpenError {
    OpenError::Wire { container: Container::Events, error }
}

#[cfg(test)]
mod tests {
    use graphdef_proto::wire::Rope;

    use super::*;
    use crate::event_file;
    use crate::events::records::put_record;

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
}
