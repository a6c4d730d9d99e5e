"""Frozen graphs as TensorFlow builds them, each with the ops that graph-simplify must remove."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import tensorflow as tf

RANDOM = np.random.default_rng(0)
NORM = "FusedBatchNormV3 Mul AddV2"
LOOP = "Enter While StatelessWhile TensorArrayV3 TensorListReserve TensorListFromTensor"


@dataclass
class Pattern:
    name: str
    build: Callable[[Any], Any]
    # An open size is fed as 7.
    shape: list[int | None]
    gone: str
    flags: tuple[str, ...] = ()
    is_v1: bool = False


def weights(*shape: int) -> Any:
    return tf.constant(RANDOM.uniform(-1, 1, shape), tf.float32)


def normalized(x: Any, is_fused: bool = False) -> Any:
    gamma, beta, mean, variance = (weights(x.shape[-1]) for _ in range(4))
    if not is_fused:
        return tf.nn.batch_normalization(x, mean, variance**2, beta, gamma, 1e-3)
    fused = tf.compat.v1.nn.fused_batch_norm(x, gamma, beta, mean, variance**2, is_training=False)
    return fused[0]


def dilated(rank: int, size: int, rate: int, padding: str) -> Callable[[Any], Any]:
    def convolve(x: Any, *_: Any) -> Any:
        return tf.nn.convolution(x, weights(*[size] * rank, 2, 3), padding="VALID")

    sizes = [size] * rank
    return lambda x: tf.nn.with_space_to_batch(x, [rate] * rank, padding, convolve, [*sizes, 2, 3])


def recurrent(x: Any) -> Any:
    kernel = weights(3, 3)
    step = lambda state, row: tf.tanh(normalized(state @ kernel) + row)  # noqa: E731
    return tf.scan(step, x, tf.zeros_like(x[0]))


def nested(x: Any) -> Any:
    return tf.map_fn(lambda rows: tf.foldl(lambda total, row: tf.sin(total) + row, rows), x)


def constant_branch(x: Any) -> Any:
    flag = tf.identity(tf.size(x) > 2)
    step = lambda i, y: (i + 1, tf.cond(flag, lambda: tf.sin(y), lambda: tf.exp(y)))  # noqa: E731
    return tf.while_loop(lambda i, _: i < 3, step, (0, x))[1]


def patterns() -> Iterator[Pattern]:
    linear: dict[str, Callable[[Any], Any]] = {
        "conv": lambda x: tf.nn.conv2d(x, weights(3, 3, 2, 4), 2, "SAME"),
        "depthwise": lambda x: tf.nn.depthwise_conv2d(x, weights(3, 3, 2, 2), [1] * 4, "SAME"),
        "transposed": lambda x: tf.nn.conv2d_transpose(x, weights(2, 2, 3, 2), [1, 8, 8, 3], 2),
        "tensordot": lambda x: tf.tensordot(x, weights(2, 5), 1) + weights(5),
        "conv1d": lambda x: tf.nn.conv1d(x, weights(3, 2, 4), 1, "SAME"),
    }
    for (name, op), is_fused in itertools.product(linear.items(), [False, True]):
        build = lambda x, op=op, it=is_fused: normalized(op(x), it)  # noqa: E731
        yield Pattern(f"{name}, fused={is_fused}", build, [1, 4, 4, 2], NORM)
    conv3d = lambda x: normalized(tf.nn.conv3d(x, weights(2, 2, 2, 2, 3), [1] * 5, "SAME"))  # noqa: E731
    yield Pattern("conv3d", conv3d, [None, 3, 3, 3, 2], NORM)
    cases = itertools.product([1, 2], [2, 3], [2, 3], ["SAME", "VALID"], [8, None])
    for rank, size, rate, padding, extent in cases:
        name = f"dilated {rank=} {size=} {rate=} {padding} {extent=}"
        shape = [None, *[extent] * rank, 2]
        yield Pattern(name, dilated(rank, size, rate, padding), shape, "SpaceToBatchND Shape")
    for is_v1 in (True, False):
        yield Pattern(f"scan {is_v1=}", recurrent, [None, None, 3], "Mul Rsqrt", (), is_v1)
        yield Pattern(f"branch {is_v1=}", constant_branch, [2, 3], "Exp", (), is_v1)
        for loop in (recurrent, nested, constant_branch):
            name = f"unrolled {loop.__name__} {is_v1=}"
            yield Pattern(name, loop, [4, 2, 3], LOOP, ("--unroll",), is_v1)
        yield Pattern(f"long {is_v1=}", recurrent, [200, None, 3], LOOP, ("--unroll",), is_v1)
