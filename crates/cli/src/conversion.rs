//! What pb2txt and txt2pb convert: the whole container, unless the options pick a part.

use std::borrow::Cow;
use std::collections::HashSet;

use anyhow::Result;
use graphdef_io::{Container, Content};
use graphdef_proto::wire::{Reader, Value};

use crate::input::Opened;

#[derive(clap::Args, Debug)]
pub(crate) struct Extent {
    /// Only the GraphDef, without the MetaGraphDef or SavedModel around it
    #[arg(long)]
    graph: bool,
}

impl Extent {
    /// What the output holds. One MetaGraph of several must not replace them all.
    pub fn content(&self, opened: &Opened, container: Container) -> Content {
        let picks_one =
            !self.graph && opened.tags().is_some() && opened.stored().meta_graphs().len() > 1;
        if picks_one { Content::Excerpt(container) } else { Content::Model(container) }
    }

    /// The container to write, and its bytes.
    pub fn of<'a>(&self, opened: &'a Opened) -> Result<(Container, Cow<'a, [u8]>)> {
        let (container, bytes) = (opened.stored().container(), opened.stored().bytes());
        if self.graph || container == Container::Events {
            return Ok((Container::GraphDef, opened.bare_graph()?.graph.bytes().into()));
        }
        let chosen = if opened.tags().is_some() { opened.select()?.meta_graph } else { None };
        let Some(chosen) = chosen.filter(|_| opened.stored().meta_graphs().len() > 1) else {
            return Ok((container, bytes.into()));
        };
        let all = opened.stored().meta_graphs();
        let mut others: HashSet<_> = all.iter().map(|meta| meta.bytes().as_ptr()).collect();
        others.remove(&chosen.bytes().as_ptr());
        let kept = Reader::new(bytes).filter(|field| match field.value {
            Value::Bytes(value) => !others.contains(&value.as_ptr()),
            _ => true,
        });
        Ok((container, kept.map(|field| field.raw).collect::<Vec<_>>().concat().into()))
    }
}
