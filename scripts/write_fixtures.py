"""Writes the small models in tests/fixtures that TensorFlow builds, one node a line."""

import sys
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from google.protobuf import text_format
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel

from weight_fixtures import write_models_with_weights

v1 = tf.compat.v1


def weights(name: str, *shape: int) -> Any:
    values = np.arange(np.prod(shape), dtype=np.float32).reshape(shape) % 5 / 4
    return tf.constant(values, name=name)


def recurrent() -> None:
    """A frozen recurrent classifier with a training flag."""
    words = v1.placeholder(tf.float32, [None, 4], name="words")
    training = v1.placeholder(tf.bool, [], name="training")
    with tf.name_scope("embed"):
        embedded = tf.nn.relu(tf.matmul(words, weights("kernel", 4, 2)))
    with tf.name_scope("rnn"):
        kernel = weights("kernel", 2, 2)

        def step(count: Any, state: Any) -> Any:
            return count + 1, tf.tanh(tf.matmul(state, kernel))

        state = tf.while_loop(lambda count, _: count < 3, step, (0, embedded))[1]
    kept = tf.cond(training, lambda: state * 0.5, lambda: state, name="dropout")
    with tf.name_scope("head"):
        logits = tf.matmul(kept, weights("kernel", 2, 3))
    tf.nn.softmax(logits, name="scores")


def trainer() -> tuple[Any, Any]:
    """A linear model as it is trained: loss, optimizer, summary, initializer and saver."""
    x = v1.placeholder(tf.float32, [None, 2], name="x")
    labels = v1.placeholder(tf.int32, [None], name="labels")
    logits = tf.matmul(
        x, v1.Variable(tf.zeros([2, 3]), name="w", use_resource=False), name="logits"
    )
    losses = tf.nn.sparse_softmax_cross_entropy_with_logits(labels, logits, name="xent")
    loss = tf.reduce_mean(losses, name="loss")
    v1.summary.scalar("loss_summary", loss)
    v1.train.GradientDescentOptimizer(0.5).minimize(loss)
    v1.global_variables_initializer()
    v1.train.Saver()
    return x, logits


def one_line(message: Any) -> str:
    return str(text_format.MessageToString(message, as_one_line=True))


def compact(graph: Any) -> str:
    lines = [f"node {{ {one_line(node)} }}" for node in graph.node]
    functions = [f"  function {{ {one_line(function)} }}" for function in graph.library.function]
    lines += ["library {", *functions, "}"] if functions else []
    return "\n".join([*lines, f"versions {{ {one_line(graph.versions)} }}\n"])


def saved_model(graph: Any, x: Any, logits: Any) -> str:
    signature = v1.saved_model.predict_signature_def({"features": x}, {"scores": logits})
    meta_graph = SavedModel().meta_graphs.add()
    meta_graph.meta_info_def.tags.append("serve")
    meta_graph.signature_def["serving_default"].CopyFrom(signature)
    served = v1.graph_util.extract_sub_graph(graph, ["logits", "init"])
    parts = [one_line(meta_graph), "graph_def {", compact(served) + "}"]
    return "saved_model_schema_version: 1\nmeta_graphs {\n" + "\n".join(parts) + "\n}\n"


def main(folder: Path) -> None:
    write_models_with_weights(folder)
    files = {}
    for name, toggle in (
        ("rnn", v1.disable_control_flow_v2),
        ("rnn_v2", v1.enable_control_flow_v2),
    ):
        toggle()
        with tf.Graph().as_default() as graph:
            recurrent()
        files[f"{name}.pbtxt"] = compact(graph.as_graph_def())
    with tf.Graph().as_default() as graph:
        ends = trainer()
        files["linear/saved_model.pbtxt"] = saved_model(graph.as_graph_def(), *ends)
    files["training.pbtxt"] = compact(graph.as_graph_def())
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text("# Written by scripts/write_fixtures.py.\n" + text)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
