//! An ONNX graph under construction.
//!
//! Rules write formulas over [`Val`]s. The builder folds what is constant, tracks sizes, and moves
//! each transpose to channels-last past the ops that do not care. What nothing uses in the end is
//! not written, so a rule may build freely.

mod axes;
mod fold;
mod loops;
mod math;
mod movement;
mod sizes;
pub(crate) mod types;

use std::cell::RefCell;
use std::rc::Rc;

use foldhash::{HashMap, HashSet};
use graphdef_proto::DataType;
use graphdef_tensor::Array;

pub(crate) use self::axes::inverse;
pub(crate) use self::math::Operand;
use crate::error::Reason;

/// The size of an axis that is known only at run time.
pub(crate) const UNKNOWN: i64 = -1;
/// Equal constants of up to this many bytes are one value.
const LARGEST_SHARED: usize = 128;

/// A value's position in [`State::values`]. Older values have lower ids.
pub(crate) type Id = usize;
pub(crate) type Attributes = Vec<(&'static str, Attribute)>;

#[derive(Clone)]
pub(crate) enum Attribute {
    Int(i64),
    Ints(Vec<i64>),
    Float(f32),
    Text(String),
    Texts(Vec<Vec<u8>>),
    Graph(Subgraph),
}

#[derive(Clone, Default)]
pub(crate) struct Subgraph {
    pub inputs: Vec<Id>,
    /// Positions in [`State::nodes`].
    pub nodes: Vec<usize>,
    pub outputs: Vec<Id>,
}

#[derive(Clone)]
pub(crate) struct Node {
    pub op: &'static str,
    /// `None` leaves an optional input out.
    pub inputs: Vec<Option<Id>>,
    pub outputs: Vec<Id>,
    pub attributes: Attributes,
    /// The name of the TensorFlow node that it stands for.
    pub label: Rc<str>,
}

impl Node {
    pub fn attribute(&self, name: &str) -> Option<&Attribute> {
        self.attributes.iter().find(|(key, _)| *key == name).map(|(_, value)| value)
    }

    pub fn subgraphs(&self) -> impl Iterator<Item = &Subgraph> {
        self.attributes
            .iter()
            .filter_map(|(_, it)| if let Attribute::Graph(graph) = it { Some(graph) } else { None })
    }
}

pub(crate) enum Source<'n> {
    Input,
    Constant(Array<'n>),
    Node(usize),
}

pub(crate) struct Info<'n> {
    pub dtype: DataType,
    pub dims: Option<Vec<i64>>,
    pub source: Source<'n>,
    /// The TensorFlow tensor that it equals.
    pub name: Option<String>,
}

#[derive(Default)]
struct Scope {
    nodes: Vec<usize>,
    /// Transposes and shapes, which are made once.
    made: HashMap<(&'static str, Id, Vec<usize>), Id>,
}

#[derive(Default)]
pub(crate) struct State<'n> {
    pub values: Vec<Info<'n>>,
    pub nodes: Vec<Node>,
    scopes: Vec<Scope>,
    shared: HashMap<(DataType, Vec<usize>, Vec<u8>), Id>,
    label: Rc<str>,
    fault: Option<Reason>,
}

impl State<'_> {
    /// `roots` and the values that they need, as far back as the id `oldest`.
    pub fn needed(&self, mut roots: Vec<Id>, oldest: Id) -> HashSet<Id> {
        let mut found = HashSet::default();
        while let Some(id) = roots.pop() {
            if id >= oldest
                && found.insert(id)
                && let Source::Node(position) = self.values[id].source
            {
                let node = &self.nodes[position];
                roots.extend(
                    node.inputs.iter().flatten().chain(node.subgraphs().flat_map(|it| &it.outputs)),
                );
            }
        }
        found
    }
}

pub(crate) struct Net<'n> {
    pub opset: i64,
    pub state: RefCell<State<'n>>,
}

/// A tensor of a [`Net`], always in TensorFlow's layout.
#[derive(Clone, Copy)]
pub(crate) struct Val<'n> {
    pub net: &'n Net<'n>,
    pub id: Id,
}

impl PartialEq for Val<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

impl<'n> Net<'n> {
    pub fn new(opset: i64) -> Self {
        Net { opset, state: State { scopes: vec![Scope::default()], ..State::default() }.into() }
    }

