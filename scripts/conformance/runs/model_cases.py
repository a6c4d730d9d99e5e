"""Random arguments for the ops of trained models: windows, images, signals, indices and text."""

from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

from conformance.runs.kernel_cases import ANY, FLOATS, INTS, NUMBERS, Arguments, Draw, ints

SINGLE = [tf.float32]
REAL = [tf.float32, tf.float32, tf.float64]
COMPLEX = [tf.complex64, tf.complex128]


def some(d: Draw, count: int, most: int = 4) -> list[int]:
    return [d.randint(1, most) for _ in range(count)]


def smooth(d: Draw, shape: Any, dtype: Any = None) -> Any:
    dtype = dtype or d.dtype
    parts = np.random.default_rng(d.getrandbits(32)).uniform(-2, 2, [2, *shape])
    return np.array(parts[0] + 1j * parts[1] if dtype.is_complex else parts[0], dtype.name)


def sliding(d: Draw, axes: int, paddings: str) -> tuple[list[int], list[int], dict[str, Any]]:
    """The sizes of an image and of a window, and the attrs, with the channels last."""
    window, padding = some(d, axes, 3), d.choice(paddings.split())
    attrs = {
        "data_format": f"N{'DHW'[-axes:]}C",
        "padding": padding,
        "strides": [1, *some(d, axes, 3), 1],
    }
    if padding == "EXPLICIT":
        attrs["explicit_paddings"] = [
            0,
            0,
            *(d.randrange(size) for size in window for _ in "ab"),
            0,
            0,
        ]
    return [d.randint(3, 7) for _ in window], window, attrs


def convolution(d: Draw, axes: int, groups: int = 1) -> Arguments:
    spatial, window, attrs = sliding(d, axes, "SAME VALID" + " EXPLICIT" * (axes == 2))
    batch, depth, width = some(d, 3, 3)
    if axes == 2 and d.flag():
        attrs["dilations"] = [1, *some(d, 2, 2), 1]
    kernel = d.tensor([*window, depth, width * groups])
    return [d.tensor([batch, *spatial, depth * groups]), kernel], attrs


def depthwise(d: Draw) -> Arguments:
    inputs, attrs = convolution(d, 2)
    attrs["strides"] = [min(stride, 2) if d.rank else 1 for stride in attrs["strides"]]
    return inputs, attrs


def transposed(d: Draw, axes: int) -> Arguments:
    (image, kernel), attrs = convolution(d, axes)
    attrs.pop("dilations", None)  # TensorFlow's own CPU kernel refuses them.
    result = (tf.raw_ops.Conv2D if axes == 2 else tf.raw_ops.Conv3D)(
        input=image, filter=kernel, **attrs
    )
    return [ints(image.shape), kernel, d.tensor(result.shape)], attrs


def pool(d: Draw, axes: int, paddings: str = "SAME VALID") -> Arguments:
    spatial, window, attrs = sliding(d, axes, paddings)
    image = d.tensor([d.randint(1, 2), *spatial, d.randint(1, 3)])
    return [image], attrs | {"ksize": [1, *window, 1]}


def pool_by_inputs(d: Draw) -> Arguments:
    inputs, attrs = pool(d, 2)
    return [*inputs, ints(attrs.pop("ksize")), ints(attrs.pop("strides"))], attrs


def batch_norm(d: Draw) -> Arguments:
    depth = d.randint(1, 3)
    terms = [np.abs(smooth(d, [depth], tf.float32)) for _ in range(4)]
    attrs = {"data_format": "NHWC", "epsilon": 0.01, **d.flags("is_training")}
    attrs["exponential_avg_factor"] = d.choice([1.0, 0.25])
    return [smooth(d, [2, *some(d, 2), depth]), *terms], attrs


def resize(d: Draw) -> Arguments:
    attrs = {d.choice(["align_corners", "half_pixel_centers"]): d.random() < 0.7}
    return [d.tensor(some(d, 4, 5)), ints(some(d, 2, 9))], attrs


