"""ONNX's checker and ONNX Runtime."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime

Values = dict[str, Any]


@dataclass
class Trial:
    name: str
    path: Path
    options: list[str]
    # Feeds, and TensorFlow's results for them.
    runs: list[tuple[Values, Values]]
    # The value of a variable before the first run, by its name.
    variable: Callable[[str], Any]
    # TensorFlow's tensors, by the keys of the feeds and the results.
    inputs: dict[str, str] = field(default_factory=dict)
    outputs: dict[str, str] = field(default_factory=dict)


def open_checked(model: bytes) -> Any:
    onnx.checker.check_model(model, full_check=True)
    options = onnxruntime.SessionOptions()
    options.log_severity_level, options.intra_op_num_threads = 4, 1
    return onnxruntime.InferenceSession(model, options)


def recoded(value: Any, change: Any) -> Any:
    value = np.asarray(value)
    if value.dtype.kind not in "OSU":
        return value
    return np.array([change(it) for it in value.ravel().tolist()], object).reshape(value.shape)


def results(session: Any, feeds: Values) -> Values:
    """ONNX Runtime takes and gives text where TensorFlow has bytes."""
    given = {it.name: recoded(feeds[it.name], bytes.decode) for it in session.get_inputs()}
    found = zip(session.get_outputs(), session.run(None, given), strict=True)
    return {output.name: recoded(value, str.encode) for output, value in found}
