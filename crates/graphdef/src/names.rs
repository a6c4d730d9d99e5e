//! Whether a TensorFlow session can feed and fetch some names.

use graphdef_analysis::{self as analysis, Endpoint, Needs, Tensors, Use};
use graphdef_edit::Module;
use graphdef_edit::passes::spell_key;
use graphdef_graph::{Graph, Interface, Tensor};

use crate::{Caution, Model, Refusal, Result, TensorInfo, signature_for_names};

/// The names to check. Without any, they are the model's inputs and its likely outputs.
#[derive(Clone, Copy, Debug, Default)]
pub struct Names<'o> {
    /// The signature whose keys are names, instead of `serving_default` or the only one.
    pub signature: Option<&'o str>,
    /// The tensors to feed.
    pub feeds: &'o [&'o str],
    /// The tensors to fetch, and the nodes to run.
    pub fetches: &'o [&'o str],
}

/// The verdict on one name.
#[derive(Clone, Debug)]
pub struct Verdict {
    /// The name as it was given.
    pub name: String,
    /// What it stands for, or why a session cannot use it.
    pub tensor: Result<TensorInfo, Refusal>,
    /// Why using it may not do what is meant.
    pub cautions: Vec<Caution>,
    /// Whether it is a feed that no fetch needs.
    pub is_unused: bool,
}

/// A node to run once before the fetches, since it fills a table or starts an iterator.
#[derive(Clone, Debug)]
pub struct RunFirst {
    /// The node.
    pub node: TensorInfo,
    /// A NoOp that runs it with others, such as `init_all_tables`.
    pub group: Option<String>,
}

/// The verdict on each name and, if all are usable, what else the fetches need.
#[derive(Clone, Debug, Default)]
#[must_use = "an unusable name is no error; ask `are_usable`"]
pub struct Verdicts {
    /// One for each feed.
    pub feeds: Vec<Verdict>,
    /// One for each fetch.
    pub fetches: Vec<Verdict>,
    /// The placeholders that must be fed too.
    pub unfed: Vec<TensorInfo>,
    /// The nodes to run first.
    pub run_first: Vec<RunFirst>,
    /// How many variables must be initialized or restored.
    pub variables: usize,
    /// The tables that nothing fills, so that every look-up fails.
    pub empty_tables: Vec<String>,
    /// The nodes that pop a stack whose loop the feeds cut off, so that they fail.
    pub starved_pops: Vec<String>,
}

impl Verdicts {
    /// Whether a session can run the fetches, once [`Verdicts::unfed`] are fed too.
    pub fn are_usable(&self) -> bool {
        self.feeds.iter().chain(&self.fetches).all(|verdict| verdict.tensor.is_ok())
            && self.empty_tables.is_empty()
            && self.starved_pops.is_empty()
    }
}

impl Model {
    /// Says whether TensorFlow's `Session.run` can use these feeds and fetches, and what else it
    /// needs, as graph-tensors does.
    pub fn check_names(&self, names: &Names) -> Result<Verdicts> {
        let selection = self.select()?;
        let module = Module::new(selection.graph, selection.meta_graph);
        let all = names.feeds.iter().chain(names.fetches);
        let signature = signature_for_names(&module, names.signature, all)?;
        let graph = module.main().stored();
        let mut check = Check {
            graph,
            tensors: Tensors::new(graph),
            feeds: Vec::new(),
            fetches: Vec::new(),
            verdicts: Verdicts::default(),
        };
        if names.feeds.is_empty() && names.fetches.is_empty() {
            let mut interface = Interface::of(graph, selection.meta_graph);
            names.signature.inspect(|key| interface.put_first(graph, key));
            check.add_interface(&interface);
        }
        for name in names.feeds {
            let spelled =
                spell_key(&module, signature.as_ref(), name, Use::Feed).map_err(Refusal::from);
            check.add_feed(name, spelled.and_then(|name| check.tensors.feed(&name)));
        }
        for name in names.fetches {
            let spelled =
                spell_key(&module, signature.as_ref(), name, Use::Fetch).map_err(Refusal::from);
            check.add_fetch(name, spelled.and_then(|name| check.tensors.fetch(&name)));
        }
        if check.verdicts.are_usable() && !check.fetches.is_empty() {
            check.add_needs();
        }
        Ok(check.verdicts)
    }
}

struct Check<'g, 'a> {
    graph: &'g Graph<'a>,
    tensors: Tensors<'g, 'a>,
    /// Those that are usable.
    feeds: Vec<Tensor>,
    fetches: Vec<Endpoint>,
    verdicts: Verdicts,
}

impl Check<'_, '_> {
    fn info(&self, endpoint: Endpoint) -> TensorInfo {
        TensorInfo::new(self.graph, &self.tensors, endpoint)
    }

    fn add_interface(&mut self, interface: &Interface) {
        for input in interface.inputs.iter().filter(|input| self.tensors.is_usable(input.tensor)) {
            let info =
                TensorInfo { kind: Some(input.kind), ..self.info(Endpoint::Tensor(input.tensor)) };
            let (name, cautions) = (info.name.clone(), Vec::new());
            self.feeds.push(input.tensor);
            self.verdicts.feeds.push(Verdict {
                name,
                tensor: Ok(info),
                cautions,
                is_unused: false,
            });
        }
        for &output in &interface.outputs {
            if self.tensors.is_usable(output) {
                let name = self.graph.tensor_name(output).to_string();
                self.add_fetch(&name, Ok(Endpoint::Tensor(output)));
            }
        }
    }

    fn add_feed(&mut self, name: &str, feed: Result<Tensor, Refusal>) {
        let cautions = feed.iter().flat_map(|&tensor| self.tensors.feed_cautions(tensor)).collect();
        self.feeds.extend(feed.iter());
        let tensor = feed.map(|tensor| self.info(Endpoint::Tensor(tensor)));
        self.verdicts.feeds.push(Verdict { name: name.into(), tensor, cautions, is_unused: false });
    }

    fn add_fetch(&mut self, name: &str, fetch: Result<Endpoint, Refusal>) {
        let cautions = match fetch {
            Ok(Endpoint::Tensor(tensor)) => self.tensors.fetch_cautions(tensor),
            _ => Vec::new(),
        };
        self.fetches.extend(fetch.iter());
        let (name, tensor) = (name.into(), fetch.map(|endpoint| self.info(endpoint)));
        self.verdicts.fetches.push(Verdict { name, tensor, cautions, is_unused: false });
    }

    /// No name was refused, so each feed has its verdict at the same position.
    fn add_needs(&mut self) {
        let graph = self.graph;
        let needs = Needs::of(graph, &self.feeds, &self.fetches, analysis::Run::Session);
        for (verdict, feed) in self.verdicts.feeds.iter_mut().zip(&self.feeds) {
            verdict.is_unused = needs.unused_feeds.contains(feed);
        }
        self.verdicts.unfed =
            needs.placeholders.iter().map(|&tensor| self.info(Endpoint::Tensor(tensor))).collect();
        for initializer in &needs.initializers {
            let mut users = graph.consumers(initializer.node).iter().map(|consumer| consumer.node);
            let group = users.find(|&id| graph.op(id) == "NoOp").map(|id| graph.name(id).into());
            let node = self.info(Endpoint::Target(initializer.node));
            self.verdicts.run_first.push(RunFirst { node, group });
        }
        self.verdicts.variables = needs.variables.len();
        self.verdicts.empty_tables = needs.empty_tables.iter().map(|&name| name.into()).collect();
        self.verdicts.starved_pops =
            needs.starved_pops.iter().map(|&id| graph.name(id).into()).collect();
    }
}
