"""Graphs of one op on random arguments, with what TensorFlow makes of them."""

import inspect
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.core.framework.graph_pb2 import GraphDef

from conformance.runs import kernel_cases, model_cases, rarer_cases, scenes
from conformance.runs.engines import Session

FAMILIES = kernel_cases.FAMILIES + model_cases.FAMILIES + rarer_cases.FAMILIES
LISTED = [(op, dtypes, draw) for ops, dtypes, draw in FAMILIES for op in ops.split()]
NO_KERNEL = (tf.errors.NotFoundError, tf.errors.UnimplementedError)


@dataclass
class Case:
    op: str
    # The same for all cases that one entry of LISTED draws.
    family: int
    seed: int
    inputs: list[Any]
    attrs: dict[str, Any]
    graph_def: GraphDef
    outputs: list[str]
    # None where TensorFlow refuses the arguments.
    expected: list[Any] | None

    def __str__(self) -> str:
        return f"{self.op} {self.seed}"


def call(op: str, inputs: list[Any], attrs: dict[str, Any], wrap: Any) -> list[Any]:
    function = getattr(tf.raw_ops, op)
    named = dict(zip(inspect.signature(function).parameters, inputs, strict=False))
    outputs = tf.nest.flatten(function(**tf.nest.map_structure(wrap, named), **attrs))
    # The others are scratch space, whose contents depend on the processor.
    return list(outputs[:3] if op.startswith("FusedBatchNorm") else outputs)


def one_op_graph(op: str, inputs: list[Any], attrs: dict[str, Any]) -> tuple[GraphDef, list[str]]:
    """The shapes are hidden, so that only running can find a fault."""

    def hidden(value: Any) -> Any:
        must_show = op in ("SpaceToBatchND", "BatchToSpaceND") and value is inputs[1]
        return tf.compat.v1.placeholder_with_default(value, value.shape if must_show else None)

    with tf.Graph().as_default() as graph:
        outputs = [tensor.name for tensor in call(op, inputs, attrs, hidden)]
    return graph.as_graph_def(), outputs


def move_channels_first(
    op: str, inputs: list[Any], attrs: dict[str, Any], results: list[Any]
) -> None:
    """TensorFlow has few CPU kernels for that layout, so its answer for the other is rearranged."""
    rank = len(attrs["data_format"])
    order = [0, rank - 1, *range(1, rank - 1)]
    attrs["data_format"] = "".join(attrs["data_format"][axis] for axis in order)
    for name in attrs.keys() & {"strides", "ksize", "dilations", "explicit_paddings"}:
        attrs[name] = np.reshape(attrs[name], [rank, -1])[order].ravel().tolist()
    image = 2 if "Backprop" in op else 0
    inputs[image], results[0] = inputs[image].transpose(order), results[0].transpose(order)
    for sizes in [0] if image else [1, 2] if op == "MaxPoolV2" else []:
        inputs[sizes] = inputs[sizes][order]


def cases(seeds: int) -> Iterator[Case]:
    for position, (op, dtypes, draw) in enumerate(LISTED):
        for seed in range(seeds):
            try:
                inputs, attrs = draw(kernel_cases.Draw(f"{position} {seed}").begin(dtypes))
                graph_def, outputs = one_op_graph(op, inputs, attrs)
            except (TypeError, ValueError, tf.errors.InvalidArgumentError, *NO_KERNEL):
                continue  # No graph can have this node.
            try:
                expected = [value.numpy() for value in call(op, inputs, attrs, tf.constant)]
            except (
                tf.errors.InvalidArgumentError,
                tf.errors.InternalError,
                tf.errors.AbortedError,
            ):
                expected = None
            except NO_KERNEL:
                continue  # TensorFlow has no kernel for the type or rank.
            if expected and seed % 3 == 2 and "data_format" in attrs and not op.startswith("Bias"):
                move_channels_first(op, inputs, attrs, expected)
                graph_def, outputs = one_op_graph(op, inputs, attrs)
            yield Case(op, position, seed, inputs, attrs, graph_def, outputs, expected)


def scene_cases() -> Iterator[Case]:
    """Graphs of several ops, named by what they show."""
    for family, (name, graph_def, outputs) in enumerate(scenes.graphs(), len(LISTED)):
        yield Case(
            name, family, 0, [], {}, graph_def, outputs, Session(graph_def).fetch(outputs, {})
        )