    pub fn val(&'n self, id: Id) -> Val<'n> {
        Val { net: self, id }
    }

    /// The id that the next value will get.
    pub fn next_id(&self) -> Id {
        self.state.borrow().values.len()
    }

    fn add(&'n self, dtype: DataType, dims: Option<Vec<i64>>, source: Source<'n>) -> Val<'n> {
        self.state.borrow_mut().values.push(Info { dtype, dims, source, name: None });
        self.val(self.next_id() - 1)
    }

    pub fn input(&'n self, dtype: DataType, dims: Option<Vec<i64>>) -> Val<'n> {
        self.add(dtype, dims, Source::Input)
    }

    pub fn constant(&'n self, array: Array<'n>) -> Val<'n> {
        let is_small = array.dtype() != DataType::STRING && array.byte_size() <= LARGEST_SHARED;
        let key = is_small.then(|| (array.dtype(), array.dims().to_vec(), array.bytes().to_vec()));
        if let Some(id) = key.as_ref().and_then(|key| self.state.borrow().shared.get(key).copied())
        {
            return self.val(id);
        }
        let dims = array.dims().iter().map(|&size| size as i64).collect();
        let val = self.add(array.dtype(), Some(dims), Source::Constant(array));
        self.state.borrow_mut().shared.extend(key.map(|key| (key, val.id)));
        val
    }

