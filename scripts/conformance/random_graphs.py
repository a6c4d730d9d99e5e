"""The interpreter, the inferred shapes and the edits agree with TensorFlow on random graphs."""

import json
import subprocess
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.core.framework.graph_pb2 import GraphDef

from conformance.harness import Context, Tally
from conformance.runs import models, passes
from conformance.runs.engines import Interpreter, all_same, same
from conformance.runs.passes import Refused, Verdicts, compare
from conformance.runs.trial import DATA, OUTPUTS, Trial

# How many graphs come from graphdef-testing, and how many from TensorFlow's API.
FULL = (1400, 700)
QUICK = (24, 10)
PROBED_TENSORS = 25
# Always among ours: it adds zero to a ref variable between two writes.
COPYING_SEED = 694

Check = Callable[[Trial], Verdicts]


def graphs(context: Context, ours: Sequence[int], theirs: range) -> Iterator[tuple[str, Any]]:
    generator = context.tools / "examples/random_graph"
    subprocess.run([generator, context.scratch, *map(str, ours)], check=True)
    for seed in ours:
        yield (
            f"Rust seed {seed}",
            GraphDef.FromString((context.scratch / f"{seed}.pb").read_bytes()),
        )
    for seed in theirs:
        yield f"Python seed {seed}", models.build(seed)


def interpreted(interpreter: Interpreter, trial: Trial) -> Verdicts:
    for feeds, expected in zip(trial.feeds, trial.expected, strict=True):
        found = interpreter.outcome(trial.graph_def, OUTPUTS, feeds)
        holds, detail = compare(found, expected)
        yield holds or is_within_rounding(trial, feeds, found, expected), detail


def is_within_rounding(trial: Trial, feeds: Any, found: list[Any], expected: list[Any]) -> bool:
    """Loops can magnify rounding, so TensorFlow's own result may hang on its input's last bits."""
    moved = 0.0
    for factor in np.float32([1 - 2**-22, 1 + 2**-22]):
        nudged = feeds | {name: feeds[name] * factor for name in DATA}
        moved = max(moved, np.abs(trial.session.outcome(OUTPUTS, nudged)[0] - expected[0]).max())
    return all_same(found[1:], expected[1:]) and same(found[0], expected[0], float(moved))


def stated_shapes(trial: Trial) -> Verdicts:
    """Both for any input, and for the size that `--shape` gives."""
    tensors = trial.random.sample(trial.tensors, min(len(trial.tensors), PROBED_TENSORS))
    for feeds in trial.feeds:
        values = trial.session.live_values(tensors, feeds)
        for options in [], [f"--shape={name}={len(feeds[name])},2" for name in DATA]:
            result = trial.run_tool("graph-ops", "--json", *options)
            if result.returncode != 0:
                raise Refused(f"{options}: {result.stderr.decode()}")
            nodes = map(json.loads, result.stdout.splitlines())
            stated = {out["tensor"]: out["shape"] for node in nodes for out in node["outputs"]}
            for name, value in values.items():
                if (shape := stated[name]) is not None:
                    holds = tf.TensorShape(shape).is_compatible_with(np.shape(value))
                    yield holds, (name, options, shape, np.shape(value))


def judge(
    context: Context, checks: dict[str, Check], ours: Sequence[int], theirs: range
) -> list[Tally]:
    runnable = Tally("random graphs run in TensorFlow")
    tallies = {claim: Tally(claim) for claim in checks}
    for name, graph_def in graphs(context, ours, theirs):
        try:
            trial = Trial(context, name, graph_def)
        except (ValueError, tf.errors.OpError) as error:
            runnable.record(name, False, str(error)[-500:])
            continue
        runnable.record(name, True)
        for claim, check in checks.items():
            trial.random.seed(name + claim)
            try:
                verdicts = list(check(trial))
            except (Refused, ValueError, KeyError, tf.errors.OpError) as error:
                verdicts = [(False, str(error))]
            wrong = [detail for holds, detail in verdicts if not holds]
            if verdicts:
                tallies[claim].record(name, not wrong, wrong[:1])
    return [runnable, *tallies.values()]


def all_checks(context: Context) -> dict[str, Check]:
    interpreter = Interpreter(context)
    return {
        "graphs have TensorFlow's results and effects in the interpreter": (
            lambda trial: interpreted(interpreter, trial)
        ),
        "graphs run with the shapes that graph-ops states": stated_shapes,
        **{f"graphs compute the same after {name}": f for name, f in passes.CHECKS.items()},
    }


def run(context: Context) -> list[Tally]:
    ours, theirs = QUICK if context.quick else FULL
    return judge(context, all_checks(context), sorted({*range(ours), COPYING_SEED}), range(theirs))
