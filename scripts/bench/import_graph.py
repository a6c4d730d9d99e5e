"""Races graph-check, as a whole process, against import_graph_def in a running Python.

Usage: python -m bench.import_graph GRAPH_CHECK FILE
"""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import tensorflow.compat.v1 as tf


def median_seconds(work: Callable[[], object], rounds: int) -> float:
    times = []
    for _ in range(rounds):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return statistics.median(times)


def main(tool: str, file: str) -> None:
    graph_def = tf.GraphDef.FromString(Path(file).read_bytes())
    graphs = []  # Kept, so that freeing them is not timed.

    def import_graph() -> None:
        graphs.append(tf.Graph())
        with graphs[-1].as_default():
            tf.import_graph_def(graph_def, name="")

    ours = median_seconds(lambda: subprocess.run([tool, file], capture_output=True, check=True), 15)
    theirs = median_seconds(import_graph, 3)
    print(
        f"graph-check {ours * 1000:.0f} ms, import_graph_def {theirs:.2f} s: {theirs / ours:.0f}x"
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
