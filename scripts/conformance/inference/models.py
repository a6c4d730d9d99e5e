"""Small graphs whose shapes import loses: in loops, branches, lists, queues and tables."""

from collections.abc import Callable, Iterator
from typing import Any

import tensorflow as tf

v1 = tf.compat.v1
STEPS, WIDTH = 4, 3


def recurrent(x: Any) -> Any:
    inputs = tf.TensorArray(tf.float32, STEPS, infer_shape=False).unstack(
        tf.transpose(x, [1, 0, 2])
    )
    weights = tf.ones([WIDTH + 5, 5])

    def step(time: Any, state: Any, outputs: Any) -> Any:
        state = tf.tanh(tf.concat([inputs.read(time), state], 1) @ weights)
        return time + 1, state, outputs.write(time, state)

    start = (0, tf.zeros([tf.shape(x)[0], 5]), tf.TensorArray(tf.float32, STEPS, infer_shape=False))
    return tf.while_loop(lambda time, *_: time < STEPS, step, start)[2].stack()


def gradient(x: Any) -> Any:
    return tf.convert_to_tensor(tf.gradients(recurrent(x), x)[0])


def growing(x: Any) -> Any:
    """The first variable grows, and the second follows an iteration later."""
    open_rows = tf.TensorShape([None, WIDTH])
    return tf.while_loop(
        lambda count, *_: count < 3,
        lambda count, rows, _: (count + 1, tf.concat([rows, rows], 0), rows),
        (0, x[0], x[0]),
        shape_invariants=(tf.TensorShape([]), open_rows, open_rows),
    )[2]


def changing_rank(x: Any) -> Any:
    return tf.while_loop(
        lambda count, _: count < 2,
        lambda count, value: (count + 1, value[None]),
        (0, x),
        shape_invariants=(tf.TensorShape([]), tf.TensorShape(None)),
    )[1]


def nested(x: Any) -> Any:
    def row_total(row: Any) -> Any:
        return tf.cond(row[0] > 0.5, lambda: tf.tile(row, [2]), lambda: tf.zeros([2 * WIDTH]))

    return tf.map_fn(lambda example: tf.map_fn(row_total, example), x)


def uneven_branches(x: Any) -> Any:
    return tf.map_fn(
        lambda one: tf.reduce_sum(tf.cond(one[0, 0] > 0.5, lambda: one, lambda: one[1:]), 0), x
    )


def uneven_list(x: Any) -> Any:
    pieces = tf.TensorArray(tf.float32, 0, dynamic_size=True, infer_shape=False)
    pieces = pieces.write(0, x[0]).write(1, x[0, 1:])
    return tf.concat([pieces.read(0), pieces.read(1)], 0)


def queue(x: Any) -> Any:
    held = tf.queue.FIFOQueue(10, [tf.float32], shapes=[[STEPS, WIDTH]])
    with tf.control_dependencies([held.enqueue_many(x)]):
        return held.dequeue_many(2) + held.dequeue()


def table(x: Any) -> Any:
    pairs = tf.lookup.KeyValueTensorInitializer(tf.constant([0, 1], tf.int64), [2.0, 3.0])
    lookup = v1.lookup.StaticHashTable(pairs, 0.0)
    with tf.control_dependencies([lookup.initializer]):
        return -lookup.lookup(tf.cast(x, tf.int64))


def shape_arithmetic(x: Any) -> Any:
    sizes = tf.shape(x)
    flat = tf.reshape(x, [-1, tf.reduce_prod(tf.gather(sizes, [1, 2]))])
    return tf.pad(flat, [[0, sizes[0]], [0, (sizes * 2)[1]]])[:, : sizes[2] + 1]


MODELS: list[Callable[[Any], Any]] = [
    recurrent,
    gradient,
    growing,
    changing_rank,
    nested,
    uneven_branches,
    uneven_list,
    queue,
    table,
    shape_arithmetic,
]


def graphs() -> Iterator[tuple[str, Any]]:
    """Each model with both versions of control flow. Its result is the node `result`."""
    for version, choose in [(1, v1.disable_control_flow_v2), (2, v1.enable_control_flow_v2)]:
        choose()
        for model in MODELS:
            with tf.Graph().as_default() as graph:
                tf.identity(model(v1.placeholder(tf.float32, [None, STEPS, WIDTH])), name="result")
            yield f"{model.__name__}, version {version}", graph.as_graph_def()
