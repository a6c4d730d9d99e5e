"""Each kernel of graphdef-eval gives TensorFlow's result, or fails where TensorFlow does."""

import inspect
from typing import Any

import tensorflow as tf
from tensorflow.core.framework.graph_pb2 import GraphDef

from conformance.harness import Context, Tally
from conformance.runs.engines import Interpreter, Refusal, same
from conformance.runs.kernel_cases import FAMILIES, Draw

TOLERANCES = {"float16": 1e-2, "bfloat16": 6e-2, "float32": 1e-5, "float64": 1e-12}


def call(op: str, inputs: list[Any], attrs: dict[str, Any], wrap: Any) -> list[Any]:
    function = getattr(tf.raw_ops, op)
    named = dict(zip(inspect.signature(function).parameters, inputs, strict=False))
    return list(tf.nest.flatten(function(**tf.nest.map_structure(wrap, named), **attrs)))


def one_op_graph(op: str, inputs: list[Any], attrs: dict[str, Any]) -> tuple[GraphDef, list[str]]:
    """The shapes are hidden, so that only running can find a fault."""

    def hidden(value: Any) -> Any:
        return tf.compat.v1.placeholder_with_default(value, None)

    with tf.Graph().as_default() as graph:
        outputs = [tensor.name for tensor in call(op, inputs, attrs, hidden)]
    return graph.as_graph_def(), outputs


def run(context: Context) -> list[Tally]:
    interpreter = Interpreter(context)
    results = Tally("one-op cases have TensorFlow's results")
    refusals = Tally("one-op cases that TensorFlow refuses are refused")
    coverage = Tally("kernels were compared")
    compared: dict[str, int] = {}
    unimplemented = 0
    listed = [(op, dtypes, draw) for ops, dtypes, draw in FAMILIES for op in ops.split()]
    for position, (op, dtypes, draw) in enumerate(listed):
        compared.setdefault(op, 0)
        for seed in range(16 if context.quick else 100):
            try:
                inputs, attrs = draw(Draw(f"{position} {seed}").begin(dtypes))
                graph_def, outputs = one_op_graph(op, inputs, attrs)
            except (TypeError, ValueError, tf.errors.InvalidArgumentError):
                continue  # No graph can have this node.
            try:
                expected = [value.numpy() for value in call(op, inputs, attrs, tf.constant)]
            except (tf.errors.InvalidArgumentError, tf.errors.InternalError):
                expected = None
            except (tf.errors.NotFoundError, tf.errors.UnimplementedError):
                continue  # TensorFlow has no kernel for the type or rank.
            fetches = [("Fetch", name, None) for name in outputs]
            found = interpreter.ask(graph_def, [*fetches, ("Run", "", None)])
            case, detail = f"{op} {seed}", (inputs, attrs, found, expected)
            if expected is None:
                refusals.record(case, isinstance(found[0], Refusal), detail)
            elif isinstance(found[0], Refusal) and found[0].is_unimplemented:
                unimplemented += 1
            else:
                compared[op] += 1
                results.record(case, agree(found, expected), detail)
    for op, count in compared.items():
        coverage.record(op, count > 0, "no case was compared")
    results.remark = f"{unimplemented} more are refused as not implemented"
    return [results, refusals, coverage]


def agree(found: list[Any], expected: list[Any]) -> bool:
    def equal(ours: Any, theirs: Any) -> bool:
        if isinstance(theirs, bytes):
            return bool(ours.shape == () and ours.item() == theirs)
        return same(ours, theirs, TOLERANCES.get(theirs.dtype.name, 0))

    return not isinstance(found[0], Refusal) and all(map(equal, found, expected))
