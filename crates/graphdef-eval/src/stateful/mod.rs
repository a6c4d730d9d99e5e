//! A session's state, and the kernels that reach it or take values other than tensors.

mod list;
mod plumbing;
mod random;
mod sums;
mod table;
mod tensor_array;
mod value;
mod variable;

use std::cell::Cell;
use std::rc::Rc;

use foldhash::HashMap;
use graphdef_proto::{DataType, Shape};
use graphdef_tensor::Array;

pub(crate) use value::Value;

use crate::context::{Attrs, Context};
use crate::error::{KernelError, Result, require};
use crate::{Limits, kernels};
use value::{Charge, known_dims};

type Outputs<'a> = Result<Vec<Value<'a>>>;
pub(crate) type Kernel = for<'c, 'a> fn(&mut Op<'c, 'a>) -> Outputs<'a>;

pub(crate) fn find(op: &str) -> Option<Kernel> {
    let families = [
        plumbing::kernel,
        variable::kernel,
        list::kernel,
        tensor_array::kernel,
        table::kernel,
        random::kernel,
    ];
    families.iter().find_map(|family| family(op))
}

/// What identifies a variable or a table: its kind, its container and its name.
type Key = (&'static str, Vec<u8>, Vec<u8>);

pub(crate) struct State<'a> {
    pub limits: Limits,
    meter: Rc<Cell<usize>>,
    iterations: u64,
    named: HashMap<Key, usize>,
    variables: Vec<variable::Variable<'a>>,
    tables: Vec<table::Table<'a>>,
    /// The only files that ops can read, by the names that they are asked for by.
    pub files: HashMap<Vec<u8>, Box<dyn AsRef<[u8]> + 'a>>,
    /// How far each random node has drawn, by its place in the file.
    draws: HashMap<usize, u64>,
    /// These last for one run.
    arrays: Vec<tensor_array::TensorArray<'a>>,
    stacks: Vec<plumbing::Stack<'a>>,
}

impl<'a> State<'a> {
    pub fn new(limits: Limits) -> Self {
        State {
            limits,
            meter: Rc::default(),
            iterations: 0,
            named: HashMap::default(),
            variables: Vec::new(),
            tables: Vec::new(),
            files: HashMap::default(),
            draws: HashMap::default(),
            arrays: Vec::new(),
            stacks: Vec::new(),
        }
    }

    pub fn end_run(&mut self) {
        (self.iterations, self.arrays, self.stacks) = Default::default();
    }

    /// Whether the run may go on.
    pub fn count_iteration(&mut self) -> bool {
        self.iterations += 1;
        self.iterations <= self.limits.iterations
    }

    pub fn free_bytes(&self) -> usize {
        self.limits.bytes.saturating_sub(self.meter.get())
    }

    fn charge(&self, bytes: usize) -> Result<Charge> {
        let charge = (bytes <= self.free_bytes()).then(|| Charge::new(&self.meter, bytes));
        charge.ok_or(KernelError::TooLarge { most_bytes: self.limits.bytes })
    }

    /// Allows for places in a list, an array or a stack.
    fn charge_places(&self, count: usize) -> Result<Charge> {
        self.charge(count.saturating_mul(size_of::<tensor_array::Entry>()))
    }

    /// A value that takes no memory of the session's.
    pub fn given(&self, array: Array<'a>) -> Value<'a> {
        Value::Tensor(Rc::new((array, Charge::new(&self.meter, 0))))
    }

    pub fn hold(&self, array: Array<'a>) -> Result<Value<'a>> {
        let charge = self.charge(if array.is_borrowed() { 0 } else { array.byte_size() })?;
        Ok(Value::Tensor(Rc::new((array, charge))))
    }

    fn zeros(&self, dtype: DataType, shape: &Shape) -> Result<Value<'a>> {
        self.hold(Array::zeros(dtype, &known_dims(shape)?)?)
    }

    /// Replaces a ref by the value that its variable has now.
    pub fn read(&self, value: Value<'a>) -> Result<Value<'a>> {
        match value {
            Value::Ref(index) => self.variables[index].read(),
            Value::Shared(index, taken) => {
                // Only a value of another size gets new memory.
                let now = self.variables[index].read()?.array()?.reshape(taken.0.dims());
                Ok(now.map_or(Value::Tensor(taken), |array| self.given(array)))
            }
            value => Ok(value),
        }
    }

    /// Replaces a ref by a tensor that follows the writes to its variable.
    pub fn share(&self, value: Value<'a>) -> Result<Value<'a>> {
        let memory = value.memory();
        Ok(self.read(value)?.lying_in(memory))
    }

    pub fn read_all(&self, values: Vec<Value<'a>>) -> Outputs<'a> {
        values.into_iter().map(|value| self.read(value)).collect()
    }

    pub fn run_pure(
        &self,
        kernel: kernels::Kernel,
        attrs: Attrs<'_, 'a>,
        inputs: Vec<Value<'a>>,
    ) -> Outputs<'a> {
        let inputs = self.read_all(inputs)?;
        let arrays =
            inputs.iter().map(|value| value.array().cloned()).collect::<Result<Vec<_>>>()?;
        let outputs = kernel(&Context { attrs, inputs: &arrays, most_bytes: self.free_bytes() })?;
        drop((inputs, arrays));
        outputs.into_iter().map(|array| self.hold(array)).collect()
    }

    pub fn run_stateful(
        &mut self,
        kernel: Kernel,
        attrs: Attrs<'_, 'a>,
        mut inputs: Vec<Value<'a>>,
    ) -> Outputs<'a> {
        let takes_ref = attrs.definition.inputs().next().is_some_and(|input| input.is_ref());
        for input in inputs.iter_mut().skip(takes_ref.into()) {
            *input = self.read(input.clone())?;
        }
        kernel(&mut Op { state: self, attrs, inputs })
    }
}

/// What a kernel of this module sees.
pub(crate) struct Op<'c, 'a> {
    state: &'c mut State<'a>,
    attrs: Attrs<'c, 'a>,
    inputs: Vec<Value<'a>>,
}

impl<'a> Op<'_, 'a> {
    fn input(&self, index: usize) -> Result<&Value<'a>> {
        self.inputs.get(index).ok_or(KernelError::Invalid("an input is missing"))
    }

