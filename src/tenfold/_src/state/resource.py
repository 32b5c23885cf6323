"""The base class of objects that own something other than a variable."""

from __future__ import annotations

from tenfold._src.core.tensor import Tensor
from tenfold._src.state.trackable import Trackable


class TrackableResource(Trackable):
    """An object whose state, such as a lookup table's, reaches ops through a handle.

    A subclass defines `_create_resource`, which gives the handle, and may define `_initialize`, which fills it.
    """

    _self_handle: Tensor | None = None

    def __init__(self, device: str = "") -> None:
        """`device` is a hint on placement. Resources live on the host."""

    def _create_resource(self) -> Tensor:
        raise NotImplementedError(f"{type(self).__name__} must define `_create_resource`.")

    def _initialize(self) -> None:
        """Give a new resource its contents."""

    @property
    def resource_handle(self) -> Tensor:
        """The tensor that ops take, made on first use."""
        if self._self_handle is None:
            self._self_handle = self._create_resource()
        return self._self_handle
