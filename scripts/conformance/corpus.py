"""The files of a corpus, as TensorFlow reads them."""

import csv
import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from google.protobuf import message, text_format
from tensorboard.backend.event_processing.event_file_loader import RawEventFileLoader
from tensorflow.core.framework.graph_pb2 import GraphDef
from tensorflow.core.protobuf.meta_graph_pb2 import MetaGraphDef
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel
from tensorflow.core.util.event_pb2 import Event

# Python parses text slowly, and several steps read the same files.
PARSED_TEXT = Path(__file__).resolve().parents[2] / "target/conformance"
MANIFEST = "MANIFEST.tsv"
MESSAGES = {"graphdef": GraphDef, "metagraph": MetaGraphDef, "savedmodel": SavedModel}


@dataclass
class Sample:
    """One file. `facts` is its row of MANIFEST.tsv, if the corpus has one."""

    path: Path
    kind: str
    facts: dict[str, str]

    def __str__(self) -> str:
        return "/".join(self.path.parts[-2:])

    def is_text(self) -> bool:
        return self.kind != "events" and b"\x12" not in self.path.read_bytes()

    def message(self) -> Any:
        """The container (of an event file, its last graph); None if TensorFlow cannot parse it."""
        if self.kind == "events":
            events = map(Event.FromString, RawEventFileLoader(str(self.path)).Load())
            return GraphDef.FromString([event.graph_def for event in events if event.graph_def][-1])
        message_type = MESSAGES[self.kind.partition("-")[0]]
        data = self.path.read_bytes()
        try:
            return (
                parse_text(data, message_type) if self.is_text() else message_type.FromString(data)
            )
        except (text_format.ParseError, message.DecodeError, UnicodeDecodeError):
            return None

    def meta_graph(self) -> Any:
        """The MetaGraphDef that the tools pick by default, or that `tag_args` makes them pick."""
        container = self.message()
        if isinstance(container, SavedModel):
            served = [m for m in container.meta_graphs if list(m.meta_info_def.tags) == ["serve"]]
            return (served or container.meta_graphs)[0]
        return container if isinstance(container, MetaGraphDef) else None

    def tag_args(self) -> list[str]:
        if not self.kind.startswith("savedmodel") or len(self.message().meta_graphs) == 1:
            return []
        return ["--tags", ",".join(self.meta_graph().meta_info_def.tags)]

    def graph(self) -> Any:
        if self.kind.startswith(("graphdef", "events")):
            return self.message()
        return self.meta_graph().graph_def


def parse_text(text: bytes, message_type: Any) -> Any:
    cached = PARSED_TEXT / f"{message_type.__name__}-{hashlib.sha256(text).hexdigest()}"
    if not cached.exists():
        PARSED_TEXT.mkdir(parents=True, exist_ok=True)
        partial = cached.with_suffix(f".{id(text)}")
        partial.write_bytes(text_format.Parse(text.decode(), message_type()).SerializeToString())
        partial.replace(cached)
    return message_type.FromString(cached.read_bytes())


def samples(corpus: Path | None) -> list[Sample]:
    """The rows of MANIFEST.tsv (columns `path` and `kind`); without one, files by their names."""
    if corpus is None:
        return []
    manifest = corpus / MANIFEST
    if manifest.exists():
        with manifest.open(newline="") as lines:
            rows = csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE)
            return [Sample(corpus / row["path"], row["kind"], row) for row in rows]
    named = [(path, kind_by_name(path.name)) for path in sorted(corpus.rglob("*"))]
    return [Sample(path, kind, {}) for path, kind in named if kind and path.is_file()]


def kind_by_name(name: str) -> str | None:
    if name.startswith("saved_model.pb"):
        return "savedmodel"
    if "tfevents" in name:
        return "events"
    return {".meta": "metagraph", ".pb": "graphdef", ".pbtxt": "graphdef"}.get(Path(name).suffix)
