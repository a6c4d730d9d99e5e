"""Random arguments for rarer ops: matrices, fused cells, 8-bit arithmetic, features."""

from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

from conformance.runs import model_cases as m
from conformance.runs.kernel_cases import ANY, INTS, NUMBERS, Arguments, Draw, ints, strided_slice
from conformance.runs.model_cases import REAL, SINGLE, smooth, some, sparse, texts

WORDS = [tf.float32, tf.int32, tf.int64]
KERNELS = "lanczos1 lanczos3 lanczos5 gaussian box triangle keyscubic mitchellcubic".split()  # noqa: SIM905


def square(d: Draw) -> Any:
    """Far from singular."""
    size = d.randint(1, 4)
    return smooth(d, [*some(d, d.randint(0, 2), 2), size, size]) + 9 * np.eye(
        size, dtype=d.dtype.name
    )


def system(d: Draw, *flags: str) -> Arguments:
    matrix = square(d)
    return [matrix, smooth(d, [*matrix.shape[:-1], 2])], d.flags(*flags)


def set_diagonal(d: Draw) -> Arguments:
    matrix, offset = d.tensor(some(d, 3)), d.randint(-1, 1)
    return [matrix, d.tensor(matrix.diagonal(offset, 1, 2).shape), ints(offset)], {}


def slice_update(d: Draw) -> Arguments:
    inputs, masks = strided_slice(d)
    return [*inputs, d.tensor(tf.strided_slice(*inputs, **masks).shape)], masks


def window(d: Draw, *names: str) -> dict[str, Any]:
    return {"padding": d.choice(["SAME", "VALID"])} | {
        name: [1, *some(d, 2, 2), 1] for name in names
    }


def image(d: Draw) -> list[int]:
    return [d.randint(1, 2), d.randint(3, 6), d.randint(3, 6), 2]


def scaling(d: Draw) -> Arguments:
    inputs = [
        d.tensor(some(d, 4, 6)),
        ints(some(d, 2, 7)),
        np.abs(smooth(d, [2])) + 0.2,
        smooth(d, [2]),
    ]
    return inputs, {"kernel_type": d.choice(KERNELS), **d.flags("antialias")}


def boxes_by_class(d: Draw) -> Arguments:
    limits = [
        *ints(some(d, 2, 7)),
        *np.array([d.choice([0.1, 0.5]), d.choice([-0.5, 1])], np.float32),
    ]
    inputs = [smooth(d, [2, 6, d.choice([1, 3]), 4]), smooth(d, [2, 6, 3]), *limits]
    return inputs, d.flags("pad_per_class", "clip_boxes")


def lstm(d: Draw, steps: list[int], *floats: str) -> Arguments:
    batch, depth, width = some(d, 3, 3)
    state, weights = [[batch, width]] * 2, [[depth + width, 4 * width], *[[width]] * 3, [4 * width]]
    inputs = [smooth(d, shape) for shape in [[*steps, batch, depth], *state, *weights]]
    attrs = {name: d.choice([-1.0, 0.5, 3.0]) for name in ["cell_clip", *floats]}
    return [*np.int64(steps), *inputs], attrs | d.flags("use_peephole")


def levels(d: Draw, shape: list[int]) -> Any:
    return d.between(0, 255, shape).astype(np.uint8).view(tf.quint8.as_numpy_dtype)


def spans(d: Draw, count: int = 1) -> list[Any]:
    return [np.float32(d.uniform(*ends)) for _ in range(count) for ends in [(-3, 0.2), (0.5, 4)]]


def sums(d: Draw) -> list[Any]:
    most = np.float32(d.uniform(1e4, 1e5))
    return [d.between(-90000, 90000, [9]).view(tf.qint32.as_numpy_dtype), -most, most]


def quantize(d: Draw) -> Arguments:
    attrs = {"T": d.choice([tf.quint8, tf.qint8, tf.qint16]), **d.flags("narrow_range")}
    return [smooth(d, [9]), *spans(d)], attrs | {
        "mode": d.choice(["MIN_COMBINED", "MIN_FIRST", "SCALED"])
    }


def round_trip(d: Draw) -> Arguments:
    axis = d.choice([-1, 0, 1])
    attrs = {
        "axis": axis,
        "num_bits": d.randint(2, 8),
        "round_mode": d.choice(["HALF_TO_EVEN", "HALF_UP"]),
    }
    ranges = [np.full([3] * (axis >= 0), end) for end in spans(d)]
    return [smooth(d, [3, 3]), *ranges], attrs | d.flags(
        "signed_input", "range_given", "narrow_range"
    )


