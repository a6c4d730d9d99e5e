"""pb2txt and txt2pb on the corpus, against write_graph, text_format and json_format."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np
import tensorflow as tf
from google.protobuf import json_format, text_format
from tensorflow.core.protobuf.meta_graph_pb2 import MetaGraphDef
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel
from tensorflow.core.util.event_pb2 import Event
from tensorflow.python.saved_model.loader_impl import parse_saved_model

from conformance.corpus import Sample
from conformance.harness import Context, Tally

# Python prints and parses about a megabyte a second, so a quick run samples the large files.
QUICK_BYTES = 150_000
QUICK_STRIDE = 12
MARKS = re.compile(rb"^ *#@graphdef-tools/.*\n", re.MULTILINE)


def run(context: Context) -> list[Tally]:
    context.require_corpus()
    checks = Checks(context)
    for index, sample in enumerate(context.samples()):
        message = sample.message()
        checks.reading(sample, message)
        if message is None:
            continue
        checks.containers(sample)
        if not context.quick or message.ByteSize() < QUICK_BYTES or index % QUICK_STRIDE == 0:
            checks.printing(sample, message)
            checks.json(sample, message)
    return [tally for tally in vars(checks).values() if isinstance(tally, Tally)]


def holds(data: bytes, message: Any) -> bool:
    """Whether `data` is `message`, NaNs included. Only text ignores map order inside an Any."""
    pair = [type(message).FromString(data), message]
    if len({each.SerializeToString(deterministic=True) for each in pair}) == 1:
        return True
    texts = {text_format.MessageToString(each, print_unknown_fields=True) for each in pair}
    return len(texts) == 1 and b"type.googleapis.com/" in data


def json_value(text: bytes | str) -> Any:
    """Floats are compared as float32. Reading the JSON back checks the doubles."""
    with np.errstate(over="ignore"):
        return json.loads(text, parse_float=np.float32)


class Checks:
    def __init__(self, context: Context) -> None:
        self.context = context
        self.parsed = Tally("text files are read, or refused, as by text_format")
        self.restored = Tally("binary GraphDefs come back byte for byte through --keep-order")
        self.kept = Tally("other binary containers come back as the same message")
        self.unwrapped = Tally("graphs come out the same from each of seven containers")
        self.printed = Tally("files print as write_graph prints them")
        self.reread = Tally("texts from write_graph are read back")
        self.loaded = Tally("saved_model.pbtxt files pass TensorFlow's loader")
        self.json_printed = Tally("files print as json_format prints them")
        self.json_read = Tally("JSON texts, json_format's and ours, are read back")

    def output(self, tool: str, *args: object, stdin: bytes = b"") -> bytes:
        """Of a run that must succeed: no output at all would pass for an empty graph."""
        result = self.context.run(tool, *args, stdin=stdin)
        if result.returncode != 0:
            self.context.note_crash(result)
        return result.stdout

    def reading(self, sample: Sample, message: Any) -> None:
        if sample.is_text():
            result = self.context.run("txt2pb", sample.path)
            if message is None:
                self.parsed.record(sample, result.returncode == 2 and not result.stdout)
            else:
                self.parsed.record(
                    sample, result.returncode == 0 and holds(result.stdout, message), result.stderr
                )
        elif message is not None:
            copy = self.output("txt2pb", stdin=self.output("pb2txt", "--keep-order", sample.path))
            if sample.kind.startswith("graphdef"):
                self.restored.record(sample, copy == sample.path.read_bytes())
            else:
                self.kept.record(sample, holds(copy, message))

    def containers(self, sample: Sample) -> None:
        graph = sample.graph()
        text = self.output("pb2txt", "--graph", *sample.tag_args(), sample.path)
        is_graph = holds(self.output("txt2pb", stdin=text), graph)
        wrong = [
            name
            for name, data in self.wrappings(graph, text)
            if self.output("pb2txt", "--graph", stdin=data) != text
        ]
        self.unwrapped.record(sample, is_graph and not wrong, wrong)

    def wrappings(self, graph: Any, text: bytes) -> Iterator[tuple[str, bytes]]:
        meta_graph = MetaGraphDef(graph_def=graph)
        meta_text = b"graph_def {\n" + text + b"}\n"
        yield "GraphDef", graph.SerializeToString()
        yield "MetaGraphDef", meta_graph.SerializeToString()
        yield (
            "SavedModel",
            SavedModel(saved_model_schema_version=1, meta_graphs=[meta_graph]).SerializeToString(),
        )
        yield "GraphDef text", text
        yield "MetaGraphDef text", meta_text
        yield "SavedModel text", b"meta_graphs {\n" + meta_text + b"}\n"
        events = self.context.scratch / "events"
        with tf.io.TFRecordWriter(str(events)) as writer:
            writer.write(Event(graph_def=graph.SerializeToString()).SerializeToString())
        yield "events", events.read_bytes()

    def printing(self, sample: Sample, message: Any) -> None:
        folder = self.context.scratch
        tf.io.write_graph(message, str(folder), "expected.pbtxt", as_text=True)
        expected = (folder / "expected.pbtxt").read_bytes()
        text = self.output("pb2txt", sample.path)
        self.printed.record(sample, MARKS.sub(b"", text) == expected)
        if not MARKS.search(text):
            self.reread.record(sample, holds(self.output("txt2pb", stdin=expected), message))
        if isinstance(message, SavedModel) and message.ByteSize() < QUICK_BYTES:
            (folder / "saved_model.pbtxt").write_bytes(text)
            self.loaded.record(sample, parse_saved_model(str(folder)) == message)

    def json(self, sample: Sample, message: Any) -> None:
        result = self.context.run("pb2txt", "--json", sample.path)
        texts = [result.stdout]
        # json_format cannot print an Any of unknown type.
        with suppress(TypeError):
            texts.append(json_format.MessageToJson(message, indent=None).encode())
        if len(texts) > 1:
            self.json_printed.record(
                sample, result.returncode == 0 and json_value(texts[0]) == json_value(texts[1])
            )
        if b"leaves out" not in result.stderr:
            for text in texts:
                self.json_read.record(sample, holds(self.output("txt2pb", stdin=text), message))
