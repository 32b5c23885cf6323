"""The ops of XLA's that saved models hold."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import tenfold as tf
from tenfold._src.core import errors
from tenfold._src.core.dispatch import apply_many
from tenfold._src.core.dtypes import DType
from tenfold._src.core.shapes import Shape
from tenfold._src.core.tensor import Tensor
from tenfold._src.ops.stablehlo.call import CallModule
from tenfold._src.tf_ops.attributes import as_bytes
from tenfold._src.tf_ops.table import entry, rank

# The calling conventions in which the module is a portable artifact.
_VERSIONS = range(4, 11)


@entry("XlaCallModule")
def call_module(
    arguments: Sequence[Tensor],
    *,
    version: int,
    module: str | bytes,
    Sout: Sequence[Shape],
    Tout: Sequence[DType],
    dim_args_spec: Sequence[str],
    platforms: Sequence[str],
    function_list: Sequence[Any],
    has_token_input_output: bool,
    disabled_checks: Sequence[str],
    use_shardy_partitioner: bool,
) -> list[Tensor]:
    if version not in _VERSIONS or dim_args_spec or function_list:
        what = "calls back into TensorFlow" if function_list else f"has version {version} of the calling convention"
        raise errors.UnimplementedError(
            None,
            None,
            f"This XlaCallModule {what}. Versions {_VERSIONS[0]} to {_VERSIONS[-1]} are run, without `jax2tf.call_tf`.",
        )
    if len(Sout) != len(Tout):
        raise errors.invalid(f"XlaCallModule has {len(Tout)} dtypes for its results, but {len(Sout)} shapes.")
    options = {
        "version": version,
        "has_token_input_output": has_token_input_output,
        "disabled_checks": tuple(disabled_checks),
        "use_shardy_partitioner": use_shardy_partitioner,
    }
    return apply_many(
        CallModule,
        *arguments,
        module=as_bytes(module),
        platforms=tuple(platforms),
        types=tuple(Tout),
        result_shapes=tuple(Sout),
        options=tuple(options.items()),
    )


@entry("XlaSharding")
def sharding(x: Tensor) -> Tensor:
    """A note on how to spread `x` over devices, which changes no value."""
    return tf.identity(x)


def _corner(indices: Any, whole: Tensor, sizes: Tensor) -> Tensor:
    """XLA moves a block as far as needed for it to fit."""
    indices = tf.convert_to_tensor(indices)
    return tf.cast(tf.clip_by_value(indices, 0, tf.cast(tf.shape(whole) - sizes, indices.dtype)), tf.int32)


@entry("XlaDynamicSlice")
def dynamic_slice(x: Any, starts: Any, sizes: Any) -> Tensor:
    sizes = tf.cast(sizes, tf.int32)
    return tf.slice(x, _corner(starts, x, sizes), sizes)


@entry("XlaDynamicUpdateSlice")
def dynamic_update_slice(operand: Any, update: Any, indices: Any, name: str | None = None) -> Tensor:
    """`operand` with `update` written at the corner `indices`, which is moved as far as needed for it to fit."""
    operand = tf.convert_to_tensor(operand)
    update = tf.convert_to_tensor(update, operand.dtype)
    if rank(update) == 0:
        return tf.identity(update)
    sizes = tf.shape(update)
    grids = tf.meshgrid(*[tf.range(sizes[axis]) for axis in range(rank(update))], indexing="ij")
    return tf.tensor_scatter_nd_update(operand, tf.stack(grids, axis=-1) + _corner(indices, operand, sizes), update)
