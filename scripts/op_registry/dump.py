"""Write the OpList of the TensorFlow that runs this script, internal ops included, and beside it
the names of the ops that have a kernel for the CPU.

Runs under each release's own Python, the oldest of which is 3.7.
"""

import argparse
import importlib
from pathlib import Path

import tensorflow as tf


def load_contrib() -> None:
    """Register contrib's ops, which live in libraries that load on first use."""
    contrib = importlib.import_module("tensorflow.contrib")
    for library in sorted(Path(str(contrib.__file__)).parent.rglob("*.so")):
        try:
            tf.load_op_library(str(library))
        except tf.errors.OpError as error:
            print(f"skipped {library.name}: {error.message}")


def registered_ops() -> bytes:
    """The serialized OpList of the C++ registry, which is what import consults."""
    is_v1 = tf.__version__.startswith("1.")
    c_api = importlib.import_module(
        "tensorflow.python.pywrap_tensorflow"
        if is_v1
        else "tensorflow.python.client.pywrap_tf_session"
    )
    return bytes(c_api.TF_GetBuffer(c_api.TF_GetAllOpList()))


def ops_with_cpu_kernel() -> "set[str]":
    """Those that the CPU runs itself, and those that XLA compiles for it."""
    # XLA registers its kernels with its devices, or when it first compiles something.
    if tf.__version__.startswith("1."):
        tf.compat.v1.Session().close()
    else:
        option = "experimental_compile" if tf.__version__.startswith("2.3.") else "jit_compile"
        tf.function(lambda x: x + 1, **{option: True})(tf.constant(1.0))
    kernels = importlib.import_module("tensorflow.python.framework.kernels")
    registered = kernels.get_all_registered_kernels().kernel
    return {k.op for k in registered if k.device_type in ("CPU", "DEFAULT", "XLA_CPU_JIT")}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path)
    parser.add_argument("--contrib", action="store_true", help="add contrib's ops (1.15 only)")
    arguments = parser.parse_args()
    if arguments.contrib:
        load_contrib()
    arguments.output.write_bytes(registered_ops())
    arguments.output.with_suffix(".cpu").write_text("\n".join(sorted(ops_with_cpu_kernel())))


if __name__ == "__main__":
    main()
