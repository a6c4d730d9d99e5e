//! Loops of both versions, and what they collect.

use graphdef_proto::DataType;

use crate::builder::{Builder, Kind, Node, Scope, Value, attr, kinds, type_attr, types_attr};
use crate::calls::{RESULTS, Signature, func_attr};
use crate::statements::{FLOATS, INTS};

const LIST: Kind = Kind::Other(DataType::VARIANT);

/// Where a loop keeps the rows of each iteration.
#[derive(Clone, Copy, PartialEq)]
enum Collector {
    None,
    List,
    TensorArray,
    /// A tensor whose shape changes from one iteration to the next.
    Concat,
}

pub(crate) struct Loop {
    /// The counter, the [`RESULTS`], and the collector's state if there is one.
    carried: Vec<Value>,
    /// The number of iterations comes first, and a TensorArray's handle last.
    captured: Vec<Value>,
    collector: Collector,
    has_effects: bool,
}

impl Builder {
    /// `write` gives the final values of what is carried.
    pub fn repeat(
        &mut self,
        scope: &mut Scope,
        write: fn(&mut Builder, &mut Scope, &Loop) -> Vec<Value>,
    ) {
        let has_effects = scope.token.is_some() && !self.one_in(3);
        let collectors =
            [Collector::None, Collector::List, Collector::Concat, Collector::TensorArray];
        let collector = self.choose(&collectors[..3 + usize::from(has_effects)]);
        let number = self.pick(scope, Kind::Int);
        let mut count = self.modulo(scope, &number, 3);
        if collector != Collector::None {
            let one = self.int(scope, 1);
            count = self.apply(scope, "AddV2", &[&count, &one]);
        }
        let mut carried = vec![self.int(scope, 0), self.pick(scope, Kind::Rows), number];
        let mut captured = vec![count.clone()];
        captured.extend(
            self.captures(scope, if has_effects { &[Kind::Handle, Kind::Ref] } else { &[] }),
        );
        let (float, element) = (type_attr("dtype", FLOATS), type_attr("element_dtype", FLOATS));
        match collector {
            Collector::None => {}
            Collector::Concat => carried.push(Value { kind: FLOATS, ..carried[1].clone() }),
            Collector::List => {
                let shape = self.ints(scope, &[-1, 2]);
                let attrs = type_attr("shape_type", INTS) + &element;
                carried.push(self.add(
                    scope,
                    Node::new("TensorListReserve", &[&shape, &count], attrs),
                    LIST,
                ));
            }
            Collector::TensorArray => {
                let node = Node::new("TensorArrayV3", &[&count], float.clone());
                let array = self.add_many(scope, node, &[Kind::Other(DataType::RESOURCE), FLOATS]);
                captured.push(array[0].clone());
                carried.push(array[1].clone());
            }
        }
        let plan = Loop { carried, captured, collector, has_effects };
        let ends = write(self, scope, &plan);
        scope.values.extend_from_slice(&ends[..3]);
        let collected = match collector {
            Collector::None => return,
            Collector::Concat => ends[3].clone(),
            Collector::List => {
                let shape = self.int(scope, -1);
                self.add(scope, Node::new("TensorListStack", &[&ends[3], &shape], element), FLOATS)
            }
            Collector::TensorArray => {
                let [zero, one] = [0, 1].map(|number| self.int(scope, number));
                let all = self.add(
                    scope,
                    Node::new("Range", &[&zero, &count, &one], String::new()),
                    INTS,
                );
                let inputs = [&plan.captured[plan.captured.len() - 1], &all, &ends[3]];
                self.add(scope, Node::new("TensorArrayGatherV3", &inputs, float), FLOATS)
            }
        };
        let axis = self.int(scope, 0);
        let sum = self.apply(scope, "Sum", &[&collected, &axis]);
        let rows = self.apply(scope, "Sub", &[&ends[1], &sum]);
        let rows = self.apply(scope, "Tanh", &[&rows]);
        scope.values.push(rows);
    }

