"""tf2onnx, in a module of its own: a process that has run TensorFlow cannot be forked."""

import sys

from tf2onnx import convert


def run(arguments: list[str]) -> None:
    sys.argv = ["tf2onnx", "--opset=17", *arguments]
    convert.main()
