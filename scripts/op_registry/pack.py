"""Pack the releases' op lists into the table that graphdef-ops embeds.

The layout is described in crates/graphdef-ops/src/table.rs.
"""

import argparse
import struct
from collections.abc import Iterator
from itertools import accumulate
from pathlib import Path

from tensorflow.core.framework.op_def_pb2 import OpDef, OpList

# Oldest first, as in graphdef_ops::Release.
RELEASES = ["1.15", "2.3", "2.12", "2.22"]
CONTRIB_FLAG = 0x80
# A session rewrites these into other ops before it looks for kernels.
NEED_NO_KERNEL = {"AccumulateNV2", "XlaClusterOutput"}
ATTR_ABSENT = 0
ANY_TYPE = 2**64 - 1


def read_ops(path: Path) -> dict[str, OpDef]:
    return {op.name: op for op in OpList.FromString(path.read_bytes()).op}


def without_prose(original: OpDef) -> OpDef:
    """The definition without documentation, and without full types, which no tool reads."""
    op = OpDef()
    op.CopyFrom(original)
    op.ClearField("summary")
    op.ClearField("description")
    for argument in [*op.input_arg, *op.output_arg]:
        argument.ClearField("description")
        argument.ClearField("experimental_full_type")
    for attr in op.attr:
        attr.ClearField("description")
    return op


def allowed_types(op: OpDef) -> dict[str, int]:
    """Each attr's allowed types as a bit set."""
    return {
        attr.name: sum(1 << dtype for dtype in set(attr.allowed_values.list.type)) or ANY_TYPE
        for attr in op.attr
    }


def counted(name: str) -> bytes:
    return bytes([len(name)]) + name.encode("ascii")


def record(versions: dict[int, OpDef], is_contrib: bool, on_cpu: list[set[str]]) -> bytes:
    """One op's record, given its definition in each release that has it."""
    latest = without_prose(versions[max(versions)])
    definition: bytes = latest.SerializeToString(deterministic=True)
    flags = sum(1 << release for release in versions) | (CONTRIB_FLAG if is_contrib else 0)
    cpu = sum(1 << release for release in versions if latest.name in on_cpu[release])
    packed = counted(latest.name) + struct.pack("<BBH", flags, cpu, len(definition)) + definition
    latest_types = allowed_types(latest)
    for release, op in versions.items():
        types = allowed_types(op)
        for attr in sorted(types.keys() | latest_types.keys()):
            if types.get(attr) != latest_types.get(attr):
                packed += counted(attr) + struct.pack("<BQ", release, types.get(attr, ATTR_ABSENT))
    return packed


def pack(folder: Path) -> bytes:
    """The table for a folder with each RELEASE.ops, contrib.ops, and a .cpu of each."""
    releases = [read_ops(folder / f"{release}.ops") for release in RELEASES]
    with_contrib = read_ops(folder / "contrib.ops")
    contrib = with_contrib.keys() - releases[0].keys()
    releases[0] = with_contrib
    on_cpu = [
        NEED_NO_KERNEL | set((folder / f"{release}.cpu").read_text().split())
        for release in ["contrib", *RELEASES[1:]]
    ]
    records = [
        record(
            {index: ops[name] for index, ops in enumerate(releases) if name in ops},
            name in contrib,
            on_cpu,
        )
        for name in sorted(set().union(*releases))
    ]
    ends = list(accumulate(map(len, records)))
    bounds = b"".join(
        struct.pack("<II", start, end) for start, end in zip([0, *ends], ends, strict=False)
    )
    return struct.pack("<I", len(records)) + bounds + b"".join(records)


def records_in(table: bytes, release: str) -> Iterator[tuple[OpDef, bool]]:
    """The definition of each op that a release has, and whether a CPU runs it there."""
    records, bit = 4 + 8 * struct.unpack_from("<I", table)[0], 1 << RELEASES.index(release)
    for start, _ in struct.iter_unpack("<II", table[4:records]):
        after_name = records + start + 1 + table[records + start]
        flags, cpu, length = struct.unpack_from("<BBH", table, after_name)
        if flags & bit:
            yield OpDef.FromString(table[after_name + 4 :][:length]), bool(cpu & bit)


def unpack(table: bytes, release: str) -> dict[str, OpDef]:
    """The definitions in a table of the ops that a release has."""
    return {op.name: op for op, _ in records_in(table, release)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="the op lists that dump.py wrote")
    parser.add_argument("output", type=Path)
    arguments = parser.parse_args()
    arguments.output.write_bytes(pack(arguments.folder))


if __name__ == "__main__":
    main()
