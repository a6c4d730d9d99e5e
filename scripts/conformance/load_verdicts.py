"""What the running TensorFlow's loaders make of some SavedModels.

As a script it runs under each release's own Python, the oldest of which is 3.7: it reads folders
from stdin and prints a JSON line for each.
"""

from __future__ import annotations

import contextlib
import importlib
import json
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

v1 = tf.compat.v1


def meta_graph_in(folder: str) -> Any:
    loader = importlib.import_module("tensorflow.python.saved_model.loader_impl")
    all_graphs = loader.parse_saved_model(folder).meta_graphs
    return max(all_graphs, key=lambda meta: list(meta.meta_info_def.tags) == ["serve"])


def feeds_for(signature: Any) -> dict[str, Any]:
    """The same arrays in every release: fractions, zeros for indices, and empty strings."""
    feeds = {}
    for key, info in signature.inputs.items():
        shape = [max(dim.size, 1) for dim in info.tensor_shape.dim]
        dtype = tf.as_dtype(info.dtype)
        if dtype == tf.string:
            feeds[key] = np.full(shape, b"", dtype=object)
        else:
            fractions = np.random.RandomState(0).uniform(size=shape)
            feeds[key] = np.asarray(fractions).astype(dtype.as_numpy_dtype)
    return feeds


def in_session(folder: str, meta_graph: Any) -> Callable[[], dict[str, Any]]:
    """Python's loader for sessions, which takes the steps of the C++ loader of servers."""
    session = v1.Session(graph=tf.Graph())
    with session.graph.as_default():
        v1.saved_model.load(session, list(meta_graph.meta_info_def.tags), folder)

    def run() -> dict[str, Any]:
        signature = meta_graph.signature_def["serving_default"]
        feeds = {signature.inputs[key].name: value for key, value in feeds_for(signature).items()}
        return dict(session.run({key: out.name for key, out in signature.outputs.items()}, feeds))

    return run


def as_objects(folder: str, meta_graph: Any) -> Callable[[], dict[str, Any]]:
    """tf.saved_model.load."""
    model = tf.compat.v2.saved_model.load(folder, list(meta_graph.meta_info_def.tags))

    def run() -> dict[str, Any]:
        feeds = feeds_for(meta_graph.signature_def["serving_default"])
        function = model.signatures["serving_default"]
        outputs = function(**{key: tf.constant(value) for key, value in feeds.items()})
        return {key: value.numpy() for key, value in outputs.items()}

    return run


def verdict(loader: Any, folder: str) -> dict[str, Any]:
    """`refusal` if loading fails, `failure` if running does, else the `numbers` that come out."""
    stage = "refusal"
    try:
        run = loader(folder, meta_graph_in(folder))
        stage = "failure"
        outputs = [np.asarray(value) for _, value in sorted(run().items())]
    except Exception as error:  # Loaders raise a dozen kinds, and each is a refusal.
        return {stage: f"{type(error).__name__}: {error}"[:2000]}
    numbers = [array.ravel()[:100].tolist() for array in outputs if array.dtype.kind in "fiu"]
    return {"numbers": [number for part in numbers for number in part]}


if __name__ == "__main__":
    v1.enable_eager_execution()
    for line in sys.stdin.read().splitlines():
        with contextlib.redirect_stdout(sys.stderr):
            verdicts = {"session": verdict(in_session, line), "objects": verdict(as_objects, line)}
        print(json.dumps(verdicts), flush=True)
