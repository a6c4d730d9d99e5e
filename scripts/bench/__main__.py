"""Races the tools against other programs and prints a Markdown table.

A ratio is the other program's time over ours, as the median of rounds in which each runs once.
`cat` copies the input, or with `--vias file` the output, to where our output goes.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from bench.measure import Contender, race

SCRIPTS = Path(__file__).resolve().parents[1]
ROOT = SCRIPTS.parent
DESCRIPTORS = ROOT / "crates/graphdef-proto/src/generated/descriptors.bin"

MAIN_INPUTS = ["weights", "nodes", "training", "floats", "small"]
WIDE_INPUTS = ["quantized", "zeros", "strings", "library", "saved-weights", "saved-nodes"]
HUGE_INPUTS = ["constant-1gb", "weights-10x", "nodes-10x"]
INPUT_SETS = {"main": MAIN_INPUTS, "wide": WIDE_INPUTS, "huge": HUGE_INPUTS}
VIAS = ["null", "file", "pipe-in", "pipe-out"]
RIVALS = ["peer", "protoc", "python", "cat"]


@dataclass
class Row:
    command: str
    # The peer's and Python's name for the nearest job that they do.
    job: str | None = None
    # What pb2txt makes of the input first: "pbtxt" or "json".
    form: str | None = None


MAIN_ROWS = {
    "pb2txt": Row("pb2txt", "pb2txt"),
    "txt2pb": Row("txt2pb", "txt2pb", "pbtxt"),
    "summary-tf": Row("graph-summary --format tf", "summary"),
    "summary": Row("graph-summary", "summary"),
    "loops": Row("graph-loops", "loops"),
    "events": Row("graph2events", "events"),
    "events-no-shapes": Row("graph2events --no-shapes", "events"),
    "events-keep-weights": Row("graph2events --keep-weights", "events"),
}
ROWS = MAIN_ROWS | {
    "brief": Row("pb2txt --brief"),
    "to-json": Row("pb2txt --json", "pb2txt"),
    "from-json": Row("txt2pb", "txt2pb", "json"),
    "summary-of-text": Row("graph-summary", form="pbtxt"),
    "ops": Row("graph-ops"),
    "check": Row("graph-check"),
    "edit": Row("graph-edit --prefix p"),
    "dot": Row("graph2dot"),
}


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", nargs="+", choices=[*ROWS, "all"], default=list(MAIN_ROWS))
    names = [*INPUT_SETS, *MAIN_INPUTS, *WIDE_INPUTS, *HUGE_INPUTS]
    parser.add_argument(
        "--inputs", nargs="+", default=["main"], help=f"binary files, or: {', '.join(names)}"
    )
    parser.add_argument(
        "--vias", nargs="+", choices=VIAS, default=["null"], help="where data flows"
    )
    parser.add_argument("--rivals", nargs="*", choices=RIVALS, default=RIVALS)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--peer", type=Path, help="a C++ protobuf program, run as PEER JOB FILE")
    parser.add_argument("--protoc", type=Path, default=shutil.which("protoc"))
    parser.add_argument("--bin", type=Path, default=ROOT / "target/release", help="the tools")
    parser.add_argument("--data", type=Path, default=ROOT / "target/bench", help="keeps the inputs")
    options = parser.parse_args()
    options.rows = list(ROWS) if "all" in options.rows else options.rows
    options.inputs = [name for entry in options.inputs for name in INPUT_SETS.get(entry, [entry])]
    options.rivals = [rival for rival in options.rivals if getattr(options, rival, True)]
    options.data = options.data.resolve()
    return options


def prepare(name: str, form: str | None, options: argparse.Namespace) -> Path:
    binary: Path = Path(name) if Path(name).is_file() else options.data / f"{name}.pb"
    if not binary.exists():
        subprocess.run(
            [sys.executable, "-m", "bench.inputs", options.data, name], cwd=SCRIPTS, check=True
        )
    if form is None:
        return binary
    converted: Path = options.data / f"{binary.stem}.{form}"
    if not converted.exists() or name not in MAIN_INPUTS + WIDE_INPUTS + HUGE_INPUTS:
        flags = ["--json"] * (form == "json")
        subprocess.run([options.bin / "pb2txt", *flags, binary, "-o", converted], check=True)
    return converted


def connect(command: list[str | Path], source: Path, via: str, scratch: Path) -> Contender:
    """For a command that takes its input's path last."""
    output = scratch / "output" if via == "file" else None
    return Contender(
        [*command, "/dev/stdin" if via == "pipe-in" else source],
        stdin=source,
        stdout=output,
        pipe_in=via == "pipe-in",
        pipe_out=via == "pipe-out",
        writes=output,
    )


def measure(
    row: Row, source: Path, via: str, options: argparse.Namespace, scratch: Path
) -> list[str]:
    tool, *flags = row.command.split()
    ours = connect([options.bin / tool, *flags], source, via, scratch)
    if ours.stdout:
        ours.command += ["-o", ours.stdout]
        ours.stdout = None
    # This run also warms the caches.
    peak = ours.peak_mebibytes(scratch / "peak")
    copied = ours.writes.replace(scratch / "copied") if ours.writes else source

    rivals = {"cat": connect(["cat"], copied, via, scratch)}
    # The peer and the Python script read bare graphs only.
    is_saved_model = source.name.startswith("saved-")
    # They read text where we read JSON.
    theirs = source.with_suffix(".pbtxt") if row.form == "json" else source
    if row.job and not is_saved_model:
        rivals["peer"] = connect([options.peer, row.job], theirs, via, scratch)
        rivals["python"] = connect(
            [sys.executable, SCRIPTS / "bench/python_rival.py", row.job], theirs, via, scratch
        )
        rivals["python"].max_runs = 1
    if row.job in ("pb2txt", "txt2pb"):
        direction = "decode" if row.job == "pb2txt" else "encode"
        message = "SavedModel" if is_saved_model else "GraphDef"
        rivals["protoc"] = connect([], theirs, via, scratch)
        rivals["protoc"].command = [
            options.protoc,
            f"--descriptor_set_in={DESCRIPTORS}",
            f"--{direction}=tensorflow.{message}",
        ]
    race([ours, *(rivals[name] for name in options.rivals if name in rivals)], options.rounds)
    ratios = [
        f"{rivals[name].ratio_to(ours):.2f}x" if name in rivals else "" for name in options.rivals
    ]
    return [
        f"{source.stat().st_size / 1e6:.2f}",
        f"{1000 * ours.median():.1f}",
        f"{peak:.0f}",
        *ratios,
    ]


def main() -> None:
    options = parse_options()
    options.data.mkdir(parents=True, exist_ok=True)
    print("|", " | ".join(["Job", "Input", "Via", "MB", "ms", "Peak MiB", *options.rivals]), "|")
    print("|---" * 3 + "|--:" * (3 + len(options.rivals)) + "|")
    for row in map(ROWS.__getitem__, options.rows):
        for name in options.inputs:
            source = prepare(name, row.form, options)
            if row.form == "json":
                prepare(name, "pbtxt", options)

            for via in options.vias:
                with tempfile.TemporaryDirectory(dir=options.data) as scratch:
                    cells = measure(row, source, via, options, Path(scratch))
                print(
                    "|", " | ".join([f"`{row.command}`", source.name, via, *cells]), "|", flush=True
                )


if __name__ == "__main__":
    main()
