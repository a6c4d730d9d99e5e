"""Inputs that a model accepts, found by trying likely ones."""

import base64
from collections.abc import Iterator
from typing import Any

import numpy as np
import tensorflow as tf

from conformance.oracle import all_nodes

WORDS = [b"the quick fox", b"a", b"Action", b"dog", b"1", b"test"]
# For the sizes that a model leaves open: of the batch, then of the other axes.
OPEN_SIZES = [(2, 3), (1, 1), (1, 32), (1, 1024), (1, 784)]


def example(graph_def: Any) -> bytes:
    """A tf.Example with the dense features that the graph parses."""
    made, nodes = tf.train.Example(), {node.name: node for node in all_nodes(graph_def)}
    for node in nodes.values():
        if node.op not in ("ParseExample", "ParseExampleV2"):
            continue
        types, shapes = node.attr["Tdense"].list.type, node.attr["dense_shapes"].list.shape
        first = 3 if node.op.endswith("V2") else 2 + node.attr["Nsparse"].i
        sources = node.input[first : first + (1 if node.op.endswith("V2") else len(types))]
        constants = [nodes[name.split(":")[0]].attr["value"].tensor for name in sources]
        keys = [key for constant in constants for key in tf.make_ndarray(constant).flat]
        for key, dtype, shape in zip(keys, types, shapes, strict=True):
            count = int(np.prod([abs(dim.size) for dim in shape.dim]))
            feature = made.features.feature[key.decode()]
            if dtype == tf.float32:
                feature.float_list.value.extend(np.linspace(0.5, 2, count))
            elif dtype == tf.int64:
                feature.int64_list.value.extend([1] * count)
            else:
                feature.bytes_list.value.extend(WORDS[:1] * count)
    return bytes(made.SerializeToString())


def sequence_example(graph_def: Any) -> bytes:
    """A tf.SequenceExample with one step in each sparse list that the graph parses."""
    made = tf.train.SequenceExample()
    nodes = {node.name: node for node in all_nodes(graph_def)}
    for node in (it for it in nodes.values() if it.op == "ParseSingleSequenceExample"):
        first = 2 + node.attr["Ncontext_sparse"].i + node.attr["Ncontext_dense"].i
        types = node.attr["feature_list_sparse_types"].list.type
        for source, dtype in zip(node.input[first:], types, strict=False):
            key = nodes[source.split(":")[0]].attr["value"].tensor.string_val[0].decode()
            kind = {tf.string: "bytes_list", tf.int64: "int64_list"}.get(
                tf.as_dtype(dtype), "float_list"
            )
            values = {"value": WORDS[:2] if dtype == tf.string else [1, 2]}
            if not made.feature_lists.feature_list[key].feature:
                made.feature_lists.feature_list[key].feature.add(**{kind: values})
    return bytes(made.SerializeToString())


def picture() -> bytes:
    pixels = np.random.default_rng(0).integers(0, 255, [32, 32, 3], np.uint8)
    return bytes(tf.io.encode_jpeg(pixels).numpy())


PICTURE = picture()


def likely_feeds(graph_def: Any, specs: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """`specs` has something with a `dtype` and a `shape` for each name."""
    random = np.random.default_rng(0)

    def value(spec: Any, batch: int, other: int, texts: list[bytes]) -> Any:
        unranked = [None, None] if other > 32 else [None]
        dims = unranked if spec.shape.rank is None else spec.shape.as_list()
        shape = [(other if axis else batch) if it is None else it for axis, it in enumerate(dims)]
        if spec.dtype == tf.string:
            return np.resize(np.array(texts, object), shape)
        if spec.dtype.is_floating:
            return np.array(random.uniform(0.1, 1, shape), spec.dtype.name)
        return np.array(random.integers(0, 1 if spec.dtype.is_bool else 3, shape), spec.dtype.name)

    has_text = any(spec.dtype == tf.string for spec in specs.values())
    others = (
        [
            [example(graph_def)],
            [sequence_example(graph_def)],
            [PICTURE],
            [base64.urlsafe_b64encode(PICTURE)],
        ]
        if has_text
        else []
    )
    for texts in [WORDS, *others]:
        for batch, other in OPEN_SIZES:
            yield {name: value(spec, batch, other, texts) for name, spec in specs.items()}
