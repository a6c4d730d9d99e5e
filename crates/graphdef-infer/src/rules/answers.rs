//! Holds every rule to the sample of TensorFlow's answers that `scripts/write_answers.py` makes.

use std::collections::BTreeSet;
use std::io::Read;

use graphdef_graph::{Graph, Signature};
use graphdef_proto::MetaGraphView;

use crate::{Mode, Options, infer};

/// TensorFlow 2.22 lacks these ops, keeps them to itself, or gave no answer for a random case.
const UNANSWERED: &str = "
    AdjustHsvInYiq BigtableLookupDataset BigtablePrefixKeyDataset BigtableRangeKeyDataset
    BigtableSampleKeyPairsDataset BigtableSampleKeysDataset BigtableScanDataset
    BoostedTreesEnsembleResourceHandleOp BoostedTreesPredict
    BoostedTreesQuantileStreamResourceHandleOp BoostedTreesSerializeEnsemble CollectiveAllToAllV2
    CollectiveAllToAllV3 CompareAndBitpack DatasetToBigtable GatherTree IgniteDataset
    ImageProjectiveTransform IsBoostedTreesEnsembleInitialized
    IsBoostedTreesQuantileStreamResourceInitialized KafkaDataset KinesisDataset OutfeedDequeue
    OutfeedDequeueTuple OutfeedDequeueTupleV2 OutfeedDequeueV2 Resampler SequenceFileDataset
    TPUCompilationResult TPUReplicatedInput TPUReplicatedOutput XlaEinsum XlaSharding
    ZeroInitializer _EagerConst _FusedBatchNormEx _FusedConv2D _FusedConv3D
    _FusedDepthwiseConv2dNative _FusedMatMul _HostCast _ParallelConcatStart _ParallelConcatUpdate
    _SwitchN _TensorToHashBucketFast _UnaryOpsComposition _While _XlaMerge";

#[test]
fn every_rule_gives_the_answers_of_tensorflow() {
    let mut sample = Vec::new();
    flate2::read::GzDecoder::new(&include_bytes!("answers.pb.gz")[..])
        .read_to_end(&mut sample)
        .unwrap();
    let (mut compared, mut failures) =
        (BTreeSet::from_iter(UNANSWERED.split_whitespace()), Vec::new());
    for case in MetaGraphView::all_in(&sample) {
        let (name, graph) = (case.tags().next().unwrap(), Graph::new(case.graph().unwrap()));
        let answers = Signature::all_in(&graph, case).pop();
        compared.extend(graph.ids().map(|id| graph.op(id)));
        for mode in [Mode::Import, Mode::Sharp] {
            let inference = infer(&graph, &Options { mode, ..Options::default() });
            let conflict = inference.conflicts().next();
            if conflict.is_some() == answers.is_some()
                && (mode == Mode::Import || answers.is_some())
            {
                failures.push(format!("{name}: the conflict is {conflict:?}"));
            }
            for output in answers.iter().flat_map(|answers| &answers.outputs) {
                let (facts, wanted) = (inference.tensor(output.tensor.unwrap()), &output.shape);
                if facts.dtype.base() != output.dtype.base() || !facts.shape.implies(wanted) {
                    failures.push(format!(
                        "{} is {} {}, not {} {wanted}",
                        output.name, facts.dtype, facts.shape, output.dtype
                    ));
                }
            }
        }
    }
    let has_rule = |op: &&str| super::find(op).is_some();
    let ops = graphdef_ops::all().map(|op| op.name()).filter(has_rule);
    failures.extend(ops.filter(|op| !compared.contains(op)).map(|op| format!("{op} has no case")));
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
