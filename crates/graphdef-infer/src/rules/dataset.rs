//! Datasets, iterators and optionals.

use graphdef_proto::ArgView;

use super::prelude::*;
use crate::Handle;

pub(super) fn rule(op: &str) -> Option<Rule> {
    Some(match op.strip_prefix("Experimental").unwrap_or(op) {
        "IteratorGetNext"
        | "IteratorGetNextSync"
        | "OptionalGetValue"
        | "DatasetToSingleElement"
        | "UncompressElement" => |c| {
            c.dims::<0>(0)?;
            elements(c)
        },
        "ReduceDataset" => elements,
        "MultiDeviceIteratorGetNextFromShard" | "GetElementAtIndex" => |c| {
            c.dims::<0>(0)?;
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
        | "WindowOp"
        | "ComputeBatchSize" => scalar,
        "OptionalFromValue" => |c| {
            c.set_handle(
                0,
                Handle::new(c.inputs.iter().map(|input| (input.dtype, input.shape.clone()))),
            );
            scalar(c)
        },
        "SerializeIterator" => |c| c.signature("-> [?]"),
        // Import checks none of the settings of these.
        "AutoShardDataset"
        | "DatasetToTFRecord"
        | "LMDBDataset"
        | "RebatchDatasetV2"
        | "SetStatsAggregatorDataset" => scalar,
        "FixedLengthRecordDatasetV2" => |c| {
            c.shape(0).at_most(1)?;
            c.signature("_ [] [] [] [] -> []")
        },
        other if other.contains("Dataset") => dataset,
        _ => return None,
    })
}

fn elements(c: &mut Context) -> Result {
    declared_each(c, "output_shapes")
}

/// A dataset is a scalar. Its settings are told apart by their names.
fn dataset(c: &mut Context) -> Result {
    let is_single =
        |argument: &ArgView| argument.number_attr().or(argument.type_list_attr()).is_none();
    // Lists lie in the middle, so the arguments around them are found by counting from each end.
    let arguments: Vec<ArgView> = c.op.inputs().collect();
    let leading = arguments.iter().take_while(|argument| is_single(argument)).zip(0..);
    let trailing = arguments
        .iter()
        .rev()
        .take_while(|argument| is_single(argument))
        .zip((0..c.inputs.len()).rev());
    for (argument, input) in leading.chain(trailing) {
        match argument.name() {
            "filenames" | "patterns" | "byte_offsets" => c.shape(input).at_most(1).map(drop)?,
            "transformations" | "row_shape" | "select_cols" | "exclude_cols" => {
                c.dims::<1>(input).map(drop)?
            }
            "batch_size" | "buffer_size" | "compression_type" | "count" | "drop_remainder"
            | "seed" | "seed2" | "start" | "stop" | "step" | "size" | "shift" | "stride"
            | "num_shards" | "index" | "filename" | "cache" | "header_bytes" | "record_bytes"
            | "footer_bytes" | "tag" | "snapshot_path" | "chunk_file" | "shard_dir"
            | "start_index" | "path" | "cardinality" | "seed_generator" | "sleep_microseconds"
            | "window_size" | "window_shift" | "window_stride" | "rate" | "header"
            | "field_delim" | "use_quote_delim" | "na_value" | "query" | "driver_name"
            | "data_source_name" => c.scalars(input..input + 1)?,
            _ => {}
        }
    }
    scalar(c)
}
