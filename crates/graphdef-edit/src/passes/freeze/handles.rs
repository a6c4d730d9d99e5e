//! Makes the uses of a variable's handle or ref take its value instead, through loops, branches and
//! calls.

use std::rc::Rc;

use foldhash::HashMap;
use graphdef_graph::{CallSite, Edge, Flow, NodeId, Tensor};
use graphdef_ops::{Passing, passing};
use graphdef_proto::attr_names::OUTPUT_SHAPES;
use graphdef_proto::build::{NodeChange, attr};
use graphdef_proto::{Attr, DataType, NodeView, Shape, limits};
use graphdef_tensor::Array;

use super::super::inline::in_running_order;
use super::super::naming::retarget;
use super::super::upstream::{Upstream, witness};
use crate::module::{FunctionId, Functions};
use crate::{Body, EditError, Module, NewNode};

/// A tensor that was a variable's handle or ref, and is its value now.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Plain {
    pub name: Rc<str>,
    pub dtype: DataType,
    pub shape: Shape,
    pub is_ref: bool,
}

/// `sources` are the nodes of each body that give a value where they gave a handle or a ref.
pub(super) fn make_plain(
    module: &mut Module,
    mut sources: HashMap<Option<FunctionId>, Vec<(NodeId, Plain)>>,
) -> Result<(), EditError> {
    let Module { main, functions, .. } = module;
    let in_main = sources.remove(&None).unwrap_or_default();
    let mut converter = Converter { functions, variants: HashMap::default(), depth: 0 };
    let mut in_functions =
        Vec::from_iter(sources.into_iter().filter_map(|(scope, it)| Some((scope?, it))));
    in_functions.sort_by_key(|(function, _)| *function);
    for (function, sources) in in_functions {
        let mut body = Body::clone(converter.functions.body(function));
        if let Some((_, plain)) = converter.convert(&mut body, sources)?.first() {
            return Err(unusable(
                plain,
                &converter.functions[function].name,
                "a function that returns it",
            ));
        }
        *converter.functions.body_mut(function) = body;
    }
    converter.convert(main, in_main).map(drop)
}

fn unusable(plain: &Plain, node: &str, op: &str) -> EditError {
    EditError::NeedsVariable {
        variable: plain.name.to_string(),
        node: node.to_owned(),
        op: op.to_owned(),
    }
}

/// Some of a node's inputs or outputs, by position.
type Plains = Vec<(usize, Plain)>;

struct Converter<'c, 'a> {
    functions: &'c mut Functions<'a>,
    /// The function that takes these values for handles, and the results that are values then.
    variants: HashMap<(FunctionId, Plains), (FunctionId, Plains)>,
    depth: usize,
}

