//! Serializes a module. Names are spelled here, in the syntax of a graph or of a function.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use foldhash::HashSet;
use graphdef_graph::{Edge, NodeId, Tensor, map_ranges};
use graphdef_proto::build::{FunctionChange, InputList, NodeChange, attr, map_gradient_names};
use graphdef_proto::types::op_def::ArgDef;
use graphdef_proto::wire::{self, Rope};
use graphdef_proto::{
    Attr, DataType, FunctionView, GraphView, LibraryView, NodeView, Shape, TensorWriter,
};

use super::body::{Presence, VALUE, Value, serialized_value};
use super::encodings::Span;
use super::functions::Function;
use super::{Body, FunctionId, Functions, Module};

const CLASS: &str = "_class";

/// What to write of a module.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Form {
    Whole,
    /// Without the weights, for the check.
    Light,
    /// As `Light`, with one top-level node for each id.
    ById,
    /// As `Light`, without the top-level nodes.
    Library,
}

/// Whether a constant is larger than any that inference reads.
fn is_weight(dtype: DataType, bytes: usize) -> bool {
    let may_be_read = matches!(dtype, DataType::INT32 | DataType::INT64 | DataType::STRING);
    bytes > if may_be_read { 20 << 10 } else { 2 << 10 }
}

impl Module<'_> {
    /// Also returns whether the bytes are the whole module, as they are if it has no weights.
    pub(crate) fn serialize(&self, form: Form) -> (Rope<'_>, bool) {
        let writer = Writer { functions: &self.functions, form, omits: AtomicBool::new(false) };
        let mut out = match form {
            Form::Library => Rope::default(),
            Form::ById => {
                writer.nodes(&self.main, &Vec::from_iter((0..self.main.id_count()).map(NodeId::at)))
            }
            _ => writer.nodes(&self.main, &self.main.order()),
        };
        for field in self.main.stored().other_fields() {
            match (field.number, field.value) {
                (GraphView::LIBRARY, wire::Value::Bytes(library))
                    if form != Form::Whole || self.has_touched_functions() =>
                {
                    out.put_message(field.number, &mut writer.library(LibraryView::new(library)))
                }
                _ => out.push(field.raw),
            }
        }
        (out, !writer.omits.into_inner())
    }
}

impl Functions<'_> {
    /// One `FunctionDef` as it stands.
    pub fn serialize(&self, id: FunctionId) -> Vec<u8> {
        let writer = Writer { functions: self, form: Form::Whole, omits: AtomicBool::new(false) };
        writer.function(&self[id], self.view(id)).into_vec()
    }
}

impl Body<'_> {
    /// The number of the field that holds its nodes.
    pub(super) fn node_field(&self) -> u32 {
        if self.caller().is_some() { FunctionView::NODE } else { GraphView::NODE }
    }

    /// The nodes as they are written: stored ones in their order, and new ones where they were put.
    pub fn order(&self) -> Vec<NodeId> {
        if self.placed.is_empty() {
            return self.ids().collect();
        }
        let before = |id| self.placed.get(&id).into_iter().flatten().copied();
        let (mut order, mut pending) = (Vec::with_capacity(self.id_count()), Vec::new());
        for first in self.stored().ids().chain(before(None)) {
            pending.push((first, false));
            while let Some((id, is_next)) = pending.pop() {
                if is_next {
                    order.extend(Some(id).filter(|&id| self.contains(id)));
                } else {
                    pending.push((id, true));
                    pending.extend(before(Some(id)).rev().map(|earlier| (earlier, false)));
                }
            }
        }
        order
    }
}

struct Writer<'m, 'a> {
    functions: &'m Functions<'a>,
    form: Form,
    /// Whether a weight was left out.
    omits: AtomicBool,
}

