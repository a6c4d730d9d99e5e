//! Whether a graph loads and runs, what it can touch, and what can be fed and fetched.
//!
//! Load a graph from bytes, get a node by name, and check it:
//!
//! ```
//! use graphdef_check::{Code, Options, check};
//! use graphdef_graph::Graph;
//! use graphdef_io::Model;
//!
//! let model = Model::from_bytes("node { name: 'done' op: 'NoOp' input: '^missing' }")?;
//! let graph = Graph::new(model.select(None)?.graph);
//! assert_eq!(graph.find("done").map(|node| graph.op(node)), Some("NoOp"));
//! assert_eq!(graph.find("missing"), None);
//!
//! let findings = check(&graph, None, &Options::default());
//! assert_eq!((findings[0].code, findings[0].node), (Code::UnknownInput, Some("done")));
//! # Ok::<(), graphdef_io::OpenError>(())
//! ```
//!
//! Load one from a path, and resolve names to tensors that can be fed or fetched, or learn why not:
//!
//! ```
//! use graphdef_check::Tensors;
//! use graphdef_graph::Graph;
//! use graphdef_io::Model;
//!
//! # let folder = tempfile::tempdir()?;
//! # let path = folder.path().join("model.pbtxt");
//! std::fs::write(&path, "
//!     node { name: 'x' op: 'Placeholder' attr { key: 'dtype' value { type: DT_FLOAT } } }
//!     node { name: 'set' op: 'Unique' input: 'x' attr { key: 'T' value { type: DT_FLOAT } } }")?;
//! let model = Model::open(&path)?;
//! let graph = Graph::new(model.select(None)?.graph);
//! let tensors = Tensors::new(&graph);
//!
//! let feeds = tensors.feedable(["x"])?;
//! assert_eq!(graph.tensor_name(feeds["x"]).to_string(), "x:0");
//! assert_eq!(tensors.facts(feeds["x"]).dtype.to_string(), "float32");
//! assert_eq!(tensors.fetchable(["set:0", "set:1"])?.len(), 2);
//!
//! let refusal = tensors.fetchable(["set"]).unwrap_err();
//! assert_eq!(refusal.to_string(), "'set' has several outputs; choose from set:0, set:1");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![warn(missing_docs)]

mod code;
mod effects;
mod faults;
mod finding;
mod loading;
mod model;
mod rules;
mod subject;
mod versions;

use std::collections::BTreeSet;

use graphdef_graph::Graph;
use graphdef_ops::{Release, Version};
use graphdef_proto::MetaGraphView;

pub use code::{Code, Severity};
pub use faults::{Depth, Fault, faults};
pub use finding::Finding;
pub use graphdef_analysis::{Caution, Endpoint, NameError, Refusal, Tensors};
pub use model::{Section, check_model, effects_in_model};
use subject::{Holder, Subject};

/// What a graph is held to.
#[derive(Clone, Debug)]
pub struct Options {
    /// The release that is to load the graph.
    pub version: Version,
    /// Op types that are accepted although they are unknown or have effects.
    pub allowed_ops: BTreeSet<String>,
    /// The only op types that may occur, such as those that a converter knows.
    pub listed_ops: Option<BTreeSet<String>>,
    /// Whether effects, and unknown ops in function bodies, are errors.
    pub deny_effects: bool,
    /// Whether ops without a CPU kernel, and nodes that are pinned to another device, are errors.
    pub cpu_only: bool,
}

impl Default for Options {
    fn default() -> Self {
        Options {
            version: Release::LATEST.into(),
            allowed_ops: BTreeSet::new(),
            listed_ops: None,
            deny_effects: false,
            cpu_only: false,
        }
    }
}

impl Options {
    /// The known release whose rules apply.
    fn release(&self) -> Release {
        self.version.known_after().unwrap_or(Release::LATEST)
    }
}

/// Every finding in a graph and its functions, the worst first. `meta_graph` is what holds the
/// graph, if anything does. For a SavedModel, [`check_model`] also knows what its loaders do.
pub fn check<'a>(
    graph: &Graph<'a>,
    meta_graph: Option<MetaGraphView>,
    options: &Options,
) -> Vec<Finding<'a>> {
    finding::arrange(check_graph(graph, Holder { meta_graph, ..Holder::default() }, options))
}

fn check_graph<'a>(graph: &Graph<'a>, holder: Holder, options: &Options) -> Vec<Finding<'a>> {
    versions::for_version(options, |options| {
        let subject = Subject::new(graph, holder, options);
        let mut findings = rules::apply(graph, &subject.bodies, options);
        loading::weigh_by_loader(&subject, &mut findings);
        let meta_graph = holder.meta_graph.into_iter();
        findings.extend(meta_graph.flat_map(|meta| rules::signatures(graph, meta, options)));
        findings.extend(loading::check(&subject));
        findings.extend(effects::find(&subject));
        findings
    })
}

/// The part of [`check_graph`] that a gate needs: effects, and ops whose effects are unknown.
fn effects_in_graph<'a>(graph: &Graph<'a>, holder: Holder, options: &Options) -> Vec<Finding<'a>> {
    let subject = Subject::new(graph, holder, options);
    let mut findings = effects::find(&subject);
    let scopes = subject.scopes().filter(|_| options.deny_effects);
    findings.extend(scopes.flat_map(|scope| rules::op_types(subject.scope(scope), options)));
    findings
}
