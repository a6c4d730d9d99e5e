"""Small graphs for the ops that one call cannot show: those with handles, and retired ones."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import tensorflow as tf

v1, raw = tf.compat.v1, tf.raw_ops
ROWS = np.arange(6, dtype=np.float32).reshape(3, 2)
FLOATS = {"element_dtype": tf.float32}


def in_turn(*steps: Callable[[], Any]) -> list[Any]:
    """The tensors that the steps give. Each step waits for the one before it."""
    results: list[Any] = []
    earlier: list[Any] = []
    for step in steps:
        with tf.control_dependencies(earlier):
            made = tf.nest.flatten(step())
        # A ref would show later writes.
        earlier = [raw.DeepCopy(x=it) if tf.is_tensor(it) else it for it in made]
        results += filter(tf.is_tensor, earlier)
    return results


def lists() -> list[Any]:
    def stacked(items: Any) -> Any:
        return raw.TensorListStack(input_handle=items, element_shape=[2], **FLOATS)

    shaped = {"element_shape": [2]}
    rows = raw.TensorListFromTensor(tensor=ROWS, **shaped)
    empty = raw.EmptyTensorList(max_num_elements=-1, **shaped, **FLOATS)
    reserved = raw.TensorListReserve(num_elements=2, **shaped, **FLOATS)
    rest, last = raw.TensorListPopBack(input_handle=rows, **shaped, **FLOATS)
    placed = {"tensor": ROWS[:2], "indices": [2, 0]}
    pieces = raw.TensorListSplit(tensor=ROWS, element_shape=[-1, 2], lengths=[1, 2])
    made = [
        rest,
        raw.TensorListPushBack(input_handle=empty, tensor=last),
        raw.TensorListSetItem(input_handle=reserved, index=1, item=last),
        raw.TensorListResize(input_handle=rows, size=4),
        raw.TensorListScatter(**placed, **shaped),
        raw.TensorListScatterV2(**placed, **shaped, num_elements=4),
        raw.TensorListScatterIntoExistingList(input_handle=rows, **placed),
        raw.AddN(inputs=[rows, rows, raw.ZerosLike(x=rows)]),
    ]
    return [
        *map(stacked, made),
        raw.TensorListLength(input_handle=pieces),
        raw.TensorListElementShape(input_handle=pieces, shape_type=tf.int32),
        raw.TensorListGetItem(input_handle=pieces, index=1, element_shape=-1, **FLOATS),
        raw.TensorListGather(input_handle=rows, indices=[2, 2, 0], **shaped, **FLOATS),
        *raw.TensorListConcat(input_handle=pieces, **FLOATS),
        *raw.TensorListConcatV2(
            input_handle=pieces, element_shape=[-1, 2], leading_dims=np.int64([]), **FLOATS
        ),
    ]


def arrays() -> list[Any]:
    v1.disable_control_flow_v2()
    source = tf.constant(ROWS)
    rows = tf.TensorArray(tf.float32, 0, dynamic_size=True, clear_after_read=False)
    rows = rows.scatter([2, 0, 1], source).write(3, source[0] * 5)
    pieces = tf.TensorArray(tf.float32, 2, infer_shape=False).split(source, [1, 2])
    closed = tf.TensorArray(tf.float32, 1)
    gradient = tf.gradients(rows.read(1) * rows.read(1), source)
    return [rows.gather([3, 0]), pieces.concat(), *gradient, *in_turn(closed.close, rows.size)]


def stacks_and_optionals() -> list[Any]:
    stack = raw.StackV2(max_size=2, elem_type=tf.int32)
    full, none = raw.OptionalFromValue(components=[tf.constant(ROWS)]), raw.OptionalNone()
    return in_turn(
        lambda: raw.StackPushV2(handle=stack, elem=1),
        lambda: raw.StackPushV2(handle=stack, elem=2),
        lambda: raw.StackPopV2(handle=stack, elem_type=tf.int32),
        lambda: raw.StackCloseV2(handle=stack),
        lambda: [raw.OptionalHasValue(optional=it) for it in (full, none)],
        lambda: raw.OptionalGetValue(
            optional=full, output_types=[tf.float32], output_shapes=[[3, 2]]
        ),
    )


def resource_variable() -> list[Any]:
    handle = raw.VarHandleOp(dtype=tf.float32, shape=[3, 2], shared_name="v")
    return in_turn(
        lambda: raw.VarIsInitializedOp(resource=handle),
        lambda: raw.AssignVariableOp(resource=handle, value=ROWS),
        lambda: raw.AssignAddVariableOp(resource=handle, value=ROWS * 3),
        lambda: raw.AssignSubVariableOp(resource=handle, value=ROWS + 1),
        lambda: raw.DisableCopyOnRead(resource=handle),
        lambda: raw.ReadVariableOp(resource=handle, dtype=tf.float32),
        lambda: raw.ResourceGather(resource=handle, indices=[2, 0], dtype=tf.float32),
        lambda: raw.ResourceGatherNd(resource=handle, indices=[[2, 1]], dtype=tf.float32),
        lambda: raw.VariableShape(input=handle),
    )


def ref_variable(declare: Any) -> list[Any]:
    ref = declare(dtype=tf.float32, shape=[3, 2])
    return in_turn(
        lambda: raw.IsVariableInitialized(ref=ref),
        lambda: raw.Assign(ref=ref, value=ROWS),
        lambda: raw.AssignAdd(ref=raw.RefIdentity(input=ref), value=ROWS * 3),
        lambda: raw.AssignSub(ref=ref, value=ROWS + 1),
    )


def tables(version: str) -> list[Any]:
    def call(op: str, **arguments: Any) -> Any:
        return getattr(raw, op + version)(**arguments)

    def read(table: Any) -> list[Any]:
        found = call(
            "LookupTableFind", table_handle=table, keys=["b", "c", "x"], default_value=np.int64(-1)
        )
        return [found, call("LookupTableSize", table_handle=table)]

    types = {"key_dtype": tf.string, "value_dtype": tf.int64}
    fixed, mutable = call("HashTable", **types), call("MutableHashTable", **types)
    entries = {"keys": ["a", "b"], "values": np.int64([1, 2])}
    return in_turn(
        lambda: call("InitializeTable", table_handle=fixed, **entries),
        lambda: call("LookupTableImport", table_handle=mutable, **entries),
        lambda: call(
            "LookupTableInsert", table_handle=mutable, keys=["c", "b"], values=np.int64([3, 4])
        ),
        lambda: read(fixed) + read(mutable),
    )


def plumbing() -> list[Any]:
    return in_turn(
        lambda: raw.Assert(condition=True, data=[0]),
        lambda: raw.PrintV2(input="", output_stream="log(info)"),
        tf.no_op,
        lambda: raw.Print(input=ROWS, data=[0], first_n=0),
        lambda: raw.ParallelConcat(values=[ROWS[:1], ROWS[2:]], shape=[2, 2]),
    )


def retired(op: str, inputs: list[Any], **attrs: Any) -> tuple[str, Any, list[str]]:
    """Python cannot make such a node, and only an old graph may have it."""
    graph_def = v1.GraphDef(versions={"producer": 5})
    node = graph_def.node.add(name="y", op=op, attr={"T": {"type": "DT_FLOAT"}, **attrs})
    for number, value in enumerate(inputs):
        attr = {"dtype": {"type": "DT_FLOAT"}, "value": {"tensor": tf.make_tensor_proto(value)}}
        node.input.append(graph_def.node.add(name=f"x{number}", op="Const", attr=attr).name)
    return op, graph_def, ["y:0"]


SCENES: dict[str, Callable[[], list[Any]]] = {
    "lists": lists,
    "arrays": arrays,
    "stacks and optionals": stacks_and_optionals,
    "resource variable": resource_variable,
    "ref variable": lambda: ref_variable(raw.VariableV2),
    "old ref variable": lambda: ref_variable(raw.Variable),
    "tables": lambda: tables("V2"),
    "old tables": lambda: tables(""),
    "plumbing": plumbing,
}


def graphs() -> Iterator[tuple[str, Any, list[str]]]:
    for name, build in SCENES.items():
        with tf.Graph().as_default() as graph:
            outputs = [tensor.name for tensor in build()]
        yield name, graph.as_graph_def(), outputs
    attrs = {"variance_epsilon": {"f": 0.1}, "scale_after_normalization": {"b": True}}
    yield retired(
        "BatchNormWithGlobalNormalization", [ROWS[None, None], *ROWS, ROWS[1] / 2], **attrs
    )