impl<'m> Writer<'m, '_> {
    fn library(&self, stored: LibraryView<'m>) -> Rope<'m> {
        let mut out = Rope::default();
        for id in self.functions.ids() {
            let (function, view) = (&self.functions[id], self.functions.view(id));
            let has_weights = || view.nodes().any(|node| stored_weight(node).is_some());
            if self.form != Form::Whole
                && is_weight(DataType::FLOAT, view.bytes().len())
                && has_weights()
            {
                self.functions.body(id);
            }
            out.put_message(LibraryView::FUNCTION, &mut self.function(function, view));
        }
        out.append(&mut map_gradient_names(stored, |name| match self.functions.stored_as(name) {
            Some(id) => {
                (!self.functions[id].is_removed).then(|| self.functions[id].name.to_string())
            }
            None => Some(name.to_owned()),
        }));
        out
    }

    fn function(&self, function: &'m Function, view: FunctionView<'m>) -> Rope<'m> {
        let mut change =
            FunctionChange { forgets_shapes: function.forgets_shapes, ..FunctionChange::default() };
        if function.name != view.name() {
            change.signature.insert(view.signature().decode()).name = function.name.to_string();
        }
        if !function.argument_types.is_empty() {
            change.moves_arguments = true;
            let signature = change.signature.get_or_insert_with(|| view.signature().decode());
            let sides = [
                (&mut signature.input_arg, &function.argument_types),
                (&mut signature.output_arg, &function.result_types),
            ];
            for (arguments, types) in sides {
                for &(position, dtype) in types {
                    let Some(argument) = arguments.get_mut(position) else { continue };
                    *argument = ArgDef {
                        name: argument.name.clone(),
                        r#type: dtype.0,
                        ..ArgDef::default()
                    };
                }
            }
        }
        let body = function.body.get().filter(|body| body.is_touched() || self.form != Form::Whole);
        let Some((body, caller)) = body.and_then(|body| Some((body, body.caller()?))) else {
            return change.write(view);
        };
        let mut order = body.order();
        order.retain(|&id| !body.is_argument(id));
        change.nodes = Some(self.nodes(body, &order));
        if body.has_moved_nodes || body.has_new_results() {
            let mut edges = body.edges(caller).iter();
            let results = view.signature().outputs().zip(edges.by_ref());
            let results = results.filter_map(|(result, edge)| {
                Some((result.name().to_owned(), self.in_function(body, edge.tensor()?)))
            });
            change.returns = Some(results.collect());
            let effects = view.control_returns().zip(edges).filter_map(|((name, _), edge)| {
                let node = edge.source().filter(|&node| body.contains(node))?;
                Some((name.to_owned(), body.name(node).into_owned()))
            });
            let effects: Vec<(String, String)> = effects.collect();
            if effects.len() < view.control_returns().count() {
                let names: HashSet<&String> = effects.iter().map(|(name, _)| name).collect();
                let signature = change.signature.get_or_insert_with(|| view.signature().decode());
                signature.control_output.retain(|name| names.contains(name));
            }
            change.control_returns = Some(effects);
        }
        change.write(view)
    }

    fn nodes(&self, body: &'m Body, order: &[NodeId]) -> Rope<'m> {
        let chunks = map_ranges(order.len(), |range| {
            let mut chunk = Chunk { body, run: None, out: Rope::default() };
            let (mut inputs, mut scratch) = (InputList::default(), Rope::default());
            for &id in &order[range] {
                body.stored().read_ahead(id);
                let (name, mut change) = (body.name(id), NodeChange::default());
                if body.contains(id) {
                    let is_named = body.is_stored(id) && body.names.is_as_stored(id);
                    change.name = (!is_named).then_some(&name);
                    change.inputs = self.spell_inputs(body, id, &mut inputs).then_some(&inputs);
                    follow_colocations(body, id, &mut change);
                    self.put_value(body, id, &mut change);
                } else {
                    change.op = Some("NoOp".into());
                }
                let node = if body.contains(id) { body.node(id) } else { NodeView::default() };
                if !change.is_empty() || !chunk.put_unchanged(id) {
                    chunk.flush();
                    change.write(node, &mut scratch);
                    chunk.out.put_message(body.node_field(), &mut scratch);
                }
            }
            chunk.flush();
            chunk.out
        });
        let mut out = Rope::default();
        chunks.into_iter().for_each(|mut chunk| out.append(&mut chunk));
        out
    }

    #[inline]
    fn put_value(&self, body: &'m Body, id: NodeId, change: &mut NodeChange<'_, 'm>) {
        let (held, is_whole) = (body.values.get(&id), self.form == Form::Whole);
        let omitted = match held {
            _ if is_whole => None,
            Some(Value::Computed(array)) => Some((array.dtype(), array.shape())).filter(|_| {
                array.repeated().is_none() && is_weight(array.dtype(), array.byte_size())
            }),
            Some(&Value::Serialized(span)) => weight_in(body.encodings.bytes(span)),
            None => stored_weight(body.node(id)),
        };
        match (omitted, held) {
            (Some((dtype, shape)), _) => {
                self.omits.store(true, Relaxed);
                // Content that is cut short is an error to every reader. None at all would be zeros.
                change.set(VALUE, attr::tensor(TensorWriter::new(dtype, &shape).content(&[0xff])));
            }
            (None, Some(Value::Computed(array))) => change.set(VALUE, attr::tensor(array.encode())),
            (None, Some(&Value::Serialized(span))) => change.set(VALUE, body.encodings.bytes(span)),
            (None, None) => {}
        }
    }

    /// Returns whether the node's inputs differ from those that it was stored with.
    #[inline]
    fn spell_inputs(&self, body: &Body, id: NodeId, list: &mut InputList) -> bool {
        let (edges, is_in_function) = (body.edges(id), body.caller().is_some());
        let has_moved = |edge: &Edge| {
            edge.source().is_some_and(|source| match body.presence[source.index()] {
                Presence::Removed => true,
                Presence::Replaced if is_in_function => true,
                _ => !body.names.is_as_stored(source),
            })
        };
        let is_rewired = !body.wiring.is_as_stored(id);
        if !(is_rewired || (body.has_moved_nodes && edges.iter().any(has_moved))) {
            return false;
        }
        list.clear();
        let stored = body.is_stored(id).then(|| body.stored());
        let mut written = stored
            .into_iter()
            .flat_map(|graph| graph.edges(id).iter().zip(graph.node(id).inputs()));
        let mut awaited = HashSet::default();
        for edge in edges {
            let as_written = written.next().filter(|(old, _)| *old == edge && !has_moved(edge));
            let Some(source) = edge.source() else { continue };
            let [prefix, name] = body.names.of(body.stored(), source);
            let presence = body.presence[source.index()];
            match (edge.tensor(), as_written) {
                (None, _) if presence == Presence::Removed => {}
                (None, _) if is_rewired && !awaited.insert(source) => {}
                (_, Some((_, text))) => list.push(&[text]),
                (None, _) => list.push(&["^", prefix, name]),
                (Some(tensor), _) if is_in_function => {
                    list.push(&[&self.in_function(body, tensor)])
                }
                (Some(Tensor { port: 0, .. }), _) => list.push(&[prefix, name]),
                (Some(Tensor { port, .. }), _) => {
                    list.push(&[prefix, name, ":", itoa::Buffer::new().format(port)])
                }
            }
        }
        true
    }

    /// `node:output:index`, or an argument's name. What cannot be spelled is left for the check.
    fn in_function(&self, body: &Body, tensor: Tensor) -> String {
        let name = body.name(tensor.node);
        let spelled = || {
            let op = self.functions.definition(body.op(tensor.node));
            let op = op.filter(|_| !body.is_argument(tensor.node))?;
            let mut index = tensor.port as usize;
            for (output, types) in
                op.outputs().zip(graphdef_ops::output_types(op, body.node(tensor.node)))
            {
                match index.checked_sub(types?.count()) {
                    Some(rest) => index = rest,
                    None => return Some(format!("{name}:{}:{index}", output.name())),
                }
            }
            None
        };
        spelled().unwrap_or_else(|| name.to_string())
    }
}

