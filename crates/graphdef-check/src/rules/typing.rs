//! What each node's op and attrs say: the types of its inputs and outputs, and their own faults.
//!
//! Most nodes repeat the attrs of another, so each distinct run of attr bytes is examined once.

use foldhash::HashMap;
use graphdef_graph::{Graph, NodeId, NodeIds, OpId, Tensor};
use graphdef_ops::{Argument, Release};
use graphdef_proto::wire::{self, Reader};
use graphdef_proto::{ArgView, DataType, NodeView, OpView};

use super::attrs::AttrRules;
use super::types::{Types, Typing};
use super::{calls, device};
use crate::Code;

/// Longer attrs hold weights, which are not to be read.
const LONGEST_REMEMBERED: usize = 256;

/// The typing of every node of a graph or function body.
pub(super) struct Typings {
    distinct: Vec<Typing>,
    of_node: Vec<u32>,
}

impl Typings {
    pub fn of(graph: &Graph, release: Release) -> Typings {
        let examiner = Examiner::new(graph, release);
        let mut all = Typings { distinct: Vec::new(), of_node: Vec::with_capacity(graph.len()) };
        for chunk in graph.map_chunks(|ids| examiner.examine_all(ids)) {
            let first = all.distinct.len() as u32;
            all.of_node.extend(chunk.of_node.iter().map(|position| first + position));
            all.distinct.extend(chunk.distinct);
        }
        all
    }

    #[inline]
    pub fn node(&self, id: NodeId) -> &Typing {
        &self.distinct[self.of_node[id.index()] as usize]
    }

    /// `None` if the node has no such output, and [`DataType::INVALID`] if that is not known.
    #[inline]
    pub fn tensor(&self, tensor: Tensor) -> Option<DataType> {
        let outputs = self.node(tensor.node).outputs.as_ref();
        outputs.map_or(Some(DataType::INVALID), |types| types.get(tensor.port as usize))
    }
}

struct OpRules<'a> {
    definition: OpView<'a>,
    attrs: AttrRules<'a>,
    /// Each with whether it is a list of mixed types.
    inputs: Vec<(Argument<'a>, bool)>,
    outputs: Vec<(Argument<'a>, bool)>,
}

struct Examiner<'g, 'a> {
    graph: &'g Graph<'a>,
    /// By op number; `None` for an op that the release lacks.
    ops: Vec<Option<OpRules<'a>>>,
    arguments: Vec<ArgView<'a>>,
}

impl<'g, 'a> Examiner<'g, 'a> {
    fn new(graph: &'g Graph<'a>, release: Release) -> Self {
        let read = |arg: ArgView<'a>| (Argument::new(arg), arg.type_list_attr().is_some());
        let rules = |&op: &&str| {
            let registered = match graph.library().position(op) {
                Some(_) => None,
                None => Some(graphdef_ops::lookup(op).filter(|known| known.is_in(release))?),
            };
            let definition = graph.library().op_definition(op)?;
            Some(OpRules {
                definition,
                attrs: AttrRules::new(definition, registered, release),
                inputs: definition.inputs().map(read).collect(),
                outputs: definition.outputs().map(read).collect(),
            })
        };
        let arguments = graph.function().unwrap_or_default().signature().inputs().collect();
        Examiner { graph, ops: graph.op_names().iter().map(rules).collect(), arguments }
    }

    fn examine_all(&self, ids: NodeIds) -> Typings {
        let mut typings = Typings { distinct: Vec::new(), of_node: Vec::with_capacity(ids.len()) };
        let mut by_bytes: HashMap<(OpId, &[u8]), u32> = HashMap::default();
        let mut by_value: HashMap<Typing, u32> = HashMap::default();
        for id in ids {
            let mut examine = || {
                *by_value.entry(self.examine(id)).or_insert_with_key(|typing| {
                    typings.distinct.push(typing.clone());
                    typings.distinct.len() as u32 - 1
                })
            };
            let settings = device_and_attrs(self.graph.node(id));
            let position =
                if settings.len() > LONGEST_REMEMBERED || id.index() < self.arguments.len() {
                    examine()
                } else {
                    *by_bytes.entry((self.graph.op_id(id), settings)).or_insert_with(examine)
                };
            typings.of_node.push(position);
        }
        typings
    }

    fn examine(&self, id: NodeId) -> Typing {
        let (graph, node) = (self.graph, self.graph.node(id));
        let mut typing = Typing::default();
        if let Some(argument) = self.arguments.get(id.index()) {
            if argument.number_attr().or(argument.type_list_attr()).is_none() {
                let dtype = argument.fixed_type().unwrap_or_default();
                let dtype = if argument.is_ref() { dtype.to_ref() } else { dtype };
                typing.outputs.insert(Types::default()).push(1, dtype);
            }
            return typing;
        }
        if graph.function().is_none() {
            device::check_colocation(graph, node, &mut typing.faults);
            typing.has_bad_device = !device::is_valid(node.device());
        }
        let Some(op) = &self.ops[graph.op_id(id).index()] else { return typing };
        let is_sound = op.attrs.check(graph, node, &mut typing.faults);
        // Types that come from a faulty attr would only bring more findings.
        let types = |arguments| {
            let is_usable = |&(_, dtype): &(u32, DataType)| dtype.is_valid();
            Types::of_arguments(arguments, op.definition, node).filter(|types| {
                is_sound || (graph.function().is_some() && types.0.iter().all(is_usable))
            })
        };
        (typing.inputs, typing.outputs) = types(&op.inputs).zip(types(&op.outputs)).unzip();
        if is_sound && graph.function().is_none() && typing.outputs.is_none() {
            let message = "its attrs do not give a valid number of inputs and outputs";
            typing.faults.push((Code::InvalidAttr, message.to_owned()));
        }
        calls::check_call(graph, id, &mut typing);
        typing
    }
}

/// The node's bytes from its first field that is not its name, its op or an input.
#[inline]
fn device_and_attrs(node: NodeView<'_>) -> &[u8] {
    let first = Reader::new(node.bytes()).find(|field| field.number > NodeView::INPUT);
    first.map_or(&[], |field| &node.bytes()[wire::offset_in(node.bytes(), field.raw)..])
}
