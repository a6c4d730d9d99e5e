//! The kinds of file that hold a graph.

use std::fmt;

use graphdef_proto::schema::{self, Message};

/// What a graph is wrapped in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Container {
    /// Nothing: the file is the graph.
    GraphDef,
    /// A graph with its signatures, collections and saver, as in a `.meta` file.
    MetaGraphDef,
    /// One or more MetaGraphDefs, told apart by their tags.
    SavedModel,
    /// One of TensorBoard's event files.
    Events,
}

impl Container {
    /// The containers that are a single message, in the order that settles a tie.
    pub(crate) const MESSAGES: [Container; 3] =
        [Container::GraphDef, Container::MetaGraphDef, Container::SavedModel];

    /// The type of the container's message; for an event file, that of its graph.
    pub fn schema(self) -> &'static Message {
        match self {
            Container::GraphDef | Container::Events => &schema::GRAPH_DEF,
            Container::MetaGraphDef => &schema::META_GRAPH_DEF,
            Container::SavedModel => &schema::SAVED_MODEL,
        }
    }

    /// Whether signatures and the like stand beside the graph.
    pub fn has_meta_graph(self) -> bool {
        matches!(self, Container::MetaGraphDef | Container::SavedModel)
    }
}

impl fmt::Display for Container {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Container::GraphDef => "GraphDef",
            Container::MetaGraphDef => "MetaGraphDef",
            Container::SavedModel => "SavedModel",
            Container::Events => "event file",
        })
    }
}

/// How a container was written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    /// Protobuf's wire format.
    Binary,
    /// Protobuf's text format, as in a `.pbtxt` file.
    Text,
    /// Protobuf's JSON mapping.
    Json,
}

impl fmt::Display for Encoding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Encoding::Binary => "binary",
            Encoding::Text => "text",
            Encoding::Json => "JSON",
        })
    }
}
