"""The forms of string kernels that work on all of a `Packed` at once. `packed.in_bulk` says how they are called."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from tenfold._src.core.dtypes import DType
from tenfold._src.ops.rules import Array
from tenfold._src.ops.strings import loops
from tenfold._src.ops.strings.packed import Packed, arrow

_DECIMAL_BYTES = b"0123456789+-.eE"
# A float32 times a power of ten up to this is exact in float64.
_MOST_EXACT_DECIMALS = 12


def _scalar(text: bytes) -> Any:
    return arrow().scalar(text, arrow().large_binary())


def _splits_of(lengths: Array) -> Array:
    return np.concatenate([[0], np.cumsum(lengths)])


def is_ascii(x: Packed) -> bool:
    return bool(x.layout()[0].max(initial=0) < 0x80)


def _character_starts(data: Array, offsets: Array) -> Array:
    """Where each UTF-8 character starts, followed by the end. A string's first byte starts one, whatever it is."""
    is_start = np.empty(len(data) + 1, bool)
    np.greater_equal(data.view(np.int8), -0x40, out=is_start[:-1])
    is_start[offsets] = True
    return np.flatnonzero(is_start)


def length(x: Packed, *, unit: str) -> Array:
    lengths = np.diff(x.layout()[1]) if unit == "BYTE" else arrow().compute.utf8_length(x.text).to_numpy()
    return lengths.reshape(x.shape)


def change_case(x: Packed, *, upper: bool, encoding: str) -> Packed | None:
    if encoding and not is_ascii(x):
        return None
    return Packed((arrow().compute.ascii_upper if upper else arrow().compute.ascii_lower)(x.text), x.shape)


def strip(x: Packed) -> Packed:
    return Packed(arrow().compute.ascii_trim_whitespace(x.text), x.shape)


def substr(x: Packed, positions: Array, counts: Array, *, unit: str) -> Packed | None:
    if positions.shape not in ((), x.shape):
        return None
    data, offsets = x.layout()
    characters = None if unit == "BYTE" or is_ascii(x) else _character_starts(data, offsets)
    bounds: Array = offsets if characters is None else np.searchsorted(characters, offsets)
    positions, counts = positions.ravel().astype(np.int64), counts.ravel().astype(np.int64)
    if (np.abs(positions).view(np.uint64) > np.diff(bounds).view(np.uint64)).any():
        return None
    # Every other string between these offsets is a result.
    cuts = np.empty(2 * x.size, np.int64)
    cuts[::2] = starts = np.where(positions < 0, bounds[1:], bounds[:-1]) + positions
    cuts[1::2] = np.minimum(starts + np.where((counts < 0) | (counts > len(data)), len(data), counts), bounds[1:])
    pieces = Packed.from_offsets(data, np.append(cuts if characters is None else characters[cuts], len(data)))
    return pieces.take(np.arange(0, len(cuts), 2).reshape(x.shape))


