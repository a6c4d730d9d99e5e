//! The types of a node's inputs and outputs, and the faults of its attrs.

use graphdef_ops::Argument;
use graphdef_proto::{DataType, NodeView, OpView};
use smallvec::SmallVec;

use crate::Code;

pub(super) type Faults = Vec<(Code, String)>;

/// A list of types, as runs of one type with the position where each ends. An attr can claim any
/// length. [`DataType::INVALID`] stands for a type that is not known.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Types(pub SmallVec<[(u32, DataType); 4]>);

impl Types {
    #[inline]
    pub fn len(&self) -> usize {
        self.0.last().map_or(0, |&(end, _)| end as usize)
    }

    #[inline]
    pub fn get(&self, position: usize) -> Option<DataType> {
        let run = self.0.partition_point(|&(end, _)| end as usize <= position);
        self.0.get(run).map(|&(_, dtype)| dtype)
    }

    pub fn push(&mut self, count: usize, dtype: DataType) -> Option<()> {
        let end = i32::try_from(self.len().checked_add(count)?).ok()?;
        self.0.push((end as u32, dtype));
        Some(())
    }

    pub fn of_arguments(
        arguments: &[(Argument, bool)],
        op: OpView,
        node: NodeView,
    ) -> Option<Types> {
        let mut types = Types::default();
        for (argument, is_mixed) in arguments {
            let listed = argument.types(op, node)?;
            if *is_mixed {
                listed.iter().try_for_each(|dtype| types.push(1, dtype))?;
            } else if let Some(dtype) = listed.iter().next() {
                types.push(listed.count(), dtype)?;
            }
        }
        Some(types)
    }
}

/// `None` stands for a list whose length is not known.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Typing {
    pub inputs: Option<Types>,
    pub outputs: Option<Types>,
    pub faults: Faults,
    pub has_bad_device: bool,
}

/// Whether a tensor of one type may stand where the other is wanted, or either is not known.
#[inline]
pub(super) fn fits(actual: DataType, wanted: DataType) -> bool {
    actual == wanted || actual.base() == wanted || [actual, wanted].contains(&DataType::INVALID)
}
