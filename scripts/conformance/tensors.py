"""graph-tensors' verdicts against real Session.run calls."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

from conformance.harness import Context, Tally
from conformance.oracle import import_graph

v1 = tf.compat.v1
FLAGS = ["outer:0", "inner:0"]
FAILURES = (tf.errors.OpError, ValueError, TypeError, KeyError)


def loops(x: Any) -> None:
    def outer(step: Any, value: Any) -> Any:
        _, value = tf.while_loop(lambda i, _: i < 2, lambda i, v: (i + 1, v * x), (0, value))
        return step + 1, tf.cond(step < 2, lambda: value + 1, lambda: value - 1)

    tf.identity(tf.while_loop(lambda step, _: step < 4, outer, (0, x))[1], name="y")
    tf.map_fn(tf.square, x, name="squares")


def conditionals(x: Any) -> None:
    outer, inner = (v1.placeholder(tf.bool, [], flag[:-2]) for flag in FLAGS)
    chosen = tf.cond(outer, lambda: tf.cond(inner, lambda: x + 1, lambda: -x), lambda: x * 2)
    tf.identity(chosen, name="y")


def handles(x: Any) -> None:
    variable = v1.get_variable("w", [3], use_resource=True)
    items = tf.raw_ops.TensorListFromTensor(
        tensor=x * variable, element_shape=tf.zeros([0], tf.int32)
    )
    tf.raw_ops.TensorListStack(input_handle=items, element_shape=-1, element_dtype=tf.float32)
    v1.global_variables_initializer()


def tables(x: Any) -> None:
    for name in ("first", "second"):
        values = v1.placeholder(tf.float32, [2], f"{name}_values")
        table = v1.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer([1, 2], values), 0.0)
        tf.add(table.lookup(v1.placeholder(tf.int32, [3], f"{name}_keys")), x, name=name)
    v1.tables_initializer()


class Model:
    """A graph as a user gets it: exported, and imported again."""

    def __init__(self, context: Context, build: Callable[[Any], None]) -> None:
        with tf.Graph().as_default() as built:
            build(v1.placeholder(tf.float32, [3], "x"))
        self.context, self.path = context, context.scratch / f"{build.__name__}.pb"
        self.path.write_bytes(built.as_graph_def().SerializeToString())
        self.graph = import_graph(built.as_graph_def())
        ops = self.graph.get_operations()
        self.tensors = [tensor for op in ops for tensor in op.outputs]
        self.inputs = [op.outputs[0].name for op in ops if op.type == "Placeholder"]
        self.setup = [op.name for op in ops if op.name.startswith("init")]

    def ask(self, *args: str) -> list[dict[str, Any]]:
        return self.context.json_lines("graph-tensors", self.path, *args)

    def with_rows(self, rows: list[dict[str, Any]]) -> list[tuple[Any, dict[str, Any]]]:
        """Each tensor and its row. None may be missing; those on what else is needed follow."""
        return list(zip(self.tensors, rows[: len(self.tensors)], strict=True))

    def value(self, name: str, flag: bool = True) -> Any:
        tensor = self.graph.get_tensor_by_name(name)
        shape = [size or 3 for size in tensor.shape.as_list()] if tensor.shape.rank else []
        return np.full(shape, flag, tensor.dtype.as_numpy_dtype)

    def runs(self, fetch: str, fed: list[str], setup: list[str], flags: int = 3) -> bool:
        """Whether the run succeeds. Bit n of `flags` is the value of FLAGS[n]."""
        chosen = {name: bool(flags >> bit & 1) for bit, name in enumerate(FLAGS)}
        config = v1.ConfigProto(operation_timeout_in_ms=5000)
        config.graph_options.rewrite_options.disable_meta_optimizer = True
        try:
            feeds = {name: self.value(name, chosen.get(name, True)) for name in fed}
            with v1.Session(graph=self.graph, config=config) as session:
                session.run(setup, feeds if setup else None)
                session.run(fetch, feeds)
        except FAILURES:
            return False
        return True


def run(context: Context) -> list[Tally]:
    v1.disable_control_flow_v2()
    models = [Model(context, build) for build in (loops, conditionals, handles, tables)]
    return [*fetches(models), feeds(models[0]), needs(models[-1])]


def offered(row: dict[str, Any]) -> list[str]:
    texts = [row.get("error", ""), *row["warnings"]]
    return [
        n
        for text in texts
        for names in re.findall("; use (.*) instead", text)
        for n in names.split(" or ")
    ]


def fetches(models: list[Model]) -> list[Tally]:
    accepted = Tally("accepted fetches run, whatever the predicates are")
    warned = Tally("fetches with a warning fail for some predicates and run for others")
    refused = Tally("refused fetches fail, give a handle, or have a value just once in their loop")
    instead = Tally("tensors offered instead can be fetched")
    for model in models:
        settings = range(4) if FLAGS[0] in model.inputs else [3]
        rows = model.ask(*(f"--fetch={tensor.name}" for tensor in model.tensors))
        works = {
            tensor.name: [
                model.runs(tensor.name, model.inputs, model.setup, flags) for flags in settings
            ]
            for tensor in model.tensors
        }
        for tensor, row in model.with_rows(rows):
            results = works[tensor.name]
            if "error" in row:
                is_harmless = tensor.dtype == tf.resource or occurs_once(tensor)
                refused.record(tensor.name, not any(results) or is_harmless, results)
            elif row["warnings"]:
                warned.record(tensor.name, any(results) and not all(results), results)
            else:
                accepted.record(tensor.name, all(results), results)
            for name in offered(row):
                instead.record(f"{name} for {tensor.name}", all(works[name]))
    return [accepted, warned, refused, instead]


def occurs_once(tensor: Any) -> bool:
    """An outermost Enter, or the side of a loop's Switch that leads to its Exit."""
    op = tensor.op
    leaves = op.type == "Switch" and tensor.value_index == 0 and op.inputs[1].op.type == "LoopCond"
    return bool(leaves or op.type == "Enter")


def feeds(model: Model) -> Tally:
    tally = Tally("feeds in and around loops run if accepted, and fail if refused")
    rows = model.ask(*(f"--feed={tensor.name}" for tensor in model.tensors), "--fetch=y")
    read = {tensor.name for tensor in upstream(model.graph.get_tensor_by_name("y:0"))}
    for tensor, row in model.with_rows(rows):
        if tensor.name in read:
            works = model.runs("y:0", ["x:0", tensor.name], [])
            tally.record(tensor.name, works == ("error" not in row), row)
    return tally


def upstream(tensor: Any) -> list[Any]:
    found = {tensor.name: tensor}
    pending = [tensor]
    while pending:
        new = [one for one in pending.pop().op.inputs if one.name not in found]
        found.update({one.name: one for one in new})
        pending += new
    return list(found.values())


def needs(model: Model) -> Tally:
    tally = Tally("what is listed to feed and to run first is enough, and none of it is spare")
    for fetch in ("first:0", "second:0"):
        rows = model.ask("--fetch", fetch)
        fed = [row["tensor"] for row in rows if row["role"] == "needs-feed"]
        setup = [row["name"] for row in rows if row["role"] == "run-first"]
        tally.record(fetch, model.runs(fetch, fed, setup), rows)
        for name in fed + setup:
            without = [[other for other in names if other != name] for names in (fed, setup)]
            tally.record(f"{fetch} without {name}", not model.runs(fetch, without[0], without[1]))
    return tally
