"""Each kernel of graphdef-eval gives TensorFlow's result, or fails where TensorFlow does."""

from collections import Counter
from itertools import chain
from typing import Any

from conformance.harness import Context, Tally
from conformance.runs.engines import Interpreter, Refusal, same
from conformance.runs.one_op import LISTED, Case, cases, scene_cases

TOLERANCES = {"float16": 1e-2, "bfloat16": 6e-2, "float32": 1e-5, "float64": 1e-12}
TOLERANCES |= {"complex64": 1e-5, "complex128": 1e-12}


def results_of(interpreter: Interpreter, case: Case) -> list[Any]:
    fetches = [("Fetch", name, None) for name in case.outputs]
    return interpreter.ask(case.graph_def, [*fetches, ("Run", "", None)])


def run(context: Context) -> list[Tally]:
    interpreter = Interpreter(context)
    results = Tally("one-op cases have TensorFlow's results")
    refusals = Tally("one-op cases that TensorFlow refuses are refused")
    coverage = Tally("kernels were compared")
    compared = Counter({op: 0 for op, _, _ in LISTED})
    unimplemented = 0
    for case in chain(cases(10 if context.quick else 100), scene_cases()):
        found = results_of(interpreter, case)
        name, detail = str(case), (case.attrs, found, case.expected, case.inputs)
        if case.expected is None:
            refusals.record(name, isinstance(found[0], Refusal), detail)
        elif isinstance(found[0], Refusal) and found[0].is_unimplemented:
            unimplemented += 1
        else:
            compared[case.op] += 1
            results.record(name, agree(found, case.expected), detail)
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