def sparse_product(d: Draw) -> Arguments:
    inputs, flags = sparse(d), d.flags("adjoint_a", "adjoint_b")
    shape = [inputs[2][1 - flags["adjoint_a"]], 2][:: 1 - 2 * flags["adjoint_b"]]
    return [*inputs, d.tensor(shape)], flags


def crossing(d: Draw, is_v2: bool) -> Arguments:
    indices = np.argwhere(d.tensor([3, 3], tf.bool))
    columns = [[indices], [d.tensor([len(indices)])], [np.int64([3, 3])], [texts(d, [3, 2])]]
    if is_v2:
        return [*columns, m.word(d, "_", "")], {}
    dtype = d.choice([tf.int64, tf.string])
    attrs = {"num_buckets": d.choice([0, 1000]), "hash_key": 956888297470, "out_type": dtype}
    return columns, attrs | {"hashed_output": dtype == tf.int64, "internal_type": d.dtype}


def nested_rows(d: Draw) -> list[Any]:
    splits = [np.cumsum([0, *d.sizes(3)])]
    splits += [np.cumsum([0, *d.sizes(int(splits[0][-1]))])] * d.flag()
    return [splits, d.tensor([splits[-1][-1], *some(d, d.flag())])]


def ragged_gather(d: Draw) -> Arguments:
    rows, indices = nested_rows(d), d.between(0, 2, some(d, d.randint(1, 2)))
    return [*rows, indices], {"OUTPUT_RAGGED_RANK": len(rows[0]) + indices.ndim - 1}


def n_grams(d: Draw) -> Arguments:
    splits, padding = np.cumsum([0, *d.sizes(3)]), d.randint(-1, 2)
    attrs: dict[str, Any] = {
        "separator": " ",
        "left_pad": "<",
        "right_pad": ">",
        "ngram_widths": some(d, 2, 5),
    }
    attrs |= {"pad_width": padding, "preserve_short_sequences": padding >= 0 and d.flag()}
    return [texts(d, [splits[-1]], 2), splits], attrs


def sequences(d: Draw, is_single: bool) -> Arguments:
    def one(context: bytes) -> bytes:
        example = tf.train.SequenceExample(context=tf.train.Example.FromString(context).features)
        lists = example.feature_lists.feature_list
        for _ in range(d.randint(0, 3)):
            lists["d"].feature.add().float_list.value.extend(d.tensor([2], tf.float32))
            lists["s"].feature.add().bytes_list.value.extend(texts(d, d.sizes(1)))
        return bytes(example.SerializeToString(deterministic=True))

    def keys(letters: str) -> Any:
        return np.array([letter.encode() for letter in letters], object)

    batch, default = np.array([*map(one, m.examples(d, 3))], object), [d.tensor([2], tf.float32)]
    attrs = {"context_sparse_types": [tf.int64], "context_dense_shapes": [[2]]}
    attrs |= {"feature_list_sparse_types": [tf.string], "feature_list_dense_types": [tf.float32]}
    attrs |= {"feature_list_dense_shapes": [[2]]}
    if is_single:
        return [
            batch[0],
            keys("d" * d.flag()),
            *([key] for key in keys("ifsd")),
            default,
            b"",
        ], attrs
    counts = dict.fromkeys(["Ncontext_sparse", "Nfeature_list_sparse", "Nfeature_list_dense"], 1)
    named = map(keys, ["", "i", "f", "", "s", "d", ""])
    return [d.choice([batch, batch[0]]), *named, np.array([d.flag()]), default], attrs | counts


def drawn(dtypes: list[Any], **ops: Callable[[Draw], Arguments]) -> list[Any]:
    return [(op, dtypes, draw) for op, draw in ops.items()]


