//! Loops within the formula of one op.

use graphdef_proto::DataType as T;

use super::{Net, Val};
use crate::error::Result;

/// The state after an iteration, and the values of which each iteration has one.
type Round<'n, const N: usize> = ([Val<'n>; N], Vec<Val<'n>>);

impl<'n> Net<'n> {
    /// Runs `step` on each number below `count`. The state keeps its sizes. Returns the last state,
    /// and a stack for each of the other values.
    pub fn counted_loop<const N: usize>(
        &'n self,
        count: Val<'n>,
        first: [Val<'n>; N],
        step: impl FnOnce(Val<'n>, [Val<'n>; N]) -> Result<Round<'n, N>>,
    ) -> Result<Round<'n, N>> {
        let [index, goes_on] = [T::INT64, T::BOOL].map(|dtype| self.input(dtype, Some(Vec::new())));
        let current = first.map(|it| self.input(it.dtype(), it.dims()));
        let (nodes, round) = self.apart(Vec::new(), || step(index, current));
        let (next, stacked) = round?;
        let inputs = [&[index, goes_on], &current[..]].concat();
        let outputs = [&[goes_on], &next[..], &stacked].concat();
        let body = vec![("body", self.subgraph(&inputs, nodes, &outputs))];
        let given = [&[count, self.int(1).cast(T::BOOL)], &first[..]].concat();
        let given = Vec::from_iter(given.into_iter().map(Some));
        let types = Vec::from_iter(outputs[1..].iter().map(|it| it.dtype()));
        let mut results = self.node("Loop", &given, body, &types);
        let stacks = results.split_off(N);
        Ok((std::array::from_fn(|at| results[at].with_dims(first[at].dims())), stacks))
    }
}
