"""Random graphs with nested control flow of both versions, as far as they have no variables."""

from collections.abc import Iterator

from conformance.converted.runtime import Trial
from conformance.harness import Context
from conformance.random_graphs import graphs
from conformance.runs import trial as runs
from conformance.runs.engines import VARIABLES

OUTPUTS = ["rows", "number"]


def trials(context: Context, ours: range, theirs: range) -> Iterator[Trial]:
    path = context.scratch / "random.pb"
    for name, graph_def in graphs(context, ours, theirs):
        if any(node.name in VARIABLES for node in graph_def.node):
            continue
        ran = runs.Trial(context, name, graph_def)
        path.write_bytes(graph_def.SerializeToString())
        results = [dict(zip(OUTPUTS, values, strict=False)) for values in ran.expected]
        # The first run leaves this flag to its default.
        options = ["--from=training", *(f"--to={it}" for it in OUTPUTS)]
        yield Trial(name, path, options, list(zip(ran.feeds, results, strict=True))[1:], str)
