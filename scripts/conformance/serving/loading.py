"""A model in TensorFlow's session, and the runs that it can make."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.python.saved_model.loader_impl import parse_saved_model

from conformance.serving.feeds import likely_feeds

v1 = tf.compat.v1
FAILURES = (
    tf.errors.OpError,
    ValueError,
    TypeError,
    KeyError,
    RuntimeError,
    AttributeError,
    OSError,
)
VARIABLES = ("Variable", "VariableV2", "VarHandleOp")
READS = (*VARIABLES, "ReadVariableOp", "ResourceGather")


@dataclass
class Run:
    """What to feed and fetch, by key, and the options that ask the tools for it."""

    options: list[str]
    inputs: dict[str, str]
    outputs: dict[str, str]
    values: dict[str, Any]

    @property
    def feeds(self) -> dict[str, Any]:
        return {self.inputs[key]: value for key, value in self.values.items()}


def meta_graph_of(folder: Path) -> Any:
    every = parse_saved_model(str(folder)).meta_graphs
    return next((it for it in every if list(it.meta_info_def.tags) == ["serve"]), every[0])


def load(path: Path) -> Any:
    """A session with the weights of a SavedModel folder or a checkpoint prefix."""
    with tf.Graph().as_default():
        session = v1.Session()
        if path.is_dir():
            v1.saved_model.load(session, meta_graph_of(path).meta_info_def.tags, str(path))
        else:
            meta_graph = v1.MetaGraphDef.FromString(Path(f"{path}.meta").read_bytes())
            # Python fails to parse a version such as 0.12.head.
            meta_graph.meta_info_def.tensorflow_version = ""
            saver = v1.train.import_meta_graph(meta_graph, clear_devices=True)
            is_sharded = Path(f"{path}-00000-of-00001").exists()
            saver.restore(session, f"{path}-?????-of-00001" if is_sharded else str(path))
            session.run(v1.tables_initializer())
    return session


def signature_runs(folder: Path, graph: Any = None) -> list[tuple[Run, dict[str, Any]]]:
    found = []
    for name, signature in sorted(meta_graph_of(folder).signature_def.items()):
        inputs, outputs = (
            {k: it.name for k, it in side.items()} for side in (signature.inputs, signature.outputs)
        )
        if outputs and not name.startswith("__") and all([*inputs.values(), *outputs.values()]):
            specs = {
                key: tf.TensorSpec(
                    tf.TensorShape(it.tensor_shape), tf.as_dtype(it.dtype).base_dtype
                )
                if it.HasField("tensor_shape") or graph is None
                else graph.get_tensor_by_name(it.name)
                for key, it in signature.inputs.items()
            }
            found.append((Run(["--signature", name], inputs, outputs, {}), specs))
    return found


def deepest_run(graph: Any) -> list[tuple[Run, dict[str, Any]]]:
    """Without signatures: the results of the forward pass that read the most variables."""
    upstream: dict[Any, frozenset[Any]] = {}
    for op in graph.get_operations():
        sources = [tensor.op for tensor in op.inputs] + op.control_inputs
        is_plain = op.type in READS or not (
            op.op_def.is_stateful or op.type.startswith(("Assign", "Apply"))
        )
        if is_plain and all(it in upstream for it in sources) and "gradients" not in op.name:
            own = [op] if op.type in (*VARIABLES, "Placeholder") else []
            upstream[op] = frozenset(own).union(*(upstream[it] for it in sources))
    ends = [
        op
        for op in upstream
        if op.outputs and op.outputs[0].dtype.is_floating and op.type not in READS
    ]
    ends.sort(key=lambda op: -sum(it.type in VARIABLES for it in upstream[op]))
    found = []
    for op in ends[:6]:
        specs = {it.name: it.outputs[0] for it in upstream[op] if it.type == "Placeholder"}
        inputs = {name: f"{name}:0" for name in specs}
        found.append((Run(["--to", op.name], inputs, {op.name: f"{op.name}:0"}, {}), specs))
    return found


def working_runs(path: Path) -> list[Run]:
    """The runs for which TensorFlow accepts one of the likely feeds."""
    with load(path) as session:
        graph_def, runs = session.graph.as_graph_def(), []
        signed = signature_runs(path, session.graph) if path.is_dir() else []
        for run, specs in signed or deepest_run(session.graph):
            for run.values in likely_feeds(graph_def, specs):
                try:
                    session.run(run.outputs, run.feeds)
                except FAILURES:
                    continue
                runs.append(run)
                break
    return runs if signed else runs[:2]


def difference(expected: dict[str, Any], actual: dict[str, Any], tolerance: float = 1e-5) -> str:
    """Empty if the results are equal, up to the rounding that folding constants changes."""
    for key, value in expected.items():
        wanted, got = np.asarray(value), np.asarray(actual[key])
        if wanted.shape != got.shape or (
            wanted.dtype != got.dtype and wanted.dtype.kind not in "OS"
        ):
            return f"{key} is {got.dtype}{got.shape}, not {wanted.dtype}{wanted.shape}"
        if wanted.dtype.kind in "fc":
            scale = np.abs(wanted[np.isfinite(wanted)]).max(initial=0)
            is_equal = np.allclose(
                wanted, got, rtol=tolerance, atol=tolerance * scale, equal_nan=True
            )
        else:
            is_equal = wanted.tolist() == got.tolist()
        if not is_equal:
            return f"{key} is {got.ravel()[:4]}, not {wanted.ravel()[:4]}"
    return ""
