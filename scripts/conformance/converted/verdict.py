"""Converts a model as a user would, following the tool's advice, and judges the result."""

from dataclasses import dataclass

import numpy as np

from conformance.converted.runtime import Trial, Values, open_checked, results
from conformance.harness import Context


@dataclass
class Verdict:
    # One of these two is set, unless the model is right.
    refusal: str = ""
    fault: str = ""
    model: bytes = b""


def difference(expected: Values, found: Values) -> str:
    """Empty if the results are equal, up to the rounding of another order of operations."""
    for key, value in expected.items():
        wanted, got = np.asarray(value, object if isinstance(value, bytes) else None), found[key]
        if (wanted.shape, wanted.dtype) != (got.shape, got.dtype):
            return f"{key} is {got.dtype}{got.shape}, not {wanted.dtype}{wanted.shape}"
        if wanted.dtype.kind == "f":
            tolerance = 1e-2 if wanted.dtype == np.float16 else 1e-4
            scale = np.abs(wanted[np.isfinite(wanted)]).max(initial=0)
            is_equal = np.allclose(wanted, got, tolerance, tolerance * scale, equal_nan=True)
        else:
            is_equal = wanted.tolist() == got.tolist()
        if not is_equal:
            return f"{key} is {got.ravel()[:4]}, not {wanted.ravel()[:4]}"
    return ""


def judge(context: Context, trial: Trial) -> Verdict:
    options, feeds = list(trial.options), trial.runs[0][0]
    result = context.run("graph2onnx", trial.path, *options)
    flags = [key for key, it in feeds.items() if it.dtype == bool and not it.ndim]
    flags = [key for key in flags if not any(values[key] for values, _ in trial.runs)]
    if result.returncode and flags:
        options += [f"--bind={key}=false" for key in flags]
        result = context.run("graph2onnx", trial.path, *options)
    if b"needs the rank" in result.stderr:
        unranked = [key for key in feeds if f"'{key}'".encode() in result.stderr]
        options += [f"--shape={key}={','.join('?' * feeds[key].ndim)}" for key in unranked]
        result = context.run("graph2onnx", trial.path, *options)
    if b"--state" in result.stderr:
        result = context.run("graph2onnx", trial.path, *options, "--state")
    if result.returncode:
        return Verdict(refusal=result.stderr.decode())
    try:
        session = open_checked(result.stdout)
        states = {
            it.name: trial.variable(it.name) for it in session.get_inputs() if it.name not in feeds
        }
        for feeds, expected in trial.runs:
            found = results(session, feeds | states)
            if fault := difference(expected, found):
                return Verdict(fault=fault)
            states = {name: found[f"{name}/next"] for name in states}
    except Exception as error:  # ONNX Runtime's errors have no common base.
        return Verdict(fault=f"{type(error).__name__}: {error}")
    return Verdict(model=result.stdout)
