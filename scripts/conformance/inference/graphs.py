"""Holds whole graphs against TensorFlow's import."""

from collections.abc import Sequence
from typing import Any

from conformance.harness import Context, Tally
from conformance.inference.compare import (
    agree,
    implies,
    our_facts,
    tensorflow_facts,
    without_recorded_shapes,
)
from conformance.inference.known_differences import NOT_GUARANTEED
from conformance.oracle import import_graph


class GraphComparison:
    """Tallies over graphs, each of which passes only if all its tensors do."""

    def __init__(self, context: Context) -> None:
        self.context = context
        self.types = Tally("graphs have TensorFlow's types")
        self.consistent = Tally("graphs have no shape that contradicts TensorFlow's")
        self.exact = Tally("graphs have no shape less exact than TensorFlow's")
        self.imported = Tally("graphs have just TensorFlow's shapes with --as-imported")
        self.tensors = self.as_exact = self.sharper = self.not_guaranteed = 0

    def add(self, name: object, graph_def: Any) -> None:
        bare = without_recorded_shapes(graph_def)
        theirs = tensorflow_facts(import_graph(bare).get_operations())
        ours, _ = our_facts(self.context, bare.SerializeToString() or b"\x22\x00")
        imported, conflicts = our_facts(
            self.context, bare.SerializeToString() or b"\x22\x00", "--as-imported"
        )

        def record(tally: Tally, facts: Any, holds: Any, excused: Sequence[str] = ()) -> int:
            """The tensors that differ must be just the excused ones."""
            wrong = {t for t in theirs if t not in facts or not holds(facts[t], theirs[t])}
            new, stale = sorted(wrong - set(excused)), set(excused) - wrong
            detail = [f"{t} is {facts.get(t)}, not {theirs[t]}" for t in new[:2]]
            tally.record(
                name, not new and not stale, f"{len(new)} tensors: {detail}; stale: {stale}"
            )
            return len(wrong)

        record(self.types, ours, lambda a, b: a.dtype == b.dtype)
        record(self.consistent, ours, lambda a, b: agree(a.shape, b.shape))
        excused = NOT_GUARANTEED.get(str(name), [])
        vaguer = record(self.exact, ours, lambda a, b: implies(a.shape, b.shape), excused)
        self.not_guaranteed += len(excused)
        if conflicts:
            self.imported.record(name, False, conflicts)
        else:
            record(self.imported, imported, lambda a, b: a.shape == b.shape)
        self.tensors += len(theirs)
        self.as_exact += len(theirs) - vaguer
        self.sharper += sum(
            not implies(theirs[t].shape, ours[t].shape) for t in theirs.keys() & ours
        )

    def tallies(self) -> list[Tally]:
        self.exact.remark = (
            f"{self.as_exact} of {self.tensors} tensors as exact, {self.sharper} sharper; "
            f"of {self.not_guaranteed}, TensorFlow's shape does not hold in a run"
        )
        return [self.types, self.consistent, self.exact, self.imported]
