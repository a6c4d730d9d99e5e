"""pb2txt and txt2pb on made-up inputs, against TensorFlow's printer and parsers."""

from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf
from google.protobuf import json_format, text_format
from tensorflow.core.framework.graph_pb2 import GraphDef
from tensorflow.core.framework.node_def_pb2 import NodeDef
from tensorflow.core.protobuf.meta_graph_pb2 import AssetFileDef, MetaGraphDef

from conformance.harness import ROOT, Context, Tally
from conformance.text import MARKS, holds

TESTS = ROOT / "crates/graphdef-text/src/tests"


def run(context: Context) -> list[Tally]:
    return [
        grammar(context, "grammar_cases.txt", {"Python": parse_in_python, "C++": parse_in_cpp}),
        grammar(context, "detached_sign_cases.txt", {"C++": parse_in_cpp}),
        json_numbers(context),
        odd_messages(context),
        marked_comments(context),
        saved_model_runs(context),
    ]


def parse_in_python(text: str) -> Any:
    try:
        return text_format.Parse(text, GraphDef())
    except text_format.ParseError:
        return None


def parse_in_cpp(text: str) -> Any:
    """The nodes only, through the op that exposes TensorFlow's C++ text parser."""
    try:
        _, [nodes] = tf.io.decode_proto(
            text, "tensorflow.GraphDef", ["node"], [tf.string], message_format="text"
        )
    except tf.errors.DataLossError:
        return None
    return GraphDef(node=map(NodeDef.FromString, nodes.numpy()))


def grammar(context: Context, cases: str, parsers: dict[str, Callable[[str], Any]]) -> Tally:
    tally = Tally(f"{cases} is read, or refused, as in {' and '.join(parsers)}")
    for case in (TESTS / cases).read_text().split("\n"):
        if not case or case.startswith("//"):
            continue
        content = case.partition("  =>  ")[0].replace("⏎", "\n").replace("␍", "\r")
        text = f"node {{ attr {{ value {{\n{content}\n}} }} }}"
        result = context.run("txt2pb", stdin=text.encode())
        verdicts = [
            result.returncode == 2 if graph is None else holds(result.stdout, graph)
            for graph in (parse(text) for parse in parsers.values())
        ]
        tally.record(case, all(verdicts), f"the parsers agree with us: {verdicts}")
    return tally


def json_numbers(context: Context) -> Tally:
    tally = Tally("numbers in JSON are read, or refused, as in Python")
    for case in (TESTS / "json_number_cases.txt").read_text().splitlines()[1:]:
        tensor = case.partition("  =>  ")[0]
        text = '{"node": [{"attr": {"value": {"tensor": {' + tensor + "}}}}]}"
        result = context.run("txt2pb", stdin=text.encode())
        try:
            agrees = holds(result.stdout, json_format.Parse(text, GraphDef()))
        except json_format.ParseError:
            agrees = result.returncode == 2
        tally.record(case, agrees, result.stderr.decode())
    return tally


def numbers(count: int) -> bytes:
    """Floats and doubles of random bits, of everyday size, and next to each power of two."""
    random = np.random.default_rng(0)
    graph = GraphDef()
    tensor = graph.node.add().attr["value"].tensor
    for values, width, fraction_bits in ((tensor.float_val, 4, 23), (tensor.double_val, 8, 52)):
        powers = (
            np.arange(1, 2 ** (8 * width - 1 - fraction_bits), dtype=f"u{width}") << fraction_bits
        )
        bits = [
            np.frombuffer(random.bytes(count * width), f"u{width}"),
            powers - 1,
            powers,
            powers + 1,
        ]
        reals = np.concatenate(bits).view(f"f{width}")
        values.extend(reals[~np.isnan(reals)].tolist())
        values.extend(
            (random.standard_normal(count) * 10.0 ** random.integers(-6, 18, count)).tolist()
        )
    return bytes(graph.SerializeToString())


def with_anys() -> bytes:
    meta_graph = MetaGraphDef()
    meta_graph.graph_def.node.add(name="x")
    values = meta_graph.collection_def["assets"].any_list.value
    values.add().Pack(AssetFileDef(filename="vocabulary.txt"))
    values.add().Pack(AssetFileDef())
    values.add(type_url="example.org/Unknown", value=b"\xff\x00")
    values.add()
    return bytes(meta_graph.SerializeToString())


