//! The graph's inputs and outputs, arithmetic, and reads and writes of variables.

use graphdef_proto::DataType;

use crate::builder::{Builder, Kind, Node, Scope, Value, attr, type_attr};

pub(crate) const FLOATS: Kind = Kind::Other(DataType::FLOAT);
pub(crate) const INTS: Kind = Kind::Other(DataType::INT32);
const DEEPEST: usize = 3;

impl Builder {
    pub fn inputs(&mut self, scope: &mut Scope) -> Vec<Value> {
        let inputs = [
            ("x", Kind::Rows),
            ("y", Kind::Rows),
            ("count", Kind::Int),
            ("level", Kind::Level),
            ("flag", Kind::Flag),
            ("training", Kind::Flag),
        ];
        let default = self.add(scope, Builder::constant_node(Kind::Flag, &[], "false"), Kind::Flag);
        for (name, kind) in inputs {
            let attrs =
                type_attr("dtype", kind) + &attr("shape", format!("shape {}", kind.shape()));
            let node = match name {
                "training" => Node::new("PlaceholderWithDefault", &[&default], attrs),
                _ => Node::new("Placeholder", &[], attrs),
            };
            let input = self.add(scope, Node { name: Some(name), ..node }, kind);
            scope.values.push(input);
        }
        scope.values.clone()
    }

    /// One graph in three has no state.
    pub fn variables(&mut self, scope: &mut Scope) -> Vec<String> {
        if self.one_in(3) {
            return Vec::new();
        }
        scope.token = Some(self.int(scope, 0));
        let handle = self.add(scope, Node { name: Some("total"), ..handle_node() }, Kind::Handle);
        let attrs = type_attr("dtype", Kind::Int) + &attr("shape", "shape {}");
        let node = Node { name: Some("steps"), ..Node::new("VariableV2", &[], attrs) };
        let reference = self.add(scope, node, Kind::Ref);
        let names = vec![handle.node.clone(), reference.node.clone()];
        scope.values.extend([handle, reference]);
        names
    }

    pub fn outputs(&mut self, scope: &mut Scope) -> Vec<String> {
        let [rows, number] = [Kind::Rows, Kind::Int].map(|kind| self.result(scope, kind));
        let token = scope.token.clone().unwrap_or_else(|| self.int(scope, 0));
        // A function may be the only writer of a variable, and tests set it through its node.
        let declared = scope.values.iter().find(|value| value.kind == Kind::Handle);
        let controls = Vec::from_iter(declared.map(|handle| &*handle.node));
        let token =
            self.add(scope, Node { controls, ..Node::typed("Identity", &[&token]) }, Kind::Int);
        let outputs =
            [("rows", rows), ("number", number), ("effects", token)].map(|(name, value)| {
                let node = Node { name: Some(name), ..Node::typed("Identity", &[&value]) };
                self.add(scope, node, value.kind).node
            });
        outputs.into()
    }

    /// A value that depends on the latest of its kind, so that little is left unused.
    pub fn result(&mut self, scope: &Scope, kind: Kind) -> Value {
        let other = self.pick(scope, kind);
        let latest = scope.values.iter().rfind(|value| value.kind == kind).unwrap_or(&other);
        if self.one_in(4) { latest.clone() } else { self.apply(scope, "AddV2", &[latest, &other]) }
    }

    pub fn block(&mut self, scope: &mut Scope) {
        for _ in 0..self.random.usize(1..4) + if scope.depth == 0 { 3 } else { 0 } {
            if self.budget > 0 && scope.depth < DEEPEST && self.random.bool() {
                self.budget -= 1;
                match self.random.usize(..8) {
                    0 | 1 => self.switch_and_merge(scope),
                    2 => self.if_or_case(scope),
                    3 => self.repeat(scope, Builder::frame),
                    4 => self.repeat(scope, Builder::while_op),
                    5 | 6 => self.call(scope),
                    _ => self.small_call(scope),
                }
            } else if scope.token.is_some() && self.one_in(3) {
                self.access(scope);
            } else {
                let value = if self.random.bool() { self.rows(scope) } else { self.integer(scope) };
                scope.values.push(value);
            }
        }
    }

    fn rows(&mut self, scope: &Scope) -> Value {
        let [a, b] = [(); 2].map(|()| self.pick(scope, Kind::Rows));
        let changed = match self.random.usize(..7) {
            0 => {
                let weights = Builder::constant_node(FLOATS, &[2, 2], "0.5, -1, 0.75, 0.25");
                let weights = self.add(scope, weights, FLOATS);
                self.apply(scope, "MatMul", &[&a, &weights])
            }
            1 => {
                let kind = self.choose(&[Kind::Int, Kind::Flag, Kind::Level]);
                let number = self.pick(scope, kind);
                let types = type_attr("SrcT", kind) + &type_attr("DstT", FLOATS);
                let factor = self.add(scope, Node::new("Cast", &[&number], types), Kind::Level);
                self.apply(scope, "Sub", &[&a, &factor])
            }
            2 => {
                let shape = self.add(scope, Node::typed("Shape", &[&b]), INTS);
                let order = self.ints(scope, &[1, 0]);
                let turned = self.add(scope, Node::typed("Transpose", &[&a, &order]), FLOATS);
                self.add(scope, Node::typed("Reshape", &[&turned, &shape]), Kind::Rows)
            }
            3 => {
                let flag = self.predicate(scope);
                self.add(
                    scope,
                    Node::new("SelectV2", &[&flag, &a, &b], type_attr("T", a.kind)),
                    a.kind,
                )
            }
            _ => {
                let op = self.choose(&["AddV2", "Sub", "Mul", "Maximum"]);
                let earlier = self.pick(scope, Kind::Int);
                let mut node = Node::typed(op, &[&a, &b]);
                node.controls.extend(self.one_in(3).then_some(&*earlier.node));
                self.add(scope, node, a.kind)
            }
        };
        self.apply(scope, "Tanh", &[&changed])
    }