FAMILIES: list[tuple[str, list[Any], Callable[[Draw], Arguments]]] = [
    ("Diag MatrixDiagPart GuaranteeConst", WORDS, lambda d: ([d.tensor()], {})),
    (
        "MatrixDiagV2 MatrixDiagV3",
        NUMBERS,
        lambda d: (
            [
                d.tensor(some(d, 2)),
                ints(d.randint(-1, 1)),
                *ints(d.choices([-1, -1, 3, 5], k=2)),
                d.tensor([]),
            ],
            {},
        ),
    ),
    (
        "MatrixDiagPartV2 MatrixDiagPartV3",
        NUMBERS,
        lambda d: ([d.tensor(some(d, 3)), ints(d.randint(-2, 2)), d.tensor([])], {}),
    ),
    ("MatrixSetDiagV2 MatrixSetDiagV3", NUMBERS, set_diagonal),
    ("MatrixDeterminant Cholesky", REAL, lambda d: ([square(d)], {})),
    ("RGBToHSV HSVToRGB", REAL, lambda d: ([np.abs(smooth(d, [*d.shape, 3])) / 2], {})),
    ("LeftShift RightShift", INTS, lambda d: ([d.tensor(extremes=True) for _ in "xy"], {})),
    (
        "TensorScatterAdd TensorScatterSub TensorScatterMax TensorScatterMin",
        WORDS,
        lambda d: ([d.tensor(shape := some(d, 3)), *m.coordinates(d, shape)], {}),
    ),
    (
        "UnsortedSegmentProd UnsortedSegmentMax UnsortedSegmentMin",
        NUMBERS,
        lambda d: ([d.tensor([4, 2]), d.between(-1, 2, [4]), ints(3)], {}),
    ),
    (
        "SegmentSum SegmentMean SegmentMax SegmentMin",
        WORDS,
        lambda d: ([d.tensor([5, 2]), m.segment_ids(d, 5)], {}),
    ),
    (
        "LowerBound UpperBound",
        WORDS,
        lambda d: ([np.sort(d.tensor([2, d.rank])), d.tensor([2, 4])], {}),
    ),
    (
        "QuantizedMaxPool QuantizedAvgPool",
        SINGLE,
        lambda d: ([levels(d, image(d)), *spans(d)], window(d, "ksize", "strides")),
    ),
    (
        "QuantizedRelu QuantizedRelu6",
        SINGLE,
        lambda d: ([levels(d, [9]), *(3 * end for end in spans(d))], {}),
    ),
    ("QuantizeAndDequantizeV2 QuantizeAndDequantizeV4", SINGLE, round_trip),
    *drawn(
        REAL,
        Digamma=lambda d: ([d.tensor()], {}),
        Xlog1py=lambda d: ([d.tensor(), d.tensor(d.broadcast())], {}),
        BiasAddV1=lambda d: ([d.tensor(), d.tensor(d.shape[-1:])], {}),
        LinSpace=lambda d: ([d.tensor([]), d.tensor([]), ints(d.rank)], {}),
        Cross=lambda d: ([d.tensor([*d.shape, 3]) for _ in "xy"], {}),
        MatrixInverse=lambda d: ([square(d)], d.flags("adjoint")),
        MatrixSolve=lambda d: system(d, "adjoint"),
        MatrixTriangularSolve=lambda d: system(d, "adjoint", "lower"),
        ResizeBicubic=m.resize,
        ResizeArea=lambda d: (m.resize(d)[0], d.flags("align_corners")),
        ExtractImagePatches=lambda d: (
            [d.tensor(image(d))],
            window(d, "ksizes", "strides", "rates"),
        ),
        MaxPoolWithArgmax=lambda d: (
            [d.tensor(image(d))],
            window(d, "ksize", "strides") | d.flags("include_batch_in_index"),
        ),
        SparseTensorDenseMatMul=sparse_product,
        CTCGreedyDecoder=lambda d: (
            [d.tensor([5, 2, 3]), d.between(0, 5, [2])],
            {"blank_index": d.randint(-1, 1), **d.flags("merge_repeated")},
        ),
        Multinomial=lambda d: ([smooth(d, some(d, 2)), ints(d.rank)], m.seeds(d)),
    ),
    *drawn(
        SINGLE,
        ScaleAndTranslate=scaling,
        Dilation2D=lambda d: (
            [d.tensor(image(d)), d.tensor([*some(d, 2, 2), 2])],
            window(d, "strides", "rates"),
        ),
        NonMaxSuppression=lambda d: (m.suppression(d, 2)[0][:3], {"iou_threshold": 0.2}),
        CombinedNonMaxSuppression=boxes_by_class,
        InTopK=lambda d: (
            [d.tensor([5, 3], extremes=d.flag()), d.between(0, 3, [5])],
            {"k": d.rank},
        ),
        InTopKV2=lambda d: ([d.tensor([5, 3]), d.between(0, 2, [5]), ints(d.rank)], {}),
        LSTMBlockCell=lambda d: lstm(d, [], "forget_bias"),
        BlockLSTM=lambda d: lstm(d, [3], "forget_bias"),
        BlockLSTMV2=lambda d: lstm(d, [3]),
        GRUBlockCell=lambda d: (
            [smooth(d, shape) for shape in [[2, 1], [2, 3], [4, 6], [4, 3], [6], [3]]],
            {},
        ),
        QuantizeV2=quantize,
        QuantizedMatMul=lambda d: (
            [levels(d, [3, 3]), levels(d, [3, 3]), *spans(d, 2)],
            d.flags("transpose_a", "transpose_b"),
        ),
        QuantizedConv2D=lambda d: (
            [levels(d, image(d)), levels(d, [*some(d, 2, 3), 2, 2]), *spans(d, 2)],
            window(d) | {"strides": [1, *[d.randint(1, 2)] * 2, 1]},
        ),
        QuantizedBiasAdd=lambda d: (
            [levels(d, [5, 3]), levels(d, [3]), *spans(d, 2)],
            {"out_type": tf.qint32},
        ),
        QuantizedReshape=lambda d: ([levels(d, [2, 3]), ints([d.rank, -1]), *spans(d)], {}),
        RequantizationRange=lambda d: (sums(d), {}),
        Requantize=lambda d: ([*sums(d), *spans(d)], {"out_type": tf.quint8}),
    ),
    *drawn(
        WORDS,
        DiagPart=lambda d: ([d.tensor(d.shape[:2] * 2)], {}),
        MatrixSetDiag=lambda d: (set_diagonal(d)[0][:2], {}),
        ClipByValue=lambda d: ([d.tensor(), d.tensor([]), d.tensor([]) + 14], {}),
        Bucketize=lambda d: ([d.tensor(extremes=True)], {"boundaries": [-1, 0, 0.5, 3]}),
        Empty=lambda d: ([ints(d.shape)], {"dtype": d.dtype, "init": True}),
        Roll=lambda d: ([d.tensor(), d.between(-5, 5, [2]), ints([d.axis(), d.axis()])], {}),
        TensorStridedSliceUpdate=slice_update,
        DenseBincount=lambda d: (
            [d.between(0, 5, some(d, d.randint(1, 2))), ints(4), d.tensor([0])],
            d.flags("binary_output"),
        ),
        SparseTensorDenseAdd=lambda d: ([*(parts := sparse(d)), d.tensor(parts[2])], {}),
        RaggedRange=lambda d: ([d.tensor(d.choice([[], [3]])) for _ in "abc"], {}),
    ),
    *drawn(
        ANY,
        SparseReorder=lambda d: ([(parts := sparse(d))[0][::-1], *parts[1:]], {}),
        SparseSlice=lambda d: ([*sparse(d), *d.between(0, 3, [2, 2]).astype(np.int64)], {}),
        RaggedGather=ragged_gather,
        RaggedTensorToSparse=lambda d: (nested_rows(d), {}),
    ),
    *drawn(
        [tf.string, tf.int64],
        SparseCross=lambda d: crossing(d, False),
        SparseCrossV2=lambda d: crossing(d, True),
        StringToHashBucketFast=lambda d: (
            [np.array([d.randbytes(size) for size in (64, 65, 128)], object)],
            {"num_buckets": 2**61 - 1},
        ),
        StringNGrams=n_grams,
        RegexFullMatch=lambda d: ([texts(d, [9], 2), m.word(d, m.pattern(d))], {}),
        Substr=lambda d: (
            [texts(d, [2]), *d.between(-2, 3, d.choice([[2], [2, 2]]))],
            {"unit": d.choice(["BYTE", "UTF8_CHAR"])},
        ),
        UnicodeEncode=lambda d: (
            [ints(d.choices([0, 97, 233, 0x4E2D, 0x1F600], k=4)), np.int64([0, 0, d.rank, 4])],
            {"output_encoding": "UTF-8"},
        ),
        EncodeBase64=lambda d: ([texts(d)], d.flags("pad")),
        DecodeBase64=lambda d: ([tf.io.encode_base64(texts(d, [3]), d.flag()).numpy()], {}),
        ParseSingleSequenceExample=lambda d: sequences(d, True),
        ParseSequenceExampleV2=lambda d: sequences(d, False),
    ),
]
