"""Each shape rule and each fold, on random one-op graphs with partly unknown shapes."""

import os
from collections import Counter
from collections.abc import Callable
from functools import cache
from itertools import product
from typing import Any

from tensorflow.core.framework.op_def_pb2 import OpList

from conformance.harness import Context, Tally
from conformance.inference import known_differences as known
from conformance.inference.compare import Facts, agree, implies, our_facts
from conformance.inference.excuses import Case, Claim, read_cases, write_cases
from conformance.inference.walks import Answer, Walk, gather
from op_registry.dump import registered_ops

FOLDED_OPS = """
    Abs AddV2 All Any BroadcastArgs BroadcastGradientArgs BroadcastTo Cast Ceil Concat ConcatOffset
    ConcatV2 Cumprod Cumsum Div DynamicPartition DynamicStitch Equal ExpandDims Fill Floor FloorDiv
    FloorMod Gather GatherV2 GreaterEqual Identity InvertPermutation Less ListDiff LogicalNot
    LogicalOr Max Maximum Min Minimum Mod Mul Neg OnesLike Pack Pad Pow Prod Range Rank Reshape
    ReverseV2 Round Select SelectV2 Shape ShapeN Size Slice Split SplitV Square Squeeze StridedSlice
    Sub Sum TensorScatterUpdate Tile Transpose TruncateDiv Unique Unpack Where ZerosLike
"""
FULL_WALKS_AN_OP = 2


@cache
def has_rule(op: str) -> bool:
    return not any(family.covers(op) for family in known.NO_RULE)


def walks(quick: bool) -> list[Walk]:
    def steps(op: Any) -> int:
        freedom = 3 + 6 * min(len(op.input_arg), 5) + 2 * min(len(op.attr), 6)
        return freedom // 2 if quick else 2 * freedom

    ops = OpList.FromString(registered_ops()).op
    ops = [op for op in ops if not quick or has_rule(op.name)]
    folded = [op for op in ops if op.name in FOLDED_OPS.split()]
    return [
        Walk(op, steps(op), probes_values, seed)
        for seed in range(1 if quick else FULL_WALKS_AN_OP)
        for probes_values, chosen in [(False, ops), (True, folded)]
        for op in chosen
    ]


def first_fault(
    answer: Answer, modes: list[dict[str, Facts]], holds: Callable[..., bool]
) -> str | None:
    for ours, (tensor, theirs) in product(modes, answer.facts.items()):
        if tensor not in ours or not holds(ours[tensor], theirs):
            return f"{tensor} is {ours.get(tensor)}, not {theirs}"
    return None


def is_consistent(ours: Facts, theirs: Facts) -> bool:
    return ours.dtype == theirs.dtype and agree(ours.shape, theirs.shape)


def is_as_exact(ours: Facts, theirs: Facts) -> bool:
    return implies(ours.shape, theirs.shape) and implies(ours.held, theirs.held)


def infer_all(
    context: Context, answers: list[Answer], *options: str
) -> tuple[dict[str, Facts], dict[str, str]]:
    """Serialized graphs merge when they are joined, so one run serves for each producer."""
    facts: dict[str, Facts] = {}
    conflicts: dict[str, str] = {}
    for producer in {answer.producer for answer in answers}:
        graph = b"".join(answer.graph for answer in answers if answer.producer == producer)
        more_facts, more_conflicts = our_facts(context, graph, *options)
        facts |= more_facts
        conflicts |= more_conflicts
    return facts, conflicts


def case_of(answer: Answer) -> Case:
    return Case(answer.op, tuple(map(int, answer.name.split(".")[1:])))


def judge(context: Context, answers: list[Answer]) -> list[Claim]:
    imported, conflicts = infer_all(context, answers, "--as-imported")
    sharp, sharp_conflicts = infer_all(context, answers)
    refusals = {node.partition("/")[0]: why for node, why in conflicts.items()}
    cannot_run = {node.partition("/")[0]: why for node, why in sharp_conflicts.items()}

    accepted = Claim("stricter", "cases that TensorFlow accepts have no conflict", known.STRICTER)
    runnable = Claim("cannot-run", "have none in sharp mode either", known.CANNOT_RUN)
    consistent = Claim("misimported", "have its types, and no shape that contradicts its", [])
    agreeing = Claim("contradicts", "have none that does in sharp mode either", known.CONTRADICTS)
    exact = Claim("vaguer", "of ops with a rule have shapes as exact as its", known.VAGUER)
    refused = Claim("laxer", "cases of those ops that it refuses have a conflict", known.LAXER)
    for answer in answers:
        case = case_of(answer)
        if answer.refusal is not None:
            if has_rule(answer.op):
                refused.record(case, answer.name not in refusals and answer.refusal)
            continue
        accepted.record(case, refusals.get(answer.name))
        if answer.name in refusals:
            continue
        runnable.record(case, cannot_run.get(answer.name))
        modes = [imported] if answer.name in cannot_run else [imported, sharp]
        consistent.record(case, first_fault(answer, [imported], is_consistent))
        if answer.name not in cannot_run:
            agreeing.record(case, first_fault(answer, [sharp], is_consistent))
        if has_rule(answer.op):
            modes = [imported] if case in agreeing.faults else modes
            exact.record(case, first_fault(answer, modes, is_as_exact))
    return [accepted, runnable, consistent, agreeing, exact, refused]


def families_without_rules() -> Tally:
    tally = Tally("families of ops without rules are as large as is stated")
    ops = Counter(op.name for op in OpList.FromString(registered_ops()).op)
    for family in known.NO_RULE:
        fault = family.fault(ops)
        tally.record(family.ops, fault is None, fault)
    return tally


def run(context: Context) -> list[Tally]:
    planned = walks(context.quick)
    answers, crashed = gather(planned)
    claims = judge(context, answers)
    if os.environ.get("REGEN") and not context.quick:
        write_cases({one.kind: set(filter(one.is_excusable, one.faults)) for one in claims})
    # A quick walk is the beginning of a full one, so it meets the same cases.
    steps = {(walk.op.name, walk.seed, int(walk.probes_values)): walk.steps for walk in planned}

    def is_tried(case: Case) -> bool:
        seed, probes_values, step = case.place
        return not context.quick or step < steps.get((case.op, seed, probes_values), 0)

    pinned = read_cases()
    tallies = [
        one.tally(pinned[one.kind], set(filter(is_tried, pinned[one.kind]))) for one in claims
    ]
    ops = {answer.op for answer in answers}
    tallies[0].claim += f", over {len(ops)} ops; it crashed on {len(set(crashed))} of them"
    return [*tallies, families_without_rules()]
