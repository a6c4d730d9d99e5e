"""Graphs that run to other shapes than TensorFlow states, or than a hopeful reading gives.

Each takes a matrix `x` of any size and a flag `p`, and is run with several of each.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import tensorflow as tf

v1, raw = tf.compat.v1, tf.raw_ops
FEEDS = [
    {"x:0": np.ones(shape, np.float32), "p:0": flag}
    for shape in [(2, 3), (7, 3), (0, 3)]
    for flag in (True, False)
]


def differentiated_branches(x: Any, p: Any) -> Any:
    """The gradient leaves the first branch's shape in `output_shapes`."""
    start = tf.ones([2, 3]) * tf.reduce_sum(x)
    y = tf.cond(p, lambda: tf.sin(start * start), lambda: tf.sin(tf.concat([start, x], 0)))
    tf.gradients(y, x)
    return -y


def differentiated_loop(x: Any, p: Any) -> Any:
    """The gradient leaves the body's shapes in `output_shapes`, but the body need not run."""
    _, y = tf.while_loop(
        lambda go, _: go,
        lambda _, rows: (False, tf.sin(tf.ones([2, 3]) * tf.reduce_sum(rows))),
        (p, x),
        shape_invariants=(tf.TensorShape([]), tf.TensorShape([None, None])),
    )
    tf.gradients(y, x)
    return -y


def traced_narrower(x: Any, _: Any) -> Any:
    traced = tf.function(lambda a: a * 2).get_concrete_function(tf.TensorSpec([2, 3]))
    traced.add_to_graph()
    [y] = raw.PartitionedCall(args=[x], Tout=[tf.float32], f=traced)
    y.set_shape(traced.output_shapes)
    return -y


def reserved(shape: Any) -> Any:
    return raw.TensorListReserve(element_shape=shape, num_elements=2, element_dtype=tf.float32)


def with_item(items: Any, item: Any) -> Any:
    return raw.TensorListSetItem(input_handle=items, index=0, item=item)


def item_of(items: Any, index: int, shape: Any) -> Any:
    return raw.TensorListGetItem(
        input_handle=items, index=index, element_shape=shape, element_dtype=tf.float32
    )


def list_written_in_a_branch(x: Any, p: Any) -> Any:
    blank = reserved([-1, -1])
    return item_of(
        tf.cond(p, lambda: with_item(blank, tf.ones([4, 3])), lambda: blank), 0, tf.shape(x)
    )


def list_with_a_gap(x: Any, _: Any) -> Any:
    return item_of(with_item(reserved(-1), tf.ones([4, 3])), 1, tf.shape(x))


def list_read_with_another_shape(x: Any, _: Any) -> Any:
    return item_of(with_item(reserved(-1), x), 0, [2, 3])


def list_that_a_loop_leaves_empty(x: Any, p: Any) -> Any:
    empty = raw.EmptyTensorList(element_shape=-1, max_num_elements=-1, element_dtype=tf.float32)
    _, items = tf.while_loop(
        lambda go, _: go,
        lambda _, items: (
            False,
            raw.TensorListPushBack(input_handle=items, tensor=tf.ones([2, 3])),
        ),
        (p, empty),
    )
    return raw.TensorListStack(
        input_handle=items, element_shape=tf.shape(x), element_dtype=tf.float32
    )


def half_written_array() -> tuple[Any, Any]:
    array, flow = raw.TensorArrayV3(size=2, dtype=tf.float32)
    return array, raw.TensorArrayWriteV3(handle=array, index=0, value=tf.ones([4, 3]), flow_in=flow)


def array_written_behind_a_control_edge(x: Any, _: Any) -> Any:
    array, flow = half_written_array()
    write = raw.TensorArrayWriteV3(handle=tf.identity(array), index=1, value=x, flow_in=flow)
    with tf.control_dependencies([write]):
        return raw.TensorArrayReadV3(handle=array, index=1, flow_in=flow, dtype=tf.float32)


def gradient_array(x: Any, _: Any) -> Any:
    array, flow = half_written_array()
    gradients, _ = raw.TensorArrayGradWithShape(
        handle=array, flow_in=flow, shape_to_prepend=tf.shape(x), source="g"
    )
    return raw.TensorArrayReadV3(handle=gradients, index=0, flow_in=flow, dtype=tf.float32)


def ref_variable(x: Any, _: Any) -> Any:
    variable = raw.VariableV2(shape=[2, 3], dtype=tf.float32)
    with tf.control_dependencies([raw.Assign(ref=variable, value=x, validate_shape=False)]):
        return -variable


def resource_variable(x: Any, _: Any) -> Any:
    variable = raw.VarHandleOp(shape=[2, 3], dtype=tf.float32, shared_name="v")
    with tf.control_dependencies([raw.AssignVariableOp(resource=variable, value=-x)]):
        return raw.ReadVariableOp(resource=variable, dtype=tf.float32)


def variable_assigned_in_a_call(x: Any, _: Any) -> Any:
    variable = raw.VarHandleOp(shape=[2, 3], dtype=tf.float32, shared_name="v")

    def assign(value: Any) -> Any:
        with tf.control_dependencies([raw.AssignVariableOp(resource=variable, value=value)]):
            return tf.identity(value)

    with tf.control_dependencies([tf.function(assign, autograph=False)(x)]):
        return raw.ReadVariableOp(resource=variable, dtype=tf.float32)


MODELS: list[Callable[[Any, Any], Any]] = [
    differentiated_branches,
    differentiated_loop,
    traced_narrower,
    list_written_in_a_branch,
    list_with_a_gap,
    list_read_with_another_shape,
    list_that_a_loop_leaves_empty,
    array_written_behind_a_control_edge,
    gradient_array,
    ref_variable,
    resource_variable,
    variable_assigned_in_a_call,
]


def graphs() -> Iterator[tuple[str, Any]]:
    """Each model with both versions of control flow, with and without `_output_shapes`."""
    for version, choose in [(1, v1.disable_control_flow_v2), (2, v1.enable_control_flow_v2)]:
        choose()
        for model in MODELS:
            with tf.Graph().as_default() as graph:
                x, p = (
                    v1.placeholder(tf.float32, [None, None], "x"),
                    v1.placeholder(tf.bool, [], "p"),
                )
                tf.identity(model(x, p), name="result")
            for form, add_shapes in [("bare", False), ("with shapes", True)]:
                name = f"{model.__name__}, version {version}, {form}"
                yield name, graph.as_graph_def(add_shapes=add_shapes)