def crop(d: Draw) -> Arguments:
    boxes = smooth(d, [3, 4], tf.float32) * 0.3 + 0.5
    inputs = [d.tensor([2, *some(d, 3)]), boxes, d.between(0, 1, [3]), ints(some(d, 2))]
    return inputs, {"method": d.choice(["bilinear", "nearest"]), "extrapolation_value": 9.0}


def suppression(d: Draw, version: int) -> Arguments:
    count = d.randint(0, 12)
    limits = [d.choice([0, 0.1, 0.5]), d.choice([-9, 0, 1]), d.choice([0, 0.5])]
    scores = np.abs(smooth(d, [count])) if version == 5 else d.tensor([count])
    inputs = [smooth(d, [count, 4]), scores, ints(d.randint(0, 9)), *np.array(limits, np.float32)]
    attrs = d.flags("pad_to_max_output_size") if version > 3 else {}
    return inputs[: {2: 4, 5: 6}.get(version, 5)], attrs


def einsum(d: Draw) -> Arguments:
    sizes = dict(zip("abcde", some(d, 5, 3), strict=True))
    batch = some(d, d.randint(0, 2), 3) if d.flag() else None
    terms = ["".join(d.choices("abcde", k=d.randint(0, 3))) for _ in range(d.choice([1, 2, 2, 2]))]
    letters = sorted(set("".join(terms)))
    output = "".join(d.sample(letters, d.randint(0, len(letters))))
    dots = "" if batch is None else "..."

    def tensor(term: str) -> Any:
        hidden = [d.choice([size, size, 1]) for size in (batch or [])[d.flag() :]]
        return d.tensor([*hidden, *(sizes[letter] for letter in term)])

    equation = ",".join(dots + term for term in terms) + f"->{output}{dots}"
    return [[tensor(term) for term in terms]], {"equation": equation}


def real_fft(d: Draw, axes: int) -> Arguments:
    shape = some(d, axes + d.flag(), 7)
    lengths = ints([d.randint(1, size) for size in shape[-axes:]])
    return [smooth(d, shape), lengths], {"Tcomplex": COMPLEX[d.dtype == tf.float64]}


def inverse_real_fft(d: Draw, axes: int) -> Arguments:
    lengths = [d.randint(2, 7) for _ in range(axes)]
    spectrum = np.fft.rfftn(smooth(d, [2, *lengths], tf.float64), axes=range(1, axes + 1))
    return [spectrum.astype(d.dtype.name), ints(lengths)], {"Treal": d.dtype.real_dtype}


def ranges(d: Draw, shape: list[int]) -> list[Any]:
    least = np.array(smooth(d, shape, tf.float32) - 1, np.float32)
    return [least, np.array(least + np.abs(smooth(d, shape, tf.float32)) + 1, np.float32)]


def dequantize(d: Draw) -> Arguments:
    dtype, mode = (
        d.choice([tf.quint8, tf.qint8, tf.quint16, tf.qint16]),
        d.choice(["MIN_COMBINED", "MIN_FIRST", "SCALED"]),
    )
    values = d.between(0, 120, [2, 3]).astype(dtype.name[1:]).view(dtype.as_numpy_dtype)
    axis = d.choice([-1, 1]) if mode != "MIN_FIRST" else -1
    attrs = {"mode": mode, "axis": axis, **d.flags("narrow_range")}
    return [values, *ranges(d, [3] * (axis == 1))], attrs


def fake_quant(d: Draw, shape: list[int]) -> Arguments:
    attrs = {"num_bits": d.randint(2, 9), **d.flags("narrow_range")}
    return [smooth(d, [4, 3]), *ranges(d, shape)], attrs


def blocks(d: Draw, is_to_batch: bool, block: list[int]) -> list[Any]:
    margins = d.between(0, 1, [len(block), 2])
    sizes = [d.randint(2, 3) for _ in block]
    padded = [
        size * step - sum(pair) for size, step, pair in zip(sizes, block, margins, strict=True)
    ]
    shape = [2, *padded, 2] if is_to_batch else [2 * int(np.prod(block)), *sizes, 2]
    return [d.tensor(shape), ints(block), margins]


