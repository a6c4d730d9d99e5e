//! Writes nodes as text, and keeps track of the tensors that a new node may read.

use graphdef_proto::DataType;

/// What a tensor is good for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    /// `float32 [?,2]`, with as many rows as the data.
    Rows,
    /// Scalars. They never depend on the data's elements, so rounding cannot change a branch.
    Int,
    Flag,
    Level,
    /// An `int32` variable.
    Handle,
    Ref,
    /// Only the statement that made it knows how to use it.
    Other(DataType),
}

impl Kind {
    pub fn dtype(self) -> DataType {
        match self {
            Kind::Rows | Kind::Level => DataType::FLOAT,
            Kind::Int | Kind::Ref => DataType::INT32,
            Kind::Flag => DataType::BOOL,
            Kind::Handle => DataType::RESOURCE,
            Kind::Other(dtype) => dtype,
        }
    }

    /// The type as the text format spells it.
    pub fn spelled(self) -> String {
        format!("DT_{}", self.dtype().cpp_name().unwrap_or_default().to_uppercase())
    }

    /// A `TensorShapeProto` that holds in every run.
    pub fn shape(self) -> &'static str {
        match self {
            Kind::Rows => "{ dim { size: -1 } dim { size: 2 } }",
            Kind::Other(_) => "{ unknown_rank: true }",
            _ => "{}",
        }
    }
}

#[derive(Clone)]
pub(crate) struct Value {
    pub node: String,
    /// As an input names it.
    pub input: String,
    pub kind: Kind,
    /// It comes from a constant Enter, so it is live even when the loop ends.
    pub is_captured: bool,
}

/// The top level, a function's body, or a version 1 branch or loop.
#[derive(Default)]
pub(crate) struct Scope {
    pub values: Vec<Value>,
    /// In a version 1 branch or loop: the node that is live only when it runs.
    pub pivot: Option<String>,
    /// An integer that waits for every effect so far. Without one, the scope has no effects.
    pub token: Option<Value>,
    pub depth: usize,
}

pub(crate) struct Builder {
    pub random: fastrand::Rng,
    /// The nodes of the graph, or of the function that is being written.
    pub nodes: String,
    pub in_function: bool,
    pub library: String,
    /// How many more conditionals, loops and calls the graph may get.
    pub budget: usize,
    pub records_shapes: bool,
    names: usize,
}

pub(crate) fn attr(key: &str, value: impl std::fmt::Display) -> String {
    format!(" attr {{ key: '{key}' value {{ {value} }} }}")
}

pub(crate) fn type_attr(key: &str, kind: Kind) -> String {
    attr(key, format!("type: {}", kind.spelled()))
}

pub(crate) fn types_attr(key: &str, kinds: &[Kind]) -> String {
    let types: Vec<String> = kinds.iter().map(|kind| kind.spelled()).collect();
    attr(key, format!("list {{ type: [{}] }}", types.join(", ")))
}

pub(crate) fn kinds(values: &[Value]) -> Vec<Kind> {
    values.iter().map(|value| value.kind).collect()
}

/// A node that is about to be written.
#[derive(Default)]
pub(crate) struct Node<'n> {
    pub name: Option<&'n str>,
    pub op: &'n str,
    pub inputs: Vec<&'n Value>,
    pub controls: Vec<&'n str>,
    pub attrs: String,
}

impl<'n> Node<'n> {
    pub fn new(op: &'n str, inputs: &[&'n Value], attrs: String) -> Self {
        Node { op, inputs: inputs.to_vec(), attrs, ..Node::default() }
    }

    /// With the type of its first input as `T`.
    pub fn typed(op: &'n str, inputs: &[&'n Value]) -> Self {
        Node::new(op, inputs, type_attr("T", inputs[0].kind))
    }

    pub fn with(mut self, attrs: String) -> Self {
        self.attrs += &attrs;
        self
    }

    pub fn after(mut self, node: &'n str) -> Self {
        self.controls.push(node);
        self
    }
}

impl Builder {
    pub fn new(seed: u64) -> Builder {
        let mut random = fastrand::Rng::with_seed(seed);
        let (budget, records_shapes) = (random.usize(1..8), random.usize(..4) == 0);
        let (nodes, library) = Default::default();
        Builder { random, nodes, in_function: false, library, budget, records_shapes, names: 0 }
    }

    pub fn finish(self) -> String {
        format!("{}library {{\n{}}}\nversions {{ producer: 1882 }}\n", self.nodes, self.library)
    }

    pub fn one_in(&mut self, count: usize) -> bool {
        self.random.usize(..count) == 0
    }

