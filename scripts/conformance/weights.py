"""graph-weights exports what TensorFlow reads, and graph-diff finds just the changed weights."""

import json
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy
import tensorflow as tf

from conformance.check import python_of
from conformance.harness import DONE, Context, Tally

Values = dict[str, Any]
INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
NUMBERS = [
    *INTEGERS,
    "bool",
    "float16",
    "bfloat16",
    "float32",
    "float64",
    "complex64",
    "complex128",
]
NOT_IN_SAFETENSORS = ("string", "complex128")


def run(context: Context) -> list[Tally]:
    exports = Tally("checkpoints export bit for bit, as .npz and as .safetensors")
    broken = Tally("checkpoints that TensorFlow cannot read are refused")
    for prefix, values in [*generated(context), *from_1_15(context), *public(context)]:
        if values is None:
            result = context.run("graph-weights", prefix, "--format", "npz")
            broken.record(prefix, result.returncode != DONE and not result.stdout)
        else:
            faults = export_faults(context, prefix, values)
            exports.record(prefix, not faults, faults)
    return [exports, broken, new_export(context), array_inputs(context)]


def read_by_tensorflow(pattern: Path) -> Values | None:
    try:
        reader = tf.train.load_checkpoint(str(pattern))
        return {key: reader.get_tensor(key) for key in reader.get_variable_to_shape_map()}
    except (tf.errors.OpError, RuntimeError):
        return None


def public(context: Context) -> Iterator[tuple[Path, Values | None]]:
    if context.models is None:
        context.left_out.append("real checkpoints, since no folder of models was given")
        return
    for file in sorted(filter(Path.is_file, context.models.rglob("*"))):
        if file.suffix == ".index":
            yield file.with_suffix(""), read_by_tensorflow(file.with_suffix(""))
        elif file.read_bytes().endswith(bytes.fromhex("57fb808b247547db")):
            yield file, read_by_tensorflow(file)


def save(prefix: Path, entries: list[tuple[str, str, Any]]) -> str:
    keys, slices, tensors = zip(*entries, strict=True)
    tf.raw_ops.SaveV2(
        prefix=str(prefix), tensor_names=keys, shape_and_slices=slices, tensors=list(tensors)
    )
    return str(prefix)


def generated(context: Context) -> Iterator[tuple[Path, Values | None]]:
    random = np.random.default_rng(1)

    def bits(name: str, *shape: int) -> Any:
        """Random bits, so floats include NaNs with payloads."""
        dtype = np.dtype(tf.as_dtype(name).as_numpy_dtype)
        raw = np.frombuffer(random.bytes(int(np.prod(shape)) * dtype.itemsize), np.uint8)
        return tf.constant((raw & 1 if name == "bool" else raw).view(dtype).reshape(shape))

    shapes = [(), (0, 3), (2, 3, 4)]
    types = [
        (f"{name}/{len(shape)}", "", bits(name, *shape)) for name in NUMBERS for shape in shapes
    ]
    words = tf.constant([[b"", b"\xff\0a"], [b"long" * 5000, "é".encode()]])
    big = bits("float32", 9000, 6, 2)
    tiles = [
        ("tiled", f"9000 6 2 {row},{rows}:{column},3:-", big[row : row + rows, column : column + 3])
        for row, rows in ((0, 63), (63, 1), (64, 8200), (8264, 736))
        for column in (0, 3)
    ]
    # TensorFlow writes slices of strings, but cannot join them.
    save(context.scratch / "text", [("words", f"2 2 -:{n},1", words[:, n : n + 1]) for n in (0, 1)])
    yield context.scratch / "text", {"words": words.numpy()}
    cases = {
        "types": [*types, ("words", "", words), ("no words", "", tf.zeros([0], tf.string))],
        "slices": tiles,
        # Over 256 KiB of index, which is the size of a block.
        "blocks": [(random.bytes(100).hex(), "", bits("int16", 2)) for _ in range(4000)],
    }
    for name, entries in cases.items():
        save(context.scratch / name, entries)
    shards = [
        save(context.scratch / f"part{n}", [entry, (f"own{n}", "", bits("float16", n))])
        for n, entry in enumerate(tiles + types[:30])
    ]
    merged = str(context.scratch / "shards")
    tf.raw_ops.MergeV2Checkpoints(
        checkpoint_prefixes=shards, destination_prefix=merged, delete_old_dirs=False
    )
    save(context.scratch / "corrupt", types)
    data = context.scratch / "corrupt.data-00000-of-00001"
    data.write_bytes(data.read_bytes()[::-1])
    for name in [*cases, "shards", "corrupt"]:
        values = read_by_tensorflow(context.scratch / name)
        assert (values is None) == (name == "corrupt"), name
        yield context.scratch / name, values


