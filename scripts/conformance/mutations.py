"""Small changes to a graph, each aimed at one of import's rules. Many of them are harmless."""

import random
from collections.abc import Callable
from typing import Any

from tensorflow.core.framework import types_pb2

Mutation = Callable[[Any, Any, random.Random], None]
MUTATIONS: list[Mutation] = []


def mutation(change: Mutation) -> Mutation:
    """A mutation gets a graph and one of its nodes, and raises IndexError if it cannot apply."""
    MUTATIONS.append(change)
    return change


def attr_of(node: Any, kind: str, chance: random.Random) -> Any:
    names = [name for name in sorted(node.attr) if node.attr[name].HasField(kind)]
    return node.attr[chance.choice(names)]


def data_input(node: Any, chance: random.Random) -> int:
    return chance.choice([at for at, name in enumerate(node.input) if not name.startswith("^")])


@mutation
def change_versions(graph: Any, _node: Any, chance: random.Random) -> None:
    graph.versions.producer = chance.choice([-1, 0, 21, 22, 5000])
    graph.versions.min_consumer = chance.choice([0, 2474, 2475])


@mutation
def add_odd_name(graph: Any, node: Any, chance: random.Random) -> None:
    name = chance.choice(["{}", "_{}", "{} ", "{}/", "{}>x", "{}:0", ".{}"]).format(node.name)
    graph.node.add(name=name, op="NoOp")


@mutation
def remove_node(graph: Any, node: Any, _chance: random.Random) -> None:
    graph.node.remove(node)


@mutation
def change_op(_graph: Any, node: Any, chance: random.Random) -> None:
    node.op = chance.choice(["", "Custom", "Identity", "NoOp", "TopK", "Inv", "Add", "MatMul"])


@mutation
def add_control_input(graph: Any, node: Any, chance: random.Random) -> None:
    node.input.insert(chance.choice([0, len(node.input)]), "^" + chance.choice(graph.node).name)


@mutation
def change_port(_graph: Any, node: Any, chance: random.Random) -> None:
    at = data_input(node, chance)
    node.input[at] = node.input[at].split(":")[0] + chance.choice([":1", ":2", ":00", ":", ":-1"])


@mutation
def rewire(graph: Any, node: Any, chance: random.Random) -> None:
    node.input[data_input(node, chance)] = chance.choice(graph.node).name


@mutation
def swap_inputs(_graph: Any, node: Any, _chance: random.Random) -> None:
    node.input[0], node.input[1] = node.input[1], node.input[0]


@mutation
def drop_or_repeat_input(_graph: Any, node: Any, chance: random.Random) -> None:
    first, others = node.input[0], node.input[1:]
    node.input[:] = [first] * chance.choice([0, 2]) + others


@mutation
def widen_merge(graph: Any, _node: Any, chance: random.Random) -> None:
    merge = chance.choice([node for node in graph.node if node.op == "Merge"])
    merge.input.insert(0, merge.input[0])
    merge.attr["N"].i += 1


@mutation
def colocate(_graph: Any, node: Any, chance: random.Random) -> None:
    node.attr["_class"].list.s.append(f"loc:@{node.name}{chance.choice(['', '/gone'])}".encode())


@mutation
def change_device(_graph: Any, node: Any, chance: random.Random) -> None:
    node.device = chance.choice(["bogus", "/gpu:x", "/gpu:7", "/job:a/task:0", "/device:XPU:0"])


@mutation
def remove_attr(_graph: Any, node: Any, chance: random.Random) -> None:
    del node.attr[chance.choice(sorted(node.attr))]


@mutation
def change_attr_kind(_graph: Any, node: Any, chance: random.Random) -> None:
    node.attr[chance.choice([*sorted(node.attr), "novel"])].f = 1.0


@mutation
def change_type(_graph: Any, node: Any, chance: random.Random) -> None:
    choices = ["DT_INVALID", "DT_DOUBLE", "DT_INT64", "DT_STRING", "DT_FLOAT_REF"]
    attr_of(node, "type", chance).type = getattr(types_pb2, chance.choice(choices))


@mutation
def change_number(_graph: Any, node: Any, chance: random.Random) -> None:
    attr_of(node, "i", chance).i = chance.choice([-5, -1, 0, 1, 2, 7])


@mutation
def change_string(_graph: Any, node: Any, chance: random.Random) -> None:
    attr_of(node, "s", chance).s = chance.choice([b"", b"NCHW", b"VALID", b"bogus"])


@mutation
def change_shape(_graph: Any, node: Any, chance: random.Random) -> None:
    dims = attr_of(node, "shape", chance).shape.dim
    dim = dims.add() if chance.random() < 0.3 else chance.choice(dims)
    dim.size = chance.choice([-2, -1, 1, 5])


@mutation
def record_shapes(_graph: Any, node: Any, chance: random.Random) -> None:
    shapes = node.attr["_output_shapes"].list.shape
    del shapes[:]
    for _ in range(chance.randrange(3)):
        shape = shapes.add()
        for _ in range(chance.randrange(3)):
            shape.dim.add(size=chance.choice([-1, 1, 10]))


@mutation
def freeze_variable(graph: Any, _node: Any, chance: random.Random) -> None:
    chance.choice(
        [node for node in graph.node if node.op.startswith("Variable")]
    ).op = "Placeholder"


@mutation
def clash_functions(graph: Any, _node: Any, chance: random.Random) -> None:
    original = chance.choice(graph.library.function)
    copy = graph.library.function.add()
    copy.CopyFrom(original)
    copy.signature.name = chance.choice([copy.signature.name, "Add", "fresh"])
    if chance.random() < 0.5:
        copy.node_def.add(name="extra", op="NoOp")


@mutation
def add_gradient(graph: Any, _node: Any, chance: random.Random) -> None:
    names = [chance.choice(graph.library.function).signature.name for _ in range(2)]
    graph.library.gradient.add(function_name=names[0], gradient_func=chance.choice([names[1], "x"]))


@mutation
def break_body(graph: Any, _node: Any, chance: random.Random) -> None:
    function = chance.choice(graph.library.function)
    node = chance.choice(function.node_def)
    change = chance.choice([None, change_op, remove_attr, change_type, drop_or_repeat_input])
    if change is None:
        function.node_def.remove(node)
    else:
        change(graph, node, chance)


def mutate(graphs: list[Any], change: Mutation, chance: random.Random) -> Any:
    """A changed copy of one of the graphs, or None if the mutation finds no place."""
    for _ in range(200):
        original = chance.choice(graphs)
        graph = type(original)()
        graph.CopyFrom(original)
        try:
            change(graph, chance.choice(graph.node), chance)
        except IndexError:
            continue
        return graph
    return None
