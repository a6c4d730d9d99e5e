"""Random arguments for each op that has a kernel: mostly valid, with empty and broadcast shapes."""

import random
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

FLOATS = [tf.float32, tf.float32, tf.float64, tf.float16, tf.bfloat16]
INTS = [tf.int32, tf.int32, tf.int64, tf.int8, tf.int16, tf.uint8, tf.uint16, tf.uint32, tf.uint64]
NUMBERS = FLOATS + FLOATS + INTS
ANY = [tf.float32, tf.int64, tf.float16, tf.bool, tf.string, tf.complex128]
Arguments = tuple[list[Any], dict[str, Any]]


class Draw(random.Random):
    """A case's own source of chance. `shape` and `dtype` are those of its main input."""

    def begin(self, dtypes: list[Any]) -> "Draw":
        self.dtype = self.choice(dtypes)
        self.shape = self.sizes(self.choice([0, 1, 1, 2, 2, 3, 3, 4]))
        self.rank = len(self.shape)
        return self

    def sizes(self, count: int) -> list[int]:
        return self.choices([0, 1, 2, 3, 4], [1, 4, 5, 5, 3], k=count)

    def tensor(self, shape: Any = None, dtype: Any = None, extremes: bool = False) -> Any:
        shape, dtype = self.shape if shape is None else shape, dtype or self.dtype
        pool: list[Any] = [-7, -3, -2, -1, 0, 1, 1, 2, 3, 5, 7]
        if dtype.is_floating:
            pool += [0.5, -0.25, 2.5, -1.5] + [np.nan, np.inf, -np.inf, -0.0] * extremes
        elif dtype.is_integer:
            pool = [n for n in pool if n >= dtype.min] + [dtype.min, dtype.max] * extremes
        elif dtype == tf.string:
            pool = [b"", b"a", b"bc"]
        elif dtype == tf.bool:
            pool = [False, True]
        values = self.choices(pool, k=int(np.prod(shape)))
        return np.array(values, dtype.as_numpy_dtype).reshape(shape)

    def broadcast(self) -> list[int]:
        kept = self.shape[self.randint(0, self.rank) * self.flag() :]
        return [self.choices([size, 1, 2], [12, 6, 1])[0] for size in kept]

    def flag(self) -> bool:
        return self.random() < 0.5

    def flags(self, *names: str) -> dict[str, Any]:
        return {name: self.flag() for name in names}

    def axis(self, extra: int = 0) -> int:
        rank = self.rank + extra
        return self.randint(-rank, rank - 1) if rank and self.random() < 0.95 else rank

    def axes(self) -> Any:
        return ints([self.axis() for _ in range(self.randint(0, 2))])

    def between(self, low: int, high: int, shape: Any) -> Any:
        return ints([self.randint(low, high) for _ in range(int(np.prod(shape)))]).reshape(shape)

    def parts(self, axis: int) -> list[Any]:
        def shape() -> list[int]:
            along = [axis, axis + self.rank]
            return [self.sizes(1)[0] if i in along else n for i, n in enumerate(self.shape)]

        return [self.tensor(shape()) for _ in range(self.randint(2, 3))]

    def slicing(self) -> Arguments:
        count = self.randint(1, self.rank + 1)
        masks = {
            f"{name}_mask": self.getrandbits(count) & self.getrandbits(count)
            for name in ["begin", "end", "new_axis", "shrink_axis"]
        }
        masks["ellipsis_mask"] = self.flag() << self.randrange(count)
        strides = ints(self.choices([1, 1, 1, 2, -1, -2], k=count))
        return [self.between(-3, 2, [count]), self.between(-4, 5, [count]), strides], masks


def ints(values: Any) -> Any:
    return np.array(values, np.int32)


def product(d: Draw, batch: list[int], other: list[int], *names: str) -> Arguments:
    (m, k, n), flags = d.sizes(3), d.flags(*names)
    left, right = [m, k][:: 1 - 2 * flags[names[0]]], [k, n][:: 1 - 2 * flags[names[1]]]
    return [d.tensor(batch + left), d.tensor(other + right)], flags


def strided_slice(d: Draw) -> Arguments:
    bounds, masks = d.slicing()
    return [d.tensor(), *bounds], masks


def strided_slice_grad(d: Draw) -> Arguments:
    (whole, *bounds), masks = strided_slice(d)
    part = tf.strided_slice(whole, *bounds, **masks)
    return [ints(d.shape), *bounds, part.numpy()], masks


