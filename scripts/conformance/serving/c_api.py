"""TensorFlow Serving's loader, through the C API of the library in the Python package."""

import ctypes
from ctypes import c_char_p, c_int, c_int64, c_size_t, c_void_p
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

LIBRARY = ctypes.CDLL(str(Path(tf.__file__).parent / "libtensorflow_cc.so.2"))
STRING_SIZE = 24


class Output(ctypes.Structure):
    _fields_ = (("operation", c_void_p), ("index", c_int))


def call(name: str, result: Any, *args: Any) -> Any:
    function = getattr(LIBRARY, name)
    function.restype = result
    value = function(*args)
    return c_void_p(value) if result is c_void_p else value


def checked(name: str, result: Any, *args: Any) -> Any:
    status = call("TF_NewStatus", c_void_p)
    value = call(name, result, *args, status)
    if call("TF_GetCode", c_int, status):
        raise RuntimeError(call("TF_Message", c_char_p, status).decode(errors="replace"))
    return value


def to_tensor(array: Any) -> c_void_p:
    is_text = array.dtype == object
    size = array.size * STRING_SIZE if is_text else array.nbytes
    dims = (c_int64 * array.ndim)(*array.shape)
    dtype = tf.as_dtype(array.dtype).as_datatype_enum
    tensor: c_void_p = call("TF_AllocateTensor", c_void_p, dtype, dims, array.ndim, c_size_t(size))
    data = call("TF_TensorData", c_void_p, tensor)
    if not is_text:
        ctypes.memmove(data, array.tobytes(), size)
    for position, text in enumerate(array.flat if is_text else []):
        slot = c_void_p(data.value + position * STRING_SIZE)
        call("TF_StringInit", None, slot)
        call("TF_StringCopy", None, slot, text, c_size_t(len(text)))
    return tensor


def to_array(tensor: c_void_p) -> Any:
    rank = call("TF_NumDims", c_int, tensor)
    shape = [call("TF_Dim", c_int64, tensor, axis) for axis in range(rank)]
    dtype = tf.as_dtype(call("TF_TensorType", c_int, tensor))
    data, size = (
        call("TF_TensorData", c_void_p, tensor),
        call("TF_TensorByteSize", c_size_t, tensor),
    )
    if dtype != tf.string:
        return np.frombuffer(ctypes.string_at(data, size), dtype.as_numpy_dtype).reshape(shape)
    slots = [c_void_p(data.value + offset) for offset in range(0, size, STRING_SIZE)]
    texts = [
        ctypes.string_at(
            call("TF_StringGetDataPointer", c_void_p, slot),
            call("TF_StringGetSize", c_size_t, slot),
        )
        for slot in slots
    ]
    return np.array(texts, object).reshape(shape)


def run(folder: Path, tags: list[str], feeds: dict[str, Any], fetches: list[str]) -> list[Any]:
    """Loads a SavedModel with TF_LoadSessionFromSavedModel, and runs it once."""
    graph, options = call("TF_NewGraph", c_void_p), call("TF_NewSessionOptions", c_void_p)
    names = (c_char_p * len(tags))(*(tag.encode() for tag in tags))
    where = (options, None, bytes(folder), names, len(tags), graph, None)
    session = checked("TF_LoadSessionFromSavedModel", c_void_p, *where)

    def outputs(tensors: list[str]) -> Any:
        found = (Output * len(tensors))()
        for output, tensor in zip(found, tensors, strict=True):
            node, _, port = tensor.partition(":")
            output.operation = call("TF_GraphOperationByName", c_void_p, graph, node.encode())
            output.index = int(port or 0)
            if not output.operation:
                raise RuntimeError(f"the loaded graph has no node '{node}'")
        return found

    values = (c_void_p * len(feeds))(*(to_tensor(np.asarray(it)) for it in feeds.values()))
    results = (c_void_p * len(fetches))()
    fed = (outputs(list(feeds)), values, len(feeds))
    checked(
        "TF_SessionRun",
        None,
        session,
        None,
        *fed,
        outputs(fetches),
        results,
        len(fetches),
        None,
        0,
        None,
    )
    arrays = [to_array(c_void_p(result)) for result in results]
    checked("TF_DeleteSession", None, session)
    return arrays
