//! Datasets, iterators and optionals.

use super::prelude::*;

pub(super) fn rule(op: &str) -> Option<Rule> {
    Some(match op.strip_prefix("Experimental").unwrap_or(op) {
        "IteratorGetNext"
        | "IteratorGetNextSync"
        | "OptionalGetValue"
        | "DatasetToSingleElement" => |c| {
            c.dims::<0>(0)?;
            elements(c)
        },
        "ReduceDataset" | "GetElementAtIndex" | "UncompressElement" => elements,
        "MultiDeviceIteratorGetNextFromShard" => |c| {
            c.scalars(0..3)?;
            elements(c)
        },
        "Iterator"
        | "IteratorV2"
        | "OneShotIterator"
        | "AnonymousIterator"
        | "AnonymousIteratorV2"
        | "AnonymousIteratorV3"
        | "IteratorToStringHandle"
        | "IteratorFromStringHandle"
        | "IteratorFromStringHandleV2"
        | "IteratorGetDevice"
        | "IteratorGetModelProto"
        | "IteratorGetNextAsOptional"
        | "MultiDeviceIterator"
        | "MultiDeviceIteratorInit"
        | "MultiDeviceIteratorToStringHandle"
        | "MultiDeviceIteratorFromStringHandle"
        | "AnonymousMultiDeviceIterator"
        | "AnonymousMultiDeviceIteratorV3"
        | "OptionalFromValue"
        | "OptionalNone"
        | "OptionalHasValue"
        | "CompressElement"
        | "AnonymousMemoryCache"
        | "DummyMemoryCache"
        | "AnonymousSeedGenerator"
        | "AnonymousRandomSeedGenerator"
        | "DummySeedGenerator"
        | "DummyIterationCounter"
        | "StatsAggregatorHandle"
        | "StatsAggregatorHandleV2"
        | "StatsAggregatorSummary"
        | "ThreadPoolHandle"
        | "GetOptions"
        | "WindowOp" => scalar,
        "SerializeIterator" => |c| c.signature("-> [?]"),
        other if other.contains("Dataset") => scalar,
        _ => return None,
    })
}

fn elements(c: &mut Context) -> Result {
    declared_each(c, "output_shapes")
}
