"""Writes the graphs that `make test` converts to ONNX, with feeds and TensorFlow's results.

The file is a gzipped SavedModel with one MetaGraph a case, whose tag is the case's name. The
constant `fed/NAME` is the feed for a placeholder, and `expected/NAME` the value of a node.
"""

import gzip
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

from conformance import keras_shapes, onnx_ops
from conformance.converted import models
from conformance.converted.one_op import Form, form
from conformance.harness import ROOT
from conformance.oracle import import_graph
from conformance.runs.one_op import cases

v1 = tf.compat.v1
# The runtime of the tests has only these types. It lacks what these cases need, or breaks their
# ties in another way than ONNX prescribes, so only conformance runs them.
TYPES = ("float32", "int32", "int64", "bool")
UNRUNNABLE = re.compile(
    "Unique|LRN|SpaceToDepth|Stitch|TensorScatterUpdate|Sparse|Bitwise|3D|Lgamma|AsString|Selu"
    "|ArgMax|NonMax|Where|old_gru|(MatMul.*|Einsum|DepthToSpace) (int|bool)"
    "|CTCGreedy|RaggedTensorToTensor|^SegmentM(ax|in)|joined"
)
CASES_AN_OP = 3


def is_plain(value: Any) -> bool:
    value = np.asarray(value)
    return value.dtype.name in TYPES and value.size > 0 and bool(np.all(abs(value * 1.0) < 2**24))


def one_ops() -> Iterator[tuple[str, Form]]:
    kept = Counter[str]()
    for case in cases(10):
        if case.expected is None or onnx_ops.is_open(case) or kept[case.op] == CASES_AN_OP:
            continue
        kind = f"{case.op} {np.asarray(case.expected[0]).dtype}"
        if onnx_ops.WITHOUT_RULE.fullmatch(case.op) or UNRUNNABLE.search(kind):
            continue
        if all(map(is_plain, [*tf.nest.flatten(case.inputs), *case.expected])):
            kept[case.op] += 1
            yield f"{case.op} {case.seed}", form(case, is_sized=True, feeds_indices=False)


def answered(graph_def: Any, outputs: list[str], x: Any) -> Form:
    with v1.Session(graph=import_graph(graph_def)) as session:
        expected = session.run({name: f"{name}:0" for name in outputs}, {"x:0": x})
    return Form(graph_def.SerializeToString(), {"x": x}, expected)


def whole_models() -> Iterator[tuple[str, Form]]:
    keras.utils.set_random_seed(0)
    random = np.random.default_rng(0)
    others = {"lstm": keras_shapes.lstm, "transformer": keras_shapes.transformer}
    for name, build in (models.KERAS | others).items():
        if UNRUNNABLE.search(name):
            continue
        model = build()
        for weight in (it for it in model.weights if len(it.shape) == 1 and "float" in it.dtype):
            weight.assign(random.uniform(0.2, 0.8, weight.shape))
        spec = tf.TensorSpec(model.inputs[0].shape, model.inputs[0].dtype, "x")
        traced = tf.function(model).get_concrete_function(spec)
        frozen = convert_variables_to_constants_v2(traced, lower_control_flow=False)
        x = random.uniform(0, 3, [2, *(size or 6 for size in spec.shape[1:])]).astype(
            spec.dtype.name
        )
        yield name, answered(frozen.graph.as_graph_def(), [it.op.name for it in frozen.outputs], x)
    for version, choose in [(1, v1.disable_control_flow_v2), (2, v1.enable_control_flow_v2)]:
        choose()
        with tf.Graph().as_default() as graph:
            results = models.flow(v1.placeholder(tf.float32, [None, 3], "x"), version)
            names = [name for name in results if not UNRUNNABLE.search(name)]
            outputs = [tf.identity(results[name], name).op.name for name in names]
        x = random.uniform(0, 3, [3, 3]).astype(np.float32)
        yield f"flow_v{version}", answered(graph.as_graph_def(), outputs, x)


if __name__ == "__main__":
    saved_model = SavedModel()
    for name, made in [*one_ops(), *whole_models()]:
        meta_graph = saved_model.meta_graphs.add()
        meta_graph.meta_info_def.tags.append(name)
        meta_graph.graph_def.ParseFromString(made.graph)
        for scope, values in [("fed", made.feeds), ("expected", made.expected)]:
            for key, value in values.items():
                node = meta_graph.graph_def.node.add(name=f"{scope}/{key}", op="Const")
                node.attr["value"].tensor.CopyFrom(tf.make_tensor_proto(np.asarray(value)))
                node.attr["dtype"].type = node.attr["value"].tensor.dtype
    contents = gzip.compress(saved_model.SerializeToString(deterministic=True), mtime=0)
    (ROOT / "crates/graphdef-onnx/tests/onnx/answers.pb.gz").write_bytes(contents)
