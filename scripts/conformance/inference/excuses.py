"""Holds each known difference to the very cases that it was written for."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path

from conformance.harness import Tally

# A line for each kind of difference and op: the kind, the op, and its cases.
CASES = Path(__file__).with_name("known_cases.txt")


@dataclass(frozen=True)
class Excuse:
    # Patterns of op names, between spaces. Each must have a case.
    ops: str
    cases: int
    reason: str

    def covers(self, op: str) -> bool:
        return any(re.fullmatch(pattern, op) for pattern in self.ops.split())

    def fault(self, ops: Counter[str]) -> str | None:
        """What is out of date in this excuse, given the number of cases of each op."""
        unused = [one for one in self.ops.split() if not any(re.fullmatch(one, op) for op in ops)]
        count = sum(cases for op, cases in ops.items() if self.covers(op))
        if unused:
            return f"no case is of {unused}"
        return None if count == self.cases else f"it has {count} cases, not {self.cases}"


@dataclass(frozen=True, order=True)
class Case:
    op: str
    # The walk's seed, whether it probes values, and the step.
    place: tuple[int, ...]

    def __str__(self) -> str:
        return f"{self.op} {'.'.join(map(str, self.place))}"


def read_cases() -> dict[str, set[Case]]:
    cases: dict[str, set[Case]] = defaultdict(set)
    for kind, op, *places in map(str.split, CASES.read_text().splitlines()):
        cases[kind] |= {Case(op, tuple(map(int, place.split(".")))) for place in places}
    return cases


def write_cases(cases: dict[str, set[Case]]) -> None:
    lines = defaultdict(list)
    for kind, of_kind in cases.items():
        for case in sorted(of_kind):
            lines[f"{kind} {case.op}"].append(".".join(map(str, case.place)))
    CASES.write_text("".join(f"{head} {' '.join(rest)}\n" for head, rest in lines.items()))


class Claim:
    """A claim, the cases that break it, and the excuses for those."""

    def __init__(self, kind: str, claim: str, excuses: list[Excuse]) -> None:
        self.kind, self.claim, self.excuses = kind, claim, excuses
        self.passed = 0
        self.faults: dict[Case, object] = {}

    def record(self, case: Case, fault: object) -> None:
        if fault:
            self.faults[case] = fault
        else:
            self.passed += 1

    def is_excusable(self, case: Case) -> bool:
        return any(excuse.covers(case.op) for excuse in self.excuses)

    def tally(self, pinned: set[Case], tried: set[Case]) -> Tally:
        """`tried` are those of the pinned cases that this run should have met."""
        tally = Tally(self.claim, self.passed)
        for case in sorted(self.faults.keys() - pinned):
            tally.record(case, False, self.faults[case])
        for case in sorted(tried - self.faults.keys()):
            tally.record(case, False, f"is in {CASES.name}, and differs no longer")
        for case in sorted(case for case in pinned if not self.is_excusable(case)):
            tally.record(case, False, f"is in {CASES.name}, and has no excuse")
        ops = Counter(case.op for case in pinned)
        for excuse in self.excuses:
            if fault := excuse.fault(ops):
                tally.record(f"the excuse for {excuse.ops}", False, fault)
        tally.remark = f"{len(pinned & self.faults.keys())} more are known to differ"
        return tally
