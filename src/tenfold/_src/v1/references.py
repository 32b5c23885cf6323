from typing import Any


def convert(graph_def: Any, names: set[str]) -> None:
    pass


def write_captured(writer: Any, tensor: Any) -> str:
    if tensor.dtype.is_numpy_compatible:
        return writer._add("Const", "Const", [], {"dtype": tensor.dtype, "value": tensor}, [tensor]).name
    from tenfold._src.core import dtypes

    return writer._add("resource", "Placeholder", [], {"dtype": dtypes.resource, "shape": ()}, []).name