    /// The next values of what is carried. The scope holds what is captured.
    fn iteration(&mut self, scope: &mut Scope, plan: &Loop, state: &[Value]) -> Vec<Value> {
        let handle = scope.values[scope.values.len() - 1].clone();
        scope.values.extend_from_slice(state);
        self.block(scope);
        let one = self.int(scope, 1);
        let [rows, number] = RESULTS.map(|kind| self.result(scope, kind));
        let mut next = vec![self.apply(scope, "AddV2", &[&state[0], &one]), rows.clone(), number];
        let node = match plan.collector {
            Collector::None => return next,
            Collector::Concat => Node::typed("Concat", &[&state[3], &rows]).with(attr("N", "i: 2")),
            Collector::List => {
                let attrs = type_attr("element_dtype", FLOATS);
                Node::new("TensorListSetItem", &[&state[3], &state[0], &rows], attrs)
            }
            Collector::TensorArray => {
                let inputs = [&handle, &state[0], &rows, &state[3]];
                Node::new("TensorArrayWriteV3", &inputs, type_attr("T", FLOATS))
            }
        };
        let axis = (plan.collector == Collector::Concat).then(|| self.int(scope, 0));
        let inputs = axis.iter().chain(node.inputs.iter().copied()).collect();
        next.push(self.add(scope, Node { inputs, ..node }, state[3].kind));
        next
    }

    pub fn while_op(&mut self, scope: &mut Scope, plan: &Loop) -> Vec<Value> {
        let captured = plan.captured.iter().filter(|value| value.kind != Kind::Ref);
        let inputs = Vec::from_iter(plan.carried.iter().chain(captured).cloned());
        let (arguments, carried) = (kinds(&inputs), plan.carried.len());
        let mut signature = Signature { arguments, has_effects: false, depth: scope.depth + 1 };
        let cond = self.function(&signature, |builder, scope| {
            let inputs = [&scope.values[0], &scope.values[carried]];
            vec![builder.add(scope, Node::typed("Less", &inputs), Kind::Flag)]
        });
        signature.has_effects = plan.has_effects;
        let body = self.function(&signature, |builder, scope| {
            let state = Vec::from_iter(scope.values.drain(..carried));
            let unchanged = scope.values.clone();
            [builder.iteration(scope, plan, &state), unchanged].concat()
        });
        let op = if plan.has_effects { "While" } else { "StatelessWhile" };
        let shapes = Vec::from_iter(signature.arguments.iter().map(|kind| kind.shape())).join(", ");
        let node = Node::new(op, &Vec::from_iter(&inputs), types_attr("T", &signature.arguments))
            .with(func_attr("cond", &cond) + &func_attr("body", &body))
            .with(attr("output_shapes", format!("list {{ shape: [{shapes}] }}")));
        self.add_caller(scope, node, plan.has_effects, &signature.arguments)
    }

    pub fn frame(&mut self, scope: &mut Scope, plan: &Loop) -> Vec<Value> {
        let frame = self.name("frame");
        let token = scope.token.clone().filter(|_| plan.has_effects);
        let mut enter = |value: &Value, is_captured: bool| {
            let op = if value.kind == Kind::Ref { "RefEnter" } else { "Enter" };
            let node = Node::typed(op, &[value]).with(attr("frame_name", format!("s: '{frame}'")));
            let node = node.with(attr("is_constant", format!("b: {is_captured}")));
            Value { is_captured, ..self.add(scope, node, value.kind) }
        };
        let entered =
            Vec::from_iter(plan.carried.iter().chain(&token).map(|value| enter(value, false)));
        let values = plan.captured.iter().map(|value| enter(value, true)).collect();
        let mut inner = Scope { values, depth: scope.depth + 1, ..Scope::default() };
        let (mut back_edges, mut merges) = (Vec::new(), Vec::new());
        for value in &entered {
            let node = self.name("next");
            let back =
                Value { input: self.spell(&node, "NextIteration", 0), node, ..value.clone() };
            let merge = Builder::merge_node([value, &back]);
            merges.push(self.add_many(&inner, merge, &[value.kind, Kind::Int]).remove(0));
            back_edges.push(back.node);
        }
        let less =
            self.add(&inner, Node::typed("Less", &[&merges[0], &inner.values[0]]), Kind::Flag);
        let goes_on = self.add(&inner, Node::new("LoopCond", &[&less], String::new()), Kind::Flag);
        let (mut state, mut ends) = (Vec::new(), Vec::new());
        for merge in &merges {
            let ports = self.switch(&inner, merge, &goes_on);
            ends.push(self.apply(&inner, "Exit", &[&ports[0]]));
            state.push(self.apply(&inner, "Identity", &[&ports[1]]));
        }
        inner.pivot = Some(state[0].node.clone());
        if token.is_some() {
            (inner.token, scope.token) = (state.pop(), ends.pop());
        }
        let next = self.iteration(&mut inner, plan, &state);
        for (value, name) in next.iter().chain(&inner.token).zip(&back_edges) {
            self.add(
                &inner,
                Node { name: Some(name), ..Node::typed("NextIteration", &[value]) },
                value.kind,
            );
        }
        ends
    }
}