impl<'a> Converter<'_, 'a> {
    /// Returns the results of a function that are values now.
    fn convert(
        &mut self,
        body: &mut Body<'a>,
        sources: Vec<(NodeId, Plain)>,
    ) -> Result<Plains, EditError> {
        let mut plain: HashMap<Tensor, Plain> =
            sources.into_iter().map(|(id, it)| (id.output(0), it)).collect();
        let plain_inputs = |body: &Body, id, plain: &HashMap<Tensor, Plain>| -> Plains {
            body.data_inputs(id)
                .enumerate()
                .filter_map(|(at, input)| Some((at, plain.get(&input)?.clone())))
                .collect()
        };
        let mut upstream = Upstream::default();
        for id in in_running_order(body, body.ids().collect()) {
            let inputs = plain_inputs(body, id, &plain);
            // A node that declared a variable may now read the first one that did.
            if !inputs.is_empty() && !plain.contains_key(&id.output(0)) {
                let outputs = self.convert_node(body, id, inputs, &mut upstream)?;
                plain.extend(outputs.into_iter().map(|(port, it)| (id.output(port as u32), it)));
            }
        }
        Ok(body.caller().map(|caller| plain_inputs(body, caller, &plain)).unwrap_or_default())
    }

    fn convert_node(
        &mut self,
        body: &mut Body<'a>,
        id: NodeId,
        inputs: Plains,
        upstream: &mut Upstream,
    ) -> Result<Plains, EditError> {
        let (op, first) = (body.op(id).to_owned(), inputs[0].1.clone());
        let is_routed =
            body.flow(id) == Flow::Merge || passing(&op).is_some_and(|it| it <= Passing::Routed);
        if is_routed && (!first.is_ref || op.starts_with("Ref")) {
            return Ok(retype_router(body, id, &op, inputs));
        }
        if op == "IsVariableInitialized" || op == "VarIsInitializedOp" {
            let input = body.data_inputs(id).next().expect("it has a plain input");
            let waits = Vec::from_iter(
                [witness(body, input, id).control()].into_iter().chain(body.control_inputs(id)),
            );
            body.replace(id, NewNode::constant(Array::scalar(true)).reading(waits));
            return Ok(Vec::new());
        }
        let handles = Vec::from_iter(inputs.into_iter().filter(|(_, it)| !it.is_ref));
        let Some((_, first)) = handles.first().cloned() else { return Ok(Vec::new()) };
        if self.functions.call_site(body, id).is_some() {
            return self.convert_call(body, id, handles);
        }
        let (node, data) = (body.node(id), Vec::from_iter(body.data_inputs(id)));
        let type_of = |name, default| {
            attr::dtype(node.attr(name).and_then(Attr::data_type).unwrap_or(default))
        };
        let gather = |op| {
            let gather = NewNode::new(op).with("Tparams", attr::dtype(first.dtype));
            gather.with("Tindices", type_of("Tindices", DataType::INT32)).reading(data.clone())
        };
        let new = match &op[..] {
            "ReadVariableOp" => NewNode::identity(first.dtype).reading(data),
            "DisableCopyOnRead" => {
                NewNode::new("NoOp").reading([witness(body, data[0], id).control()])
            }
            "ResourceGatherNd" => gather("GatherNd"),
            "VariableShape" => {
                let shape = NewNode::new("Shape").with("T", attr::dtype(first.dtype));
                shape.with("out_type", type_of("out_type", DataType::INT32)).reading(data)
            }
            "ResourceGather" if data.len() == 2 && handles[0].0 == 0 => {
                let batch_dims = node.attr("batch_dims").and_then(Attr::int).unwrap_or(0);
                let mut new = gather("GatherV2").with("Taxis", attr::dtype(DataType::INT32));
                if batch_dims != 0 {
                    new = new.with("batch_dims", attr::int(batch_dims));
                }
                // A constant is in a loop only if it waits for something there.
                let is_in_flow = upstream.of(body, self.functions, data[1].node).is_in_flow;
                let waits: Option<Edge> = is_in_flow.then(|| witness(body, data[1], id).control());
                let axis = NewNode::constant(Array::scalar(batch_dims as i32)).reading(waits);
                let name = format!("{}/axis", body.name(id));
                new.reading([body.add_like(&name, axis, Some(id)).output(0)])
            }
            _ => return Err(unusable(&first, &body.name(id), &op)),
        };
        body.replace(id, new.reading(Vec::from_iter(body.control_inputs(id))));
        Ok(Vec::new())
    }

    fn convert_call(
        &mut self,
        body: &mut Body<'a>,
        id: NodeId,
        inputs: Plains,
    ) -> Result<Plains, EditError> {
        let refusal = unusable(&inputs[0].1, &body.name(id), body.op(id));
        let Some(site) = self.functions.call_site(body, id) else { return Err(refusal) };
        let callees: Option<Vec<FunctionId>> =
            site.callees().iter().map(|it| self.functions.find(it.name())).collect();
        let arguments =
            inputs.into_iter().map(|(at, it)| Some((at.checked_sub(site.first_argument())?, it)));
        let (Some(callees), Some(arguments)) = (callees, arguments.collect::<Option<Plains>>())
        else {
            return Err(refusal);
        };
        let is_loop = matches!(site, CallSite::While { .. });
        if self.depth >= limits::NESTING / 4
            || !callees.iter().all(|&it| self.functions.can_rewire(it))
        {
            return Err(refusal);
        }
        let (mut renamed, mut results) = (HashMap::default(), Vec::new());
        for callee in callees {
            let (variant, returned) = self.variant(callee, &arguments)?;
            renamed.insert(
                self.functions[callee].name.to_string(),
                self.functions[variant].name.to_string(),
            );
            results.push(returned);
        }
        let mut outputs = results.pop().unwrap_or_default();
        let types = |all: &Plains| Vec::from_iter(all.iter().map(|(at, it)| (*at, it.dtype)));
        let others = if is_loop { vec![arguments.clone()] } else { results };
        if others.iter().any(|other| types(other) != types(&outputs)) {
            return Err(refusal);
        }
        for (position, (_, output)) in outputs.iter_mut().enumerate() {
            if others.iter().any(|other| other[position].1.shape != output.shape) {
                output.shape = Shape::UNKNOWN;
            }
        }
        body.change(id, |node, change| {
            retarget(node, &|name| renamed.get(name).cloned(), change);
            set_types(node, if is_loop { "T" } else { "Tin" }, &arguments, change);
            set_types(node, "Tout", &outputs, change);
            for shapes in ["output_shapes", OUTPUT_SHAPES] {
                set_shapes(node, shapes, &outputs, change);
            }
            change.remove("_read_only_resource_inputs");
        });
        Ok(outputs)
    }

    fn variant(
        &mut self,
        function: FunctionId,
        arguments: &Plains,
    ) -> Result<(FunctionId, Plains), EditError> {
        let key = (function, arguments.clone());
        if let Some(known) = self.variants.get(&key) {
            return Ok(known.clone());
        }
        let mut body = Body::clone(self.functions.body(function));
        let sources = arguments.iter().map(|(at, it)| (NodeId::at(*at), it.clone()));
        self.depth += 1;
        let results = self.convert(&mut body, sources.collect())?;
        self.depth -= 1;
        let name = format!("{}_frozen", self.functions[function].name);
        let variant = self.functions.add_variant(function, &name, body);
        let types = |all: &Plains| Vec::from_iter(all.iter().map(|(at, it)| (*at, it.dtype)));
        self.functions[variant].argument_types.extend(types(arguments));
        self.functions[variant].result_types.extend(types(&results));
        self.variants.insert(key, (variant, results.clone()));
        Ok((variant, results))
    }
}