def coordinates(d: Draw, shape: list[int]) -> tuple[Any, Any]:
    """Distinct places in an array, and values for them."""
    depth = d.randint(1, len(shape))
    every = list(np.ndindex(*shape[:depth]))
    places = ints(d.sample(every, d.randint(0, min(4, len(every))))).reshape(-1, depth)
    return places, d.tensor([len(places), *shape[depth:]])


def sparse(d: Draw) -> list[Any]:
    shape = some(d, 2)
    indices = np.argwhere(d.tensor(shape, tf.bool))
    return [indices, d.tensor([len(indices)]), np.array(shape, np.int64)]


def to_dense(d: Draw) -> Arguments:
    indices, values, shape = sparse(d)
    inputs = [
        indices[:: d.choice([1, 1, -1])],
        shape,
        d.choice([values, d.tensor([])]),
        d.tensor([]),
    ]
    return inputs, d.flags("validate_indices")


def segment_ids(d: Draw, count: int) -> Any:
    return np.sort(d.between(0, 4, [count]))


def ragged(d: Draw) -> Arguments:
    outer = np.cumsum([0, *d.sizes(3)])
    inner = np.cumsum([0, *d.sizes(int(outer[-1]))])
    parts, kinds = [outer, inner], ["ROW_SPLITS"] * 2
    if d.flag():
        parts = [np.int64(3), *(np.repeat(np.arange(len(p) - 1), np.diff(p)) for p in parts)]
        kinds = ["FIRST_DIM_SIZE", "VALUE_ROWIDS", "VALUE_ROWIDS"]
    shape = d.between(-1, 4, [3]) if d.flag() else ints(-1)
    return [shape, d.tensor([inner[-1]]), d.tensor([]), parts], {"row_partition_types": kinds}


def texts(d: Draw, shape: Any = None, most: int = 8) -> Any:
    shape = d.shape if shape is None else shape
    pieces = ["a", "b", "A", " ", " ", ",", "\t", "é", "ß", "7", "$"]
    made = ["".join(d.choices(pieces, k=d.randint(0, most))) for _ in range(int(np.prod(shape)))]
    return np.array([text.encode() for text in made], object).reshape(shape)


def word(d: Draw, *choices: str) -> Any:
    return np.array(d.choice(choices).encode(), object)


def pattern(d: Draw) -> str:
    return d.choice(
        ["(a)", r"(\s+)", r"([[:punct:]\'])", "(b*)", r"^(\w)", "(.)$", "(?i)(a|ab)", r"(\d|é).*"]
    )


def examples(d: Draw, count: int) -> Any:
    def one() -> bytes:
        example = tf.train.Example()
        feature = example.features.feature
        for key in d.sample("fist", d.randint(2, 4)):
            if key == "f":
                feature[key].float_list.value.extend(
                    d.tensor([d.choice([2] * 9 + [1])], tf.float32)
                )
            elif key == "s":
                feature[key].bytes_list.value.extend(texts(d, d.sizes(1)))
            else:
                feature[key].int64_list.value.extend(d.tensor(d.sizes(1), tf.int64))
        return bytes(example.SerializeToString(deterministic=True))

    return np.array([one() for _ in range(count)], object)


def parsing(d: Draw, version: int) -> Arguments:
    defaults = [d.tensor([d.choice([2, 2, 0])], tf.float32), np.int64(-1)]
    attrs: dict[str, Any] = {"sparse_types": [tf.string], "dense_shapes": [[2], [None]]}
    batch, names = examples(d, d.randint(1, 3)), np.array([], object)
    if version == 1:
        return [batch, names, [b"s"], [b"f", b"i"], defaults], attrs
    attrs["num_sparse"] = 1
    if version == 0:
        return [batch[0], defaults], attrs | {"sparse_keys": ["s"], "dense_keys": ["f", "i"]}
    attrs |= {"ragged_value_types": [tf.int64], "ragged_split_types": [tf.int32]}
    keys = [np.array(list(letters), object) for letters in ["s", "fi", "t"]]
    return [d.choice([batch, batch[0]]), names, *keys, defaults], attrs


