//! The inputs and outputs of the ONNX model: their names and their layout.

use foldhash::{HashMap, HashSet};
use graphdef_analysis::resolve_tensor;
use graphdef_edit::{EditError, Port, Remark, Side};
use graphdef_graph::{Graph, Tensor};
use graphdef_infer::Inference;
use graphdef_ops::is_placeholder;
use graphdef_proto::{DataType, Dim};

use crate::error::{Reason, Result, require};
use crate::net::{Id, Net, Val, types};
use crate::write::value_name;
use crate::{ConvertError, Options, Prepared};

pub(crate) struct End {
    pub tensor: Tensor,
    /// It has the name in ONNX.
    pub port: Port,
    has_channels_first: bool,
    /// Its key, which is not its name if another end has the same.
    key: Option<String>,
}

pub(crate) fn of(
    graph: &Graph,
    inference: &Inference,
    prepared: &Prepared,
    options: &Options,
) -> Result<Vec<End>, ConvertError> {
    // A key that no node can have as its name will do for ONNX, unless another end has it.
    let own_names = HashSet::from_iter(prepared.ports.iter().map(|it| value_name(&it.tensor)));
    let is_free = |key: &&String| !key.is_empty() && !own_names.contains(key.as_str());
    let keys = HashMap::from_iter(prepared.keys.iter().rev().map(|(name, key)| (&name[..], key)));
    let key_of = |node: &str| keys.get(node).copied();
    let (mut ends, mut taken) = (Vec::<End>::new(), HashSet::<(Side, &str)>::default());
    for port in prepared.ports.iter().filter(|it| it.side != Side::Target) {
        let tensor = match resolve_tensor(graph, &port.tensor) {
            // An input that keeps its default is gone.
            Err(_) if port.side == Side::Input => continue,
            found => found.map_err(EditError::Name)?,
        };
        let own = value_name(&port.tensor);
        let name = key_of(own)
            .filter(is_free)
            .filter(|&key| {
                [Side::Input, Side::Output].iter().all(|&it| !taken.contains(&(it, key)))
            })
            .map_or(own, |key| key);
        let has_channels_first = options.channels_first.iter().any(|it| value_name(it) == name);
        if has_channels_first && inference.tensor(tensor).shape.rank().is_none_or(|rank| rank < 3) {
            return Err(ConvertError::NoImage(name.to_owned()));
        }
        if port.side == Side::Input
            && is_placeholder(graph.op(tensor.node))
            && inference.tensor(tensor).shape.rank().is_none()
        {
            return Err(ConvertError::UnknownRanks(vec![own.to_owned()]));
        }
        let is_end = port.side == Side::Output || is_placeholder(graph.op(tensor.node));
        if is_end && taken.insert((port.side, name)) {
            let remark = match &port.remark {
                Some(Remark::IsNextOf(input)) => {
                    Some(Remark::IsNextOf(value_name(input).to_owned()))
                }
                other => {
                    other.clone().filter(|it| matches!(it, Remark::IsState | Remark::IsFeature(_)))
                }
            };
            ends.push(End {
                tensor,
                port: Port { tensor: name.to_owned(), remark, ..port.clone() },
                has_channels_first,
                key: key_of(own).cloned(),
            });
        }
    }
    if let Some(name) = options
        .channels_first
        .iter()
        .find(|name| ends.iter().all(|it| it.port.tensor != value_name(name)))
    {
        return Err(ConvertError::NoSuchEnd {
            name: name.clone(),
            ends: ends.into_iter().map(|it| it.port.tensor).collect(),
        });
    }
    if ends.iter().any(|it| it.port.side == Side::Output) {
        Ok(ends)
    } else {
        Err(ConvertError::NoOutputs)
    }
}

/// The ends that have their values.
#[derive(Default)]
pub(crate) struct Named<'n> {
    pub ends: Vec<(End, Val<'n>)>,
    by_name: HashMap<String, Val<'n>>,
    values: HashSet<Id>,
}

impl<'n> Named<'n> {
    pub fn add(&mut self, end: End, val: Val<'n>) {
        self.by_name.entry(end.port.tensor.clone()).or_insert(val);
        self.values.insert(val.id);
        self.ends.push((end, val));
    }
}

impl End {
    /// The input of the ONNX model, and the tensor that TensorFlow's nodes see.
    pub fn input<'n>(
        &self,
        net: &'n Net<'n>,
        dtype: DataType,
        mut dims: Option<Vec<i64>>,
    ) -> (Val<'n>, Val<'n>) {
        if let Some(dims) = dims.as_mut().filter(|_| self.has_channels_first) {
            dims[1..].rotate_right(1);
        }
        let input = net.input(dtype, dims);
        (input, if self.has_channels_first { input.channels_last() } else { input })
    }

    /// A value that can take this output's name.
    pub fn output<'n>(&mut self, val: Val<'n>, named: &Named<'n>) -> Result<Val<'n>> {
        // An input that is handed on is the one case in which two ends can have one name.
        if let Some(key) = self.key.as_ref().filter(|&key| named.by_name.get(key) == Some(&val)) {
            self.port.tensor.clone_from(key);
        }
        if let Some(&input) = named.by_name.get(&self.port.tensor) {
            return Ok(input);
        }
        require(types::in_onnx(val.dtype()).is_some(), Reason::Type(val.dtype()))?;
        require(val.rank().is_some(), Reason::UnknownShape)?;
        let val = if self.has_channels_first { val.channels_first() } else { val };
        Ok(if val.constant().is_some() || named.values.contains(&val.id) {
            val.copy()
        } else {
            val
        })
    }

    pub fn described(self, val: Val) -> Port {
        Port {
            dtype: val.dtype(),
            shape: val.dims().unwrap_or_default().into_iter().map(Dim::new).collect(),
            ..self.port
        }
    }
}
