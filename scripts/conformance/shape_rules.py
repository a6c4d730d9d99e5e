"""Each shape rule and each fold, on random one-op graphs with partly unknown shapes."""

import re
from collections.abc import Callable
from typing import Any

from tensorflow.core.framework.op_def_pb2 import OpList

from conformance.harness import Context, Tally
from conformance.inference import known_differences as known
from conformance.inference.compare import Facts, agree, implies, our_facts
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


def walks(quick: bool) -> list[Walk]:
    def steps(op: Any) -> int:
        freedom = 3 + 6 * min(len(op.input_arg), 5) + 2 * min(len(op.attr), 6)
        return freedom // 2 if quick else 2 * freedom

    ops = OpList.FromString(registered_ops()).op
    ops = [op for op in ops if not (quick and known.NO_RULE.search(op.name))]
    folded = [op for op in ops if op.name in FOLDED_OPS.split()]
    return [
        Walk(op, steps(op), probes_values, seed)
        for seed in range(1 if quick else FULL_WALKS_AN_OP)
        for probes_values, chosen in [(False, ops), (True, folded)]
        for op in chosen
    ]


class Claim:
    """A tally that sets aside the failures of ops with a known difference, and counts them."""

    def __init__(self, claim: str, excused: dict[str, str]) -> None:
        self.tally = Tally(claim)
        self.excused = re.compile("|".join(excused))
        self.set_aside = 0

    def record(self, answer: Answer, fault: object) -> None:
        if fault and self.excused.fullmatch(answer.op):
            self.set_aside += 1
            self.tally.remark = f"{self.set_aside} more differ, in ops with a known difference"
        else:
            self.tally.record(answer.name, not fault, fault)


def first_fault(answer: Answer, ours: dict[str, Facts], holds: Callable[..., bool]) -> str | None:
    for tensor, theirs in answer.facts.items():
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


def run(context: Context) -> list[Tally]:
    answers, crashed = gather(walks(context.quick))
    imported, conflicts = infer_all(context, answers, "--as-imported")
    sharp, sharp_conflicts = infer_all(context, answers)
    refusals = {node.partition("/")[0]: why for node, why in conflicts.items()}
    cannot_run = {node.partition("/")[0] for node in sharp_conflicts}

    accepted = Claim("cases that TensorFlow accepts have no conflict", known.STRICTER)
    consistent = Claim("have its types, and no shape that contradicts its", known.CONTRADICTS)
    exact = Claim(
        "of ops with a rule have shapes as exact as its", known.CONTRADICTS | known.VAGUER
    )
    refused = Claim("cases of those ops that it refuses have a conflict", known.LAXER)
    for answer in answers:
        has_rule = not known.NO_RULE.search(answer.op)
        if answer.refusal is not None:
            if has_rule:
                refused.record(answer, answer.name not in refusals and answer.refusal)
            continue
        accepted.record(answer, refusals.get(answer.name))
        if answer.name not in refusals:
            modes = [imported] if answer.name in cannot_run else [imported, sharp]
            for claim, holds in [(consistent, is_consistent), (exact, is_as_exact)][: 1 + has_rule]:
                faults = [first_fault(answer, facts, holds) for facts in modes]
                claim.record(answer, next(filter(None, faults), None))
    ops = {answer.op for answer in answers}
    accepted.tally.claim += f", over {len(ops)} ops; it crashed on {len(set(crashed))} of them"
    return [claim.tally for claim in (accepted, consistent, exact, refused)]
