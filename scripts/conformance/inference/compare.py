"""Compares what graph-ops says of tensors with what TensorFlow says."""

from dataclasses import dataclass
from typing import Any

from tensorflow.python.ops.handle_data_util import get_resource_handle_data

from conformance.harness import Context

Shape = list[int | None] | None


@dataclass
class Facts:
    dtype: str | None
    shape: Shape
    # The shape of the first thing that a resource or variant holds.
    held: Shape = None


def listed_dims(shape: Any) -> Shape:
    """A TensorShapeProto as JSON has it."""
    return None if shape.unknown_rank else [d.size if d.size >= 0 else None for d in shape.dim]


def tensorflow_facts(operations: Any) -> dict[str, Facts]:
    facts = {}
    for operation in operations:
        for tensor in operation.outputs:
            shape = None if tensor.shape.rank is None else tensor.shape.as_list()
            facts[tensor.name] = Facts(tensor.dtype.name, shape)
            if tensor.dtype.name in ("resource", "variant"):
                for held in get_resource_handle_data(tensor).shape_and_type[:1]:
                    facts[tensor.name].held = listed_dims(held.shape)
    return facts


def our_facts(
    context: Context, graph: bytes, *options: str
) -> tuple[dict[str, Facts], dict[str, str]]:
    """The facts by tensor, and the conflicts by node."""
    facts, conflicts = {}, {}
    for node in context.json_lines("graph-ops", *options, stdin=graph):
        if "conflict" in node:
            conflicts[node["name"]] = node["conflict"]
        for output in node["outputs"]:
            dtype = f"{output['dtype']}_ref" if output.get("ref") else output["dtype"]
            held = output["holds"][0]["shape"] if "holds" in output else None
            facts[output["tensor"]] = Facts(dtype, output["shape"], held)
    return facts, conflicts


def implies(known: Shape, other: Shape) -> bool:
    """Whether `known` says all that `other` says."""
    if other is None or known is None:
        return other is None
    return len(known) == len(other) and all(
        b is None or a == b for a, b in zip(known, other, strict=True)
    )


def agree(left: Shape, right: Shape) -> bool:
    """Whether one tensor can have both shapes."""
    if left is None or right is None:
        return True
    return len(left) == len(right) and all(
        a is None or b is None or a == b for a, b in zip(left, right, strict=True)
    )


def without_recorded_shapes(graph_def: Any) -> Any:
    """A copy without `_output_shapes`, in function bodies too."""
    copy = type(graph_def)()
    copy.CopyFrom(graph_def)
    bodies = [node for function in copy.library.function for node in function.node_def]
    for node in [*copy.node, *bodies]:
        node.attr.pop("_output_shapes", None)
    return copy
