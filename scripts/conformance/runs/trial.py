"""One random graph, with its feeds and what TensorFlow makes of them."""

import random
from typing import Any

import numpy as np
import tensorflow as tf

from conformance.harness import Context
from conformance.runs.engines import VARIABLES, Session, Values

OUTPUTS = ["rows", "number", "effects"]
DATA = ["x", "y"]
FLAGS = ["count", "level", "flag", "training"]
BATCHES = [1, 2, 5]


class Trial:
    def __init__(self, context: Context, name: str, graph_def: Any) -> None:
        self.context = context
        self.name = name
        self.graph_def = graph_def
        self.random = random.Random(name)
        self.session = Session(graph_def)
        self.has_state = not self.session.nodes.isdisjoint(VARIABLES)
        self.feeds = [self.random_feeds(batch) for batch in BATCHES]
        del self.feeds[0]["training"]
        self.expected = [self.session.outcome(OUTPUTS, feeds) for feeds in self.feeds]
        self.tensors = self.plain_tensors()

    def random_feeds(self, batch: int) -> Values:
        generator = np.random.default_rng(self.random.getrandbits(32))
        return {
            **{name: generator.uniform(-1, 1, (batch, 2)).astype(np.float32) for name in DATA},
            "count": np.int32(self.random.randint(-1, 3)),
            "level": np.float32(self.random.randint(0, 2) / 2),
            **{name: np.bool_(self.random.getrandbits(1)) for name in ["flag", "training"]},
        }

    def plain_tensors(self) -> list[str]:
        """The numeric tensors outside loops, of the nodes that the outputs need."""
        graph = self.session.graph
        needed, pending = set(), [graph.get_operation_by_name(name) for name in OUTPUTS]
        while pending:
            if (op := pending.pop()) not in needed:
                needed.add(op)
                pending += sources(op)
        depths: dict[Any, int] = {}
        for op in graph.get_operations():
            depth = next((depths[source] for source in sources(op) if source in depths), 0)
            depths[op] = depth + op.type.endswith("Enter") - op.type.endswith("Exit")
        outside = [op for op, depth in depths.items() if depth == 0 and op in needed]
        plain = [tf.float32, tf.int32, tf.int64, tf.bool]
        return [out.name for op in outside for out in op.outputs if out.dtype in plain]

    def run_tool(self, tool: str, *args: str) -> Any:
        return self.context.run(tool, *args, stdin=self.graph_def.SerializeToString())


def sources(op: Any) -> list[Any]:
    return [*(tensor.op for tensor in op.inputs), *op.control_inputs]
