"""What TensorFlow's session computes for a model or a frozen graph, on feeds that it accepts."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from conformance.corpus import Sample
from conformance.oracle import all_nodes, import_graph
from conformance.serving.feeds import likely_feeds
from conformance.serving.loading import FAILURES, Run, difference, load, v1, working_runs

INITIALIZERS = re.compile("(InitializeTable|LookupTableImport)(V2)?")
# A stranger's graph is run only if its stateful ops are among these, which stay inside the session.
HARMLESS = re.compile(
    "(Random|TensorArray|Stack|HashTable|MutableHashTable|LookupTable|Iterator|OneShotIterator).*"
    "|(Tensor|TensorSlice|Range)Dataset|InitializeTable(V2)?|TruncatedNormal|Multinomial"
    "|Assert|Print|CheckNumerics|If|Case|While|StatefulPartitionedCall"
)
MOST_OUTPUTS = 40


@dataclass
class Answer:
    """A run that gives the same results twice."""

    path: Path
    run: Run
    results: dict[str, Any]

    def __str__(self) -> str:
        return " ".join(["/".join(self.path.parts[-2:]), *self.run.options[1:2]])


def repeatable(path: Path, run: Run, session: Callable[[], Any]) -> list[Answer]:
    with session() as first:
        results = first.run(run.outputs, run.feeds)
        # A random result with few possible values often repeats once.
        is_small = all(np.size(it) < 4 for it in results.values())
        is_random = any(op.type == "RandomUniformInt" for op in first.graph.get_operations())
    for _ in range(10 if is_small and is_random else 1):
        with session() as other:
            if difference(results, other.run(run.outputs, run.feeds)):
                return []
    return [Answer(path, run, results)]


def of_model(path: Path) -> list[Answer]:
    try:
        return [
            it
            for run in working_runs(path)
            if run.outputs
            for it in repeatable(path, run, lambda: load(path))
        ]
    except FAILURES:
        return []


def is_harmless(op: str) -> bool:
    definition = tf.compat.v1.get_default_graph().op_def_for_type(op)
    return bool(HARMLESS.fullmatch(op)) or not (
        definition.is_stateful or "File" in op or "Py" in op
    )


def of_frozen_graph(sample: Sample) -> list[Answer]:
    """The outputs are the tensors of the nodes that nothing consumes."""
    graph_def = sample.graph()
    try:
        functions = {function.signature.name for function in graph_def.library.function}
        if not all(map(is_harmless, {node.op for node in all_nodes(graph_def)} - functions)):
            return []
        for node in all_nodes(graph_def):
            node.device = ""
        graph = import_graph(graph_def)
    except (*FAILURES, AttributeError):
        return []
    operations = graph.get_operations()
    awaited = {source for op in operations for source in op.control_inputs}
    ends = [op for op in operations if op.inputs and op not in awaited and op.type != "Exit"]
    ends = [op for op in ends if op.outputs and not any(it.consumers() for it in op.outputs)]
    tensors = [op.outputs[0] for op in ends if op.outputs[0].dtype.is_numpy_compatible]
    outputs = {tensor.name: tensor.name for tensor in tensors[:MOST_OUTPUTS]}
    specs = {op.name: op.outputs[0] for op in operations if op.type == "Placeholder"}

    def session() -> Any:
        made = v1.Session(graph=graph, config=v1.ConfigProto(operation_timeout_in_ms=60_000))
        made.run([op for op in operations if INITIALIZERS.fullmatch(op.type)])
        return made

    try:
        for values in likely_feeds(graph_def, specs) if outputs else []:
            try:
                run = Run([], {name: f"{name}:0" for name in specs}, outputs, values)
                return repeatable(sample.path, run, session)
            except FAILURES:
                continue
    except (*FAILURES, MemoryError):
        pass
    return []
