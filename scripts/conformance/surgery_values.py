"""Edited graphs compute what the originals do."""

import random
import re
import subprocess
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.core.framework.graph_pb2 import GraphDef

from conformance import surgery_models as models
from conformance.harness import ORACLES, Context, Tally
from conformance.oracle import import_error, import_graph, run_graph, source_of
from conformance.surgery_models import Model

TF1_PYTHON = ORACLES / "tf1/bin/python"
QUICK_BYTES = 100_000


def close(left: Any, right: Any) -> bool:
    left, right = np.asarray(left), np.asarray(right)
    if left.dtype.kind != "f" or left.shape != right.shape:
        return bool(np.array_equal(left, right))
    return bool(np.allclose(left, right, rtol=1e-3, atol=1e-4, equal_nan=True))


class Prover:
    def __init__(self, context: Context) -> None:
        self.context = context
        self.tallies: dict[str, Tally] = {}
        self.skipped_cuts: Counter[str] = Counter()

    def tally(self, claim: str) -> Tally:
        return self.tallies.setdefault(claim, Tally(claim))

    def record(self, claim: str, case: object, holds: bool, detail: object = "") -> None:
        self.tally(claim).record(case, holds, detail)

    def edited(self, graph: Any, tool: str, *args: str) -> tuple[Any, str]:
        result = self.context.run(tool, *args, stdin=graph.SerializeToString())
        if result.returncode != 0:
            raise AssertionError(f"{tool} {args}: {result.stderr.decode()}")
        return GraphDef.FromString(result.stdout), result.stderr.decode()

    def rewrites(self, model: Model, claim: str) -> None:
        expected = run_graph(model.graph, model.output, model.feeds)
        options = ["--strip-default-attrs", "--clear-devices", "--add-shapes", "--prefix=p"]
        for name, value in model.feeds.items():
            options.append(f"--shape=p/{name}={','.join(map(str, np.shape(value)))}")
        options.append(f"--rename=p/{source_of(model.output)}=answer")
        graph, _ = self.edited(model.graph, "graph-edit", *options)
        feeds = {f"p/{name}": value for name, value in model.feeds.items()}
        output = "answer:" + model.output.rpartition(":")[2]
        self.record(
            f"{claim} compute the same after rewrites",
            model.name,
            close(run_graph(graph, output, feeds), expected),
        )

        needed, _ = self.edited(model.graph, "graph-cut", "--to", model.output)
        middle = [node.name for node in needed.node if node.input and node.op != "Switch"]
        cuts = self.tally(f"cuts of {claim} compute the same")
        for name in random.Random(0).sample(middle, min(4, len(middle))):
            cut = self.context.run(
                "graph-cut",
                "--from",
                f"{name}:0",
                "--to",
                model.output,
                stdin=needed.SerializeToString(),
            )
            value = None if self.context.is_refusal(cut) else value_of(model, f"{name}:0")
            if value is None:
                self.skipped_cuts[claim] += 1
                cuts.remark = f"{self.skipped_cuts[claim]} more were refused, or in a dead branch"
                continue
            graph = GraphDef.FromString(cut.stdout)
            got = run_graph(graph, model.output, fed(graph, {**model.feeds, f"{name}:0": value}))
            cuts.record(f"{model.name} at {name}", close(got, expected))

    def runnable(self, model: Model) -> None:
        graph, _ = self.edited(model.graph, "graph-loops", "--runnable")
        inputs = [f"{node.name}:0" for node in graph.node if node.op == "Placeholder"]
        sources = [re.sub(r"/output_(\d+):0$", r":\1", name) for name in inputs]
        feeds = dict(zip(inputs, run_graph(model.graph, sources, model.feeds), strict=True))
        operations = import_graph(graph).get_operations()
        ends = [op for op in operations if not any(tensor.consumers() for tensor in op.outputs)]
        results = [t.name for op in ends for t in op.outputs if t.dtype in (tf.float32, tf.int32)]
        results = [name for name in results if "while/while" not in name]
        pairs = zip(
            run_graph(graph, results, feeds),
            run_graph(model.graph, results, model.feeds),
            strict=True,
        )
        self.record(
            "generated models' loops run alone",
            model.name,
            bool(results) and all(close(*pair) for pair in pairs),
        )

    def body(self, model: Model) -> None:
        loops = self.context.json_lines("graph-loops", stdin=model.graph.SerializeToString())
        self.record("generated models' loops are found", model.name, bool(loops))
        for loop in loops:
            if loop["depth"] == 0:
                graph, table = self.edited(
                    model.graph, "graph-loops", "--body", "--frame", loop["name"]
                )
                ours, theirs = drive(model, graph, table)
                holds = bool(ours) and all(close(*pair) for pair in zip(ours, theirs, strict=True))
                self.record(
                    "loop bodies driven from Python give the loop's result",
                    f"{model.name} {loop['name']}",
                    holds,
                )

    def bind(self, model: Model) -> None:
        for value in (False, True):
            graph, _ = self.edited(model.graph, "graph-edit", f"--bind=training={value}")
            for sign in (1, -1):
                feeds = {"x:0": sign * (np.abs(model.feeds["x:0"]) + 9)}
                expected = run_graph(model.graph, "y:0", {**feeds, "training:0": value})
                self.record(
                    "bound graphs compute the same",
                    model.name,
                    close(run_graph(graph, "y:0", feeds), expected),
                )
            listing = self.context.run("graph-loops", "--list", stdin=graph.SerializeToString())
            self.record(
                "bound flags steer nothing",
                model.name,
                listing.returncode == 0 and b"training" not in listing.stdout,
                listing.stdout,
            )

    def state(self) -> None:
        graph = models.stateful()
        joined = GraphDef()
        for prefix in "ab":
            joined.MergeFrom(self.edited(graph, "graph-edit", "--prefix", prefix)[0])
        with tf.compat.v1.Session(graph=import_graph(joined)) as session:
            session.run(["a/set", "b/set"], {"a/start:0": 1, "b/start:0": 10})
            got = session.run(["a/y:0", "b/y:0"])
        self.record(
            "prefixed copies run together and share no state", "counter", got == [4, 40], got
        )

        graph, _ = self.edited(models.with_tables(), "graph-cut", "--to", "y")
        got = run_graph(graph, "y:0", {"key:0": "b"}, ["init_all_tables"])
        tables = sum(node.op == "HashTableV2" for node in graph.node)
        self.record(
            "cuts keep just the table initializers that they need",
            "tables",
            (got, tables) == (2, 1),
        )

    def old_release(self, modern: Model) -> list[Model]:
        folder = self.context.scratch
        stripped, _ = self.edited(modern.graph, "graph-edit", "--strip-default-attrs")
        (folder / "stripped.pb").write_bytes(stripped.SerializeToString())
        np.save(folder / "x", modern.feeds["x:0"])
        script = Path(__file__).with_name("tf1_models.py")
        # An empty environment, since TensorFlow 2 leaves TF2_BEHAVIOR in ours.
        command = [str(TF1_PYTHON), "-I", str(script), str(folder), "stripped.pb"]
        subprocess.run(command, check=True, capture_output=True, env={})
        passes = (
            self.context.run("graph-check", "--tf", "1.15", folder / "stripped.pb").returncode == 0
        )
        same = close(
            np.load(folder / "y.npy"), run_graph(modern.graph, modern.output, modern.feeds)
        )
        self.record(
            "stripped Keras models pass --tf 1.15 and run there", modern.name, passes and same
        )

        frozen, arrays = (
            GraphDef.FromString((folder / "batch_norm.pb").read_bytes()),
            np.load(folder / "batch_norm.npz"),
        )
        graph, _ = self.edited(frozen, "graph-edit", "--bind", "training=false")
        holds = "float_ref" in str(import_error(frozen)) and close(
            run_graph(graph, "y:0", {"x:0": arrays["x"]}), arrays["y"]
        )
        self.record(
            "frozen batch norms lose their float_ref error and compute the same",
            "1.15",
            holds and not any("Switch" in node.op for node in graph.node),
        )
        recurrent = GraphDef.FromString((folder / "dynamic_rnn.pb").read_bytes())
        return [Model("dynamic_rnn", recurrent, {"x:0": arrays["x"]})]


