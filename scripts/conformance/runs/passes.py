"""What each edit must keep. A check yields a verdict for each comparison that it can make."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from tensorflow.core.framework.graph_pb2 import GraphDef

from conformance.runs.engines import Session, all_same
from conformance.runs.trial import DATA, FLAGS, OUTPUTS, Trial

Verdicts = Iterator[tuple[bool, object]]
LOOP_ENDS = ["Exit", "While", "StatelessWhile"]


class Refused(Exception):
    """A tool wrote no graph."""


def edited(trial: Trial, tool: str, *args: str) -> Any:
    result = trial.run_tool(tool, *args)
    if result.returncode != 0:
        raise Refused(f"{args}: exit {result.returncode}: {result.stderr.decode()}")
    return GraphDef.FromString(result.stdout)


def compare(found: list[Any], expected: list[Any], *context: object) -> tuple[bool, object]:
    return all_same(found, expected), (*context, found, expected)


def keeps_outcome(trial: Trial, graph_def: Any, rename: Callable[[str], str] = str) -> Verdicts:
    session = Session(graph_def, rename)
    for feeds, expected in zip(trial.feeds, trial.expected, strict=True):
        yield compare(session.outcome(OUTPUTS, feeds), expected)


def bind(trial: Trial) -> Verdicts:
    names = trial.random.sample(FLAGS, trial.random.randint(1, len(FLAGS)))
    bound = {name: trial.feeds[-1][name] for name in names}
    options = [f"--bind={name}={str(value).lower()}" for name, value in bound.items()]
    session = Session(edited(trial, "graph-edit", *options))
    for feeds in trial.feeds:
        rest = {name: value for name, value in feeds.items() if name not in bound}
        expected = trial.session.outcome(OUTPUTS, feeds | bound)
        yield compare(session.outcome(OUTPUTS, rest), expected, options)


def inline(trial: Trial) -> Verdicts:
    return keeps_outcome(trial, edited(trial, "graph-edit", "--inline"))


def prefix(trial: Trial) -> Verdicts:
    return keeps_outcome(trial, edited(trial, "graph-edit", "--prefix=p"), "p/{}".format)


def rename(trial: Trial) -> Verdicts:
    old = trial.random.sample([node.name for node in trial.graph_def.node], 5)
    new = {name: f"renamed_{index}" for index, name in enumerate(old)}
    graph_def = edited(trial, "graph-edit", *(f"--rename={name}={new[name]}" for name in old))
    return keeps_outcome(trial, graph_def, lambda name: new.get(name, name))


def shape(trial: Trial) -> Verdicts:
    feeds = trial.feeds[-1]
    options = [f"--shape={name}={len(feeds[name])},2" for name in DATA]
    session = Session(edited(trial, "graph-edit", *options, "--add-shapes"))
    yield compare(session.outcome(OUTPUTS, feeds), trial.expected[-1])


def simplify(trial: Trial) -> Verdicts:
    """Also as far as it goes: with constant flags, known shapes and no loops."""
    yield from keeps_outcome(trial, edited(trial, "graph-simplify"))
    feeds, outputs = trial.feeds[-1], [f"--to={name}" for name in OUTPUTS]
    options = [f"--bind={name}={str(feeds[name]).lower()}" for name in FLAGS]
    options += [f"--shape={name}={len(feeds[name])},2" for name in DATA]
    fixed = edited(trial, "graph-edit", *options).SerializeToString()
    flat = trial.context.run("graph-simplify", "--unroll", *outputs, stdin=fixed)
    if flat.returncode != 0:
        raise Refused(flat.stderr.decode())
    data = {name: feeds[name] for name in DATA}
    found = Session(GraphDef.FromString(flat.stdout)).outcome(OUTPUTS, data)
    yield compare(found, trial.expected[-1], options)


def cut_to(trial: Trial) -> Verdicts:
    return keeps_outcome(trial, edited(trial, "graph-cut", *(f"--to={name}" for name in OUTPUTS)))


def cut_from(trial: Trial) -> Verdicts:
    """A cut drops the effects before it, so only graphs without variables can be compared."""
    if trial.has_state:
        return
    tensor = trial.random.choice([name for name in trial.tensors if name.endswith(":0")])
    result = trial.run_tool("graph-cut", f"--from={tensor}", *(f"--to={name}" for name in OUTPUTS))
    # It may refuse a tensor in a branch, or a TensorArray's flow.
    if trial.context.is_refusal(result):
        return
    session = Session(GraphDef.FromString(result.stdout))
    for feeds, expected in zip(trial.feeds, trial.expected, strict=True):
        for value in trial.session.live_values([tensor], feeds).values():
            found = session.outcome(OUTPUTS, feeds | {tensor.removesuffix(":0"): value})
            yield compare(found, expected, tensor)


def runnable_loops(trial: Trial) -> Verdicts:
    """The loops alone, fed what the whole graph gives them, end with the same values."""
    if trial.has_state:
        return
    graph_def = edited(trial, "graph-loops", "--runnable")
    loops = {node.name for node in graph_def.node if node.op in LOOP_ENDS}
    ends = [name for name in trial.tensors if name.partition(":")[0] in loops]
    if not ends:
        return
    placeholders = [node.name for node in graph_def.node if node.op == "Placeholder"]
    inputs = {name: re.sub(r"/output_(\d+):0$", r":\1", f"{name}:0") for name in placeholders}
    inputs = {name: tensor for name, tensor in inputs.items() if tensor in trial.tensors}
    session = Session(graph_def)
    for feeds in trial.feeds:
        values = trial.session.live_values([*inputs.values(), *ends], feeds)
        given = {name: values[tensor] for name, tensor in inputs.items() if tensor in values}
        if live := [name for name in ends if name in values]:
            yield compare(session.fetch(live, given), [values[name] for name in live], live)


CHECKS = {
    "graph-edit --bind": bind,
    "graph-edit --inline": inline,
    "graph-edit --prefix": prefix,
    "graph-edit --rename": rename,
    "graph-edit --shape": shape,
    "graph-simplify": simplify,
    "graph-cut --to": cut_to,
    "graph-cut --from": cut_from,
    "graph-loops --runnable": runnable_loops,
}
