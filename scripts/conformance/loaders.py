"""graph-check's verdicts on whole SavedModels against each release's loaders.

The models are fresh exports, and those in the folder of `--models`.
"""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from conformance import load_verdicts
from conformance.check import findings_by_file, installed_releases, python_of, with_severity
from conformance.harness import Context, Tally

v1 = tf.compat.v1
QUICK_MODELS = 5
# What the loaders say when the graph is to blame. tf.saved_model.load also fails on Python classes
# that it lacks and on ref variables, which graph-check does not judge.
FAULTS_OF_THE_GRAPH = ("Op type not registered", "NodeDef mentions attr", "not in the list of")

Verdicts = dict[str, dict[str, Any]]


def run(context: Context) -> list[Tally]:
    exports, with_assets = keras_exports(context), asset_exports(context)
    folders = [str(folder) for folder in [*exports, *with_assets, *public_models(context)]]
    latest = verdicts(Path(sys.executable), folders)
    tallies = [agreement(context, "2.22", folders, latest, latest), gate(context, with_assets)]
    releases = installed_releases(context)[::-1]
    for release in releases[: 2 if context.quick else None]:
        theirs = verdicts(python_of(release), folders)
        tallies.append(agreement(context, release, folders, theirs, latest))
    return tallies


def keras_exports(context: Context) -> list[Path]:
    layers = keras.layers
    recipes = {
        "dense": ((4,), [layers.Dense(3, activation="gelu"), layers.LayerNormalization()]),
        "image": (
            (8, 8, 3),
            [layers.Conv2D(2, 3), layers.BatchNormalization(), layers.MaxPool2D()],
        ),
        "sequence": ((3, 2), [layers.LSTM(2)]),
    }
    names = list(recipes)[: 1 if context.quick else None]
    for name in names:
        shape, stack = recipes[name]
        model = keras.Sequential([keras.Input(shape), *stack])
        model(np.zeros((1, *shape)))
        model.export(str(context.scratch / name), verbose=False)
    return [context.scratch / name for name in names]


def asset_exports(context: Context) -> list[Path]:
    """A model of each generation that fills a table from one asset; the newer reads another too."""
    words, notes = context.scratch / "words.txt", context.scratch / "notes.txt"
    words.write_text("a\nb\n")
    notes.write_text("text")

    def table() -> Any:
        index = tf.lookup.TextFileIndex
        columns = (tf.string, index.WHOLE_LINE, tf.int64, index.LINE_NUMBER)
        return tf.lookup.StaticHashTable(tf.lookup.TextFileInitializer(str(words), *columns), -1)

    module = tf.Module()
    module.table, module.notes = table(), tf.saved_model.Asset(str(notes))
    module.serve = tf.function(
        lambda x: (module.table.lookup(x), tf.strings.length(tf.io.read_file(module.notes))),
        [tf.TensorSpec([None], tf.string)],
    )
    tf.saved_model.save(module, str(context.scratch / "assets2"), module.serve)

    with tf.Graph().as_default(), v1.Session() as session:
        x = v1.placeholder(tf.string, [None])
        y = table().lookup(x) * v1.get_variable("w", initializer=tf.constant(2, tf.int64))
        session.run(v1.global_variables_initializer())
        folder, init = str(context.scratch / "assets1"), v1.tables_initializer()
        v1.saved_model.simple_save(session, folder, {"x": x}, {"y": y}, legacy_init_op=init)
    return [context.scratch / "assets1", context.scratch / "assets2"]


def public_models(context: Context) -> list[Path]:
    if context.models is None:
        return []
    files = sorted(context.models.rglob("saved_model.pb*"))
    files = [file for file in files if not file.read_bytes().startswith(b"version https://git-lfs")]
    if context.quick:
        files = sorted(files, key=lambda file: file.stat().st_size)[:QUICK_MODELS]
    return [file.parent for file in files]


def verdicts(python: Path | None, folders: list[str]) -> list[Verdicts]:
    # Isolated, so that this folder's modules do not hide those of the standard library.
    command = [str(python), "-I", load_verdicts.__file__]
    paths = "\n".join(folders).encode()
    answer = subprocess.run(command, input=paths, capture_output=True, check=True)
    return [json.loads(line) for line in answer.stdout.splitlines()]


def fault_of(theirs: Verdicts, latest: Verdicts) -> str | None:
    """Why the release refuses the model, or how it computes something else than the latest."""
    session, objects = theirs["session"], theirs["objects"]
    if "refusal" in session:
        return str(session["refusal"])
    if any(words in objects.get("refusal", "") for words in FAULTS_OF_THE_GRAPH):
        return str(objects["refusal"])
    expected = latest["session"].get("numbers")
    if expected is None:
        return None
    if "failure" in session:
        return str(session["failure"])
    is_same = np.allclose(session["numbers"], expected, rtol=1e-3, atol=1e-4, equal_nan=True)
    return None if is_same else "other results"


def agreement(
    context: Context,
    release: str,
    folders: list[str],
    all_theirs: list[Verdicts],
    latest: list[Verdicts],
) -> Tally:
    tally = Tally(
        f"SavedModels get an error exactly if {release} refuses them or computes otherwise"
    )
    found = findings_by_file(context, folders, "--tf", release)
    refused = compared = 0
    for folder, findings, theirs, newest in zip(folders, found, all_theirs, latest, strict=True):
        ours, fault = with_severity(findings, "error"), fault_of(theirs, newest)
        tally.record(
            folder, bool(ours) == (fault is not None), f"we say {ours[:1]}, it says {fault}"
        )
        refused += fault is not None
        compared += "numbers" in theirs["session"] and "numbers" in newest["session"]
    tally.remark = f"{refused} refused, {compared} run"
    return tally


def gate(context: Context, folders: list[Path]) -> Tally:
    tally = Tally("exports that read their own assets pass --strict --deny-effects")
    for folder in folders:
        findings = context.json_lines("graph-check", "--deny-effects", folder)
        codes = sorted({finding["code"] for finding in findings})
        tally.record(folder.name, codes == ["own-asset", "saver"], codes)
    return tally
