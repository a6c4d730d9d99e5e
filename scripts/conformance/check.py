"""graph-check's verdicts against the import of TensorFlow 2.22, and of older releases."""

import json
import random
import subprocess
from collections import defaultdict
from pathlib import Path
from typing import Any

import tensorflow as tf
from google.protobuf import text_format
from tensorflow.core.framework.graph_pb2 import GraphDef

from conformance import import_verdicts
from conformance.corpus import Sample
from conformance.harness import ORACLES, ROOT, Context, Tally
from conformance.mutations import MUTATIONS, mutate

v1 = tf.compat.v1
RULES = ROOT / "crates/graphdef-check/tests/rules.txt"
OLDER_RELEASES = {"1.15": "tf1", "2.3": "tf2.3", "2.12": "tf2.12"}
# Quick runs import only the graphs below this size, and trust the manifest for the rest.
SMALL_NODES = 300
CHECKPOINT_OPS = {"Save", "SaveSlices", "SaveV2", "MergeV2Checkpoints", "RestoreSlice", "RestoreV2"}
# About what holds the graph, which import does not see. The step `loaders` checks these.
LOADER_CODES = {"missing-name", "unusable-file", "misnamed-file", "no-serve-tag"}
# Import reads past the end of a short permutation, so its verdict differs from run to run.
READS_PAST_THE_END = "Transpose: the permutation has"

Graphs = dict[str, Any]
Findings = list[dict[str, Any]]


def run(context: Context) -> list[Tally]:
    samples = [sample for sample in context.samples() if sample.message() is not None]
    graphs = {str(sample): sample.graph() for sample in samples}
    small = {name: graph for name, graph in graphs.items() if size(graph) <= SMALL_NODES}
    imported = small if context.quick else graphs
    errors = dict(zip(imported, import_errors(context, imported), strict=True))
    for sample in samples:
        if "tf_import" in sample.facts:
            recorded = sample.facts["tf_import"]
            errors.setdefault(str(sample), None if recorded == "ok" else recorded)
    cases = rule_cases()
    seeds = [graph for name, graph in small.items() if errors[name] is None and graph.node]
    seeds = seeds or [graph for title, graph in cases.items() if title.startswith("ok")]
    releases = installed_releases(context) if imported else []
    releases = releases[: 1 if context.quick else None]
    return [
        compare(context, "rule cases get import's verdict", cases),
        *on_corpus(context, [sample for sample in samples if str(sample) in errors], errors),
        compare(context, "mutated graphs get import's verdict", mutants(context, seeds)),
        *(older_release(context, release, imported) for release in releases),
        models_with_savers(context),
    ]


def size(graph: Any) -> int:
    return len(graph.node) + sum(len(function.node_def) for function in graph.library.function)


def rule_cases() -> Graphs:
    preamble, *cases = RULES.read_text().split("\n== ")
    split = (case.partition("\n") for case in cases)
    return {title: text_format.Parse(preamble + lines, GraphDef()) for title, _, lines in split}


def mutants(context: Context, seeds: list[Any]) -> Graphs:
    chance = random.Random(4)
    seeds = [graph for graph in seeds if graph.ByteSize() < 200_000]
    made = {
        f"{change.__name__} {number}": mutate(seeds, change, chance)
        for change in MUTATIONS
        for number in range(15 if context.quick else 150)
    }
    return {name: graph for name, graph in made.items() if graph is not None}


def write_all(context: Context, graphs: Graphs) -> list[str]:
    paths = [context.scratch / f"{number}.pb" for number in range(len(graphs))]
    for path, graph in zip(paths, graphs.values(), strict=True):
        # An empty `versions`, since no bytes at all are an error to the tools.
        path.write_bytes(graph.SerializeToString() + b"\x22\x00")
    return list(map(str, paths))


def import_errors(context: Context, graphs: Graphs) -> list[str | None]:
    return import_verdicts.import_errors(write_all(context, graphs))


def findings_by_file(context: Context, paths: list[str], *options: str) -> list[Findings]:
    result = context.run("graph-check", "--json", *options, *paths)
    if result.returncode not in (0, 1):
        raise RuntimeError(f"graph-check exited with {result.returncode}: {result.stderr!r}")
    found = defaultdict(list)
    for finding in map(json.loads, result.stdout.splitlines()):
        found[finding["file"]].append(finding)
    return [found[path] for path in paths]


def with_severity(findings: Findings, severity: str) -> list[str]:
    chosen = (finding for finding in findings if finding["severity"] == severity)
    return [f"{finding['code']} {finding['node']}: {finding['message']}" for finding in chosen]


def record_verdict(tally: Tally, case: object, error: str | None, ours: list[str]) -> None:
    tally.record(case, bool(ours) == (error is not None), f"we say {ours[:1]}, import says {error}")


def compare(context: Context, claim: str, graphs: Graphs) -> Tally:
    tally, paths = Tally(claim), write_all(context, graphs)
    errors, found = import_verdicts.import_errors(paths), findings_by_file(context, paths)
    undefined = 0
    for name, error, findings in zip(graphs, errors, found, strict=True):
        ours = with_severity(findings, "error")
        if error is None and ours and all(READS_PAST_THE_END in text for text in ours):
            undefined += 1
        else:
            record_verdict(tally, name, error, ours)
    codes = {one["code"] for findings in found for one in findings if one["severity"] == "error"}
    tally.remark = f"{sum(error is not None for error in errors)} refused, under {len(codes)} codes"
    if undefined:
        tally.remark += f"; not counted: {undefined} that import passed after reading out of bounds"
    return tally


