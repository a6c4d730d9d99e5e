//! Makes a MetaGraphDef for a frozen graph, so that it can be served.

use std::collections::BTreeMap;

use graphdef_analysis::{Endpoint, Needs, Run, Tensors};
use graphdef_graph::{InputKind, Interface, Tensor};
use graphdef_proto::build::MetaGraphChange;
use graphdef_proto::types::collection_def::{Kind, NodeList};
use graphdef_proto::types::tensor_info::Encoding;
use graphdef_proto::types::{CollectionDef, SignatureDef, TensorInfo};
use graphdef_proto::{INIT_OP_COLLECTIONS, MetaGraphView};

use crate::{EditError, Module, NewNode, Port, Remark, Side};

/// A tensor for a signature. Without a key, it goes by the name of its node.
#[derive(Clone, Debug)]
pub struct Keyed {
    /// Its key in the signature.
    pub key: Option<String>,
    /// `node:port`, or a node with one output.
    pub tensor: String,
}

/// How a graph is to be served.
#[derive(Debug)]
pub struct Serving<'s> {
    /// The name of the signature.
    pub signature: &'s str,
    /// The tags that a loader asks for.
    pub tags: &'s [String],
    /// Without any, the placeholders that the outputs need.
    pub inputs: &'s [Keyed],
    /// Without any, the likely outputs.
    pub outputs: &'s [Keyed],
}

/// Returns a MetaGraphDef without its graph, as [`graphdef_proto::build::saved_model`] takes it, and
/// the signature's tensors. The module gains a node if its initializers need one to group them.
pub fn wrap_for_serving(
    module: &mut Module,
    serving: &Serving,
) -> Result<(Vec<u8>, Vec<Port>), EditError> {
    let outline = module.outline();
    let graph = outline.graph();
    let tensors = Tensors::new(&graph);
    let (mut inputs, mut outputs) = (Vec::new(), Vec::new());
    for Keyed { key, tensor } in serving.inputs {
        inputs.push((key.clone(), tensors.feed(tensor)?));
    }
    for Keyed { key, tensor } in serving.outputs {
        match tensors.fetch(tensor)? {
            Endpoint::Tensor(tensor) => outputs.push((key.clone(), tensor)),
            Endpoint::Target(_) => {
                return Err(graphdef_analysis::NameError::NoOutputs { node: tensor.clone() }.into());
            }
        }
    }
    let interface = Interface::of(&graph, None);
    if outputs.is_empty() {
        outputs.extend(
            interface.outputs.iter().filter(|&&it| tensors.is_usable(it)).map(|&it| (None, it)),
        );
    }
    if outputs.is_empty() {
        return Err(EditError::NoOutputs);
    }
    let fetches = Vec::from_iter(outputs.iter().map(|&(_, tensor)| Endpoint::Tensor(tensor)));
    let needs_with = |inputs: &[(_, Tensor)]| {
        Needs::of(&graph, &Vec::from_iter(inputs.iter().map(|it| it.1)), &fetches, Run::Session)
    };
    if inputs.is_empty() {
        let needed = needs_with(&[]).nodes;
        let is_required = |kind| matches!(kind, InputKind::Required | InputKind::Queue);
        let found = interface
            .inputs
            .iter()
            .filter(|it| is_required(it.kind) && needed.contains(it.tensor.node));
        inputs.extend(found.map(|input| (None, input.tensor)));
    }
    let needs = needs_with(&inputs);
    let initializers = Vec::from_iter(needs.initializers.iter().map(|it| it.node));
    let at_load = graph.upstream(initializers.iter().copied());
    let fed_at_load = inputs
        .iter()
        .map(|it| it.1)
        .filter(|it| at_load.contains(it.node) && graph.op(it.node) == "Placeholder");
    if let Some(&variable) = needs.variables.first() {
        return Err(EditError::NotFrozen { name: graph.name(variable).to_owned() });
    } else if let Some(table) = needs.restored_tables.iter().chain(&needs.empty_tables).next() {
        return Err(EditError::NotFrozen { name: table.to_string() });
    } else if let Some(tensor) = fed_at_load.clone().next() {
        return Err(EditError::FedAtLoad { tensor: graph.tensor_name(tensor).to_string() });
    } else if let Some(&tensor) = needs.placeholders.first() {
        return Err(EditError::Unfed { tensor: graph.tensor_name(tensor).to_string() });
    }

    let mut ports = Vec::new();
    let mut describe = |side, entries: Vec<(Option<String>, Tensor)>| {
        let mut infos = BTreeMap::new();
        for (key, tensor) in entries {
            let (node, name, facts) = (
                graph.name(tensor.node),
                graph.tensor_name(tensor).to_string(),
                tensors.facts(tensor),
            );
            let key = key.unwrap_or_else(|| {
                if tensor.port == 0 { node.to_owned() } else { format!("{node}_{}", tensor.port) }
            });
            if !facts.dtype.is_valid() {
                return Err(EditError::UnknownType { tensor: name });
            }
            ports.push(
                Port::new(side, name.clone(), facts.dtype.base(), facts.shape.clone())
                    .with(Remark::HasKey(key.clone())),
            );
            let info = TensorInfo {
                dtype: facts.dtype.base().0,
                tensor_shape: Some(facts.shape.to_proto()),
                encoding: Some(Encoding::Name(name)),
            };
            if infos.insert(key.clone(), info).is_some() {
                return Err(EditError::KeyTaken { key, signature: serving.signature.to_owned() });
            }
        }
        Ok(infos)
    };
    let signature = SignatureDef {
        inputs: describe(Side::Input, inputs)?,
        outputs: describe(Side::Output, outputs)?,
        method_name: "tensorflow/serving/predict".into(),
        ..SignatureDef::default()
    };
    let mut change =
        MetaGraphChange { tags: Some(serving.tags.to_vec()), ..MetaGraphChange::default() };
    change.signatures.insert(serving.signature.to_owned(), signature);
    if !initializers.is_empty() {
        let group = NewNode::new("NoOp").reading(initializers.iter().map(|id| id.control()));
        let group = module.main.add_like("init_op", group, None);
        let nodes = NodeList { value: vec![module.main.name(group).into()] };
        change.collections.insert(
            INIT_OP_COLLECTIONS[0].into(),
            Some(CollectionDef { kind: Some(Kind::NodeList(nodes)) }),
        );
    }
    Ok((change.write(MetaGraphView::default()), ports))
}
