//! Makes a generic function concrete: its attrs bound, and each list of tensors spelled out.

use foldhash::HashMap;
use graphdef_ops::{Argument, output_types};
use graphdef_proto::build::{FunctionChange, InputList, NodeChange, attr};
use graphdef_proto::types::{OpDef, op_def::ArgDef};
use graphdef_proto::wire::Rope;
use graphdef_proto::{ArgView, DataType, FunctionView, NodeView};

use crate::{Callee, InputName, Library};

/// The most tensors that all the lists of one function may come to. An attr can claim billions.
const MOST_TENSORS: usize = 1 << 20;

/// Whether each argument and each input of the function is one tensor of a fixed type. Only then
/// are the edges of [`crate::Graph::of_function`] those that TensorFlow builds.
pub fn is_concrete(function: FunctionView) -> bool {
    let returned = function.returns().map(|(_, tensor)| tensor);
    let mut inputs = function.nodes().flat_map(NodeView::inputs).chain(returned);
    function.signature().attrs().next().is_none()
        && inputs.all(|input| input.bytes().filter(|&byte| byte == b':').count() != 1)
}

impl Library<'_> {
    /// The serialized `FunctionDef` that one call makes of a function, with no attrs and no lists.
    /// `None` if the call's attrs do not give every type and length.
    pub fn instantiate(&self, function: FunctionView, callee: Callee) -> Option<Vec<u8>> {
        let signature = function.signature();
        let bound = |name: &str| {
            callee.serialized_attr(name).or_else(|| signature.attr(name)?.default_bytes())
        };
        let mut binding = NodeChange::default();
        for name in signature.attrs().map(|attr| attr.name()) {
            binding.set(name, bound(name)?);
        }
        let binding = written(binding, NodeView::default());
        let mut lists = Lists { spelled: HashMap::default(), room: MOST_TENSORS };
        let mut expand = |arguments: &mut dyn Iterator<Item = ArgView>| {
            let expanded = arguments.map(|argument| {
                let types = Argument::new(argument).types(signature, NodeView::new(&binding))?;
                lists.room = lists.room.checked_sub(types.count())?;
                tensors_of(argument, types.iter())
            });
            expanded.collect::<Option<Vec<Vec<ArgDef>>>>()
        };
        let (inputs, outputs) =
            (expand(&mut signature.inputs())?, expand(&mut signature.outputs())?);
        for (argument, tensors) in signature.inputs().zip(&inputs) {
            let names = tensors.iter().map(|tensor| tensor.name.clone());
            lists.spelled.insert(argument.name().to_owned(), names.collect());
        }

        let bind = |node: NodeView| {
            let mut change = NodeChange::default();
            for (name, value) in node.serialized_attrs() {
                if let Some(value) = attr::with_bound_placeholders(value, &|name| bound(name)) {
                    change.set(name, value);
                }
            }
            written(change, node)
        };
        let nodes: Vec<Vec<u8>> = function.nodes().map(bind).collect();
        for node in nodes.iter().map(|node| NodeView::new(node)) {
            let Some(op) = self.output_definition(node.op()) else { continue };
            for (output, types) in op.outputs().zip(output_types(op, node)) {
                let (list, count) = (format!("{}:{}", node.name(), output.name()), types?.count());
                lists.room = lists.room.checked_sub(count)?;
                let names = (0..count).map(|index| format!("{list}:{index}")).collect();
                lists.spelled.insert(list, names);
            }
        }

        let (mut all, mut one, mut list) = (Rope::default(), Rope::default(), InputList::default());
        for node in nodes.iter().map(|node| NodeView::new(node)) {
            list.clear();
            for input in node.inputs() {
                lists.expand(input)?.iter().for_each(|tensor| list.push(&[tensor]));
            }
            let mut change = NodeChange::default();
            change.inputs = Some(&list);
            change.write(node, &mut one);
            all.put_message(FunctionView::NODE, &mut one);
        }
        let returned: HashMap<&str, &str> = function.returns().collect();
        let mut returns = Vec::new();
        for (result, tensors) in signature.outputs().zip(&outputs) {
            let values = lists.expand(returned.get(result.name())?)?;
            returns.extend(tensors.iter().map(|tensor| tensor.name.clone()).zip(values));
        }
        let change = FunctionChange {
            moves_arguments: inputs.iter().any(|tensors| tensors.len() != 1),
            signature: Some(OpDef {
                input_arg: inputs.concat(),
                output_arg: outputs.concat(),
                attr: Vec::new(),
                ..signature.decode()
            }),
            nodes: Some(all),
            returns: Some(returns),
            ..FunctionChange::default()
        };
        Some(change.write(function).to_vec())
    }
}

fn written<'a>(change: NodeChange<'_, 'a>, node: NodeView<'a>) -> Vec<u8> {
    let mut out = Rope::default();
    change.write(node, &mut out);
    out.to_vec()
}

/// One argument for each tensor of `argument`; `None` if a type is not known.
fn tensors_of(argument: ArgView, types: impl Iterator<Item = DataType>) -> Option<Vec<ArgDef>> {
    let (name, is_list) =
        (argument.name(), argument.number_attr().or(argument.type_list_attr()).is_some());
    let tensors = types.enumerate().map(|(index, dtype)| {
        dtype.is_valid().then(|| ArgDef {
            name: if is_list { format!("{name}_item_{index}") } else { name.to_owned() },
            r#type: dtype.base().0,
            is_ref: dtype.is_ref(),
            ..ArgDef::default()
        })
    });
    tensors.collect()
}

struct Lists {
    /// The tensors of each argument, and of each `node:output`.
    spelled: HashMap<String, Vec<String>>,
    room: usize,
}

impl Lists {
    fn expand(&mut self, input: &str) -> Option<Vec<String>> {
        let tensors = match (self.spelled.get(input), InputName::parse(input)) {
            (Some(whole), _) => whole.clone(),
            (None, InputName::Port(list, index)) if let Some(whole) = self.spelled.get(list) => {
                vec![whole.get(index as usize)?.clone()]
            }
            (None, _) => vec![input.to_owned()],
        };
        self.room = self.room.checked_sub(tensors.len())?;
        Some(tensors)
    }
}
