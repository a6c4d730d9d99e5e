"""Graphs of one op on random arguments, with what TensorFlow makes of them."""

import inspect
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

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
        return tf.compat.v1.placeholder_with_default(value, None)

    with tf.Graph().as_default() as graph:
        outputs = [tensor.name for tensor in call(op, inputs, attrs, hidden)]
    return graph.as_graph_def(), outputs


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
            yield Case(op, seed, inputs, attrs, graph_def, outputs, expected)


def scene_cases() -> Iterator[Case]:
    """Graphs of several ops, named by what they show."""
    for name, graph_def, outputs in scenes.graphs():
        yield Case(name, 0, [], {}, graph_def, outputs, Session(graph_def).fetch(outputs, {}))
