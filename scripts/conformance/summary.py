"""graph-summary, graph-diff and graph2events on the corpus, against Python's view of each graph."""

import random
import re
from collections import Counter
from typing import Any

import numpy as np
import tensorflow as tf
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from conformance.corpus import Sample, samples
from conformance.harness import Context, Tally
from conformance.oracle import all_nodes, source_of

QUICK_BYTES = 300_000


def counts_of(graph: Any) -> dict[str, Any]:
    names = {node.name for node in graph.node}
    inputs = [(node.name, name) for node in graph.node for name in node.input]
    return {
        "nodes": len(graph.node),
        "functions": len(graph.library.function),
        "ops": Counter(node.op for node in all_nodes(graph)),
        "devices": Counter(node.device for node in graph.node if node.device),
        "control_edges": sum(name.startswith("^") for _, name in inputs),
        "producer": graph.versions.producer,
        "invalid_inputs": [
            {"node": node, "input": name} for node, name in inputs if source_of(name) not in names
        ],
    }


def declared_ends(sample: Sample, graph: Any) -> tuple[set[str], set[str]]:
    """Tensors that must be among the inputs, and among the outputs."""
    meta_graph = sample.meta_graph()
    signatures = meta_graph.signature_def.items() if meta_graph else []
    public = [value for key, value in signatures if not key.startswith("__saved_model_")]
    if not any(signature.outputs for signature in public):
        return {f"{node.name}:0" for node in graph.node if node.op == "Placeholder"}, set()
    names = {node.name for node in graph.node}

    def tensors(infos: list[Any]) -> set[str]:
        found = [info.name for info in infos if source_of(info.name) in names]
        return {name if ":" in name else f"{name}:0" for name in found}

    return (
        tensors([info for signature in public for info in signature.inputs.values()]),
        tensors([info for signature in public for info in signature.outputs.values()]),
    )


def summarize_graph_lines(graph: Any) -> list[str]:
    used = {source_of(name) for node in graph.node for name in node.input}
    unlikely = {"Const", "Assign", "NoOp", "Placeholder"}
    ends = [node for node in graph.node if node.name not in used and node.op not in unlikely]
    listed = "".join(f"(name={node.name}, op={node.op}) " for node in ends)
    return [f"Found {len(ends)} possible outputs: {listed}" if ends else "No outputs spotted."]


def reencoded(graph: Any) -> Any:
    """The same graph in another order and spelling."""
    twin = type(graph)()
    twin.CopyFrom(graph)
    if len({node.name for node in graph.node}) == len(graph.node):
        del twin.node[:]
        twin.node.extend(random.Random(0).sample(list(graph.node), len(graph.node)))
    for node in twin.node:
        data = [name for name in node.input if not name.startswith("^")]
        controls = [name for name in node.input if name.startswith("^")]
        node.input[:] = [name if ":" in name else f"{name}:0" for name in data] + controls[::-1]
        tensor = node.attr["value"].tensor if "value" in node.attr else None
        if tensor is not None and tensor.dtype == 1 and 0 < len(tensor.tensor_content) < 4096:
            values = np.frombuffer(tensor.tensor_content, np.float32)
            if values.size == np.prod([dim.size for dim in tensor.tensor_shape.dim]):
                tensor.tensor_content = b""
                tensor.float_val.extend(values)
    return twin


def without_large_attrs(graph: Any) -> Any:
    light = type(graph)()
    light.CopyFrom(graph)
    for node in all_nodes(light):
        large = [key for key, value in node.attr.items() if value.ByteSize() > 1024]
        for key in large:
            del node.attr[key]
            node.attr["_too_large_attrs"].list.s.append(key.encode())
    return light


def sorted_marks(graph: Any) -> Any:
    for node in all_nodes(graph):
        if "_too_large_attrs" in node.attr:
            node.attr["_too_large_attrs"].list.s.sort()
    return graph


def shown_by_tensorboard(context: Context, sample: Sample, *options: str) -> Any:
    events = context.scratch / "events.out.tfevents.test"
    events.unlink(missing_ok=True)
    context.run(
        "graph2events", "--as-stored", sample.path, *sample.tag_args(), *options, "-o", events
    )
    return EventAccumulator(str(events)).Reload().Graph()


