"""Times whole processes, in turns."""

import os
import shutil
import statistics
import subprocess
import time
from dataclasses import dataclass, field
from pathlib import Path


@dataclass
class Contender:
    """A command, how its input and output are connected, and its runs so far."""

    command: list[str | Path]
    stdin: Path | None = None
    stdout: Path | None = None
    pipe_in: bool = False
    pipe_out: bool = False
    # Removed before each run, since freeing an old file's pages is not part of the job.
    writes: Path | None = None
    max_runs: int | None = None
    seconds: list[float] = field(default_factory=list)

    def run(self, prefix: tuple[str | Path, ...] = ()) -> float:
        if self.writes and self.writes.is_dir():
            shutil.rmtree(self.writes)
        elif self.writes:
            self.writes.unlink(missing_ok=True)
        commands = [["cat"]] * self.pipe_in + [[*prefix, *self.command]] + [["cat"]] * self.pipe_out
        with (
            open(self.stdin or os.devnull, "rb") as source,
            open(self.stdout or os.devnull, "wb") as sink,
        ):
            started = time.perf_counter()
            processes: list[subprocess.Popen[bytes]] = []
            for command in commands:
                stdin = processes[-1].stdout if processes else source
                stdout = sink if command is commands[-1] else subprocess.PIPE
                processes.append(
                    subprocess.Popen(command, stdin=stdin, stdout=stdout, stderr=subprocess.DEVNULL)
                )
                if stdin:
                    stdin.close()
            codes = [process.wait() for process in processes]
            seconds = time.perf_counter() - started
        if any(codes):
            raise SystemExit(f"exit codes {codes} from {commands}")
        return seconds

    def peak_mebibytes(self, report: Path) -> float:
        """By GNU time: a child of this process would inherit its peak."""
        self.run(("time", "--format=%M", "--output", report))
        return int(report.read_text()) / 1024

    def median(self) -> float:
        return statistics.median(self.seconds)

    def ratio_to(self, ours: "Contender") -> float:
        """The median, over the rounds, of this one's time over ours."""
        return statistics.median(a / b for a, b in zip(self.seconds, ours.seconds, strict=False))


def race(contenders: list[Contender], rounds: int) -> None:
    """Each round runs each contender once. Quick races get more rounds, since they are noisier."""
    started = time.perf_counter()
    for index in range(20 * rounds):
        if index >= rounds and time.perf_counter() - started > 1:
            break
        for contender in contenders:
            if contender.max_runs is None or index < contender.max_runs:
                contender.seconds.append(contender.run())
