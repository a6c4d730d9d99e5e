use anyhow::Result;
use graphdef_io::{Container, event_file};

use crate::destination::Destination;
use crate::input::Input;
use crate::{Outcome, Tool};

/// Write a graph as a TensorBoard event file
#[derive(clap::Parser, Debug)]
#[command(name = "graph2events", version)]
pub struct Graph2Events {
    #[command(flatten)]
    input: Input,

    #[command(flatten)]
    destination: Destination,
}

impl Tool for Graph2Events {
    fn run(self) -> Result<Outcome> {
        let opened = self.input.open()?;
        let graph = opened.unwrap()?.graph;
        self.destination.write_binary(
            Container::Events,
            event_file(graph.bytes().into(), 0.0),
            &opened,
        )?;
        Ok(Outcome::Done)
    }
}
