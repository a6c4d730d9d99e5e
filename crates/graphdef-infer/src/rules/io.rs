//! Files, checkpoints, readers, summaries and handles to other state.

use super::prelude::*;

pub(super) fn rule(op: &str) -> Option<Rule> {
    Some(match op {
        "ReadFile" | "WriteFile" | "ShardedFilename" | "ShardedFilespec" | "PrintV2" => all_scalars,
        "MatchingFiles" => |c| {
            c.shape(0).at_most(1)?;
            c.signature("-> [?]")
        },
        "SaveV2" | "SaveSlices" => |c| {
            let tensors = count(c.inputs.len().saturating_sub(3));
            c.matches("[] [n] [n]")?.dim('n').merge(tensors).map(drop)
        },
        "Save" => |c| {
            c.matches("[] [n]")?.dim('n').merge(count(c.inputs.len().saturating_sub(2))).map(drop)
        },
        "RestoreV2" => restore,
        "Restore" => |c| c.signature("[] [] -> _"),
        "RestoreSlice" => |c| {
            c.scalars(0..3)?;
            restore_slices(c)
        },
        "MergeV2Checkpoints" => |c| c.signature("[?] []"),
        "GenerateVocabRemapping" => |c| c.signature("[] [] -> [$num_new_vocab] []"),
        "LoadAndRemapMatrix" => |c| c.signature("-> [$num_rows,$num_cols]"),
        "WholeFileReader"
        | "TextLineReader"
        | "FixedLengthRecordReader"
        | "TFRecordReader"
        | "IdentityReader"
        | "LMDBReader" => |c| c.signature("-> [2]"),
        "WholeFileReaderV2"
        | "TextLineReaderV2"
        | "FixedLengthRecordReaderV2"
        | "TFRecordReaderV2"
        | "IdentityReaderV2" => scalar,
        "ReaderRead"
        | "ReaderNumRecordsProduced"
        | "ReaderNumWorkUnitsCompleted"
        | "ReaderSerializeState"
        | "ReaderReset" => |c| c.signature("[2] [2] -> []"),
        "ReaderReadV2"
        | "ReaderNumRecordsProducedV2"
        | "ReaderNumWorkUnitsCompletedV2"
        | "ReaderSerializeStateV2"
        | "ReaderResetV2"
        | "ReaderRestoreStateV2" => all_scalars,
        "ReaderRestoreState" => |c| c.signature("[2] []"),
        "ReaderReadUpTo" => |c| c.signature("[?] [?] [] -> [?]"),
        "ReaderReadUpToV2" => |c| c.signature("[] [] [] -> [?]"),
        "ScalarSummary"
        | "HistogramSummary"
        | "ImageSummary"
        | "AudioSummary"
        | "AudioSummaryV2"
        | "TensorSummary"
        | "TensorSummaryV2"
        | "MergeSummary"
        | "SummaryWriter"
        | "Timestamp"
        | "GetSessionHandle"
        | "GetSessionHandleV2"
        | "BoostedTreesEnsembleResourceHandleOp"
        | "BoostedTreesQuantileStreamResourceHandleOp" => scalar,
        "GetSessionTensor" | "DeleteSessionTensor" => |c| c.signature("[] -> _"),
        "IsBoostedTreesEnsembleInitialized"
        | "IsBoostedTreesQuantileStreamResourceInitialized"
        | "BoostedTreesSerializeEnsemble" => all_scalars,
        "BoostedTreesPredict" => |c| c.signature("_ [n,*] -> [n,$logits_dimension]"),
        _ => return None,
    })
}

fn restore(c: &mut Context) -> Result {
    c.matches("[] [n] [n]")?;
    restore_slices(c)
}

fn restore_slices(c: &mut Context) -> Result {
    let Some(slices) = c.value(2).and_then(|value| value.strings()) else { return Ok(()) };
    let shapes: Vec<Shape> = slices.map(slice_shape).collect::<Result<_>>()?;
    let (given, outputs) = (shapes.len(), c.outputs.len());
    require!(given == outputs, "there are {given} slices for {outputs} outputs");
    c.output_each(shapes)
}

/// The shape of a slice such as `10 4 0,5:-`: the whole shape, then a start and a length, or a
/// dash, for each axis. An empty text is the whole tensor, of a shape that only the file knows.
fn slice_shape(text: &[u8]) -> Result<Shape> {
    let parse = || {
        let (whole, extents) = str::from_utf8(text).ok()?.rsplit_once(' ')?;
        let (whole, extents) = (whole.split(' '), extents.split(':'));
        let lengths = whole.clone().zip(extents.clone()).map(|(size, extent)| {
            let length = if extent == "-" { size } else { extent.split_once(',')?.1 };
            length.parse().ok().map(Dim::new)
        });
        lengths.collect::<Option<Shape>>().filter(|_| whole.count() == extents.count())
    };
    match parse() {
        _ if text.is_empty() => Ok(Shape::UNKNOWN),
        Some(shape) => Ok(shape),
        None => Err(conflict!("a slice is not written as in '10 4 0,5:-'")),
    }
}
