//! What flows along an edge, and the memory that it takes.

use std::cell::Cell;
use std::rc::Rc;

use graphdef_proto::{DataType, Dim, Shape};
use graphdef_tensor::{Array, Dims};

use crate::error::{KernelError, Result};

/// A handle is an index into the session's [`super::State`].
#[derive(Clone)]
pub(crate) enum Value<'a> {
    Tensor(Rc<(Array<'a>, Charge)>),
    /// A ref variable. It is read when an op that takes no ref runs.
    Ref(usize),
    /// A tensor in the memory of a ref variable, as it was when it was taken. It is read like a ref.
    Shared(usize, Rc<(Array<'a>, Charge)>),
    Variable(usize),
    Table(usize),
    TensorArray(usize),
    Stack(usize),
    List(Rc<List<'a>>),
    /// With its [`Value::depth`].
    Optional(Option<Rc<[Value<'a>]>>, usize),
}

#[derive(Clone)]
pub(crate) struct List<'a> {
    /// One that was never written reads as zeros.
    pub items: Vec<Option<Value<'a>>>,
    pub dtype: DataType,
    pub shape: Shape,
    /// The most items that can be pushed; -1 if there is no limit.
    pub most: i64,
    pub depth: usize,
    pub charge: Charge,
}

/// Bytes that count against the session's limit until this is dropped.
pub(crate) struct Charge {
    meter: Rc<Cell<usize>>,
    bytes: usize,
}

impl Charge {
    pub fn new(meter: &Rc<Cell<usize>>, bytes: usize) -> Charge {
        meter.set(meter.get() + bytes);
        Charge { meter: meter.clone(), bytes }
    }

    /// Takes over another charge.
    pub fn absorb(&mut self, mut other: Charge) {
        self.bytes += std::mem::take(&mut other.bytes);
    }
}

impl Clone for Charge {
    fn clone(&self) -> Charge {
        Charge::new(&self.meter, self.bytes)
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        self.meter.set(self.meter.get() - self.bytes);
    }
}

impl<'a> Value<'a> {
    pub fn array(&self) -> Result<&Array<'a>> {
        match self {
            Value::Tensor(held) => Ok(&held.0),
            _ => Err(KernelError::Type(self.dtype())),
        }
    }

    /// The ref variable in whose memory this value lies.
    pub fn memory(&self) -> Option<usize> {
        if let Value::Ref(index) | Value::Shared(index, _) = *self { Some(index) } else { None }
    }

    /// This value, as one that lies in that [`Value::memory`].
    pub fn lying_in(self, memory: Option<usize>) -> Value<'a> {
        match (self, memory) {
            (Value::Tensor(held), Some(index)) => Value::Shared(index, held),
            (value, _) => value,
        }
    }

    pub fn dtype(&self) -> DataType {
        match self {
            Value::Tensor(held) => held.0.dtype(),
            Value::List(_) | Value::Optional(..) => DataType::VARIANT,
            _ => DataType::RESOURCE,
        }
    }

    pub fn dims(&self) -> &[usize] {
        match self {
            Value::Tensor(held) => held.0.dims(),
            Value::TensorArray(_) => &[2],
            _ => &[],
        }
    }

    /// The depth of a list or optional that holds this value. It is bounded, since dropping and
    /// adding them recurses.
    pub fn depth(&self) -> Result<usize> {
        const DEEPEST: usize = 64;
        let own = match self {
            Value::List(list) => list.depth,
            Value::Optional(_, depth) => *depth,
            _ => 0,
        };
        (own < DEEPEST).then_some(own + 1).ok_or(KernelError::Unsupported("lists nest too deeply"))
    }
}

/// What two partly known shapes of one tensor say together.
pub(super) fn merged(left: &Shape, right: &Shape) -> Result<Shape> {
    left.combined(right).ok_or(KernelError::Invalid("an element does not have the stated shape"))
}

/// The dimensions of an element that was never written.
pub(super) fn known_dims(shape: &Shape) -> Result<Dims> {
    let sizes = |dims: &[Dim]| dims.iter().map(|dim| Some(dim.size()? as usize)).collect();
    shape.dims().and_then(sizes).ok_or(KernelError::Invalid("the shape of an element is unknown"))
}

/// An optional that holds these values.
pub(super) fn optional(values: Vec<Value>) -> Result<Value> {
    let depth =
        values.iter().try_fold(0, |depth, value| value.depth().map(|own| own.max(depth)))?;
    Ok(Value::Optional(Some(values.into()), depth))
}
