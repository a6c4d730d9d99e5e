"""Questions to TensorFlow that several steps ask."""

import re
from typing import Any

import tensorflow as tf


def import_graph(graph_def: Any) -> Any:
    """The imported Graph. TensorFlow adds default attrs to its argument, so it gets a copy."""
    copy = type(graph_def)()
    copy.CopyFrom(graph_def)
    with tf.Graph().as_default() as graph:
        tf.import_graph_def(copy, name="")
    return graph


def import_error(graph_def: Any) -> str | None:
    try:
        import_graph(graph_def)
    except (ValueError, TypeError, tf.errors.OpError) as error:
        return str(error)
    return None


def run_graph(graph_def: Any, fetches: Any, feeds: dict[str, Any], setup: Any = ()) -> Any:
    """Runs the `setup` targets, then fetches."""
    with tf.compat.v1.Session(graph=import_graph(graph_def)) as session:
        for target in setup:
            session.run(target)
        return session.run(fetches, feeds)


def source_of(input_name: str) -> str:
    """The node that a top-level input names."""
    return re.sub(r"^\^|:\d+$", "", input_name)


def all_nodes(graph_def: Any) -> list[Any]:
    """Top-level nodes, then those in functions."""
    functions = graph_def.library.function
    return [*graph_def.node, *(node for function in functions for node in function.node_def)]
