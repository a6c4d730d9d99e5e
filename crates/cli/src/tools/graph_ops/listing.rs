//! One node of graph-ops' output, as text or JSON.

use std::collections::BTreeMap;
use std::io::{self, Write};

use graphdef_graph::{Graph, InputName, NodeId, Tensor};
use graphdef_infer::Inference;
use graphdef_proto::Printable;
use graphdef_proto::wording::grouped;
use serde::Serialize;

use crate::attr_text::AttrText;
use crate::json::{self, Shown, TypeAndShape};

pub(super) struct Listing<'l, 'a> {
    pub graph: &'l Graph<'a>,
    pub inference: &'l Inference,
    /// Whether to add the device, the attrs, the consumers and the cost.
    pub is_detailed: bool,
}

#[derive(Serialize)]
struct NodeLine<'a> {
    name: &'a str,
    op: &'a str,
    inputs: Vec<Shown<InputName<'a>>>,
    control_inputs: Vec<&'a str>,
    outputs: Vec<Output<'a>>,
    flops: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    conflict: Option<&'a str>,
    #[serde(flatten)]
    details: Option<Details<'a>>,
}

#[derive(Serialize)]
struct Output<'a> {
    tensor: Shown<InputName<'a>>,
    #[serde(flatten)]
    type_and_shape: TypeAndShape,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    holds: Vec<TypeAndShape>,
}

#[derive(Serialize)]
struct Details<'a> {
    device: &'a str,
    attrs: BTreeMap<&'a str, Shown<AttrText<'a>>>,
    consumers: Vec<&'a str>,
}

impl<'a> Listing<'_, 'a> {
    /// Each data input's name, and its tensor unless it names no node.
    fn inputs(&self, id: NodeId) -> impl Iterator<Item = (InputName<'a>, Option<Tensor>)> {
        let inputs = self.graph.edges(id).iter().zip(self.graph.node(id).inputs());
        inputs.filter(|(edge, _)| !edge.is_control()).map(|(edge, written)| {
            let name = edge.tensor().map(|tensor| self.graph.tensor_name(tensor));
            (name.unwrap_or(InputName::Bare(written)), edge.tensor())
        })
    }

    fn control_inputs(&self, id: NodeId) -> impl Iterator<Item = &'a str> {
        let inputs = self.graph.edges(id).iter().zip(self.graph.node(id).inputs());
        inputs
            .filter(|(edge, _)| edge.is_control())
            .map(|(_, written)| InputName::parse(written).node())
    }

    /// A custom op has at least the outputs that other nodes read.
    fn outputs(&self, id: NodeId) -> Vec<Tensor> {
        let listed = 0..self.inference.outputs(id).len() as u32;
        let mut outputs: Vec<Tensor> = listed.map(|port| id.output(port)).collect();
        if self.inference.output_count(id).is_none() {
            let uses = self.graph.consumers(id).iter();
            outputs.extend(uses.filter_map(|&consumer| self.graph.edge_of(consumer).tensor()));
            outputs.sort_unstable();
            outputs.dedup();
        }
        outputs
    }

    fn flops(&self, id: NodeId) -> Option<u64> {
        Some(self.inference.cost(id)).filter(|cost| cost.unknown_ops == 0).map(|cost| cost.flops)
    }

    fn details(&self, id: NodeId) -> Option<Details<'a>> {
        self.is_detailed.then(|| {
            let node = self.graph.node(id);
            let mut consumers: Vec<_> =
                self.graph.consumers(id).iter().map(|used| used.node).collect();
            consumers.dedup();
            Details {
                device: node.device(),
                attrs: node.attrs().map(|(name, value)| (name, Shown(AttrText(value)))).collect(),
                consumers: consumers
                    .into_iter()
                    .map(|consumer| self.graph.name(consumer))
                    .collect(),
            }
        })
    }

    pub fn write_json(&self, out: &mut Vec<u8>, id: NodeId) -> io::Result<()> {
        let output = |tensor| {
            let facts = self.inference.tensor(tensor);
            Output {
                tensor: Shown(self.graph.tensor_name(tensor)),
                type_and_shape: TypeAndShape::new(facts.dtype, &facts.shape),
                holds: facts
                    .contents()
                    .iter()
                    .map(|(dtype, shape)| TypeAndShape::new(*dtype, shape))
                    .collect(),
            }
        };
        let line = NodeLine {
            name: self.graph.name(id),
            op: self.graph.op(id),
            inputs: self.inputs(id).map(|(name, _)| Shown(name)).collect(),
            control_inputs: self.control_inputs(id).collect(),
            outputs: self.outputs(id).into_iter().map(output).collect(),
            flops: self.flops(id),
            conflict: self.inference.conflict(id),
            details: self.details(id),
        };
        json::write_line(out, &line)
    }

    pub fn write_text(&self, out: &mut Vec<u8>, id: NodeId) -> io::Result<()> {
        writeln!(out, "{} {}", Printable(self.graph.op(id)), Printable(self.graph.name(id)))?;
        for (name, tensor) in self.inputs(id) {
            match tensor {
                Some(tensor) => self.write_tensor(out, "  in      ", tensor)?,
                None => {
                    writeln!(out, "  in      {}  (no such node)", Printable(&name.to_string()))?
                }
            }
        }
        for name in self.control_inputs(id) {
            writeln!(out, "  after   {}", Printable(name))?;
        }
        for tensor in self.outputs(id) {
            self.write_tensor(out, "  out     ", tensor)?;
        }
        if let Some(conflict) = self.inference.conflict(id) {
            writeln!(out, "  conflict: {}", Printable(conflict))?;
        }
        let Some(details) = self.details(id) else { return Ok(()) };
        if !details.device.is_empty() {
            writeln!(out, "  device  {}", Printable(details.device))?;
        }
        for (name, Shown(value)) in details.attrs {
            writeln!(out, "  attr    {}", Printable(&format!("{name} = {value}")))?;
        }
        if let Some(flops @ 1..) = self.flops(id) {
            writeln!(out, "  flops   {}", grouped(flops))?;
        }
        details
            .consumers
            .into_iter()
            .try_for_each(|name| writeln!(out, "  used by {}", Printable(name)))
    }

    fn write_tensor(&self, out: &mut Vec<u8>, label: &str, tensor: Tensor) -> io::Result<()> {
        let facts = self.inference.tensor(tensor);
        let name = Printable(self.graph.name(tensor.node));
        write!(out, "{label}{name}:{}  {} {}", tensor.port, facts.dtype, facts.shape)?;
        for (position, (dtype, shape)) in facts.contents().iter().enumerate() {
            write!(out, "{} {dtype} {shape}", if position == 0 { " of" } else { "," })?;
        }
        out.write_all(b"\n")
    }
}
