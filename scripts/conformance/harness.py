"""What every step gets: the tools, the corpus and a way to count."""

import argparse
import importlib
import json
import subprocess
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from conformance.corpus import MANIFEST, Sample, samples

ROOT = Path(__file__).resolve().parents[2]
ORACLES = ROOT / ".oracles"
DONE, REFUSED, BAD_INPUT = 0, 1, 2


class LeftOutError(Exception):
    """Raised by a step that cannot run at all for want of a corpus or an oracle."""


@dataclass
class Tally:
    """The results of one claim, checked on many cases."""

    claim: str
    passed: int = 0
    failures: list[str] = field(default_factory=list)
    remark: str = ""

    def record(self, case: object, holds: bool, detail: object = "") -> bool:
        if holds:
            self.passed += 1
        else:
            self.failures.append(f"{case}: {detail}"[:600])
        return holds

    def __str__(self) -> str:
        remark = f" ({self.remark})" if self.remark else ""
        return f"{self.passed}/{self.passed + len(self.failures)} {self.claim}{remark}"


@dataclass
class Context:
    corpus: Path | None
    tools: Path
    scratch: Path
    quick: bool
    models: Path | None = None
    # Runs of a tool that crashed. They fail the step, whatever it makes of their output.
    crashes: list[str] = field(default_factory=list)
    # Comparisons that were not made, each with the reason.
    left_out: list[str] = field(default_factory=list)
    reads_corpus: bool = False

    def require_corpus(self) -> None:
        if self.corpus is None:
            raise LeftOutError("it needs a corpus")

    def samples(self) -> list[Sample]:
        """Every file of the corpus that holds a graph."""
        self.reads_corpus = True
        return [sample for sample in samples(self.corpus) if sample.kind != "other"]

    def run(
        self, tool: str, *args: object, stdin: bytes = b""
    ) -> subprocess.CompletedProcess[bytes]:
        command = [str(self.tools / tool), *map(str, args)]
        result = subprocess.run(command, input=stdin, capture_output=True, check=False, timeout=120)
        if result.returncode not in (DONE, REFUSED, BAD_INPUT) or b"panicked at" in result.stderr:
            self.note_crash(result)
        return result

    def is_refusal(self, result: subprocess.CompletedProcess[bytes]) -> bool:
        """Whether a run on sound input gave no result. Only an orderly refusal may be skipped."""
        if result.returncode == BAD_INPUT:
            self.note_crash(result)
        return result.returncode != DONE

    def note_crash(self, result: subprocess.CompletedProcess[bytes]) -> None:
        command = " ".join([Path(result.args[0]).name, *result.args[1:]])
        self.crashes.append(
            f"{command:.300} exited with {result.returncode}: {result.stderr!r:.300}"
        )

    def json_lines(self, tool: str, *args: object, stdin: bytes = b"") -> list[Any]:
        """For input that the tool must be able to read, so that no lines mean no findings."""
        result = self.run(tool, "--json", *args, stdin=stdin)
        if result.returncode == BAD_INPUT:
            self.note_crash(result)
        return [json.loads(line) for line in result.stdout.splitlines()]


@dataclass
class StepResult:
    tallies: list[Tally]
    left_out: list[str]
    seconds: float = 0


def judged(context: Context, tallies: list[Tally]) -> StepResult:
    """Adds the failures that a step cannot be trusted to see: crashes, and comparing nothing."""
    empty = [tally for tally in tallies if not tally.passed and not tally.failures]
    result = StepResult([tally for tally in tallies if tally not in empty], context.left_out)
    sound = Tally("checks of the step itself", failures=list(context.crashes))
    if not result.tallies:
        sound.failures.append("the step compared nothing")
    # Only a corpus with a manifest is meant to have a case for every claim.
    is_complete = context.corpus is not None and (context.corpus / MANIFEST).exists()
    for tally in empty:
        if context.reads_corpus and not is_complete:
            result.left_out.append(f"'{tally.claim}', since no corpus file is a case of it")
        else:
            sound.failures.append(f"nothing was compared for '{tally.claim}'")
    result.tallies += [sound] if sound.failures else []
    return result


def run_step(step: str, options: argparse.Namespace) -> StepResult:
    started = time.monotonic()
    with tempfile.TemporaryDirectory() as scratch:
        tools = options.bin.resolve()
        context = Context(options.corpus, tools, Path(scratch), options.quick, options.models)
        try:
            result = judged(context, importlib.import_module(f"conformance.{step}").run(context))
        except LeftOutError as reason:
            result = StepResult([], [f"the whole step, since {reason}"])
    result.seconds = time.monotonic() - started
    return result
