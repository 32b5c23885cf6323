"""The op that runs a StableHLO module, which is what jax2tf and Keras on JAX save."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from tenfold._src.core import dtypes, errors, shapes
from tenfold._src.core.dtypes import DType
from tenfold._src.core.op import Op
from tenfold._src.core.shapes import Shape
from tenfold._src.core.tensor import Operand
from tenfold._src.ops.control.failing import no_gradient
from tenfold._src.ops.derived import run_with_jax
from tenfold._src.ops.rules import Array, Namespace

if TYPE_CHECKING:
    from tenfold._src.ops.stablehlo.modules import Refined


class CallModule(Op, name="CallModule"):
    """`module` is read only when the op runs, or when static inputs decide a size that `result_shapes` leaves open.

    `options` are TensorFlow's other attributes, which are kept for saving it again.
    """

    multiple_results = any_rank = kernel_checks_shapes = True
    extra_attributes = ("module", "platforms", "options")
    gradient = no_gradient("XlaCallModule")

    @classmethod
    def kernel(cls, xp: Namespace, *arrays: Array, **attrs: Any) -> Sequence[Array]:
        return run_with_jax(cls, *arrays, **attrs)

    @staticmethod
    def xla_kernel(*arrays: Array, **attrs: Any) -> Sequence[Array]:
        from tenfold._src.ops.stablehlo import modules

        operands = [Operand(dtypes.BY_NUMPY[x.dtype], x.shape) for x in arrays]
        return modules.call(_refined(operands, modules.platform_being_lowered(), **attrs), attrs["types"], arrays)

    @staticmethod
    def dtype(*operands: Operand, types: Sequence[DType], **attrs: Any) -> Sequence[DType]:
        if others := {*types, *(each.dtype for each in operands)} - dtypes.COMPILABLE:
            raise errors.invalid(f"A StableHLO module cannot take or give {min(each.name for each in others)}.")
        return types

    @staticmethod
    def shape(*operands: Operand, result_shapes: Sequence[Shape], **attrs: Any) -> Sequence[Shape]:
        if all(map(shapes.is_static, result_shapes)) or not all(shapes.is_static(each.shape) for each in operands):
            return result_shapes
        return _refined(operands, "CPU", result_shapes=result_shapes, **attrs).shapes

    @staticmethod
    def work(inputs: Any, outputs: Any, /, **attrs: object) -> float:
        """It is compiled in any case, so the function around it may as well be compiled with it at once."""
        return 1e8


def _refined(
    operands: Sequence[Operand],
    platform: str,
    *,
    module: bytes,
    platforms: Sequence[str],
    types: tuple[DType, ...],
    result_shapes: Sequence[Shape],
    options: object,
) -> Refined:
    from tenfold._src.ops.stablehlo import modules

    # StableHLO means the same everywhere, so the form for another platform serves if there is none for this one.
    index = None if len(platforms) < 2 else platforms.index(platform) if platform in platforms else 0
    inputs = tuple((each.dtype.numpy.name, each.shape) for each in operands)
    found = modules.refined(module, index, inputs, tuple(each.numpy.name for each in types))
    if len(found.shapes) != len(result_shapes) or not all(map(shapes.compatible, found.shapes, result_shapes)):
        raise errors.invalid(f"A StableHLO module gives the shapes {found.shapes}, but its node says {result_shapes}.")
    return found
