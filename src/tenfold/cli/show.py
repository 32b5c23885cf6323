"""`tenfold show`: what a checkpoint holds."""

from __future__ import annotations

import argparse
import math
import re
import sys
from collections.abc import Sequence

from tenfold.core import errors

SUMMARY = "list the tensors in a checkpoint"


def main(arguments: Sequence[str]) -> int:
    """Prints a line for each tensor. The status is 1 if the checkpoint cannot be read."""
    from tenfold.saving.folder import load_checkpoint
    from tenfold.saving.object_graph import GRAPH_KEY

    parser = argparse.ArgumentParser(prog="tenfold show", description="Lists the tensors in a checkpoint.")
    parser.add_argument("path", help="a checkpoint's prefix, one of its files, or a folder for its latest checkpoint")
    path = re.sub(r"\.(index|data-\d+-of-\d+)$", "", parser.parse_args(arguments).path)
    try:
        reader = load_checkpoint(path)
        shapes = reader.get_variable_to_shape_map()
        shapes.pop(GRAPH_KEY, None)
        rows = [(reader.dtype_of(name).name, str(shape), name) for name, shape in shapes.items()]
    except (errors.OpError, ValueError) as error:
        print(f"tenfold show: {error}", file=sys.stderr)
        return 1
    values, size = sum(map(math.prod, shapes.values())), sum(map(reader.size_of, shapes))
    print(f"{reader.index_path.removesuffix('.index')}: {len(rows):,} tensors, {values:,} values, {size:,} bytes")
    width = max((len(shape) for _, shape, _ in rows), default=0)
    for dtype, shape, name in rows:
        print(f"  {dtype:<10}  {shape:<{width}}  {name if name.isprintable() else repr(name)}")
    return 0
