"""Small models with control flow, built and frozen by TensorFlow, for the edits to work on."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2
from tensorflow.python.ops import control_flow_v2_toggles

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
    control_flow_v2_toggles.enable_control_flow_v2()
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
    flag = v1.placeholder(tf.bool, [], name="training")
    inner = lambda: tf.cond(tf.logical_not(flag), lambda: x + 1.0, lambda: x - 1.0)  # noqa: E731
    x = tf.cond(flag, lambda: inner() * 3.0, inner)
    step = lambda i, t: (i + 1, tf.cond(flag, lambda: t * 2.0, lambda: t + 2.0))  # noqa: E731
    x = tf.while_loop(lambda i, _: i < 2, step, (0, x))[1]
    looped = lambda: tf.while_loop(
        lambda t: tf.reduce_max(t) < 99.0, lambda t: [tf.abs(t) * 2.0], [x]
    )[0]  # noqa: E731
    x = tf.reshape(tf.cond(flag, looped, lambda: x), [-1, 5, 3])
    return tf.cond(
        tf.reduce_sum(x) > 0, lambda: tf.cond(flag, lambda: -x, lambda: x), lambda: x * 0.5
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
    """A counter and a table with shared names, in a function too, and a loop."""
    v1.disable_control_flow_v2()
    with tf.Graph().as_default() as graph:
        handle = lambda: tf.raw_ops.VarHandleOp(dtype=tf.int32, shape=[], shared_name="count")  # noqa: E731
        start = v1.placeholder(tf.int32, [], name="start")
        tf.raw_ops.AssignVariableOp(resource=handle(), value=start, name="set")
        read = tf.function(lambda: tf.raw_ops.ReadVariableOp(resource=handle(), dtype=tf.int32))
        tf.identity(
            tf.while_loop(lambda i, _: i < 2, lambda i, t: (i + 1, t * 2), (0, read()))[1], name="y"
        )
    control_flow_v2_toggles.enable_control_flow_v2()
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