    pub fn int(&'n self, value: i64) -> Val<'n> {
        self.constant(Array::scalar(value))
    }

    pub fn ints(&'n self, values: &[i64]) -> Val<'n> {
        self.constant(Array::vector(values.to_vec()))
    }

    /// Adds a node with outputs of these types. A type that the op does not take is a fault.
    pub fn node(
        &'n self,
        op: &'static str,
        inputs: &[Option<Val<'n>>],
        attributes: Attributes,
        outputs: &[DataType],
    ) -> Vec<Val<'n>> {
        if let Some(Some(data)) = inputs.get(usize::from(op == "Where")) {
            types::check(op, data.dtype(), self.opset).unwrap_or_else(|reason| self.fail(reason));
        }
        if let Some(odd) = inputs.iter().flatten().find(|it| types::in_onnx(it.dtype()).is_none()) {
            self.fail(Reason::Type(odd.dtype()));
        }
        let position = self.state.borrow().nodes.len();
        let outputs =
            Vec::from_iter(outputs.iter().map(|&it| self.add(it, None, Source::Node(position))));
        let state = &mut *self.state.borrow_mut();
        state.nodes.push(Node {
            op,
            inputs: inputs.iter().map(|input| input.map(|it| it.id)).collect(),
            outputs: outputs.iter().map(|it| it.id).collect(),
            attributes,
            label: state.label.clone(),
        });
        state.scopes.last_mut().expect("the top level stays").nodes.push(position);
        outputs
    }

    /// Notes a reason to refuse the node at hand, so that formulas need not return errors.
    pub fn fail(&self, reason: Reason) {
        self.state.borrow_mut().fault.get_or_insert(reason);
    }

    /// Labels what `build` adds, and returns what it has passed to [`Net::fail`].
    pub fn labelled<T>(&self, label: &str, build: impl FnOnce() -> T) -> (T, Option<Reason>) {
        let swap = |label, fault| {
            let state = &mut *self.state.borrow_mut();
            (std::mem::replace(&mut state.label, label), std::mem::replace(&mut state.fault, fault))
        };
        let (label, fault) = swap(label.into(), None);
        (build(), swap(label, fault).1)
    }

    /// Keeps the nodes that `build` adds apart, for a branch or the body of a loop. They may use any
    /// earlier value.
    pub fn apart<T>(&self, earlier: Vec<usize>, build: impl FnOnce() -> T) -> (Vec<usize>, T) {
        self.state.borrow_mut().scopes.push(Scope { nodes: earlier, ..Scope::default() });
        let result = build();
        (self.state.borrow_mut().scopes.pop().unwrap_or_default().nodes, result)
    }

    /// A graph of nodes that were kept apart. Each of its outputs has to be its own.
    pub fn subgraph(
        &self,
        inputs: &[Val<'n>],
        nodes: Vec<usize>,
        outputs: &[Val<'n>],
    ) -> Attribute {
        let (nodes, outputs) =
            self.apart(nodes, || outputs.iter().map(|it| it.copy().id).collect());
        Attribute::Graph(Subgraph {
            inputs: inputs.iter().map(|it| it.id).collect(),
            nodes,
            outputs,
        })
    }

    fn once(
        &'n self,
        key: (&'static str, Id, Vec<usize>),
        make: impl FnOnce() -> Val<'n>,
    ) -> Val<'n> {
        let known = self.state.borrow().scopes.iter().find_map(|it| it.made.get(&key).copied());
        known.map(|id| self.val(id)).unwrap_or_else(|| {
            let val = make();
            self.state.borrow_mut().scopes.last_mut().map(|it| it.made.insert(key, val.id));
            val
        })
    }
}

impl<'n> Val<'n> {
    fn info<T>(self, read: impl FnOnce(&Info<'n>) -> T) -> T {
        read(&self.net.state.borrow().values[self.id])
    }

    pub fn dtype(self) -> DataType {
        self.info(|it| it.dtype)
    }

    pub fn dims(self) -> Option<Vec<i64>> {
        self.info(|it| it.dims.clone())
    }

    pub fn rank(self) -> Option<usize> {
        self.info(|it| it.dims.as_ref().map(Vec::len))
    }

    /// The size of an axis, if it is known by now.
    pub fn size(self, axis: usize) -> Option<i64> {
        self.info(|it| it.dims.as_ref()?.get(axis).copied().filter(|&size| size != UNKNOWN))
    }

    pub fn constant(self) -> Option<Array<'n>> {
        self.info(
            |it| if let Source::Constant(array) = &it.source { Some(array.clone()) } else { None },
        )
    }

    pub fn ints(self) -> Option<Vec<i64>> {
        self.constant()?.ints()
    }

    /// The element of a constant that has just one.
    pub fn number(self) -> Option<f64> {
        self.constant().filter(|it| it.len() == 1)?.get(0)?.to_f64()
    }

    /// The node that makes it, if that has this op.
    pub fn made_by(self, op: &str) -> Option<Node> {
        let state = self.net.state.borrow();
        let Source::Node(position) = state.values[self.id].source else { return None };
        Some(&state.nodes[position]).filter(|node| node.op == op).cloned()
    }

    /// The inputs of [`Val::made_by`].
    pub fn operands(self, op: &str) -> Option<Vec<Val<'n>>> {
        Some(self.made_by(op)?.inputs.into_iter().flatten().map(|id| self.net.val(id)).collect())
    }

    /// Adds to what is known of its sizes.
    pub fn with_dims(self, dims: impl Into<Option<Vec<i64>>>) -> Self {
        let Some(dims) = dims.into() else { return self };
        let known = &mut self.net.state.borrow_mut().values[self.id].dims;
        let known = known.get_or_insert_with(|| dims.clone());
        if known.len() == dims.len() {
            known
                .iter_mut()
                .zip(dims)
                .filter(|(own, _)| **own == UNKNOWN)
                .for_each(|(own, new)| *own = new);
        }
        self
    }

    pub fn with_rank(self, rank: impl Into<Option<usize>>) -> Self {
        self.with_dims(rank.into().map(|rank| vec![UNKNOWN; rank]))
    }

    /// Gives it the name of a TensorFlow tensor, unless it has one.
    pub fn name(self, name: impl FnOnce() -> String) {
        self.net.state.borrow_mut().values[self.id].name.get_or_insert_with(name);
    }

    /// A node that takes this and `others`, and has one output of this type and an unknown shape.
    pub fn apply(self, op: &'static str, others: &[Val<'n>], attributes: Attributes) -> Self {
        self.apply_as(op, others, attributes, self.dtype())
    }

    pub fn apply_as(
        self,
        op: &'static str,
        others: &[Val<'n>],
        attributes: Attributes,
        dtype: DataType,
    ) -> Self {
        let inputs = Vec::from_iter([self].iter().chain(others).copied().map(Some));
        self.net.node(op, &inputs, attributes, &[dtype])[0]
    }

    /// The same elements under another id.
    pub fn copy(self) -> Self {
        self.apply("Identity", &[], vec![]).with_dims(self.dims())
    }
}