    fn integer(&mut self, scope: &Scope) -> Value {
        let left = self.pick(scope, Kind::Int);
        let right = match self.random.i32(0..6) {
            0 => {
                let rows = self.pick(scope, Kind::Rows);
                self.add(scope, Node::typed("Size", &[&rows]), Kind::Int)
            }
            1 => self.pick(scope, Kind::Int),
            number => self.int(scope, number),
        };
        let op = self.choose(&["AddV2", "Sub", "Mul"]);
        let combined = self.apply(scope, op, &[&left, &right]);
        self.modulo(scope, &combined, 7)
    }

    pub fn modulo(&mut self, scope: &Scope, value: &Value, modulus: i32) -> Value {
        let modulus = self.int(scope, modulus);
        self.apply(scope, "FloorMod", &[value, &modulus])
    }

    pub fn predicate(&mut self, scope: &Scope) -> Value {
        let flag = self.pick(scope, Kind::Flag);
        let (left, right) = match self.random.usize(..7) {
            0 | 1 => return flag,
            2 => {
                return self.add(
                    scope,
                    Node::new("LogicalNot", &[&flag], String::new()),
                    flag.kind,
                );
            }
            3 => {
                let (other, op) =
                    (self.predicate(scope), self.choose(&["LogicalAnd", "LogicalOr"]));
                return self.add(scope, Node::new(op, &[&flag, &other], String::new()), flag.kind);
            }
            4 => {
                let half = Builder::constant_node(Kind::Level, &[], "0.5");
                (self.pick(scope, Kind::Level), self.add(scope, half, Kind::Level))
            }
            _ => {
                let threshold = self.random.i32(0..4);
                (self.integer(scope), self.int(scope, threshold))
            }
        };
        let op = self.choose(&["Less", "GreaterEqual", "Greater", "Equal"]);
        self.add(scope, Node::typed(op, &[&left, &right]), Kind::Flag)
    }

    /// Writes a variable, and may read it. An assignment and an addition do not commute, so the
    /// final value shows their order.
    pub fn access(&mut self, scope: &mut Scope) {
        let has = |kind| scope.values.iter().any(|value| value.kind == kind);
        let (has_ref, has_handle) = (has(Kind::Ref), has(Kind::Handle));
        let amount = self.pick(scope, Kind::Int);
        let variable = match self.random.bool() {
            true if has_ref => self.pick(scope, Kind::Ref),
            _ if has_handle => self.pick(scope, Kind::Handle),
            _ => self.add(scope, handle_node(), Kind::Handle),
        };
        let (dtype, adds) = (type_attr("dtype", Kind::Int), !self.one_in(4));
        let read = if variable.kind == Kind::Ref {
            let op = if adds { "AssignAdd" } else { "Assign" };
            self.effect(scope, Node::typed(op, &[&variable, &amount]), &[Kind::Ref]);
            // An Identity would share memory with the variable, and see later writes.
            Node::typed("AddV2", &[&variable, &amount])
        } else {
            let op = if adds { "AssignAddVariableOp" } else { "AssignVariableOp" };
            self.effect(scope, Node::new(op, &[&variable, &amount], dtype.clone()), &[]);
            Node::new("ReadVariableOp", &[&variable], dtype)
        };
        if self.random.bool() {
            let value = self.effect(scope, read, &[Kind::Int]).remove(0);
            let small = self.modulo(scope, &value, 7);
            scope.values.push(small);
        }
    }

    /// What an inner scope gets from this one: something of each kind, and perhaps the variables.
    pub fn captures(&mut self, scope: &Scope, variables: &[Kind]) -> Vec<Value> {
        let kinds = [Kind::Rows, Kind::Int, Kind::Flag, Kind::Level];
        let mut values = Vec::from(kinds.map(|kind| self.pick(scope, kind)));
        for kind in variables {
            let variable = scope.values.iter().find(|value| value.kind == *kind);
            values.extend(variable.filter(|_| !self.one_in(4)).cloned());
        }
        values
    }
}

/// Wherever it stands, it is the same variable.
fn handle_node() -> Node<'static> {
    let attrs = attr("shape", "shape {}") + &attr("shared_name", "s: 'total'");
    Node::new("VarHandleOp", &[], type_attr("dtype", Kind::Int) + &attrs)
}
