"""`Dataset.save` and `Dataset.load`.

The folder has one file of records: a header in JSON, and then a serialised tensor for each array of each element.
"""

from __future__ import annotations

import collections
import contextlib
import json
import os
import zlib
from collections.abc import Iterator, Mapping
from typing import Any

from tenfold.core import dtypes, errors, shapes
from tenfold.core.context import context, switched
from tenfold.core.specs import TensorSpec
from tenfold.core.tensor import EagerTensor
from tenfold.data._dataset import Dataset, made
from tenfold.data._ops import box
from tenfold.data._stage import Pass, Stage, count_from, parts
from tenfold.data._structure import Element, NoneTensorSpec, Structure
from tenfold.ops.io.paths import file_errors, local_path, replacing
from tenfold.ops.io.records import FRAME_BYTES, MAX_RECORD_BYTES, frame, read_records
from tenfold.ops.io.tensor_protos import parse_tensor, serialize_tensor
from tenfold.ops.ragged.spec import RaggedTensorSpec
from tenfold.ops.sparse.sparse_tensor import SparseTensorSpec
from tenfold.staging.failure import cannot_stage

FILE_NAME, FORMAT, VERSION = "dataset.tenfold", "tenfold dataset", 1
_COMPRESSES = {None: False, "": False, "NONE": False, "AUTO": False, "GZIP": True, "SNAPPY": True}
# These names are part of the format.
_SPECS: dict[str, Any] = {
    "tensor": TensorSpec,
    "ragged": RaggedTensorSpec,
    "sparse": SparseTensorSpec,
    "none": NoneTensorSpec,
}


def _encoded(spec: Any) -> Any:
    if isinstance(spec, Mapping) and all(type(key) in (str, int) for key in spec):
        kind = "ordered" if isinstance(spec, collections.OrderedDict) else "dict"
        return [kind, *([key, _encoded(item)] for key, item in spec.items())]
    if isinstance(spec, tuple):
        return ["tuple", list(getattr(spec, "_fields", ())), *map(_encoded, spec)]
    for name, kind in _SPECS.items():
        if type(spec) is kind and getattr(spec, "dtype", None) is not dtypes.variant:
            fields = spec._serialize()[:2] if kind is TensorSpec else spec._serialize()
            return [name, *(getattr(field, "_dims", getattr(field, "name", field)) for field in fields)]
    raise TypeError(
        f"A saved dataset holds dense, ragged and sparse tensors in tuples and dictionaries, but this has {spec}."
    )


def _decoded(data: Any) -> Any:
    kind, *rest = data
    if kind in ("dict", "ordered"):
        return (dict if kind == "dict" else collections.OrderedDict)((key, _decoded(item)) for key, item in rest)
    if kind == "tuple":
        items = tuple(map(_decoded, rest[1:]))
        return collections.namedtuple("Element", rest[0], rename=True)(*items) if rest[0] else items
    return _SPECS[kind](*rest)


def _header(spec: Any, is_compressed: bool, count: int) -> bytes:
    """Its length does not depend on `count`, which is filled in last."""
    data = {"format": FORMAT, "version": VERSION, "spec": _encoded(spec), "compressed": is_compressed}
    return frame(json.dumps(data | {"count": f"{count:020}"}).encode())


def _require_plain(compression: Any, **unsupported: Any) -> None:
    if context.graph is not None:
        cannot_stage("A dataset is saved and loaded eagerly. Move this call out of the staged function.")
    if compression not in _COMPRESSES:
        raise ValueError(f'`compression` must be "GZIP", "SNAPPY", "AUTO" or "NONE", but is {compression!r}.')
    for name, value in unsupported.items():
        if value:
            raise NotImplementedError(f"`{name}` is not supported: a saved dataset is one file, written in one pass.")