def seeds(d: Draw) -> dict[str, Any]:
    return {"seed": d.getrandbits(40), "seed2": d.getrandbits(40)}


FAMILIES: list[tuple[str, list[Any], Callable[[Draw], Arguments]]] = [
    ("Conv2D " * 3, FLOATS, lambda d: convolution(d, 2)),
    ("Conv2D", SINGLE, lambda d: convolution(d, 2, groups=2)),
    ("Conv3D", REAL, lambda d: convolution(d, 3)),
    ("DepthwiseConv2dNative " * 3, REAL, depthwise),
    ("Conv2DBackpropInput " * 2, REAL, lambda d: transposed(d, 2)),
    ("Conv3DBackpropInputV2", REAL, lambda d: transposed(d, 3)),
    ("MaxPool", FLOATS, lambda d: pool(d, 2, "SAME VALID EXPLICIT")),
    ("AvgPool", FLOATS, lambda d: pool(d, 2)),
    ("MaxPool3D AvgPool3D", SINGLE, lambda d: pool(d, 3)),
    ("MaxPoolV2", REAL, pool_by_inputs),
    ("FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3", SINGLE, batch_norm),
    (
        "LRN",
        SINGLE,
        lambda d: (
            [smooth(d, some(d, 4, 6))],
            {"depth_radius": d.randint(0, 3), "alpha": 0.3, "beta": d.choice([0.5, 0.75])},
        ),
    ),
    ("L2Loss Lgamma", FLOATS, lambda d: ([np.abs(d.tensor())], {})),
    ("SoftmaxCrossEntropyWithLogits", REAL, lambda d: ([smooth(d, [2, 3]) for _ in "xy"], {})),
    (
        "SparseSoftmaxCrossEntropyWithLogits",
        REAL,
        lambda d: ([smooth(d, [2, 3]), d.between(0, 3, [2])], {}),
    ),
    ("ResizeBilinear ResizeNearestNeighbor " * 2, [*REAL, tf.uint8, tf.int32], resize),
    ("CropAndResize", [*REAL, tf.uint8], crop),
    ("TopKV2", NUMBERS, lambda d: ([d.tensor(), ints(d.randint(0, 3))], {})),
    ("NonMaxSuppressionV2", SINGLE, lambda d: suppression(d, 2)),
    ("NonMaxSuppressionV3", SINGLE, lambda d: suppression(d, 3)),
    ("NonMaxSuppressionV4", SINGLE, lambda d: suppression(d, 4)),
    ("NonMaxSuppressionV5", SINGLE, lambda d: suppression(d, 5)),
    ("Einsum " * 4, [*REAL, tf.int32], einsum),
    ("FFT IFFT FFT2D IFFT2D FFT3D IFFT3D", COMPLEX, lambda d: ([smooth(d, some(d, 3))], {})),
    ("RFFT", REAL, lambda d: real_fft(d, 1)),
    ("RFFT2D", REAL, lambda d: real_fft(d, 2)),
    ("IRFFT", COMPLEX, lambda d: inverse_real_fft(d, 1)),
    ("IRFFT2D", COMPLEX, lambda d: inverse_real_fft(d, 2)),
    (
        "Real Imag ComplexAbs Angle",
        COMPLEX,
        lambda d: ([smooth(d, d.shape)], {"Tout": d.dtype.real_dtype}),
    ),
    ("Conj Exp", COMPLEX, lambda d: ([smooth(d, d.shape)], {})),
    ("AddV2 Sub Mul", COMPLEX, lambda d: ([smooth(d, d.broadcast()) for _ in "xy"], {})),
    ("Complex", SINGLE, lambda d: ([d.tensor(), d.tensor(d.broadcast())], {})),
    ("Cast", REAL + COMPLEX, lambda d: ([smooth(d, d.shape)], {"DstT": d.choice(REAL + COMPLEX)})),
    ("Xlogy Xdivy", REAL, lambda d: ([d.tensor(), d.tensor(d.broadcast())], {})),
    (
        "BitwiseAnd BitwiseOr BitwiseXor",
        INTS,
        lambda d: ([d.tensor(extremes=True) for _ in "xy"], {}),
    ),
    ("Invert DeepCopy PreventGradient", INTS, lambda d: ([d.tensor(extremes=True)], {})),
    ("Bitcast", INTS, lambda d: ([d.tensor()], {"type": d.choice(INTS)})),
    (
        "CheckNumerics CheckNumericsV2",
        REAL,
        lambda d: ([d.tensor(extremes=d.flag())], {"message": ""}),
    ),
    ("Dequantize " * 3, SINGLE, dequantize),
    (
        "FakeQuantWithMinMaxArgs",
        SINGLE,
        lambda d: ([smooth(d, [9])], {"min": -d.random(), "max": 1.5}),
    ),
    ("FakeQuantWithMinMaxVars", SINGLE, lambda d: fake_quant(d, [])),
    ("FakeQuantWithMinMaxVarsPerChannel", SINGLE, lambda d: fake_quant(d, [3])),
    ("SpaceToBatchND", REAL, lambda d: (blocks(d, True, some(d, d.randint(1, 2), 3)), {})),
    ("BatchToSpaceND", REAL, lambda d: (blocks(d, False, some(d, d.randint(1, 2), 3)), {})),
    ("SpaceToBatch", REAL, lambda d: (blocks(d, True, [2, 2])[::2], {"block_size": 2})),
    ("BatchToSpace", REAL, lambda d: (blocks(d, False, [2, 2])[::2], {"block_size": 2})),
    (
        "SpaceToDepth DepthToSpace",
        ANY,
        lambda d: ([d.tensor([2, *d.choices([2, 4, 4, 8, 3], k=3)])], {"block_size": 2}),
    ),
    (
        "MirrorPad",
        NUMBERS,
        lambda d: (
            [d.tensor(some(d, d.rank)), d.between(0, 2, [d.rank, 2])],
            {"mode": d.choice(["REFLECT", "SYMMETRIC"])},
        ),
    ),
    (
        "ReverseSequence",
        ANY,
        lambda d: (
            [d.tensor([3, 3, 3]), d.between(0, 3, [3])],
            {"seq_dim": d.randint(0, 2), "batch_dim": d.randint(0, 1)},
        ),
    ),
    ("GatherNd", ANY, lambda d: ([d.tensor(shape := some(d, 3)), coordinates(d, shape)[0]], {})),
    ("ScatterNd", NUMBERS, lambda d: ([*coordinates(d, shape := some(d, 3)), ints(shape)], {})),
    (
        "TensorScatterUpdate",
        ANY,
        lambda d: ([d.tensor(shape := some(d, 3)), *coordinates(d, shape)], {}),
    ),
    (
        "OneHot",
        ANY,
        lambda d: (
            [d.between(-1, 3, d.shape), ints(3), d.tensor([]), d.tensor([])],
            {"axis": d.randint(-1, d.rank)},
        ),
    ),
    ("Where", [tf.bool, tf.float32, tf.int32], lambda d: ([d.tensor()], {})),
    ("Unique UniqueWithCounts", ANY[:-1], lambda d: ([d.tensor([9], extremes=True)], {})),
    (
        "DynamicPartition",
        ANY,
        lambda d: (
            [d.tensor(), d.between(0, 2, d.shape[: d.randint(0, 2)])],
            {"num_partitions": 3},
        ),
    ),
    ("MatrixBandPart", NUMBERS, lambda d: ([d.tensor(some(d, 3)), *d.between(-1, 2, [2])], {})),
    ("MatrixDiag", NUMBERS, lambda d: ([d.tensor()], {})),
    ("SparseToDense", ANY, to_dense),
    (
        "SparseReshape",
        ANY,
        lambda d: ([*sparse(d)[::2], np.array(d.choice([[-1], [2, -1], [1, -1, 1]]))], {}),
    ),
    ("SparseFillEmptyRows", ANY, lambda d: ([*sparse(d), d.tensor([])], {})),
    (
        "SparseSegmentSum SparseSegmentMean SparseSegmentSqrtN",
        REAL,
        lambda d: (
            [d.tensor([4, 2]), d.between(0, 3, [d.rank * 2]), segment_ids(d, d.rank * 2)],
            {},
        ),
    ),
    (
        "Bincount",
        [*REAL, tf.int64],
        lambda d: ([d.between(0, 5, [7]), ints(4), d.tensor([7 * d.flag()])], {}),
    ),
    ("RaggedTensorToTensor " * 2, ANY, ragged),
    (
        "StringToHashBucketFast",
        ANY,
        lambda d: ([texts(d, [6], d.choice([9, 40, 200]))], {"num_buckets": 2**61 - 1}),
    ),
    ("StringLength", ANY, lambda d: ([texts(d)], {"unit": d.choice(["BYTE", "UTF8_CHAR"])})),
    ("StringLower StringUpper", ANY, lambda d: ([texts(d)], {"encoding": d.choice(["", "utf-8"])})),
    ("StringStrip", ANY, lambda d: ([texts(d)], {})),
    (
        "StaticRegexReplace " * 2,
        ANY,
        lambda d: (
            [texts(d)],
            {
                "pattern": pattern(d),
                "rewrite": d.choice(["", r"<\1$>"]),
                **d.flags("replace_global"),
            },
        ),
    ),
    ("RegexReplace", ANY, lambda d: ([texts(d), word(d, pattern(d)), word(d, r"\0\\")], {})),
    ("StaticRegexFullMatch", ANY, lambda d: ([texts(d, [9], 2)], {"pattern": pattern(d)})),
    (
        "StringToNumber",
        [*REAL, tf.int32, tf.int64],
        lambda d: (
            [word(d, " 12", "-3 ", "1e3", ".5", "", "+7", "4000000000", "inf")],
            {"out_type": d.dtype},
        ),
    ),
    (
        "AsString",
        [*NUMBERS, tf.bool],
        lambda d: ([d.tensor()], {"precision": d.choice([-1, -1, 2])}),
    ),
    ("StringJoin", ANY, lambda d: ([[texts(d), texts(d, []), texts(d)]], {"separator": "-"})),
    ("Add", ANY, lambda d: ([texts(d), texts(d, d.broadcast())], {})),
    (
        "ReduceJoin",
        ANY,
        lambda d: (
            [texts(d), ints(d.sample(range(d.rank), d.randint(0, d.rank)))],
            {"separator": "-", **d.flags("keep_dims")},
        ),
    ),
    (
        "StringSplit",
        ANY,
        lambda d: ([texts(d, [4]), word(d, "", " ", ", ")], d.flags("skip_empty")),
    ),
    (
        "StringSplitV2 " * 3,
        ANY,
        lambda d: ([texts(d, [4]), word(d, "", "", " ", "a ")], {"maxsplit": d.randint(-1, 2)}),
    ),
    ("UnicodeDecode", ANY, lambda d: ([texts(d)], {"input_encoding": "UTF-8"})),
    ("DecodeRaw", INTS, lambda d: ([word(d, "abcdefgh", "ab", "")], {"out_type": d.dtype})),
    ("DecodePaddedRaw", INTS, lambda d: ([texts(d), ints(4)], {"out_type": d.dtype})),
    ("ParseSingleExample", ANY, lambda d: parsing(d, 0)),
    ("ParseExample", ANY, lambda d: parsing(d, 1)),
    ("ParseExampleV2", ANY, lambda d: parsing(d, 2)),
    (
        "RandomUniform RandomStandardNormal",
        REAL,
        lambda d: ([ints(d.shape)], {"dtype": d.dtype, **seeds(d)}),
    ),
    (
        "RandomUniformInt",
        [tf.int32, tf.int64],
        lambda d: ([ints(some(d, 2)), d.tensor([]), d.tensor([]) + 9], seeds(d)),
    ),
]
