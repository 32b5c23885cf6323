"""Queues of tensors, which threads and staged functions can share."""

from __future__ import annotations

import collections
import functools
import threading
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tenfold._src.autodiff.host_calls import numpy_function
from tenfold._src.core import dtypes as dtypes_, errors
from tenfold._src.core.backend import HostArray
from tenfold._src.core.conversion import convert_to_tensor, get_static_value
from tenfold._src.core.shapes import TensorShape
from tenfold._src.core.tensor import Tensor
from tenfold._src.ops.array.rows import blank


class FIFOQueue:
    """Holds up to `capacity` elements, each a tensor for each of `dtypes`, or with `names` a dictionary.

    Putting into a full queue waits for another thread, and so does taking from an empty one that is not closed.
    """

    def __init__(
        self,
        capacity: int,
        dtypes: Any,
        shapes: Any = None,
        names: Any = None,
        shared_name: str | None = None,
        name: str = "fifo_queue",
    ) -> None:
        if shared_name is not None:
            raise NotImplementedError("`shared_name` is for TensorFlow 1's sessions. Share the queue itself.")
        self.name, self.names = name, [names] if isinstance(names, str) else names
        self.dtypes = [dtypes_.as_dtype(each) for each in (dtypes if isinstance(dtypes, list | tuple) else [dtypes])]
        if shapes is None:
            shapes = [None] * len(self.dtypes)
        elif isinstance(shapes, TensorShape) or (len(self.dtypes) == 1 and all(isinstance(n, int) for n in shapes)):
            shapes = [shapes]
        self.shapes = list(map(TensorShape, shapes))
        if len({len(self.dtypes), len(self.shapes), len(self.names or self.dtypes)}) > 1:
            raise ValueError("A queue needs as many shapes, and as many names, as dtypes.")
        self._capacity = capacity if capacity >= 0 else float("inf")
        self._elements: collections.deque[Sequence[HostArray]] = collections.deque()
        self._changed = threading.Condition()
        self._closed = self._cancelled = False

    def _put(self, *batches: HostArray) -> None:
        for shape, batch in zip(self.shapes, batches, strict=True):
            if not shape.is_compatible_with(batch.shape[1:]) or batch.shape[:1] != batches[0].shape[:1]:
                raise errors.invalid(f"The queue takes the shapes {self.shapes}, but got {batch.shape[1:]}.")
        with self._changed:
            was_closed = self._closed
            for position in range(len(batches[0])):
                self._changed.wait_for(lambda: was_closed or self._cancelled or len(self._elements) < self._capacity)
                if was_closed or self._cancelled:
                    raise errors.CancelledError(None, None, f"The queue `{self.name}` is closed.")
                self._elements.append([np.array(batch[position, ...]) for batch in batches])
                self._changed.notify_all()

    def _take(self, count: int, at_least: int) -> list[HostArray]:
        taken: list[Sequence[HostArray]] = []
        with self._changed:
            while (
                len(taken) < count and self._changed.wait_for(lambda: self._elements or self._closed) and self._elements
            ):
                taken.append(self._elements.popleft())
                self._changed.notify_all()
            if len(taken) < min(at_least, count):
                self._elements.extendleft(reversed(taken))
                message = f"The queue `{self.name}` is closed, and has {len(taken)} elements where {count} are wanted."
                raise errors.OutOfRangeError(None, None, message)
        return [self._padded([element[i] for element in taken], i) for i in range(len(self.dtypes))]

    def _padded(self, arrays: Sequence[HostArray], position: int) -> HostArray:
        dtype = self.dtypes[position]
        sizes = map(max, zip(*[x.shape for x in arrays] or [[n or 0 for n in self.shapes[position]]], strict=True))
        batch = blank(np, [len(arrays), *sizes], dtype.numpy)
        for row, array in enumerate(arrays):
            batch[row, *map(slice, array.shape), ...] = array
        return batch

    def _tensors(self, vals: Any) -> list[Tensor]:
        if isinstance(vals, dict) != bool(self.names) or (self.names and set(vals) != set(self.names)):
            raise ValueError(
                f"A queue with names takes dictionaries of them, and others none. Its names are {self.names}."
            )
        parts = (
            [vals[name] for name in self.names] if self.names else vals if isinstance(vals, list | tuple) else [vals]
        )
        if len(parts) != len(self.dtypes):
            raise ValueError(f"An element of this queue has {len(self.dtypes)} parts, but got {len(parts)}.")
        return list(map(convert_to_tensor, parts, self.dtypes))

    def _dequeue(self, count: object, at_least: object, length: int | None, finish: Callable[[Tensor], Tensor]) -> Any:
        batches = numpy_function(self._take, [count, at_least], self.dtypes)
        batches = batches if isinstance(batches, list | tuple) else [batches]
        for batch, shape in zip(batches, self.shapes, strict=True):
            batch.set_shape(TensorShape([length]) + shape)
        parts = list(map(finish, batches))
        return dict(zip(self.names, parts, strict=True)) if self.names else parts[0] if len(parts) == 1 else parts

    def _require_batchable(self) -> None:
        if not all(shape.is_fully_defined() for shape in self.shapes):
            raise errors.invalid("Only a queue whose `shapes` are fully known gives several elements at once.")

    def enqueue(self, vals: Any, name: str | None = None) -> None:
        """Put one element at the back."""
        numpy_function(self._put, [part[None] for part in self._tensors(vals)], [])

    def enqueue_many(self, vals: Any, name: str | None = None) -> None:
        """Put an element at the back for each row of `vals`."""
        numpy_function(self._put, self._tensors(vals), [])

    def dequeue(self, name: str | None = None) -> Any:
        """Take the element at the front."""
        return self._dequeue(1, 1, 1, lambda batch: batch[0])

    def dequeue_many(self, n: Any, name: str | None = None) -> Any:
        """Take `n` elements, stacked. It is an `OutOfRangeError` if the queue is closed with fewer."""
        self._require_batchable()
        return self._dequeue(n, n, get_static_value(n), convert_to_tensor)

    def dequeue_up_to(self, n: Any, name: str | None = None) -> Any:
        """Take `n` elements, stacked, or all that a closed queue has left."""
        self._require_batchable()
        return self._dequeue(n, 1, None, convert_to_tensor)

    def _close(self, cancel: bool) -> None:
        with self._changed:
            self._closed, self._cancelled = True, self._cancelled or cancel
            self._changed.notify_all()

    def close(self, cancel_pending_enqueues: bool = False, name: str | None = None) -> None:
        """Refuse further elements. Those that are waiting for room still get in, unless they are cancelled."""
        numpy_function(functools.partial(self._close, cancel_pending_enqueues), [], [])

    def is_closed(self, name: str | None = None) -> Tensor:
        """Whether `close` has been called."""
        return _scalar(lambda: np.bool_(self._closed), dtypes_.bool)

    def size(self, name: str | None = None) -> Tensor:
        """The number of elements."""
        return _scalar(lambda: np.int32(len(self._elements)), dtypes_.int32)


def _scalar(read: Callable[[], np.generic], dtype: dtypes_.DType) -> Tensor:
    value = numpy_function(read, [], dtype)
    value.set_shape([])
    return value


class PaddingFIFOQueue(FIFOQueue):
    """A `FIFOQueue` whose `shapes` may have unknown sizes. Elements that are taken together are padded with zeros."""

    def _require_batchable(self) -> None:
        if any(shape.rank is None for shape in self.shapes):
            raise errors.invalid("Only a queue whose ranks are known gives several elements at once.")
