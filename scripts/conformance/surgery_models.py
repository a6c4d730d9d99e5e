"""Small models with control flow, built and frozen by TensorFlow, for the edits to work on."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

v1 = tf.compat.v1
RANDOM = np.random.default_rng(0)


@dataclass
class Model:
    name: str
    graph: Any
    feeds: dict[str, Any]
    output: str = "y:0"


def floats(*shape: int) -> Any:
    return RANDOM.normal(size=shape).astype(np.float32)


def built(build: Callable[[Any], Any], version: int) -> Model:
    """A frozen graph from `x` to `y`, with the control flow ops of that version."""
    (v1.enable_control_flow_v2 if version == 2 else v1.disable_control_flow_v2)()
    with tf.Graph().as_default(), v1.Session() as session:
        tf.identity(build(v1.placeholder(tf.float32, [None, 5, 3], name="x")), name="y")
        session.run(v1.global_variables_initializer())
        graph = session.graph.as_graph_def()
        if v1.global_variables():
            graph = v1.graph_util.convert_variables_to_constants(session, graph, ["y"])
    v1.enable_control_flow_v2()
    return Model(f"{build.__name__} v{version}", graph, {"x:0": floats(2, 5, 3)})


def nested_loops(x: Any) -> Any:
    def outer(i: Any, total: Any) -> Any:
        inner = tf.while_loop(lambda j, _: j <= i, lambda j, t: (j + 1, tf.tanh(t + x)), (0, total))
        return i + 1, inner[1] * 1.5

    return tf.while_loop(lambda i, _: i < 3, outer, (0, x))[1]


def conditional_in_loop(x: Any) -> Any:
    def step(i: Any, t: Any) -> Any:
        return i + 1, tf.cond(tf.equal(i % 2, 0), lambda: t * 2.0, lambda: t - x)

    return tf.while_loop(lambda i, _: i < 5, step, (0, x))[1]


def map_fn(x: Any) -> Any:
    return tf.map_fn(lambda row: tf.nn.softmax(row * 2.0), x) + 1.0


def two_loops(x: Any) -> Any:
    first = tf.while_loop(lambda i, _: i < 2, lambda i, t: (i + 1, t * t), (0, x))[1]
    return tf.while_loop(lambda i, _: i < 3, lambda i, t: (i + 1, t + 1.0), (0, first))[1]


def training_flag(x: Any) -> Any:
    """The flag steers conditionals that are nested, in a loop, around a loop and under another."""
    flag = v1.placeholder(tf.bool, [], name="training")

    def shifted() -> Any:
        return tf.cond(tf.logical_not(flag), lambda: x + 1.0, lambda: x - 1.0)

    def step(i: Any, t: Any) -> Any:
        return i + 1, tf.cond(flag, lambda: t * 2.0, lambda: t + 2.0)

    def grown() -> Any:
        return tf.while_loop(lambda i, _: i < 3, lambda i, t: (i + 1, t * 2.0), (0, stepped))[1]

    nested = tf.cond(flag, lambda: shifted() * 3.0, shifted)
    stepped = tf.while_loop(lambda i, _: i < 2, step, (0, nested))[1]
    y = tf.cond(flag, grown, lambda: stepped)
    return tf.cond(
        tf.reduce_sum(y) > 0, lambda: tf.cond(flag, lambda: -y, lambda: y), lambda: y / 2
    )


def keras_lstm() -> Model:
    layers = tf.keras.layers
    model = tf.keras.Sequential(
        [layers.Input((5, 3)), layers.LSTM(4, return_sequences=True), layers.Dense(2)]
    )
    spec = tf.TensorSpec([None, 5, 3], name="x")
    function = tf.function(lambda x: model(x)).get_concrete_function(spec)
    frozen = convert_variables_to_constants_v2(function, lower_control_flow=False)
    return Model("Keras LSTM", frozen.graph.as_graph_def(), {"x:0": floats(2, 5, 3)}, "Identity:0")


def keras_cnn() -> Model:
    layers = tf.keras.layers
    stack = [layers.Conv2D(4, 3), layers.BatchNormalization(), layers.MaxPool2D(), layers.Flatten()]
    model = tf.keras.Sequential([layers.Input((8, 8, 3)), *stack, layers.Dense(2, "softmax")])
    spec = tf.TensorSpec([None, 8, 8, 3], name="x")
    frozen = convert_variables_to_constants_v2(
        tf.function(lambda x: model(x)).get_concrete_function(spec)
    )
    return Model(
        "Keras CNN", frozen.graph.as_graph_def(), {"x:0": floats(2, 8, 8, 3)}, "Identity:0"
    )


def stateful() -> Any:
    """A variable with a shared name, used in a function too, and a version 1 loop."""

    def handle() -> Any:
        return tf.raw_ops.VarHandleOp(dtype=tf.int32, shape=[], shared_name="count")

    v1.disable_control_flow_v2()
    with tf.Graph().as_default() as graph:
        start = v1.placeholder(tf.int32, [], name="start")
        tf.raw_ops.AssignVariableOp(resource=handle(), value=start, name="set")
        read = tf.function(lambda: tf.raw_ops.ReadVariableOp(resource=handle(), dtype=tf.int32))
        doubled = tf.while_loop(lambda i, _: i < 2, lambda i, t: (i + 1, t * 2), (0, read()))
        tf.identity(doubled[1], name="y")
    v1.enable_control_flow_v2()
    return graph.as_graph_def()


def with_tables() -> Any:
    with tf.Graph().as_default() as graph:
        key = v1.placeholder(tf.string, [], name="key")
        for name, values in (("y", [1, 2]), ("other", [3, 4])):
            table = tf.lookup.StaticHashTable(
                tf.lookup.KeyValueTensorInitializer(["a", "b"], values), -1
            )
            tf.identity(table.lookup(key), name=name)
        v1.tables_initializer()
    return graph.as_graph_def()
