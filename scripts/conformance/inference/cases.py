"""Random one-op graphs, made from nothing but the op's definition.

A walk starts from inputs of unknown shape and changes one input or attr at a time. It goes on from
each case that TensorFlow accepts, so it finds its way to the shapes that the op needs, and passes
many near misses.
"""

import math
from dataclasses import dataclass, replace
from random import Random
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.core.framework.attr_value_pb2 import AttrValue
from tensorflow.core.framework.graph_pb2 import GraphDef

from conformance.inference.compare import Shape

PRODUCER = 2474
FLOAT, INT32, INT64, BOOL, STRING, RESOURCE, VARIANT = (
    tf.as_dtype(name).as_datatype_enum
    for name in ["float32", "int32", "int64", "bool", "string", "resource", "variant"]
)
SIZES = [None, None, None, 1, 1, 2, 2, 2, 3, 3, 4, 4, 6, 8]
VALUES = [-2, -1, -1, 0, 0, 0, 1, 1, 1, 1, 2, 2, 2, 3, 4]
STRINGS = {
    "equation": ["ab,bc->ac", "...a,ab->...b", "a...,...a->...", "aa->a", "abc->cb", "ab,b...->a"],
    "input_order": ["D", "DD"],
    "set_operation": ["union"],
}
WINDOW_ATTRS = {"strides", "ksize", "ksizes", "dilations", "rates"}


@dataclass(frozen=True)
class Source:
    """An input: a placeholder; a constant, with `seed`; or a placeholder's shape, with `measures`.

    A handle holds something of shape `held` if `holds`.
    """

    shape: Shape = None
    seed: int | None = None
    measures: Shape = None
    holds: bool = False
    held: Shape = None


@dataclass(frozen=True)
class Case:
    op: Any
    attrs: dict[str, Any]
    sources: dict[int, Source]


def shape_value(shape: Shape) -> Any:
    return AttrValue(shape=tf.TensorShape(shape).as_proto())


def list_value(**items: Any) -> Any:
    return AttrValue(list=AttrValue.ListValue(**items))


def random_shape(random: Random, rank: int | None = None) -> Shape:
    if rank is None and random.random() < 0.1:
        return None
    rank = random.choice([0, 0, 1, 1, 1, 2, 2, 3, 3, 4, 4, 5]) if rank is None else rank
    return [random.choice(SIZES) for _ in range(rank)]


def random_type(random: Random, attr: Any, preferred: int) -> int:
    allowed = list(attr.allowed_values.list.type) or [FLOAT, INT32]
    if attr.HasField("default_value") and attr.type == "type" and FLOAT not in allowed:
        return int(attr.default_value.type)
    return preferred if preferred in allowed else random.choice(allowed)


def random_ints(random: Random, op: Any, name: str) -> list[int]:
    axes = 3 if "3D" in op.name or "Volume" in op.name else 2
    if name in WINDOW_ATTRS:
        space = [random.choice([1, 1, 2, 3]) for _ in range(axes)]
        return random.choice([[1, *space, 1], [1, *space, 1], [1, 1, *space]])
    if name == "explicit_paddings":
        return random.choice([[], [0, 0, *(random.randrange(3) for _ in range(4)), 0, 0]])
    return [random.choice(VALUES) for _ in range(random.randrange(3))]


