"""graph-run gives the results of TensorFlow's session, or refuses and names the reason."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from conformance.corpus import Sample
from conformance.freezing import with_graphs
from conformance.harness import DONE, REFUSED, Context, Tally
from conformance.runs.answers import Answer, of_frozen_graph, of_model
from conformance.serving.exports import generated
from conformance.serving.loading import difference

# A part of the largest magnitude in a result.
TOLERANCE = 1e-4
LEAST_SHARE = 0.95
QUICK_BYTES = 30_000
NAMED_GAP = re.compile(r"no kernel for \d+ ops?:\n  (\w+)|\((\w+)\).* failed: .*not implemented")


def feed_option(key: str, value: Any, file: Path) -> str:
    np.save(file, value.astype("S") if value.dtype == object else value)
    return f"--feed={key}=@{file}"


class Trial:
    def __init__(self, context: Context) -> None:
        self.context = context
        self.runs = Tally("runs give TensorFlow's results, or are refused by the name of an op")
        # For each model or graph: whether all its runs agree.
        self.agrees: dict[Path, bool] = {}
        self.refused: Counter[str] = Counter()

    def judge(self, answer: Answer) -> None:
        run, scratch = answer.run, self.context.scratch
        is_signed = run.options[:1] == ["--signature"]
        names = {key: key if is_signed else name for key, name in run.outputs.items()}
        options = run.options if is_signed else [f"--fetch={name}" for name in names.values()]
        feeds = [
            feed_option(run.inputs[key], value, scratch / f"{number}.npy")
            for number, (key, value) in enumerate(run.values.items())
        ]
        output = scratch / "results.npz"
        result = self.context.run("graph-run", answer.path, *options, *feeds, "-o", output)
        fault, gap = result.stderr.decode(), None
        if result.returncode == DONE:
            with np.load(output) as found:
                results = {key: found[name] for key, name in names.items()}
            fault = difference(answer.results, results, TOLERANCE)
        elif result.returncode == REFUSED and (gap := NAMED_GAP.search(fault)):
            self.refused[gap[1] or gap[2]] += 1
        self.runs.record(answer, not fault or gap is not None, fault)
        self.agrees[answer.path] = self.agrees.get(answer.path, True) and not fault

    def tallies(self) -> list[Tally]:
        self.runs.remark = ", ".join(f"{count} at {op}" for op, count in self.refused.items())
        share = Tally(f"check that {LEAST_SHARE:.0%} of the models and graphs agree in every run")
        share.remark = f"{sum(self.agrees.values())} of {len(self.agrees)} do"
        share.record("all", sum(self.agrees.values()) >= LEAST_SHARE * len(self.agrees))
        return [self.runs, share]


def graph_bytes(model: Path) -> int:
    files = model.glob("saved_model.pb*") if model.is_dir() else [Path(f"{model}.meta")]
    return sum(file.stat().st_size for file in files)


def answers(context: Context) -> Iterator[tuple[Answer, Sample | None]]:
    """Each with its sample, if it is a frozen graph's. A quick run leaves out the larger files and
    the generated models."""
    models = with_graphs(context.models) if context.models else []
    graphs = [sample for sample in context.samples() if sample.kind.startswith("graphdef")]
    if context.quick and models:
        models = [model for model in models if graph_bytes(model) < QUICK_BYTES]
    else:
        models += generated(context)
    yield from ((answer, None) for model in models for answer in of_model(model))
    for sample in graphs:
        if not context.quick or sample.path.stat().st_size < QUICK_BYTES:
            yield from ((answer, sample) for answer in of_frozen_graph(sample))


def run(context: Context) -> list[Tally]:
    trial = Trial(context)
    for answer, _ in answers(context):
        trial.judge(answer)
    return trial.tallies()
