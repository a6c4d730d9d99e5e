//! Resolves version 1 conditionals, by TensorFlow's rules for dead tensors.
//!
//! A node is dead if any input is. A Merge is dead only if all its data inputs are, and ignores dead
//! control inputs. A control edge from a Switch is live whichever output is.

use graphdef_graph::{Edge, Flow, NodeId, Tensor, is_pivot};
use graphdef_proto::build::attr;
use graphdef_tensor::Array;

use super::super::upstream::forwarding;
use super::{Known, Mark, State, Walk};
use crate::{EditError, NewNode};

impl Walk<'_, '_, '_> {
    /// Makes a Switch with a known predicate an Identity, and its other output dead.
    pub(super) fn resolve_switch(&mut self, id: NodeId) {
        let [data, predicate] = Vec::from_iter(self.body.data_inputs(id))[..] else { return };
        let Some((value, cause)) = self.caused(predicate) else { return };
        let Some(&[truth]) = value.values::<bool>().as_deref().filter(|_| value.rank() == 0) else {
            return;
        };
        self.count(cause).switches += 1;
        let untaken = self.body.add_removed();
        self.states.resize(self.body.id_count(), State::default());
        self.states[untaken.index()] =
            State { mark: Mark::Dead(cause), ..self.states[id.index()].clone() };
        let users = self.body.uses(id).into_iter().map(|(used, _)| used.node);
        let pivots = users.filter(|&user| is_pivot(&self.body.name(user)));
        self.plumbing.extend(pivots.chain([id]));
        self.body.redirect(id, |edge| {
            let is_taken = edge.tensor()?.port == u32::from(truth);
            Some(if is_taken { id } else { untaken }.output(0).into())
        });
        let mut waits: Vec<Edge> = self.body.control_inputs(id).collect();
        if self.opener.upstream.of(self.body, self.shared.functions, predicate.node).matters() {
            waits.push(super::super::upstream::witness(self.body, predicate, id).control());
        }
        self.loosened.push(predicate.node);
        let identity = forwarding(self.body, id, data).reading(waits);
        self.body.replace(id, identity);
    }

    pub(super) fn visit_merge(&mut self, id: NodeId) -> Result<Mark, EditError> {
        let is_back = |input: &Tensor| self.body.flow(input.node) == Flow::NextIteration;
        let forward = self.body.data_inputs(id).filter(|input| !is_back(input));
        let causes: Option<Vec<usize>> =
            forward.map(|input| self.cause_of_death(input.node)).collect();
        let heads_a_loop = self.body.data_inputs(id).any(|input| is_back(&input));
        if let Some(&cause) = causes.as_deref().and_then(<[usize]>::first) {
            return Ok(self.kill(id, cause));
        }
        if heads_a_loop {
            // Whether its back edge is dead shows only when the loop's body has been visited.
            self.loop_heads.push(id);
            if id.index() >= self.first_new || self.after_effects.contains(id) {
                self.states[id.index()].effects = Some([id].into());
            }
        } else {
            self.resolve_merge(id)?;
            self.stand_for_effects(id);
        }
        Ok(Mark::Live)
    }

    /// Takes the dead inputs from a live Merge, and makes it an Identity if one is left.
    pub(super) fn resolve_merge(&mut self, id: NodeId) -> Result<(), EditError> {
        let Some(cause) = self.dead_input(id) else { return Ok(()) };
        let inputs = (0i32..).zip(self.body.data_inputs(id));
        let live: Vec<(i32, Tensor)> =
            inputs.filter(|(_, it)| self.cause_of_death(it.node).is_none()).collect();
        let waits = self.waits_without_dead(id);
        let reads_index =
            self.body.uses(id).iter().any(|(_, edge)| edge.tensor() == Some(id.output(1)));
        let loses_data = live.len() < self.body.data_inputs(id).count();
        if reads_index && loses_data {
            let [(index, _)] = live[..] else {
                return Err(EditError::MergeIndex { node: self.body.name(id).into() });
            };
            self.replace_index(id, index, cause);
        }
        self.count(cause).merges += usize::from(loses_data);
        let mut sources = waits.iter().filter_map(|edge| edge.source());
        let may_wait_in_vain = sources.any(|source| {
            self.opener.upstream.of(self.body, self.shared.functions, source).is_in_flow
        });
        match live[..] {
            [(_, only)] if loses_data && !may_wait_in_vain => {
                let identity = forwarding(self.body, id, only).reading(waits);
                self.body.replace(id, identity);
            }
            _ => {
                self.body.change(id, |_, change| change.set("N", attr::int(live.len() as i64)));
                self.body.set_inputs(id, live.iter().map(|&(_, input)| input.into()).chain(waits));
            }
        }
        if let [(_, only)] = live[..] {
            self.pass_value(only, id.output(0));
        }
        Ok(())
    }

    /// A Merge's second output tells which input arrived, and so becomes a constant.
    fn replace_index(&mut self, id: NodeId, index: i32, cause: usize) {
        let (name, array) = (format!("{}/output_1", self.body.name(id)), Array::scalar(index));
        let constant = NewNode::constant(array.clone()).reading([id.control()]);
        let constant = self.body.add_like(&name, constant, None);
        self.body
            .redirect(id, |edge| (edge == id.output(1).into()).then(|| constant.output(0).into()));
        self.causes.insert(constant, cause);
        self.values.insert(constant.output(0), Known { array, cause: Some(cause) });
    }

    /// A ControlTrigger runs whether or not its inputs are dead.
    pub(super) fn keep_trigger(&mut self, id: NodeId) {
        let waits = self.waits_without_dead(id);
        if waits.is_empty() {
            // Without an input it would leave its loop.
            self.remove(id);
        } else {
            self.body.set_inputs(id, waits);
        }
    }

    /// The node's live control inputs, and an edge from each effect that only its dead inputs
    /// waited for.
    fn waits_without_dead(&self, id: NodeId) -> Vec<Edge> {
        let sources = self.body.edges(id).iter().filter_map(|edge| edge.source());
        let is_dead = |source: &NodeId| self.cause_of_death(*source).is_some();
        let owed = self.effects_of(sources.clone().filter(is_dead)).unwrap_or_default();
        let met = self.effects_of(sources.filter(|source| !is_dead(source))).unwrap_or_default();
        let unmet = owed.iter().filter(|effect| met.binary_search(effect).is_err());
        self.body.control_inputs(id).chain(unmet.map(|effect| effect.control())).collect()
    }
}
