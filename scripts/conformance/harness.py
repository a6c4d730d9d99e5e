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

from conformance.corpus import Sample, samples

ROOT = Path(__file__).resolve().parents[2]
ORACLES = ROOT / ".oracles"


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

    def samples(self) -> list[Sample]:
        """Every file of the corpus that holds a graph."""
        return [sample for sample in samples(self.corpus) if sample.kind != "other"]

    def run(
        self, tool: str, *args: object, stdin: bytes = b""
    ) -> subprocess.CompletedProcess[bytes]:
        command = [str(self.tools / tool), *map(str, args)]
        return subprocess.run(command, input=stdin, capture_output=True, check=False, timeout=120)

    def json_lines(self, tool: str, *args: object, stdin: bytes = b"") -> list[Any]:
        output = self.run(tool, "--json", *args, stdin=stdin).stdout
        return [json.loads(line) for line in output.splitlines()]


def run_step(step: str, options: argparse.Namespace) -> tuple[list[Tally], float]:
    started = time.monotonic()
    with tempfile.TemporaryDirectory() as scratch:
        context = Context(options.corpus, options.bin.resolve(), Path(scratch), options.quick)
        tallies = importlib.import_module(f"conformance.{step}").run(context)
    return tallies, time.monotonic() - started
