"""Freezing a function, which TensorFlow offers only under a private path."""

from __future__ import annotations

from typing import Any


def convert_variables_to_constants_v2(
    func: Any, lower_control_flow: bool = True, aggressive_inlining: bool = False
) -> Any:
    """A function like the concrete function `func`, in which the variables are constants with their present values.

    It takes and gives flat lists of tensors. Calls are always put in line, and control flow always stays in functions.
    """
    from tenfold._src.v1.freezing import frozen

    return frozen(func)


def convert_variables_to_constants_v2_as_graph(
    func: Any, lower_control_flow: bool = True, aggressive_inlining: bool = False
) -> tuple[Any, Any]:
    """The frozen function, and its `GraphDef`."""
    function = convert_variables_to_constants_v2(func)
    return function, function.graph.as_graph_def()