def save(
    dataset: Dataset, path: Any, compression: Any = None, shard_func: Any = None, checkpoint_args: Any = None
) -> None:
    """Write one pass over `dataset` into the folder `path`. What was saved there is replaced only at the end."""
    _require_plain(compression, shard_func=shard_func, checkpoint_args=checkpoint_args)
    folder, structure, compresses = local_path(path), dataset._structure, _COMPRESSES[compression]
    header, count = _header(structure.spec, compresses, 0), 0
    with file_errors():
        os.makedirs(folder, exist_ok=True)
    with file_errors(), replacing(os.path.join(folder, FILE_NAME)) as file, switched(None):
        file.write(header)
        for element in dataset:
            for tensor in structure.tensors(element):
                record = serialize_tensor(tensor).array.item()
                file.write(frame(zlib.compress(record) if compresses else record))
            count += 1
        file.seek(0)
        file.write(_header(structure.spec, compresses, count))


@contextlib.contextmanager
def _reading(path: str) -> Iterator[None]:
    try:
        with switched(None):
            yield
    except StopIteration:
        raise errors.DataLossError(None, None, f"{path} is truncated. Save the dataset again.") from None
    except (ValueError, TypeError, LookupError, RecursionError, zlib.error, errors.InvalidArgumentError) as error:
        raise errors.DataLossError(None, None, f"{path} is damaged ({error!s:.200}). Save the dataset again.") from None


class _Stored(Stage):
    def __init__(self, path: str, header: bytes, structure: Structure, is_compressed: bool, count: int) -> None:
        self._path, self._header, self._structure = path, header, structure
        self._is_compressed, self._count = is_compressed, count

    def cardinality(self) -> int:
        return self._count

    def open(self, saved: Any = None) -> Pass:
        given, offset = map(count_from, parts(saved, 2))
        if next(read_records(self._path), None) != self._header:
            raise errors.FailedPreconditionError(None, None, f"{self._path} has been replaced. Load it again.")
        offset = offset or len(self._header) + FRAME_BYTES

        def elements() -> Iterator[Element]:
            nonlocal given, offset
            records = read_records(self._path, None, offset)
            while given < self._count:
                with _reading(self._path):
                    found = [next(records) for _ in self._structure.parts]
                    element = tuple(map(self._array, found, self._structure.parts))
                given, offset = given + 1, offset + sum(len(record) + FRAME_BYTES for record in found)
                yield element

        return Pass(elements(), lambda: [given, offset])

    def _array(self, record: bytes, spec: TensorSpec) -> Any:
        record = zlib.decompressobj().decompress(record, MAX_RECORD_BYTES) if self._is_compressed else record
        array = parse_tensor(EagerTensor(box(record), dtypes.string), spec.dtype).array
        if not shapes.compatible(array.shape, spec.shape._dims):
            raise ValueError(f"a tensor of shape {array.shape} does not fit {spec}")
        return array


def load(
    path: Any, element_spec: Any = None, compression: Any = None, reader_func: Any = None, wait: bool = False
) -> Dataset:
    """The elements that `save` wrote into the folder `path`, in their order. They are read as they are needed."""
    _require_plain(compression, reader_func=reader_func, wait=wait)
    folder = local_path(path)
    file = os.path.abspath(os.path.join(folder, FILE_NAME))
    if not os.path.exists(file) and os.path.exists(os.path.join(folder, "snapshot.metadata")):
        message = f"TensorFlow saved the dataset in {folder}, in a format that tenfold cannot read. Save it again."
        raise errors.UnimplementedError(None, None, message)
    with _reading(file):
        header = next(read_records(file))
        data = json.loads(header)
        if data["format"] != FORMAT or int(data["count"]) < 0:
            raise ValueError("it does not start as a saved dataset does")
        if data["version"] > VERSION:
            raise errors.UnimplementedError(None, None, f"A newer release saved {file}. Upgrade tenfold to load it.")
        stored, details = Structure(_decoded(data["spec"])), (bool(data["compressed"]), int(data["count"]))
    structure = stored if element_spec is None else Structure(element_spec)
    if not structure.is_compatible_with(stored):
        raise ValueError(f"`element_spec` is {structure}, but the dataset in {folder} has {stored}. Leave it out.")
    return made(_Stored, structure, file, header, structure, *details)
