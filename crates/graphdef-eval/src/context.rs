//! What a kernel sees: a node's attrs, its inputs and the limits.

use graphdef_proto::{Attr, DataType, NodeView, OpView, Shape};
use graphdef_tensor::{Array, Dims, Text, byte_size};

use crate::error::{KernelError, Result, require};

/// Bounds on the work that a graph can ask for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// Bytes of one node's results; in a session, of all the tensors that it holds.
    pub bytes: usize,
    /// Iterations of all the loops of one run, and its calls, together.
    pub iterations: u64,
    /// Calls within calls.
    pub call_depth: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Limits { bytes: u32::MAX as usize, iterations: 1_000_000, call_depth: 1000 }
    }
}

impl Limits {
    /// The default limits, with another for memory.
    pub fn of_bytes(bytes: usize) -> Self {
        Limits { bytes, ..Limits::default() }
    }
}

/// The values that a call gives to the attrs of a generic function.
pub(crate) type Bindings<'a> = [(&'a str, Attr<'a>)];

/// A node's attrs, with defaults filled in and placeholders replaced.
#[derive(Clone, Copy)]
pub(crate) struct Attrs<'c, 'n> {
    pub node: NodeView<'n>,
    pub definition: OpView<'n>,
    pub bindings: &'c Bindings<'n>,
}

impl<'n> Attrs<'_, 'n> {
    pub fn resolve(&self, value: Attr<'n>) -> Option<Attr<'n>> {
        let Attr::Placeholder(name) = value else { return Some(value) };
        self.bindings.iter().find(|(bound, _)| *bound == name).map(|&(_, value)| value)
    }

    pub fn get<T>(&self, name: &'static str, typed: fn(Attr<'n>) -> Option<T>) -> Result<T> {
        let value = graphdef_ops::attr_or_default(self.definition, self.node, name);
        value.and_then(|value| typed(self.resolve(value)?)).ok_or(KernelError::Attr(name))
    }

    pub fn int(&self, name: &'static str) -> Result<i64> {
        self.get(name, Attr::int)
    }

    pub fn float(&self, name: &'static str) -> Result<f64> {
        self.get(name, Attr::float).map(f64::from)
    }

    pub fn list<T>(&self, name: &'static str, typed: fn(Attr<'n>) -> Option<T>) -> Result<Vec<T>> {
        let items = self.get(name, Attr::list)?.items();
        items.map(|item| typed(item).ok_or(KernelError::Attr(name))).collect()
    }

    pub fn ints(&self, name: &'static str) -> Result<Vec<i64>> {
        self.list(name, Attr::int)
    }

    pub fn strings(&self, name: &'static str) -> Result<Vec<&'n [u8]>> {
        self.list(name, Attr::bytes)
    }

    pub fn flag(&self, name: &'static str) -> Result<bool> {
        self.get(name, Attr::bool)
    }

    pub fn dtype(&self, name: &'static str) -> Result<DataType> {
        self.get(name, Attr::data_type)
    }

    /// An op without the attr has its channels last.
    pub fn data_format(&self) -> Result<&'n str> {
        self.definition
            .attr("data_format")
            .map_or(Ok("NHWC"), |_| self.get("data_format", Attr::str))
    }

    pub fn shape(&self, name: &'static str) -> Result<Shape> {
        Ok(self.get(name, Attr::shape)?.to_shape())
    }
}

pub(crate) struct Context<'c, 'a> {
    pub attrs: Attrs<'c, 'c>,
    /// Safe for types and dimensions. Take elements through [`Context::input`].
    pub inputs: &'c [Array<'a>],
    pub most_bytes: usize,
}

impl<'c, 'a> Context<'c, 'a> {
    /// An input whose elements are not needed.
    pub fn unread(&self, index: usize) -> Result<&'c Array<'a>> {
        self.inputs.get(index).ok_or(KernelError::Invalid("an input is missing"))
    }

    /// An input whose elements fit in memory.
    pub fn input(&self, index: usize) -> Result<&'c Array<'a>> {
        let input = self.unread(index)?;
        if input.repeated().is_some() {
            self.reserve(input.dtype(), input.dims())?;
        }
        Ok(input)
    }

    pub fn ints(&self, index: usize) -> Result<Vec<i64>> {
        let input = self.input(index)?;
        input.ints().ok_or(KernelError::Type(input.dtype()))
    }

    /// An input of one integer.
    pub fn int(&self, index: usize) -> Result<i64> {
        require(self.unread(index)?.len() == 1, "an input must be one integer")?;
        Ok(self.ints(index)?[0])
    }

    /// An input of one `float32`.
    pub fn float(&self, index: usize) -> Result<f32> {
        let input = self.unread(index)?;
        require(input.len() == 1, "an input must be one number")?;
        Ok(input.values().ok_or(KernelError::Type(input.dtype()))?[0])
    }

    pub fn strings(&self, index: usize) -> Result<&'c [Text]> {
        let input = self.input(index)?;
        input.strings().ok_or(KernelError::Type(input.dtype()))
    }

    /// An input of one string.
    pub fn string(&self, index: usize) -> Result<&'c [u8]> {
        require(self.unread(index)?.len() == 1, "an input must be one string")?;
        Ok(&self.strings(index)?[0])
    }

    pub fn int_vector(&self, index: usize) -> Result<Vec<i64>> {
        require(self.unread(index)?.rank() == 1, "an input must be a vector")?;
        self.ints(index)
    }

    /// An input that lists dimensions.
    pub fn sizes(&self, index: usize) -> Result<Dims> {
        self.int_vector(index)?.into_iter().map(size).collect()
    }

    /// The number of elements of a result, if it may be allocated.
    pub fn reserve(&self, dtype: DataType, dims: &[usize]) -> Result<usize> {
        let bytes = byte_size(dtype, dims).filter(|&bytes| bytes <= self.most_bytes);
        bytes.map(|_| dims.iter().product()).ok_or(self.too_large())
    }

    /// Allows for this many results, which take memory even when they are empty.
    pub fn reserve_outputs(&self, count: usize) -> Result<()> {
        const ALWAYS_ALLOWED: usize = 1024;
        let most = ALWAYS_ALLOWED.max(self.most_bytes / size_of::<Array>());
        if count <= most { Ok(()) } else { Err(self.too_large()) }
    }

    fn too_large(&self) -> KernelError {
        KernelError::TooLarge { most_bytes: self.most_bytes }
    }
}

pub(crate) fn size(value: i64) -> Result<usize> {
    usize::try_from(value).map_err(|_| KernelError::Invalid("a size is negative"))
}

/// A position below `length`.
pub(crate) fn index_in(index: i64, length: usize) -> Result<usize> {
    let index = usize::try_from(index).ok().filter(|&index| index < length);
    index.ok_or(KernelError::Invalid("an index is out of range"))
}

/// An axis, which counts from the end if it is negative.
pub(crate) fn axis_in(axis: i64, rank: usize) -> Result<usize> {
    index_in(if axis < 0 { axis + rank as i64 } else { axis }, rank)
        .map_err(|_| KernelError::Invalid("an axis is out of range"))
}

pub(crate) fn reshaped<'a>(array: &Array<'a>, dims: &[usize]) -> Result<Array<'a>> {
    array.reshape(dims).ok_or(KernelError::Invalid("the shape has another number of elements"))
}
