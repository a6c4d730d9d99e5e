//! Gives a session the checkpoint's values. The saver's own ops never run.

use std::collections::HashSet;

use graphdef_analysis::weights::{Weights, WeightsError};
use graphdef_analysis::{Held, Needs, Part, Writes};
use graphdef_eval::Session;
use graphdef_graph::{Graph, NodeId};
use graphdef_ops::{State, declares};
use graphdef_tensor::Array;

use crate::{Job, JobError};

/// What the checkpoint has for a variable or a table.
enum Restored<'a> {
    Variable(Array<'a>),
    Table { keys: Array<'a>, values: Array<'a> },
}

impl<'a> Job<'_, 'a> {
    pub(crate) fn restore(
        &self,
        needs: &Needs<'a>,
        init_ops: &[NodeId],
        session: &mut Session<'_, 'a>,
    ) -> Result<(), JobError> {
        for (id, restored) in self.read_checkpoint(needs, init_ops)? {
            match restored {
                Restored::Variable(value) => session.set_variable(id, value)?,
                Restored::Table { keys, values } => session.set_table(id, keys, values)?,
            }
        }
        Ok(())
    }

    /// The values of the variables and tables that are needed, with their checksums verified.
    fn read_checkpoint(
        &self,
        needs: &Needs<'a>,
        init_ops: &[NodeId],
    ) -> Result<Vec<(NodeId, Restored<'a>)>, WeightsError> {
        let graph = self.graph;
        let tables = graph.nodes_with_op(|op| declares(op) == Some(State::Table));
        let tables = Vec::from_iter(tables.filter(|&id| needs.nodes.contains(id)));
        if needs.variables.is_empty() && tables.is_empty() {
            return Ok(Vec::new());
        }
        // Such a variable gets its value from the graph, and fails later if it is read before that.
        let assigned = || {
            let roots =
                self.fetches.iter().map(|fetch| fetch.node()).chain(init_ops.iter().copied());
            let nodes = Writes::by(graph, roots).list.into_iter().filter_map(|write| write.node);
            nodes.map(|id| graph.name(id)).collect::<HashSet<_>>()
        };
        let Some(checkpoint) = self.model.checkpoint()? else {
            let (assigned, variables) =
                (assigned(), needs.variables.iter().map(|&id| graph.name(id)));
            let mut empty = variables
                .filter(|name| !assigned.contains(name))
                .chain(needs.restored_tables.clone());
            return match empty.next() {
                Some(name) => Err(WeightsError::NoCheckpoint { variable: name.into() }),
                None => Ok(Vec::new()),
            };
        };
        let stored = Graph::new(self.selection.graph);
        let weights = Weights::of(&stored, self.selection.meta_graph, checkpoint);
        let held = |id| match Held::declared_by(graph, None, id)? {
            shared @ Held::Shared { .. } => Some(shared),
            Held::Private { .. } => Held::declared_by(&stored, None, stored.find(graph.name(id))?),
        };
        let all = || needs.variables.iter().chain(&tables).filter_map(|&id| Some((id, held(id)?)));
        let needed: HashSet<Held> = all().map(|(_, held)| held).collect();
        if weights.require(|held| needed.contains(&held)).is_err() {
            let assigned = assigned();
            let unassigned = all().filter(|&(id, _)| !assigned.contains(graph.name(id)));
            let unassigned: HashSet<Held> = unassigned.map(|(_, held)| held).collect();
            weights.require(|held| unassigned.contains(&held))?;
        }
        let entries =
            weights.ties().filter(|tie| needed.contains(&tie.target)).map(|tie| tie.entry);
        if let Some(damage) = checkpoint.verify(entries).into_iter().next() {
            return Err(damage.into());
        }
        let mut restored = Vec::new();
        for (id, held) in all() {
            let tie = |part| weights.get(held, part).and_then(Result::ok);
            if let Some((keys, values)) = tie(Part::TableKeys).zip(tie(Part::TableValues)) {
                restored.push((id, Restored::Table { keys: keys.read()?, values: values.read()? }));
            } else if let Some(whole) = tie(Part::Whole) {
                restored.push((id, Restored::Variable(whole.read()?)));
            }
        }
        Ok(restored)
    }
}
