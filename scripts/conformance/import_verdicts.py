"""What the running TensorFlow's import says of some files, even of those that crash it.

As a script it runs under each release's own Python, the oldest of which is 3.7: it reads paths
from stdin and prints a JSON list.
"""

from __future__ import annotations

import json
import multiprocessing
import os
import sys
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path

import tensorflow as tf


def import_error(path: str) -> str | None:
    try:
        with tf.Graph().as_default():
            tf.import_graph_def(tf.compat.v1.GraphDef.FromString(Path(path).read_bytes()), name="")
    except Exception as error:  # Import raises a dozen kinds, and each is a refusal.
        return f"{type(error).__name__}: {error}"[:300]
    return None


def silence() -> None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())


def import_errors(paths: list[str]) -> list[str | None]:
    """Imports in a subprocess, and starts another each time that TensorFlow aborts."""
    errors: list[str | None] = []
    while len(errors) < len(paths):
        with ProcessPoolExecutor(1, multiprocessing.get_context("fork"), silence) as pool:
            try:
                for path in paths[len(errors) :]:
                    errors.append(pool.submit(import_error, path).result())
            except BrokenProcessPool:
                errors.append("the process crashed")
    return errors


if __name__ == "__main__":
    print(json.dumps(import_errors(sys.stdin.read().splitlines())))
