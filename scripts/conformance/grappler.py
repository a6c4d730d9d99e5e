"""TensorFlow's own optimizer, with the passes that do what graph-simplify does."""

from collections.abc import Iterable
from typing import Any

import tensorflow as tf
from tensorflow.python.grappler import tf_optimizer

PASSES = ["pruning", "constfold", "arithmetic", "dependency"]


def optimized(graph_def: Any, kept: Iterable[str]) -> Any:
    meta_graph = tf.compat.v1.MetaGraphDef(graph_def=graph_def)
    meta_graph.collection_def["train_op"].node_list.value.extend(kept)
    config = tf.compat.v1.ConfigProto()
    config.graph_options.rewrite_options.optimizers.extend(PASSES)
    config.graph_options.rewrite_options.min_graph_nodes = -1
    return tf_optimizer.OptimizeGraph(config, meta_graph)


def ends(graph_def: Any) -> list[str]:
    """The inputs, and the nodes that nothing consumes."""
    used = {name.lstrip("^").split(":")[0] for node in graph_def.node for name in node.input}
    return [it.name for it in graph_def.node if it.name not in used or "Placeholder" in it.op]
