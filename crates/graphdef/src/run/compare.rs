//! The results of two models on the same inputs.

use std::ops::ControlFlow;

use foldhash::HashMap;
use graphdef_graph::InputName;
use graphdef_run::Job;

use super::pairing::counterparts;
use super::runner::{Runner, failure};
use crate::{Array, Difference, Error, Tolerance};

/// One tensor, as two models compute it.
#[derive(Debug)]
pub struct Compared<'r> {
    /// Its key or name.
    pub name: String,
    /// `None` if only the new model has it.
    pub old: Option<Array<'r>>,
    /// `None` if only the old model has it.
    pub new: Option<Array<'r>>,
    /// `None` unless both have it, with the same type and shape.
    pub difference: Option<Difference>,
}

impl<'r> Compared<'r> {
    fn new(name: &str, [old, new]: [Option<Array<'r>>; 2], tolerance: Tolerance) -> Self {
        let both = old.as_ref().zip(new.as_ref());
        let difference = both.and_then(|(old, new)| Difference::between(old, new, tolerance));
        Compared { name: name.into(), old, new, difference }
    }

    /// Whether the two differ by more than the tolerance.
    pub fn differs(&self) -> bool {
        self.difference.is_none_or(|difference| difference.count > 0)
    }
}

/// How the results of two models differ.
#[derive(Debug)]
#[must_use = "a difference is no error; ask `differs`"]
pub struct Comparison<'r> {
    /// Each output of either model.
    pub outputs: Vec<Compared<'r>>,
    /// If the values of an output differ: the first tensor that has one name in both and differs.
    pub first: Option<Compared<'r>>,
}

impl Comparison<'_> {
    /// Whether any output differs by more than the tolerance.
    pub fn differs(&self) -> bool {
        self.outputs.iter().any(Compared::differs)
    }
}

/// Which of two models could not be run, and why.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "each message says what its variant means")]
pub enum CompareError {
    #[error("in the old model: {0}")]
    Old(Box<Error>),

    #[error("in the new model: {0}")]
    New(Box<Error>),
}

impl Runner<'_> {
    /// Runs both models, as `graph-diff --run` does. The inputs of `new` that have no feed get the
    /// values of this model's inputs with the same key or name.
    pub fn compare<'r>(
        &'r self,
        new: &'r Runner,
        tolerance: Tolerance,
    ) -> Result<Comparison<'r>, CompareError> {
        let in_old = |error: Error| CompareError::Old(error.into());
        let in_new = |error: Error| CompareError::New(error.into());
        let (old_graph, new_graph) = (self.graph(), new.graph());
        let mut old_job = self.job(&old_graph).map_err(in_old)?;
        let fed = self.feed(&mut old_job, None).map_err(in_old)?;
        let mut new_job = new.job(&new_graph).map_err(in_new)?;
        let shared =
            fed.into_iter().filter(|(it, _)| new.fed.iter().all(|own| own.label != it.label));
        new.feed(&mut new_job, Some(&Vec::from_iter(shared))).map_err(in_new)?;
        let old_values = old_job.run().map_err(|error| in_old(failure(&old_job, error)))?;
        let new_values = new_job.run().map_err(|error| in_new(failure(&new_job, error)))?;

        let (old_outputs, new_outputs) =
            (Vec::from_iter(self.results()), Vec::from_iter(new.results()));
        let positions = counterparts(&old_outputs, &new_outputs);
        let mut new_values = Vec::from_iter(new_values.into_iter().map(Some));
        let mut outputs = Vec::new();
        for ((output, value), position) in old_outputs.iter().zip(old_values).zip(positions) {
            let other = position.and_then(|position| new_values[position].take());
            outputs.push(Compared::new(&output.label, [Some(value), other], tolerance));
        }
        let values_differ = outputs.iter().any(|output| output.differs() && output.new.is_some());
        for (output, value) in new_outputs.iter().zip(new_values).filter(|(_, it)| it.is_some()) {
            outputs.push(Compared::new(&output.label, [None, value], tolerance));
        }
        let first = values_differ.then(|| first_difference(&old_job, &new_job, tolerance));
        Ok(Comparison { outputs, first: first.flatten() })
    }
}

/// Runs both again, and compares the tensors outside loops and functions that have one name.
/// `None` also if keeping them would pass the memory limit before one differs.
fn first_difference<'r>(
    old: &Job<'_, 'r>,
    new: &Job<'_, 'r>,
    tolerance: Tolerance,
) -> Option<Compared<'r>> {
    let (mut kept, mut room) = (HashMap::default(), old.limits.bytes);
    _ = old.run_watched(&mut |graph, tensor, array| {
        let name = graph.name(tensor.node);
        let is_outside =
            graph.function().is_none() && graph.frames().of_outputs(tensor.node).is_none();
        if is_outside && new.graph.find(name).is_some() {
            let Some(left) = room.checked_sub(array.byte_size()) else {
                return ControlFlow::Break(());
            };
            room = left;
            kept.insert((name, tensor.port), array.clone());
        }
        ControlFlow::Continue(())
    });
    let mut first = None;
    _ = new.run_watched(&mut |graph, tensor, array| {
        let name = graph.name(tensor.node);
        let earlier = kept.remove(&(name, tensor.port)).filter(|_| graph.function().is_none());
        if let Some(earlier) = earlier.filter(|earlier| earlier != array) {
            let name = InputName::Port(name, tensor.port).to_string();
            let compared = Compared::new(&name, [Some(earlier), Some(array.clone())], tolerance);
            first = Some(compared).filter(Compared::differs);
        }
        if first.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    });
    first
}
