"""TensorFlow's session and our interpreter, behind the same questions."""

import copy
import subprocess
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any
from unittest import mock

import numpy as np
import tensorflow as tf
from tensorflow.core.framework.graph_pb2 import GraphDef
from tensorflow.core.framework.tensor_pb2 import TensorProto
from tensorflow.python.framework import function

from conformance.harness import Context
from conformance.oracle import all_nodes, import_graph

Values = dict[str, Any]
# The variables of a random graph, and the values that they start each run with.
VARIABLES = {"total": np.int32(1), "steps": np.int32(2)}


def same(left: Any, right: Any, tolerance: float = 1e-4) -> bool:
    # A quantized type is a record of one integer.
    left, right = (
        it.view(it.dtype[0]) if it.dtype.names else it for it in map(np.asarray, (left, right))
    )
    if left.dtype != right.dtype or left.shape != right.shape:
        return False
    if "float" not in left.dtype.name and left.dtype.kind != "c":
        return bool(np.array_equal(left, right))
    left, right = left.astype(np.complex128), right.astype(np.complex128)
    return bool(np.allclose(left, right, rtol=tolerance, atol=tolerance, equal_nan=True))


def all_same(left: list[Any], right: list[Any]) -> bool:
    return len(left) == len(right) and all(map(same, left, right))


class Session:
    """TensorFlow with its optimizers off, since they change which stateful nodes run."""

    def __init__(self, graph_def: Any, rename: Callable[[str], str] = str) -> None:
        config = tf.compat.v1.ConfigProto(operation_timeout_in_ms=60_000)
        config.graph_options.optimizer_options.opt_level = tf.compat.v1.OptimizerOptions.L0
        config.graph_options.rewrite_options.disable_meta_optimizer = True
        # A call optimizes its function by a configuration of its own.
        graph_def = copy.deepcopy(graph_def)
        for node in all_nodes(graph_def):
            if node.op.endswith("PartitionedCall"):
                node.attr["config_proto"].s = config.SerializeToString()
        # Python fails to wrap a generic function, which the runtime has by then and can run.
        with mock.patch.object(function, "from_library", return_value=[]):
            self.graph = import_graph(graph_def)
        self.nodes = {node.name for node in graph_def.node}
        self.rename = rename
        self.probes: Values = {}
        self.resets: list[Any] = []
        self.reads: Values = {}
        with self.graph.as_default():
            for name, start in VARIABLES.items():
                if rename(name) in self.nodes:
                    self.add_variable(name, start)
        self.session = tf.compat.v1.Session(graph=self.graph, config=config)

    def add_variable(self, name: str, start: Any) -> None:
        variable = self.graph.get_tensor_by_name(f"{self.rename(name)}:0")
        if variable.dtype == tf.resource:
            self.resets.append(tf.raw_ops.AssignVariableOp(resource=variable, value=start))
            self.reads[name] = tf.raw_ops.ReadVariableOp(resource=variable, dtype=tf.int32)
        else:
            self.resets.append(tf.raw_ops.Assign(ref=variable, value=start))
            self.reads[name] = variable + 0

    def fetch(self, fetches: Any, feeds: Values) -> Any:
        """Runs from fresh variables. An edit may have dropped a placeholder that is not needed."""
        self.session.run(self.resets)
        renamed = {self.rename(name): value for name, value in feeds.items()}
        given = {f"{name}:0": value for name, value in renamed.items() if name in self.nodes}
        return self.session.run(fetches, given)

    def outcome(self, outputs: list[str], feeds: Values) -> list[Any]:
        """The outputs, and then the variables. One that the graph lacks keeps its value."""
        results = self.fetch([f"{self.rename(name)}:0" for name in outputs], feeds)
        return [*results, *(VARIABLES | self.session.run(self.reads)).values()]

    def live_values(self, tensors: Iterable[str], feeds: Values) -> Values:
        """The values of those tensors that are not in a branch that the run leaves out."""
        found = self.fetch({name: self.probe(name) for name in tensors}, feeds)
        return {name: value for name, (value, index) in found.items() if index == 0}

    def probe(self, name: str) -> Any:
        if name not in self.probes:
            with self.graph.as_default():
                tensor = self.graph.get_tensor_by_name(name)
                # The stand-in reaches the Merge only after the tensor has, live or dead.
                with tf.control_dependencies([tensor]):
                    arrived = tf.raw_ops.ControlTrigger()
                with tf.control_dependencies([arrived]):
                    stand_in = tf.constant(np.zeros((), tensor.dtype.as_numpy_dtype))
                self.probes[name] = tuple(tf.raw_ops.Merge(inputs=[tensor, stand_in]))
        return self.probes[name]


@dataclass
class Refusal:
    message: str
    is_unimplemented: bool


class Interpreter:
    """The `run_graphs` example of graphdef-eval, whose source describes the commands."""

    def __init__(self, context: Context) -> None:
        self.folder = context.scratch
        program = context.tools / "examples/run_graphs"
        pipe = subprocess.PIPE
        self.process = subprocess.Popen([program], stdin=pipe, stdout=pipe, text=True, bufsize=1)

    def ask(self, graph_def: Any, commands: Iterable[tuple[str, str, Any]]) -> list[Any]:
        job = GraphDef()
        for command, name, value in commands:
            node = job.node.add(op=command, name=name)
            if value is not None:
                node.attr["value"].tensor.CopyFrom(tf.make_tensor_proto(value))
        (self.folder / "graph.pb").write_bytes(graph_def.SerializeToString())
        (self.folder / "job.pb").write_bytes(job.SerializeToString())
        assert self.process.stdin and self.process.stdout
        print(self.folder, file=self.process.stdin)
        answers: list[Any] = []
        while (line := self.process.stdout.readline().strip()) != ".":
            if not line:
                raise RuntimeError("the interpreter has stopped")
            if line[0] in "!?":
                answers.append(Refusal(line[1:], line[0] == "?"))
            else:
                answers.append(tf.make_ndarray(TensorProto.FromString(bytes.fromhex(line))))
        return answers

    def outcome(self, graph_def: Any, outputs: list[str], feeds: Values) -> list[Any]:
        """As `Session.outcome`."""
        variables = [node.name for node in graph_def.node if node.name in VARIABLES]
        answers = self.ask(
            graph_def,
            [
                *(("Set", name, VARIABLES[name]) for name in variables),
                *(("Feed", name, value) for name, value in feeds.items()),
                *(("Fetch", name, None) for name in outputs),
                ("Run", "", None),
                *(("Get", name, None) for name in variables),
            ],
        )
        count = len(answers) - len(variables)
        final = VARIABLES | dict(zip(variables, answers[count:], strict=True))
        return [*answers[:count], *final.values()]
