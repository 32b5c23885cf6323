"""`tenfold export`: one signature of a model, with its weights, as an ONNX or a StableHLO file."""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Mapping, Sequence
from pathlib import PurePath
from typing import Any

import tenfold as tf
from tenfold._src.core.source import user_line

SUMMARY = "convert a model to ONNX or StableHLO"
_SUFFIXES = {"onnx": ".onnx", "stablehlo": ".mlirbc"}


def main(arguments: Sequence[str]) -> int:
    """The status is 1 if the model cannot be read or converted."""
    parser = argparse.ArgumentParser(
        prog="tenfold export",
        description="Writes one signature of a model, with its weights inside. In ONNX, open sizes stay open. "
        "StableHLO needs every size.",
    )
    parser.add_argument("model", help="a saved model's folder, or a .keras file")
    parser.add_argument("--to", required=True, choices=_SUFFIXES)
    parser.add_argument(
        "-o",
        "--output",
        metavar="FILE",
        help="by default the model's name, with .onnx or .mlirbc. StableHLO is written as text if this ends in .mlir",
    )
    parser.add_argument("--signature", metavar="KEY", help="by default serving_default, or the only one")
    parser.add_argument("--tags", type=lambda text: text.split(","), help="which graph of a TensorFlow 1 model: a,b")
    parser.add_argument(
        "--batch-size", type=_size, metavar="N", help="the first size of each input that leaves it open"
    )
    parser.add_argument(
        "--shape",
        action="append",
        default=[],
        type=_named_shape,
        metavar="INPUT=SIZES",
        help="the shape of one input, as in images=?,224,224,3. It may be repeated",
    )
    options = parser.parse_args(arguments)
    output = (
        options.output or PurePath(os.path.abspath(options.model)).name.removesuffix(".keras") + _SUFFIXES[options.to]
    )
    try:
        lines = _export(options, output)
    except (tf.errors.OpError, ValueError, OSError, ImportError) as error:
        print(_printable(f"tenfold export: {_without_launcher(str(error))}"), file=sys.stderr)
        return 1
    print(_printable("\n".join(lines)))
    return 0


def _without_launcher(message: str) -> str:
    """An imported node is blamed on the line that called its function, which here only starts this command."""
    place, _, text = str(user_line()).partition("\n")
    return message.replace(f"{place}, at", "  At").replace(text and f"\n{text}", "")


def _printable(text: str) -> str:
    """Names come from the file, and must not act on the terminal."""
    return "".join(letter if letter.isprintable() or letter == "\n" else repr(letter)[1:-1] for letter in text)


def _size(text: str) -> int:
    if not text.isdecimal() or not 0 < int(text) < 2**31:
        raise argparse.ArgumentTypeError(f"{text!r} is not a size")
    return int(text)


def _named_shape(text: str) -> tuple[str, list[int | None]]:
    name, _, sizes = text.rpartition("=")
    if not name:
        raise argparse.ArgumentTypeError("write the input's name and its sizes, as in images=?,224,224,3")
    return name, [None if each == "?" else _size(each) for each in sizes.split(",") if sizes]


def _export(options: argparse.Namespace, output: str) -> list[str]:
    """Gives the lines that say what was written."""
    from tenfold._src.export import frozen

    signature = _chosen(_signatures(options.model, options.tags), options.signature)
    specs = _specs(signature.structured_input_signature[1], dict(options.shape), options.batch_size)
    if options.to == "stablehlo" and (unsized := [x for x in specs if not x.shape.is_fully_defined()]):
        listed = ", ".join(f"{each.name!r} has the shape {each.shape}" for each in unsized)
        raise ValueError(
            f"StableHLO needs every size, but {listed}.\n\nGive `--batch-size N` or `--shape INPUT=SIZES`."
        )

    def model(*tensors: Any) -> Any:
        return signature(**{spec.name: tensor for spec, tensor in zip(specs, tensors, strict=True)})

    function = frozen.Frozen(tf.function(model).get_concrete_function(*specs))
    if options.to == "onnx":
        frozen.write(output, frozen.onnx_of(function).SerializeToString())
    else:
        frozen.write(output, frozen.stablehlo_of(function, as_text=output.endswith(".mlir")))
    parts = [
        ("input", function.input_names, function.inputs),
        ("output", function.output_names, function.graph.outputs),
    ]
    return [f"Wrote {output}"] + [
        f"  {kind} {name}: {tensor.dtype.name} {tensor.shape}"
        for kind, names, tensors in parts
        for name, tensor in zip(names, tensors, strict=True)
    ]


def _signatures(path: str, tags: Sequence[str] | None) -> Mapping[str, Any]:
    if not path.endswith(".keras") or os.path.isdir(path):
        from tenfold.saved_model import load

        return load(path, tags).signatures
    os.environ["KERAS_BACKEND"] = "tensorflow"
    tf.install()
    import keras

    try:
        model = keras.saving.load_model(path, compile=False)
        inputs = model.inputs[0] if isinstance(model, keras.Sequential) and len(model.inputs) == 1 else model.input
    except Exception as error:
        raise ValueError(f"Keras cannot load {path} with its inputs: {error}") from None

    def predict(**tensors: Any) -> Any:
        return model(keras.tree.map_structure(lambda each: tensors[each.name], inputs), training=False)

    specs = {each.name: tf.TensorSpec(each.shape, each.dtype) for each in keras.tree.flatten(inputs)}
    return {"serving_default": tf.function(predict).get_concrete_function(**specs)}


def _chosen(signatures: Mapping[str, Any], key: str | None) -> Any:
    if not signatures:
        raise ValueError("The model has no signature.\n\nSave it with `tf.saved_model.save(..., signatures=...)`.")
    key = key or (next(iter(signatures)) if len(signatures) == 1 else "serving_default")
    if key not in signatures:
        raise ValueError(f"The model has no signature {key!r}.\n\nGive `--signature` one of {sorted(signatures)}.")
    return signatures[key]


def _specs(own: Mapping[str, Any], shapes: Mapping[str, Any], batch_size: int | None) -> list[Any]:
    if unknown := shapes.keys() - own.keys():
        raise ValueError(f"The signature has no input {min(unknown)!r}. It has {sorted(own)}.")
    specs = []
    for name, spec in sorted(own.items()):
        if not isinstance(spec, tf.TensorSpec):
            raise ValueError(f"The input {name!r} is not a dense tensor.")
        if not spec.shape.is_compatible_with(shapes.get(name)):
            raise ValueError(f"The input {name!r} has the shape {spec.shape}, which {shapes[name]} does not fit.")
        shape = spec.shape.merge_with(shapes.get(name))
        if shape.rank is None:
            raise ValueError(f"The input {name!r} has no known rank.\n\nGive `--shape INPUT=SIZES`.")
        sizes = [batch_size if axis == 0 and size is None else size for axis, size in enumerate(shape)]
        specs.append(tf.TensorSpec(sizes, spec.dtype, name))
    return specs
