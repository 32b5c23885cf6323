"""`tenfold show`: what a saved model or a checkpoint holds."""

from __future__ import annotations

import argparse
import math
import os
import re
import sys
from collections.abc import Iterator, Sequence

from tenfold._src.core import errors

SUMMARY = "list what a saved model or a checkpoint holds"


def main(arguments: Sequence[str]) -> int:
    """The status is 1 if the files cannot be read."""
    from tenfold._src.checkpoint import model_file
    from tenfold._src.export import listing, loading

    parser = argparse.ArgumentParser(
        prog="tenfold show",
        description="Lists a saved model's signatures, functions, variables and assets, or a checkpoint's tensors.",
    )
    parser.add_argument(
        "path",
        help="a saved model's folder; a checkpoint's prefix or one of its files; or a folder of checkpoints",
    )
    path = re.sub(r"\.(index|data-\d+-of-\d+)$", "", parser.parse_args(arguments).path)
    if os.path.basename(path) in (model_file.NAME, f"{model_file.NAME}txt", model_file.VERSION_1_NAME):
        path = os.path.dirname(path) or "."
    try:
        lines = list(listing.describe(path) if loading.contains_saved_model(path) else _tensors_in(path))
    except (errors.OpError, ValueError) as error:
        advice = "" if loading.contains_saved_model(path) else loading.advice_on(path)
        reason = f"{path} is neither a saved model nor a checkpoint. {advice}" if advice else error
        print(f"tenfold show: {reason}", file=sys.stderr)
        return 1
    for line in lines:
        # Names come from the file, and must not act on the terminal.
        print("".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in line))
    return 0


def _tensors_in(path: str) -> Iterator[str]:
    from tenfold._src.checkpoint.folder import load_checkpoint
    from tenfold._src.checkpoint.object_graph import GRAPH_KEY

    reader = load_checkpoint(path)
    shapes = reader.get_variable_to_shape_map()
    shapes.pop(GRAPH_KEY, None)
    values, size = sum(map(math.prod, shapes.values())), sum(map(reader.size_of, shapes))
    yield f"{reader.index_path.removesuffix('.index')}: {len(shapes):,} tensors, {values:,} values, {size:,} bytes"
    width = max((len(str(shape)) for shape in shapes.values()), default=0)
    for name, shape in shapes.items():
        yield f"  {reader.dtype_of(name).name:<10}  {shape!s:<{width}}  {name if name.isprintable() else repr(name)}"