def on_corpus(context: Context, samples: list[Sample], errors: dict[str, Any]) -> list[Tally]:
    verdicts = Tally("corpus graphs get import's verdict")
    quiet = Tally("importable models that TensorFlow wrote get no warning")
    savers = Tally("declared savers are told apart from effects")
    warned_texts = 0
    for sample in samples:
        [findings] = findings_by_file(context, [str(sample.path)], *sample.tag_args())
        of_graph = [finding for finding in findings if finding["code"] not in LOADER_CODES]
        error, warnings = errors[str(sample)], with_severity(of_graph, "warning")
        record_verdict(verdicts, sample, error, with_severity(of_graph, "error"))
        # Bare text graphs are mostly test inputs written by hand, and some are broken.
        if error is None and sample.kind == "graphdef-text":
            warned_texts += bool(warnings)
        elif error is None:
            quiet.record(sample, not warnings, warnings[:1])
        codes = {finding["code"] for finding in findings}
        # A name that cannot be resolved ends every exemption.
        if ("saver" in codes or has_v1_saver(sample)) and "missing-name" not in codes:
            effects = [one for one in findings if one["code"] in ("reads-file", "writes-file")]
            mistaken = [one["node"] for one in effects if is_of_declared_saver(sample, one)]
            savers.record(sample, not mistaken, mistaken[:3])
    quiet.remark = f"{warned_texts} bare text graphs get one"
    return [verdicts, quiet, savers]


def has_v1_saver(sample: Sample) -> bool:
    meta_graph = sample.meta_graph()
    return meta_graph is not None and meta_graph.HasField("saver_def")


def is_of_declared_saver(sample: Sample, finding: dict[str, Any]) -> bool:
    """By TensorFlow's naming: the saver's scope in version 1, its traced functions in version 2."""
    if finding["message"].split()[0] not in CHECKPOINT_OPS:
        return False
    if finding["function"]:
        return "__inference__traced_" in finding["function"]
    declared = sample.meta_graph().saver_def.restore_op_name if has_v1_saver(sample) else "save/"
    return bool(finding["node"].startswith(declared.rpartition("/")[0] + "/"))


def python_of(release: str) -> Path | None:
    python = ORACLES / OLDER_RELEASES[release] / "bin/python"
    return python if python.exists() else None


def installed_releases(context: Context) -> list[str]:
    absent = [release for release in OLDER_RELEASES if not python_of(release)]
    context.left_out += [f"TensorFlow {release}, which is not installed" for release in absent]
    return [release for release in OLDER_RELEASES if release not in absent]


def older_release(context: Context, release: str, graphs: Graphs) -> Tally:
    tally = Tally(f"corpus graphs get the verdict of {release} with --tf {release}")
    paths = write_all(context, graphs)
    # Isolated, so that this folder's modules do not hide those of the standard library.
    command = [str(python_of(release)), "-I", import_verdicts.__file__]
    answer = subprocess.run(
        command, input="\n".join(paths).encode(), capture_output=True, check=True
    )
    found = findings_by_file(context, paths, "--tf", release)
    in_functions = 0
    for name, error, findings in zip(graphs, json.loads(answer.stdout), found, strict=True):
        # What a release lacks inside a function is an error to us, and fails there only when run.
        if error is None:
            at_top = [finding for finding in findings if finding["function"] is None]
            in_functions += with_severity(at_top, "error") != with_severity(findings, "error")
            findings = at_top
        needs_contrib = [one["message"] for one in findings if one["code"] == "contrib-op"]
        record_verdict(tally, name, error, with_severity(findings, "error") + needs_contrib)
    tally.remark = f"{in_functions} import there, and have errors only in functions"
    return tally


def models_with_savers(context: Context) -> Tally:
    tally = Tally(
        "--deny-effects passes TensorFlow's savers, and stops a model that saves when run"
    )

    def gate(name: str, expected: list[str]) -> None:
        findings = context.json_lines("graph-check", "--deny-effects", context.scratch / name)
        codes = sorted({finding["code"] for finding in findings})
        tally.record(name, codes == expected, codes)

    for sharded in (False, True):
        with tf.Graph().as_default():
            tf.identity(v1.get_variable("w", [3]) * v1.placeholder(tf.float32, [3]), name="y")
            v1.train.Saver(sharded=sharded).export_meta_graph(
                str(context.scratch / f"{sharded}.meta")
            )
        gate(f"{sharded}.meta", ["saver"])

    with tf.Graph().as_default() as graph, v1.Session() as session:
        checkpoint = tf.train.Checkpoint(weight=tf.Variable([1.0]))
        session.run(v1.global_variables_initializer())
        checkpoint.read(checkpoint.write(str(context.scratch / "weights")))
    (context.scratch / "objects.pb").write_bytes(graph.as_graph_def().SerializeToString())
    gate("objects.pb", ["saver"])

    module = tf.Module()
    module.weight = tf.Variable([1.0])
    module.scale = tf.function(lambda x: x * module.weight, [tf.TensorSpec([1])])
    tf.saved_model.save(module, str(context.scratch / "plain"))
    gate("plain", ["saver"])

    def save(path: Any) -> Any:
        tf.raw_ops.SaveV2(
            prefix=path, tensor_names=["w"], shape_and_slices=[""], tensors=[module.weight]
        )
        return path

    module.save = tf.function(save, [tf.TensorSpec([], tf.string)])
    tf.saved_model.save(module, str(context.scratch / "saves"))
    gate("saves", ["saver", "writes-file"])
    return tally
