"""What to convert, with feeds of two sizes and TensorFlow's results for them."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from conformance.converted.runtime import Trial
from conformance.corpus import Sample
from conformance.freezing import value_of, with_graphs
from conformance.harness import Context
from conformance.oracle import all_nodes, import_graph
from conformance.serving.feeds import likely_feeds
from conformance.serving.loading import (
    FAILURES,
    Run,
    deepest_run,
    difference,
    load,
    signature_runs,
    v1,
)

# The stateful ops that a frozen graph may have, none of which reaches outside the process.
HARMLESS = ("TensorArray", "Random", "Assert", "While", "If", "StatefulPartitionedCall")
LARGEST_FEED = 10**7


def first_value(path: Path, variable: str) -> Any:
    with load(path) as session:
        return value_of(session, variable)


def trial(name: str, path: Path, run: Run, specs: dict[str, Any], start: Any) -> Iterator[Trial]:
    """`start` opens a session. There is no trial if no feed fits, or if the results are random."""
    made = Trial(name, path, run.options, [], partial(first_value, path), run.inputs, run.outputs)
    with start() as session, start() as again:
        for run.values in likely_feeds(session.graph.as_graph_def(), specs):
            # A rate of dropout that keeps everything.
            run.values |= {key: np.float32(1) for key in specs if "keep" in key.lower()}
            shapes = [np.shape(it) for it in run.values.values()]
            if any(shapes == [np.shape(it) for it in old.values()] for old, _ in made.runs):
                continue
            try:
                expected = session.run(run.outputs, run.feeds)
                if difference(expected, again.run(run.outputs, run.feeds)):
                    return
            except FAILURES:
                continue
            made.runs.append((run.values, expected))
            if len(made.runs) == 2:
                break
    if made.runs:
        yield made


def of_model(path: Path) -> list[Trial]:
    name = f"{path.parent.name}/{path.name}"
    try:
        with load(path) as session:
            signed = signature_runs(path) if path.is_dir() else []
            runs = signed or deepest_run(session.graph)
        # Keras writes each signature twice.
        runs = [it for it in runs if it[0].options != ["--signature", "serve"]]
        found = (
            made
            for run, specs in runs
            for made in trial(f"{name} {run.options[1]}", path, run, specs, lambda: load(path))
        )
        return [*found] if signed else [next(found)]
    except (*FAILURES, StopIteration):
        return []


def of_frozen(sample: Sample) -> list[Trial]:
    """The ends of a graph without state, as far as they depend on a placeholder."""
    if not sample.kind.startswith("graphdef") or not (graph_def := sample.message()):
        return []
    try:
        graph = import_graph(graph_def)
        ops = {node.op for node in all_nodes(graph_def)}
        if any(graph.op_def_for_type(op).is_stateful and not op.startswith(HARMLESS) for op in ops):
            return []
        fed = {op.name: op.outputs[0] for op in graph.get_operations() if op.type == "Placeholder"}
        awaited = {it for op in graph.get_operations() for it in op.control_inputs}
        ends = [
            op.name
            for op in graph.get_operations()
            if len(op.outputs) == 1 and op.inputs and not op.outputs[0].consumers()
            if op not in awaited
        ][:8]
        known = [[size or 1024 for size in it.shape] for it in fed.values() if it.shape.rank]
        if not fed or not ends or any(np.prod(it, dtype=float) > LARGEST_FEED for it in known):
            return []
        inputs, outputs = ({name: f"{name}:0" for name in side} for side in (fed, ends))
        run = Run([f"--to={name}" for name in ends], inputs, outputs, {})
        config = v1.ConfigProto(operation_timeout_in_ms=20_000, allow_soft_placement=True)
        return [*trial(str(sample), sample.path, run, fed, lambda: v1.Session("", graph, config))]
    except FAILURES:
        return []


def of_real_models(context: Context) -> list[Trial]:
    found = [of_model(path) for path in with_graphs(context.models)] if context.models else []
    found += [] if context.quick else [of_frozen(sample) for sample in context.samples()]
    return [trial for trials in found for trial in trials]
