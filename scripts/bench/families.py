"""Graphs and commands of any size, on which careless work grows faster than the input."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

FLOAT = "attr { key: 'T' value { type: DT_FLOAT } }"
TWO = "attr { key: 'N' value { i: 2 } }"


def types(**dtypes: str) -> str:
    return " ".join(f"attr {{ key: '{k}' value {{ type: DT_{t} }} }}" for k, t in dtypes.items())


def node(name: str, op: str, inputs: Iterable[str] = (), attrs: str = FLOAT) -> str:
    return f"node {{ name: '{name}' op: '{op}' input: {list(inputs)} {attrs} }}\n"


def placeholder(name: str, dtype: str = "FLOAT") -> str:
    return node(name, "Placeholder", attrs=types(dtype=dtype))


def chain(count: int) -> str:
    """In reverse order, so that a walk in the order of the file learns nothing."""
    links = (node(f"n{at}", "Neg", [f"n{at - 1}"]) for at in range(count, 0, -1))
    return "".join(links) + placeholder("n0")


def wide_node(count: int) -> str:
    attrs = "".join(f"attr {{ key: '_a{at}' value {{ i: 1 }} }} " for at in range(count))
    attrs += f"{FLOAT} attr {{ key: 'N' value {{ i: {count} }} }}"
    return node("sum", "AddN", ["n0"] * count, attrs) + placeholder("n0")


def loop(at: int, before: str, body: str) -> str:
    return (
        node(
            f"e{at}",
            "Enter",
            [before],
            f"{FLOAT} attr {{ key: 'frame_name' value {{ s: 'f{at}' }} }}",
        )
        + node(f"m{at}", "Merge", [f"e{at}", f"i{at}"], FLOAT + TWO)
        + node(f"p{at}", "IsNan", [f"m{at}"])
        + node(f"c{at}", "LoopCond", [f"p{at}"], "")
        + node(f"s{at}", "Switch", [f"m{at}", f"c{at}"])
        + node(f"i{at}", "NextIteration", [body])
        + node(f"n{at}", "Exit", [f"s{at}"])
    )


def loops_in_a_row(count: int) -> str:
    return "".join(loop(at, f"n{at - 1}", f"s{at}:1") for at in range(1, count + 1)) + placeholder(
        "n0"
    )


def nested_loops(count: int) -> str:
    loops = (
        loop(at, f"s{at - 1}:1" if at > 1 else "n0", f"n{at + 1}" if at < count else f"s{at}:1")
        for at in range(1, count + 1)
    )
    return "".join(loops) + placeholder("n0")


def cycle_of_functions(count: int) -> str:
    functions = "".join(
        f"""function {{
          signature {{ name: 'F{at}' input_arg {{ name: 'x' type: DT_FLOAT }}
                       output_arg {{ name: 'y' type: DT_FLOAT }} }}
          node_def {{ name: 'a' op: 'F{(at + 1) % count}' input: 'x' }}
          node_def {{ name: 'b' op: 'F{(at + 1) % count}' input: 'a:y:0' }}
          ret {{ key: 'y' value: 'b:y:0' }} }}"""
        for at in range(count)
    )
    return placeholder("n0") + node("call", "F0", ["n0"], "") + f"library {{ {functions} }}"


def chain_of_functions(count: int) -> str:
    """Each is called once, with the result of the one before."""
    functions = "".join(
        f"""function {{
          signature {{ name: 'F{at}' input_arg {{ name: 'x' type: DT_FLOAT }}
                       output_arg {{ name: 'y' type: DT_FLOAT }} }}
          node_def {{ name: 'a' op: 'Tanh' input: 'x' {FLOAT} }}
          node_def {{ name: 'b' op: 'Mul' input: ['a:y:0', 'x'] {FLOAT} }}
          ret {{ key: 'y' value: 'b:z:0' }} }}"""
        for at in range(count)
    )
    calls = "".join(node(f"n{at + 1}", f"F{at}", [f"n{at}"], "") for at in range(count))
    return placeholder("n0") + calls + f"library {{ {functions} }}"


def huge_constants(count: int) -> str:
    tensor = (
        f"tensor {{ dtype: DT_FLOAT tensor_shape {{ dim {{ size: {10**18} }} }} float_val: 1 }}"
    )
    attrs = f"{types(dtype='FLOAT')} attr {{ key: 'value' value {{ {tensor} }} }}"
    return "".join(node(f"n{at + 1}", "Const", (), attrs) for at in range(count)) + placeholder(
        "n0"
    )


def conditionals(count: int) -> str:
    """Each has a flag of its own."""
    return placeholder("n0") + "".join(
        placeholder(f"flag{at}", "BOOL")
        + node(f"s{at}", "Switch", [f"n{at}", f"flag{at}"])
        + node(f"no{at}", "Neg", [f"s{at}"])
        + node(f"yes{at}", "Abs", [f"s{at}:1"])
        + node(f"n{at + 1}", "Merge", [f"no{at}", f"yes{at}"], FLOAT + TWO)
        for at in range(count)
    )


def tables(count: int) -> str:
    """Each is filled with what a lookup in the one before gives."""
    return (placeholder("keys", "INT64") + placeholder("n0", "INT64")) + "".join(
        node(f"t{at}", "HashTableV2", (), types(key_dtype="INT64", value_dtype="INT64"))
        + node(
            f"fill{at}",
            "InitializeTableV2",
            [f"t{at}", "keys", f"n{at}"],
            types(Tkey="INT64", Tval="INT64"),
        )
        + node(
            f"n{at + 1}",
            "LookupTableFindV2",
            [f"t{at}", "keys", "keys"],
            types(Tin="INT64", Tout="INT64"),
        )
        for at in range(count)
    )


@dataclass(frozen=True)
class Job:
    """A command in which GRAPH is the graph, TEXT its text, RENAMED a copy with one new name
    and FOLDER a place to write."""

    words: str
    # More arguments, for a graph of a given size.
    more: Callable[[int], Iterable[str]] = lambda _: ()
    # Where it matters that the job is done, and not refused at once.
    exit_code: int | None = None
    label: str = ""


@dataclass(frozen=True)
class Family:
    write: Callable[[int], str]
    # The larger of the two sizes.
    size: int
    jobs: list[Job]


EVERY_TOOL = [
    Job(words)
    for words in [
        "pb2txt GRAPH",
        "graph-summary GRAPH",
        "graph-summary --print_structure GRAPH",
        "graph-ops GRAPH",
        "graph-check GRAPH",
        "graph-tensors GRAPH",
        "graph-weights GRAPH",
        "graph-loops GRAPH",
        "graph-loops --runnable GRAPH",
        "graph-loops --list GRAPH",
        "graph-cut GRAPH",
        "graph-simplify --unroll GRAPH",
        "graph-freeze GRAPH",
        "graph-run --random --shape n0=2 GRAPH",
        "graph2onnx --shape n0=2 GRAPH",
        "graph2savedmodel GRAPH -o FOLDER",
        "graph-edit --prefix p --shape p/n0=2 --bind p/n0=1 --add-shapes GRAPH",
        "graph-edit --strip-default-attrs --rename n0=x GRAPH",
        "graph-diff GRAPH RENAMED",
        "graph2events GRAPH",
        "graph2dot GRAPH",
        "txt2pb TEXT",
    ]
]


def renames(size: int) -> Iterable[str]:
    return (f"--rename=n{at}=renamed{at}" for at in range(0, size, 10))


def unknown_fetches(size: int) -> Iterable[str]:
    return (f"--fetch=m{at}" for at in range(0, size, 10))


def binds(size: int) -> Iterable[str]:
    return (f"--bind=flag{at}=true" for at in range(size))


FAMILIES = {
    "chain": Family(chain, 200_000, EVERY_TOOL),
    "wide-node": Family(wide_node, 100_000, EVERY_TOOL),
    "loops-in-a-row": Family(loops_in_a_row, 20_000, EVERY_TOOL),
    "nested-loops": Family(nested_loops, 20_000, EVERY_TOOL),
    "cycle-of-functions": Family(cycle_of_functions, 20_000, EVERY_TOOL),
    "chain-of-functions": Family(chain_of_functions, 50_000, EVERY_TOOL),
    "huge-constants": Family(huge_constants, 50_000, EVERY_TOOL),
    "renames": Family(chain, 50_000, [Job("graph-edit GRAPH", renames, 0, "--rename ...")]),
    "fetches": Family(
        chain, 50_000, [Job("graph-tensors GRAPH", unknown_fetches, 1, "--fetch ...")]
    ),
    "binds": Family(conditionals, 1_000, [Job("graph-edit GRAPH", binds, 0, "--bind ...")]),
    "tables": Family(
        tables,
        30_000,
        [
            Job("graph-cut GRAPH", lambda size: [f"--to=n{size}"], 0, "--to LAST"),
            Job("graph-tensors GRAPH", lambda size: [f"--fetch=n{size}"], 0, "--fetch LAST"),
        ],
    ),
}
