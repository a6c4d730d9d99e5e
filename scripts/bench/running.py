"""Races graph-run against TensorFlow's load and first run, and prints a Markdown table.

Ours is the whole process. TensorFlow times itself, so its import counts only in its memory.
"""

import argparse
import resource
import statistics
import sys
import tempfile
from pathlib import Path

from bench.measure import Contender
from bench.models import parse_options, prepare

MODELS = ["resnet50", "mobilenetv2", "transformer-5m", "bilstm"]


def processor_seconds() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def measure(model: Path, options: argparse.Namespace, scratch: Path) -> list[str]:
    report, peak = scratch / "seconds", scratch / "peak"
    ours = Contender([options.bin / "graph-run", model, "--random"])
    rival = Contender([sys.executable, "-m", "bench.model_rival", "run", model, report])
    # This run also warms the caches.
    our_peak, rounds = ours.peak_mebibytes(peak), []
    for _ in range(options.rounds):
        their_peak, before = rival.peak_mebibytes(peak), processor_seconds()
        seconds = ours.run()
        rounds.append(
            [seconds, processor_seconds() - before, *map(float, report.read_text().split())]
        )
    wall, busy, their_wall, their_busy = map(statistics.median, zip(*rounds, strict=True))
    times = [f"{1000 * seconds:.0f}" for seconds in (wall, their_wall)]
    ratios = [f"{their_wall / wall:.1f}x", f"{their_busy / busy:.1f}x"]
    return [*times, *ratios, f"{our_peak:.0f}", f"{their_peak:.0f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--models", nargs="+", default=MODELS, help="folders, or names in model_inputs.py"
    )
    options = parse_options(parser, rounds=3)
    print(
        "| Model | graph-run, ms | TensorFlow, ms | Ratio | In CPU time | Peak MiB | TensorFlow's |"
    )
    print("|---" + "|--:" * 6 + "|")
    for name in options.models:
        with tempfile.TemporaryDirectory(dir=options.data) as scratch:
            cells = measure(prepare(name, options.data.resolve()), options, Path(scratch))
        print("|", " | ".join([name, *cells]), "|", flush=True)


if __name__ == "__main__":
    main()
