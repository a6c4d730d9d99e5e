"""Where the shape rules differ from TensorFlow's, as patterns of op names with the reason."""

import re

# Families with few rules or none. Their shapes must be true, but may be unknown.
NO_RULE = re.compile(
    "|".join(
        [
            # Made by the runtime or a compiler, for an accelerator or for collective training.
            "^_|TPU|Tpu|Xla|Risc|DTensor|SparseCore|Minibatch|Dedup|CooTensor|Prelinearize|Outfeed",
            "AllToAll|KthOrderStatistic|MakeUnique|TopK(With)?Unique|CustomAggregator",
            "UniformQuantizedConvolution",
            # Estimators' internals, and sparse matrices, which have no public API.
            "BoostedTrees|SdcaOptimizer|CSR|^SparseMatrix",
            # TensorFlow's own test ops.
            "DevicePlacementOp|DtypeWithDefaultOp|GraphDefVersion|RequiresOlderGraphVersion",
            "KernelLabel|IsResourceHandleRefCounting|IsTensorFloat32Enabled|SleepIdentityOp",
            "MakeWeakResourceHandle|ResourceInitializedOp|StubResourceHandleOp",
        ]
    )
)

CONTRADICTS = {
    "ExtractVolumePatches": "with an unknown size TensorFlow says rank 4, and the op gives rank 5",
    "QueueSizeV2": "TensorFlow gives the size the handle's shape, whatever that is",
}

VAGUER = {
    "AudioMicrofrontend": "TensorFlow takes an unknown length for no frames",
    "Matrix(Set)?DiagV[23]": "TensorFlow takes an unknown k or size for the default",
    "I?RFFTND": "TensorFlow ignores fft_length",
    "ResourceGatherNd": "without handle data, TensorFlow takes the handle for the variable",
    "GatherV2|OneHot|RFFT([23]D)?|BroadcastArgs": "TensorFlow answers for some invalid arguments",
    "ParseSequenceExample|RandomIndexShuffle": "TensorFlow answers for some invalid arguments",
    "ApproxTopK": "the size without aggregate_to_topk is not worked out",
    "DynamicPartition": "only vectors are folded",
    "Equal": "the scalar for shapes that do not broadcast is not folded",
}

STRICTER = {
    "SobolSample": "a negative size is a conflict, and TensorFlow leaves it to the kernel",
}

LAXER = {
    "Fused(ResizeAnd)?PadConv2D|ResourceApplyProximalAdagrad": "TensorFlow refuses valid inputs",
    "Matrix(Set)?DiagV[23]": "TensorFlow refuses valid inputs",
    "ResourceGatherNd": "without handle data, TensorFlow takes the handle for the variable",
    "SplitV": "TensorFlow takes an unknown axis for the last",
    "ApproxTopK|BroadcastTo|ComputeAccidentalHits|EncodeProto|ExtractVolumePatches": "unchecked",
    "LoadAndRemapMatrix|ParseSequenceExample|Ragged(Cross|TensorFromVariant)": "unchecked",
    "RandomIndexShuffle|StatelessParameterizedTruncatedNormal": "unchecked",
    "QuantizeAndDequantizeV.*|Quantized(Conv2D.+|Reshape)|UniformQuantizedDot.*": "unchecked",
    "(Experimental)?(CSV|MapAndBatch|ParallelBatch|Reduce|Sleep)Dataset(V2)?": "unchecked",
}
