//! Conditionals of both versions.

use crate::builder::{Builder, Kind, Node, Scope, Value, attr, type_attr, types_attr};
use crate::calls::{RESULTS, func_attr};

impl Builder {
    /// Both outputs of a Switch.
    pub fn switch(&mut self, scope: &Scope, value: &Value, predicate: &Value) -> Vec<Value> {
        let op = if value.kind == Kind::Ref { "RefSwitch" } else { "Switch" };
        self.add_many(scope, Node::typed(op, &[value, predicate]), &[value.kind; 2])
    }

    pub fn merge_node<'n>(inputs: [&'n Value; 2]) -> Node<'n> {
        Node::typed("Merge", &inputs).with(attr("N", "i: 2"))
    }

    pub fn switch_and_merge(&mut self, scope: &mut Scope) {
        let predicate = self.predicate(scope);
        let token = scope.token.clone().filter(|_| !self.one_in(3));
        let variables: &[Kind] = if token.is_some() { &[Kind::Handle, Kind::Ref] } else { &[] };
        let captured = self.captures(scope, variables);
        let switched =
            Vec::from_iter(captured.iter().map(|value| self.switch(scope, value, &predicate)));
        let pivots = self.switch(scope, &predicate, &predicate);
        let tokens = token.map(|token| self.switch(scope, &token, &predicate));
        let [otherwise, then] = [0, 1].map(|port| {
            let mut branch = Scope {
                values: switched.iter().map(|outputs| outputs[port].clone()).collect(),
                pivot: Some(self.apply(scope, "Identity", &[&pivots[port]]).node),
                token: tokens
                    .as_ref()
                    .map(|tokens| self.apply(scope, "Identity", &[&tokens[port]])),
                depth: scope.depth + 1,
            };
            self.block(&mut branch);
            // A Merge that reads a call directly shows if its results are live when they should not be.
            let results = if self.budget > 0 && self.one_in(3) {
                self.budget -= 1;
                self.choose(&[Builder::if_or_case, Builder::call])(self, &mut branch);
                branch.values.split_off(branch.values.len() - RESULTS.len())
            } else {
                RESULTS.map(|kind| self.result(&branch, kind)).into()
            };
            Vec::from_iter(results.into_iter().chain(branch.token))
        });
        for (position, (left, right)) in otherwise.iter().zip(&then).enumerate() {
            let mut node = Builder::merge_node(self.choose(&[[left, right], [right, left]]));
            // A Merge does not mind a dead control input.
            node.controls.extend(self.one_in(6).then_some(&*then[0].node));
            let merged = self.add_many(scope, node, &[left.kind, Kind::Int]);
            if position == RESULTS.len() {
                scope.token = Some(merged[0].clone());
            } else {
                scope.values.extend_from_slice(&merged[..self.choose(&[1, 1, 1, 2])]);
            }
        }
        // A Switch and a ControlTrigger are live whichever branch is taken.
        let live = match self.random.usize(..8) {
            0 => pivots[0].node.clone(),
            // TensorFlow optimizes every function that it calls, and then loses the trigger.
            1 if !self.in_function => self.add_target(
                scope,
                Node::new("ControlTrigger", &[], String::new()).after(&then[0].node),
            ),
            _ => return,
        };
        let constant =
            self.add(scope, Builder::constant_node(Kind::Int, &[], "2").after(&live), Kind::Int);
        let earlier = self.pick(scope, Kind::Int);
        let sum = self.apply(scope, "AddV2", &[&earlier, &constant]);
        scope.values.push(sum);
    }

    pub fn if_or_case(&mut self, scope: &mut Scope) {
        let (arguments, signature) = self.arguments(scope);
        let (op, selector, attrs) = if self.one_in(3) {
            let branches =
                [(); 3].map(|()| format!("{{ name: '{}' }}", self.random_function(&signature)));
            let attrs = attr("branches", format!("list {{ func: [{}] }}", branches.join(", ")));
            ("Case", self.pick(scope, Kind::Int), attrs)
        } else {
            let predicate = match self.choose(&[Kind::Flag, Kind::Flag, Kind::Int, Kind::Level]) {
                Kind::Flag => self.predicate(scope),
                kind => self.pick(scope, kind),
            };
            let branches = ["then_branch", "else_branch"];
            let branches = branches.map(|key| func_attr(key, &self.random_function(&signature)));
            let attrs = branches.concat() + &type_attr("Tcond", predicate.kind);
            ("If", predicate, attrs)
        };
        let op = format!("{}{op}", if signature.has_effects { "" } else { "Stateless" });
        let inputs = Vec::from_iter([&selector].into_iter().chain(&arguments));
        let types = types_attr("Tin", &signature.arguments) + &types_attr("Tout", &RESULTS);
        let node = Node::new(&op, &inputs, attrs + &types);
        let results = self.add_caller(scope, node, signature.has_effects, &RESULTS);
        scope.values.extend(results);
    }
}
