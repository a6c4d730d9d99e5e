"""Races graph2onnx against tf2onnx, and their models in ONNX Runtime. Prints a Markdown table.

The last column is the time of our model over that of tf2onnx's, for one example on one thread.
"""

import argparse
import statistics
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import onnxruntime

from bench.measure import Contender, race
from bench.models import parse_options, prepare

# For the sizes that a model leaves open, apart from the batch.
LENGTH = 100
RUNS = 40


def runtime_ratio(ours: Path, theirs: Path) -> float:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    sessions = [onnxruntime.InferenceSession(path, options) for path in (ours, theirs)]
    (spec,) = sessions[0].get_inputs()
    shape = [1, *(size if isinstance(size, int) else LENGTH for size in spec.shape[1:])]
    value = np.ones(shape, np.int32 if "int32" in spec.type else np.float32)

    def seconds(session: onnxruntime.InferenceSession) -> float:
        feeds, started = {session.get_inputs()[0].name: value}, time.thread_time()
        session.run(None, feeds)
        return time.thread_time() - started

    return statistics.median(seconds(sessions[0]) / seconds(sessions[1]) for _ in range(RUNS))


def measure(model: Path, options: argparse.Namespace, scratch: Path) -> list[str]:
    files = scratch / "ours.onnx", scratch / "theirs.onnx"
    ours = Contender([options.bin / "graph2onnx", model, "-o", files[0]], writes=files[0])
    rival: list[str | Path] = [sys.executable, "-m", "tf2onnx.convert", "--opset=17"]
    theirs = Contender([*rival, "--saved-model", model, "--output", files[1]], max_runs=1)
    # These runs also warm the caches.
    peak, their_peak = (it.peak_mebibytes(scratch / "peak") for it in (ours, theirs))
    race([ours, theirs], options.rounds)
    ratios = [theirs.median() / ours.median(), their_peak / peak, runtime_ratio(*files)]
    return [f"{1000 * ours.median():.0f}", f"{peak:.0f}", *(f"{it:.2f}x" for it in ratios)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", default=["resnet50", "mobilenetv2", "lstm"])
    options = parse_options(parser, rounds=5)
    print("| Model | ms | Peak MiB | tf2onnx's time | Its memory | Our model's time |")
    print("|---" + "|--:" * 5 + "|")
    for name in options.models:
        with tempfile.TemporaryDirectory(dir=options.data) as scratch:
            cells = measure(prepare(name, options.data.resolve()), options, Path(scratch))
        print("|", " | ".join([name, *cells]), "|", flush=True)


if __name__ == "__main__":
    main()