def value_of(model: Model, tensor: str) -> Any:
    """None in a branch that the model's feeds do not take."""
    try:
        return run_graph(model.graph, tensor, model.feeds)
    except tf.errors.InvalidArgumentError:
        return None


def fed(graph: Any, feeds: dict[str, Any]) -> dict[str, Any]:
    names = {node.name for node in graph.node}
    return {name: value for name, value in feeds.items() if source_of(name) in names}


def drive(model: Model, body: Any, table: str) -> tuple[list[Any], list[Any]]:
    """Runs a loop from Python by graph-loops' table; the results, and the loop's own."""
    original = import_graph(model.graph)

    def dense(name: str, dtype: str) -> Any:
        tensor = original.get_tensor_by_name(name)
        if tensor.dtype == tf.variant:
            return tf.raw_ops.TensorListStack(
                input_handle=tensor, element_shape=-1, element_dtype=dtype
            )
        # A TensorArray is filled before its loop, or read after it.
        users = {op.type: op for op in tensor.consumers()}
        if "TensorArrayScatterV3" in users:
            return users["TensorArrayScatterV3"].inputs[2]
        return users["TensorArrayGatherV3"].outputs[0]

    starts: dict[str, Any] = {}
    results: dict[str, Any] = {}
    with original.as_default():
        for side, name, dtype, relation, source in re.findall(
            r"  (\w+) +(\S+) +(\w+) +\S+ +(.*) (\S+:\d+)\n", table
        ):
            tensor = dense(source, dtype) if "of" in relation else source
            (starts if side == "input" else results)[name] = tensor
    with tf.compat.v1.Session(graph=original) as session:
        state, expected = session.run([starts, results], model.feeds)
    names = [f"{node.name}:0" for node in body.node if re.match(r"next_state_|written_", node.name)]
    written: dict[str, dict[int, Any]] = {
        name: {} for name in results if name.startswith("written")
    }
    with tf.compat.v1.Session(graph=import_graph(body)) as session:
        while session.run("condition:0", state):
            step = session.run({name: name for name in names}, state)
            state.update(
                {
                    name.removeprefix("next_"): step[name]
                    for name in names
                    if name.startswith("next_")
                }
            )
            for name, elements in written.items():
                elements[int(step[name.replace(":", "_index:")])] = step[name]
    stacked = {name: [rows[index] for index in sorted(rows)] for name, rows in written.items()}
    ours = [
        stacked[name] if name in stacked else state[name.removeprefix("next_")] for name in results
    ]
    return ours, [expected[name] for name in results]