def random_attr(random: Random, op: Any, attr: Any, length: int, preferred: int) -> Any:
    """A value of the attr's type. Lists, and the numbers that count inputs, are `length` long."""
    length = max(length, attr.minimum)
    match attr.type:
        case "type":
            return AttrValue(type=random_type(random, attr, preferred))
        case "int" if attr.name in {arg.number_attr for arg in [*op.input_arg, *op.output_arg]}:
            return AttrValue(i=length)
        case "int" if attr.name.endswith("_mask"):
            return AttrValue(i=random.choice([0, 0, 1, 2, 3, 4]))
        case "int":
            value = random.choice(VALUES)
            return AttrValue(i=max(value, attr.minimum) if attr.has_minimum else value)
        case "bool":
            return AttrValue(b=random.random() < 0.5)
        case "float":
            return AttrValue(f=random.choice([0.5, 1.0]))
        case "string":
            allowed = [s for s in attr.allowed_values.list.s if b"VECT" not in s]
            hints = [hint.encode() for hint in STRINGS.get(attr.name, [])]
            return AttrValue(s=random.choice(allowed or hints or [attr.default_value.s]))
        case "shape":
            return shape_value(random_shape(random))
        case "tensor":
            return AttrValue(tensor=tf.make_tensor_proto([1.0, 2.0]))
        case "func":
            return AttrValue(func={"name": "absent"})
        case "list(func)":
            return list_value(func=[{"name": "absent"}])
        case "list(type)":
            return list_value(type=[random_type(random, attr, preferred) for _ in range(length)])
        case "list(shape)":
            return list_value(
                shape=[shape_value(random_shape(random)).shape for _ in range(length)]
            )
        case "list(int)":
            return list_value(i=random_ints(random, op, attr.name))
        case "list(float)":
            return list_value(f=[1.0, 1.5, 2.0, 1.0])
        case _:
            return list_value(s=[b"ROW_SPLITS"] * length)


def first_case(random: Random, op: Any, preferred: int) -> Case:
    length = random.choice([1, 2, 2])
    attrs = {}
    for attr in op.attr:
        is_structural = attr.type in ("type", "list(type)", "list(shape)") or attr.has_minimum
        if attr.HasField("default_value") and not is_structural:
            attrs[attr.name] = attr.default_value
        else:
            attrs[attr.name] = random_attr(random, op, attr, length, preferred)
    return Case(op, attrs, {})


def input_types(case: Case) -> list[tuple[int, bool]]:
    """Each input's type, and whether it is a ref."""
    types = []
    for arg in case.op.input_arg:
        if arg.type_list_attr:
            listed = list(case.attrs[arg.type_list_attr].list.type)
        else:
            count = case.attrs[arg.number_attr].i if arg.number_attr else 1
            listed = [arg.type or case.attrs[arg.type_attr].type] * count
        types += [(dtype, arg.is_ref) for dtype in listed]
    return types


def changed_source(random: Random, case: Case, position: int, dtype: int) -> Source:
    source = case.sources.get(position, Source())
    rank = None if source.shape is None else len(source.shape)
    roll = random.random()
    if dtype in (RESOURCE, VARIANT) and roll < 0.7:
        return Source([], holds=True, held=random_shape(random))
    if dtype in (INT32, INT64) and source.shape and rank == 1 and roll < 0.15:
        return Source([None], measures=random_shape(random, source.shape[0]) or [])
    if source.shape is not None and roll < (0.7 if dtype in (INT32, INT64, BOOL) else 0.15):
        sizes: Shape = [size or random.choice([1, 2, 2, 3, 4]) for size in source.shape]
        return Source(sizes, seed=random.randrange(1 << 30))
    roll = random.random()
    if source.shape and roll < 0.45:
        sizes = list(source.shape)
        sizes[random.randrange(len(sizes))] = random.choice(SIZES)
        return Source(sizes)
    if case.sources and roll > 0.75:
        return Source(random.choice(list(case.sources.values())).shape)
    shape = random_shape(random)
    return Source([None] * len(shape) if shape and random.random() < 0.5 else shape)


def next_case(random: Random, case: Case) -> Case:
    types = input_types(case)
    free = [attr for attr in case.op.attr if "type" not in attr.type and attr.type != "float"]
    free = [
        attr
        for attr in free
        if attr.type != "string" or attr.name in STRINGS or attr.HasField("allowed_values")
    ]
    if free and (not types or random.random() < 0.25):
        attrs = dict(case.attrs)
        for attr in random.choices(free, k=random.choice([1, 2])):
            attrs[attr.name] = random_attr(random, case.op, attr, random.choice([1, 2, 3]), FLOAT)
        return replace(case, attrs=attrs)
    if not types:
        return case
    position = random.randrange(len(types))
    source = changed_source(random, case, position, types[position][0])
    return replace(case, sources={**case.sources, position: source})


