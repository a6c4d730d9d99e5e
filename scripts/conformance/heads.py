"""The likely outputs of training graphs, against the heads that are labelled in heads.tsv."""

from pathlib import Path

from conformance.harness import Context, LeftOutError, Tally

LABELS = Path(__file__).with_name("heads.tsv")
FIRST_OUTPUTS = 3


def run(context: Context) -> list[Tally]:
    rows = [line.split("\t") for line in LABELS.read_text().splitlines() if line[0] != "#"]
    heads = {name: nodes for name, *nodes in rows}
    labelled = [sample for sample in context.samples() if str(sample) in heads]
    if not labelled:
        raise LeftOutError("the corpus has none of the labelled graphs")
    found = Tally("training graphs have their head among the first three likely outputs")
    for sample in labelled:
        (summary,) = context.json_lines("graph-summary", sample.path)
        first = [port["tensor"] for port in summary["outputs"][:FIRST_OUTPUTS]]
        found.record(sample, any(f"{node}:0" in first for node in heads[str(sample)]), first)
    return [found]