def frozen_models(context: Context) -> list[Model]:
    """The corpus's graphs that give the same answer twice on made-up inputs."""
    found = []
    for sample in context.samples():
        is_large = context.quick and sample.path.stat().st_size > QUICK_BYTES
        if not sample.kind.startswith("graphdef") or is_large or sample.message() is None:
            continue
        for summary in context.json_lines("graph-summary", sample.path):
            inputs = [
                entry
                for entry in summary["inputs"]
                if "role" not in entry and "optional" not in entry
            ]
            is_simple = all(
                e["op"] == "Placeholder" and e["dtype"] == "float32" and e["shape"] for e in inputs
            )
            effects = context.is_refusal(
                context.run("graph-check", "--deny-effects", "--strict", sample.path)
            )
            if effects or summary["variables"] or not (inputs and is_simple and summary["outputs"]):
                continue
            feeds = {
                e["tensor"]: models.floats(*(size or 1 for size in e["shape"])) for e in inputs
            }
            model = Model(str(sample), sample.graph(), feeds, summary["outputs"][0]["tensor"])
            is_random = any("Random" in op or op == "Multinomial" for op in summary["ops"])
            try:
                run_graph(model.graph, model.output, feeds)
            except (tf.errors.OpError, ValueError):
                continue
            if not is_random and source_of(model.output) + ":0" not in feeds:
                found.append(model)
    return found


def run(context: Context) -> list[Tally]:
    prover = Prover(context)
    builders = (models.nested_loops, models.conditional_in_loop, models.map_fn, models.two_loops)
    looping = [models.built(build, version) for build in builders for version in (1, 2)]
    looping.append(models.keras_lstm())
    if TF1_PYTHON.exists():
        looping += prover.old_release(models.keras_cnn())
    else:
        context.left_out.append("the models of TensorFlow 1.15, since it is not installed")
    for model in looping:
        prover.rewrites(model, "generated models")
        prover.runnable(model)
        prover.body(model)
    for version in (1, 2):
        prover.bind(models.built(models.training_flag, version))
    prover.state()
    prover.tally("frozen corpus models compute the same after rewrites")
    for model in frozen_models(context):
        prover.rewrites(model, "frozen corpus models")
    return list(prover.tallies.values())
