"""The methods of `Dataset` that take more than a few lines to put together."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from tenfold._src.core import dtypes, nest
from tenfold._src.core.conversion import convert_to_tensor
from tenfold._src.core.shapes import TensorShape
from tenfold._src.core.specs import TensorSpec
from tenfold._src.core.tensor import Tensor
from tenfold._src.data import combining, dataset as _dataset, mapping
from tenfold._src.data.functions import ElementFunction
from tenfold._src.data.seeds import stream_for
from tenfold._src.data.structure import Element, Structure, leaves_up_to, normalise
from tenfold._src.ops.debug import debugging
from tenfold._src.ops.math import casting, reduction
from tenfold._src.staging.hooks import calls

if TYPE_CHECKING:
    from tenfold._src.data.dataset import Dataset

Function = Callable[..., Any]
_KEY = Structure(TensorSpec((), dtypes.int64))


def as_paths(paths: Any) -> Tensor:
    """A string tensor for paths, which may be `pathlib` objects."""
    named = nest.map_structure(lambda path: os.fspath(path) if isinstance(path, os.PathLike) else path, paths)
    tensor = convert_to_tensor(named, dtype_hint=dtypes.string)
    if tensor.dtype is not dtypes.string:
        raise TypeError(f"File names must be strings, but got {tensor.dtype.name}.")
    return tensor


def common_structure(datasets: Sequence[Dataset]) -> Structure:
    if not datasets:
        raise ValueError("At least one dataset is needed.")
    _dataset.require_datasets(datasets, "Each input")
    first, *others = [dataset._structure for dataset in datasets]
    common = first.most_specific_common_supertype(others)
    if common is None:
        raise TypeError(f"These datasets must have elements of one type, but have {[first, *others]}.")
    return common


def stateful_function(
    dataset: Dataset, initial_state: Any, function: Function, has_output: bool
) -> tuple[ElementFunction, list[Tensor], Structure]:
    """`function(state, element)`, staged for shapes that cover every state; the first state; and its structure."""
    initial = normalise(initial_state)
    state = Structure.of(initial)
    tensors = state.tensors(initial)

    def sample() -> Element | None:
        element = dataset._first()
        return None if element is None else (*(tensor.array for tensor in tensors), *element)

    while True:
        staged = ElementFunction(function, Structure((state.spec, dataset.element_spec)), sample)
        result = staged.gives.spec
        if has_output and not (isinstance(result, tuple) and len(result) == 2):
            raise TypeError(f"`scan_func` must return the new state and an output, but returns {result}.")
        new = Structure(result[0] if has_output else result)
        wider = state.most_specific_common_supertype([new])
        if wider is None:
            raise TypeError(f"The state starts as {state}, but the function makes it {new}.")
        if wider == state:
            return staged, tensors, state
        state = wider


def sample_from_datasets(
    datasets: Sequence[Dataset],
    weights: Any = None,
    seed: Any = None,
    stop_on_empty_dataset: bool = False,
    rerandomize_each_iteration: bool | None = None,
) -> Dataset:
    """Elements from datasets that are drawn at random. `weights` is a list, or a dataset of one for each draw."""
    datasets = list(datasets)
    structure = common_structure(datasets)
    if not isinstance(weights, _dataset.Dataset):
        weights = convert_to_tensor([1.0] * len(datasets) if weights is None else weights, dtype_hint=dtypes.float32)
        if not weights.shape.is_compatible_with([len(datasets)]):
            raise ValueError(
                f"`weights` must have one entry for each of {len(datasets)} datasets, not {weights.shape}."
            )
        weights = _dataset.Dataset.from_tensors(weights).repeat()
    renewed = seed is None or bool(rerandomize_each_iteration)
    arguments = datasets, weights, stream_for(seed), renewed, stop_on_empty_dataset
    return _dataset.made(combining.Sample, structure, *arguments)


def choose_from_datasets(
    datasets: Sequence[Dataset], choice_dataset: Dataset, stop_on_empty_dataset: bool = True
) -> Dataset:
    """Elements from the datasets whose numbers `choice_dataset` gives."""
    datasets = list(datasets)
    structure = common_structure(datasets)
    if not isinstance(choice_dataset, _dataset.Dataset) or not choice_dataset._structure.is_compatible_with(_KEY):
        raise TypeError(f"`choice_dataset` must be a dataset of int64 scalars, but got {choice_dataset!r}.")
    return _dataset.made(combining.Choose, structure, datasets, choice_dataset, stop_on_empty_dataset)


def _as_key(function: ElementFunction, name: str) -> ElementFunction:
    if not function.gives.is_compatible_with(_KEY):
        raise ValueError(f"`{name}` must return an int64 scalar, but returns {function.gives}.")
    return function


def group_by_window(
    self: Dataset,
    key_func: Function,
    reduce_func: Function,
    window_size: Any = None,
    window_size_func: Function | None = None,
    name: str | None = None,
) -> Dataset:
    """The elements of `reduce_func(key, window)`, for windows of elements to which `key_func` gives one key."""
    if (window_size is None) == (window_size_func is None):
        raise ValueError("Give either `window_size` or `window_size_func`.")
    key = _as_key(self._function(key_func, adapt=_dataset.as_count), "key_func")
    size_of = window_size_func or (lambda key: window_size)
    size = ElementFunction(size_of, _KEY, lambda: (np.zeros((), np.int64),), _dataset.as_count)
    windows = Structure((_KEY.spec, self._type_spec))
    return _dataset.made(mapping.GroupByWindow, windows, self, key, _as_key(size, "window_size_func")).flat_map(
        reduce_func
    )


def bucket_by_sequence_length(
    self: Dataset,
    element_length_func: Function,
    bucket_boundaries: Sequence[int],
    bucket_batch_sizes: Sequence[int],
    padded_shapes: Any = None,
    padding_values: Any = None,
    pad_to_bucket_boundary: bool = False,
    no_padding: bool = False,
    drop_remainder: bool = False,
    name: str | None = None,
) -> Dataset:
    """Padded batches of elements whose lengths lie between the same two boundaries."""
    if len(bucket_batch_sizes) != len(bucket_boundaries) + 1:
        raise ValueError(f"{len(bucket_boundaries)} boundaries need {len(bucket_boundaries) + 1} `bucket_batch_sizes`.")
    boundaries, batch_sizes = np.array(bucket_boundaries, np.int64), np.array(bucket_batch_sizes, np.int64)

    def bucket_of(*element: Any) -> Tensor:
        length = _dataset.as_count(calls.invoke(element_length_func, *element))
        return reduction.reduce_sum(casting.cast(length >= boundaries, dtypes.int64))

    def batch_size_of(bucket: Tensor) -> Tensor:
        return convert_to_tensor(batch_sizes)[bucket]

    def padded_to(bucket: Tensor) -> Any:
        message = "With `pad_to_bucket_boundary`, every element must be shorter than the last boundary."
        debugging.assert_less(bucket, np.int64(len(boundaries)), message=message)
        length = convert_to_tensor(boundaries)[bucket] - 1
        leaves = self._structure.leaves
        given = (
            [leaf.shape for leaf in leaves] if padded_shapes is None else leaves_up_to(self.element_spec, padded_shapes)
        )
        filled = [[length if size is None else size for size in TensorShape(shape)] for shape in given]
        return nest.pack_sequence_as(self.element_spec, filled)

    def batches(bucket: Tensor, window: Dataset) -> Dataset:
        if no_padding:
            return window.batch(batch_size_of(bucket), drop_remainder)
        sizes = padded_to(bucket) if pad_to_bucket_boundary else padded_shapes
        return window.padded_batch(batch_size_of(bucket), sizes, padding_values, drop_remainder)

    return self.group_by_window(bucket_of, batches, window_size_func=batch_size_of)
