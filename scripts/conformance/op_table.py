"""The embedded op table says what the installed TensorFlow's registry says."""

from tensorflow.core.framework.op_def_pb2 import OpList

from conformance.harness import ROOT, Context, Tally
from op_registry.dump import ops_with_cpu_kernel, registered_ops
from op_registry.pack import NEED_NO_KERNEL, RELEASES, records_in, unpack, without_prose

TABLE = ROOT / "crates/graphdef-ops/src/ops.bin"


def run(_context: Context) -> list[Tally]:
    theirs = {op.name: without_prose(op) for op in OpList.FromString(registered_ops()).op}
    ours = unpack(TABLE.read_bytes(), RELEASES[-1])
    same = Tally("op definitions equal TensorFlow's")
    for name in sorted(theirs.keys() | ours.keys()):
        same.record(name, ours.get(name) == theirs.get(name), "run `make regen-ops`")
    kernels = Tally("ops run on a CPU exactly if TensorFlow has a kernel for it")
    recorded = {op.name for op, runs in records_in(TABLE.read_bytes(), RELEASES[-1]) if runs}
    measured = ops_with_cpu_kernel()
    for name in sorted(theirs.keys() - NEED_NO_KERNEL):
        kernels.record(name, (name in recorded) == (name in measured), "run `make regen-ops`")
    return [same, kernels]
