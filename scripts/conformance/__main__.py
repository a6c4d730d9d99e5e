"""Runs the steps in parallel and prints their counts."""

import argparse
import multiprocessing
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from conformance.corpus import samples
from conformance.harness import ROOT, run_step

# Each is a module with `run(context: Context) -> list[Tally]`. The slowest come first.
STEPS = [
    "random_graphs",
    "shape_rules",
    "keras_shapes",
    "corpus_shapes",
    "sharper_shapes",
    "kernel_values",
    "text",
    "text_cases",
    "check",
    "loaders",
    "weights",
    "freezing",
    "model_runs",
    "simplifying",
    "onnx_models",
    "onnx_ops",
    "pictures",
    "tensors",
    "surgery",
    "surgery_values",
    "summary",
    "profiles",
    "heads",
    "schemas",
    "op_table",
]
SHOWN_FAILURES = 15


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("steps", nargs="*", metavar="STEP", help=", ".join(STEPS))
    parser.add_argument("--corpus", type=Path, help="a folder of real graphs")
    parser.add_argument("--models", type=Path, help="a folder of real models with their weights")
    parser.add_argument("--bin", type=Path, default=ROOT / "target/release", help="the tools")
    parser.add_argument("--quick", action="store_true", help="sample the slow comparisons")
    options = parser.parse_args()
    steps = options.steps or STEPS
    if options.corpus and not samples(options.corpus):
        parser.error(f"{options.corpus} holds no graphs")

    passed = failed = left_out = 0
    # A process a step, since steps switch TensorFlow between its modes.
    spawn = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(mp_context=spawn, max_tasks_per_child=1) as pool:
        results = pool.map(run_step, steps, [options] * len(steps))
        for step, result in zip(steps, results, strict=True):
            print(f"{step} ({result.seconds:.0f} s)")
            for what in result.left_out:
                print(f"  LEFT OUT {what}")
            left_out += len(result.left_out)
            for tally in result.tallies:
                print(f"  {tally}", flush=True)
                for failure in tally.failures[:SHOWN_FAILURES]:
                    print(f"    FAILED {failure}")
                passed += tally.passed
                failed += len(tally.failures)
    print(f"conformance: {passed} passed, {failed} failed, {left_out} left out")
    return int(failed > 0 or passed == 0)


if __name__ == "__main__":
    sys.exit(main())
