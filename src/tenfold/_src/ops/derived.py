"""Gradients that JAX derives from an op's kernel, for rarely used ops that have no rule of their own."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from tenfold._src.core import checks
from tenfold._src.core.backend import routing
from tenfold._src.core.dispatch import apply_many
from tenfold._src.core.dtypes import DType
from tenfold._src.core.op import OPS, Op
from tenfold._src.core.shapes import Shape
from tenfold._src.core.tensor import Operand, Tensor
from tenfold._src.ops.overriding import jax_kernel, using
from tenfold._src.ops.rules import Array, Gradients, Namespace


def run_with_jax(op: type[Op], *arrays: Array, **attrs: Any) -> Any:
    """A NumPy kernel for an op that has only `xla_kernel`. Each new shape costs a compilation, so prefer a real one."""
    from tenfold._src.ops import jax_settings

    constant = op.constant_inputs(**attrs)
    static_inputs = tuple((i, arrays[i].tobytes(), arrays[i].dtype, arrays[i].shape) for i in constant)
    with jax_settings.for_tracing(), jax_settings.on_host(), using(routing.router.host_overrides()):
        found = _jitted(op.name, static_inputs, tuple(attrs.items()))(*arrays)
        return [np.asarray(array) for array in found] if op.multiple_results else np.asarray(found)


@functools.lru_cache(256)
def _jitted(name: str, static_inputs: tuple[Any, ...], attrs: tuple[Any, ...]) -> Any:
    import jax

    op = OPS[name]
    constants = {position: np.frombuffer(data, dtype).reshape(shape) for position, data, dtype, shape in static_inputs}
    return jax.jit(lambda *arrays: jax_kernel(op)(*[constants.get(i, a) for i, a in enumerate(arrays)], **dict(attrs)))


class Pullback(Op, name="Pullback"):
    """The VJP of the op `of`: from its inputs and the cotangents of its results to those of the `wanted` inputs."""

    multiple_results = any_rank = kernel_checks_shapes = True
    extra_attributes = ("of", "settings", "arity")

    @classmethod
    def kernel(cls, xp: Namespace, *arrays: Array, **attrs: Any) -> Sequence[Array]:
        return run_with_jax(cls, *arrays, **attrs)

    @staticmethod
    def xla_kernel(*arrays: Array, of: str, settings: Any, arity: int, wanted: Sequence[int]) -> Sequence[Array]:
        import jax
        import jax.numpy as jnp

        op, inputs, upstreams = OPS[of], arrays[:arity], arrays[arity:]

        def forward(*varying: Array) -> list[Array]:
            replaced = dict(zip(wanted, varying, strict=True))
            found = jax_kernel(op)(*[replaced.get(i, x) for i, x in enumerate(inputs)], **dict(settings))
            inexact = [y for y in (found if op.multiple_results else [found]) if jnp.issubdtype(y.dtype, jnp.inexact)]
            return [y.astype(upstream.dtype) for y, upstream in zip(inexact, upstreams, strict=True)]

        # The forward op has made its checks already.
        token = checks.deferred.set(lambda *check: None)
        try:
            _, pullback = jax.vjp(forward, *[inputs[position] for position in wanted])
        finally:
            checks.deferred.reset(token)
        # For complex numbers, TensorFlow's gradient is the conjugate of JAX's.
        return [jnp.conj(gradient) for gradient in pullback([jnp.conj(upstream) for upstream in upstreams])]

    @classmethod
    def constant_inputs(cls, **attrs: Any) -> Sequence[int]:
        return OPS[attrs["of"]].constant_inputs(**dict(attrs["settings"]))

    @staticmethod
    def dtype(*operands: Operand, wanted: Sequence[int], **attrs: Any) -> Sequence[DType]:
        return [operands[position].dtype for position in wanted]

    @staticmethod
    def shape(*operands: Operand, wanted: Sequence[int], **attrs: Any) -> Sequence[Shape]:
        return [operands[position].shape for position in wanted]

    @classmethod
    def gradient(cls, upstream: Any, result: Any, *inputs: Tensor, **attrs: Any) -> Gradients:
        return derived_gradient(cls, upstream, result, *inputs, **attrs)


def derived_gradient(op: type[Op], upstream: Any, result: Any, *inputs: Tensor, **attrs: Any) -> Gradients:
    """A gradient rule for any op that JAX can differentiate. Declare `gradient = classmethod(derived_gradient)`."""
    upstreams = [each for each in (upstream if op.multiple_results else [upstream]) if each is not None]
    constant = op.constant_inputs(**attrs)
    wanted = tuple(i for i, x in enumerate(inputs) if x.dtype.is_differentiable and i not in constant)
    settings = tuple(attrs.items())
    found = apply_many(Pullback, *inputs, *upstreams, of=op.name, settings=settings, arity=len(inputs), wanted=wanted)
    by_position = dict(zip(wanted, found, strict=True))
    return [functools.partial(by_position.get, position) for position in range(len(inputs))]
