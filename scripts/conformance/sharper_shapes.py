"""Shapes that are sharper than TensorFlow's hold when the graph runs.

Each such tensor is passed through an EnsureShape, which checks it in every iteration of a loop.
Where TensorFlow's own shapes do not hold, ours are compared with those of several runs.
"""

from contextlib import suppress
from typing import Any

import numpy as np
import tensorflow as tf

from conformance.harness import Context, Tally
from conformance.inference import models, unguaranteed
from conformance.inference.cases import add_node, shape_value
from conformance.inference.compare import (
    Facts,
    implies,
    our_facts,
    tensorflow_facts,
    without_recorded_shapes,
)
from conformance.oracle import import_graph

UNKNOWN_SIZE = 3
MAX_CORPUS_NODES = 3000
HARMLESS_STATE = ("TensorArray", "Stack", "Random", "Multinomial", "Assert")


def sharper_tensors(context: Context, graph: Any, operations: Any) -> dict[str, Facts]:
    """Those that an EnsureShape can follow: it gives no ref, and cannot sit on a back edge."""
    theirs = tensorflow_facts(node for node in operations if "NextIteration" not in node.type)
    ours, _ = our_facts(context, graph.SerializeToString())
    sharper = [name for name in theirs if not implies(theirs[name].shape, ours[name].shape)]
    return {name: ours[name] for name in sharper if not str(ours[name].dtype).endswith("_ref")}


def with_checks(graph_def: Any, claims: dict[str, Facts]) -> tuple[Any, int]:
    """The graph with a check between each tensor and its consumers, and the number of checks."""
    graph = without_recorded_shapes(graph_def)
    checks: dict[str, str] = {}
    for node in graph.node:
        for position, written in enumerate(node.input):
            tensor = written if ":" in written else f"{written}:0"
            if tensor in claims:
                node.input[position] = checks.setdefault(tensor, f"check{len(checks)}")
    for tensor, check in checks.items():
        dtype = tf.compat.v1.AttrValue(type=tf.as_dtype(claims[tensor].dtype).as_datatype_enum)
        add_node(
            graph, check, "EnsureShape", tensor, T=dtype, shape=shape_value(claims[tensor].shape)
        )
    return graph, len(checks)


def plain_session(graph: Any) -> Any:
    """A session that optimises nothing away."""
    config = tf.compat.v1.ConfigProto(allow_soft_placement=True, operation_timeout_in_ms=20_000)
    config.graph_options.rewrite_options.disable_meta_optimizer = True
    config.graph_options.optimizer_options.opt_level = tf.compat.v1.OptimizerOptions.L0
    return tf.compat.v1.Session(graph=graph, config=config)


def run_error(graph_def: Any, targets: list[str]) -> str | None:
    """Runs the targets on random inputs."""
    random, feeds = np.random.default_rng(0), {}
    try:
        graph = import_graph(graph_def)
        for node in graph.get_operations():
            if node.type == "Placeholder":
                tensor = node.outputs[0]
                sizes = [size or UNKNOWN_SIZE for size in tensor.shape.as_list()]
                feeds[tensor] = random.random(sizes).astype(tensor.dtype.as_numpy_dtype)
        with plain_session(graph) as session:
            session.run(targets, feeds)
    except (ValueError, TypeError, KeyError, tf.errors.OpError) as error:
        return str(error)
    return None


def is_harmless(operation: Any) -> bool:
    has_state = operation.op_def.is_stateful and not operation.type.startswith(HARMLESS_STATE)
    return not has_state and "File" not in operation.type and "PyFunc" not in operation.type


def frozen_corpus_graphs(context: Context) -> list[tuple[str, Any]]:
    graphs = []
    for sample in [] if context.quick else context.samples():
        if sample.facts.get("tf_import") == "ok":
            graph = sample.graph()
            if 0 < len(graph.node) <= MAX_CORPUS_NODES and not graph.library.function:
                graphs.append((str(sample), graph))
    return graphs


def shapes_in_runs(graph_def: Any) -> set[tuple[int, ...]]:
    """The shapes that `result` takes, over the feeds that the graph accepts."""
    shapes, graph = set(), import_graph(graph_def)
    for feeds in unguaranteed.FEEDS:
        with plain_session(graph) as session, suppress(tf.errors.InvalidArgumentError):
            shapes.add(session.run("result:0", feeds).shape)
    return shapes


def despite_records(context: Context) -> Tally:
    tally = Tally("graphs whose shape varies from run to run have ours in each")
    misleading = 0
    for name, graph in unguaranteed.graphs():
        ours = our_facts(context, graph.SerializeToString())[0]["result:0"].shape
        shapes = shapes_in_runs(graph)
        holds = len(shapes) > 1 and all(implies(list(shape), ours) for shape in shapes)
        tally.record(name, holds, f"we say {ours}, and it runs to {shapes}")
        theirs = tensorflow_facts(import_graph(graph).get_operations())["result:0"].shape
        misleading += not all(implies(list(shape), theirs) for shape in shapes)
    tally.remark = f"in {misleading}, TensorFlow's own shape does not hold"
    return tally


def run(context: Context) -> list[Tally]:
    holds = Tally("graphs run with every sharper shape enforced")
    caught = Tally("fail with a wrong shape enforced")
    generated, checked = dict(models.graphs()), 0
    for name, original in [*generated.items(), *frozen_corpus_graphs(context)]:
        graph = without_recorded_shapes(original)
        operations = import_graph(graph).get_operations()
        claims = sharper_tensors(context, graph, operations)
        targets = ["result"]
        if name not in generated:
            targets = [
                node.name for node in operations if not any(t.consumers() for t in node.outputs)
            ]
            if not claims or not all(map(is_harmless, operations)) or run_error(graph, targets):
                continue
        needed = tf.compat.v1.graph_util.extract_sub_graph(graph, targets)
        enforced, checks = with_checks(needed, claims)
        checked += checks
        if checks:
            error = run_error(enforced, targets)
            holds.record(name, error is None, error)
            wrong = {tensor: Facts(facts.dtype, [7] * 6) for tensor, facts in claims.items()}
            caught.record(name, run_error(with_checks(needed, wrong)[0], targets) is not None)
    holds.remark = f"{checked} tensors"
    return [holds, caught, despite_records(context)]
