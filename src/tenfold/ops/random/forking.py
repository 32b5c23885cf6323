"""The cells through which a graph draws random numbers, for code that runs it apart from the global sequence.

A cell is known by its name, so that a stand-in can be replaced in turn.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from tenfold.core import dtypes
from tenfold.ops.random import streams
from tenfold.ops.variables import WRITE_LOCK, Cell

_COUNT, _TABLE, _SETTING = streams._draw_count.array, streams._table.array, streams._setting.array
_OP_STREAM = "random/seed_"


def is_count(value: Any) -> bool:
    """Whether `value` is the cell that counts the draws which have no op seed."""
    return isinstance(value, Cell) and value.name == _COUNT.name


def is_table(value: Any) -> bool:
    """Whether `value` is the cell that gives the draws which have no op seed their key."""
    return isinstance(value, Cell) and value.name == _TABLE.name


def is_op_stream(value: Any) -> bool:
    """Whether `value` is the cell of an op seed."""
    return isinstance(value, Cell) and value.name.startswith(_OP_STREAM)


def new_count(start: int) -> Cell:
    return Cell(dtypes.int64, (), np.array(start, np.int64), _COUNT.name)


def new_table(key: int) -> Cell:
    table = np.arange(_TABLE.shape[0], dtype=np.int64)
    table[0] = key
    return Cell(dtypes.int64, table.shape, table, _TABLE.name)


def position_of(op_stream: Cell) -> list[int]:
    """Where the next draw of an op seed begins."""
    seed = int(op_stream.name.removeprefix(_OP_STREAM))
    return streams.OpSeedStream.kernel(np, op_stream.read(), _SETTING.read(), seed=seed)[:3].tolist()


def move_to(op_stream: Cell, position: list[int]) -> None:
    low, high, key = position
    with WRITE_LOCK:
        op_stream.value = np.array([low, high, key, _SETTING.read()[1]], np.int64)
