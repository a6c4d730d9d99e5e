"""Times the tools for whole models through each interface, and prints a Markdown table.

The times are milliseconds. "Folder" and "Library" read the SavedModel; "File" and "Pipe" read its
frozen graph. All write a file with `-o`, where the job has one, and "Stdout" reads the folder and
writes to /dev/null. The ratios are to the first of these times: of TensorFlow's script for the job,
and of `cp` of our output.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from bench.measure import Contender, race

SCRIPTS = Path(__file__).resolve().parents[1]
ROOT = SCRIPTS.parent
MODELS = ["tiny", "resnet50", "dense-1.5gb", "variables-100k", "functions-10k", "steps-1k"]
VIAS = ["Folder", "File", "Pipe", "Stdout", "Library"]


@dataclass
class Job:
    """Its name is that of the same job in model_rival.py and in the example `one_job`."""

    command: str
    # The name of the file that it writes with `-o`.
    output: str | None = None
    vias: str = "Folder File Pipe"
    has_rival: bool = False


EVERY_VIA = " ".join(VIAS)
MAIN_JOBS = {
    "list": Job("graph-weights", has_rival=True),
    "export": Job("graph-weights --format npz", "weights.npz", EVERY_VIA, True),
    "freeze": Job("graph-freeze", "frozen.pb", EVERY_VIA, True),
    "simplify": Job("graph-simplify", "simple.pb", EVERY_VIA, True),
    "run": Job("graph-run --random --format npz", "results.npz", EVERY_VIA, True),
    "onnx": Job("graph2onnx", "model.onnx", EVERY_VIA, True),
    "serve": Job("graph2savedmodel", "served", "File Pipe Library", True),
}
JOBS = MAIN_JOBS | {
    "unroll": Job("graph-simplify --unroll", "unrolled.pb", EVERY_VIA),
    "onnx-unroll": Job("graph2onnx --unroll", "model.onnx"),
    "stats": Job("graph-weights --stats"),
    "numerics": Job("graph-run --random --check-numerics"),
    "summary": Job("graph-summary"),
    "check": Job("graph-check --deny-effects"),
    "cut": Job("graph-cut", "part.pb"),
    "inline": Job("graph-edit --inline", "inlined"),
    "diff": Job("graph-diff MODEL", vias="Folder"),
    "diff-run": Job("graph-diff --run MODEL"),
}


def parse_options(parser: argparse.ArgumentParser, rounds: int) -> argparse.Namespace:
    """With the options that all races on whole models have."""
    parser.add_argument("--rounds", type=int, default=rounds)
    parser.add_argument("--bin", type=Path, default=ROOT / "target/release", help="the tools")
    parser.add_argument("--data", type=Path, default=ROOT / "target/bench", help="keeps the inputs")
    options = parser.parse_args()
    options.data.mkdir(parents=True, exist_ok=True)
    return options


def prepare(name: str, data: Path) -> Path:
    model = Path(name) if Path(name).is_dir() else data / name
    if not model.exists():
        command: list[str | Path] = [sys.executable, "-m", "bench.model_inputs", data, name]
        subprocess.run(command, cwd=SCRIPTS, check=True, capture_output=True)
    return model


def connect(name: str, via: str, model: Path, tools: Path, scratch: Path) -> Contender:
    job, frozen = JOBS[name], scratch / "input.pb"
    tool, *flags = (model if word == "MODEL" else word for word in job.command.split())
    output = scratch / job.output if job.output and via != "Stdout" else None
    source = model if "Folder" in job.vias and via not in ("File", "Pipe") else frozen
    if via == "Library":
        return Contender([tools / "examples/one_job", name, source, output or ""], writes=output)
    command: list[str | Path] = [tools / tool, *flags, "-" if via == "Pipe" else source]
    if output:
        command += ["-o", output]
    return Contender(command, stdin=frozen, pipe_in=via == "Pipe", writes=output)


def rival_ratio(name: str, source: Path, ours: Contender, options: argparse.Namespace) -> str:
    """Python runs once, and is stopped if it takes too long."""
    with tempfile.TemporaryDirectory(dir=options.data) as scratch:
        output = Path(scratch, JOBS[name].output or "unused")
        command: list[str | Path] = [
            sys.executable,
            "-m",
            "bench.model_rival",
            name,
            source,
            output,
        ]
        started = time.perf_counter()
        try:
            finished = subprocess.run(command, capture_output=True, timeout=options.rival_seconds)
        except subprocess.TimeoutExpired:
            return f"over {options.rival_seconds / ours.median():,.0f}x"
        ratio = (time.perf_counter() - started) / ours.median()
    return "fails" if finished.returncode else f"{ratio:,.0f}x"


def measure(name: str, model: Path, options: argparse.Namespace, scratch: Path) -> list[str]:
    job = JOBS[name]
    vias = [via for via in job.vias.split() if via in options.vias]
    ours = {via: connect(name, via, model, options.bin, scratch) for via in vias}
    first = ours[vias[0]]
    # This run also warms the caches.
    peak, copying = first.peak_mebibytes(scratch / "peak"), []
    if first.writes:
        kept = first.writes.replace(scratch / f"kept-{name}")
        copying = [Contender(["cp", "-r", kept, first.writes], writes=first.writes)]
    race([*ours.values(), *copying], options.rounds)
    source = model if "Folder" in job.vias else scratch / "input.pb"
    has_rival = job.has_rival and options.rival_seconds
    return [
        *(f"{1000 * ours[via].median():,.0f}" if via in ours else "" for via in options.vias),
        f"{peak:,.0f}",
        rival_ratio(name, source, first, options) if has_rival else "",
        "".join(f"{it.ratio_to(first):.2f}x" for it in copying),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", nargs="+", choices=[*JOBS, "all"], default=list(MAIN_JOBS))
    parser.add_argument(
        "--models", nargs="+", default=MODELS, help="folders, or in model_inputs.py"
    )
    parser.add_argument("--vias", nargs="+", choices=VIAS, default=VIAS)
    parser.add_argument("--rival-seconds", type=float, default=60, help="0 leaves Python out")
    options = parse_options(parser, rounds=3)
    print("|", " | ".join(["Job", "Model", *options.vias, "Peak MiB", "Python", "cp"]), "|")
    print("|---|---" + "|--:" * (len(options.vias) + 3) + "|")
    for model in (prepare(name, options.data.resolve()) for name in options.models):
        with tempfile.TemporaryDirectory(dir=options.data) as scratch:
            Contender([options.bin / "graph-freeze", model, "-o", f"{scratch}/input.pb"]).run()
            for name in JOBS if "all" in options.jobs else options.jobs:
                cells = measure(name, model, options, Path(scratch))
                print(
                    "|",
                    " | ".join([f"`{JOBS[name].command}`", model.name, *cells]),
                    "|",
                    flush=True,
                )


if __name__ == "__main__":
    main()
