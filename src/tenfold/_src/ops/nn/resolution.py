"""Trading an image's resolution for channels, and back."""

from __future__ import annotations

from typing import Any

from tenfold._src.core.conversion import convert_to_tensor, static_attribute
from tenfold._src.core.dispatch import apply
from tenfold._src.core.errors import invalid
from tenfold._src.core.op import Op
from tenfold._src.core.shapes import Shape, show
from tenfold._src.core.tensor import Operand, Tensor
from tenfold._src.ops.nn import windows
from tenfold._src.ops.rules import Array, Gradients, Namespace


def _rescaled(shape: Shape, channels_first: bool, spatial: tuple[int, int], depth: tuple[int, int]) -> Shape:
    """The shape of images whose sides and channels grow by fractions, each a numerator and a denominator."""
    sizes = (None,) * 4 if shape is None else shape
    if len(sizes) != 4:
        raise invalid(f"Images must have rank 4, but these have shape {show(sizes)}.")
    fractions = [(1, 1), depth, spatial, spatial] if channels_first else [(1, 1), spatial, spatial, depth]
    result = []
    for axis, (size, (times, over)) in enumerate(zip(sizes, fractions, strict=True)):
        if size is not None and size % over:
            raise invalid(f"For this block size, axis {axis} of shape {show(sizes)} must be divisible by {over}.")
        result.append(None if size is None else size // over * times)
    return tuple(result)


class SpaceToDepth(Op, name="SpaceToDepth"):
    any_rank = True

    @staticmethod
    def kernel(xp: Namespace, x: Array, *, block: int, channels_first: bool) -> Array:
        x = x.transpose(0, 2, 3, 1) if channels_first else x
        batch, rows, columns, depth = x.shape[0], x.shape[1] // block, x.shape[2] // block, x.shape[3]
        x = x.reshape(batch, rows, block, columns, block, depth).swapaxes(2, 3)
        x = x.reshape(batch, rows, columns, block * block * depth)
        return x.transpose(0, 3, 1, 2) if channels_first else x

    @staticmethod
    def shape(x: Operand, *, block: int, channels_first: bool) -> Shape:
        return _rescaled(x.shape, channels_first, (1, block), (block * block, 1))

    @staticmethod
    def gradient(upstream: Tensor, result: Tensor, x: Tensor, **attrs: Any) -> Gradients:
        return (lambda: apply(DepthToSpace, upstream, **attrs),)


class DepthToSpace(Op, name="DepthToSpace"):
    any_rank = True

    @staticmethod
    def kernel(xp: Namespace, x: Array, *, block: int, channels_first: bool) -> Array:
        x = x.transpose(0, 2, 3, 1) if channels_first else x
        batch, rows, columns, depth = x.shape[0], x.shape[1], x.shape[2], x.shape[3] // block**2
        x = x.reshape(batch, rows, columns, block, block, depth).swapaxes(2, 3)
        x = x.reshape(batch, rows * block, columns * block, depth)
        return x.transpose(0, 3, 1, 2) if channels_first else x

    @staticmethod
    def shape(x: Operand, *, block: int, channels_first: bool) -> Shape:
        return _rescaled(x.shape, channels_first, (block, 1), (1, block * block))

    @staticmethod
    def gradient(upstream: Tensor, result: Tensor, x: Tensor, **attrs: Any) -> Gradients:
        return (lambda: apply(SpaceToDepth, upstream, **attrs),)


def _rearrange(op: type[Op], input: Any, block_size: Any, data_format: str) -> Tensor:
    block = static_attribute(block_size, "block_size")
    if type(block) is not int or block < 2:
        raise windows.bad_argument(f"`block_size` must be an integer of 2 or more, but got {block_size!r}.")
    return apply(op, convert_to_tensor(input), block=block, channels_first=windows.is_channels_first(data_format, 2))


def space_to_depth(input: Any, block_size: Any, data_format: str = "NHWC", name: str | None = None) -> Tensor:
    """Turn each square block of pixels into one pixel that has all of their channels, in row-major order."""
    return _rearrange(SpaceToDepth, input, block_size, data_format)


def depth_to_space(input: Any, block_size: Any, data_format: str = "NHWC", name: str | None = None) -> Tensor:
    """Spread each pixel's channels over a square block of pixels. This undoes `space_to_depth`."""
    return _rearrange(DepthToSpace, input, block_size, data_format)
