"""Each rule of graph2onnx gives TensorFlow's result in ONNX Runtime, or the node is refused."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

from conformance.converted.one_op import Form, forms
from conformance.converted.runtime import open_checked, results
from conformance.harness import Context, Tally
from conformance.kernel_values import TOLERANCES
from conformance.runs.engines import same
from conformance.runs.one_op import Case, cases

OPSETS = [17, 13, 21, 18, 14, 19, 15, 20, 16]
# The ops on text are converted only where their inputs are constants.
WITHOUT_RULE = re.compile(
    "String.*|.*Regex.*|ReduceJoin|UnicodeDecode|Decode.*|Parse.*|Substr|.*Encode.*|SparseCross.*"
)


def is_open(case: Case) -> bool:
    """Whether the result is left to chance or to the runtime."""
    floats = [
        it for it in map(np.asarray, tf.nest.flatten(case.inputs)) if "float" in it.dtype.name
    ]
    has_nan = any(np.isnan(it.astype(float)).any() for it in floats)
    # ONNX does not define this shape, so a runtime may fail on it.
    if case.op == "Reshape" and {0, -1} <= {*case.inputs[1].tolist()}:
        return True
    # TensorFlow divides by zero there.
    if case.op == "ResizeArea" and case.attrs["align_corners"] and 1 in case.inputs[0].shape[1:3]:
        return True
    # TensorFlow does not check the indices when the result is empty.
    if case.op.startswith("Gather") and 0 in np.shape(case.inputs[0]):
        return True
    return case.op.startswith(("Random", "Multinomial")) or (has_nan and case.op in ("Max", "Min"))


def fault(model: bytes, form: Form, tolerance: float) -> str:
    try:
        found = results(open_checked(model), form.feeds)
    except Exception as error:  # ONNX Runtime's errors have no common base.
        return str(error)[-250:]
    for name, wanted in form.expected.items():
        wanted = np.asarray(wanted, object if isinstance(wanted, bytes) else None)
        if not same(found[name], wanted, max(tolerance, TOLERANCES.get(wanted.dtype.name, 0))):
            return f"{name} is {found[name]!r}, not {wanted!r}"
    return ""


def convert(context: Context, form: Form, opset: int) -> Any:
    outputs = [f"--to={name}" for name in form.expected]
    return context.run("graph2onnx", *outputs, f"--opset={opset}", stdin=form.graph)


def distributions(context: Context) -> Tally:
    tally, count = Tally("random ops have TensorFlow's distribution"), 20_000
    logits = np.float32([[0, 1, -np.inf, 2]])
    draws: dict[str, Callable[[Any], Any]] = {
        "RandomUniform": lambda size: tf.random.uniform([size]),
        "RandomStandardNormal": lambda size: tf.random.normal([size]),
        "RandomUniformInt": lambda size: tf.random.uniform([size], -2, 3, tf.int32),
        "Multinomial": lambda size: tf.random.categorical(logits, size)[0],
    }
    for op, draw in draws.items():
        with tf.Graph().as_default() as graph:
            tf.identity(draw(tf.compat.v1.placeholder(tf.int32, [], "size")), "y")
        model = convert(context, Form(graph.as_graph_def().SerializeToString(), {}, {"y": 0}), 17)
        found = results(open_checked(model.stdout), {"size": np.int32(count)})["y"]
        # The distance of Kolmogorov and Smirnov. By chance it is this large once in 10^7 runs.
        samples = [np.sort(found), np.sort(draw(count))]
        ours, theirs = (np.searchsorted(it, np.concatenate(samples), "right") for it in samples)
        tally.record(op, np.abs(ours - theirs).max() < 0.03 * count)
    return tally


def run(context: Context) -> list[Tally]:
    right = Tally("converted one-op cases pass the checker and have TensorFlow's results")
    compared: dict[str, int] = {}
    refused = 0
    for case in cases(2 if context.quick else 16):
        if case.expected is None or is_open(case):
            continue
        compared.setdefault(case.op, 0)
        opset = OPSETS[case.seed % len(OPSETS)]
        is_rough = any("bfloat16" in str(getattr(it, "dtype", "")) for it in case.expected)
        for form in forms(case):
            if not context.is_refusal(result := convert(context, form, opset)):
                compared[case.op] += 1
                found = fault(result.stdout, form, TOLERANCES["bfloat16"] * is_rough)
                detail = (found, case.attrs, case.inputs)
                right.record(f"{case.op} {case.seed} at opset {opset}", not found, detail)
                break
        else:
            refused += 1
    right.remark = f"{refused} more are refused"
    if context.quick:
        return [right, distributions(context)]
    coverage = Tally("ops with a rule were compared")
    for op, count in compared.items():
        if not WITHOUT_RULE.fullmatch(op):
            coverage.record(op, count > 0, "every case was refused")
    return [right, coverage, distributions(context)]
