//! The value of `--shape NAME=DIMS`.

use std::str::FromStr;

use anyhow::Result;
use graphdef_analysis::resolve_tensor;
use graphdef_graph::{Graph, Tensor};
use graphdef_proto::{Printable, Shape};

use crate::input::Opened;

#[derive(Clone, Debug)]
pub(crate) struct NamedShape {
    pub name: String,
    pub shape: Shape,
}

impl FromStr for NamedShape {
    type Err = String;

    fn from_str(text: &str) -> Result<NamedShape, String> {
        let (name, dims) =
            text.rsplit_once('=').ok_or("write NAME=DIMS, as in input=1,224,224,3")?;
        Ok(NamedShape { name: name.into(), shape: dims.parse()? })
    }
}

/// The options as the library takes them.
pub(crate) fn named_shapes(options: &[NamedShape]) -> Vec<(&str, Shape)> {
    options.iter().map(|option| (option.name.as_str(), option.shape.clone())).collect()
}

/// The tensors that the options name, each with its shape.
pub(crate) fn input_shapes(
    opened: &Opened,
    graph: &Graph,
    options: &[NamedShape],
) -> Result<Vec<(Tensor, Shape)>> {
    let resolved =
        options.iter().map(|NamedShape { name, shape }| match resolve_tensor(graph, name) {
            Ok(tensor) => Ok((tensor, shape.clone())),
            Err(error) => Err(opened.refusal(Printable(&error.to_string()))),
        });
    resolved.collect()
}