#[inline]
fn stored_weight(node: NodeView) -> Option<(DataType, Shape)> {
    is_weight(DataType::FLOAT, node.bytes().len()).then(|| weight_in(serialized_value(node)?))?
}

fn weight_in(value: &[u8]) -> Option<(DataType, Shape)> {
    let tensor = Attr::new(value).tensor()?;
    is_weight(tensor.dtype(), value.len()).then(|| (tensor.dtype(), tensor.shape().to_shape()))
}

/// `_class` names nodes as they were stored. A copy from another body has none.
#[inline]
fn follow_colocations(body: &Body, id: NodeId, change: &mut NodeChange) {
    let is_stored = body.is_stored(id);
    if is_stored && !body.has_moved_nodes {
        return;
    }
    let Some(classes) = body.node(id).attr(CLASS).and_then(Attr::list) else { return };
    let followed = classes.strings().filter(|_| is_stored).filter_map(|class| {
        let target =
            class.strip_prefix(NodeView::COLOCATION).and_then(|it| str::from_utf8(it).ok());
        let name = match target.map(|target| (target, body.stored().find(target))) {
            None => return Some(class.to_vec()),
            Some((_, Some(id))) => body.contains(id).then(|| body.name(id))?.into_owned(),
            Some((stale, None)) => [&body.names.prefix, stale].concat(),
        };
        Some([NodeView::COLOCATION, name.as_bytes()].concat())
    });
    match Vec::from_iter(followed) {
        same if same.iter().eq(classes.strings()) => {}
        none if none.is_empty() => change.remove(CLASS),
        others => change.set(CLASS, attr::strings(others)),
    }
}

/// Some nodes' output. Neighbours that keep their bytes are borrowed as one slice.
struct Chunk<'m, 'a> {
    body: &'m Body<'a>,
    run: Option<Span>,
    out: Rope<'m>,
}

impl Chunk<'_, '_> {
    /// Returns whether the node has any bytes.
    #[inline]
    fn put_unchanged(&mut self, id: NodeId) -> bool {
        let encodings = &self.body.encodings;
        let span = encodings.of_node(id.index());
        let Some(span) = span.or_else(|| encodings.locate(self.body.node(id).bytes())) else {
            return false;
        };
        match &mut self.run {
            // Only its own shortest header fits exactly between a node and the one before.
            Some(run)
                if run.buffer == span.buffer
                    && run.end() + wire::field_len(span.len as usize) == span.end() =>
            {
                run.len = (span.end() - run.start as usize) as u32
            }
            _ => {
                self.flush();
                wire::put_header(self.out.tail(), self.body.node_field(), span.len as usize);
                self.run = Some(span);
            }
        }
        true
    }

    fn flush(&mut self) {
        if let Some(run) = self.run.take() {
            self.out.push(self.body.encodings.bytes(run));
        }
    }
}
