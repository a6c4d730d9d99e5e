"""proto/ says what the installed TensorFlow's descriptors say."""

from conformance.harness import ROOT, Context, Tally
from write_schemas import schemas


def run(_context: Context) -> list[Tally]:
    same = Tally("schemas equal TensorFlow's")
    for name, text in schemas().items():
        same.record(name, (ROOT / "proto" / name).read_text() == text, "run `make regen-schemas`")
    return [same]
