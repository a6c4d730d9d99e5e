//! One run of a model, from loading to the results.

use std::ops::ControlFlow;

use graphdef_analysis::weights::WeightsError;
use graphdef_analysis::{Endpoint, Held, Needs, Run, Writes};
use graphdef_eval::{Limits, RunError, Session, Watcher};
use graphdef_graph::{Graph, NodeId, Tensor};
use graphdef_io::{Model, Selection};
use graphdef_tensor::Array;

/// What to compute, and from what.
pub struct Job<'j, 'a> {
    /// It has the checkpoint and the assets.
    pub model: &'a Model,
    /// The graph as it is stored, which the saver and the assets refer to.
    pub selection: Selection<'a>,
    /// The graph to run: the stored one, or that with its calls opened.
    pub graph: &'j Graph<'a>,
    /// The values that the caller gives.
    pub feeds: Vec<(Tensor, Array<'a>)>,
    /// The tensors to compute and the nodes to run.
    pub fetches: Vec<Endpoint>,
    /// The bounds on memory and iterations.
    pub limits: Limits,
}

/// Why a job gave no results.
#[derive(Debug, thiserror::Error)]
pub enum JobError {
    /// The interpreter refused the graph, or a node failed.
    #[error(transparent)]
    Run(#[from] RunError),
    /// A variable, a table or an asset could not be loaded.
    #[error(transparent)]
    Weights(#[from] WeightsError),
}

impl<'j, 'a> Job<'j, 'a> {
    /// A job with no feeds or fetches yet, and the default limits.
    pub fn new(model: &'a Model, selection: Selection<'a>, graph: &'j Graph<'a>) -> Self {
        let (feeds, fetches, limits) = Default::default();
        Job { model, selection, graph, feeds, fetches, limits }
    }

    /// Which of `candidates`, and which other placeholders, the fetches read besides their feeds.
    pub fn open_inputs(&self, candidates: &[Tensor]) -> Vec<Tensor> {
        let mut given = self.fed();
        given.extend(self.assets().into_iter().map(|(tensor, _)| tensor));
        let mut open = Vec::from_iter(candidates.iter().copied().filter(|it| !given.contains(it)));
        let needs =
            Needs::of(self.graph, &[&given[..], &open].concat(), &self.fetches, Run::Session);
        open.retain(|tensor| !needs.unused_feeds.contains(tensor));
        open.extend(needs.placeholders);
        open
    }

    /// The feeds that make no difference.
    pub fn unused_feeds(&self) -> impl Iterator<Item = Tensor> {
        let fed = self.fed();
        self.setup().needs.unused_feeds.into_iter().filter(move |tensor| fed.contains(tensor))
    }

    /// Fails if the run needs an op that is not implemented. Nothing is read or computed.
    pub fn check(&self) -> Result<(), RunError> {
        let (fed, (tensors, targets)) = (self.fed(), self.ends());
        let setup = self.setup();
        let fed = [fed, setup.assets.into_iter().map(|(tensor, _)| tensor).collect()].concat();
        let targets = [targets, setup.init_ops, setup.initializers].concat();
        Session::new(self.graph, self.limits).check(&fed, &tensors, &targets)
    }

    /// The value of each fetch that is a tensor.
    pub fn run(&self) -> Result<Vec<Array<'a>>, JobError> {
        self.run_watched(&mut |_, _, _| ControlFlow::Continue(()))
    }

    /// As [`Self::run`]. The watcher does not see the initializers.
    pub fn run_watched(&self, watcher: &mut Watcher<'_, 'a>) -> Result<Vec<Array<'a>>, JobError> {
        let Setup { assets, init_ops, initializers, needs } = self.setup();
        let mut session = Session::new(self.graph, self.limits);
        self.restore(&needs, &init_ops, &mut session)?;
        let (mut feeds, mut unread) = (self.feeds.clone(), None);
        for (tensor, name) in assets {
            let path = format!("assets/{name}");
            // A model may name an asset that it never opens, so a missing one is not yet an error.
            match self.model.asset(&name) {
                Ok(contents) => session.add_file(path.as_bytes(), contents),
                Err(error) => unread = unread.or(Some(error)),
            }
            feeds.push((tensor, Array::string(path)));
        }
        for targets in [init_ops, initializers].iter().filter(|targets| !targets.is_empty()) {
            session.run(&feeds, &[], targets).map_err(|error| match (error, unread.take()) {
                (RunError::Failed(_, graphdef_eval::KernelError::ForeignFile), Some(asset)) => {
                    WeightsError::from(asset).into()
                }
                (error, _) => JobError::Run(error),
            })?;
        }
        let (tensors, targets) = self.ends();
        Ok(session.run_watched(&feeds, &tensors, &targets, watcher)?)
    }

    pub(crate) fn fed(&self) -> Vec<Tensor> {
        self.feeds.iter().map(|(tensor, _)| *tensor).collect()
    }

    fn ends(&self) -> (Vec<Tensor>, Vec<NodeId>) {
        let (mut tensors, mut targets) = (Vec::new(), Vec::new());
        for &fetch in &self.fetches {
            match fetch {
                Endpoint::Tensor(tensor) => tensors.push(tensor),
                Endpoint::Target(node) => targets.push(node),
            }
        }
        (tensors, targets)
    }

    /// The tensors that a loader feeds with the paths of assets, unless the caller feeds them.
    fn assets(&self) -> Vec<(Tensor, String)> {
        let listed = self.selection.meta_graph.map(|meta| meta.assets()).unwrap_or_default();
        let assets = listed.into_iter().filter_map(|asset| {
            let tensor = self.graph.resolve(&asset.tensor).tensor()?;
            self.feeds.iter().all(|(fed, _)| *fed != tensor).then_some((tensor, asset.filename))
        });
        assets.collect()
    }

    /// A loader always runs the model's init op. We run it if it assigns to a variable that is
    /// needed, and else only the initializers of the needed tables, so that the rest cannot fail.
    fn setup(&self) -> Setup<'a> {
        let (graph, mut assets) = (self.graph, self.assets());
        let given = [self.fed(), assets.iter().map(|(tensor, _)| *tensor).collect()].concat();
        let mut needs = Needs::of(graph, &given, &self.fetches, Run::Session);
        let references = self.selection.meta_graph.and_then(|meta| meta.init_op());
        let mut init_ops =
            Vec::from_iter(references.and_then(|name| graph.resolve(&name).source()));
        let written = Writes::by(graph, init_ops.iter().copied()).list;
        let mut needed =
            needs.variables.iter().filter_map(|&id| Held::declared_by(graph, None, id));
        if needed.any(|held| written.iter().any(|write| write.target == held)) {
            let ends =
                self.fetches.iter().copied().chain(init_ops.iter().copied().map(Endpoint::Target));
            needs = Needs::of(graph, &given, &Vec::from_iter(ends), Run::Session);
        } else {
            init_ops.clear();
        }
        assets.retain(|(tensor, _)| !needs.unused_feeds.contains(tensor));
        let initializers = needs.initializers.iter().map(|initializer| initializer.node).collect();
        Setup { assets, init_ops, initializers, needs }
    }
}

/// What comes before the fetches.
struct Setup<'a> {
    assets: Vec<(Tensor, String)>,
    init_ops: Vec<NodeId>,
    initializers: Vec<NodeId>,
    needs: Needs<'a>,
}
