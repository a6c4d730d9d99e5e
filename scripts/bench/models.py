"""Races the tools for whole models against TensorFlow's scripts, and prints a Markdown table.

`cp` copies a file as large as our output. "Own MiB" is the peak less the model's files, which are
mapped; it is given only for jobs that read all of them.
"""

import argparse
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from bench.measure import Contender, race

SCRIPTS = Path(__file__).resolve().parents[1]
ROOT = SCRIPTS.parent


@dataclass
class Job:
    command: str
    # The name of the file that it writes with `-o`.
    output: str | None
    # The name of the same job in model_rival.py.
    rival: str
    models: tuple[str, ...] = ("resnet50", "dense-1.5gb")


JOBS = {
    "freeze": Job("graph-freeze", "frozen.pb", "freeze"),
    "list": Job("graph-weights", None, "list"),
    "export": Job("graph-weights", "weights.npz", "export"),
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


def measure(job: Job, model: Path, options: argparse.Namespace, scratch: Path) -> list[str]:
    tool, *flags = job.command.split()
    output = scratch / (job.output or "unused")
    ours = Contender([options.bin / tool, model, *flags], writes=output)
    ours.command += ["-o", output] if job.output else []
    # This run also warms the caches.
    peak = ours.peak_mebibytes(scratch / "peak")
    script = [sys.executable, SCRIPTS / "bench/model_rival.py", job.rival, model, output]
    rivals = [Contender([*map(str, script)], writes=output, max_runs=1)]
    if job.output:
        rivals.append(Contender(["cp", output.replace(scratch / "ours"), output], writes=output))
    race([ours, *rivals], options.rounds)
    size = sum(file.stat().st_size for file in model.rglob("*") if file.is_file())
    own = f"{peak - size / 2**20:.0f}" if peak > size / 2**20 else ""
    ratios = [f"{rival.ratio_to(ours):.2f}x" for rival in rivals]
    return [f"{size / 1e6:.0f}", f"{1000 * ours.median():.0f}", f"{peak:.0f}", own, *ratios]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=list(JOBS))
    parser.add_argument("--models", nargs="+", help="folders, or names in model_inputs.py")
    options = parse_options(parser, rounds=5)
    print("| Job | Model | MB | ms | Peak MiB | Own MiB | Python | cp |")
    print("|---|---" + "|--:" * 6 + "|")
    for job in map(JOBS.__getitem__, options.jobs):
        for name in options.models or job.models:
            with tempfile.TemporaryDirectory(dir=options.data) as scratch:
                cells = measure(job, prepare(name, options.data.resolve()), options, Path(scratch))
            command = f"`{job.command}{f' -o {job.output}' * bool(job.output)}`"
            print("|", " | ".join([command, name, *cells]), "|", flush=True)


if __name__ == "__main__":
    main()
