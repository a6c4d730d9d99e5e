"""Write the small model that the README's picture shows: two convolutions, a loop and a head."""

import sys
from pathlib import Path
from typing import Any

import tensorflow as tf


def convolve(images: Any, name: str, channels: int) -> Any:
    with tf.name_scope(name):
        kernel = tf.constant(0.1, shape=[3, 3, images.shape[-1], channels])
        convolved = tf.nn.conv2d(images, kernel, strides=2, padding="SAME")
        return tf.nn.relu(tf.nn.bias_add(convolved, tf.constant(0.1, shape=[channels])))


def build() -> None:
    image = tf.compat.v1.placeholder(tf.float32, [None, 64, 64, 3], "image")
    features = convolve(convolve(image, "conv1", 32), "conv2", 64)
    pooled = tf.reduce_mean(features, [1, 2], name="pool")
    with tf.name_scope("refine"):
        weights = tf.constant(0.1, shape=[64, 64])
        _, state = tf.while_loop(
            lambda step, _: step < 4,
            lambda step, state: (step + 1, tf.tanh(state @ weights)),
            (0, pooled),
        )
    with tf.name_scope("head"):
        logits = (state + pooled) @ tf.constant(0.1, shape=[64, 10])
    tf.nn.softmax(logits, name="scores")


def main() -> None:
    tf.compat.v1.disable_control_flow_v2()
    with tf.Graph().as_default() as graph:
        build()
    Path(sys.argv[1]).write_bytes(graph.as_graph_def().SerializeToString())


if __name__ == "__main__":
    main()
