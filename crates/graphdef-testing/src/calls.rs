//! Functions, and the ways to call one.

use std::mem::{replace, take};

use crate::builder::{Builder, Kind, Node, Scope, Value, attr, kinds, type_attr, types_attr};

pub(crate) const RESULTS: [Kind; 2] = [Kind::Rows, Kind::Int];

/// What a function is like from outside.
pub(crate) struct Signature {
    pub arguments: Vec<Kind>,
    pub has_effects: bool,
    pub depth: usize,
}

impl Builder {
    /// The arguments for functions that `scope` is about to call.
    pub fn arguments(&mut self, scope: &Scope) -> (Vec<Value>, Signature) {
        let has_effects = scope.token.is_some() && !self.one_in(3);
        let values = self.captures(scope, if has_effects { &[Kind::Handle] } else { &[] });
        let signature =
            Signature { arguments: kinds(&values), has_effects, depth: scope.depth + 1 };
        (values, signature)
    }

    /// Writes a function whose scope begins with its arguments, and gives its name.
    pub fn function(
        &mut self,
        signature: &Signature,
        body: impl FnOnce(&mut Builder, &mut Scope) -> Vec<Value>,
    ) -> String {
        let name = self.name("function");
        let outer = (take(&mut self.nodes), replace(&mut self.in_function, true));
        let mut scope = Scope { depth: signature.depth, ..Scope::default() };
        let (mut declared, mut returned) = (String::new(), String::new());
        for (index, &kind) in signature.arguments.iter().enumerate() {
            let node = format!("argument_{index}");
            declared += &format!(" input_arg {{ name: '{node}' type: {} }}", kind.spelled());
            scope.values.push(Value { input: node.clone(), node, kind, is_captured: false });
        }
        scope.token = signature.has_effects.then(|| self.int(&scope, 0));
        for (index, result) in body(self, &mut scope).iter().enumerate() {
            let dtype = result.kind.spelled();
            declared += &format!(" output_arg {{ name: 'result_{index}' type: {dtype} }}");
            returned += &format!("  ret {{ key: 'result_{index}' value: '{}' }}\n", result.input);
        }
        if let Some(token) = &scope.token {
            declared += " is_stateful: true";
            // Without a control output, the stateful nodes run although nothing needs them.
            if !self.one_in(3) {
                let done = self
                    .add_target(&scope, Node::new("NoOp", &[], String::new()).after(&token.node));
                declared += " control_output: 'done'";
                returned += &format!("  control_ret {{ key: 'done' value: '{done}' }}\n");
            }
        }
        let nodes = replace(&mut self.nodes, outer.0);
        self.in_function = outer.1;
        self.library += &format!(
            " function {{\n  signature {{ name: '{name}'{declared} }}\n{nodes}{returned} }}\n"
        );
        name
    }

    /// A function with the [`RESULTS`].
    pub fn random_function(&mut self, signature: &Signature) -> String {
        self.function(signature, |builder, scope| {
            builder.block(scope);
            let [rows, number] = RESULTS.map(|kind| builder.result(scope, kind));
            // Only the call itself makes such a result dead in a branch that is not taken.
            vec![rows, if builder.one_in(3) { builder.int(scope, 6) } else { number }]
        })
    }

    /// Writes a node that runs functions, in order with other effects if they have any.
    pub fn add_caller(
        &mut self,
        scope: &mut Scope,
        node: Node,
        has_effects: bool,
        results: &[Kind],
    ) -> Vec<Value> {
        let mut values = match has_effects {
            true => self.effect(scope, node, results),
            false => self.add_many(scope, node, results),
        };
        values.truncate(results.len());
        values
    }

    pub fn call(&mut self, scope: &mut Scope) {
        let (mut arguments, signature) = self.arguments(scope);
        let name = self.random_function(&signature);
        for _ in 0..self.choose(&[1, 1, 2]) {
            let results =
                self.invoke(scope, (&name, ""), &arguments, signature.has_effects, &RESULTS);
            arguments[..RESULTS.len()].clone_from_slice(&results);
            scope.values.extend(results);
        }
    }

    /// Calls a function with no inputs, or a generic one.
    pub fn small_call(&mut self, scope: &mut Scope) {
        let results = if self.random.bool() {
            let has_effects = scope.token.is_some();
            let signature = Signature { arguments: Vec::new(), has_effects, depth: 0 };
            let name = self.function(&signature, |builder, scope| {
                let five = builder.int(scope, 5);
                scope.values.push(five);
                if has_effects {
                    builder.access(scope);
                }
                vec![builder.result(scope, Kind::Int)]
            });
            self.invoke(scope, (&name, ""), &[], has_effects, &[Kind::Int])
        } else {
            let inner = self.generic_function("Maximum", "z");
            let name =
                if self.random.bool() { self.generic_function(&inner, "result_0") } else { inner };
            let kind = self.choose(&RESULTS);
            let arguments = [(); 2].map(|()| self.pick(scope, kind));
            self.invoke(scope, (&name, &type_attr("T", kind)), &arguments, false, &[kind])
        };
        scope.values.extend(results);
    }

    /// `op(a, b) - b`, for any type `T`.
    fn generic_function(&mut self, op: &str, output: &str) -> String {
        let (name, any) = (self.name("generic"), attr("T", "placeholder: 'T'"));
        self.library += &format!(
            " function {{
  signature {{
    name: '{name}' attr {{ name: 'T' type: 'type' }}
    input_arg {{ name: 'a' type_attr: 'T' }} input_arg {{ name: 'b' type_attr: 'T' }}
    output_arg {{ name: 'result_0' type_attr: 'T' }}
  }}
  node_def {{ name: 'first' op: '{op}' input: ['a', 'b']{any} }}
  node_def {{ name: 'second' op: 'Sub' input: ['first:{output}:0', 'b']{any} }}
  ret {{ key: 'result_0' value: 'second:z:0' }}
 }}\n"
        );
        name
    }

    fn invoke(
        &mut self,
        scope: &mut Scope,
        (name, attrs): (&str, &str),
        arguments: &[Value],
        has_effects: bool,
        results: &[Kind],
    ) -> Vec<Value> {
        let inputs = Vec::from_iter(arguments);
        let node = if self.one_in(3) {
            Node::new(name, &inputs, attrs.to_owned())
        } else {
            let op = if has_effects { "StatefulPartitionedCall" } else { "PartitionedCall" };
            Node::new(op, &inputs, attr("f", format!("func {{ name: '{name}'{attrs} }}")))
                .with(types_attr("Tin", &kinds(arguments)) + &types_attr("Tout", results))
        };
        self.add_caller(scope, node, has_effects, results)
    }
}

pub(crate) fn func_attr(key: &str, name: &str) -> String {
    attr(key, format!("func {{ name: '{name}' }}"))
}
