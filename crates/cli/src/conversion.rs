//! What pb2txt and txt2pb convert: the whole container, unless the options pick a part.

use std::borrow::Cow;

use anyhow::Result;
use graphdef_io::Container;
use graphdef_proto::wire::{Reader, Value};

use crate::destination::Destination;
use crate::input::Opened;

/// `SavedModel.meta_graphs`.
const META_GRAPHS: u32 = 2;

#[derive(clap::Args, Debug)]
pub(crate) struct Extent {
    /// Only the GraphDef, without the MetaGraphDef or SavedModel around it
    #[arg(long)]
    graph: bool,
}

impl Extent {
    /// Where to write. One MetaGraph of several must not replace them all.
    pub fn destination(&self, opened: &Opened, destination: &Destination) -> Destination {
        let picks_one =
            !self.graph && opened.tags().is_some() && opened.model.meta_graphs().len() > 1;
        if picks_one { destination.for_excerpt() } else { destination.clone() }
    }

    /// The container to write, and its bytes.
    pub fn of<'a>(&self, opened: &'a Opened) -> Result<(Container, Cow<'a, [u8]>)> {
        let (container, bytes) = (opened.model.container(), opened.model.bytes());
        if self.graph || container == Container::Events {
            return Ok((Container::GraphDef, opened.unwrap()?.graph.bytes().into()));
        }
        let chosen = if opened.tags().is_some() { opened.select()?.meta_graph } else { None };
        let Some(chosen) = chosen.filter(|_| opened.model.meta_graphs().len() > 1) else {
            return Ok((container, bytes.into()));
        };
        let kept = Reader::new(bytes).filter(|field| match field.value {
            Value::Bytes(other) if field.number == META_GRAPHS => {
                std::ptr::eq(other, chosen.bytes())
            }
            _ => true,
        });
        Ok((container, kept.map(|field| field.raw).collect::<Vec<_>>().concat().into()))
    }
}