def add_node(graph: Any, name: str, op: str, *inputs: str, **attrs: Any) -> str:
    graph.node.add(name=name, op=op, input=inputs, attr=attrs)
    return name


def add_constant(graph: Any, name: str, value: Any, dtype: int) -> str:
    tensor = AttrValue(tensor=tf.make_tensor_proto(value, tf.as_dtype(dtype)))
    return add_node(graph, name, "Const", value=tensor, dtype=AttrValue(type=dtype))


def add_placeholder(graph: Any, name: str, shape: Shape, dtype: int = FLOAT) -> str:
    return add_node(
        graph, name, "Placeholder", shape=shape_value(shape), dtype=AttrValue(type=dtype)
    )


def add_source(graph: Any, name: str, source: Source, dtype: int, is_ref: bool) -> str:
    typed, floats = AttrValue(type=dtype), AttrValue(type=FLOAT)
    if is_ref:
        return add_node(graph, name, "VariableV2", shape=shape_value(source.shape), dtype=typed)
    if source.holds and dtype == RESOURCE:
        return add_node(graph, name, "VarHandleOp", shape=shape_value(source.held), dtype=floats)
    if source.holds and dtype == VARIANT:
        sizes = -1 if source.held is None else [size or -1 for size in source.held]
        inputs = [add_constant(graph, f"{name}/{n}", v, INT32) for n, v in enumerate([sizes, -1])]
        types = {"element_dtype": floats, "shape_type": AttrValue(type=INT32)}
        return add_node(graph, name, "EmptyTensorList", *inputs, **types)
    if source.measures is not None and dtype in (INT32, INT64):
        measured = add_placeholder(graph, f"{name}/measured", source.measures)
        return add_node(graph, name, "Shape", measured, T=floats, out_type=typed)
    sizes = [size or 1 for size in source.shape or []]
    if source.seed is not None and dtype in (INT32, INT64, FLOAT, BOOL) and math.prod(sizes) <= 8:
        random = Random(source.seed)
        values = random.choices(random.choice([VALUES, VALUES[3:], VALUES[6:]]), k=math.prod(sizes))
        array = np.array(values).astype(tf.as_dtype(dtype).as_numpy_dtype).reshape(sizes)
        return add_constant(graph, name, array, dtype)
    return add_placeholder(graph, name, source.shape, dtype)


def graph_of(case: Case, name: str) -> Any:
    """The case as a graph whose last node is the op. All names begin with `name`."""
    is_removed = case.op.HasField("deprecation")
    producer = case.op.deprecation.version - 1 if is_removed else PRODUCER
    graph = GraphDef(versions={"producer": producer})
    inputs = [
        add_source(graph, f"{name}/in{position}", case.sources.get(position, Source()), *typed)
        for position, typed in enumerate(input_types(case))
    ]
    graph.node.add(name=name, op=case.op.name, input=inputs, attr=case.attrs)
    return graph


def add_value_probes(graph: Any, tensor: str, dtype: int, rank: int | None) -> None:
    """Adds nodes whose shapes show what is known of the tensor's value."""
    name, ints, floats = tensor.replace(":", "/probe"), AttrValue(type=INT32), AttrValue(type=FLOAT)
    cast = add_node(graph, f"{name}/cast", "Cast", tensor, SrcT=AttrValue(type=dtype), DstT=ints)
    open_size = add_constant(graph, f"{name}/open", [-1], INT32)
    flat = add_node(graph, f"{name}/flat", "Reshape", cast, open_size, T=ints)
    offset = add_constant(graph, f"{name}/offset", 100, INT32)
    shifted = add_node(graph, f"{name}/shifted", "AddV2", flat, offset, T=ints)
    sizes = add_node(graph, f"{name}/sizes", "Abs", shifted, T=ints)
    add_node(graph, f"{name}/whole", "Empty", sizes, dtype=floats)
    if rank == 1 and dtype == INT32:
        add_node(graph, f"{name}/partial", "Empty", tensor, dtype=floats)
