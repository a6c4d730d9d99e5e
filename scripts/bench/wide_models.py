"""SavedModels with more variables or functions than Python builds in reasonable time."""

from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel

v1 = tf.compat.v1
WIDTH = 4
SHAPE = [WIDTH, WIDTH]


def weight(index: int) -> Any:
    return np.random.default_rng(index).standard_normal(SHAPE, np.float32)


def start() -> tuple[Any, Any]:
    """A SavedModel, and its MetaGraph with the input `x`."""
    with tf.Graph().as_default() as graph:
        v1.placeholder(tf.float32, [None, WIDTH], "x")
    model = SavedModel(saved_model_schema_version=1)
    return model, model.meta_graphs.add(graph_def=graph.as_graph_def())


def add(graph: Any, name: str, op: str, *inputs: str, **attrs: Any) -> str:
    graph.node.add(name=name, op=op, input=inputs, attr=attrs)
    return name


def constant(graph: Any, name: str, value: Any) -> str:
    tensor = tf.make_tensor_proto(value)
    attrs = {"value": v1.AttrValue(tensor=tensor), "dtype": v1.AttrValue(type=tensor.dtype)}
    return add(graph, name, "Const", **attrs)


def finish(model: Any, output: str, folder: Path) -> None:
    meta_graph = model.meta_graphs[0]
    meta_graph.meta_info_def.tags.append("serve")
    signature, shape = meta_graph.signature_def["serving_default"], tf.TensorShape([None, WIDTH])
    for info, name in [(signature.inputs["x"], "x"), (signature.outputs["y"], output)]:
        info.name, info.dtype = f"{name}:0", tf.float32.as_datatype_enum
        info.tensor_shape.CopyFrom(shape.as_proto())
    folder.mkdir(exist_ok=True)
    (folder / "saved_model.pb").write_bytes(model.SerializeToString())


def many_variables(count: int, folder: Path) -> None:
    """A chain of small dense layers, with the saver that TensorFlow 1 would write."""
    model, meta_graph = start()
    graph, last = meta_graph.graph_def, "x"
    names = [f"layer_{index}/kernel" for index in range(count)]
    floats = v1.AttrValue(type=tf.float32.as_datatype_enum)
    shape = v1.AttrValue(shape=tf.TensorShape(SHAPE).as_proto())
    for name in names:
        shared = v1.AttrValue(s=name.encode())
        add(graph, name, "VarHandleOp", dtype=floats, shape=shape, shared_name=shared)
        read = add(graph, f"{name}/read", "ReadVariableOp", name, dtype=floats)
        last = add(graph, f"{name}/product", "MatMul", last, read, T=floats)
        last = add(graph, f"{name}/tanh", "Tanh", last, T=floats)
    listed = {"file": "model", "names": names, "slices": [""] * count}
    inputs = [constant(graph, f"save/{key}", value) for key, value in listed.items()]
    types = v1.AttrValue(list={"type": [floats.type] * count})
    add(graph, "save/restore", "RestoreV2", *inputs, dtypes=types)
    assigns = [
        add(graph, f"save/{name}", "AssignVariableOp", name, f"save/restore:{port}", dtype=floats)
        for port, name in enumerate(names)
    ]
    saver = meta_graph.saver_def
    saver.restore_op_name = add(graph, "save/restore_all", "NoOp", *(f"^{it}" for it in assigns))
    saver.filename_tensor_name = saver.save_tensor_name = "save/file:0"
    finish(model, last, folder)
    tf.raw_ops.SaveV2(
        prefix=str(folder / "variables/variables"),
        tensor_names=names,
        shape_and_slices=[""] * count,
        tensors=[tf.constant(weight(index)) for index in range(count)],
    )


def many_functions(count: int, folder: Path) -> None:
    """A chain of calls, each of a function of its own with two dense layers."""

    def layers(x: Any) -> Any:
        return tf.tanh(tf.nn.relu(x @ weight(0) + weight(1)[0]) @ weight(2) + weight(3)[0])

    function = tf.function(layers).get_concrete_function(tf.TensorSpec([None, WIDTH])).function_def
    model, meta_graph = start()
    graph, last = meta_graph.graph_def, "x"
    types = v1.AttrValue(list={"type": [tf.float32.as_datatype_enum]})
    for index in range(count):
        graph.library.function.append(function)
        own = graph.library.function[-1]
        own.signature.name = f"layers_{index}"
        kernel = next(node for node in own.node_def if node.op == "Const")
        kernel.attr["value"].tensor.tensor_content = weight(index).tobytes()
        called = v1.AttrValue(func={"name": own.signature.name})
        last = add(graph, f"call_{index}", "PartitionedCall", last, Tin=types, Tout=types, f=called)
    finish(model, last, folder)