/// Gives a node that only hands a handle on the type of the value. Returns its outputs that do.
fn retype_router(body: &mut Body, id: NodeId, op: &str, inputs: Plains) -> Plains {
    let first = inputs[0].1.clone();
    let outputs = match body.flow(id) {
        Flow::Switch => vec![(0, first.clone()), (1, first.clone())],
        Flow::Merge => vec![(0, Plain { shape: Shape::UNKNOWN, ..first.clone() })],
        _ => inputs,
    };
    let plain_op = op.strip_prefix("Ref").map(str::to_owned);
    body.change(id, |node, change| {
        change.op = plain_op.map(Into::into);
        match op {
            "IdentityN" => set_types(node, "T", &outputs, change),
            _ => change.set("T", attr::dtype(first.dtype)),
        }
        set_shapes(node, OUTPUT_SHAPES, &outputs, change);
    });
    outputs
}

fn set_types<'n>(
    node: NodeView<'n>,
    name: &'static str,
    plains: &Plains,
    change: &mut NodeChange<'n, 'n>,
) {
    let Some(list) = node.attr(name).and_then(Attr::list) else { return };
    let mut types = Vec::from_iter(list.types());
    for (position, plain) in plains {
        types.get_mut(*position).into_iter().for_each(|dtype| *dtype = plain.dtype);
    }
    change.set(name, attr::dtypes(types));
}

fn set_shapes<'n>(
    node: NodeView<'n>,
    name: &'static str,
    plains: &Plains,
    change: &mut NodeChange<'n, 'n>,
) {
    let Some(list) = node.attr(name).and_then(Attr::list) else { return };
    let mut shapes = Vec::from_iter(list.shapes().map(|shape| shape.to_shape()));
    for (position, plain) in plains {
        shapes.get_mut(*position).into_iter().for_each(|shape| *shape = plain.shape.clone());
    }
    change.set(name, attr::shapes(&shapes));
}