    fn array(&self, index: usize) -> Result<&Array<'a>> {
        self.input(index)?.array()
    }

    fn ints(&self, index: usize) -> Result<Vec<i64>> {
        self.context(std::slice::from_ref(self.array(index)?)).ints(0)
    }

    fn int(&self, index: usize) -> Result<i64> {
        require(self.array(index)?.len() == 1, "an input must be one integer")?;
        Ok(self.ints(index)?[0])
    }

    /// For the helpers of pure kernels.
    fn context<'c>(&'c self, inputs: &'c [Array<'a>]) -> Context<'c, 'a> {
        Context { attrs: self.attrs, inputs, most_bytes: self.state.free_bytes() }
    }

    fn one(&self, array: Array<'a>) -> Outputs<'a> {
        Ok(vec![self.state.hold(array)?])
    }

    /// The rows of an input.
    fn unstack(&self, index: usize) -> Outputs<'a> {
        let rows = kernels::join::unstack(&self.context(&[]), self.array(index)?, 0)?;
        rows.into_iter().map(|row| self.state.hold(row)).collect()
    }

    /// An input cut along its first axis, into pieces as long as another input says.
    fn split(&self, index: usize, lengths: usize) -> Outputs<'a> {
        let inputs = [self.array(index)?.clone(), self.array(lengths)?.clone()];
        let context = self.context(&inputs);
        let (whole, lengths) = (context.input(0)?, context.sizes(1)?);
        let total = lengths.iter().try_fold(0usize, |total, &length| total.checked_add(length));
        require(whole.rank() > 0 && total == Some(whole.dims()[0]), "the lengths do not add up")?;
        let pieces = kernels::join::split(&context, whole, 0, lengths.into_iter())?;
        pieces.into_iter().map(|piece| self.state.hold(piece)).collect()
    }

    /// The pieces joined along their first axis, and the length of each.
    fn concat(&self, pieces: &[Option<Value<'a>>]) -> Outputs<'a> {
        const ABSENT: KernelError =
            KernelError::Unsupported("there is no element, or one was never written");
        let pieces = pieces.iter().map(|piece| piece.as_ref().ok_or(ABSENT)?.array().cloned());
        let pieces = pieces.collect::<Result<Vec<_>>>()?;
        require(pieces.first().ok_or(ABSENT)?.rank() > 0, "scalars cannot be joined")?;
        let whole = self.state.hold(kernels::join::concat(&self.context(&[]), &pieces, 0)?)?;
        let lengths = pieces.iter().map(|piece| piece.dims()[0] as i64).collect();
        Ok(vec![whole, self.state.hold(Array::vector(lengths))?])
    }

    /// `shape` is that of a row, and is needed only if there is none.
    fn stack(&self, rows: &[Value<'a>], dtype: DataType, shape: &Shape) -> Outputs<'a> {
        if rows.is_empty() {
            return self.one(Array::zeros(dtype, &[&[0], &*known_dims(shape)?].concat())?);
        }
        let rows = rows.iter().map(|row| row.array().cloned()).collect::<Result<Vec<_>>>()?;
        self.one(kernels::join::stack(&self.context(&[]), &rows, 0)?)
    }
}

fn wrong_handle<T>() -> Result<T> {
    Err(KernelError::Invalid("its input is a handle of another kind"))
}