def split(x: Packed, sep: Array, *, maxsplit: int) -> Sequence[Array] | None:
    if sep.ndim or maxsplit == 0 or (maxsplit > 0 and not sep.item()):
        return None
    if sep.item():
        rows = arrow().compute.split_pattern(x.column, sep.item(), max_splits=max(maxsplit, -1))
        return Packed(rows.values), rows.offsets.to_numpy().astype(np.int64)
    data, offsets = x.layout()
    if not loops.are_repaid(len(data) // 8, 40):
        return None
    # A word of one byte needs one more after it, unless it ends its string.
    letters, ends = np.empty(len(data), np.uint8), np.empty((len(data) + x.size) // 2 + 1, np.int64)
    ends[0], splits = 0, np.zeros(x.size + 1, np.int64)
    loops.split_at_whitespace(data, offsets, letters, ends, splits)
    return Packed.from_offsets(letters, ends[: splits[-1] + 1].copy()), splits


def split_bytes(x: Packed) -> Sequence[Array]:
    data, offsets = x.layout()
    return Packed.from_offsets(data, np.arange(len(data) + 1)), offsets


def replace_bytes(x: Packed, members: bytes, rewrite: bytes) -> Packed | None:
    """`x` with each byte among `members` replaced by `rewrite`, which is one byte or none."""
    data, offsets = x.layout()
    if rewrite:
        table = bytes.maketrans(members, rewrite * len(members))
        return Packed.from_offsets(data.tobytes().translate(table), offsets, x.shape)
    if not loops.are_repaid(len(data) // 8, 10):
        return None
    is_kept, kept, ends = np.ones(256, bool), np.empty(len(data), np.uint8), np.zeros(len(offsets), np.int64)
    is_kept[np.frombuffer(members, np.uint8)] = False
    loops.drop_bytes(data, offsets, is_kept, kept, ends)
    return Packed.from_offsets(kept, ends, x.shape)


def join(parts: Sequence[Array], separator: bytes) -> Packed:
    """`parts` are packed strings of one shape, or scalars."""
    columns = [part.column if type(part) is Packed else _scalar(part.item()) for part in parts]
    shape = next(part.shape for part in parts if type(part) is Packed)
    return Packed(arrow().compute.binary_join_element_wise(*columns, _scalar(separator)), shape)


def _join_rows(x: Packed, splits: Array, separator: bytes) -> Packed:
    rows = arrow().LargeListArray.from_arrays(splits, x.column)
    return Packed(arrow().compute.binary_join(rows, _scalar(separator)))


def join_segments(x: Packed, ids: Array, count: Array, *, separator: bytes) -> Packed | None:
    if ids.shape != x.shape or count.ndim or not ids.size or not 0 <= ids.min() <= ids.max() < count:
        return None
    ids = ids.ravel()
    if (ids[1:] < ids[:-1]).any():
        order = np.argsort(ids, kind="stable")
        x, ids = x.take(order), ids[order]
    splits, (data, offsets) = _splits_of(np.bincount(ids, minlength=int(count))), x.layout()
    # The empty strings at the start of a segment are left out.
    if len(dropped := np.flatnonzero(offsets[1:] == offsets[splits][ids])):
        x, splits = Packed.from_offsets(data, np.delete(offsets, dropped)), splits - np.searchsorted(dropped, splits)
    return _join_rows(x, splits, separator)


def ngrams(
    x: Packed,
    splits: Array,
    *,
    widths: Sequence[int],
    separator: bytes,
    pads: Sequence[bytes],
    padding: int,
    keep_short: bool,
) -> Sequence[Array] | None:
    splits = splits.astype(np.int64)
    lengths = np.diff(splits)
    if not widths or not lengths.any() or splits[0] < 0 or splits[-1] > x.size or (lengths < 0).any():
        return None
    extras = [width - 1 if padding < 0 else min(padding, width - 1) for width in widths]
    counts = np.maximum(lengths[:, None] + (2 * np.array(extras) - np.array(widths) + 1), 0)
    totals = counts.sum(1)
    if keep_short and lengths[totals == 0].any():
        return None
    if not loops.are_repaid(int(totals.sum()), 200):
        return None
    (data, offsets), others = x.layout(), (*pads, separator)
    # A token is in at most `width` n-grams of each width, and in no more than its row has.
    room = int(np.minimum(widths, counts.max(0, initial=0)).sum()) * len(data)
    room += int(counts.sum(0) @ widths) * (max(map(len, pads)) + len(separator))
    joined, ends = np.empty(room, np.uint8), np.zeros(totals.sum() + 1, np.int64)
    offsets = np.concatenate([offsets, len(data) + np.cumsum(list(map(len, others)))])
    data = np.concatenate([data, np.frombuffer(b"".join(others), np.uint8)])
    loops.join_ngrams(data, offsets, splits, np.array(widths), np.array(extras), joined, ends)
    return Packed.from_offsets(joined, ends), _splits_of(totals)


def dense_ngrams(x: Packed, **attrs: Any) -> Packed | None:
    found = ngrams(x, np.arange(0, x.size + 1, x.shape[-1]), **attrs) if x.size else None
    return None if found is None else Packed(found[0].column, (*x.shape[:-1], int(found[1][1])))


def to_number(x: Packed, *, dtype: DType) -> Array | None:
    # Arrow and TensorFlow differ on spaces, hexadecimal digits and the spellings of NaN.
    if x.layout()[0].tobytes().translate(None, _DECIMAL_BYTES):
        return None
    try:
        numbers = x.text.cast(arrow().float64() if dtype.is_floating else arrow().from_numpy_dtype(dtype.numpy))
    except arrow().ArrowInvalid:
        return None
    return numbers.to_numpy().reshape(x.shape)


def format_integers(numbers: Array) -> Packed:
    return Packed(arrow().array(numbers.ravel()).cast(arrow().large_string()), numbers.shape)


def format_fixed(numbers: Array, decimals: int) -> Packed | None:
    """What `%.{decimals}f` makes of float32 values."""
    if not 0 < decimals <= _MOST_EXACT_DECIMALS:
        return None
    scaled = np.rint(np.abs(numbers).astype(np.float64) * 10**decimals)
    if not (scaled < 2.0**63).all():
        return None
    compute = arrow().compute
    digits = compute.ascii_lpad(format_integers(scaled.astype(np.int64)).text, decimals + 1, "0")
    data, offsets = Packed(compute.binary_replace_slice(digits, -decimals, -decimals, ".")).layout()
    is_negative = np.signbit(numbers).ravel()
    signed = np.insert(data, offsets[:-1][is_negative], ord("-"))
    return Packed.from_offsets(signed, offsets + _splits_of(is_negative), numbers.shape)


def _valid_utf8(x: Packed, *, encoding: str, replace_controls: bool, **attrs: Any) -> tuple[Array, Array, Array] | None:
    """The bytes, where each character starts, and the row splits of characters, if nothing is to be replaced."""
    if encoding != "utf-8" or replace_controls:
        return None
    try:
        x.text.validate(full=True)
    except arrow().ArrowInvalid:
        return None
    data, offsets = x.layout()
    starts = _character_starts(data, offsets)
    return data, starts, np.searchsorted(starts, offsets)


def decode(x: Packed, *, output: str | None, **attrs: Any) -> Sequence[Array] | None:
    if output not in (None, "UTF-8") or (found := _valid_utf8(x, **attrs)) is None:
        return None
    data, starts, splits = found
    if output:
        return Packed.from_offsets(data, starts), splits
    return np.frombuffer(str(data, "utf-8").encode("utf-32-le"), "<i4"), splits


def character_offsets(x: Packed, **attrs: Any) -> Sequence[Array] | None:
    if (found := _valid_utf8(x, **attrs)) is None:
        return None
    _, starts, splits = found
    return starts[:-1] - np.repeat(starts[splits[:-1]], np.diff(splits)), splits


def numbered(x: Packed) -> Array:
    """Integers that are equal where the strings are."""
    return x.column.dictionary_encode().indices.to_numpy().reshape(x.shape)


def equal(x: Array, y: Array) -> Array:
    """One of the two is packed."""
    if type(x) is not Packed:
        x, y = y, x
    if y.shape not in ((), x.shape):
        return np.equal(x, y)
    if not y.shape and not np.asarray(y).item():
        offsets = x.layout()[1]
        return (offsets[1:] == offsets[:-1]).reshape(x.shape)
    other = Packed.of(y).column if y.shape else _scalar(np.asarray(y).item())
    return arrow().compute.equal(x.column, other).to_numpy(zero_copy_only=False).reshape(x.shape)
