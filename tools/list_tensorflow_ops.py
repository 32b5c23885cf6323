"""Print the signatures of the installed TensorFlow's ops as JSON, one op to a line.

Run it with an interpreter that has TensorFlow:

    python tools/list_tensorflow_ops.py > src/tenfold/_src/tf_ops/signatures.json
"""

import json

import tensorflow as tf
from tensorflow.python.framework import op_def_registry

# Ops that graphs hold, and `tf.raw_ops` does not list.
OTHERS = ["XlaCallModule", "XlaDynamicSlice", "XlaDynamicUpdateSlice", "XlaSharding", "_FusedConv2D", "_FusedMatMul"]
FIELDS = {"string": "s", "int": "i", "float": "f", "bool": "b"}


def argument(arg) -> str:
    kind = arg.type_attr or arg.type_list_attr or tf.as_dtype(arg.type).name
    return f"{'&' * arg.is_ref}{arg.number_attr}{'*' * bool(arg.number_attr)}{kind}"


def plain(kind: str, value):
    if kind == "type":
        return tf.as_dtype(value).name if value else None
    if kind == "shape":
        return None if value.unknown_rank else [None if each.size < 0 else each.size for each in value.dim]
    if kind == "float":
        return float(f"{value:.7g}")
    return value.decode() if kind == "string" else None if kind in ("func", "tensor") else value


def attribute(attr) -> list:
    if not attr.HasField("default_value"):
        return [attr.type]
    kind = attr.type.removeprefix("list(").removesuffix(")")
    if kind == attr.type:
        return [attr.type, plain(kind, getattr(attr.default_value, FIELDS.get(kind, kind)))]
    return [attr.type, [plain(kind, each) for each in getattr(attr.default_value.list, FIELDS.get(kind, kind))]]


def signature(name: str) -> list:
    op = op_def_registry.get(name)
    inputs, outputs = ({arg.name: argument(arg) for arg in args} for args in (op.input_arg, op.output_arg))
    return [inputs, outputs, {attr.name: attribute(attr) for attr in op.attr}, op.is_stateful]


if __name__ == "__main__":
    names = sorted({*OTHERS, *(name for name in dir(tf.raw_ops) if name[0].isupper())})
    lines = [f'"{name}": {json.dumps(signature(name))}' for name in names if op_def_registry.get(name)]
    print("{", ",\n".join(lines), "}", sep="\n")
