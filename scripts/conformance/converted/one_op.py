"""The random one-op cases as models: with inputs of known and of open sizes."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import tensorflow as tf

from conformance.converted.runtime import Values
from conformance.runs.one_op import Case, call


@dataclass
class Form:
    graph: bytes
    feeds: Values
    expected: Values


def plain_parts(value: Any) -> list[Any]:
    """ONNX Runtime's Python has no complex numbers, bfloat16 or quantized types."""
    value = tf.convert_to_tensor(value)
    if value.dtype.is_complex:
        return [tf.math.real(value), tf.math.imag(value)]
    if value.dtype.is_quantized:
        return [tf.bitcast(value, value.dtype.name[1:])]
    return [tf.cast(value, tf.float32) if value.dtype == tf.bfloat16 else value]


def form(case: Case, is_sized: bool, feeds_indices: bool) -> Form:
    feeds: Values = {}
    arrays = [np.asarray(it) for it in tf.nest.flatten(case.inputs)]
    main = max(arrays, key=lambda it: (it.dtype != np.int32, it.ndim, it.size))

    def placeholder(value: Any) -> Any:
        name = f"x{len(feeds)}"
        feeds[name] = value
        shape = value.shape if is_sized or value.dtype == np.int32 else [None] * value.ndim
        return tf.compat.v1.placeholder(tf.as_dtype(value.dtype), shape, name)

    def fed(value: Any) -> Any:
        array = np.asarray(value, object if isinstance(value, bytes) else None)
        is_setting = value is not main and (array.dtype == np.int32 or array.ndim == 0)
        if is_setting and not feeds_indices:
            return tf.constant(value)
        if array.dtype.names:
            return tf.bitcast(placeholder(array.view(array.dtype[0])), tf.as_dtype(array.dtype))
        if array.dtype.kind == "c":
            return tf.complex(placeholder(array.real.copy()), placeholder(array.imag.copy()))
        if array.dtype.name == "bfloat16":
            return tf.cast(placeholder(array.astype(np.float32)), tf.bfloat16)
        return placeholder(array)

    with tf.Graph().as_default() as graph:
        outputs = call(case.op, case.inputs, case.attrs, fed)
        for port, part in enumerate(part for it in outputs for part in plain_parts(it)):
            tf.identity(part, f"y{port}")
    parts = [part.numpy() for it in case.expected or [] for part in plain_parts(it)]
    expected = {f"y{port}": part for port, part in enumerate(parts)}
    return Form(graph.as_graph_def().SerializeToString(), feeds, expected)


def forms(case: Case) -> Iterator[Form]:
    """From the most open form that this seed is to try, to the one that tells the most."""
    ways = [(False, True), (False, False), (True, True), (True, False)]
    for is_sized, feeds_indices in ways[case.seed % len(ways) :]:
        try:
            yield form(case, is_sized, feeds_indices)
        except (ValueError, TypeError):
            continue  # TensorFlow's shape function is stricter than its kernel.
