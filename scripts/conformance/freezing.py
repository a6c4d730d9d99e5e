"""Frozen, wrapped and edited models give the results of the original, in each of the loaders."""

import csv
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

import tensorflow as tf

from conformance.corpus import MANIFEST
from conformance.harness import Context, Tally
from conformance.oracle import import_graph
from conformance.serving import c_api
from conformance.serving.exports import generated
from conformance.serving.loading import (
    FAILURES,
    VARIABLES,
    Run,
    difference,
    load,
    meta_graph_of,
    v1,
    working_runs,
)

STEPS = 3
# These signatures run an optimizer, and must be refused for that.
TRAINING_STEPS = ["tensorflow+rust/regression train"]
QUICK_BYTES = 100_000
EDITS = [["--prefix", "p/", "--strip-default-attrs"], ["--inline", "--clear-devices"]]


def value_of(session: Any, variable: str) -> Any:
    with session.graph.as_default():
        op = session.graph.get_operation_by_name(variable)
        if op.type != "VarHandleOp":
            return session.run(op.outputs[0])
        return session.run(
            tf.raw_ops.ReadVariableOp(resource=op.outputs[0], dtype=op.get_attr("dtype"))
        )


def in_session(folder: Path, signature: Any, values: dict[str, Any]) -> Any:
    with load(folder) as session:
        fetches = {key: it.name for key, it in signature.outputs.items()}
        return session.run(fetches, {it.name: values[key] for key, it in signature.inputs.items()})


def in_c_api(folder: Path, signature: Any, values: dict[str, Any]) -> Any:
    feeds = {it.name: values[key] for key, it in signature.inputs.items()}
    keys, tags = list(signature.outputs), list(meta_graph_of(folder).meta_info_def.tags)
    results = c_api.run(folder, tags, feeds, [signature.outputs[key].name for key in keys])
    return dict(zip(keys, results, strict=True))


def in_python(folder: Path, signature: Any, values: dict[str, Any]) -> Any:
    meta_graph = meta_graph_of(folder)
    name = next(key for key, it in sorted(meta_graph.signature_def.items()) if it == signature)
    loaded = tf.saved_model.load(str(folder), list(meta_graph.meta_info_def.tags))
    results = loaded.signatures[name](**{key: tf.constant(values[key]) for key in signature.inputs})
    return {key: it.numpy() for key, it in results.items()}


LOADERS = {"the v1 loader": in_session, "the C API": in_c_api, "tf.saved_model.load": in_python}


def outcome(compute: Callable[[], str]) -> str:
    try:
        return compute()
    except FAILURES as error:
        return f"{type(error).__name__}: {error}"


