"""Writes proto/ from the names, numbers and types in TensorFlow's and ONNX's descriptors."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from google.protobuf.descriptor_pb2 import FieldDescriptorProto, FileDescriptorProto
from onnx import onnx_ml_pb2
from tensorflow.core.example import example_pb2
from tensorflow.core.protobuf import saved_model_pb2, tensor_bundle_pb2
from tensorflow.core.util import event_pb2, saved_tensor_slice_pb2

PURPOSES = {
    "attr_value": "The value of one attr of a node or function.",
    "event": "One record of a TensorBoard event file: only the fields that concern graphs.",
    "example": "The records that serving signatures parse.",
    "feature": "The named lists of values in an example.",
    "full_type": "Type annotations that some nodes carry beside their dtypes.",
    "function": "Functions, and the library that holds them.",
    "graph": "A GraphDef: nodes, their function library and versions.",
    "graph_debug_info": "Python stack traces of the code that built each node.",
    "meta_graph": "A graph with its signatures, collections and saver.",
    "node_def": "One node of a graph.",
    "onnx": "An ONNX model: only the fields that graph2onnx writes.",
    "op_def": "The signature of an op or function.",
    "resource_handle": "The value of a resource tensor.",
    "saved_model": "The content of saved_model.pb: one MetaGraphDef for each set of tags.",
    "saved_object_graph": "The Python objects of a TF2 SavedModel.",
    "saved_tensor_slice": "The entries of a checkpoint in the format of 2015.",
    "saver": "The nodes that save and restore a checkpoint.",
    "struct": "Nested Python arguments and results of saved functions.",
    "tensor": "A constant tensor.",
    "tensor_bundle": "The entries of a checkpoint's index.",
    "tensor_shape": "A shape, possibly unknown in part.",
    "tensor_slice": "The part of a tensor that one partition of a variable holds.",
    "trackable_object_graph": "How the objects of a checkpoint refer to each other.",
    "types": "Element types.",
    "variable": "Variables as collections describe them.",
    "versions": "Which releases wrote a graph and may read it.",
}
EVENT_FIELDS = {
    "wall_time",
    "step",
    "file_version",
    "graph_def",
    "meta_graph_def",
    "source_metadata",
}
ONNX_FIELDS = {
    "ModelProto": "ir_version opset_import producer_name producer_version graph",
    "OperatorSetIdProto": "domain version",
    "GraphProto": "node name initializer input output",
    "NodeProto": "input output name op_type domain attribute",
    "AttributeProto": "name type f i s g ints strings",
    "ValueInfoProto": "name type",
    "TypeProto": "tensor_type",
    "TensorShapeProto": "dim",
    "TensorProto": "dims data_type string_data name raw_data external_data data_location",
    "StringStringEntryProto": "key value",
}


def type_name(field: Any) -> str:
    if field.type_name:
        return str(field.type_name)
    return str(FieldDescriptorProto.Type.Name(field.type)).removeprefix("TYPE_").lower()


def field_line(field: Any, message: Any, proto2: bool) -> str:
    maps = {entry.name: entry for entry in message.nested_type if entry.options.map_entry}
    if entry := maps.get(field.type_name.rpartition(".")[2]):
        key, value = map(type_name, entry.field)
        declared = f"map<{key}, {value}>"
    elif field.label == FieldDescriptorProto.LABEL_REPEATED:
        declared = f"repeated {type_name(field)}"
    else:
        declared = ("optional " if proto2 else "") + type_name(field)
    packed = " [packed = true]" if proto2 and field.options.packed else ""
    return f"{declared} {field.name} = {field.number}{packed};"


def block(header: str, lines: list[str]) -> list[str]:
    return [header + " {", *("  " + line for line in lines), "}"]


def enum_lines(enum: Any) -> list[str]:
    return block(f"enum {enum.name}", [f"{value.name} = {value.number};" for value in enum.value])


def message_lines(message: Any, proto2: bool) -> list[str]:
    lines: list[str] = []
    for nested in message.nested_type:
        if not nested.options.map_entry:
            lines += message_lines(nested, proto2)
    for enum in message.enum_type:
        lines += enum_lines(enum)
    for field in message.field:
        if not field.HasField("oneof_index"):
            lines.append(field_line(field, message, proto2))
    for index, oneof in enumerate(message.oneof_decl):
        members = [f for f in message.field if f.HasField("oneof_index") and f.oneof_index == index]
        lines += block(f"oneof {oneof.name}", [field_line(f, message, False) for f in members])
    return block(f"message {message.name}", lines)


def file_text(file: Any) -> str:
    proto2 = file.syntax != "proto3"
    parts = [
        f"// {PURPOSES[Path(file.name).stem]}\n// Written by scripts/write_schemas.py.",
        f'syntax = "{"proto2" if proto2 else "proto3"}";',
        f"package {file.package};",
        "\n".join(f'import "{name}";' for name in file.dependency),
        *("\n".join(enum_lines(enum)) for enum in file.enum_type),
        *("\n".join(message_lines(message, proto2)) for message in file.message_type),
    ]
    return "\n\n".join(filter(None, parts)) + "\n"


def as_proto(descriptor: Any) -> Any:
    file = FileDescriptorProto()
    descriptor.CopyToProto(file)
    return file


def with_dependencies(descriptor: Any) -> Iterator[Any]:
    if descriptor.package != "google.protobuf":
        yield as_proto(descriptor)
        for dependency in descriptor.dependencies:
            yield from with_dependencies(dependency)


def graph_events() -> Any:
    """event.proto without summaries and logs, which no tool reads."""
    whole = as_proto(event_pb2.DESCRIPTOR)
    messages = {message.name: message for message in whole.message_type}
    event = messages["Event"]
    kept = [field for field in event.field if field.name in EVENT_FIELDS]
    del event.field[:]
    event.field.extend(kept)
    return FileDescriptorProto(
        name=whole.name,
        package=whole.package,
        syntax=whole.syntax,
        message_type=[event, messages["SourceMetadata"]],
    )


def onnx_models() -> Any:
    whole = as_proto(onnx_ml_pb2.DESCRIPTOR)
    messages = [message for message in whole.message_type if message.name in ONNX_FIELDS]
    for message in messages:
        kept = [it for it in message.field if it.name in ONNX_FIELDS[message.name].split()]
        types = {field.type_name.rpartition(".")[2] for field in kept}
        nested = [inner for inner in message.nested_type if inner.name in types]
        del message.field[:], message.nested_type[:]
        message.field.extend(kept)
        message.nested_type.extend(nested)
    return FileDescriptorProto(name="onnx/onnx.proto", package=whole.package, message_type=messages)


def schemas() -> dict[str, str]:
    """The text of each schema, by its path under proto/."""
    roots = (saved_model_pb2, example_pb2, tensor_bundle_pb2, saved_tensor_slice_pb2)
    files = [file for root in roots for file in with_dependencies(root.DESCRIPTOR)]
    return {file.name: file_text(file) for file in [*files, graph_events(), onnx_models()]}


if __name__ == "__main__":
    for name, text in schemas().items():
        path = Path(sys.argv[1]) / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
