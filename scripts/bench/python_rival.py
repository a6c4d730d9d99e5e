"""Each job as a user of TensorFlow would script it. Usage: python_rival.py JOB FILE"""

import sys
import tempfile
from collections import Counter
from pathlib import Path

import tensorflow.compat.v1 as tf
from google.protobuf import text_format


def producer(name: str) -> str:
    return name.lstrip("^").partition(":")[0]


def summary(graph: tf.GraphDef) -> None:
    used = {producer(name) for node in graph.node for name in node.input}
    print([node.name for node in graph.node if node.name not in used])
    print(Counter(node.op for node in graph.node))


def loops(graph: tf.GraphDef) -> None:
    nodes = {node.name: node for node in graph.node}
    pending = [node.name for node in graph.node if node.op == "Exit"]
    kept = set()
    while pending:
        node = nodes[pending.pop()]
        if node.name not in kept and node.op != "Enter":
            pending.extend(map(producer, node.input))
        kept.add(node.name)
    inside = tf.GraphDef(node=(node for node in graph.node if node.name in kept))
    sys.stdout.buffer.write(inside.SerializeToString())


def events(graph: tf.GraphDef) -> None:
    with (
        tempfile.TemporaryDirectory() as folder,
        tf.Graph().as_default(),
        tf.summary.FileWriter(folder) as writer,
    ):
        writer.add_graph(graph)


def main(job: str, file: str) -> None:
    data = Path(file).read_bytes()
    if job == "txt2pb":
        sys.stdout.buffer.write(text_format.Parse(data, tf.GraphDef()).SerializeToString())
    elif job == "pb2txt":
        sys.stdout.write(text_format.MessageToString(tf.GraphDef.FromString(data)))
    else:
        {"summary": summary, "loops": loops, "events": events}[job](tf.GraphDef.FromString(data))


if __name__ == "__main__":
    main(*sys.argv[1:])