class Trial:
    def __init__(self, context: Context) -> None:
        self.context, self.folder = context, context.scratch / "written"
        self.frozen = Tally("runs of a frozen graph give the model's results")
        self.wrapped = Tally("loads of a wrapped frozen graph give them")
        self.edited = Tally("loads of an edited SavedModel give them")
        self.unrun: list[str] = []

    def try_model(self, path: Path) -> None:
        name = f"{path.parent.name}/{path.name}"
        try:
            runs = working_runs(path)
        except FAILURES:
            runs = []
        self.unrun += [] if runs else [name]
        for number, run in enumerate(runs):
            with load(path) as session:
                expected = [session.run(run.outputs, run.feeds) for _ in range(STEPS)]
            with load(path) as session:
                if difference(expected[0], session.run(run.outputs, run.feeds)):
                    self.unrun.append(f"{name} {run.options[1]}, which is random")
                    continue
            self.try_frozen(f"{name} {run.options[1]}", path, run, expected)
            if run.options[0] == "--signature" and number == 0:
                self.try_edits(name, path, run, expected[0])

    def try_frozen(self, case: str, path: Path, run: Run, expected: list[Any]) -> None:
        result = self.context.run("graph-freeze", path, *run.options, "--keep-names")
        flags = [key for key, value in run.values.items() if value.dtype == bool]
        if result.returncode and flags:
            binds = [f"--bind={key}=false" for key in flags]
            inputs = {key: it for key, it in run.inputs.items() if key not in flags}
            run = Run(
                run.options + binds, inputs, run.outputs, {it: run.values[it] for it in inputs}
            )
            result = self.context.run("graph-freeze", path, *run.options, "--keep-names")
        if b"--state" in result.stderr:
            result = self.context.run("graph-freeze", path, *run.options, "--keep-names", "--state")
        if case in TRAINING_STEPS:
            self.frozen.record(case, b"ResourceApply" in result.stderr, "it is refused no longer")
            return
        if result.returncode:
            self.frozen.record(case, False, result.stderr)
            return
        graph_def = v1.GraphDef.FromString(result.stdout)
        names = {node.name for node in graph_def.node}
        states = [
            it.name
            for it in graph_def.node
            if it.op == "Placeholder" and f"{it.name}/next" in names
        ]

        def compare() -> str:
            if any(node.op in VARIABLES for node in graph_def.node):
                return "it has variables"
            with load(path) as original:
                state = {f"{name}:0": value_of(original, name) for name in states}
            with v1.Session(graph=import_graph(graph_def)) as session:
                session.run([name for name in ["init_all_tables"] if name in names])
                for wanted in expected:
                    following = {f"{name}:0": f"{name}/next:0" for name in states}
                    actual, state = session.run([run.outputs, following], run.feeds | state)
                    if fault := difference(wanted, actual):
                        return fault
            return ""

        fault = outcome(compare)
        if self.frozen.record(case, not fault, fault) and not states:
            self.try_wrapped(case, path, run, expected[0])

    def try_wrapped(self, case: str, path: Path, run: Run, expected: Any) -> None:
        """This time the tensors are named by their keys."""
        frozen = self.context.run("graph-freeze", path, *run.options).stdout
        names = {node.name for node in v1.GraphDef.FromString(frozen).node}
        keys = {key: f"o{number}" for number, key in enumerate(run.outputs)}
        inputs = {key: f"i{number}" for number, key in enumerate(run.inputs)}
        if not names >= {*keys, *inputs} or {*keys} & {*inputs}:
            frozen = self.context.run("graph-freeze", path, *run.options, "--keep-names").stdout
            tensors = run.inputs, run.outputs
        else:
            tensors = {key: key for key in inputs}, {key: key for key in keys}
        options = [f"--input={new}={tensors[0][key]}" for key, new in inputs.items()]
        options += [f"--output={new}={tensors[1][key]}" for key, new in keys.items()]
        shutil.rmtree(self.folder, ignore_errors=True)
        result = self.context.run("graph2savedmodel", *options, "-o", self.folder, stdin=frozen)
        if result.returncode:
            self.wrapped.record(case, False, result.stderr)
            return
        signature = meta_graph_of(self.folder).signature_def["serving_default"]
        values = {inputs[key]: value for key, value in run.values.items()}
        wanted = {keys[key]: value for key, value in expected.items()}

        def fault_in(compute: Any) -> str:
            return outcome(lambda: difference(wanted, compute(self.folder, signature, values)))

        for loader, compute in LOADERS.items():
            fault = fault_in(compute)
            self.wrapped.record(f"{case} in {loader}", not fault, fault)

    def try_edits(self, name: str, path: Path, run: Run, expected: Any) -> None:
        def fault_in(folder: Path, compute: Any) -> str:
            signature = meta_graph_of(folder).signature_def[run.options[1]]
            return outcome(lambda: difference(expected, compute(folder, signature, run.values)))

        loaders = {loader: it for loader, it in LOADERS.items() if not fault_in(path, it)}
        for edit in EDITS:
            shutil.rmtree(self.folder, ignore_errors=True)
            result = self.context.run("graph-edit", path, *edit, "-o", f"{self.folder}/")
            if result.returncode:
                self.edited.record(f"{name} {edit}", False, result.stderr)
                continue
            for loader, compute in loaders.items():
                fault = fault_in(self.folder, compute)
                self.edited.record(f"{name} {edit} in {loader}", not fault, fault)


def with_graphs(models: Path, most_bytes: float = float("inf")) -> list[Path]:
    """The SavedModels, and the checkpoints that have a graph."""
    rows = csv.DictReader((models / MANIFEST).read_text().splitlines(), delimiter="\t")
    paths = [
        models / row["path"]
        for row in rows
        if row["readable"] == "yes" and int(row["bytes"]) <= most_bytes
    ]
    return [path for path in paths if path.is_dir() or Path(f"{path}.meta").exists()]


def run(context: Context) -> list[Tally]:
    trial = Trial(context)
    for path in generated(context):
        trial.try_model(path)
    trial.frozen.failures += [f"{name}: TensorFlow does not run it" for name in trial.unrun]
    if context.models:
        sample = with_graphs(context.models, QUICK_BYTES)[::3]
        for path in sample if context.quick else with_graphs(context.models):
            trial.try_model(path)
    trial.frozen.remark = (
        f"TensorFlow's session does not run {', '.join(trial.unrun)}" if trial.unrun else ""
    )
    return [trial.frozen, trial.wrapped, trial.edited]