    pub fn choose<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())]
    }

    pub fn name(&mut self, stem: &str) -> String {
        self.names += 1;
        format!("{}_{}", stem.to_lowercase(), self.names)
    }

    /// A tensor of the scope, more likely a recent one.
    pub fn pick(&mut self, scope: &Scope, kind: Kind) -> Value {
        let all: Vec<&Value> = scope.values.iter().filter(|value| value.kind == kind).collect();
        all[self.random.usize(..all.len()).max(self.random.usize(..all.len()))].clone()
    }

    /// Writes a node with outputs of these kinds. One more value follows, for the name alone.
    pub fn add_many(&mut self, scope: &Scope, mut node: Node, outputs: &[Kind]) -> Vec<Value> {
        let name = node.name.map_or_else(|| self.name(node.op), str::to_owned);
        let needs_pivot = node.inputs.iter().all(|input| input.is_captured);
        let controls = node.controls.iter().copied();
        let controls = controls.chain(scope.pivot.as_deref().filter(|_| needs_pivot));
        let inputs = node.inputs.iter().map(|input| format!("'{}'", input.input));
        let inputs: Vec<String> = inputs.chain(controls.map(|node| format!("'^{node}'"))).collect();
        if self.records_shapes && !outputs.is_empty() {
            let shapes: Vec<&str> = outputs.iter().map(|kind| kind.shape()).collect();
            node.attrs +=
                &attr("_output_shapes", format!("list {{ shape: [{}] }}", shapes.join(", ")));
        }
        let field = if self.in_function { "  node_def" } else { "node" };
        let (op, inputs, attrs) = (node.op, inputs.join(", "), node.attrs);
        self.nodes +=
            &format!("{field} {{ name: '{name}' op: '{op}' input: [{inputs}]{attrs} }}\n");
        let output = |(port, &kind)| {
            let input = self.spell(&name, op, port);
            Value { node: name.clone(), input, kind, is_captured: false }
        };
        outputs.iter().chain(&[Kind::Other(DataType::INVALID)]).enumerate().map(output).collect()
    }

    pub fn add(&mut self, scope: &Scope, node: Node, output: Kind) -> Value {
        self.add_many(scope, node, &[output]).remove(0)
    }

    /// Writes a node without outputs, and gives its name.
    pub fn add_target(&mut self, scope: &Scope, node: Node) -> String {
        self.add_many(scope, node, &[]).remove(0).node
    }

    /// An op whose result is of the kind of its first input.
    pub fn apply(&mut self, scope: &Scope, op: &str, inputs: &[&Value]) -> Value {
        self.add(scope, Node::typed(op, inputs), inputs[0].kind)
    }

    pub fn spell(&self, name: &str, op: &str, port: usize) -> String {
        if !self.in_function {
            return if port == 0 { name.to_owned() } else { format!("{name}:{port}") };
        }
        let Some(op) = graphdef_ops::lookup(op) else { return format!("{name}:result_{port}:0") };
        match op.definition().outputs().map(|arg| arg.name()).collect::<Vec<_>>()[..] {
            [only] => format!("{name}:{only}:{port}"),
            ref all => format!("{name}:{}:0", all.get(port).copied().unwrap_or_default()),
        }
    }

    pub fn constant_node(kind: Kind, dims: &[usize], values: &str) -> Node<'static> {
        let dims: String = dims.iter().map(|size| format!("dim {{ size: {size} }} ")).collect();
        let list = match kind.dtype() {
            DataType::FLOAT => "float_val",
            DataType::BOOL => "bool_val",
            _ => "int_val",
        };
        let dtype = kind.spelled();
        let tensor =
            format!("tensor {{ dtype: {dtype} tensor_shape {{ {dims}}} {list}: [{values}] }}");
        Node::new("Const", &[], type_attr("dtype", kind) + &attr("value", tensor))
    }

    pub fn int(&mut self, scope: &Scope, value: i32) -> Value {
        self.add(scope, Builder::constant_node(Kind::Int, &[], &value.to_string()), Kind::Int)
    }

    pub fn ints(&mut self, scope: &Scope, values: &[i32]) -> Value {
        let listed = format!("{values:?}").replace(['[', ']'], "");
        let kind = Kind::Other(DataType::INT32);
        self.add(scope, Builder::constant_node(kind, &[values.len()], &listed), kind)
    }

    /// Writes a node that comes after every effect so far, and before every later one.
    pub fn effect(&mut self, scope: &mut Scope, node: Node, outputs: &[Kind]) -> Vec<Value> {
        let Some(token) = scope.token.clone() else { return self.add_many(scope, node, outputs) };
        let mut node: Node = node;
        node.controls.push(&token.node);
        let values = self.add_many(scope, node, outputs);
        let next = Node::typed("Identity", &[&token]).after(&values[0].node);
        scope.token = Some(self.add(scope, next, Kind::Int));
        values
    }
}