def field(number: int, payload: bytes) -> bytes:
    return bytes([number << 3 | 2, len(payload)]) + payload


def odd_messages(context: Context) -> Tally:
    def attr(*entries: bytes) -> bytes:
        return field(
            1, field(1, b"x") + field(2, b"Op") + b"".join(field(5, entry) for entry in entries)
        )

    def value(content: bytes) -> bytes:
        return attr(field(1, b"a") + field(2, content))

    strings = NodeDef(op="Op", name="".join(map(chr, range(0x300))) + "\u2028😀")
    strings.attr["s"].s = bytes(range(256)) * 3
    cases = {
        "numbers": numbers(10_000 if context.quick else 300_000),
        "every character": GraphDef(node=[strings]).SerializeToString(),
        "fields out of order": field(4, b"\x08\x01")
        + field(1, field(2, b"Op") + field(1, b"x")) * 2,
        "explicit defaults": field(1, field(1, b"x") + field(4, b""))
        + b"\x18\x00"
        + field(4, b"\x08\x00"),
        "merged messages": attr()
        + field(4, b"\x08\x01\x18\x05")
        + field(4, b"\x10\x02\x1a\x02\x06\x07"),
        "repeated scalars": field(1, field(1, b"x") + field(2, b"Op") + field(1, b"y")),
        "a second oneof member": value(b"\x18\x01\x28\x02"),
        "a merged oneof member": value(field(1, b"\x18\x01") + field(1, field(3, b"\x02\x03"))),
        "repeated keys": attr(
            field(1, b"k") + field(2, b"\x18\x01"), field(1, b"k") + field(2, b"\x28\x01")
        ),
        "half entries": attr(field(2, b"\x18\x01"), field(1, b"k"), field(2, b"") + field(1, b"j")),
        "oversized and unknown enums": value(field(1, b"\x30\x81\x80\x80\x80\x10\x30\x63")),
        "wrong wire types": attr() + b"\x08\x01\x1d\x00\x00\x00\x00",
        "proto2 entries": attr()
        + field(5, field(5, b"") + field(4, b"") + field(1, b"a\xff\xc3\xa9")),
        "Any": with_anys(),
    }
    tally = Tally("unusual encodings print as write_graph prints them, and are read back")
    for name, data in cases.items():
        message = (MetaGraphDef if name == "Any" else GraphDef).FromString(data)
        text = context.run("pb2txt", stdin=data).stdout
        is_printed = MARKS.sub(b"", text).decode() == text_format.MessageToString(message)
        is_read = holds(context.run("txt2pb", stdin=text).stdout, message)
        tally.record(name, is_printed and is_read, f"printed {is_printed}, read {is_read}")
    return tally


def marked_comments(context: Context) -> Tally:
    tally = Tally("of TensorFlow's parsers read text with marked comments and refuse brief text")
    marked = context.run("pb2txt", TESTS / "marked.pbtxt").stdout
    brief = context.run("pb2txt", "--brief", stdin=numbers(100)).stdout
    for parse in (parse_in_python, parse_in_cpp):
        graph, unmarked = parse(marked.decode()), parse(MARKS.sub(b"", marked).decode())
        is_read = graph is not None and holds(graph.SerializeToString(), unmarked)
        tally.record(
            parse.__name__, bool(MARKS.search(marked)) and is_read and parse(brief.decode()) is None
        )
    return tally


def saved_model_runs(context: Context) -> Tally:
    tally = Tally("forms of a converted SavedModel load and run")
    folder = context.scratch / "model"
    (context.scratch / "asset.txt").write_text("asset")
    module = tf.Module()
    module.scale = tf.Variable([2.0, 3.0])
    module.asset = tf.saved_model.Asset(str(context.scratch / "asset.txt"))
    module.call = tf.function(
        lambda x: (x * module.scale, tf.io.read_file(module.asset)), [tf.TensorSpec([2])]
    )
    tf.saved_model.save(module, str(folder))
    binary, text = folder / "saved_model.pb", folder / "saved_model.pbtxt"
    for tool, source, target in (("pb2txt", binary, text), ("txt2pb", text, binary)):
        context.run(tool, source, "-o", target)
        source.unlink()
        loaded = tf.saved_model.load(str(folder))
        product, asset = loaded.call(tf.constant([5.0, 7.0]))
        tally.record(
            target.name, product.numpy().tolist() == [10, 21] and asset.numpy() == b"asset"
        )
    return tally
