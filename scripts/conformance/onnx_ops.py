"""Each rule of graph2onnx gives TensorFlow's result in ONNX Runtime, or the node is refused."""

import re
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
# These are converted only where their inputs are constants.
WITHOUT_RULE = re.compile(
    "BroadcastGradientArgs|ConcatOffset|Dequantize|RaggedTensorToTensor|String.*|.*Regex.*"
    "|ReduceJoin|UnicodeDecode|Decode.*|Parse.*|.*Quantize.*|Requanti.*|Ragged.*|Substr|.*Encode.*"
    "|MatrixDeterminant|Cholesky|MatrixInverse|Matrix.*Solve|RGBToHSV|HSVToRGB|.*Shift|Digamma"
    "|TensorScatterM..|UnsortedSegment(Prod|M..)|SegmentM(ax|in)|DenseBincount|BlockLSTM.*"
    "|Resize(Bicubic|Area)|ScaleAndTranslate|MaxPoolWithArgmax|CTCGreedyDecoder|Multinomial"
    "|Sparse(Reorder|Slice|Cross.*)"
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
    # TensorFlow does not check the indices when the result is empty.
    if case.op.startswith("Gather") and 0 in np.shape(case.inputs[0]):
        return True
    return case.op.startswith("Random") or (has_nan and case.op in ("Max", "Min"))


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
        return [right]
    coverage = Tally("ops with a rule were compared")
    for op, count in compared.items():
        if not WITHOUT_RULE.fullmatch(op):
            coverage.record(op, count > 0, "every case was refused")
    return [right, coverage]