def gather(d: Draw) -> Arguments:
    batch = d.choice([0, 0, 1])
    indices = d.between(0, 1, d.shape[:batch] + d.sizes(d.randint(0, 2)))
    return [d.tensor(), indices, ints(d.axis())], {"batch_dims": batch}


def stitch(d: Draw) -> Arguments:
    indices = [ints(d.sample(range(4), 4)).reshape(2, 2), d.between(0, 3, [2])]
    return [indices, [d.tensor([*part.shape, *d.shape]) for part in indices]], {}


def bias_add(d: Draw) -> Arguments:
    layout = d.choice(["NHWC", "NCHW"])
    channels = d.shape[1:2] if layout == "NCHW" else d.shape[-1:]
    return [d.tensor(), d.tensor(channels)], {"data_format": layout}


# Ops, the types of their main input, and their inputs in order with their attrs.
FAMILIES: list[tuple[str, list[Any], Callable[[Draw], Arguments]]] = [
    (
        "Neg Abs Sign Square Round Rint Floor Ceil Reciprocal Inv Sqrt Rsqrt Exp Tanh Sigmoid Log "
        "Expm1 Log1p Sin Cos Tan Asin Acos Atan Sinh Cosh Asinh Acosh Atanh Erfc IsNan IsInf "
        "IsFinite Relu Relu6 LeakyRelu Elu Selu Softplus Softsign",
        NUMBERS,
        lambda d: ([d.tensor(extremes=True)], {}),
    ),
    # TensorFlow's Erf of an infinite float64 is NaN.
    ("Erf Softmax LogSoftmax BiasAddGrad", FLOATS, lambda d: ([d.tensor()], {})),
    (
        "Identity Snapshot StopGradient Shape Size Rank ZerosLike OnesLike ToBool",
        ANY,
        lambda d: ([d.tensor()], {}),
    ),
    ("LogicalNot", [tf.bool], lambda d: ([d.tensor()], {})),
    (
        "Cast " * 6,
        [*NUMBERS, tf.bool],
        lambda d: ([d.tensor(extremes=d.flag())], {"DstT": d.choice([*NUMBERS, tf.bool])}),
    ),
    (
        "Add AddV2 Sub Mul RealDiv DivNoNan MulNoNan Div TruncateDiv FloorDiv Mod TruncateMod "
        "FloorMod Pow Maximum Minimum SquaredDifference Atan2 Less LessEqual Greater GreaterEqual "
        "Equal NotEqual",
        NUMBERS,
        lambda d: ([d.tensor(d.broadcast(), extremes=True) for _ in "xy"], {}),
    ),
    (
        "Equal NotEqual",
        ANY,
        lambda d: ([d.tensor(), d.tensor(d.broadcast())], d.flags("incompatible_shape_error")),
    ),
    ("LogicalAnd LogicalOr", [tf.bool], lambda d: ([d.tensor(), d.tensor(d.broadcast())], {})),
    (
        "TanhGrad SigmoidGrad SqrtGrad RsqrtGrad ReciprocalGrad ReluGrad Relu6Grad LeakyReluGrad "
        "InvGrad EluGrad SeluGrad SoftplusGrad SoftsignGrad",
        FLOATS,
        lambda d: ([d.tensor(), d.tensor()], {}),
    ),
    ("AddN ShapeN IdentityN", NUMBERS, lambda d: ([[d.tensor() for _ in "abc"]], {})),
    (
        "Select",
        ANY,
        lambda d: ([d.tensor(d.shape[: d.randint(0, 4)], tf.bool), d.tensor(), d.tensor()], {}),
    ),
    (
        "SelectV2",
        ANY,
        lambda d: ([d.tensor(d.broadcast(), dtype) for dtype in [tf.bool, None, None]], {}),
    ),
    ("Sum Mean Prod", NUMBERS, lambda d: ([d.tensor(), d.axes()], d.flags("keep_dims"))),
    ("Max Min", NUMBERS, lambda d: ([d.tensor(extremes=True), d.axes()], d.flags("keep_dims"))),
    ("All Any", [tf.bool], lambda d: ([d.tensor(), d.axes()], d.flags("keep_dims"))),
    ("ArgMax ArgMin", NUMBERS, lambda d: ([d.tensor(), ints(d.axis())], {})),
    (
        "Cumsum Cumprod",
        NUMBERS,
        lambda d: ([d.tensor(), ints(d.axis())], d.flags("exclusive", "reverse")),
    ),
    (
        "UnsortedSegmentSum",
        NUMBERS,
        lambda d: ([d.tensor(), d.between(-1, 2, d.shape[: d.randint(0, 2)]), ints(3)], {}),
    ),
    ("MatMul", NUMBERS, lambda d: product(d, [], [], "transpose_a", "transpose_b")),
    ("BatchMatMulV2", NUMBERS, lambda d: product(d, d.shape, d.broadcast(), "adj_x", "adj_y")),
    ("BatchMatMul", NUMBERS, lambda d: product(d, d.shape, d.shape, "adj_x", "adj_y")),
    ("BiasAdd", NUMBERS, bias_add),
    ("Reshape", ANY, lambda d: ([d.tensor(), ints([*d.broadcast(), -1])], {})),
    ("ExpandDims", ANY, lambda d: ([d.tensor(), ints(d.axis(1))], {})),
    ("Squeeze", ANY, lambda d: ([d.tensor(d.broadcast())], {"axis": d.axes().tolist()})),
    ("EnsureShape", ANY, lambda d: ([d.tensor()], {"shape": d.broadcast()})),
    (
        "BroadcastArgs BroadcastGradientArgs BroadcastGradientArgs",
        ANY,
        lambda d: ([ints(d.broadcast()), ints(d.broadcast())], {}),
    ),
    ("ConcatOffset", ANY, lambda d: ([ints(d.axis()), [ints(d.shape)] * 3], {})),
    ("Fill", ANY, lambda d: ([ints(d.shape), d.tensor([])], {})),
    ("Range " * 2, NUMBERS, lambda d: ([d.tensor([]) for _ in "abc"], {})),
    ("Pack", ANY, lambda d: ([[d.tensor(), d.tensor()]], {"axis": d.axis(1)})),
    ("ConcatV2", ANY, lambda d: ([d.parts(axis := d.axis()), ints(axis)], {})),
    ("Concat", ANY, lambda d: ([ints(axis := d.axis()), d.parts(axis)], {})),
    ("Unpack", ANY, lambda d: ([d.tensor()], {"axis": d.axis(), "num": d.randint(2, 3)})),
    ("Split", ANY, lambda d: ([ints(d.axis()), d.tensor()], {"num_split": d.randint(1, 2)})),
    (
        "SplitV",
        ANY,
        lambda d: ([d.tensor(), d.between(-1, 2, [2]), ints(d.axis())], {"num_split": 2}),
    ),
    (
        "Slice",
        ANY,
        lambda d: ([d.tensor(), d.between(0, 1, [d.rank]), d.between(-1, 2, [d.rank])], {}),
    ),
    ("StridedSlice " * 8, ANY, strided_slice),
    ("StridedSliceGrad " * 3, NUMBERS, strided_slice_grad),
    ("Transpose", ANY, lambda d: ([d.tensor(), ints(d.sample(range(d.rank), d.rank))], {})),
    ("InvertPermutation", ANY, lambda d: ([ints(d.sample(range(4), d.rank))], {})),
    ("ReverseV2", ANY, lambda d: ([d.tensor(), d.axes()], {})),
    ("BroadcastTo", ANY, lambda d: ([d.tensor(d.broadcast()), ints(d.shape)], {})),
    ("Tile", ANY, lambda d: ([d.tensor(), ints(d.sizes(d.rank))], {})),
    ("Pad", NUMBERS, lambda d: ([d.tensor(), d.between(0, 2, [d.rank, 2])], {})),
    ("PadV2", ANY, lambda d: ([d.tensor(), d.between(0, 2, [d.rank, 2]), d.tensor([])], {})),
    ("Gather", ANY, lambda d: ([d.tensor(), d.between(0, 1, d.sizes(2))], {})),
    ("GatherV2 " * 3, ANY, gather),
    ("DynamicStitch", ANY, stitch),
    (
        "ParallelDynamicStitch",
        ANY,
        lambda d: ([[ints([2, 0]), ints([1])], [d.tensor([2]), d.tensor([1])]], {}),
    ),
    (
        "BatchMatMulV3",
        FLOATS,
        lambda d: ([d.tensor([2, 1, 3]), d.tensor([3, 2])], {"Tout": d.dtype}),
    ),
    ("ListDiff", [tf.int32, tf.int64], lambda d: ([d.tensor([6]), d.tensor([3])], {})),
]
