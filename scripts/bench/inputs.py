"""Generates the benchmark inputs. Usage: python -m bench.inputs DIR NAME..."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import tensorflow.compat.v1 as tf
from google.protobuf.message import Message
from numpy.typing import NDArray
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel

Weights = Callable[[tuple[int, ...]], NDArray[np.float32]]
RESNET_50_STAGES = (3, 4, 6, 3)


def normal(shape: tuple[int, ...]) -> NDArray[np.float32]:
    """Weights as training leaves them, seeded by their shape."""
    return np.random.default_rng(shape).standard_normal(shape, np.float32) * np.float32(0.05)


def pruned(shape: tuple[int, ...]) -> NDArray[np.float32]:
    """Nine weights in ten are zero."""
    weights = normal(shape)
    weights[np.abs(weights) < 0.082] = 0
    return weights


@contextmanager
def new_graph() -> Iterator[tf.Graph]:
    tf.disable_control_flow_v2()
    with tf.Graph().as_default() as graph:
        yield graph


def convolution(x: tf.Tensor, size: int, channels: int, stride: int, weights: Weights) -> tf.Tensor:
    def frozen(name: str, *shape: int) -> tf.Tensor:
        return tf.identity(tf.constant(weights(shape), name=name), name=f"{name}/read")

    with tf.name_scope("conv"):
        x = tf.nn.conv2d(x, frozen("kernel", size, size, x.shape[-1], channels), stride, "SAME")
        statistics = [frozen(name, channels) for name in ("gamma", "beta", "mean", "variance")]
        return tf.nn.fused_batch_norm(x, *statistics, is_training=False)[0]


def resnet(
    weights: Weights, width: int = 64, stages: tuple[int, ...] = RESNET_50_STAGES
) -> tf.GraphDef:
    with new_graph() as graph:
        x = tf.placeholder(tf.float32, [None, 224, 224, 3], name="image")
        x = tf.nn.max_pool2d(tf.nn.relu(convolution(x, 7, width, 2, weights)), 3, 2, "SAME")
        for stage, blocks in enumerate(stages):
            channels = width << stage
            for block in range(blocks):
                with tf.name_scope(f"stage{stage}/block{block}"):
                    stride = 2 if stage and not block else 1
                    y = tf.nn.relu(convolution(x, 1, channels, stride, weights))
                    y = tf.nn.relu(convolution(y, 3, channels, 1, weights))
                    y = convolution(y, 1, 4 * channels, 1, weights)
                    x = tf.nn.relu(
                        y + (x if block else convolution(x, 1, 4 * channels, stride, weights))
                    )
        features = tf.reduce_mean(x, [1, 2])
        tf.nn.softmax(features @ weights((features.shape[-1], width * 15)), name="scores")
    return graph.as_graph_def()


def recurrent_block() -> tf.GraphDef:
    """Some eighty small nodes from `input` to `output`, half of them in a v1 loop."""

    def dense(x: tf.Tensor) -> tf.Tensor:
        with tf.name_scope("dense"):
            kernel = tf.identity(tf.constant(normal((4, 4)), name="kernel"), name="kernel/read")
            return tf.nn.bias_add(x @ kernel, tf.constant(normal((4,)), name="bias"))

    with new_graph() as graph:
        x = tf.nn.relu(dense(tf.placeholder(tf.float32, [None, 4], name="input")))
        with tf.name_scope("norm"):
            mean, variance = tf.nn.moments(x, [1], keepdims=True)
            x = (x - mean) * tf.rsqrt(variance + 1e-3)

        def step(index: tf.Tensor, state: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            gate = tf.sigmoid(dense(state) + x)
            return index + 1, gate * state + (1 - gate) * tf.tanh(dense(x))

        _, state = tf.while_loop(lambda index, _: index < 10, step, [0, tf.zeros_like(x)])
        left, right = tf.split(state, 2, axis=1)
        joined = tf.reshape(tf.concat([right, left], 1), [tf.shape(x)[0], 4])
        tf.add(dense(joined), x, name="output")
    return graph.as_graph_def()


def training_block(width: int) -> tf.GraphDef:
    """A loop in a loop over sequences, with its gradient loops and Adam's updates."""
    with new_graph() as graph:
        x = tf.placeholder(tf.float32, [None, 4], name="input")
        shapes = {"in": (4, width), "step": (width, width), "out": (width, 4)}
        weights = {
            name: tf.get_variable(name, shape, use_resource=False) for name, shape in shapes.items()
        }

        def refine(index: tf.Tensor, state: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            return index + 1, tf.tanh(state @ weights["step"]) * tf.sigmoid(state)

        def step(state: tf.Tensor, row: tf.Tensor) -> tf.Tensor:
            return tf.while_loop(lambda index, _: index < 3, refine, [0, state + row])[1]

        states = tf.scan(step, tf.stack([x @ weights["in"]] * 3))
        y = tf.reduce_mean(states, 0) @ weights["out"]
        tf.train.AdamOptimizer().minimize(tf.reduce_mean(tf.square(y - x)))
        tf.add(y, x, name="output")
    return graph.as_graph_def()


def many_nodes(count: int, blocks: list[tf.GraphDef]) -> tf.GraphDef:
    """A chain of the blocks in turn, filled up to `count` nodes with identities."""
    graph = tf.GraphDef(node=blocks[0].node[:1], versions=blocks[0].versions)
    for index in range((count - 1) // (len(blocks[0].node) - 1)):
        source, *body = blocks[index % len(blocks)].node
        scope, feed = f"encoder/layer_{index}/", graph.node[-1].name

        for original in body:
            graph.node.append(original)
            node = graph.node[-1]
            node.name = scope + node.name
            node.input[:] = [
                feed
                if name == source.name
                else f"^{scope}{name[1:]}"
                if name[0] == "^"
                else scope + name
                for name in original.input
            ]
            if "_class" in node.attr:
                classes = node.attr["_class"].list.s
                classes[:] = [name.replace(b"@", b"@" + scope.encode()) for name in classes]
            if node.op == "Enter":
                node.attr["frame_name"].s = scope.encode() + node.attr["frame_name"].s
    while len(graph.node) < count:
        node = graph.node.add(
            name=f"output_{len(graph.node)}", op="Identity", input=[graph.node[-1].name]
        )
        node.attr["T"].type = tf.float32.as_datatype_enum
    return graph


def constants(*values: NDArray[np.generic]) -> tf.GraphDef:
    with new_graph() as graph:
        for value in values:
            tf.identity(tf.constant(value))
    return graph.as_graph_def()


def float_values() -> tf.GraphDef:
    weights = normal((2_000_000,))
    graph = constants(weights)
    tensor = graph.node[0].attr["value"].tensor
    tensor.ClearField("tensor_content")
    tensor.float_val.extend(weights.tolist())
    return graph


def quantized() -> tf.GraphDef:
    return constants(
        *(
            (normal((1000 + layer, 2000)) * 600 + 128).clip(0, 255).astype(np.uint8)
            for layer in range(50)
        )
    )


def string_table() -> tf.GraphDef:
    syllables = np.array(["ka", "to", "mé", "ri", "sun", "ly", "ü", "ing", "pre", "ch"])
    picks = np.random.default_rng(0).choice(syllables, (2_000_000, 4))
    return constants(np.array(["".join(word).encode() for word in picks.tolist()], dtype=object))


def library() -> tf.GraphDef:
    """Two thousand functions of a hundred nodes, each called once."""

    def layers(x: tf.Tensor) -> tf.Tensor:
        for _ in range(20):
            x = tf.nn.relu(tf.nn.bias_add(x @ normal((4, 4)), normal((4,))))
        return x

    function = tf.function(layers).get_concrete_function(tf.TensorSpec([None, 4])).function_def
    graph = constants(normal((1, 4)))
    for index in range(2000):
        graph.library.function.append(function)
        name = graph.library.function[-1].signature.name = f"layers_{index}"
        graph.node.add(name=f"call_{index}", op=name, input=[graph.node[-1].name])
    return graph


def saved_model(graph: tf.GraphDef) -> SavedModel:
    model = SavedModel(saved_model_schema_version=1)
    model.meta_graphs.add(graph_def=graph).meta_info_def.tags.append("serve")
    return model


GENERATORS: dict[str, Callable[[], Message]] = {
    "weights": lambda: resnet(normal),
    "nodes": lambda: many_nodes(200_000, [recurrent_block()]),
    "training": lambda: many_nodes(200_000, [training_block(width) for width in range(8, 24)]),
    "floats": float_values,
    "small": lambda: resnet(normal, width=2, stages=(2, 2, 2)),
    "quantized": quantized,
    "zeros": lambda: resnet(pruned),
    "strings": string_table,
    "library": library,
    "saved-weights": lambda: saved_model(resnet(normal)),
    "saved-nodes": lambda: saved_model(many_nodes(200_000, [recurrent_block()])),
    "constant-1gb": lambda: constants(normal((250_000_000,))),
    "weights-10x": lambda: resnet(normal, width=202),
    "nodes-10x": lambda: many_nodes(2_000_000, [recurrent_block()]),
}


def main(folder: str, *names: str) -> None:
    for name in names:
        partial = Path(folder, f"{name}.partial")
        partial.write_bytes(GENERATORS[name]().SerializeToString())
        partial.rename(partial.with_suffix(".pb"))


if __name__ == "__main__":
    main(*sys.argv[1:])
