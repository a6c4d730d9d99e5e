"""Races graph-simplify against Grappler on frozen models, and prints a Markdown table.

Both read the graph that TensorFlow freezes, and write a file. Ours is a whole process; Grappler's
time leaves out the start of Python and TensorFlow. `cp` copies a file as large as our output.
"""

import argparse
import statistics
import tempfile
import time
from pathlib import Path

from bench.measure import Contender, race
from bench.model_rival import freeze
from bench.models import parse_options, prepare
from conformance import grappler
from conformance.oracle import all_nodes
from conformance.serving.loading import v1

MODELS = ["resnet50", "mobilenetv2", "transformer", "lstm"]


def grappler_seconds(frozen: Path, output: Path) -> float:
    started = time.perf_counter()
    graph_def = v1.GraphDef.FromString(frozen.read_bytes())
    output.write_bytes(grappler.optimized(graph_def, grappler.ends(graph_def)).SerializeToString())
    return time.perf_counter() - started


def measure(model: Path, options: argparse.Namespace, scratch: Path) -> list[str]:
    frozen, simple, theirs, copy = (scratch / name for name in ("in", "ours", "theirs", "copy"))
    freeze(model, frozen)
    ours = Contender([options.bin / "graph-simplify", frozen, "-o", simple], writes=simple)
    copying = Contender(["cp", simple, copy], writes=copy)
    peak = ours.peak_mebibytes(scratch / "peak")
    race([ours, copying], options.rounds)
    rival = statistics.median(grappler_seconds(frozen, theirs) for _ in range(options.rounds))
    graphs = (v1.GraphDef.FromString(path.read_bytes()) for path in (frozen, simple, theirs))
    nodes = [f"{len(list(all_nodes(graph))):,}" for graph in graphs]
    ratios = [f"{rival / ours.median():.1f}x", f"{copying.ratio_to(ours):.2f}x"]
    return [*nodes, f"{1000 * ours.median():.1f}", f"{peak:.0f}", *ratios]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=MODELS, help="folders, or in model_inputs.py")
    options = parse_options(parser, rounds=5)
    print("| Model | Nodes | Ours left | Grappler's left | ms | Peak MiB | Grappler | cp |")
    print("|---" + "|--:" * 7 + "|")
    for name in options.models:
        with tempfile.TemporaryDirectory(dir=options.data) as scratch:
            cells = measure(prepare(name, options.data.resolve()), options, Path(scratch))
        print("|", " | ".join([Path(name).name, *cells]), "|", flush=True)


if __name__ == "__main__":
    main()
