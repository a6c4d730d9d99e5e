"""Runs under TensorFlow 1.15: writes models with its layers into a folder, frozen and as
SavedModels, then runs the graph that a second argument names there."""

import sys
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf


def dynamic_rnn(x: Any) -> Any:
    cell = tf.nn.rnn_cell.LSTMCell(4)
    return tf.layers.dense(tf.nn.dynamic_rnn(cell, x, dtype=tf.float32)[0], 2)


def batch_norm(x: Any) -> Any:
    training = tf.placeholder(tf.bool, [], name="training")
    x = tf.expand_dims(x, 1)
    for fused in (True, False):
        x = tf.layers.dense(x, 3)
        x = tf.contrib.layers.batch_norm(
            x, is_training=training, updates_collections=None, fused=fused
        )
        x = tf.layers.dropout(x, training=training)
    return x


def write_models(folder: Path) -> None:
    x = np.random.RandomState(0).normal(size=(2, 5, 3)).astype(np.float32)
    for build in (dynamic_rnn, batch_norm):
        with tf.Graph().as_default(), tf.Session() as session:
            tf.identity(build(tf.placeholder(tf.float32, [None, 5, 3], name="x")), name="y")
            session.run(tf.global_variables_initializer())
            feeds: Any = {"x:0": x}
            if build is batch_norm:
                session.run("y:0", {"x:0": x, "training:0": True})
                feeds["training:0"] = False
            np.savez(folder / build.__name__, x=x, y=session.run("y:0", feeds))
            tensors = {name[:-2]: session.graph.get_tensor_by_name(name) for name in feeds}
            result = {"y": session.graph.get_tensor_by_name("y:0")}
            tf.saved_model.simple_save(session, str(folder / build.__name__), tensors, result)
            frozen = tf.graph_util.convert_variables_to_constants(session, session.graph_def, ["y"])
        (folder / (build.__name__ + ".pb")).write_bytes(frozen.SerializeToString())


def run_model(folder: Path, name: str) -> None:
    with tf.Graph().as_default(), tf.Session() as session:
        tf.import_graph_def(tf.GraphDef.FromString((folder / name).read_bytes()), name="")
        np.save(folder / "y", session.run("Identity:0", {"x:0": np.load(folder / "x.npy")}))


if __name__ == "__main__":
    write_models(Path(sys.argv[1]))
    for name in sys.argv[2:]:
        run_model(Path(sys.argv[1]), name)
