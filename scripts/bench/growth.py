"""Fails if ten times the input takes a tool much more than ten times the time or the memory.

Time is processor time, so that other work on the machine matters little.
"""

import argparse
import math
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from bench.families import FAMILIES, Family, Job

ROOT = Path(__file__).resolve().parents[2]
FACTOR = 10
# Linear work comes to more than the factor, since the larger input fits no cache.
MOST_GROWTH = 12
# A shorter run is mostly noise, and counts as this long.
LEAST_SECONDS = 0.01
# Noise only adds time, so a job passes as soon as one of its runs does.
ATTEMPTS = 4
WORDS = ("TEXT", "GRAPH", "RENAMED", "FOLDER")
SMALL_RUN_SECONDS = 60
# How GNU time reports a run that reached its limit.
KILLED = 128 + signal.SIGKILL


@dataclass
class Usage:
    seconds: float
    mebibytes: float
    exit_code: int


def measure(command: list[str], most_seconds: float, scratch: Path) -> Usage:
    """GNU time gives the peak, since a child of this process would inherit ours."""
    report = scratch / "peak"
    for folder in scratch.glob("FOLDER*"):
        shutil.rmtree(folder)

    limited = ["prlimit", f"--cpu={math.ceil(most_seconds) + 1}", *command]
    timed = ["time", "--quiet", "--format=%M", f"--output={report}", *limited]
    process = subprocess.Popen(timed, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    return Usage(
        usage.ru_utime + usage.ru_stime, int(report.read_text()) / 1024, process.returncode
    )


def write_inputs(family: Family, size: int, tools: Path, scratch: Path) -> dict[str, str]:
    """The paths that the words of a job stand for."""
    paths = {word: str(scratch / f"{word}{size}") for word in WORDS}
    Path(paths["TEXT"]).write_text(family.write(size))
    subprocess.run([tools / "txt2pb", paths["TEXT"], "-o", paths["GRAPH"]], check=True)
    rename = [str(tools / "graph-edit"), "--rename=n0=x", paths["GRAPH"], "-o", paths["RENAMED"]]
    subprocess.run(rename, check=True, stderr=subprocess.DEVNULL)
    return paths


def command_of(job: Job, size: int, paths: dict[str, str], tools: Path) -> list[str]:
    tool, *words = job.words.split()
    return [str(tools / tool), *(paths.get(word, word) for word in words), *job.more(size)]


def allowed_seconds(small: Usage) -> float:
    return MOST_GROWTH * max(small.seconds, LEAST_SECONDS)


def fault(job: Job, small: Usage, large: Usage) -> str | None:
    if large.exit_code == KILLED:
        return "stopped at the time limit"
    if large.seconds > allowed_seconds(small):
        return "time"
    if large.mebibytes > MOST_GROWTH * small.mebibytes:
        return "memory"
    expected = (0, 1) if job.exit_code is None else (job.exit_code,)
    if small.exit_code not in expected or large.exit_code != small.exit_code:
        return f"exit codes {small.exit_code} and {large.exit_code}"
    return None


def compare(job: Job, commands: list[list[str]], scratch: Path) -> tuple[Usage, Usage]:
    for _ in range(ATTEMPTS):
        small = measure(commands[0], SMALL_RUN_SECONDS, scratch)
        large = measure(commands[1], allowed_seconds(small), scratch)
        if large.exit_code == KILLED or large.seconds <= allowed_seconds(small):
            break
    return small, large


def run_family(name: str, tools: Path, scratch: Path) -> list[str | None]:
    family, faults = FAMILIES[name], []
    sizes = [family.size // FACTOR, family.size]
    inputs = {size: write_inputs(family, size, tools, scratch) for size in sizes}
    for job in family.jobs:
        commands = [command_of(job, size, paths, tools) for size, paths in inputs.items()]
        small, large = compare(job, commands, scratch)
        faults.append(fault(job, small, large))
        cells = [
            f"`{job.words} {job.label}".rstrip() + "`",
            f"{name}, {family.size:,}",
            f"{1000 * large.seconds:.0f}",
            f"{large.seconds / small.seconds:.1f}x",
            f"{large.mebibytes:.0f}",
            f"{large.mebibytes / small.mebibytes:.1f}x",
            f"FAILED: {faults[-1]}" if faults[-1] else "ok",
        ]
        print("|", " | ".join(cells), "|", flush=True)
    return faults


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--families", nargs="+", choices=FAMILIES, default=list(FAMILIES))
    parser.add_argument("--bin", type=Path, default=ROOT / "target/release", help="the tools")
    options = parser.parse_args()
    print("| Job | Input | CPU ms | Growth | Peak MiB | Growth | Verdict |")
    print("|---|---|--:|--:|--:|--:|---|")
    faults = []
    for name in options.families:
        with tempfile.TemporaryDirectory() as scratch:
            faults += run_family(name, options.bin, Path(scratch))
    failed = sum(one is not None for one in faults)
    print(f"growth: {len(faults) - failed} passed, {failed} failed")
    return int(failed > 0)


if __name__ == "__main__":
    sys.exit(main())
