"""Types and shapes in every importable corpus graph, without the shapes that it records."""

from conformance.harness import Context, Tally
from conformance.inference.graphs import GraphComparison
from conformance.oracle import import_error

QUICK_MAX_NODES = 2000


def run(context: Context) -> list[Tally]:
    context.require_corpus()
    comparison = GraphComparison(context)
    for sample in context.samples():
        graph = sample.graph()
        if graph is None or (context.quick and len(graph.node) > QUICK_MAX_NODES):
            continue
        # Only a graph that the manifest does not vouch for costs a second import.
        verdict = sample.facts.get("tf_import") or import_error(graph) or "ok"
        if verdict == "ok":
            comparison.add(sample, graph)
    return comparison.tallies()