def same_bytes(left: Any, right: Any) -> bool:
    """Unlike ==, this takes NaN for equal to itself."""
    return bool(
        left.SerializeToString(deterministic=True) == right.SerializeToString(deterministic=True)
    )


def structure_values(context: Context) -> Tally:
    """The Assert kernel prints a tensor with the routine that summarize_graph uses."""
    tally = Tally("constants print in --print_structure as TensorFlow prints them")
    shapes = [
        (),
        (0,),
        (3,),
        (5,),
        (1, 1),
        (2, 2),
        (4, 1),
        (2, 3),
        (2, 5),
        (2, 1, 2),
        (3, 2, 1),
        (2, 0),
    ]
    arrays = [np.arange(np.prod(shape), dtype=np.int32).reshape(shape) for shape in shapes]
    arrays += [np.float32([1.5, 1e6, 1e-5]), np.float32([123456.7, -0.0001, np.inf])]
    for array in [
        *arrays,
        np.array([0.1, 1 / 3, 1e20]),
        np.array([True, False]),
        np.array([b"a\n'", b"\x01"]),
    ]:
        with tf.Graph().as_default() as graph:
            tf.constant(array, name="c")
        text = context.run(
            "graph-summary", "--print_structure", stdin=graph.as_graph_def().SerializeToString()
        )
        ours = re.findall(r"values: (.*)>", text.stdout.decode())
        expected = []
        try:
            tf.raw_ops.Assert(condition=False, data=[tf.constant(array)], summarize=3)
        except tf.errors.InvalidArgumentError as error:
            expected = re.findall(r"assertion failed: \[(.*)\] \[Op", error.message)
        tally.record(array.shape, bool(ours) and ours == expected, f"{ours} against {expected}")
    return tally


def run(context: Context) -> list[Tally]:
    counted = Tally("summaries have the graph's counts, placeholders and signatures")
    legacy = Tally("--format tf reports have summarize_graph's outputs and exit code")
    viewed = Tally("event files give TensorBoard the graph, with and without its weights")
    equal = Tally("graphs do not differ from a shuffled, re-encoded copy")
    different = Tally("graphs differ from a copy with one op changed")
    refused = Tally("look-alikes are refused")
    for sample in context.samples():
        graph, tags = sample.graph(), sample.tag_args()
        if graph is None or (context.quick and graph.ByteSize() > QUICK_BYTES):
            continue
        (summary,) = context.json_lines("graph-summary", sample.path, "--all", *tags)
        expected = counts_of(graph)
        wrong = [key for key, value in expected.items() if summary[key] != value]
        for side, tensors in zip(("inputs", "outputs"), declared_ends(sample, graph), strict=True):
            wrong += tensors - {entry["tensor"] for entry in summary[side]}
        counted.record(sample, not wrong, wrong)

        report = context.run("graph-summary", sample.path, "--format", "tf", *tags)
        has_lines = report.stdout.decode().splitlines()[2:3] == summarize_graph_lines(graph)
        legacy.record(sample, has_lines and report.returncode == bool(expected["invalid_inputs"]))

        whole = shown_by_tensorboard(context, sample, "--keep-weights", "--no-shapes")
        light = sorted_marks(shown_by_tensorboard(context, sample, "--no-shapes"))
        shaped = shown_by_tensorboard(context, sample)
        is_light = same_bytes(light, sorted_marks(without_large_attrs(graph)))
        viewed.record(
            sample, same_bytes(whole, graph) and is_light and len(shaped.node) == len(graph.node)
        )

        twin = reencoded(graph)
        result = context.run("graph-diff", sample.path, "-", *tags, stdin=twin.SerializeToString())
        equal.record(sample, result.returncode == 0, result.stdout)
        if twin.node:
            twin.node[0].op += "Changed"
            changes = context.json_lines(
                "graph-diff", sample.path, "-", *tags, stdin=twin.SerializeToString()
            )
            names = [change["name"] for change in changes if change["kind"] == "node"]
            different.record(sample, names == [twin.node[0].name], names)
    for sample in samples(context.corpus):
        # A file of a checkpoint stands for the model beside it.
        is_checkpoint = sample.path.suffix.startswith((".index", ".data-"))
        if sample.kind == "other" and not is_checkpoint:
            result = context.run("graph-summary", sample.path)
            refused.record(sample, result.returncode == 2 and not result.stdout, result.stdout)
    return [counted, legacy, viewed, equal, different, refused, structure_values(context)]
