"""Where the shape rules differ from TensorFlow's: in which ops, in how many cases, and why.

known_cases.txt names the cases. `REGEN=1 make conformance STEPS=shape_rules` writes it anew, and
the counts here must then be changed to match.
"""

from conformance.inference.excuses import Excuse

# Families with few rules or none, and how many ops each has. Their shapes must be true, but may be
# unknown.
NO_RULE = [
    Excuse(
        "_.* .*TPU.* .*Tpu.* .*Xla.* .*Risc.* .*DTensor.* .*SparseCore.* .*Minibatch.* .*Dedup.* "
        ".*CooTensor.* Prelinearize.* Outfeed.* .*AllToAll.* KthOrderStatistic MakeUnique "
        "TopK(With)?Unique CustomAggregator UniformQuantizedConvolution.*",
        421,
        "made by the runtime or a compiler, for an accelerator or for collective training",
    ),
    Excuse(
        ".*BoostedTrees.* SdcaOptimizer.* .*CSR.* SparseMatrix.*",
        47,
        "Estimators' internals, and sparse matrices, which have no public API",
    ),
    Excuse(
        "DevicePlacementOp DtypeWithDefaultOp GraphDefVersion RequiresOlderGraphVersion "
        "KernelLabel.* IsResourceHandleRefCounting IsTensorFloat32Enabled SleepIdentityOp "
        "MakeWeakResourceHandle ResourceInitializedOp StubResourceHandleOp",
        12,
        "TensorFlow's own test ops",
    ),
]

# TensorFlow imports these, and sharp mode finds that they cannot run.
CANNOT_RUN = [
    Excuse("Resource(Sparse)?Apply.*", 1962, "the gradient does not fit the variable"),
    Excuse("TensorList(PopBack|Gather)", 77, "the element shape or the indices have a wrong rank"),
    Excuse("NthElement SparseBincount Reshape", 28, "a size is no scalar, or is negative"),
]

# Sharp mode gives the shape that the op has when it runs.
CONTRADICTS = [
    Excuse("ExtractVolumePatches", 27, "with an unknown size TensorFlow says rank 4, not 5"),
    Excuse("QueueSizeV2", 8, "TensorFlow gives the size the handle's shape, whatever that is"),
]

VAGUER = [
    Excuse("TensorListGetItem", 34, "a written element need not have the shape that is expected"),
    Excuse("AudioMicrofrontend", 23, "TensorFlow takes an unknown length for no frames"),
    Excuse("Matrix(Set)?DiagV[23]", 19, "TensorFlow takes an unknown k or size for the default"),
    Excuse("I?RFFTND", 92, "TensorFlow ignores fft_length"),
    Excuse("ResourceGatherNd", 10, "TensorFlow takes a handle without data for the variable"),
    Excuse(
        "GatherV2 RFFT RFFT3D ParseSequenceExample RandomIndexShuffle",
        69,
        "TensorFlow answers for some invalid arguments",
    ),
    Excuse("ApproxTopK", 8, "the size without aggregate_to_topk is not worked out"),
    Excuse("DynamicPartition", 3, "only vectors are folded"),
    Excuse("Equal", 5, "the scalar for shapes that do not broadcast is not folded"),
]

STRICTER = [
    Excuse("SobolSample", 3, "TensorFlow leaves a negative size to the kernel"),
]

LAXER = [
    Excuse(
        "Fused(ResizeAnd)?PadConv2D ResourceApplyProximalAdagrad Matrix(Set)?DiagV[23]",
        213,
        "TensorFlow refuses valid inputs",
    ),
    Excuse("SplitV", 6, "TensorFlow takes an unknown axis for the last"),
    Excuse(
        "ApproxTopK ComputeAccidentalHits EncodeProto LoadAndRemapMatrix ParseSequenceExample "
        "RaggedCross RaggedTensorFromVariant RandomIndexShuffle "
        "StatelessParameterizedTruncatedNormal",
        114,
        "side inputs are unchecked",
    ),
    Excuse(
        "QuantizeAndDequantizeV2 QuantizedConv2DAndRequantize QuantizedReshape "
        "UniformQuantizedDot(Hybrid)?",
        64,
        "ranges, scales and sizes are unchecked",
    ),
    Excuse(
        "(Experimental)?(CSV|MapAndBatch|Sleep)Dataset(V2)? ParallelBatchDataset ReduceDataset",
        75,
        "some settings are unchecked",
    ),
]

# Tensors of the corpus, by graph, whose shape in TensorFlow does not hold when the graph runs.
NOT_GUARANTEED = {
    # A variable that is declared as [0], and then assigned the first term of the sum.
    "Ascend__tensorflow/st__optimizers__om_test_accumulate.pbtxt": ["AccumulateNV2/Internal/_0:0"],
}
