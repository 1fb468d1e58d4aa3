"""Writes graph/ops/signatures.txt from the op registry of the installed TensorFlow.

    ./dev python tools/op_table/write_op_table.py graph/ops/signatures.txt

The table holds facts only. One op a line, sorted, in five fields that tabs separate:

    name  flags  inputs  outputs  attrs

Flags are `s` (stateful) and `c` (commutative). The other fields are lists that spaces separate.
An argument is `name:TYPE`, where TYPE is a DataType number, a type attr, `N*TYPE` for a counted
list or `*attr` for a list of types; `&` before it marks a reference. An attr is `name:kind`, with
`=value` if it has a default. List items are joined by commas, shapes by `x`, and strings have
octal escapes. A tensor is `dtype/shape/item+item`.
"""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Any

from tensorflow.core.framework import op_def_pb2
from tensorflow.python.client import pywrap_tf_session

FIELD_OF_KIND = {
    "string": "s",
    "int": "i",
    "float": "f",
    "bool": "b",
    "type": "type",
    "shape": "shape",
    "tensor": "tensor",
    "func": "func",
}


def argument_text(arg: Any) -> str:
    element = arg.type_attr or str(arg.type)
    if arg.type_list_attr:
        element = "*" + arg.type_list_attr
    elif arg.number_attr:
        element = f"{arg.number_attr}*{element}"
    return f"{arg.name}:{'&' if arg.is_ref else ''}{element}"


def item_text(kind: str, value: Any) -> str:
    if kind == "string":
        return "".join(chr(byte) if bytes([byte]).isalnum() else f"\\{byte:03o}" for byte in value)
    if kind == "shape":
        return "?" if value.unknown_rank else "x".join(str(dim.size) for dim in value.dim)
    if kind == "func":
        return str(value.name)
    if kind == "tensor":  # The registry's only tensor defaults are small and hold integers.
        shape = item_text("shape", value.tensor_shape)
        return f"{value.dtype}/{shape}/{'+'.join(map(str, value.int_val))}"
    return f"{value:.9g}" if kind == "float" else str(int(value))


def attr_text(attr: Any) -> str:
    text = f"{attr.name}:{attr.type}"
    if not attr.HasField("default_value"):
        return text
    kind = attr.type.removeprefix("list(").removesuffix(")")
    field = FIELD_OF_KIND[kind]
    if kind == attr.type:
        return f"{text}={item_text(kind, getattr(attr.default_value, field))}"
    items = getattr(attr.default_value.list, field)
    return f"{text}={','.join(item_text(kind, item) for item in items)}"


def op_line(op: Any) -> str:
    fields = [
        op.name,
        "s" * op.is_stateful + "c" * op.is_commutative,
        " ".join(map(argument_text, op.input_arg)),
        " ".join(map(argument_text, op.output_arg)),
        " ".join(map(attr_text, op.attr)),
    ]
    return "\t".join(fields) + "\n"


def main() -> None:
    serialized = pywrap_tf_session.TF_GetBuffer(pywrap_tf_session.TF_GetAllOpList())
    ops = sorted(op_def_pb2.OpList.FromString(serialized).op, key=lambda op: op.name)
    Path(sys.argv[1]).write_text("".join(map(op_line, ops)))


if __name__ == "__main__":
    main()
