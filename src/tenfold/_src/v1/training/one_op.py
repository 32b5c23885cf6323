"""An optimiser whose step is one of TensorFlow's ops."""

from __future__ import annotations

from typing import Any

import tenfold as tf
from tenfold._src.tf_ops.entries.optimisers import step_summed_rows
from tenfold._src.v1.training.optimizer import Optimizer


class OfOneOp(Optimizer):
    """Steps with `ResourceApply<op>`, or with `ResourceSparseApply<op>` for some rows."""

    _op: str
    # The op's name for its dense gradient.
    _gradient = "grad"

    def _slot_values(self) -> dict[str, tuple[str, Any]]:
        """By the op's input: the slot's name, and the number with which it starts."""
        return {}

    def _numbers(self) -> dict[str, Any]:
        """The op's scalar inputs. Each may be a function that gives it."""
        raise NotImplementedError

    def _others(self) -> dict[str, Any]:
        return {}

    def _slot_op_name(self, slot_name: str) -> str:
        return self._name

    def _create_slots(self, var_list: list[Any]) -> None:
        for variable in var_list:
            for name, value in self._slot_values().values():
                self._filled_slot(variable, value, name, self._slot_op_name(name))

    def _prepare(self) -> None:
        self._prepared = {name: self._call_if_callable(value) for name, value in self._numbers().items()}

    def _finish(self, update_ops: list[Any], name_scope: str) -> Any:
        self._prepared = {}

    def _inputs(self, var: Any) -> dict[str, Any]:
        slots = {place: self.get_slot(var, name).handle for place, (name, _) in self._slot_values().items()}
        if not getattr(self, "_prepared", None):
            OfOneOp._prepare(self)
        numbers = {name: as_number(var.dtype, value) for name, value in self._prepared.items()}
        return {"var": var.handle, **slots, **numbers, **self._others()}

    def _resource_apply_dense(self, grad: Any, handle: Any) -> Any:
        return getattr(tf.raw_ops, f"ResourceApply{self._op}")(**self._inputs(handle), **{self._gradient: grad})

    def _resource_apply_sparse(self, grad: Any, handle: Any, indices: Any) -> Any:
        return step_summed_rows(f"ResourceSparseApply{self._op}", **self._inputs(handle), grad=grad, indices=indices)

    def _resource_apply_sparse_duplicate_indices(self, grad: Any, handle: Any, indices: Any) -> Any:
        # The steps here sum repeated rows themselves. That of a subclass expects distinct ones.
        if type(self)._resource_apply_sparse.__module__.startswith(str(__package__)):
            return self._resource_apply_sparse(grad, handle, indices)
        return super()._resource_apply_sparse_duplicate_indices(grad, handle, indices)


def as_number(dtype: Any, value: Any) -> Any:
    return tf.cast(value, dtype) if tf.is_tensor(value) else tf.constant(value, dtype)