def from_1_15(context: Context) -> Iterator[tuple[Path, Values]]:
    """The values are those that were saved, since `load_checkpoint` cannot read old slices."""
    python = python_of("1.15")
    if python is None:
        context.left_out.append("checkpoints of version 1 from TensorFlow 1.15, which is absent")
        return
    script = Path(__file__).with_name("old_checkpoints.py")
    subprocess.run([python, "-I", script, context.scratch], capture_output=True, check=True)
    for name in ("single", "sharded"):
        yield context.scratch / name, dict(np.load(context.scratch / f"{name}.npz"))


def is_same(ours: Any, theirs: Any) -> bool:
    theirs = np.array(theirs, dtype=object) if isinstance(theirs, bytes) else np.asarray(theirs)
    if theirs.dtype.kind in "OS":
        return bool(ours.shape == theirs.shape and ours.tolist() == theirs.tolist())
    # NumPy saves bfloat16 as raw bytes.
    dtype = np.dtype("V2") if theirs.dtype.name == "bfloat16" else theirs.dtype
    return bool((ours.dtype, ours.shape, ours.tobytes()) == (dtype, theirs.shape, theirs.tobytes()))


def export_faults(context: Context, prefix: Path, values: Values) -> list[str]:
    lines = context.json_lines("graph-weights", prefix)
    if sorted(line["key"] for line in lines) != sorted(values):
        return ["the keys differ"]
    files = [context.scratch / f"export.{ending}" for ending in ("npz", "safetensors")]
    exported = [line for line in lines if line["role"] != "other"]
    typed = [line for line in exported if line["dtype"] not in NOT_IN_SAFETENSORS]
    for file in files[: 2 if typed else 1]:
        if context.is_refusal(context.run("graph-weights", prefix, "-o", file)):
            return [f"no {file.name}"]
    faults = []
    for loaded, wanted in (
        (dict(np.load(files[0])), exported),
        (load_safetensors(files[1]) if typed else {}, typed),
    ):
        if sorted(loaded) != sorted(line["name"] for line in wanted):
            return ["the names differ from the list"]
        faults += [it["key"] for it in wanted if not is_same(loaded[it["name"]], values[it["key"]])]
    return faults


def load_safetensors(file: Path) -> Values:
    with safetensors.safe_open(file, "numpy") as opened:
        arrays = {name: opened.get_tensor(name) for name in opened.keys()}  # noqa: SIM118
    return {k: v.view("V2") if v.dtype.name == "bfloat16" else v for k, v in arrays.items()}


def new_export(context: Context) -> Tally:
    tally = Tally("a second export differs in just the weights that TensorFlow finds changed")
    layers, folders = tf.keras.layers, [context.scratch / name for name in ("old", "new")]
    for folder in folders:
        tf.keras.backend.clear_session()
        stack = [layers.LSTM(2), layers.BatchNormalization(), layers.Dense(2, activation="swish")]
        tf.keras.Sequential([tf.keras.Input((3, 2)), *stack]).export(str(folder), verbose=False)
    old, new = (read_by_tensorflow(folder / "variables/variables") or {} for folder in folders)
    names = {line["key"]: line["name"] for line in context.json_lines("graph-weights", folders[1])}
    changed = [key for key in new if "VARIABLE" in key and not np.array_equal(old[key], new[key])]
    # A seed generator's state differs in every export, and is no weight.
    theirs = sorted(("variable", names[key]) for key in changed if "seed_gen" not in names[key])
    ours = sorted((it["kind"], it["name"]) for it in context.json_lines("graph-diff", *folders))
    tally.record("Keras LSTM", bool(theirs) and ours == theirs, ours)
    return tally


def array_inputs(context: Context) -> Tally:
    """Each file goes into a graph by `--bind`, and comes out again by graph-weights."""
    tally = Tally("array files from NumPy and safetensors are read as they were written")
    value, scratch = np.arange(24, dtype=np.float32).reshape(2, 3, 4), context.scratch
    np.save(scratch / "columns.npy", np.asfortranarray(value))
    np.save(scratch / "big-endian.npy", value.astype(">f4"))
    np.savez(scratch / "plain.npz", other=value + 1, x=value)
    np.savez_compressed(scratch / "packed.npz", other=value + 1, x=value)
    safetensors.numpy.save_file({"other": value + 1, "x": value}, scratch / "in.safetensors")
    attr = {"dtype": {"type": "DT_FLOAT"}, "shape": {"shape": {"unknownRank": True}}}
    graph = json.dumps({"node": [{"name": "x", "op": "Placeholder", "attr": attr}]}).encode()
    for name in ("columns.npy", "big-endian.npy", "plain.npz", "packed.npz", "in.safetensors"):
        bound = context.run("graph-edit", "--bind", f"x=@{scratch / name}", stdin=graph)
        out = context.run("graph-weights", "-o", scratch / "out.npy", stdin=bound.stdout)
        holds = out.returncode == DONE and is_same(np.load(scratch / "out.npy"), value)
        tally.record(name, holds, bound.stderr + out.stderr)
    return tally
